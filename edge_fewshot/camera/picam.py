"""A Raspberry Pi ribbon camera, through `rpicam-vid`.

Picamera2 would need the system's NumPy, which clashes with the one that OpenCV needs.
"""

import os
import select
import shutil
import subprocess
import tempfile

from ..errors import CameraError
from ..images import decoded
from .feed import STALL_S, Feed, Resolution

_START, _END = b"\xff\xd8", b"\xff\xd9"
_STARTING_S = 10
_LARGEST_FRAME = 1 << 25


def _program() -> str | None:
    return shutil.which("rpicam-vid") or shutil.which("libcamera-vid")


def has_picam() -> bool:
    if not (program := _program()):
        return False
    try:
        listing = subprocess.run([program, "--list-cameras"], capture_output=True, timeout=10)
    except subprocess.TimeoutExpired:
        return False
    return b"Available cameras" in listing.stdout + listing.stderr


def picam_feed(number: int, resolution: Resolution | None) -> Feed:
    if not (program := _program()):
        raise CameraError("rpicam-vid is not installed. Run 'sudo apt install rpicam-apps-lite'.")
    width, height = resolution or (1024, 768)
    flags = (
        f"-t 0 -n --camera {number} --codec mjpeg -q 85 --width {width} --height {height} "
        "--framerate 15 --autofocus-mode continuous --flush -o -"
    )
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            [program, *flags.split()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
        ) as camera,
    ):
        try:
            assert camera.stdout
            pipe, unread, patience_s = camera.stdout.fileno(), b"", float(_STARTING_S)
            # After a sensor time-out it restarts itself in silence, so silence needs a limit.
            while select.select([pipe], [], [], patience_s)[0] and (more := os.read(pipe, 1 << 20)):
                whole, end, unread = (unread[-_LARGEST_FRAME:] + more).rpartition(_END)
                if end and (pixels := decoded(whole[whole.rfind(_START) :] + end)) is not None:
                    patience_s = STALL_S
                    yield pixels, 0
        finally:
            camera.kill()
        complaints.seek(0)
        last = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
    raise CameraError(
        f"The Pi camera sends no pictures{f' ({last})' if last else ''}. Check its ribbon, and "
        "that no other program uses it: 'rpicam-hello --list-cameras' should list it."
    )
