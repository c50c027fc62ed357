"""Webcams, ribbon cameras and pins, through stand-ins that act as their drivers' sources say."""

import os
import sys
import threading
from itertools import chain, islice, repeat
from types import SimpleNamespace

import cv2
import pytest
from gpiozero.pins.mock import MockFactory

from edge_fewshot import Camera, pins
from edge_fewshot.camera import Frame, picam, webcam
from edge_fewshot.camera.demo import demo_frame
from edge_fewshot.errors import CameraError, PinError
from support import MUG, cli, showing, write_video

MJPG = cv2.VideoWriter.fourcc(*"MJPG")


class DirectShow:
    """`grab` takes no frame, and a new size sets the format back."""

    def __init__(self, number, _backend):
        self.number, self.fourcc = number, None
        self.frames = chain(repeat(0 * demo_frame(0), self.black), repeat(demo_frame(0)))
        self.opened.append((self, threading.current_thread()))

    def isOpened(self):
        return self.number < self.attached

    grab = isOpened

    def read(self):
        return (True, next(self.frames)) if self.isOpened() else (False, None)

    def set(self, what, value):
        self.fourcc = value if what == cv2.CAP_PROP_FOURCC else None

    def release(self):
        pass


@pytest.fixture
def driver(monkeypatch):
    kind = type("Driver", (DirectShow,), {"opened": [], "attached": 1, "black": 1})
    monkeypatch.setattr(cv2, "VideoCapture", kind)
    monkeypatch.setattr(webcam, "sys", SimpleNamespace(platform="win32"))
    return kind


def first_frame(*source, **options):
    with Camera(*source, **options) as camera:
        return next(frame for frame in islice(camera, 40) if isinstance(frame, Frame)).pixels


@pytest.mark.parametrize("black", [1, 30])
def test_black_first_frames_are_skipped(driver, black):
    driver.black = black
    assert next(webcam.webcam_feed(0, None))[0].any()


def test_a_covered_camera_still_gives_frames(driver):
    driver.black = 10**9
    assert not first_frame(0).any()


def test_a_size_keeps_the_compressed_format(driver):
    first_frame(0, resolution=(1280, 720))
    assert driver.opened[-1][0].fourcc == MJPG


@pytest.mark.parametrize("source", [None, 0])
def test_macos_is_asked_from_the_main_thread(driver, source):
    webcam.sys.platform = "darwin"
    first_frame(source)
    assert driver.opened[0][1] is threading.main_thread()


def test_only_cameras_that_open_count_as_attached(driver):
    for driver.attached in (3, 1, 0):
        assert webcam.webcam_numbers() == [*range(driver.attached)]
    with pytest.raises(CameraError, match="privacy settings"):
        first_frame()


LISTING = """Available cameras
-----------------
0 : imx708 [4608x2592 10-bit RGGB] (/base/i2c@88000/imx708@1a)
    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]
                             2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]
                             4608x2592 [14.35 fps - (0, 0)/4608x2592 crop]

1 : imx219 [3280x2464 10-bit RGGB] (/base/i2c@70000/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
                             1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]
                             3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]
"""


@pytest.mark.parametrize(
    ("number", "resolution", "flags"),
    [
        (0, None, "--width 1024 --height 576 --mode 2304:1296 "),
        (0, (3840, 2160), "--width 3840 --height 2160 --mode 2304:1296 "),
        (1, (640, 480), "--width 640 --height 480 --mode 1640:1232 "),
        (1, (1920, 1080), "--width 1920 --height 1080 --mode 3280:2464 "),
        (2, None, "--width 1024 --height 768 --framerate"),
    ],
)
def test_a_ribbon_camera_uses_its_whole_sensor(tmp_path, monkeypatch, number, resolution, flags):
    script = f'#!/bin/sh\n[ "$1" = --list-cameras ] && echo "{LISTING}" || echo "$@" >&2\n'
    (tmp_path / "rpicam-vid").write_text(script)
    (tmp_path / "rpicam-vid").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(CameraError, match=flags):  # it repeats the program's last words
        next(picam.picam_feed(number, resolution))


@pytest.fixture
def chips(tmp_path, monkeypatch):
    """A Pi 5 whose header is chip 15."""
    labels = {0: "gpio-brcmstb@107d508500", 4: "gpio-brcmstb@107d517c00", 15: "pinctrl-rp1"}
    for number in labels:
        (tmp_path / f"gpiochip{number}").touch()
    lgpio = SimpleNamespace(
        gpiochip_open=int,
        gpiochip_close=int,
        gpio_get_chip_info=lambda handle: [0, 54, f"gpiochip{handle}", labels[handle]],
    )

    class Factory(MockFactory):
        def __init__(self, chip):
            super().__init__()
            self.chip = chip

    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.setitem(sys.modules, "gpiozero.pins.lgpio", SimpleNamespace(LGPIOFactory=Factory))
    monkeypatch.setattr(pins, "_DEVICES", tmp_path)
    yield
    pins._header.cache_clear()


def test_the_header_is_found_by_its_label(chips):
    with pins.claimed("LED", 17) as led:
        assert led.pin_factory.chip == 15


def test_a_missing_lgpio_is_named(chips, monkeypatch):
    monkeypatch.setitem(sys.modules, "lgpio", None)
    with pytest.raises(PinError, match="pip install lgpio"), pins.claimed("LED", 17):
        pass


def test_a_run_goes_on_without_its_button_but_not_without_its_gate(shop, tmp_path):
    run = ("run", "--source", write_video(tmp_path / "mug.mp4", showing(MUG, 2)), "--store", shop)
    done = cli(*run, "--button", 17)
    assert MUG in done.stdout
    assert "without the button" in done.stderr
    assert "GPIO" in cli(*run, "--gate", 17, code=1).stderr
