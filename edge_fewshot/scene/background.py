"""The empty scene as a fixed camera sees it, and what in a frame is new."""

import cv2
import numpy as np

from ..images import Floats, Pixels
from . import change
from .change import disc
from .shapes import blobs, rim_of

# Where nothing is in the way, the scene follows the picture with this time constant.
_FOLLOW_S = 1.5
# A thing has a sharp outline against the scene along this share of its rim. A patch of light has not.
_OUTLINED, _SHARP_RATIO = 0.4, 0.12
# What was taken away leaves a patch whose outline is in the scene, and much less in the frame.
_GHOST = 0.62


class Background:
    """Works on small float32 pictures. Masks are uint8, 255 where true."""

    def __init__(self, frame: Floats) -> None:
        self.free = np.full(frame.shape[:2], 255, np.uint8)
        """Where the last frame showed no subject."""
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
        self._expected = change.exposed(self._scene, self._gains)
        if self._unmeasured_s > 0.5:
            self._measure(self._expected)
        changed = change.differing(frame, self._expected, self.allowed)
        if self._behind is not None:
            uncovered = changed & ~change.differing(
                frame, change.exposed(self._behind, self._gains), self.allowed
            )
            changed &= ~cv2.dilate(cv2.erode(uncovered, disc(2)), disc(3))
        return changed

    def new_things(self, frame: Floats, changed: Pixels) -> tuple[list[Pixels], Pixels]:
        """After `compare`: a mask of each new thing, and one of all that has really changed."""
        self.free = np.full_like(changed, 255)
        if not blobs(changed):
            return [], np.zeros_like(changed)
        ratio = change.log_ratio(frame, self._expected)
        ratio_edges = change.edges(ratio)
        changed = changed & ~change.lit(ratio, ratio_edges)
        changed &= ~self._displacement.explained(frame, self._expected, self.allowed)
        things, sharp = [], cv2.dilate(ratio_edges, change.SQUARE) > _SHARP_RATIO
        now, before = change.edges(frame), change.edges(self._expected)
        for blob in blobs(changed):
            rim = rim_of(blob) > 0
            if not rim.any() or sharp[rim].mean() < _OUTLINED:
                continue
            if now[rim].sum() < _GHOST * before[rim].sum():
                self.absorb(frame, blob)
                continue
            things.append(blob)
            self.free &= ~cv2.dilate(blob, disc(5))
        return things, changed

    def follow(self, frame: Floats, elapsed_s: float) -> None:
        """Drift towards the frame, except behind subjects."""
        rate = min(0.5, elapsed_s / _FOLLOW_S)
        cv2.accumulateWeighted(self._unexposed(frame), self._scene, rate, self.free)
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
        left = self.compare(frame) & self.free
        if change.upset(left, self.edges, self.free):
            return False
        # Light never fits exactly. Thin remains are taken in at once, and thick ones looked at.
        unclear = cv2.dilate(cv2.erode(left, disc(3)), disc(7))
        cv2.copyTo(self._unexposed(frame), self.free & ~unclear, self._scene)
        return True

    def _unexposed(self, frame: Floats) -> Floats:
        return cv2.transform(frame, np.diag(1 / self._gains))
