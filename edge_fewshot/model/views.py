"""Altered views of a snap. They show the metric which differences do not matter."""

import zlib
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from ..images import Picture, Pixels, resized
from .synthetic import synthetic_picture

# Raise this with any change here: stores then embed their snaps again.
VIEWS_VERSION = 1
_BACKDROPS = 64


class _View(NamedTuple):
    zoom: float = 1
    shift: tuple[float, float] = (0, 0)
    turn: float = 0
    mirror: bool = False
    gain: float = 1
    warmth: float = 0
    blur: float = 0
    backdrop: Literal["own", "grey", "drawn"] = "grey"
    """What is put behind a subject whose outline is known."""


# In order of use, because slow networks take only the first few.
_VIEWS = (
    _View(backdrop="drawn"),
    _View(),
    _View(zoom=1.35, mirror=True, gain=0.9),
    _View(zoom=0.75, backdrop="drawn"),
    _View(zoom=1.15, shift=(0.08, 0.06), turn=15, gain=0.7, warmth=0.06),
    _View(zoom=1.15, shift=(-0.08, -0.06), turn=-15, gain=1.25, warmth=-0.06),
    _View(zoom=0.9, mirror=True, blur=0.008, backdrop="own"),
    _View(zoom=1.8),
    _View(zoom=1.6, shift=(0.15, -0.15), mirror=True),
    _View(zoom=1.6, shift=(-0.15, 0.15), gain=0.8),
    _View(zoom=1.1, turn=40),
    _View(zoom=0.6, mirror=True, gain=1.1, backdrop="drawn"),
)


def altered_views(picture: Picture, side: int, count: int) -> Iterator[Pixels]:
    # Snaps get different backdrops, but each always the same ones.
    seed = zlib.crc32(picture.pixels[::8, ::8].tobytes())
    for index, view in enumerate(_VIEWS[:count]):
        pixels = _placed(picture.pixels, view, side, cv2.BORDER_REFLECT)
        if view.gain != 1:
            balance = np.diag([1 - view.warmth, 1, 1 + view.warmth])
            pixels = cv2.transform(pixels, view.gain * balance)
        if view.blur:
            pixels = cv2.GaussianBlur(pixels, (0, 0), view.blur * side)
        mask = None
        if picture.mask is not None and view.backdrop != "own":
            mask = _placed(picture.mask, view, side, cv2.BORDER_CONSTANT)
        elif index == 1:
            # A photo's subject has no outline. An oval stands in for one, so that the metric
            # learns that the grey around a subject at the camera means nothing.
            mask = _oval(side)
        cluttered = mask is not None and view.backdrop == "drawn"
        yield Picture(pixels, mask).on(
            _clutter((seed + index) % _BACKDROPS, side) if cluttered else None
        )


def _placed(pixels: Pixels, view: _View, side: int, border: int) -> Pixels:
    scaled = round(side * view.zoom)
    middle = scaled * (0.5 + np.array(view.shift)) - 0.5
    move = cv2.getRotationMatrix2D(middle.tolist(), view.turn, 1)
    move[:, 2] += (side - 1) / 2 - middle
    placed = cv2.warpAffine(resized(pixels, scaled), move, (side, side), borderMode=border)
    return cv2.flip(placed, 1) if view.mirror else placed


@cache
def _oval(side: int) -> Pixels:
    shape = ((side / 2, side / 2), (0.75 * side, 0.9 * side), 0)
    return cv2.blur(cv2.ellipse(np.zeros((side, side), np.uint8), shape, 255, cv2.FILLED), (3, 3))


@cache
def _clutter(index: int, side: int) -> Pixels:
    return synthetic_picture(2000 + index, side)
