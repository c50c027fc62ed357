"""Choosing snaps from a run of frames: the sharp ones, and no two alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from ..camera import Frame, NoFrame
from ..finders.subject import Subject, difference, middle_of
from ..images import Picture, Pixels, resized, sharpness
from ..tracking.track import Track
from ..tracking.tracker import Tracker

_MOST_KEPT = 8
_ALIKE = 0.3
# Blurred is below this sharpness, or this far below that of the sharpest snap.
_BLURRED, _OF_SHARPEST = 0.16, 0.6

Outcome = Literal["kept", "moving", "blurred", "repeated"]


@dataclass(frozen=True, eq=False)
class _Candidate:
    subject: Subject
    sharpness: float


class SnapPicker:
    def __init__(self) -> None:
        self._kept: list[_Candidate] = []

    @property
    def pictures(self) -> list[Picture]:
        return [candidate.subject.picture for candidate in self._kept]

    def offer_track(self, track: Track) -> Outcome:
        return self.offer(track.subject) if track.settled else "moving"

    def offer(self, subject: Subject) -> Outcome:
        new = _Candidate(subject.kept(), _sharpness(subject.picture))
        least = _OF_SHARPEST * max(c.sharpness for c in (*self._kept, new))
        if new.sharpness < max(_BLURRED, least):
            return "blurred"
        self._kept = [*(c for c in self._kept if c.sharpness >= least), new]
        if len(self._kept) > 1:
            pair = min(combinations(self._kept, 2), key=_distance)
            alike = _distance(pair) < _ALIKE
            if alike or len(self._kept) > _MOST_KEPT:
                # The earlier stays unless the later is clearly sharper. Else a slow turn would
                # replace one snap again and again, and never add a second.
                self._kept.remove(
                    pair[0] if pair[1].sharpness > 1.15 * pair[0].sharpness else pair[1]
                )
            if alike:
                return "repeated"
        return "kept"


def _distance(pair: tuple[_Candidate, _Candidate]) -> float:
    return difference(pair[0].subject.thumbnail, pair[1].subject.thumbnail)


def _sharpness(picture: Picture) -> float:
    mask: Pixels | None = None if picture.mask is None else resized(picture.mask, 128)
    return sharpness(resized(picture.pixels, 128), mask)


def snaps_from_video(
    frames: Iterable[Frame | NoFrame], tracker: Tracker, whole: bool
) -> list[Picture]:
    """Snaps of the video's main subject. With `whole`, of its middle if no subject ever enters."""
    found, middle = SnapPicker(), SnapPicker()
    for count, frame in enumerate(frames):
        tracker.step(frame)
        main = next(iter(tracker.tracks), None)
        if main and tracker.fresh(main) and not main.subject.flaw:
            found.offer_track(main)
        elif whole and count % 5 == 0 and isinstance(frame, Frame) and not found.pictures:
            middle.offer(middle_of(frame.pixels))
    return found.pictures or middle.pictures
