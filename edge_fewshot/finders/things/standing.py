"""Guesses at what stands in a picture, where there is no empty scene to compare it with."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...images import Box, Floats, Pixels
from ..subject import Subject, outlined
from .areas import MOST_THINGS, Analysed
from .backdrop import Backdrop
from .masks import as_mask, grown, outlines, oval, reaches_edge, share
from .scenery import Scenery

_MOST_PEAKS = 5
# Things narrower than half of this many pixels vanish from a plain background in a median.
_MEDIANS = (64, 160)
# The background is plain if no more than this share of the picture differs from its median.
_PLAIN = 0.3
# In clutter, a guess starts from a cell that is at least this novel,
_LEAST_PEAK = 0.4
# and takes in its neighbours that are this share as novel.
_OF_PEAK = 0.7
# A guess whose box overlaps an earlier one's by this much is not made.
_REPEATED = 0.85


def standing_out(frame: Analysed, earlier: Floats) -> Iterator[Subject]:
    """The likeliest first. `earlier` is the usual scene of an earlier run."""
    tried: list[Box] = []
    for outline in _guesses(frame.small, frame.cells, earlier):
        subject = replace(outlined(frame.pixels, outline), standing=True)
        if all(subject.box.overlap(other) < _REPEATED for other in tried):
            tried.append(subject.box)
            yield subject


def _guesses(small: Pixels, cells: Floats, earlier: Floats) -> Iterator[Pixels]:
    for size in _MEDIANS:
        empty = Backdrop(_row_medians(small, size), cells)
        changed = empty.compare(small, ~empty.hidden)
        if share(changed) < _PLAIN:
            yield from [
                empty.filled(o) for o in outlines(changed)[:MOST_THINGS] if not reaches_edge(o)
            ]
    for novelty in [Scenery(earlier).novelty(cells)] * bool(len(earlier)) + [unlike_rim(cells)]:
        for patch in _peaks(novelty):
            yield from _segmented(small, as_mask(cv2.resize(patch, small.shape[1::-1]) > 127))
    yield from _segmented(small, oval(small))
    yield oval(small)


def _row_medians(small: Pixels, width: int) -> Pixels:
    """Along rows only, so that a table's edge or a shelf stays where it is."""
    padded = np.pad(small, ((0, 0), (width // 2, width // 2), (0, 0)), "reflect")
    windows = sliding_window_view(padded, width + 1, axis=1)[..., :: width // 16]
    return np.sort(windows, -1)[..., 8].copy()


def unlike_rim(cells: Floats) -> Floats:
    """(H, W): each cell's novelty, were the picture's rim the usual scene."""
    return Scenery(np.concatenate([*cells[[0, -1]], *cells[:, [0, -1]]])).novelty(cells)


def _peaks(novelty: Floats) -> Iterator[Pixels]:
    left = novelty.copy()
    for _ in range(_MOST_PEAKS):
        peak = np.unravel_index(left.argmax(), left.shape)
        if left[peak] < _LEAST_PEAK:
            return
        numbers = cv2.connectedComponents(as_mask(left >= _OF_PEAK * left[peak]), connectivity=4)[1]
        patch = as_mask(numbers == numbers[peak])
        left[grown(patch, 1) > 0] = 0
        yield patch


def _segmented(small: Pixels, patch: Pixels) -> list[Pixels]:
    """The outline near a rough patch, by its colours; or none."""
    near = grown(patch, 8)
    x, y, width, height = cv2.boundingRect(grown(near, 4))
    around = np.s_[y : y + height, x : x + width]
    marks = np.where(patch, cv2.GC_PR_FGD, np.where(near, cv2.GC_PR_BGD, cv2.GC_BGD))
    part = marks[around].astype(np.uint8)
    if not 20 < cv2.countNonZero(patch) < part.size - 20:
        return []  # too few pixels to tell the colours from
    cv2.setRNGSeed(0)  # its clustering starts at random
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(small[around].copy(), part, (0, 0, 0, 0), *models, 2, cv2.GC_INIT_WITH_MASK)
    marks[around] = part
    return outlines(as_mask(marks == cv2.GC_PR_FGD))[:1]
