"""Boxes and names on a picture, for the window and for saved videos."""

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..images import Box, Picture, Pixels, bounds, resized
from .status import InView

# B, G, R
NAMED, UNKNOWN, UNDECIDED = (120, 200, 50), (60, 175, 245), (200, 200, 200)

# Fonts with many scripts, on systems that have no fontconfig to ask.
_WIDE_FONTS = ("Arial Unicode.ttf", "msyh.ttc", "DejaVuSans.ttf")


def colour_of(subject: InView) -> tuple[int, int, int]:
    return NAMED if subject.label else UNKNOWN if subject.track else UNDECIDED


def annotated(pixels: Pixels, subjects: Sequence[InView], scale: float = 1) -> Pixels:
    """A copy with each subject's box and name. `scale` is this picture's size over the source's."""
    canvas = pixels.copy()
    size = max(14, len(canvas) // 24)
    for subject in subjects:
        if not subject.box:
            continue
        box, colour = subject.box.scaled(scale), colour_of(subject)
        cv2.rectangle(canvas, box, colour, max(1, size // (6 if subject.marked else 16)))
        tag = _tag(subject.caption, size, colour)
        x, y = min(box.x, canvas.shape[1] - tag.shape[1]), box.y - len(tag)
        place = Box(max(0, x), max(0, y), tag.shape[1], len(tag)).within(bounds(canvas))
        canvas[place.slices] = tag[: place.height, : place.width]
    return canvas


def strip(snaps: Sequence[Picture], side: int) -> Pixels:
    """Snaps side by side, as the model sees them."""
    return np.hstack([resized(snap.on(), side) for snap in snaps])


@lru_cache(64)
def _tag(text: str, size: int, colour: tuple[int, int, int]) -> Pixels:
    """OpenCV's own text has no Chinese, Indic or Thai letters."""
    font, pad = _font(text, size), size // 3
    tag = Image.new("RGB", (round(font.getlength(text)) + 2 * pad, size + 2 * pad), colour)
    ImageDraw.Draw(tag).text((pad, tag.height / 2), text, (20, 20, 20), font, anchor="lm")
    return np.asarray(tag)


def _font(text: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    names = [*_WIDE_FONTS]
    if shutil.which("fc-match"):
        letters = " ".join(f"{ord(letter):x}" for letter in set(text))
        command = ["fc-match", "-f", "%{file}", f"sans-serif:charset={letters}"]
        names.insert(0, subprocess.run(command, capture_output=True, text=True).stdout)
    for name in filter(None, names):
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
