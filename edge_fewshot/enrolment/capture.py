"""Taking the snaps of one enrolment at the camera, and coaching the person who holds it."""

import math

from ..camera import Frame
from ..finders.subject import middle_of
from ..images import Picture
from ..labels import counted
from ..tracking.track import Track
from ..tracking.tracker import Tracker
from .snaps import SnapPicker

ENOUGH_SNAPS = 5
# Counted from the first snap. Someone who has already given the name is waiting.
_SHORTEST_S, _LONGEST_S, _LONGEST_ONCE_NAMED_S = 1.2, 6.0, 3.0
_GIVE_UP_S = 8.0


class SnapCapture:
    def __init__(self, faces: bool, middle: bool = False) -> None:
        self.coaching = "Hold it in view."
        self.done = False
        self.track: Track | None = None
        self._faces, self._middle = faces, middle
        self._picker = SnapPicker()
        self._first_s = self._named_s = math.inf
        self._kept_s = 0.0

    @property
    def pictures(self) -> list[Picture]:
        return self._picker.pictures

    def observe(self, tracker: Tracker, frame: Frame, named: bool) -> None:
        now_s, tracks = frame.time_s, tracker.tracks
        if named:
            self._named_s = min(self._named_s, now_s)
        # Once it has snaps it stays with its subject, so that a passer-by is never mixed in.
        if not self.pictures and self.track not in tracks:
            self.track = next(iter(tracks), None)
        if self.track in tracks or self._middle:
            self._snap(tracker, frame)
        elif self.pictures:
            self.done = True
        elif self._faces:
            self.coaching = "No face is in view. Look at the camera."
        else:
            self.coaching = (
                "Nothing new is in view. If it is there, take it away and show it again."
            )
        count, taken_s = len(self.pictures), now_s - self._first_s
        self.done |= (
            (count >= ENOUGH_SNAPS and taken_s >= _SHORTEST_S)
            or taken_s >= (_LONGEST_ONCE_NAMED_S if named else _LONGEST_S)
            or (not count and now_s - self._named_s >= _GIVE_UP_S)
        )
        if self.done and count:
            self.coaching = f"That is enough: {counted(count, 'snap')}."

    def _snap(self, tracker: Tracker, frame: Frame) -> None:
        if self.track is None or self._middle:
            outcome = self._picker.offer(middle_of(frame.pixels[tracker.area.slices]))
        elif not tracker.fresh(self.track):
            return
        elif flaw := self.track.subject.flaw:
            self.coaching = f"Waiting: {flaw}."
            return
        else:
            outcome = self._picker.offer_track(self.track)
        count = f"{min(len(self.pictures), ENOUGH_SNAPS)} of {ENOUGH_SNAPS} snaps."
        if outcome == "kept":
            self._first_s, self._kept_s = min(self._first_s, frame.time_s), frame.time_s
            self.coaching = f"{count} Keep going."
        elif frame.time_s - self._kept_s > 0.6:
            turn = "Turn your head a little." if self._faces else "Show another side."
            self.coaching = (
                f"{count} {turn if outcome == 'repeated' else 'Blurred: hold it still.'}"
            )
