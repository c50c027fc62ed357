"""One visit: a subject followed over time, and the evidence of what it is."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..finders.subject import Subject, difference
from ..gallery.gallery import Gallery, Verdict
from ..images import Floats
from ..model.embedder import Embedder, Strangers
from .events import Event, EventKind

# A subject has settled when it moves less than its own size in a second and keeps that size.
# One that never does, as on a belt, is looked at all the same after a while.
_SETTLED_SPEED, _SETTLED_GROWTH, _UNSETTLED_S = 1.0, 1.3, 0.5
# It is embedded again only when it looks this different, and not more often than this.
_CHANGED, _BETWEEN_LOOKS_S = 0.22, 0.2
_LOOKS_KEPT = 10

# A name cannot be taken back, so at first only a clear match gets one. After this long, a match
# that would do for a photo is enough.
_CLEAR_ONLY_S = 2.5
_UNKNOWN_AFTER_S, _UNSEEN_AFTER_S = 0.5, 1.5

# Looks at something else score below this, in thresholds, for the visit's name. If they are of
# nothing known, as a passing hand is, they must last this long.
_NOT_THE_NAME, _STRANGE_FOR_S = 0.7, 0.7
# If they are of another class, they score at most this share as much for the name.
_OF_THE_OTHER = 0.45


@dataclass(frozen=True, eq=False)
class Observation:
    time_s: float
    vector: Floats
    cut_out: bool


class Track:
    def __init__(self, subject: Subject, time_s: float, embedder: Embedder) -> None:
        self.subject, self._embedder = subject, embedder
        self.number: int | None = None
        """Given on arrival."""
        self.verdict = Verdict(None, False, 0.0)
        self.settled = False
        self.looks: list[Observation] = []
        self.looked_at: Subject | None = None
        self.started_s = self.seen_s = self.placed_s = self._settled_s = time_s
        self._place = subject.box
        self._first_look_s = math.inf
        self._gallery: Gallery | None = None
        self._judged_by: Gallery | None = None
        self._scores: dict[Observation, Floats] = {}
        self._weighed: dict[int, _Evidence] = {}

    @property
    def latest(self) -> Observation | None:
        return self.looks[-1] if self.looks else None

    def event(self, kind: EventKind, time_s: float) -> Event:
        verdict, box = self.verdict, self.subject.box
        named = verdict.nearest.id if verdict.nearest and verdict.named else None
        return Event(
            kind, time_s, verdict.label, verdict.similarity, self.number, box, class_id=named
        )

    def follow(self, subject: Subject, time_s: float) -> None:
        before, box = self.subject.box, subject.box
        speed = math.dist(before.centre, box.centre) / max(box.width, box.height, 1)
        growth = max(before.area, box.area) / max(1, min(before.area, box.area))
        self.settled = speed <= _SETTLED_SPEED * (time_s - self.seen_s) and growth < _SETTLED_GROWTH
        if self.settled:
            self._settled_s = time_s
        if box.overlap(self._place) < 0.6:
            self._place, self.placed_s = box, time_s
        self.subject, self.seen_s = subject, time_s

    def look(self, time_s: float) -> None:
        """Embed the subject, if that can tell something new."""
        subject = self.subject
        since_s = time_s - (self.looks[-1].time_s if self.looks else self.started_s)
        restless = time_s - self._settled_s >= _UNSETTLED_S and since_s >= _UNSETTLED_S
        if subject.flaw or not (self.settled or restless):
            return
        if self.looked_at and (
            since_s < _BETWEEN_LOOKS_S
            or (subject.guessed and not self.number)
            or difference(subject.thumbnail, self.looked_at.thumbnail) < _CHANGED
        ):
            return
        picture = subject.picture
        self.looks.append(
            Observation(time_s, self._embedder.embed(picture.on()), picture.mask is not None)
        )
        self.looked_at, self._first_look_s = subject.kept(), min(self._first_look_s, time_s)
        del self.looks[:-_LOOKS_KEPT]
        self._weighed = {}

    def _evidence(self, gallery: Gallery, start: int = 0) -> "_Evidence":
        """What the looks from `start` on say. It is worked out once for each new look."""
        if gallery is not self._gallery:
            self._gallery, self._scores, self._weighed = gallery, {}, {}
        if start not in self._weighed:
            self._scores = {
                look: self._scores[look]
                if look in self._scores
                else gallery.scores(look.vector, look.cut_out)
                for look in self.looks
            }
            self._weighed[start] = _Evidence(
                gallery, self.looks[:start], self.looks[start:], self._scores
            )
        return self._weighed[start]

    def weigh(self, gallery: Gallery, strictness: float, time_s: float) -> bool:
        """Update the verdict from all the looks, and say whether there is one to report."""
        if not self.looks:
            return time_s - self.started_s >= _UNSEEN_AFTER_S
        relearnt, self._judged_by = self._judged_by not in (None, gallery), gallery
        evidence, waited_s = self._evidence(gallery), time_s - self._first_look_s
        verdict = gallery.judge(evidence.each.mean(0), strictness)
        if verdict.named and verdict.label == self.verdict.label:
            self.verdict = verdict
        elif (clear := gallery.judge(evidence.clear, strictness)).named:
            self.verdict = max(clear, verdict, key=lambda v: (v.label == clear.label, v.similarity))
        elif verdict.named and (relearnt or (waited_s >= _CLEAR_ONLY_S and not self.verdict.named)):
            self.verdict = verdict
        # A name stays through looks that are merely poor, but not through a change of gallery.
        elif relearnt or not self.verdict.named:
            self.verdict = clear if verdict.named else verdict
        return self.verdict.named or waited_s >= _UNKNOWN_AFTER_S

    def successor(self, gallery: Gallery, strictness: float, time_s: float) -> "Track | None":
        """A new visit made of the latest looks, if they show something else than the earlier."""
        for start in range(max(1, len(self.looks) - 5), len(self.looks)):
            later = self.looks[start:]
            lasted_s = time_s - later[0].time_s
            if lasted_s >= 1.5 * _BETWEEN_LOOKS_S and self._differ(
                gallery, strictness, start, lasted_s
            ):
                track = Track(self.subject, later[0].time_s, self._embedder)
                track.looks, track.looked_at, track.seen_s = later, self.looked_at, self.seen_s
                track._first_look_s = later[0].time_s
                return track
        return None

    def _differ(self, gallery: Gallery, strictness: float, start: int, lasted_s: float) -> bool:
        later = self._evidence(gallery, start)
        weakest = later.each.min(0)
        other = (
            gallery.judge(weakest, strictness).named
            and gallery.judge(later.clear, strictness).named
        )
        if not other and lasted_s < _STRANGE_FOR_S:
            return False
        own = self.verdict.nearest if self.verdict.named else None
        if own and (index := gallery.index_of(own.id)) is not None:
            if later.each[:, index].max() > (
                _OF_THE_OTHER * weakest.max() if other else _NOT_THE_NAME
            ):
                return False
            if other:
                return True
        return later.unlike_earlier(self._embedder.strangers)


@dataclass(eq=False)
class _Evidence:
    gallery: Gallery
    earlier: list[Observation]
    looks: list[Observation]
    scores: dict[Observation, Floats]
    _likeness: float | None = None

    @cached_property
    def each(self) -> Floats:
        """(L, C)"""
        return np.array([self.scores[look] for look in self.looks])

    @cached_property
    def clear(self) -> Floats:
        """(C,)"""
        vectors = np.array([look.vector for look in self.looks])
        return self.gallery.clear_scores(vectors, self.looks[-1].cut_out)

    def unlike_earlier(self, strangers: Strangers) -> bool:
        if self._likeness is None:
            parts = (
                np.array([look.vector for look in part]) for part in (self.earlier, self.looks)
            )
            self._likeness = float(strangers.likeness(*parts).max())
        return self._likeness < strangers.apart
