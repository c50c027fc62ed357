"""The things in one photo: each that lies on a plain surface, or else its middle."""

import math

import cv2
import numpy as np

from ...images import Box, Picture, bounds
from ...photos import Photo
from ..subject import Subject, middle_of, outlined
from .masks import reaches_edge
from .surface import things_on_surface
from .trimming import trimmed

# A thing fills a photo if it spans this share of the shorter side,
_FILLING = 0.6
# and is in its middle if its centre is within this share of the photo's.
_CENTRED = 0.2


def things_in(photo: Photo) -> list[Subject]:
    """The most prominent first."""
    pixels, whole, middle = photo.pixels, bounds(photo.pixels), middle_of(photo.pixels)
    if photo.alpha is not None and photo.alpha.any():
        # Transparent pixels hide arbitrary colours.
        on_white = Picture(pixels, photo.alpha).on(np.full_like(pixels, 255))
        mask = cv2.threshold(photo.alpha, 31, 0, cv2.THRESH_TOZERO)[1]
        return [outlined(on_white, mask, entire=True)]
    found = [outlined(pixels, outline, entire=True) for outline in things_on_surface(pixels)]
    if not found or any(_fills(subject, middle.box) for subject in found):
        return [middle]
    for subject in found:
        centre, side = subject.box.centre, min(max(subject.box[2:]), middle.box.width)
        subject.picture, subject.blends = trimmed(subject.picture)
        subject.closely = Picture(cv2.getRectSubPix(pixels, (side, side), centre))
        if len(found) == 1 and middle.box.contains(centre):
            subject.middle = middle.picture
            subject.peripheral = math.dist(centre, whole.centre) > _CENTRED * middle.box.width
    return sorted(found, key=lambda subject: -subject.prominence(whole))


def _fills(subject: Subject, middle: Box) -> bool:
    """Then the middle shows it better than an outline, which may take in the hand that holds it."""
    assert subject.outline is not None
    large = max(subject.box[2:]) > _FILLING * middle.width
    return large and subject.box.contains(middle.centre) and reaches_edge(subject.outline)
