"""From a mask of changed pixels to the outlines of subjects."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...images import Floats, Pixels
from .masks import SQUARE, as_mask, both, disc, either, without

SMALLEST = 0.006
"""Of the picture's area: about 43 × 43 pixels in 640 × 480."""

# Pieces this near each other, in cells, are one thing that partly matches its background.
_NEAR = 4
_BRIDGE = np.ones((21, 21), np.uint8)
# Cr and Cb of skin. Skin tones differ in brightness far more than in these.
_SKIN = (np.array([30, 135, 85]), np.array([255, 175, 130]))


def _outlines(mask: Pixels) -> Sequence[Floats]:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def filled(mask: Pixels) -> Pixels:
    return cv2.drawContours(np.zeros_like(mask), _outlines(mask), -1, 255, cv2.FILLED)


def _cores(changed: Pixels) -> Pixels:
    return cv2.morphologyEx(changed, cv2.MORPH_OPEN, SQUARE)


def has_blob(changed: Pixels) -> bool:
    least = 0.5 * SMALLEST * changed.size
    return cv2.countNonZero(changed) >= least and cv2.countNonZero(_cores(changed)) >= least


def blobs(changed: Pixels, faint: Pixels | None = None) -> list[Pixels]:
    """One solid mask for each thing that is large enough, largest first.

    `faint` marks slight changes, which join the pieces of a thing that partly matches
    its background, such as a white cup before a white wall.
    """
    if not has_blob(changed):
        return []
    # Thin parts count only next to thick ones: a handle does, and a shadow's edge does not.
    cores = _cores(changed)
    near = cv2.dilate(cores, disc(_NEAR))
    changed, bridges = both(changed, near), near
    if faint is not None:
        faint = _cores(faint)
        bridges = either(near, both(cv2.dilate(faint, disc(2)), cv2.dilate(cores, _BRIDGE)))
    count, numbers = cv2.connectedComponents(bridges)
    areas = np.bincount(numbers[changed > 0], minlength=count)
    found = []
    for number in np.argsort(-areas):
        if areas[number] < 0.8 * SMALLEST * changed.size:
            break
        blob = both(changed, as_mask(numbers == number))
        found.append(filled(cv2.morphologyEx(blob, cv2.MORPH_CLOSE, disc(2))))
    return found


def completed(blob: Pixels, faint: Pixels) -> Pixels:
    """The blob with the slight changes that lie between its parts."""
    corners = cv2.convexHull(np.concatenate(_outlines(blob)))
    hull = cv2.fillConvexPoly(np.zeros_like(blob), corners, 255)
    return filled(cv2.morphologyEx(either(blob, both(faint, hull)), cv2.MORPH_CLOSE, disc(2)))


def without_arm(blob: Pixels, frame: Floats) -> Pixels | None:
    """The blob less any arm that reaches in from the picture's edge; None for a bare arm."""
    edge = blob.copy()
    edge[1:-1, 1:-1] = 0
    if not edge.any():
        return blob
    depth = cv2.distanceTransform(blob, cv2.DIST_L2, 3)
    reach = cv2.distanceTransform(~edge, cv2.DIST_L2, 3)
    half_width = float(depth[(reach < 6) & (blob > 0)].max())
    if reach[blob > 0].max() < 3.5 * half_width:
        return blob  # too stout for a limb: it merely stands at the edge

    colours = cv2.cvtColor(cv2.convertScaleAbs(frame), cv2.COLOR_BGR2YCrCb)
    skin = both(cv2.inRange(colours, *_SKIN), blob)
    # What is clearly thicker than the arm is what it holds, whatever its colour.
    thick = as_mask(depth > 1.2 * half_width + 1)
    if thick.any():
        body = cv2.distanceTransform(~thick, cv2.DIST_L2, 3) < 1.2 * half_width + 2
        arm = _touching(without(blob, as_mask(body)), edge)
        held = without(blob, arm)
        if both(arm, skin).any():
            fingers = _touching(
                either(arm, both(blob, _coloured_like(colours, both(arm, skin)))), edge
            )
            bare = cv2.morphologyEx(without(held, fingers), cv2.MORPH_OPEN, SQUARE)
            if cv2.countNonZero(bare) > 0.45 * cv2.countNonZero(held):
                held = bare
        return _if_large(held)
    # A pear or a carton can have a skin's colour, but seldom that of this very arm.
    bare = both(skin, as_mask(reach < 0.55 * reach[blob > 0].max()))
    if cv2.countNonZero(bare) > 20:
        skin = both(blob, _coloured_like(colours, bare))
    sleeve = _coloured_like(colours, both(blob, as_mask(reach < 5)))
    arm = _touching(
        cv2.morphologyEx(either(skin, both(blob, sleeve)), cv2.MORPH_CLOSE, disc(2)), edge
    )
    if cv2.countNonZero(both(arm, skin)) < 0.1 * cv2.countNonZero(arm) or not arm.any():
        return blob
    return _if_large(cv2.morphologyEx(without(blob, arm), cv2.MORPH_OPEN, disc(2)))


def _if_large(mask: Pixels) -> Pixels | None:
    """Without the crumbs that the removal of an arm leaves."""
    mask = _cores(mask)
    _, numbers, facts, _ = cv2.connectedComponentsWithStats(mask)
    areas = facts[1:, cv2.CC_STAT_AREA]
    if areas.sum() < 0.8 * SMALLEST * mask.size:
        return None
    return as_mask(np.isin(numbers, 1 + np.flatnonzero(areas > 0.15 * areas.max())))


def _touching(mask: Pixels, seeds: Pixels) -> Pixels:
    numbers = cv2.connectedComponents(mask)[1]
    return as_mask(np.isin(numbers, np.unique(numbers[both(seeds, mask) > 0])))


def _coloured_like(colours: Pixels, sample: Pixels) -> Pixels:
    usual, slack = np.median(colours[sample > 0], axis=0), np.array([70, 8, 8])
    return cv2.inRange(colours, usual - slack, usual + slack)


def standing_out(frame: Floats) -> list[Pixels]:
    """Guesses at what in a single picture is a subject: what is coloured unlike its rim."""
    height, width = frame.shape[:2]
    marks = np.full((height, width), cv2.GC_BGD, np.uint8)
    marks[height // 20 : -height // 20, width // 20 : -width // 20] = cv2.GC_PR_BGD
    cv2.ellipse(marks, ((width / 2, height / 2), (0.3 * width, 0.5 * height), 0), cv2.GC_PR_FGD, -1)
    cv2.setRNGSeed(0)  # its clustering starts at random
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(cv2.convertScaleAbs(frame), marks, (0, 0, 0, 0), *models, 3, cv2.GC_INIT_WITH_MASK)
    return blobs(as_mask(marks == cv2.GC_PR_FGD))
