"""Cutting a held thing free of the arm that holds it."""

import cv2
import numpy as np

from ...images import Pixels
from .masks import as_mask, grown, outlines, share

# In an outline that covers more than this share of the picture, the arm hardly matters.
_LARGEST = 0.25
# A sleeve or a shadow widens an arm in places, so it is measured at these distances from the edge.
_MEASURED_AT = (3, 10, 17)
# What it holds is this many times as thick.
_THICKER = 1.2
# Fingers differ from their wrist by less than this, in Y, Cr and Cb.
_LIKE_THE_WRIST = np.array([70, 8, 8])


def without_arm(outline: Pixels, small: Pixels) -> Pixels:
    """The outline less any limb that joins something thicker to the picture's edge."""
    edge = outline.copy()
    edge[1:-1, 1:-1] = 0
    depth, reach = (cv2.distanceTransform(mask, cv2.DIST_L2, 3) for mask in (outline, ~edge))
    widths = [depth[abs(reach - at) < 3].max(initial=0) for at in _MEASURED_AT]
    radius = _THICKER * float(min(widths))
    thick = as_mask((reach > _MEASURED_AT[-1] + radius) & (depth > max(radius + 1, *widths)))
    if share(outline) > _LARGEST or radius < 7 or not thick.any():
        return outline
    beyond = as_mask(cv2.distanceTransform(~thick, cv2.DIST_L2, 3) > radius + 2)
    arm = _joined(outline & beyond, edge)
    held, colours = outline & ~arm, cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb)
    if not (wrist := held & grown(arm, 4)).any():
        return held
    skin = np.median(colours[wrist > 0], axis=0)
    alike = held & as_mask((abs(colours - skin) <= _LIKE_THE_WRIST).all(-1))
    bare = outlines(held & ~grown(_joined(alike, wrist), 1))
    # A pear or a carton can have the wrist's colour.
    return bare[0] if bare and 2 * share(bare[0]) > share(held) else held


def _joined(mask: Pixels, seeds: Pixels) -> Pixels:
    """The parts of a mask that touch the seeds."""
    numbers = cv2.connectedComponents(mask)[1]
    return as_mask(np.isin(numbers, numbers[seeds & mask > 0]))
