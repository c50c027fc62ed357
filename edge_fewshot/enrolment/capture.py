"""Taking the snaps of one enrolment at the camera, and coaching the person who holds it."""

import math

from ..camera import Frame
from ..finders.subject import middle_of
from ..labels import counted
from ..tracking.track import Track
from ..tracking.tracker import Tracker
from .snaps import SnapPicker

ENOUGH_SNAPS = 5
# Counted from the first snap, it goes on for at least this long,
_SHORTEST_S = 1.2
# and for at most this long,
_LONGEST_S = 6.0
# or this long for someone who has given the name and is waiting.
_LONGEST_ONCE_NAMED_S = 3.0
# Once named, it waits this long for a first snap.
_GIVE_UP_S = 8.0
# Advice is given once no snap has been kept for this long.
_ADVICE_AFTER_S = 0.6


class SnapCapture:
    """With `middle`, it takes the middle of the picture for as long as nothing is boxed."""

    def __init__(self, faces: bool, middle: bool = False) -> None:
        self.coaching = "Hold it in view."
        self.done = False
        self.track: Track | None = None
        self.middle = middle
        self.picker = SnapPicker()
        self._faces = faces
        self._first_s = self._named_s = math.inf
        self._kept_s = 0.0

    def observe(self, tracker: Tracker, frame: Frame, named: bool) -> None:
        now_s, tracks = frame.time_s, tracker.tracks
        if named:
            self._named_s = min(self._named_s, now_s)
        if self.middle and tracks:
            self.middle, self.picker, self._first_s = False, SnapPicker(), math.inf
        # Once it has snaps it stays with its subject, so that a passer-by is never mixed in.
        if not self.picker.pictures and self.track not in tracks:
            self.track = next(iter(tracks), None)
        if self.middle or (self.track and tracker.follows(self.track)):
            self._snap(tracker, frame)
        elif self.picker.pictures:
            self.done = True
        elif self._faces:
            self.coaching = "No face is in view. Look at the camera."
        else:
            self.coaching = (
                "Nothing is boxed. If it is in view, take it away, relearn the scene, and show it."
            )
        count, taken_s = len(self.picker.pictures), now_s - self._first_s
        self.done |= (
            (count >= ENOUGH_SNAPS and taken_s >= _SHORTEST_S)
            or taken_s >= (_LONGEST_ONCE_NAMED_S if named else _LONGEST_S)
            or (not count and now_s - self._named_s >= _GIVE_UP_S)
        )
        # What never arrived was a flicker, or a hand that passed.
        if self.done and self.track and not self.track.number:
            self.done, self.picker, self._first_s = not count, SnapPicker(), math.inf
        elif self.done and count:
            self.coaching = f"That is enough: {counted(count, 'snap')}."

    def _snap(self, tracker: Tracker, frame: Frame) -> None:
        if self.track is None:
            outcome = self.picker.offer(middle_of(frame.pixels[tracker.area.slices]))
        elif self.track.seen_s < frame.time_s:
            return
        elif flaw := self.track.subject.flaw:
            self.coaching = f"Waiting: {flaw}."
            return
        else:
            outcome = self.picker.offer_track(self.track)
        count = f"{min(len(self.picker.pictures), ENOUGH_SNAPS)} of {ENOUGH_SNAPS} snaps."
        if outcome == "kept":
            self._first_s, self._kept_s = min(self._first_s, frame.time_s), frame.time_s
            self.coaching = f"{count} Keep going."
        elif frame.time_s - self._kept_s > _ADVICE_AFTER_S:
            turn = "Turn your head a little." if self._faces else "Show another side."
            self.coaching = (
                f"{count} {turn if outcome == 'repeated' else 'Blurred: hold it still.'}"
            )
