"""From a mask of changed pixels to the outlines of subjects."""

import cv2
import numpy as np

from ...images import Box, Pixels
from .masks import SQUARE, as_mask, both, disc, either, grown, share

SMALLEST = 0.004
"""Of the picture's area: about 35 × 35 pixels in 640 × 480."""

# Pieces within twice this of each other are one thing that partly matches its background.
_NEAR = 4
# A piece is also part of a thing that has this share of its box,
_WITHIN = 0.3
# or that touches its box and is this many times as large.
_LARGER = 4
# Faint changes join pieces that are within twice this of each other.
_FAINT_BRIDGE = 10


def outlines(changed: Pixels, faint: Pixels | None = None) -> list[Pixels]:
    """One solid mask for each thing that is large enough, largest first.

    `faint` marks slight changes, as of a white cup before a white wall.
    """
    # Thin parts count only next to thick ones: a handle does, and a shadow's edge does not.
    cores = cv2.morphologyEx(changed, cv2.MORPH_OPEN, SQUARE)
    if share(cores) < SMALLEST / 2:
        return []
    near = cv2.dilate(cores, disc(_NEAR))
    changed = both(changed, near)
    if faint is not None:
        faint = both(cv2.morphologyEx(faint, cv2.MORPH_OPEN, SQUARE), grown(cores, _FAINT_BRIDGE))
        near = either(near, grown(faint, 1))
    count, numbers = cv2.connectedComponents(near)
    areas = np.bincount(numbers[changed > 0], minlength=count)
    things: list[Pixels] = []
    for number in np.argsort(-areas)[: np.count_nonzero(areas >= SMALLEST / 4 * changed.size)]:
        piece = both(changed, as_mask(numbers == number))
        if (whole := next((thing for thing in things if _part_of(piece, thing)), None)) is None:
            things.append(piece)
        else:
            whole |= piece
    things = [thing for thing in things if share(thing) >= SMALLEST]
    return [_solid(t if faint is None else either(t, both(faint, hull(t)))) for t in things]


def _part_of(piece: Pixels, thing: Pixels) -> bool:
    box, whole = (Box(*cv2.boundingRect(grown(mask, _NEAR))) for mask in (piece, thing))
    shared = box.within(whole).area
    return shared > (0 if share(thing) > _LARGER * share(piece) else _WITHIN * box.area)


def _solid(mask: Pixels) -> Pixels:
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc(2))
    contours = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(closed, contours, -1, 255, cv2.FILLED)


def hull(outline: Pixels) -> Pixels:
    corners = cv2.convexHull(cv2.findNonZero(outline))
    return cv2.fillConvexPoly(np.zeros_like(outline), corners, 255)


def on_edge(outline: Pixels) -> Pixels:
    edge = outline.copy()
    edge[1:-1, 1:-1] = 0
    return edge
