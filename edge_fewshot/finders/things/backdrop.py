"""A small picture of what lies behind the subjects. It draws outlines, and judges nothing."""

import cv2
import numpy as np

from ...images import Box, Floats, Pixels, bounds, grey, unit
from ...model.cells import CELL
from .masks import SQUARE, as_mask, disc, either, grown, joined, without
from .scenery import cells_in

# A pixel has changed when it differs by this many levels,
_NOISE = 9.0
# and by this share of its brightness,
_OF_LEVEL = 0.04
# and by this share of the contrast beside it, where a tremor of the camera shows.
_OF_EDGE = 0.15
# Within a thing's outline, this share of all that is enough.
_FAINTLY = 0.4
# That does not hold where the light has fallen below this share: that is its shadow.
_SHADOW = 0.88
# A shadow or a glow changes the brightness alone, by a factor between these.
_LIGHT = (0.42, 1.3)
# What was taken away leaves a patch that fits its surroundings this much better than before.
_FITS_BETTER = 0.85
# A light that lasts becomes the usual one with this time constant,
_USUAL_LIGHT_S = 600.0
# or at once if the usual one is darker than this level.
_TOO_DARK = 60
# Below this share of the usual light, a lamp has gone out, and subjects are brightened,
_DIMMED = 0.7
# by this factor at most.
_MOST_RELIT = 2.5
# Where no subject is in the way, it follows the picture with this time constant.
_FOLLOW_S = 1.0
# What has changed and still moves may yet prove to be a subject, and is followed with this one.
_FOLLOW_CHANGES_S = 4.0


def _strongest(picture: Floats) -> Floats:
    """The largest of the three channels."""
    blue, green, red = cv2.split(picture)
    return cv2.max(cv2.max(blue, green), red)


def edges(picture: Floats) -> Floats:
    return _strongest(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, SQUARE))


def _colours(picture: Floats, where: Pixels) -> Floats:
    x, y, width, height = cv2.boundingRect(where)
    part = np.s_[y : y + height, x : x + width]
    colours = cv2.cvtColor(cv2.convertScaleAbs(picture[part]), cv2.COLOR_BGR2YCrCb)
    counts = cv2.calcHist([colours], [0, 1, 2], where[part], [6, 32, 32], [0, 256] * 3)
    return unit(np.sqrt(counts.ravel()))


def moved(now: Pixels, before: Pixels) -> Pixels:
    """Where two frames differ by more than noise."""
    changed = as_mask(_strongest(cv2.absdiff(now, before)) > 2 * _NOISE)
    return cv2.erode(changed, SQUARE[:2, :2])


class Backdrop:
    def __init__(self, pixels: Pixels, cells: Floats) -> None:
        self.cells = cells.copy()
        self.hidden: Pixels = np.zeros(pixels.shape[:2], np.uint8)
        """Where a subject has stood ever since the start."""
        self.unsettled = 0
        """For how many more frames it takes on all that is usual at once."""
        self._gains = np.ones(3, np.float32)
        self._picture: Floats = pixels.astype(np.float32)

    def compare(self, pixels: Pixels, usual: Pixels) -> Pixels:
        """Where light does not explain a frame. Its exposure is measured where `usual` is set."""
        self._frame = frame = pixels.astype(np.float32)
        sample = (usual[::5, ::5] > 0) & (_strongest(frame[::5, ::5].copy()) < 245)
        if np.count_nonzero(sample) >= 20:
            ratios = (frame[::5, ::5][sample] + 2) / (self._picture[::5, ::5][sample] + 2)
            self._gains = np.sort(ratios, 0)[len(ratios) // 2]
        self._expected = expected = np.minimum(
            cv2.transform(self._picture, np.diag(self._gains)), 255
        )
        level = grey(expected)
        allowed = _NOISE + _OF_LEVEL * level + _OF_EDGE * edges(expected)
        light = cv2.divide(cv2.blur(grey(frame), (5, 5)) + 1, cv2.blur(level, (5, 5)) + 1)
        relit = expected * cv2.merge([np.clip(light, *_LIGHT)] * 3)
        plainly, in_any_light = (_strongest(cv2.absdiff(frame, p)) for p in (expected, relit))
        self._faint = as_mask((plainly > _FAINTLY * allowed) & (light > _SHADOW))
        return either(as_mask((plainly > allowed) & (in_any_light > 0.8 * allowed)), self.hidden)

    def relighting(self) -> Floats | None:
        """(3,): the gains that show the last frame under the scene's usual light."""
        dimmed = self._gains.mean() < _DIMMED
        return np.clip(1 / self._gains, 1, _MOST_RELIT) if dimmed else None

    def faintly_changed(self) -> Pixels:
        """Where a pale thing may lie before something pale."""
        return self._faint

    def recoloured(self, where: Pixels) -> float:
        """From 0 to 1: how far the colours there are from those that were there before.

        Something that only moves about keeps its colours in the area that it disturbs.
        """
        now, before = (_colours(picture, where) for picture in (self._frame, self._expected))
        return 1 - float(now @ before)

    def uncovered(self, outline: Pixels) -> bool:
        """Whether the outline is that of something that has gone, and not of something new."""
        x, y, width, height = cv2.boundingRect(outline)
        part = Box(x - 4, y - 4, width + 8, height + 8).within(bounds(outline)).slices
        outside = cv2.merge([(outline[part] == 0).astype(np.float32)] * 3)
        border = without(outline[part], cv2.erode(outline[part], disc(2)))

        def misfit(picture: Floats) -> float:
            """How much the border differs from what lies just outside it."""
            around = cv2.blur(picture[part] * outside, (7, 7))
            return cv2.norm(picture[part] * cv2.blur(outside, (7, 7)), around, cv2.NORM_L1, border)

        return misfit(self._frame) < _FITS_BETTER * misfit(self._expected)

    def follow(
        self, cells: Floats, changed: Pixels, stirred: Pixels, subjects: Pixels, elapsed_s: float
    ) -> None:
        """Drift towards the frame that was last compared, except behind subjects."""
        unchanged = ~cells_in(grown(changed, 2 * CELL))
        self.cells[unchanged] = cells[unchanged]
        changed = joined(grown(changed, 2), stirred)
        self._blend(~either(changed, subjects), min(elapsed_s, 0.5) / _FOLLOW_S)
        # It has only just been seen, however long ago the last comparison was.
        self._blend(without(changed, subjects), min(elapsed_s, 0.3) / _FOLLOW_CHANGES_S)
        too_dark = cv2.mean(self._picture)[1] < _TOO_DARK
        drift = self._gains ** (1 if too_dark else elapsed_s / _USUAL_LIGHT_S)
        self._picture, self._gains = (
            cv2.transform(self._picture, np.diag(drift)),
            self._gains / drift,
        )
        if self.hidden.any():
            self.absorb(without(self.hidden, subjects))

    def absorb(self, where: Pixels) -> None:
        self._blend(where, 1)
        self.hidden = without(self.hidden, where)

    def _blend(self, where: Pixels, rate: float) -> None:
        frame = cv2.transform(self._frame, np.diag(1 / self._gains))
        cv2.accumulateWeighted(frame, self._picture, min(rate, 1), where)
