"""The empty scene as a fixed camera sees it, and what in a frame is new."""

from typing import NamedTuple

import cv2
import numpy as np

from ...images import Floats, Pixels
from . import change
from .masks import SQUARE, as_mask, both, disc, either, without
from .shapes import blobs, completed, has_blob, without_arm

# Where nothing is in the way, the scene follows the picture with this time constant.
_FOLLOW_S = 1.5
# Changes that were put down to light may yet be a subject, and are followed more slowly.
_SLOWER = 6
# Where part of the scene has shifted about, as a seated person does, it may for this long again.
_RESTLESS_S = 20.0
# What was taken away leaves a patch that fits its surroundings this much better than before.
_GHOST, _STILL_S = 0.85, 0.5
# Within a thing's outline, this share of the usual difference is enough.
_FAINT = 0.4
_AROUND = np.ones((13, 13), np.uint8)
_MOST_THINGS = 8


class Thing(NamedTuple):
    mask: Pixels
    uncovered: bool
    """It is probably no thing, but the place where one stood when the scene was learnt."""


class _Ghost(NamedTuple):
    patch: Pixels
    frame: Floats
    moved_s: float


class Background:
    """Works on small float32 pictures."""

    def __init__(self, frame: Floats) -> None:
        self.free: Pixels = np.full(frame.shape[:2], 255, np.uint8)
        """Where the last frame showed no subject."""
        self._doubtful: Pixels = np.zeros_like(self.free)
        self._shifted_s = np.full(frame.shape[:2], -np.inf)
        self._ghosts: list[_Ghost] = []
        self._displacement = change.Displacement()
        self._set(frame.copy())

    def _set(self, scene: Floats) -> None:
        self._scene = self.expected = scene
        # What a pixel showed before furniture was put there, and will show again.
        self._behind: Floats | None = None
        self._burnt = change.burnt_out(scene)
        self._gains = np.ones(3, np.float32)
        self._measure()

    def _measure(self) -> None:
        self.allowed, self.edges = change.tolerance(self.expected), change.edges(self.expected)
        self._unmeasured_s = 0.0

    @property
    def haunted(self) -> bool:
        """Whether a patch is being watched to see if it keeps still."""
        return bool(self._ghosts)

    def compare(self, frame: Floats) -> Pixels:
        """Where the frame differs from the scene, once its exposure is allowed for."""
        self._gains = change.exposure(frame, self._scene, self.free)
        # What was burnt out may be any amount brighter than it was seen to be.
        self.expected = change.exposed(self._scene, self._gains)
        cv2.copyTo(cv2.max(self.expected, frame), self._burnt, self.expected)
        if self._unmeasured_s > 0.5:
            self._measure()
        changed = change.differing(frame, self.expected, self.allowed)
        if self._behind is not None:
            behind = change.exposed(self._behind, self._gains)
            uncovered = without(changed, change.differing(frame, behind, self.allowed))
            changed = without(changed, cv2.dilate(cv2.erode(uncovered, disc(2)), disc(3)))
        return changed

    def new_things(
        self, frame: Floats, changed: Pixels, time_s: float
    ) -> tuple[list[Thing], Pixels]:
        """After `compare`: each new thing, and a mask of all that has really changed."""
        self.free, self._doubtful = np.full_like(changed, 255), cv2.dilate(changed, disc(2))
        ghosts, self._ghosts = self._ghosts, []
        if cv2.countNonZero(changed) < 0.01 * changed.size and not has_blob(changed):
            return [], changed
        changed = without(changed, change.lit(frame, self.expected, self.allowed))
        shifted = self._shifted(frame, changed, time_s)
        changed = without(changed, shifted)
        faint = change.differing(frame, self.expected, _FAINT * self.allowed)
        things = []
        for blob in blobs(changed, without(faint, cv2.dilate(shifted, SQUARE)))[:_MOST_THINGS]:
            held = without_arm(blob, frame)
            thing = blob if held is None else completed(held, faint)
            self.free = without(self.free, cv2.dilate(either(blob, thing), _AROUND))
            uncovered = self._uncovered(frame, blob, ghosts, time_s)
            if held is not None or uncovered:
                things.append(Thing(completed(blob, faint) if uncovered else thing, uncovered))
        # The scene keeps up with what shifts about in it, so that each next step is a small one.
        if self._restless.any():
            cv2.copyTo(self._unexposed(frame), both(self._restless, self.free), self._scene)
            self._unmeasured_s = np.inf
        return things, changed

    def _shifted(self, frame: Floats, changed: Pixels, time_s: float) -> Pixels:
        """Where the change is only the scene itself moving."""
        shifted = both(changed, self._displacement.explained(frame, self.expected, self.allowed))
        if cv2.countNonZero(shifted) > 0.6 * cv2.countNonZero(changed):
            self._shifted_s[cv2.dilate(shifted, _AROUND) > 0] = time_s
        self._restless = as_mask(self._shifted_s > time_s - _RESTLESS_S)
        if not self._restless.any():
            return shifted
        # A face that turns or talks is more than flow can follow, but keeps its colours.
        alike = change.coloured_as_nearby(frame, self.expected, self.allowed)
        return either(shifted, both(changed, both(self._restless, alike)))

    def _uncovered(self, frame: Floats, patch: Pixels, ghosts: list[_Ghost], time_s: float) -> bool:
        """Whether the patch looks like the place of something that was taken away."""
        now, before = change.misfits((frame, self.expected), patch)
        if now >= _GHOST * before:
            return False
        # A pale thing before clutter can look so too, but a place never moves.
        moved_s, earlier = -np.inf, next((g for g in ghosts if both(g.patch, patch).any()), None)
        if earlier:
            stirred = both(patch, change.differing(frame, earlier.frame, self.allowed))
            moved = cv2.countNonZero(stirred) > 0.03 * cv2.countNonZero(patch)
            moved_s = time_s if moved else earlier.moved_s
            frame = frame if moved else earlier.frame
        self._ghosts.append(_Ghost(patch, frame, moved_s))
        return time_s - moved_s > _STILL_S

    def follow(self, frame: Floats, elapsed_s: float) -> None:
        """Drift towards the frame, except behind subjects."""
        cv2.copyTo(change.burnt_out(frame), self.free, self._burnt)
        rate, unexposed = min(0.5, elapsed_s / _FOLLOW_S), self._unexposed(frame)
        cv2.accumulateWeighted(unexposed, self._scene, rate, without(self.free, self._doubtful))
        cv2.accumulateWeighted(
            unexposed, self._scene, rate / _SLOWER, both(self.free, self._doubtful)
        )
        self._unmeasured_s += elapsed_s

    def absorb(self, frame: Floats, patch: Pixels, furniture: bool) -> None:
        """Make a patch part of the scene. What furniture hides is remembered."""
        patch = cv2.dilate(patch, disc(4))
        if furniture:
            self._behind = self._scene.copy() if self._behind is None else self._behind
            cv2.copyTo(self._scene, patch, self._behind)
        cv2.copyTo(self._unexposed(frame), patch, self._scene)
        self._unmeasured_s = np.inf

    def recover(self, frame: Floats) -> bool:
        """After a bump or a change of light, carry the scene over to the frame, if it can be."""
        scene = self.expected
        if (move := change.realigned(scene, frame)) is not None:
            size, edge = frame.shape[1::-1], cv2.BORDER_TRANSPARENT
            self.free = cv2.warpAffine(self.free, move, size, borderValue=(255,))
            scene = cv2.warpAffine(scene, move, size, frame.copy(), borderMode=edge)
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
