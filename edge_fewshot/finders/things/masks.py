"""Masks: uint8 pictures that are 255 where something holds."""

from functools import cache

import cv2
import numpy as np

from ...images import Pixels

SQUARE = np.ones((3, 3), np.uint8)


@cache
def disc(radius: int) -> Pixels:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def as_mask(condition: Pixels) -> Pixels:
    return condition.view(np.uint8) * np.uint8(255)


def both(first: Pixels, second: Pixels) -> Pixels:
    return cv2.bitwise_and(first, second)


def either(first: Pixels, second: Pixels) -> Pixels:
    return cv2.bitwise_or(first, second)


def without(first: Pixels, second: Pixels) -> Pixels:
    return cv2.subtract(first, second)
