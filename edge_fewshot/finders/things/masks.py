"""Masks: uint8 pictures that are 255 where something holds."""

from functools import cache

import cv2
import numpy as np

from ...images import Pixels

SQUARE = np.ones((3, 3), np.uint8)


@cache
def disc(radius: int) -> Pixels:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def grown(mask: Pixels, by: int) -> Pixels:
    """By a square, which is several times quicker than a disc."""
    return cv2.dilate(mask, np.ones((2 * by + 1, 2 * by + 1), np.uint8))


def oval(like: Pixels) -> Pixels:
    """The middle of a picture of that size."""
    height, width = like.shape[:2]
    shape = ((width / 2, height / 2), (0.7 * width, 0.85 * height), 0)
    return cv2.ellipse(np.zeros((height, width), np.uint8), shape, 255, cv2.FILLED)


def share(mask: Pixels) -> float:
    """Of the picture."""
    return cv2.countNonZero(mask) / mask.size


def as_mask(condition: Pixels) -> Pixels:
    return condition.view(np.uint8) * np.uint8(255)


def both(first: Pixels, second: Pixels) -> Pixels:
    return cv2.bitwise_and(first, second)


def either(first: Pixels, second: Pixels) -> Pixels:
    return cv2.bitwise_or(first, second)


def without(first: Pixels, second: Pixels) -> Pixels:
    return cv2.subtract(first, second)


def joined(mask: Pixels, seeds: Pixels) -> Pixels:
    """The parts of a mask that touch the seeds."""
    numbers = cv2.connectedComponents(mask)[1]
    return as_mask(np.isin(numbers, numbers[both(seeds, mask) > 0]))
