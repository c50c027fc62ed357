"""One visit: a subject followed over time, and the evidence of what it is."""

import math
from dataclasses import dataclass

import numpy as np

from ..gallery.gallery import Gallery, Verdict
from ..images import Floats
from ..model.embedder import Embedder
from .events import Event, EventKind
from .subject import Subject, difference

# A subject has settled when it moves less than its own size in a second and keeps that size.
# One that never does, as on a belt, is looked at all the same after a while.
_SETTLED_SPEED, _SETTLED_GROWTH, _UNSETTLED_S = 1.0, 1.3, 0.5
# It is embedded again only when it looks this different, and not more often than this.
_CHANGED, _BETWEEN_LOOKS_S = 0.22, 0.2
_LOOKS_KEPT = 10

# At first only a clear match is named, since a name cannot be taken back. The bar sinks from
# this many steps of strictness to none while more of the subject is seen.
_HASTE, _HASTE_S = 5.0, 1.5
_UNKNOWN_AFTER_S, _UNSEEN_AFTER_S = 0.5, 1.5

# Looks at something else: how far they score below the visit's name, and below its earlier looks,
# in thresholds; and how long they must last if they are of nothing known, as a passing hand is.
_NOT_THE_NAME, _NOT_THE_SAME, _STRANGE_FOR_S = 0.6, 0.9, 0.7


@dataclass(frozen=True, eq=False)
class Look:
    time_s: float
    vector: Floats
    cut_out: bool


class Track:
    def __init__(self, subject: Subject, time_s: float) -> None:
        self.subject = subject
        self.number: int | None = None
        """Given on arrival."""
        self.verdict = Verdict(None, False, 0.0)
        self.settled = False
        self.looks: list[Look] = []
        self.looked_at: Subject | None = None
        self.started_s = self.seen_s = self.placed_s = self._settled_s = time_s
        self._place = subject.box
        self._first_look_s = math.inf
        self._likeness: dict[object, float] = {}
        self._scored: tuple[Gallery | None, dict[Look, Floats]] = (None, {})

    @property
    def latest(self) -> Look | None:
        return self.looks[-1] if self.looks else None

    def event(self, kind: EventKind, time_s: float) -> Event:
        verdict = self.verdict
        return Event(kind, time_s, verdict.label, verdict.similarity, self.number, self.subject.box)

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

    def look(self, embedder: Embedder, time_s: float) -> None:
        """Embed the subject, if that can tell something new."""
        subject = self.subject
        since_s = time_s - (self.looks[-1].time_s if self.looks else self.started_s)
        restless = time_s - self._settled_s >= _UNSETTLED_S and since_s >= _UNSETTLED_S
        if subject.flaw or not (self.settled or restless):
            return
        if self.looked_at and (
            since_s < _BETWEEN_LOOKS_S
            or subject.guessed
            or difference(subject.thumbnail, self.looked_at.thumbnail) < _CHANGED
        ):
            return
        picture = subject.picture
        self.looks.append(Look(time_s, embedder.embed(picture.on()), picture.mask is not None))
        self.looked_at, self._first_look_s = subject, min(self._first_look_s, time_s)
        del self.looks[:-_LOOKS_KEPT]
        self._likeness.clear()

    def _scores(self, gallery: Gallery, looks: list[Look]) -> Floats:
        """(L, C)"""
        known = self._scored[1] if self._scored[0] is gallery else {}
        scored = {
            look: known[look] if look in known else gallery.scores(look.vector, look.cut_out)
            for look in self.looks
        }
        self._scored = gallery, scored
        return np.array([scored[look] for look in looks])

    def weigh(self, gallery: Gallery, strictness: float, time_s: float, last: bool = False) -> bool:
        """Update the verdict from all the looks, and say whether there is one to report."""
        if not self.looks:
            return time_s - self.started_s >= _UNSEEN_AFTER_S
        relearnt = self._scored[0] not in (None, gallery)
        pooled = self._scores(gallery, self.looks).mean(0)
        verdict = gallery.judge(pooled, strictness)
        waited_s = math.inf if last or relearnt else time_s - self._first_look_s
        haste = _HASTE * max(0, 1 - waited_s / _HASTE_S)
        if verdict.named and verdict.label != self.verdict.label:
            if gallery.judge(pooled, strictness + haste).named:
                self.verdict = verdict
            return self.verdict.named
        # A name stays through looks that are merely poor, but not through a change of gallery.
        if relearnt or verdict.label == self.verdict.label:
            self.verdict = verdict
        return self.verdict.named or waited_s >= _UNKNOWN_AFTER_S

    def successor(self, gallery: Gallery, strictness: float, time_s: float) -> "Track | None":
        """A new visit made of the latest looks, if they show something else than the earlier."""
        for start in range(max(1, len(self.looks) - 5), len(self.looks)):
            later = self.looks[start:]
            lasted_s = time_s - later[0].time_s
            if lasted_s >= 1.5 * _BETWEEN_LOOKS_S and self._differ(
                gallery, strictness, start, lasted_s
            ):
                track = Track(self.subject, later[0].time_s)
                track.looks, track.looked_at, track.seen_s = later, self.looked_at, self.seen_s
                track._first_look_s = later[0].time_s
                return track
        return None

    def _differ(self, gallery: Gallery, strictness: float, start: int, lasted_s: float) -> bool:
        earlier, later = self.looks[:start], self.looks[start:]
        scores = self._scores(gallery, later)
        other = gallery.judge(scores.min(0), strictness + _HASTE)
        if not other.named and lasted_s < _STRANGE_FOR_S:
            return False
        own = self.verdict.nearest if self.verdict.named else None
        if own and (index := gallery.index_of(own.id)) is not None:
            level = scores.min(0).max() if other.named else 1
            if scores[:, index].max() > _NOT_THE_NAME * level:
                return False
            if other.named:
                return True
        if (key := (id(gallery), start)) not in self._likeness:
            vectors = (np.array([look.vector for look in looks]) for looks in (earlier, later))
            self._likeness[key] = float(gallery.fit.metric.cosines(*vectors).max())
        return self._likeness[key] < _NOT_THE_SAME * gallery.fit.thresholds.floor
