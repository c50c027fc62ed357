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
VIEWS_VERSION = 2
_BACKDROPS = 64
# A picture is brightened until its highlights reach this level, by this gain at most.
_HIGHLIGHTS, _MOST_GAIN = 235, 4
# A cut-out has no background to compare it with, and a grey one must not pass for a white one.
_HIGHLIGHTS_OF_CUT_OUT = 190
# On a dark ground the highlights are the subject's own colour, and say nothing of the light. So the
# gain fades out as the picture's rim falls from the second share of them to the first.
_GROUND = 0.35, 0.6


class _View(NamedTuple):
    zoom: float = 1
    shift: tuple[float, float] = (0, 0)
    turn: float = 0
    mirror: bool = False
    gain: float = 1
    warmth: float = 0
    saturation: float = 1
    gamma: float = 1
    blur: float = 0
    backdrop: Literal["own", "grey", "drawn"] = "grey"
    """What is put behind a subject whose outline is known."""
    oval: bool = False
    """Whether an oval stands in for the outline that a photo's subject lacks."""


_CLOSER = _View(zoom=1.35, mirror=True, gain=0.9)
# In order of use, because slow networks take only the first few.
_FRAMINGS = (
    _View(backdrop="drawn"),
    _View(oval=True),
    _CLOSER,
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
# A network that is quick enough for all the framings also sees other angles and lights,
_CONDITIONS = (
    _View(turn=90),
    _View(zoom=1.2, turn=180, mirror=True),
    _View(zoom=1.15, turn=270),
    _View(zoom=1.1, warmth=0.2, gain=0.9),
    _View(zoom=1.1, mirror=True, warmth=-0.2, gain=0.9),
)
# and what other cameras and rooms would make of the subject.
_SETTINGS = (
    _View(zoom=1.2, saturation=0.5, gamma=0.6),
    _View(zoom=1.1, mirror=True, saturation=1.5, gamma=1.5),
    _View(zoom=1.45, mirror=True, saturation=0.6, gamma=0.7, blur=0.008),
    _View(zoom=0.9, backdrop="drawn", oval=True),
    _View(zoom=1.1, turn=-40, mirror=True, backdrop="drawn", oval=True),
)
CLOSER, FRAMINGS = _FRAMINGS.index(_CLOSER), slice(len(_FRAMINGS))
CONDITIONS = slice(len(_FRAMINGS), len(_FRAMINGS) + len(_CONDITIONS))
"""Where those are among a snap's views."""
TURNED = np.array([view.turn != 0 for view in _CONDITIONS])
"""Which of the conditions are other angles."""


def brightened(picture: Picture) -> Picture:
    """As it would be with enough light."""
    step = max(1, len(picture.pixels) // 32)
    blue, green, red = cv2.split(picture.pixels[::step, ::step])
    levels = cv2.max(cv2.max(blue, green), red)
    highlights = max(_level_below(levels, 0.98), 1)
    wanted = _HIGHLIGHTS if picture.mask is None else _HIGHLIGHTS_OF_CUT_OUT
    if highlights >= wanted:
        return picture
    ground = _level_below(np.r_[levels[0], levels[-1], levels[:, 0], levels[:, -1]], 0.9)
    gain = min(wanted / highlights, _MOST_GAIN) ** np.interp(ground / highlights, _GROUND, (0, 1))
    return Picture(cv2.convertScaleAbs(picture.pixels, alpha=float(gain)), picture.mask)


def _level_below(levels: Pixels, share: float) -> int:
    return int(np.sort(levels, None, kind="stable")[int(share * levels.size)])


def altered_views(picture: Picture, side: int, framings: int) -> Iterator[Pixels]:
    # Snaps get different backdrops, but each always the same ones.
    seed, picture = zlib.crc32(picture.pixels[::8, ::8].tobytes()), brightened(picture)
    more = _CONDITIONS + _SETTINGS if framings >= len(_FRAMINGS) else ()
    for index, view in enumerate(_FRAMINGS[:framings] + more):
        yield _altered(picture, view, side, seed + index)


def closer_view(picture: Picture, side: int) -> Pixels:
    """A second opinion on a picture that is asked about."""
    return _altered(brightened(picture), _CLOSER, side, 0)


def _altered(picture: Picture, view: _View, side: int, seed: int) -> Pixels:
    pixels = _toned(_placed(picture.pixels, view, side, cv2.BORDER_REFLECT), view)
    if view.blur:
        pixels = cv2.GaussianBlur(pixels, (0, 0), view.blur * side)
    mask = _oval(side) if view.oval else None
    if picture.mask is not None and view.backdrop != "own":
        mask = _placed(picture.mask, view, side, cv2.BORDER_CONSTANT)
    cluttered = mask is not None and view.backdrop == "drawn"
    return Picture(pixels, mask).on(_clutter(seed % _BACKDROPS, side) if cluttered else None)


def _toned(pixels: Pixels, view: _View) -> Pixels:
    balance = view.gain * np.diag([1 - view.warmth, 1, 1 + view.warmth])
    mixing = view.saturation * np.eye(3) + (1 - view.saturation) / 3
    curve = np.rint(255 * np.linspace(0, 1, 256) ** view.gamma).astype(np.uint8)
    return cv2.LUT(cv2.transform(pixels, balance @ mixing), curve)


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
