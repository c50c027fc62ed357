"""The empty scene as a fixed camera sees it, and what in a frame is new."""

import cv2
import numpy as np

from ..images import Floats, Pixels
from . import change
from .masks import SQUARE, both, disc, without
from .shapes import blobs, has_blob, rim_of

# Where nothing is in the way, the scene follows the picture with this time constant.
_FOLLOW_S = 1.5
# Changes that were put down to light or motion may yet be a subject, and are followed slowly.
_SLOWER = 6
# A thing has a sharp outline along this share of its rim. A patch of light has not.
_OUTLINED, _SHARP_RATIO = 0.4, 0.12
# What was taken away leaves a patch whose outline is in the scene, and much less in the frame.
_GHOST, _GHOST_S = 0.62, 1.0
# Within a thing's outline, this share of the usual difference is enough.
_FAINT = 0.4
_AROUND = np.ones((13, 13), np.uint8)


class Background:
    """Works on small float32 pictures. Masks are uint8, 255 where true."""

    def __init__(self, frame: Floats) -> None:
        self.free: Pixels = np.full(frame.shape[:2], 255, np.uint8)
        """Where the last frame showed no subject."""
        self._doubtful: Pixels = np.zeros_like(self.free)
        self._ghosts: list[tuple[Pixels, float]] = []
        self._displacement = change.Displacement()
        self._set(frame.copy())

    def _set(self, scene: Floats) -> None:
        self._scene = scene
        # What a pixel showed before something was absorbed there, and will show again.
        self._behind: Floats | None = None
        self._gains = np.ones(3, np.float32)
        self._measure(scene)

    def _measure(self, expected: Floats) -> None:
        self.allowed, self.edges = change.tolerance(expected), change.edges(expected)
        self._unmeasured_s = 0.0

    def compare(self, frame: Floats) -> Pixels:
        """Where the frame differs from the scene, once its exposure is allowed for."""
        self._gains = change.exposure(frame, self._scene, self.free)
        self._expected_whole = cv2.transform(self._scene, np.diag(self._gains))
        self._expected = change.clipped(self._expected_whole)
        if self._unmeasured_s > 0.5:
            self._measure(self._expected)
        changed = change.differing(frame, self._expected, self.allowed)
        if self._behind is not None:
            uncovered = without(
                changed,
                change.differing(frame, change.exposed(self._behind, self._gains), self.allowed),
            )
            changed = without(changed, cv2.dilate(cv2.erode(uncovered, disc(2)), disc(3)))
        return changed

    def new_things(
        self, frame: Floats, changed: Pixels, time_s: float
    ) -> tuple[list[Pixels], Pixels]:
        """After `compare`: a mask of each new thing, and one of all that has really changed."""
        self.free, self._doubtful = np.full_like(changed, 255), cv2.dilate(changed, disc(2))
        ghosts, self._ghosts = self._ghosts, []
        if not has_blob(changed):
            return [], np.zeros_like(changed)
        ratio = change.log_ratio(frame, self._expected)
        ratio_edges = change.edges(ratio)
        faint = change.differing(frame, self._expected, _FAINT * self.allowed)
        changed = without(changed, change.lit(ratio, ratio_edges))
        if has_blob(changed):
            changed = without(
                changed, self._displacement.explained(frame, self._expected, self.allowed)
            )
        things, sharp = [], cv2.dilate(ratio_edges, SQUARE) > _SHARP_RATIO
        now, before = change.edges(frame), change.edges(self._expected)
        for blob in blobs(changed, faint):
            rim = rim_of(blob) > 0
            if not rim.any() or sharp[rim].mean() < _OUTLINED:
                continue
            if now[rim].sum() < _GHOST * before[rim].sum():
                # A plain thing against clutter can look like one too, but never keeps so still.
                first, since_s = next((g for g in ghosts if _same(g[0], blob)), (blob, time_s))
                if time_s - since_s >= _GHOST_S:
                    self.absorb(frame, blob)
                    continue
                self._ghosts.append((first, since_s))
            else:
                things.append(blob)
            self.free = without(self.free, cv2.dilate(blob, _AROUND))
        return things, changed

    @property
    def haunted(self) -> bool:
        """Whether a patch is waiting to be taken into the scene."""
        return bool(self._ghosts)

    def follow(self, frame: Floats, elapsed_s: float) -> None:
        """Drift towards the frame, except behind subjects."""
        # A pixel that is burnt out in both says nothing of how bright the scene is there.
        seen = cv2.max(frame, self._expected_whole * (cv2.min(frame, self._expected) > 250))
        rate, unexposed = min(0.5, elapsed_s / _FOLLOW_S), self._unexposed(seen)
        cv2.accumulateWeighted(unexposed, self._scene, rate, without(self.free, self._doubtful))
        cv2.accumulateWeighted(
            unexposed, self._scene, rate / _SLOWER, both(self.free, self._doubtful)
        )
        self._unmeasured_s += elapsed_s

    def absorb(self, frame: Floats, blob: Pixels) -> None:
        """Make what the frame shows there part of the scene."""
        where = cv2.dilate(blob, disc(4))
        if self._behind is None:
            self._behind = self._scene.copy()
        cv2.copyTo(self._scene, where, self._behind)
        cv2.copyTo(self._unexposed(frame), where, self._scene)
        self._unmeasured_s = np.inf

    def recover(self, frame: Floats) -> bool:
        """After a bump or a change of light, carry the scene over to the frame, if it can be."""
        scene = change.exposed(self._scene, self._gains)
        if (move := change.realigned(scene, frame)) is not None:
            size = frame.shape[1::-1]
            self.free = cv2.warpAffine(self.free, move, size, borderValue=(255,))
            scene = cv2.warpAffine(
                scene, move, size, frame.copy(), borderMode=cv2.BORDER_TRANSPARENT
            )
        self._set(change.relit(scene, frame, self.free))
        left = both(self.compare(frame), self.free)
        if change.upset(left, self.edges, self.free):
            return False
        # Light never fits exactly. Thin remains are taken in at once, and thick ones looked at.
        unclear = cv2.dilate(cv2.erode(left, disc(3)), disc(7))
        cv2.copyTo(self._unexposed(frame), without(self.free, unclear), self._scene)
        return True

    def _unexposed(self, frame: Floats) -> Floats:
        return cv2.transform(frame, np.diag(1 / self._gains))


def _same(first: Pixels, second: Pixels) -> bool:
    return cv2.countNonZero(cv2.absdiff(first, second)) < 0.12 * cv2.countNonZero(first)
