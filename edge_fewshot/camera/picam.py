"""A Raspberry Pi ribbon camera, through `rpicam-vid`.

Picamera2 would need the system's NumPy, which clashes with the one that OpenCV needs.
"""

import os
import re
import select
import shutil
import subprocess
import tempfile
from dataclasses import dataclass

from ..errors import CameraError
from ..images import decoded
from .feed import STALL_S, Feed, Resolution

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
# The first picture takes longer than the others, because the sensor has to start.
_STARTING_S = 10
# Output that never ends a JPEG must not fill the memory.
_LARGEST_FRAME_BYTES = 1 << 25
_DEFAULT_WIDTH = 1024
_FPS = 15
# A mode that sees this share of the widest mode's area counts as uncropped.
_WHOLE = 0.95
_MODE = re.compile(r"(\d+)x(\d+) \[([\d.]+) fps - \(\d+, \d+\)/(\d+)x(\d+) crop\]")


@dataclass(frozen=True)
class _Mode:
    width: int
    height: int
    fps: float
    area: int
    """How much of the sensor it sees."""


def _program() -> str | None:
    return shutil.which("rpicam-vid") or shutil.which("libcamera-vid")


def _listing(program: str) -> str:
    try:
        done = subprocess.run([program, "--list-cameras"], capture_output=True, timeout=10)
    except subprocess.TimeoutExpired:
        return ""
    return (done.stdout + done.stderr).decode(errors="replace")


def has_picam() -> bool:
    return (program := _program()) is not None and "Available cameras" in _listing(program)


def _modes(listing: str, number: int) -> list[_Mode]:
    own = re.search(rf"^{number} : .*?(?=^\d+ : |\Z)", listing, re.MULTILINE | re.DOTALL)
    return [
        _Mode(int(width), int(height), float(fps), int(across) * int(down))
        for width, height, fps, across, down in _MODE.findall(own[0] if own else "")
    ]


def _size_flags(modes: list[_Mode], resolution: Resolution | None) -> str:
    """Left to itself, `rpicam-vid` takes a small mode that sees only the sensor's middle."""
    width, height = resolution or (_DEFAULT_WIDTH, _DEFAULT_WIDTH * 3 // 4)
    if not modes:
        return f"--width {width} --height {height}"
    usable = [mode for mode in modes if mode.fps >= _FPS] or modes
    whole = [mode for mode in usable if mode.area >= _WHOLE * max(m.area for m in usable)]
    mode = min(whole, key=lambda mode: (max(0, width - mode.width), mode.width))
    if not resolution:
        # Another shape would be cropped too.
        height = 2 * round(width * mode.height / mode.width / 2)
    return f"--width {width} --height {height} --mode {mode.width}:{mode.height}"


def picam_feed(number: int, resolution: Resolution | None) -> Feed:
    if not (program := _program()):
        raise CameraError("rpicam-vid is not installed. Run 'sudo apt install rpicam-apps-lite'.")
    size = _size_flags(_modes(_listing(program), number), resolution)
    flags = (
        f"-t 0 -n --camera {number} --codec mjpeg -q 85 {size} "
        f"--framerate {_FPS} --autofocus-mode continuous --flush -o -"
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
                whole, end, unread = (unread[-_LARGEST_FRAME_BYTES:] + more).rpartition(_JPEG_END)
                if end and (pixels := decoded(whole[whole.rfind(_JPEG_START) :] + end)) is not None:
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
