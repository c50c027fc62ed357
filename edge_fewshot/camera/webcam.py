"""A built-in or USB camera."""

import os
import sys
import threading
from itertools import takewhile
from pathlib import Path

import cv2

from ..errors import CameraError
from .feed import Feed, Resolution

# The first frames are often too dark, and would be learnt as the empty scene.
_WARM_UP_FRAMES = 8
# Some cameras send black frames for longer than that. A covered one never stops.
_MOST_BLACK_FRAMES = 60
# A frame whose mean level is no higher than this is black.
_BLACK = 2
# Outside Linux, cameras can only be found by opening each number in turn.
_MOST_CAMERAS = 4

PRIVACY = "allow this program to use it in the system's privacy settings"


def ask_permission() -> None:
    """macOS shows its question only if a camera is opened in the main thread."""
    if sys.platform == "darwin" and threading.current_thread() is threading.main_thread():
        _opens(0)


def _opens(number: int) -> bool:
    capture = cv2.VideoCapture(number, cv2.CAP_ANY)
    opened = capture.isOpened()
    capture.release()
    return opened


def webcam_numbers() -> list[int]:
    """The cameras that are attached. A Pi has many video devices that are codecs, not cameras."""
    if sys.platform != "linux":
        return [*takewhile(_opens, range(_MOST_CAMERAS))]
    return sorted(
        int(device.name.removeprefix("video"))
        for device in Path("/sys/class/video4linux").glob("video*")
        if "/usb" in str(device.resolve()) or "/platform/" not in str(device.resolve())
        # A webcam's second device holds only metadata.
        if (device / "index").read_bytes().strip() == b"0"
    )


def webcam_feed(number: int, resolution: Resolution | None) -> Feed:
    node = Path(f"/dev/video{number}") if sys.platform == "linux" else None
    if node and not node.exists():
        raise CameraError(
            f"There is no camera {number}. Plug it in, or choose another with --source "
            "('edge-fewshot doctor' lists them). '--source demo' needs no camera."
        )
    if node and not os.access(node, os.R_OK | os.W_OK):
        raise CameraError(
            f"You may not use {node}. Run 'sudo usermod -aG video $USER', then log in again."
        )
    capture = cv2.VideoCapture(number, cv2.CAP_V4L2 if node else cv2.CAP_ANY)
    try:
        if resolution:
            _set_size(capture, resolution)
        if not _warm_up(capture):
            raise CameraError(
                f"Camera {number} gives no picture. Close any other program that uses it, and "
                f"{PRIVACY}. For a Raspberry Pi ribbon camera, use '--source picam'."
            )
        # Some drivers repeat their last frame once unplugged.
        while (read := capture.read())[0] and (not node or node.exists()):
            yield read[1], 0
        raise CameraError(f"Camera {number} stopped sending pictures. Check its cable.")
    finally:
        capture.release()


def _set_size(capture: cv2.VideoCapture, resolution: Resolution) -> None:
    """Many webcams reach their full rate at larger sizes only when they compress.

    V4L2 needs the format first, to offer those sizes. DirectShow forgets it with each new size.
    """
    compressed = cv2.VideoWriter.fourcc(*"MJPG")
    capture.set(cv2.CAP_PROP_FOURCC, compressed)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, resolution[0])
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, resolution[1])
    capture.set(cv2.CAP_PROP_FOURCC, compressed)


def _warm_up(capture: cv2.VideoCapture) -> bool:
    """Whether frames come. They are read, because DirectShow's `grab` takes none."""
    lit = 0
    for _ in range(_MOST_BLACK_FRAMES):
        came, pixels = capture.read()
        if not came:
            return False
        lit += int(pixels.mean() > _BLACK)
        if lit == _WARM_UP_FRAMES:
            break
    return True
