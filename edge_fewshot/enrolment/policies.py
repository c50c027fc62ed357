"""What enrolling checks, and warns of, for things and for people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..finders.base import Pipeline
from ..gallery.gallery import Gallery
from ..gallery.records import ClassInfo, NewSnap
from ..images import Floats
from ..store.store import Store
from .advice import PersonCheck, lookalike, odd_snaps
from .commands import Teach
from .identity import as_stored, of_one_person

# Two classes of things look alike when the snaps of one score this share as much for the other.
_ALIKE = 0.5


@dataclass
class Embedded:
    """What one command's sources gave."""

    snaps: list[NewSnap] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    words: Floats | None = None


class ThingPolicy:
    def review(self, command: Teach, made: Embedded, known: Sequence[Floats]) -> None:
        """Before saving. `known` has the views of the class's snaps so far."""
        if not (command.mistaken or command.picked):
            made.warnings += odd_snaps(
                made.names, np.array([*(s.views for s in made.snaps), *known])
            )
            made.warnings += self._person_check.warnings(made.snaps)

    def admit(self, store: Store, command: Teach, made: Embedded, known: ClassInfo | None) -> None:
        """Within the transaction that saves them. A class of things takes any snap."""

    @staticmethod
    def lookalikes(
        command: Teach, class_id: str, mean: Floats, cut_out: bool, gallery: Gallery
    ) -> list[str]:
        """After saving. A thing that was mistaken is known to look like another."""
        if command.mistaken or command.picked or (own := gallery.index_of(class_id)) is None:
            return []
        least = _ALIKE * float(gallery.scores(mean, cut_out)[own])
        return lookalike(class_id, gallery.resembled(mean, cut_out, least), gallery, "the same")

    @cached_property
    def _person_check(self) -> PersonCheck:
        return PersonCheck()


class PeoplePolicy:
    def review(self, command: Teach, made: Embedded, known: Sequence[Floats]) -> None:
        """`admit` leaves out the faces that do not belong."""

    def admit(self, store: Store, command: Teach, made: Embedded, known: ClassInfo | None) -> None:
        anywhere = command.mistaken or command.target is None
        made.snaps = as_stored(store, made.snaps, known, anywhere)
        if command.target is not None and not command.same_person:
            own = [*store.views_by_digest(known.id).values()] if known else []
            made.snaps, left_out = of_one_person(made.snaps, made.names, own, known)
            made.warnings += left_out

    @staticmethod
    def lookalikes(
        command: Teach, class_id: str, mean: Floats, cut_out: bool, gallery: Gallery
    ) -> list[str]:
        return lookalike(class_id, gallery.resembled(mean, cut_out), gallery, "one person")


Policy = ThingPolicy | PeoplePolicy


def policy_for(pipeline: Pipeline) -> Policy:
    return PeoplePolicy() if pipeline.faces else ThingPolicy()
