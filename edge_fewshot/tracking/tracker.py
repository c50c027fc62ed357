"""From frames to events: each subject is followed, and each visit reported once."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from ..camera import Frame, NoFrame
from ..errors import InputError
from ..finders.subject import Knowledge, Subject
from ..gallery.gallery import Gallery
from ..images import Box, bounds
from .events import Event
from .track import Track

# People and their products move too slowly for more than 15 frames a second to tell anything,
# and half of that is enough while nothing is arriving or leaving.
_BETWEEN_FRAMES_S = 0.06
# An unnamed thing that stays in place for this long is furniture.
_FURNITURE_S = 30.0
# What looks like the place of something taken away, and is not recognised, is that after this long.
_UNCOVERED_S = 1.0
# A guess at what was in view from the start must be this many steps of strictness clearer.
_GUESS_STRICTER = 3


class Tracker:
    """Keeps time by the frames alone, so the same frames give the same events."""

    def __init__(
        self, knowledge: Callable[[], Knowledge], strictness: float, region: Box | None = None
    ) -> None:
        self._knowledge, self._strictness, self._region = knowledge, strictness, region
        self._pipeline = knowledge().pipeline
        self._finder = self._pipeline.finder()
        self.area = Box(0, 0, 0, 0)
        """The part of the frame that is watched."""
        self.hold = False
        """Set during an enrolment: a subject that is being turned or held still stays one visit."""
        self._tracks: list[Track] = []
        self._numbers = itertools.count(1)
        self._time_s = -math.inf
        self._lost = False

    @property
    def tracks(self) -> list[Track]:
        """Those in view, the most prominent first."""
        real = (t for t in self._tracks if t.number or not t.subject.guessed)
        return sorted(real, key=lambda track: -track.subject.prominence(self.area))

    def fresh(self, track: Track) -> bool:
        """Whether it was seen in the last frame."""
        return track.seen_s == self._time_s

    def step(self, frame: Frame | NoFrame) -> list[Event]:
        if isinstance(frame, NoFrame):
            if self._lost or not frame.problem:
                return []
            self._lost = True
            return [*self.close(frame.time_s), Event("camera_lost", frame.time_s)]
        calm = not self.hold and all(track.settled and track.looks for track in self.tracks)
        if frame.time_s - self._time_s < _BETWEEN_FRAMES_S * (2 if calm else 1):
            return []
        events = [Event("camera_back", frame.time_s)] if self._lost else []
        previous_s, self._time_s, self._lost = self._time_s, frame.time_s, False
        pipeline, gallery = self._knowledge()
        if pipeline is not self._pipeline:
            # The store has changed to another model, so the evidence so far means nothing.
            self._tracks = [track for track in self._tracks if track.number]
            events += self.close()
            self._pipeline, self._finder = pipeline, pipeline.finder()
        self._follow(self._find(frame), frame.time_s)
        for track in list(self._tracks):
            if self.fresh(track):
                events += self._advance(track, gallery)
            # With a slow model, frames lie further apart than the patience. One miss is allowed.
            elif (
                frame.time_s - track.seen_s > self._finder.patience_s and track.seen_s < previous_s
            ):
                events += self._end(track, frame.time_s)
        return events

    def relearn(self) -> list[Event]:
        """Take the next frame, and all that is in it, for the empty scene."""
        self._finder.relearn()
        return self.close()

    def close(self, time_s: float | None = None) -> list[Event]:
        """End every open visit."""
        time_s = self._time_s if time_s is None else time_s
        return [event for track in list(self._tracks) for event in self._end(track, time_s)]

    def _find(self, frame: Frame) -> list[Subject]:
        whole = bounds(frame.pixels)
        self.area = area = self._region.within(whole) if self._region else whole
        if self._region and min(area.width, area.height) < 32:
            raise InputError(
                f"The region leaves less than 32 × 32 pixels of the {whole.width} × "
                f"{whole.height} picture. Give it as X,Y,WIDTH,HEIGHT in those pixels."
            )
        found = self._finder.find(frame.pixels[area.slices], frame.time_s)
        return [replace(subject, box=subject.box.shifted(area.x, area.y)) for subject in found]

    def _follow(self, subjects: list[Subject], time_s: float) -> None:
        pairs = [(_gap(t, s), t, s) for t in self._tracks for s in subjects]
        for gap, track, subject in sorted(pairs, key=lambda pair: pair[0]):
            if gap < 1 and subject in subjects and track.seen_s < time_s:
                track.follow(subject, time_s)
                subjects.remove(subject)
        self._tracks += [
            Track(subject, time_s, self._pipeline.embedder)
            for subject in subjects
            if not subject.faint
        ]

    def _advance(self, track: Track, gallery: Gallery) -> list[Event]:
        time_s, events, strictness = self._time_s, [], self._strictness
        guessed = track.subject.guessed
        if guessed and not track.number:
            box = track.subject.box
            if not gallery.listed or any(t.subject.box.within(box).area for t in self.tracks):
                return self._settle(track)
            strictness += _GUESS_STRICTER
        track.look(time_s)
        if (
            track.number
            and not self.hold
            and (successor := track.successor(gallery, strictness, time_s))
        ):
            self._tracks[self._tracks.index(track)] = successor
            events, track = [track.event("left", time_s)], successor
        label = track.verdict.label
        decided = track.weigh(gallery, strictness, time_s)
        if not track.number:
            if decided and (track.verdict.named or not track.subject.guessed):
                events.append(self._arrive(track, time_s))
        elif track.verdict.label not in (None, label):
            events.append(track.event("identified", time_s))
        return events + self._settle(track)

    def _settle(self, track: Track) -> list[Event]:
        """Let an unnamed subject that stays in place become part of the scene."""
        guessed = track.subject.guessed and not track.number
        unmoved = self._time_s - track.placed_s > (_UNCOVERED_S if guessed else _FURNITURE_S)
        kept = track.verdict.named or (self.hold and not guessed)
        # A visit that carried over to a guess is in the scene already.
        inside = track.subject.guessed and track.number
        if unmoved and not kept and (self._finder.absorb(track.subject) or inside):
            return self._end(track, self._time_s)
        return []

    def _arrive(self, track: Track, time_s: float) -> Event:
        track.number = next(self._numbers)
        return track.event("arrived", time_s)

    def _end(self, track: Track, time_s: float) -> list[Event]:
        self._tracks.remove(track)
        events = []
        # A visit that was too short for a verdict still counts, unless it was a mere flicker.
        lasted = track.seen_s - track.started_s >= 0.3
        if not track.number and track.looks and lasted and not track.subject.guessed:
            track.weigh(self._knowledge().gallery, self._strictness, time_s)
            events.append(self._arrive(track, time_s))
        return [*events, track.event("left", time_s)] if track.number else []


def _gap(track: Track, subject: Subject) -> float:
    """Below 1 if the subject may be the track's; the lower, the likelier."""
    before, box = track.subject.box, subject.box
    # A guess becomes a real subject when it is picked up, and a real one a guess when the scene
    # is learnt anew. Only a visit under way carries over.
    crossing = track.subject.guessed != subject.guessed
    if crossing and not track.number:
        return math.inf
    size = max(before.width, before.height, box.width, box.height, 1)
    distance = math.dist(before.centre, box.centre) / size
    return distance + 0.3 * (1 - before.overlap(box)) + 0.3 * crossing
