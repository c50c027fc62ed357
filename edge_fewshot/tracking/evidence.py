"""What the observations of one visit say: its name, and whether it is still the same subject."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..gallery.gallery import Gallery
from ..gallery.records import NONE_OF_MINE, Candidate
from ..gallery.verdict import Observation, Verdict, judge, similarity
from ..images import Floats
from ..model.embedder import Strangers

LAPSE_S = 1.1
"""A name that nothing has borne out for this long is gone."""

# The latest few are averaged. More would not help a true match, and would give a look-alike time.
_POOLED = 4
# This many are kept, to know the subject again from a side that it has shown.
_KEPT = 30
# An observation bears a name out if it scores this much for it, in thresholds,
_SUPPORTING = 0.7
# or this much where the finder doubts that anything is there,
_SUPPORTING_IN_DOUBT = 1.1
# and this share of what it scores for any other class.
_OF_THE_BEST = 0.5


class Evidence:
    def __init__(self, strangers: Strangers, strictness: float, has_sides: bool) -> None:
        self._strangers, self.strictness, self._has_sides = strangers, strictness, has_sides
        self.verdict = Verdict()
        self.given: Verdict | None = None
        """The last verdict that named this visit, even if it has lapsed."""
        self.doubts: list[Observation] = []
        """The latest observations, if they may be of something else."""
        self._observations: list[Observation] = []
        self._first_s, self._undoubted_s = math.inf, -math.inf
        self._gallery: Gallery | None = None
        self._told: str | None = None
        self._picked = False
        self._naming: tuple[Gallery, Observation] | None = None
        # Two pictures that are more alike than this show one side of one subject.
        self._same = (1 + strangers.apart) / 2

    def fresh(self, observations: Sequence[Observation] = ()) -> "Evidence":
        """That of another subject."""
        evidence = Evidence(self._strangers, self.strictness, self._has_sides)
        evidence._observations = [*observations]
        return evidence

    @property
    def answered(self) -> bool:
        """Whether it has a name, or is known to have none."""
        return self.verdict.named or self.verdict.refused or self._told is not None

    def tell(self, class_id: str) -> None:
        """A person has said what this is, which outweighs the gallery."""
        self._accept_doubts()
        self._judge_afresh(class_id)

    def pick(self, class_id: str, gallery: Gallery) -> None:
        """The same, of what was judged last. Whatever is in doubt since may be something else."""
        self._judge_afresh(class_id)
        self._picked = True
        self._judge(gallery)

    def lapse(self) -> None:
        """It can no longer be seen well enough to bear its name out."""
        self.verdict = replace(self.verdict, named=False)
        self._observations = self._observations[-1:]

    def untell(self) -> None:
        if self._told:
            self._judge_afresh(None)

    def add(self, observation: Observation, gallery: Gallery, sure: bool) -> None:
        """`sure` is whether the finder is sure that something is there."""
        if self._observations and self._doubtful(observation, gallery, sure):
            self.doubts = [*self.doubts[-_KEPT:], observation]
        else:
            self._observations, self.doubts = [*self._observations[-_KEPT:], observation], []
            self._judge(gallery)

    def weigh(self, gallery: Gallery, time_s: float, same: bool) -> "Evidence | None":
        """Catch up with the gallery and the clock. Unless the subject is known to be the `same`,
        this returns the evidence of another that has taken its place.
        """
        self._first_s = min(self._first_s, time_s)
        if gallery is not self._gallery and self._observations:
            self._judge(gallery)
        if not self.doubts:
            self._undoubted_s = time_s
            return None
        lapsed = time_s - self._undoubted_s > LAPSE_S
        if not lapsed and len(self.doubts) < 2:
            return None
        other = self.fresh(self.doubts)
        other._judge(gallery)
        if not (lapsed or other.verdict.named):
            return None
        if not same and self._replaced_by(other.verdict, gallery):
            return other
        self._accept_doubts()
        self.verdict, self._told = other.verdict, self._told if same else None
        self.given = other.given or self.given
        return None

    @property
    def _settled(self) -> bool:
        """Whether it was seen for long enough to tell a newcomer from it."""
        return self._undoubted_s - self._first_s > LAPSE_S

    def _judge_afresh(self, told: str | None) -> None:
        self._told, self._gallery, self.verdict, self.given = told, None, Verdict(), None
        self._picked = False

    def _accept_doubts(self) -> None:
        self._observations, self.doubts = [*self._observations, *self.doubts][-_KEPT:], []

    def _replaced_by(self, other: Verdict, gallery: Gallery) -> bool:
        if self.given and other.named:
            # After a correction, what went before is nearest to the new name too.
            before = judge(gallery, self._observations[-_POOLED:]).nearest
            return other.class_id not in (self.given.class_id, before and before.id)
        if not self._unlike(self.doubts[-1]):
            return False
        # A thing that is turned over shows its edge, or a hand, on the way to its other side.
        sudden = self._likeness(self.doubts[-1], self.doubts[:1])[0] > self._same
        return not self._has_sides or bool(
            sudden and self._settled and (self.verdict.named or other.named)
        )

    def _doubtful(self, observation: Observation, gallery: Gallery, sure: bool) -> bool:
        own = gallery.index_of(self.verdict.class_id or "")
        if own is None:
            return (self._settled or not self._has_sides) and self._unlike(observation)
        if self._told and sure:
            return self._unlike(observation)
        # Other classes have changed, and the threshold with them, but the subject has not.
        earlier = self._naming[1:] if self._naming and gallery is not self._naming[0] else ()
        if sure and earlier and self._likeness(observation, earlier)[0] > self._same:
            return False
        scores = gallery.scores(observation.vector, observation.cut_out)
        least = _SUPPORTING if sure else _SUPPORTING_IN_DOUBT
        usual = gallery.usual_score(observation.vector, observation.cut_out)
        return bool(scores[own] < max(least, _OF_THE_BEST * scores.max(), usual))

    def _likeness(self, observation: Observation, others: Sequence[Observation]) -> Floats:
        vectors = np.array([other.vector for other in others])
        likeness: Floats = self._strangers.likeness(observation.vector[None], vectors)[0]
        return likeness

    def _unlike(self, observation: Observation) -> bool:
        return bool(self._likeness(observation, self._observations).max() < self._strangers.apart)

    def _judge(self, gallery: Gallery) -> None:
        changed, self._gallery = gallery is not self._gallery, gallery
        latest, recent = self._observations[-1], self._observations[-_POOLED:]
        # Averaging cancels noise, but a hand or a blur would only add to it.
        alike = self._likeness(latest, recent) > self._strangers.apart
        alike &= [other.cut_out == latest.cut_out for other in recent]
        verdict = judge(gallery, [*compress(recent, alike)], self.strictness, live=True)
        if self._told == NONE_OF_MINE or (verdict.refused and changed and not self._told):
            self.verdict, self.given = replace(verdict, named=False), None
            return
        told = gallery.index_of(self._told or "") if changed and not self._picked else None
        if told is not None and gallery.scores(latest.vector, latest.cut_out)[told] < _SUPPORTING:
            self._told = None  # something else has taken its place while its name was typed
        if verdict.named or self._told:
            self._naming = gallery, latest
        # A name stays through observations that are merely poor.
        held = self._told or (None if verdict.named else self.verdict.class_id)
        if (index := gallery.index_of(held or "")) is not None:
            score = float(gallery.scores(latest.vector, latest.cut_out)[index])
            known, shown = gallery.classes[index], similarity(score, self.strictness)
            verdict = Verdict(known, True, shown, (Candidate(known.label, known.id, shown),))
        self.verdict = verdict
        if verdict.named:
            self.given = verdict
        elif self.given:
            index = gallery.index_of(self.given.class_id or "")
            self.given = (
                None if index is None else replace(self.given, nearest=gallery.classes[index])
            )
