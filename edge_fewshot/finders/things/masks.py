"""Masks, which are uint8 pictures that are 255 where something holds, and their outlines."""

import cv2
import numpy as np

from ...images import Box, Pixels

SMALLEST = 0.004
"""Of the picture's area: about 35 × 35 pixels in 640 × 480."""

SQUARE = np.ones((3, 3), np.uint8)
DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
# Pieces within twice this many pixels are one thing that partly matches its background,
_NEAR = 4
# and so is a piece with this share of its box in that of a larger one.
_WITHIN = 0.15


def as_mask(condition: Pixels) -> Pixels:
    return condition.view(np.uint8) * np.uint8(255)


def grown(mask: Pixels, by: int) -> Pixels:
    return cv2.dilate(mask, np.ones((2 * by + 1, 2 * by + 1), np.uint8))


def eroded(mask: Pixels, shape: Pixels = SQUARE) -> Pixels:
    return cv2.erode(mask, shape)


def opened(mask: Pixels, shape: Pixels = SQUARE) -> Pixels:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, shape)


def closed(mask: Pixels) -> Pixels:
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, DISC)


def share(mask: Pixels) -> float:
    """Of the picture."""
    return cv2.countNonZero(mask) / mask.size


def oval(like: Pixels) -> Pixels:
    """The middle of a picture of that size."""
    height, width = like.shape[:2]
    shape = ((width / 2, height / 2), (0.7 * width, 0.85 * height), 0)
    return cv2.ellipse(np.zeros((height, width), np.uint8), shape, 255, cv2.FILLED)


def reaches_edge(mask: Pixels) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


def within(pixels: Pixels, low: Pixels, high: Pixels) -> Pixels:
    return cv2.inRange(pixels, low, high)


def strongest(picture: Pixels) -> Pixels:
    """(H, W): the largest of each pixel's three channels."""
    first, second, third = cv2.split(picture)
    return cv2.max(cv2.max(first, second), third)


def joined(mask: Pixels, seeds: Pixels) -> Pixels:
    """The parts of a mask that touch the seeds."""
    numbers = cv2.connectedComponents(mask)[1]
    return as_mask(np.isin(numbers, numbers[seeds & mask > 0]))


def hull(outline: Pixels) -> Pixels:
    return cv2.fillConvexPoly(np.zeros_like(outline), cv2.convexHull(cv2.findNonZero(outline)), 255)


def outlines(changed: Pixels) -> list[Pixels]:
    """One solid mask for each thing that is large enough, largest first."""
    # Thin parts count only next to thick ones: a handle does, and a shadow's edge does not.
    near = cv2.dilate(opened(changed), DISC, iterations=2)
    count, numbers = cv2.connectedComponents(near)
    changed = changed & near
    areas = np.bincount(numbers[changed > 0], minlength=count)
    things: list[Pixels] = []
    for number in np.argsort(-areas)[: np.count_nonzero(areas >= SMALLEST / 4 * changed.size)]:
        piece = changed & as_mask(numbers == number)
        box = Box(*cv2.boundingRect(grown(piece, _NEAR)))
        for thing in things:
            if box.within(Box(*cv2.boundingRect(grown(thing, _NEAR)))).area > _WITHIN * box.area:
                thing |= piece
                break
        else:
            things.append(piece)
    return [solid(thing) for thing in things if share(thing) >= SMALLEST]


def solid(mask: Pixels) -> Pixels:
    filled = closed(mask)
    contours = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(filled, contours, -1, 255, cv2.FILLED)
