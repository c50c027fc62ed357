"""Comparing small pictures of one scene: what differs, and whether light or motion explains it."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...images import Box, Floats, Pixels, bounds, grey
from .masks import SQUARE, as_mask, both, disc, without

# A pixel has changed when it differs by this many levels, more in bright parts and along edges,
# where a tremor of the camera shows.
_NOISE, _OF_LEVEL, _OF_EDGE = 9.0, 0.04, 0.15
# Added before taking ratios, which are all noise in the dark.
_DARK = 20.0
# Light and shadow change a pixel by about the same factor as its neighbours, within these bounds.
_SMOOTH, _DEEPEST_SHADOW, _BRIGHTEST_GLOW = 0.34, 0.42, 1.3
# Brightness, red against green, and blue against yellow.
_OPPONENT = np.array([[0.33, 0.33, 0.33], [0, -1, 1], [1, -0.5, -0.5]], np.float32)


def strongest(picture: Floats) -> Floats:
    """The largest of the three channels."""
    blue, green, red = cv2.split(picture)
    return cv2.max(cv2.max(blue, green), red)


def edges(picture: Floats) -> Floats:
    """How much each pixel's neighbourhood varies, in its most varied channel."""
    return strongest(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, SQUARE))


def tolerance(scene: Floats) -> Floats:
    allowed: Floats = _NOISE + _OF_LEVEL * grey(scene) + _OF_EDGE * edges(scene)
    return allowed


def exposure(frame: Floats, scene: Floats, free: Pixels) -> Floats:
    """(3,): the gains that best turn the scene into the frame, judged where `free` is set."""
    before, after = scene[::5, ::5].copy(), frame[::5, ::5].copy()
    usable = (free[::5, ::5] > 0) & (strongest(cv2.max(before, after)) < 245)
    if np.count_nonzero(usable) < 20:
        usable[:] = True
    ratios = np.sort(((after + 2) / (before + 2)).reshape(-1, 3).compress(usable.ravel(), 0), 0)
    gains: Floats = ratios[len(ratios) // 2]
    return gains


def exposed(scene: Floats, gains: Floats) -> Floats:
    return cv2.threshold(cv2.transform(scene, np.diag(gains)), 255, 255, cv2.THRESH_TRUNC)[1]


def burnt_out(picture: Floats) -> Pixels:
    return as_mask(strongest(picture) > 248)


def differing(frame: Floats, expected: Floats, allowed: Floats) -> Pixels:
    return cv2.compare(strongest(cv2.absdiff(frame, expected)), allowed, cv2.CMP_GT)


def lit(frame: Floats, expected: Floats, allowed: Floats) -> Pixels:
    """Where a soft shadow or glow explains the frame."""
    gain = cv2.divide(cv2.blur(grey(frame), (5, 5)) + 1, cv2.blur(grey(expected), (5, 5)) + 1)
    gain = np.clip(gain, _DEEPEST_SHADOW, _BRIGHTEST_GLOW)
    return cv2.bitwise_not(differing(frame, expected * cv2.merge([gain] * 3), 0.8 * allowed))


def coloured_as_nearby(frame: Floats, expected: Floats, allowed: Floats) -> Pixels:
    """Where the frame's colour lies within the range of those that the scene has near there."""
    near = np.ones((11, 11), np.uint8)
    now, before = (cv2.transform(picture, _OPPONENT) for picture in (frame, expected))
    beyond = cv2.max(now - cv2.dilate(before, near), cv2.erode(before, near) - now)
    return cv2.compare(strongest(beyond), 0.5 * allowed, cv2.CMP_LT)


def misfits(pictures: Sequence[Floats], patch: Pixels) -> list[float]:
    """How much each picture just inside a patch's outline differs from that just outside."""
    x, y, width, height = cv2.boundingRect(patch)
    near = Box(x - 4, y - 4, width + 8, height + 8).within(bounds(patch)).slices
    outside = (patch[near] == 0).astype(np.float32)
    inner = np.nonzero(without(patch[near], cv2.erode(patch[near], disc(2))))
    share, weights = cv2.blur(outside, (7, 7))[inner][:, None], cv2.merge([outside] * 3)
    return [
        float(np.abs(part[inner] * share - cv2.blur(part * weights, (7, 7))[inner]).sum())
        for part in (picture[near] for picture in pictures)
    ]


class Displacement:
    """Finds what was already in the scene and has only shifted, as a seated person does."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)

    def explained(self, frame: Floats, expected: Floats, allowed: Floats) -> Pixels:
        height, width = frame.shape[:2]
        now, before = (cv2.convertScaleAbs(grey(picture)) for picture in (frame, expected))
        flow = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        flow[..., 0] += np.arange(width, dtype=np.float32)
        flow[..., 1] += np.arange(height, dtype=np.float32)[:, None]
        moved = cv2.remap(expected, flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        unexplained = differing(frame, moved, cv2.max(allowed, tolerance(moved)))
        # Single pixels match by chance, so a whole neighbourhood must.
        return as_mask(cv2.blur(unexplained, (7, 7)) < 70)


def upset(changed: Pixels, scene_edges: Floats, free: Pixels) -> bool:
    """Whether three sides of the picture have changed. No subject does that; a camera does."""
    rim = max(2, min(changed.shape) // 8)
    if cv2.countNonZero(changed) < 0.02 * changed.size:
        return False
    sides = (np.s_[:rim], np.s_[-rim:], np.s_[:, :rim], np.s_[:, -rim:])

    def moved(side: Pixels, where: Pixels) -> bool:
        seen = cv2.countNonZero(where)
        return seen >= 30 and cv2.countNonZero(both(side, where)) > 0.25 * seen

    patterned = both(free, as_mask(scene_edges > 25))
    return sum(any(moved(changed[s], where[s]) for where in (free, patterned)) for s in sides) >= 3


def realigned(scene: Floats, frame: Floats) -> Floats | None:
    """The 2×3 move that takes the scene to the frame after a bump, if one does."""
    before, after = (cv2.equalizeHist(cv2.convertScaleAbs(grey(p))) for p in (scene, frame))
    corners = cv2.goodFeaturesToTrack(before, 120, 0.02, 5)
    if corners is None or len(corners) < 8:
        return None
    found, kept, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=(15, 15)
    )
    pairs = corners[kept > 0], found[kept > 0]
    if len(pairs[0]) < 8:
        return None
    move, agreeing = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=0.7)
    return move if move is not None and agreeing.sum() >= 0.3 * len(corners) else None


def relit(scene: Floats, frame: Floats, free: Pixels) -> Floats:
    """The scene under the frame's light, which is taken to vary smoothly across the picture."""
    ratio = cv2.log((frame + _DARK) / (scene + _DARK))
    weight = ((free > 0) & (edges(ratio) < _SMOOTH)).astype(np.float32)[..., None]

    def spread(values: Floats) -> Floats:
        # The wide blur matters only behind subjects, where the narrow one has nothing to go on.
        near, far = (cv2.GaussianBlur(values, (0, 0), sigma) for sigma in (4, 20))
        return (near + 0.02 * far).reshape(*values.shape)

    light = spread(ratio * weight) / (spread(weight) + 1e-9)
    return np.maximum((scene + _DARK) * np.exp(light) - _DARK, 0).astype(np.float32)
