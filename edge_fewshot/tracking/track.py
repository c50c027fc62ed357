"""One subject followed over time, which becomes a visit when it arrives."""

import math
import uuid
from dataclasses import replace
from functools import cached_property

from ..finders.subject import Presence, Subject, difference
from ..gallery.gallery import Gallery
from ..gallery.verdict import Observation
from ..images import Box
from ..model.embedder import Embedder
from .events import Event, EventKind
from .evidence import Evidence
from .motion import Motion
from .observing import observations

# A hand that brings something in stops sooner than this. What goes on for longer is on a belt.
_BROUGHT_IN_S = 0.15
# An outline whose area changes by more than this factor from frame to frame is not to be trusted.
_GROWTH = 1.4
# A subject is embedded again only when its thumbnail differs by this much,
_CHANGED = 0.22
# and after this long while a verdict is due,
_BETWEEN_S = 0.2
# or this long otherwise. One that is never steady is embedded this often all the same.
_SELDOM_S = 0.5
# An unknown subject arrives once it has surely been there for this long,
_UNKNOWN_AFTER_S = 0.5
# or this many times as long at the picture's edge, where it must keep still, as hands do not,
_AT_THE_EDGE = 3
# or once it has passed by this share of the picture; twice that along the edge.
_PASSED = 0.3
# What has this share of a subject's area is not just its holder's hand.
_AS_LARGE = 0.7
# A name is not shown on a subject that has been unfit to judge for this long.
_FLAWED_S = 3.0
# What stays in one place for this long is on no belt.
_AT_REST_S = 1.5
# A subject is in a new place once its box overlaps that of the old one by less than this.
_SAME_PLACE = 0.6


class Track:
    def __init__(self, subject: Subject, time_s: float, view: Box, evidence: Evidence) -> None:
        self.subject, self.evidence, self.appearance = subject, evidence, subject.appearance
        self.motion = Motion(subject.box, time_s, view)
        self.number: int | None = None
        """Given on arrival."""
        self.at_middle_s: float | None = None
        """When it passed the middle of what is watched, or else came to rest."""
        self.announced: str | None = None
        """The id of the class that an event last named."""
        self.steady = False
        """Whether the last frame showed it whole and alone, and much as the one before did."""
        self.in_region = False
        self.observed: Subject | None = None
        self.observed_whole = False
        """Whether that was surely it, with none of it out of the picture."""
        self.latest: Observation | None = None
        self.seen_s = self.present_s = self.unnamed_s = self.placed_s = time_s
        self.found_s = time_s if subject.presence > Presence.GUESS else -math.inf
        """When it was last more than a guess."""
        self.sure = int(subject.presence == Presence.SURE)
        """In how many frames it was surely there."""
        self._before, self._place = subject, subject.box
        self._was_prominent = subject.prominent
        self._free = subject.prominent and self.motion.clear_of_edges
        self._prominent_area = subject.box.area
        self._flawless_s = self.followed_s = time_s
        self._checked = True
        """False from when the finder has doubts until the model has seen the subject again."""
        self._observed_s, self._whole_s, self._shown_s = time_s, math.inf, 0.0

    @property
    def change(self) -> float:
        """How different it looks from the frame before."""
        return difference(self.subject.thumbnail, self._before.thumbnail)

    @property
    def passed(self) -> bool:
        """Whether it has gone across the picture, as on a belt, and has not merely reached in."""
        return self.sure > 1 and self.motion.travelled > _PASSED * (1 if self._free else 2)

    @property
    def shown(self) -> bool:
        """Whether it counts even without a name."""
        return self._shown_s >= _UNKNOWN_AFTER_S or self.passed

    @property
    def glimpsed(self) -> bool:
        """Whether it was in one frame only, whole and beyond doubt."""
        once = self._before is self.subject
        return once and self.subject.unmistakable and self.motion.clear_of_edges

    @property
    def _supported(self) -> bool:
        """Whether it has a name that neither the model nor the finder has since put in doubt."""
        return self.evidence.verdict.named and not self.evidence.doubts and self._checked

    @property
    def borne_out(self) -> bool:
        """Whether the last frame showed the subject, and not just something in its place."""
        subject, evidence = self.subject, self.evidence
        if self._supported:
            return True
        # A visit must not pass to a hand, unless it began as one.
        if (evidence.given or self._was_prominent) and not subject.standing:
            large = subject.box.area > _AS_LARGE * self._prominent_area and not subject.peripheral
            sure = subject.prominent if evidence.given else subject.presence == Presence.SURE
            return sure or (subject.presence == Presence.FAINT and large)
        return subject.presence > Presence.GUESS

    def event(self, kind: EventKind, time_s: float) -> Event:
        verdict, box = self.evidence.given or self.evidence.verdict, self.motion.box
        self.announced = verdict.class_id
        event = Event(kind, time_s, verdict.label, verdict.similarity, self.number, box)
        return replace(
            event,
            class_id=verdict.class_id,
            candidates=verdict.candidates,
            visit=self.visit,
            direction=self.motion.direction if kind == "left" else None,
        )

    @cached_property
    def visit(self) -> str:
        return uuid.uuid4().hex

    def locate(self, area: Box) -> None:
        """Note where it is in the part of the picture that is watched."""
        self.in_region |= self.motion.crossed(area)
        if self.at_middle_s is None:
            resting = self.seen_s - self.placed_s > _AT_REST_S
            self.at_middle_s = self.seen_s if resting else self.motion.at_middle_s(area)

    def follow(self, subject: Subject, time_s: float) -> None:
        before, box, motion = self.subject, subject.box, self.motion
        elapsed_s = time_s - self.seen_s
        self._before, self.subject, self.seen_s = before, subject, time_s
        motion.update(box, time_s)
        self.followed_s = time_s
        if not motion.passing:
            areas = before.box.area, box.area
            self.steady, self._whole_s = max(areas) < _GROWTH * min(areas), math.inf
        elif motion.at_edge(time_s):
            self.steady, self._whole_s = False, math.inf
        else:
            self._whole_s = min(self._whole_s, time_s)
            # After a gap shorter than its stride, frames will be passed over.
            gap_s = elapsed_s + motion.stride_s * (elapsed_s < motion.stride_s)
            last_chance = motion.at_edge(time_s + gap_s)
            self.steady = last_chance or time_s - self._whole_s >= _BROUGHT_IN_S
        self._checked &= subject.prominent or not before.prominent
        self.found_s = time_s if subject.presence > Presence.GUESS else self.found_s
        self.sure += subject.presence == Presence.SURE
        self._was_prominent |= subject.prominent
        self._free |= subject.prominent and motion.clear_of_edges
        if before.presence == subject.presence == Presence.SURE:
            # However few frames there are, two are not enough.
            elapsed_s = min(elapsed_s, 0.7 * _UNKNOWN_AFTER_S)
            still = subject.peripheral and not self.number and self.change < _CHANGED / 2
            self._shown_s += elapsed_s * (still / _AT_THE_EDGE if subject.peripheral else 1)
        if not self.number or subject.prominent:
            self.appearance, self._prominent_area = subject.appearance, box.area
        if box.overlap(self._place) < _SAME_PLACE:
            self._place, self.placed_s = box, time_s

    def coast(self, within: Box, time_s: float) -> None:
        """It is somewhere in an outline that it shares with another subject."""
        self.motion.coast(within, time_s)
        self.seen_s = self._observed_s = time_s
        self.steady = False

    def observe(self, embedder: Embedder, gallery: Gallery, time_s: float) -> None:
        """Embed the subject, if that can tell something new."""
        subject, evidence, since_s = self.subject, self.evidence, time_s - self._observed_s
        self._flawless_s = self._flawless_s if subject.flaw else time_s
        if time_s - self._flawless_s > _FLAWED_S and evidence.verdict.named:
            evidence.lapse()
            self.observed = None
        if subject.flaw or not (self.steady or since_s >= _SELDOM_S):
            return
        if self.observed:
            idle = not self.number and subject.presence < Presence.SURE
            if since_s < (
                _SELDOM_S if self._supported or idle else _BETWEEN_S * (not self.motion.passing)
            ):
                return
            self._checked = True
            if difference(subject.thumbnail, self.observed.thumbnail) < _CHANGED:
                return
        if subject.presence == Presence.GUESS and not self.number:
            self.evidence = evidence.fresh()  # each guess may be at something else
        self.observed, self._observed_s = subject.kept(), time_s
        self.observed_whole = subject.prominent and not self.motion.at_edge(time_s)
        passing = time_s - self._whole_s >= _BROUGHT_IN_S
        sure = subject.prominent or subject.standing
        for count, observation in enumerate(
            observations(self.observed, embedder, gallery, evidence.strictness, passing)
        ):
            self.latest = self.latest if count else observation
            self.evidence.add(observation, gallery, sure)
            if self.evidence.verdict.named:
                break
