"""Teaching the catalogue's products one after another: which one Space teaches next."""

from collections.abc import Collection

from ..gallery.records import ClassInfo
from ..gallery.roster import Roster


class Lineup:
    def __init__(self) -> None:
        self.active = False
        self.chosen: str | None = None
        """The id of a class that goes before the others, even while they are not being taught."""
        self._skipped: dict[str, None] = {}
        """In that order, these come last."""

    def next(self, roster: Roster, saving: Collection[str]) -> ClassInfo | None:
        if (chosen := roster.get(self.chosen)) and chosen.id not in saving:
            return chosen
        if not self.active:
            return None
        first = (known for known in roster.waiting if known.id not in self._skipped)
        last = (known for known in map(roster.get, [*self._skipped]) if known and known.waiting)
        return next((c for classes in (first, last) for c in classes if c.id not in saving), None)

    def skip(self, known: ClassInfo) -> None:
        self.chosen = None
        self._skipped.pop(known.id, None)
        self._skipped[known.id] = None
