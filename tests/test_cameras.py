"""Cameras that fail and come back: real streams on loopback, and a stand-in for rpicam-vid."""

import os
import signal
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_fewshot import Camera
from edge_fewshot.camera import Frame
from edge_fewshot.camera.demo import demo_frame
from edge_fewshot.camera.network import without_secrets
from edge_fewshot.errors import CameraError
from edge_fewshot.images import to_jpeg
from support import (
    MUG,
    Running,
    certificate,
    free_port,
    listening,
    program,
    showing,
    started,
    wait_for,
    write_video,
)

RPICAM_VID = """
import argparse, os, sys, time
from edge_fewshot.camera.demo import demo_frame
from edge_fewshot.images import resized, to_jpeg

flags = argparse.ArgumentParser(allow_abbrev=False)
for switch in (["-n", "--nopreview"], ["--flush"], ["--list-cameras"]):
    flags.add_argument(*switch, action="store_true")
for number in (["-t", "--timeout"], ["-q", "--quality"], ["--width"], ["--height"], ["--camera"]):
    flags.add_argument(*number, type=int)
flags.add_argument("--framerate", type=float)
flags.add_argument("--codec", choices=["h264", "mjpeg", "yuv420", "libav"])
flags.add_argument("--autofocus-mode", choices=["default", "manual", "auto", "continuous"])
flags.add_argument("-o", "--output")
given = flags.parse_args()
state = lambda: open(os.environ["RIBBON"]).read()
if given.list_cameras:
    print("No cameras available!" if state() == "out" else "Available cameras\\n0 : imx708")
    sys.exit()
assert (given.timeout, given.codec, given.output, given.nopreview) == (0, "mjpeg", "-", True)
start = time.monotonic()
while state() != "out":
    if state() == "in":
        frame = resized(demo_frame(min(time.monotonic() - start, 4)), given.width, given.height)
        sys.stdout.buffer.write(to_jpeg(frame))
        sys.stdout.flush()
    time.sleep(1 / given.framerate)
sys.exit("ERROR: *** no cameras available ***")
"""


def test_a_pi_camera_that_is_absent_then_found_then_stalls(shop, tmp_path):
    ribbon, stand_in = tmp_path / "ribbon", tmp_path / "rpicam-vid"
    stand_in.write_text(f"#!{sys.executable}{RPICAM_VID}")
    stand_in.chmod(0o755)
    ribbon.write_text("out")
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "RIBBON": str(ribbon)}
    with Running("--store", shop, env=environment) as run:
        run.expect(event="camera_lost")
        for trouble in ("stalled", "out"):
            ribbon.write_text("in")
            run.expect(event="camera_back")
            run.expect(label=MUG)
            ribbon.write_text(trouble)
            run.expect(event="left", label=MUG)
            run.expect(event="camera_lost")
    assert "no cameras available" in "".join(run.notes)


def test_a_missing_camera_says_what_to_try():
    with pytest.raises(CameraError, match="Plug it in"), Camera(99) as camera:
        list(camera)


def test_turning_mirroring_and_resolution():
    with Camera("demo", realtime=False, rotate=90, mirror=True, resolution=(320, 240)) as camera:
        pixels = next(iter(camera)).pixels
    assert np.abs(pixels - demo_frame(0)[::2, ::2].transpose(1, 0, 2).astype(int)).mean() < 4


@given(st.text("abc@:/?#%&= ", max_size=8))
def test_no_password_survives(part):
    for address in (
        "rtsp://me:{}@cam/live",
        "me:{}@cam/live",
        "cam/video?pwd={}",
        "http://cam/video?user=me&pwd={}",
        "rtsp://cam:554/pass={}",
    ):
        assert "SECRET" not in without_secrets(address.format(f"SECRET{part}SECRET"))


def test_mjpeg_and_a_slow_reader_gets_the_newest_frame():
    sent = []

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=x")
            self.end_headers()
            for level in range(250):  # each picture's brightness is its number
                jpeg = to_jpeg(np.full((480, 640, 3), level, np.uint8))
                head = f"--x\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                sent.append(level)
                try:
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
                except OSError:
                    return
                time.sleep(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with Camera(f"HTTP://127.0.0.1:{server.server_port}/video") as camera:
            frames, behind = (frame for frame in camera if isinstance(frame, Frame)), []
            for _, frame in zip(range(6), frames, strict=False):
                behind.append(sent[-1] - frame.pixels.mean())
                time.sleep(0.6)
        server.shutdown()
    assert max(behind[2:]) < 15  # a queue would be 55 behind by now


class Rtsp:
    """mediamtx, fed by ffmpeg."""

    def __init__(self, folder, frames, key_frames=15, tls=()):
        self.port, self.folder, self.stack = free_port(), folder, ExitStack()
        self.clip = write_video(folder / "clip.mp4", frames)
        off = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
        rights = "[{action: read}, {action: publish}]"
        users = f"authInternalUsers:\n- {{user: me, pass: hunter2, permissions: {rights}}}\n"
        listen = f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n"
        listen += "readTimeout: 90s\nwriteTimeout: 90s\n"  # or a freeze would also end ffmpeg
        self.key_frames, secure_port = key_frames, free_port()
        if tls:
            listen += f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{secure_port}\n"
            listen += f"rtspServerCert: {tls[0]}\nrtspServerKey: {tls[1]}\n"
        self.secure = f"rtsps://me:hunter2@127.0.0.1:{secure_port}/cam"
        (folder / "mediamtx.yml").write_text(f"{off}{users}{listen}paths:\n  cam:\n")
        self.address = f"rtsp://me:hunter2@127.0.0.1:{self.port}/cam"

    def start(self):
        self.server = self.stack.enter_context(started(program("mediamtx"), cwd=self.folder))
        wait_for(lambda: listening(self.port))
        encode = f"-c:v libx264 -preset ultrafast -tune zerolatency -g {self.key_frames} -qp 12"
        encode += " -f rtsp -rtsp_transport tcp"
        feed = (
            program("ffmpeg"),
            "-re",
            "-stream_loop",
            -1,
            "-i",
            self.clip,
            *encode.split(),
            self.address,
        )
        self.stack.enter_context(started(*feed))


def test_rtsp_killed_frozen_and_restarted(shop, tmp_path):
    rtsp = Rtsp(tmp_path, showing(MUG, 4, empty_s=2))
    with rtsp.stack:
        rtsp.start()
        with Running("--source", rtsp.address, "--store", shop) as run:
            run.expect(label=MUG)
            troubles = [
                (rtsp.stack.close, rtsp.start),
                (
                    lambda: rtsp.server.send_signal(signal.SIGSTOP),
                    lambda: rtsp.server.send_signal(signal.SIGCONT),
                ),
            ]
            for spoil, mend in troubles:
                spoil()
                run.expect(event="camera_lost")
                kinds = [event["event"] for event in run.events]
                assert kinds.count("arrived") == kinds.count("left")
                mend()
                run.expect(event="camera_back")
                run.expect(label=MUG)
    assert "127.0.0.1" in "".join(run.notes)
    assert "hunter2" not in f"{run.notes}{run.events}"


@pytest.mark.slow
def test_an_encrypted_stream_with_few_key_frames_and_each_cause_of_failure(tmp_path, monkeypatch):
    def first_frame(address):
        with Camera(address) as camera:
            return next(frame for frame in camera if isinstance(frame, Frame))

    tls = certificate(tmp_path)
    rtsp = Rtsp(tmp_path, showing(MUG, 2), key_frames=12 * 15, tls=tls)
    monkeypatch.setenv("SSL_CERT_FILE", "")
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(CameraError, match="cannot be reached"):
        first_frame(rtsp.secure)
    assert b"BEGIN CERTIFICATE" in Path(os.environ["SSL_CERT_FILE"]).read_bytes()
    with rtsp.stack:
        rtsp.start()
        time.sleep(1.5)  # the first key frame has gone by
        with pytest.raises(CameraError, match="not trusted"):
            first_frame(rtsp.secure)
        monkeypatch.setenv("SSL_CERT_FILE", str(tls[0]))
        assert first_frame(rtsp.secure).pixels.shape == (480, 640, 3)
        with pytest.raises(CameraError, match="user name and password"):
            first_frame(rtsp.secure.replace("hunter2", "wrong"))


def test_rtsp_lag_does_not_grow_behind_a_slow_model(tmp_path):
    rtsp = Rtsp(tmp_path, (np.full((240, 320, 3), level, np.uint8) for level in range(20, 240)))
    with rtsp.stack:
        rtsp.start()
        with Camera(rtsp.address, wait=True) as camera:
            frames, lags = (frame for frame in camera if isinstance(frame, Frame)), []
            for _, frame in zip(range(8), frames, strict=False):
                lags.append(time.monotonic() - frame.pixels.mean() / 15)
                time.sleep(0.8)
    assert lags[-1] - lags[1] < 1.5  # a queue would add 4.4 seconds
