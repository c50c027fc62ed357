"""Taking the fringe of surface and shadow off a thing that was outlined in a small picture."""

import cv2
import numpy as np

from ...images import Picture, resized
from ..subject import outlined
from .masks import as_mask, grown, joined, opened

_SIDE = 128
# The fringe is at most this share of the picture deep.
_DEPTH = 0.06
# It has between these shares of the surface's light,
_LIGHT = (0.55, 1.12)
# and is then within this many levels of its colour.
_ALIKE = 11
# A thing blends in if most of it is within this many.
_BLENDING = 30


def trimmed(picture: Picture) -> tuple[Picture, bool]:
    """And whether it blends in, as a clear bottle does. Its outline then varies by chance."""
    assert picture.mask is not None
    pixels = resized(picture.pixels, _SIDE).astype(np.float32)
    inside = as_mask(resized(picture.mask, _SIDE) > 100)
    around = grown(inside, 6) & ~grown(inside, 2)
    if not around.any():
        return picture, False
    surface = np.median(pixels[around > 0], 0) + 1
    light = np.clip(pixels @ surface / (surface @ surface), *_LIGHT)
    off = pixels - light[..., None] * surface
    squared = np.einsum("...c,...c", off, off)
    alike, blends = as_mask(squared < _ALIKE**2), np.median(squared[inside > 0]) < _BLENDING**2
    shallow = as_mask(cv2.distanceTransform(inside, cv2.DIST_L2, 3) < _DEPTH * _SIDE)
    kept = opened(inside & ~joined((alike & shallow) | ~inside, ~inside))
    if 2 * cv2.countNonZero(kept) < cv2.countNonZero(inside):
        return picture, True  # it has the surface's own colour
    softened = cv2.GaussianBlur(kept, (3, 3), 0.6)
    return outlined(picture.pixels, softened, entire=True).picture, bool(blends)
