"""From frames to events: each subject is followed, and each visit reported once."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ..camera import Frame
from ..errors import InputError
from ..finders.base import Attention, Finder
from ..finders.subject import Presence, Subject
from ..gallery.gallery import Gallery
from ..gallery.verdict import judge
from ..images import Box, bounds
from ..model.embedder import Embedder
from .association import associate
from .events import Event
from .evidence import LAPSE_S, Evidence
from .motion import Motion
from .observing import observations
from .track import Track

# An unnamed subject that stays for this long is part of the scene.
_SCENERY_S = 30.0
# What moves and looks usual is mostly a person, so its name must be this many steps clearer.
_GUESS_STRICTER = 3
# What stands in the scene is judged once and from a rough outline, so nearer to how a photo is.
_STANDING_LOOSER = 3
# Frames are looked at as often as the fastest subject needs, but no oftener than this,
_QUICKEST_S = 0.025
# and this is often enough for what is held.
_UNHURRIED_S = 0.09


class Tracker:
    """Keeps time by the frames alone, so the same frames give the same events."""

    def __init__(
        self,
        finder: Finder,
        embedder: Embedder,
        numbers: Iterator[int],
        strictness: float,
        region: Box | None,
    ) -> None:
        self._finder, self._embedder, self._numbers = finder, embedder, numbers
        self._strictness, self._region = strictness, region
        self.area = self._view = self._whole = Box(0, 0, 0, 0)
        """The part of the frame that is watched."""
        self.hold = False
        """Set while snaps are taken: a subject that is being turned stays one visit."""
        self.awaiting = False
        """Set while a name is on its way: nothing becomes part of the scene meanwhile."""
        self.hurried = 0
        """How many subjects have passed without one good picture."""
        self._tracks: list[Track] = []
        self._leaving: list[Motion] = []
        """Of visits that are over, though their tails may still be in the picture."""
        self._time_s = -math.inf

    @property
    def tracks(self) -> list[Track]:
        """Those that are boxed, the most prominent first."""
        boxed = (t for t in self._tracks if t.number or (t.in_region and t.subject.prominent))
        return sorted(boxed, key=lambda track: -track.subject.prominence(self.area))

    def follows(self, track: Track) -> bool:
        return track in self._tracks

    def sees(self, track: Track) -> bool:
        """Whether the last analysed frame showed it. A visit outlasts that for a moment."""
        return track.seen_s == self._time_s and track.borne_out

    def step(self, frame: Frame, gallery: Gallery) -> list[Event]:
        whole, events = bounds(frame.pixels), []
        if whole != self._whole:
            self._whole, events = whole, self.close(frame.time_s)
        self._search(gallery)
        subjects = self._find(frame) if frame.time_s - self._time_s >= self._soonest_s() else None
        if subjects is None:
            return events
        previous_s, self._time_s = self._time_s, frame.time_s
        self._leaving = [m for m in self._leaving if m.predicted(frame.time_s).within(whole).area]
        for subject in associate(self._tracks, subjects, frame.time_s, self._leaving):
            evidence = Evidence(self._embedder.strangers, self._strictness, self._finder.has_sides)
            self._tracks.append(Track(subject, frame.time_s, self._view, evidence))
        for track in list(self._tracks):
            if track.seen_s == frame.time_s:
                events += self._advance(track, gallery)
            elif self._gone(track, previous_s):
                self._leaving += [track.motion] * (track.passed and track.motion.passing)
                events += self._end(track, frame.time_s)
        return events

    def name(self, track: Track, class_id: str, gallery: Gallery) -> list[Event]:
        """A person has picked that class for a visit, whose subject may just have gone."""
        if not self.follows(track):
            return []
        track.evidence.pick(class_id, gallery)
        return self._identified(track)

    def _identified(self, track: Track) -> list[Event]:
        news = track.evidence.verdict.class_id not in (None, track.announced)
        return [track.event("identified", self._time_s)] if news else []

    def close(self, time_s: float) -> list[Event]:
        """End every open visit."""
        return [event for track in list(self._tracks) for event in self._end(track, time_s)]

    def _soonest_s(self) -> float:
        """How long a frame can wait without a subject being lost."""
        real = [track.motion for track in self._tracks if track.subject.presence > Presence.GUESS]
        waits = (motion.stride_s for motion in real)
        return max(_QUICKEST_S, min([_UNHURRIED_S * bool(self._tracks), *waits]))

    def _find(self, frame: Frame) -> list[Subject] | None:
        whole = self._whole
        self.area = area = self._region.within(whole) if self._region else whole
        if self._region and min(area.width, area.height) < 32:
            raise InputError(
                f"The region leaves less than 32 × 32 pixels of the {whole.width} × "
                f"{whole.height} picture. Give it as X,Y,WIDTH,HEIGHT in those pixels."
            )
        self._view = view = self._finder.view(area, whole)
        found = self._finder.find(frame.pixels[view.slices], frame.time_s, self._attention())
        if not found or view == whole:
            return found
        return [replace(subject, box=subject.box.shifted(view.x, view.y)) for subject in found]

    def _attention(self) -> Attention:
        # What is outside the region is no part of the usual scene either.
        tracks = [track for track in self._tracks if track.number or track.subject.prominent]
        if not tracks:
            return "idle"
        undecided = any(t.in_region and (not t.number or t.evidence.doubts) for t in tracks)
        hurry = self.hold or undecided or any(track.motion.passing for track in tracks)
        return "deciding" if hurry else "following"

    def _search(self, gallery: Gallery) -> None:
        """One guess a frame, so that the picture never waits for all of them."""
        if gallery.listed and (guess := self._finder.guess()):
            strictness = self._strictness - _STANDING_LOOSER
            views = observations(guess, self._embedder, gallery, strictness)
            if any(judge(gallery, [view], strictness, live=True).named for view in views):
                self._finder.keep(guess)

    def _advance(self, track: Track, gallery: Gallery) -> list[Event]:
        time_s, events = self._time_s, []
        track.evidence.strictness = self._strictness - _STANDING_LOOSER * track.subject.standing
        track.locate(self.area)
        if track.number or track.subject.prominent or (track.in_region and gallery.listed):
            track.observe(self._embedder, gallery, time_s)
        if other := track.evidence.weigh(
            gallery, time_s, same=self.hold and self._finder.has_sides
        ):
            events, earlier = self._end(track, time_s), track
            track = Track(track.subject, time_s, self._view, other)
            track.in_region, track.latest, track.observed = True, earlier.latest, earlier.observed
            self._tracks.append(track)
        if not track.number:
            events += [self._arrive(track)] if self._arriving(track, gallery) else []
        else:
            events += self._identified(track)
        return events + (self._end(track, time_s) if self._absorbed(track) else [])

    def _arriving(self, track: Track, gallery: Gallery) -> bool:
        subject, named = track.subject, track.evidence.verdict.named
        if named and track.latest and subject.presence == Presence.GUESS and not subject.standing:
            strictness = self._strictness + _GUESS_STRICTER
            if not judge(gallery, [track.latest], strictness, live=True).named:
                return False
            self._finder.keep(subject)
        return track.in_region and (named or (track.shown and bool(track.latest or subject.flaw)))

    def _absorbed(self, track: Track) -> bool:
        """Let what has lost its subject, or has stayed for long without a name, join the scene."""
        time_s, subject = self._time_s, track.subject
        if (
            track.borne_out
            if track.number
            else not subject.standing or track.evidence.verdict.named
        ):
            track.present_s = time_s
        if track.evidence.verdict.named or self.hold or self.awaiting:
            track.unnamed_s = time_s
        if time_s - track.present_s > LAPSE_S:
            if subject.standing:
                self._finder.absorb(subject, moves=False)
            return True
        moves = time_s - track.placed_s < _SCENERY_S / 2
        return time_s - track.unnamed_s > _SCENERY_S and self._finder.absorb(subject, moves)

    def _gone(self, track: Track, previous_s: float) -> bool:
        # With a slow model, frames lie further apart than the patience. One miss is allowed.
        waited = (
            self._time_s - track.present_s > self._finder.patience_s and track.seen_s < previous_s
        )
        return waited or (track.passed and track.motion.gone_by(self._time_s))

    def _arrive(self, track: Track) -> Event:
        track.number = next(self._numbers)
        return track.event("arrived", self._time_s)

    def _end(self, track: Track, time_s: float) -> list[Event]:
        self._tracks.remove(track)
        events = []
        if not track.number and track.in_region and (track.shown or track.glimpsed):
            self.hurried += not track.latest
            events.append(self._arrive(track))
        return [*events, track.event("left", time_s)] if track.number else []
