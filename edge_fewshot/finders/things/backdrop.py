"""A small picture of what lies behind the subjects. It draws outlines, and judges nothing."""

import cv2
import numpy as np

from ...images import Floats, Pixels, grey, unit
from ...model.cells import CELL
from .masks import SQUARE, as_mask, grown, hull, joined, opened, reaches_edge, solid, strongest
from .scenery import cells_in

# A pixel has changed when it differs by this many levels,
_NOISE = 9.0
# and by this share of its brightness,
_OF_LEVEL = 0.04
# and by this share of the contrast beside it, where a tremor of the camera shows.
_OF_EDGE = 0.15
# Within a thing's outline, this share of all that is enough,
_FAINTLY = 0.4
# except where the light has fallen below this share: that is its shadow.
_SHADOW = 0.88
# Such faint changes join to it the pieces within this many pixels.
_REACH = 6
# A shadow or a glow changes the brightness alone, by a factor between these.
_LIGHT = (0.42, 1.3)
# Below this share of the first light, subjects are brightened,
_DIMMED = 0.7
# by this factor at most.
_MOST_RELIT = 2.5
# What was taken away leaves its border with less than this share of its contrast.
_SOFTER = 0.85
# Where no subject is in the way, it follows the picture with this time constant.
_FOLLOW_S = 1.0
# What has changed may yet prove to be a subject, and is followed with this one.
_FOLLOW_CHANGES_S = 4.0


def edges(picture: Floats) -> Floats:
    return strongest(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, SQUARE))


def moved(now: Pixels, before: Pixels) -> Pixels:
    """Where two frames differ by more than noise."""
    return cv2.erode(as_mask(strongest(cv2.absdiff(now, before)) > 2 * _NOISE), SQUARE[:2, :2])


def _colours(picture: Floats, where: Pixels) -> Floats:
    colours = cv2.cvtColor(cv2.convertScaleAbs(picture), cv2.COLOR_BGR2YCrCb)
    counts = cv2.calcHist([colours], [0, 1, 2], where, [6, 32, 32], [0, 256] * 3)
    return unit(np.sqrt(counts.ravel()))


class Backdrop:
    def __init__(self, pixels: Pixels, cells: Floats) -> None:
        self.cells = cells.copy()
        self.hidden: Pixels = np.zeros(pixels.shape[:2], np.uint8)
        """Where a subject has stood ever since the start."""
        self._picture: Floats = pixels.astype(np.float32)
        self._gains = np.ones(3, np.float32)

    def compare(self, pixels: Pixels, usual: Pixels) -> Pixels:
        """Where light does not explain a frame. Its exposure is measured where `usual` is set."""
        self._frame = frame = pixels.astype(np.float32)
        sample = (usual[::5, ::5] > 0) & (strongest(pixels[::5, ::5].copy()) < 245)
        if sample.any():
            ratios = (frame[::5, ::5][sample] + 2) / (self._picture[::5, ::5][sample] + 2)
            self._gains = np.sort(ratios, 0)[len(ratios) // 2]
        self._expected = np.minimum(cv2.transform(self._picture, np.diag(self._gains)), 255)
        level = grey(self._expected)
        allowed = _NOISE + _OF_LEVEL * level + _OF_EDGE * edges(self._expected)
        light = cv2.divide(cv2.blur(grey(frame), (5, 5)) + 1, cv2.blur(level, (5, 5)) + 1)
        relit = self._expected * cv2.merge([np.clip(light, *_LIGHT)] * 3)
        plainly, in_any_light = (strongest(cv2.absdiff(frame, p)) for p in (self._expected, relit))
        self._faint = as_mask((plainly > _FAINTLY * allowed) & (light > _SHADOW))
        self._changed = as_mask((plainly > allowed) & (in_any_light > 0.8 * allowed))
        return self._changed | self.hidden

    def filled(self, outline: Pixels) -> Pixels:
        """With the slight changes within it, as of a white cup before a white wall."""
        faint = opened(self._faint)
        if not reaches_edge(outline):  # or the pieces may be its holder's
            reached = joined((faint | outline) & grown(outline, _REACH), outline)
            outline = outline | (self._changed & reached)
        return solid(outline | (faint & hull(outline)))

    def relighting(self) -> Floats | None:
        """(3,): the gains that show the last frame in the first one's light, if a lamp is out."""
        return np.clip(1 / self._gains, 1, _MOST_RELIT) if self._gains.mean() < _DIMMED else None

    def recoloured(self, where: Pixels) -> float:
        """From 0 to 1: how far the colours there are from those that were there before."""
        return 1 - float(_colours(self._frame, where) @ _colours(self._expected, where))

    def uncovered(self, outline: Pixels) -> bool:
        """Whether the outline is that of something that has gone: its edges have gone with it."""
        border = cv2.morphologyEx(outline, cv2.MORPH_GRADIENT, SQUARE)
        now, before = (cv2.mean(edges(p), border)[0] for p in (self._frame, self._expected))
        return bool(now < _SOFTER * before)

    def follow(self, cells: Floats, subjects: Pixels, changed: Pixels, elapsed_s: float) -> None:
        """Drift towards the frame that was last compared, except behind subjects."""
        np.copyto(self.cells, cells, where=~cells_in(grown(changed, CELL))[..., None])
        self.absorb(~(subjects | changed), elapsed_s / _FOLLOW_S)
        self.absorb(changed & ~subjects, elapsed_s / _FOLLOW_CHANGES_S)
        self.absorb(self.hidden & ~subjects)

    def absorb(self, where: Pixels, rate: float = 1) -> None:
        frame = cv2.transform(self._frame, np.diag(1 / self._gains))
        cv2.accumulateWeighted(frame, self._picture, rate, where)
        if rate == 1:
            self.hidden &= ~where
