"""Cutting a held thing free of the arm that holds it."""

import cv2
import numpy as np

from ...images import Pixels
from .masks import DISC, as_mask, grown, joined, opened, outlines, share, within

# In an outline that covers more than this share of the picture, the arm hardly matters.
_LARGEST = 0.25
# A sleeve or a shadow widens an arm in places, so it is measured at these distances from the edge.
_MEASURED_AT = (3, 10, 17)
# What it holds is this many times as thick.
_THICKER = 1.2
# The range of Y, Cr and Cb in skin. Its tones differ in brightness far more than in hue.
_SKIN = (np.array([30, 135, 85]), np.array([255, 175, 130]))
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
    arm = joined(outline & beyond, edge)
    held, colours = outline & ~arm, cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb)
    if not (wrist := outline & grown(arm, 8) & within(colours, *_SKIN)).any():
        return held
    skin = np.median(colours[wrist > 0], axis=0)
    alike = outline & within(colours, skin - _LIKE_THE_WRIST, skin + _LIKE_THE_WRIST)
    bare = outlines(opened(as_mask(held > joined(alike, wrist)), DISC))
    # A pear or a carton can have the wrist's colour.
    return bare[0] if bare and 2 * share(bare[0]) > share(held) else held
