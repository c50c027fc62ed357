"""Cutting a held thing free of the arm that holds it."""

import cv2
import numpy as np

from ...images import Pixels
from .masks import as_mask, both, disc, grown, joined, share, without
from .outlines import on_edge, outlines

# In an outline that covers more than this share of the picture, the arm hardly matters.
_LARGEST = 0.25
# An arm is measured this many pixels from the edge.
_MEASURED_AT = (3, 10, 17)
# Half its width is at least this many,
_THINNEST = 6
# and what it holds this many times as thick.
_THICKER = 1.2
# The wrist lies within this many pixels of the rest of the arm.
_WRIST = 8
# The range of Y, Cr and Cb in skin. Its tones differ in brightness far more than in hue.
_SKIN = (np.array([30, 135, 85]), np.array([255, 175, 130]))
# Fingers differ from their wrist by less than this, in Y, Cr and Cb.
_LIKE_THE_WRIST = np.array([70, 8, 8])
# A thing may have the wrist's colour, so fingers are cut away only if they leave this share.
_LEFT = 0.45


def without_arm(outline: Pixels, small: Pixels) -> Pixels:
    """The outline less any limb that joins something thicker to the picture's edge."""
    edge = on_edge(outline)
    if not edge.any() or share(outline) > _LARGEST:
        return outline
    depth = cv2.distanceTransform(outline, cv2.DIST_L2, 3)
    reach = cv2.distanceTransform(~edge, cv2.DIST_L2, 3)
    # A sleeve or a shadow can widen it in places, so it is measured at a few.
    widths = [depth[abs(reach - at) < 3].max(initial=0) for at in _MEASURED_AT]
    half_width = float(min(widths))
    far = reach > _MEASURED_AT[-1] + half_width
    thick = as_mask(far & (depth > max(_THICKER * half_width + 1, *widths)))
    if half_width < _THINNEST or not thick.any():
        return outline
    beyond = cv2.distanceTransform(~thick, cv2.DIST_L2, 3) - _THICKER * half_width - 2
    arm = joined(both(outline, as_mask(beyond > 0)), edge)
    held, colours = without(outline, arm), cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb)
    # A pear or a carton can have a skin's colour, but seldom that of this very wrist.
    wrist = both(both(outline, grown(arm, _WRIST)), cv2.inRange(colours, *_SKIN))
    if cv2.countNonZero(wrist) < half_width**2:
        return held
    skin = np.median(colours[wrist > 0], axis=0)
    alike = both(outline, cv2.inRange(colours, skin - _LIKE_THE_WRIST, skin + _LIKE_THE_WRIST))
    bare = outlines(cv2.morphologyEx(without(held, joined(alike, wrist)), cv2.MORPH_OPEN, disc(2)))
    return bare[0] if bare and share(bare[0]) > _LEFT * share(held) else held
