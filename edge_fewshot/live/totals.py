"""How many visits each class has had since the last reset."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from ..gallery.records import ClassInfo
from ..gallery.roster import Roster
from ..times import iso
from ..tracking.events import Event

# This many visits can still be given another name.
_RECENT = 10_000
_MOST_IN_A_LINE = 6


class Total(NamedTuple):
    known: ClassInfo | None
    """None for the visits that have no name."""
    visits: int

    @property
    def caption(self) -> str:
        return self.known.label if self.known else "unknown"


@dataclass(frozen=True)
class Totals:
    since: datetime = field(default_factory=lambda: datetime.now(UTC))
    rows: tuple[Total, ...] = ()
    """The largest first."""

    @property
    def visits(self) -> int:
        return sum(row.visits for row in self.rows)

    @property
    def text(self) -> str:
        """One line, or none before the first visit."""
        shown = [f"{row.caption} {row.visits:,}" for row in self.rows[:_MOST_IN_A_LINE]]
        more = ["…"] * (len(self.rows) > _MOST_IN_A_LINE)
        return f"[z] reset  Total {self.visits:,}:  {' · '.join(shown + more)}" if shown else ""

    def to_json(self, most: int | None = None) -> dict[str, object]:
        named = [(row.known, row.visits) for row in self.rows if row.known]
        return {
            "since": iso(self.since),
            "total": self.visits,
            "unknown": self.visits - sum(count for _, count in named),
            "classes": [
                {"label": known.label, "class_id": known.id, "count": count}
                for known, count in named[:most]
            ],
        }


class Tally:
    """Each visit counts once, under its latest name. Only the loop's thread changes it."""

    def __init__(self) -> None:
        self.totals = Totals()
        self.on_reset: Callable[[datetime], object] = lambda _: None
        self._counts: Counter[str | None] = Counter()
        self._names: dict[str, str | None] = {}
        self._uncounted: set[str] = set()
        self._summed: Roster | None = None

    def resume(self, since: datetime, counts: Mapping[str | None, int]) -> None:
        self.totals, self._counts, self._summed = Totals(since), Counter(counts), None
        self._uncounted = {*self._names}

    def reset(self) -> None:
        self.resume(datetime.now(UTC), {})
        self.on_reset(self.totals.since)

    def name_of(self, visit: str) -> str | None:
        """Its class's id."""
        return self._names.get(visit)

    def recall(self, visit: str, class_id: str | None, counted: bool) -> None:
        """One from before the start is about to get another name."""
        if visit not in self._names:
            self._names[visit] = class_id
            self._uncounted |= set() if counted else {visit}

    def note(self, event: Event) -> None:
        visit = event.visit
        if not visit or not (event.kind == "arrived" or visit in self._names):
            return
        if visit not in self._uncounted:
            self._counts[self._names.get(visit)] -= visit in self._names
            self._counts[event.class_id] += 1
        self._names[visit], self._summed = event.class_id, None
        if len(self._names) > _RECENT:
            del self._names[next(iter(self._names))]

    def sum_up(self, roster: Roster, erased: Collection[str]) -> None:
        """As in the history, joined classes count as one, and an erased class's visits go."""
        if roster is self._summed:
            return
        counts: Counter[ClassInfo | None] = Counter()
        for class_id, count in [*self._counts.items()]:
            if class_id in erased:
                self._uncounted |= {v for v, named in self._names.items() if named == class_id}
                del self._counts[class_id]
            else:
                counts[roster.get(class_id)] += count
        rows = tuple(Total(*row) for row in (+counts).most_common())
        self.totals, self._summed = Totals(self.totals.since, rows), roster
