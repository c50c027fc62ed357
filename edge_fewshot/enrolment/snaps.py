"""Choosing snaps from a run of frames: the sharp ones, and no two alike."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import cv2
import numpy as np

from ..finders.subject import Presence, Subject, difference
from ..images import Box, Picture, Pixels, resized, sharpness
from ..tracking.track import Track

_MOST_KEPT = 8
# Snaps whose thumbnails differ by less than this are one.
_ALIKE = 0.3
# A subject whose thumbnail changes by more than this between frames is being turned over.
_TURNING = 0.4
# Blurred is below this sharpness,
_BLURRED = 0.16
# or below this share of that of the sharpest snap.
_OF_SHARPEST = 0.6
# Of two snaps that are alike, the later is kept only if it is this many times as sharp.
_CLEARLY_SHARPER = 1.15
# A thing that is free of the picture's edge for this share of the time is enrolled only so,
# without the hand that brought it.
_MOSTLY_FREE = 0.4
# A thing may lie on a belt at any angle, so this many snaps of one that passes are also turned.
_MOST_TURNED = 2
_TURNS = (120, 240)

Outcome = Literal["kept", "moving", "blurred", "repeated"]


@dataclass(frozen=True, eq=False)
class _Candidate:
    subject: Subject
    sharpness: float
    passing: bool
    at_edge: bool


class SnapPicker:
    def __init__(self) -> None:
        self._kept: list[_Candidate] = []
        self._offers = self._free_offers = 0

    @property
    def pictures(self) -> list[Picture]:
        return [candidate.subject.picture for candidate in self._kept]

    def with_turns(self) -> list[Picture]:
        """What to enrol: the pictures, and those of a passing thing at other angles too."""
        on_a_belt = all(candidate.passing for candidate in self._kept)
        turned = self.pictures[:_MOST_TURNED] if on_a_belt else []
        return [*self.pictures, *(_turned(picture, turn) for picture in turned for turn in _TURNS)]

    def offer_track(self, track: Track) -> Outcome:
        subject = track.subject
        there = subject.presence == Presence.SURE or (
            track.evidence.verdict.named and track.borne_out
        )
        cut_out, at_edge = subject.outline is not None, track.motion.at_edge(track.seen_s)
        # Until it has arrived, what reaches the picture's edge may be its holder, moving.
        early = cut_out and at_edge and not track.number
        # Someone else may have stepped in.
        replaced = not cut_out and bool(track.evidence.doubts)
        if early or replaced or not (there and track.steady and track.change < _TURNING):
            return "moving"
        self._offers += 1
        self._free_offers += cut_out and not at_edge
        if self._free_offers > max(2, _MOSTLY_FREE * self._offers):
            self._kept = [candidate for candidate in self._kept if not candidate.at_edge]
            if at_edge:
                return "moving"
        return self.offer(subject, cut_out and track.motion.passing, at_edge)

    def offer(self, subject: Subject, passing: bool = False, at_edge: bool = False) -> Outcome:
        return self._consider(
            _Candidate(subject.kept(), sharpness_of(subject.picture), passing, at_edge)
        )

    def take_from(self, other: "SnapPicker") -> None:
        for candidate in other._kept:
            self._consider(candidate)

    def _consider(self, new: _Candidate) -> Outcome:
        least = _OF_SHARPEST * max(c.sharpness for c in (*self._kept, new))
        # What passes cannot be held still, and will be as blurred when it comes again.
        if new.sharpness < max(0 if new.passing else _BLURRED, least):
            return "blurred"
        self._kept = [*(c for c in self._kept if c.sharpness >= least), new]
        if len(self._kept) > 1:
            pair = min(combinations(self._kept, 2), key=_distance)
            alike = _distance(pair) < _ALIKE
            if alike or len(self._kept) > _MOST_KEPT:
                # The earlier stays unless the later is clearly sharper. Else a slow turn would
                # replace one snap again and again, and never add a second.
                sharper = pair[1].sharpness > _CLEARLY_SHARPER * pair[0].sharpness
                self._kept.remove(pair[0] if sharper else pair[1])
            if alike:
                return "repeated"
        return "kept"


def _distance(pair: tuple[_Candidate, _Candidate]) -> float:
    return difference(pair[0].subject.thumbnail, pair[1].subject.thumbnail)


def sharpness_of(picture: Picture) -> float:
    mask: Pixels | None = None if picture.mask is None else resized(picture.mask, 128)
    return sharpness(resized(picture.pixels, 128), mask)


def _turned(picture: Picture, degrees: int) -> Picture:
    """Zoomed as a thing that lay at that angle would be, so that its box fills as much."""
    assert picture.mask is not None
    side = len(picture.pixels)
    points = cv2.findNonZero(cv2.threshold(picture.mask, 127, 255, cv2.THRESH_BINARY)[1])
    points = points.reshape(-1, 1, 2)
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)
    before, after = (Box(*cv2.boundingRect(p)) for p in (points, cv2.transform(points, turn)))
    zoom = max(before[2:]) / max(after[2:])
    move = zoom * turn
    move[:, 2] = side / 2 - zoom * np.array(after.centre)
    pixels = cv2.warpAffine(picture.pixels, move, (side, side), borderMode=cv2.BORDER_REFLECT)
    return Picture(pixels, cv2.warpAffine(picture.mask, move, (side, side)))
