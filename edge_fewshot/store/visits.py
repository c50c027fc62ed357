"""The history of visits: who or what, and when. No pictures."""

import math
import time
from collections import Counter
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from ..times import iso, moment
from .blobs import listing
from .store import Store

MOST_VISITS = 1_000_000
CSV_COLUMNS = ("arrived", "left", "label", "similarity", "direction", "camera", "visit")
USUAL_RETENTION = timedelta(days=30)
_PAGE = 1000
_VISITS = (
    "SELECT arrived, visits.id, label, similarity, left, direction, camera, picture_bytes"
    " FROM visits LEFT JOIN classes ON classes.id = class"
)
_PERIOD = "arrived >= ?1 AND arrived < ?2 AND (?4 ISNULL OR camera = ?4)"
_CLASS = "CASE WHEN label NOTNULL THEN home END"
_OF_CLASSES = f"(?3 ISNULL OR coalesce({_CLASS}, '') IN (SELECT value FROM json_each(?3)))"
_SELECTED = f"{_PERIOD} AND {_OF_CLASSES}"
_OLD = "FROM visits WHERE arrived < ? OR rowid <= (SELECT max(rowid) FROM visits) - ?"


@dataclass(frozen=True)
class Visit:
    label: str | None
    similarity: float
    arrived: datetime
    left: datetime | None
    """None while it lasts, or if the program was killed meanwhile."""
    direction: str | None
    camera: str | None
    visit: str
    """The id that its events had."""
    has_picture: bool

    def to_json(self) -> dict[str, object]:
        times = {"arrived": iso(self.arrived), "left": self.left and iso(self.left)}
        return {**vars(self), **times}

    def to_row(self) -> list[object]:
        fields = self.to_json()
        return [fields[column] for column in CSV_COLUMNS]


class Selection(NamedTuple):
    """Visits belong to the period in which they arrived."""

    since: float = 0
    until: float = math.inf
    class_ids: Collection[str] | None = None
    """An empty one stands for the visits that have no name."""
    camera: str | None = None

    @property
    def values(self) -> tuple[object, ...]:
        chosen = None if self.class_ids is None else listing(self.class_ids)
        return self.since, self.until, chosen, self.camera


_ALL = Selection()


@dataclass
class Total:
    class_id: str | None = None
    """None for the visits that have no name."""
    count: int = 0
    directions: Counter[str] = field(default_factory=Counter)


def begin(
    store: Store,
    visit: str,
    class_id: str | None,
    similarity: float,
    at: float,
    camera: str | None = None,
) -> None:
    with store.writing() as db:
        known = store.by_id(class_id) if class_id else None
        # A class that has just been forgotten must not come back here.
        if known or not class_id:
            row = (visit, known and known.id, similarity, at, camera)
            columns = "id, class, similarity, arrived, camera"
            db.execute(f"INSERT OR IGNORE INTO visits ({columns}) VALUES (?, ?, ?, ?, ?)", row)


def amend(
    store: Store,
    visit: str,
    class_id: str | None,
    similarity: float | None,
    left: float | None,
    direction: str | None,
) -> None:
    """The last three stay as they are where they are None."""
    with store.writing() as db:
        known = store.by_id(class_id) if class_id else None
        db.execute(
            "UPDATE visits SET class=?, similarity=coalesce(?, similarity),"
            " left=coalesce(?, left), direction=coalesce(?, direction) WHERE id=?",
            (known and known.id, similarity, left, direction, visit),
        )


def retention(store: Store) -> timedelta:
    kept_s = store.setting("keep_visits_s")
    return timedelta(seconds=float(kept_s)) if kept_s else USUAL_RETENTION


def set_retention(store: Store, keep: timedelta | None) -> None:
    """None leaves it as it is, or else as usual."""
    stored = store.setting("keep_visits_s")
    wanted = str((keep or USUAL_RETENTION).total_seconds())
    if stored is None or (keep and stored != wanted):
        store.set("keep_visits_s", wanted)


def clear(store: Store) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM visits")
        store.set("history cleared", str(time.time()))
        store.scrub_after("visits")


def covers(store: Store, other: Store, gone: Container[str]) -> bool:
    """Whether the other's latest visits are here, or have been erased, as with `gone` classes."""
    since = max(_limits(store, time.time())[0], float(store.setting("history cleared") or 0))
    with other.reading() as theirs, store.reading() as db:
        query = "SELECT id, class FROM visits WHERE arrived > ? ORDER BY arrived DESC LIMIT ?"
        return all(
            class_id in gone or db.execute("SELECT 1 FROM visits WHERE id=?", (visit,)).fetchone()
            for visit, class_id in theirs.execute(query, (since, _PAGE))
        )


def _limits(store: Store, now: float) -> tuple[float, int]:
    return now - float(store.setting("keep_visits_s") or "inf"), MOST_VISITS


def has_old(store: Store, now: float) -> bool:
    with store.reading() as db:
        old = db.execute(f"SELECT 1 {_OLD}", _limits(store, now)).fetchone()
        return bool(old) and not store.left_alone


def prune(store: Store, now: float) -> None:
    """Delete the visits that are past their retention period, or too many."""
    if has_old(store, now):
        with store.writing() as db:
            db.execute(f"DELETE {_OLD}", _limits(store, now))


def listed(store: Store, which: Selection = _ALL) -> Iterator[Visit]:
    """Oldest first, a page at a time, so that a slow reader holds no lock."""
    after = ""
    while True:
        with store.reading() as db:
            rows = db.execute(
                f"{_VISITS} WHERE {_SELECTED} AND (arrived, visits.id) > (?1, ?5)"
                f" ORDER BY arrived, visits.id LIMIT {_PAGE}",
                (*which.values, after),
            ).fetchall()
        if not rows:
            return
        which, after = which._replace(since=rows[-1][0]), rows[-1][1]
        yield from map(_visit, rows)


def recent(store: Store, count: int, which: Selection = _ALL) -> list[Visit]:
    """Newest first."""
    query = f"{_VISITS} WHERE {_SELECTED} ORDER BY arrived DESC LIMIT ?5"
    with store.reading() as db:
        return [*map(_visit, db.execute(query, (*which.values, count)))]


def totals(store: Store, which: Selection = _ALL) -> list[Total]:
    """The largest first."""
    found: dict[str | None, Total] = {}
    with store.reading() as db:
        for class_id, direction, count in db.execute(
            f"SELECT {_CLASS}, direction, count FROM (SELECT class, direction, count(*) AS count"
            f" FROM visits WHERE {_PERIOD} GROUP BY 1, 2)"
            f" LEFT JOIN classes ON classes.id = class WHERE {_OF_CLASSES}",
            which.values,
        ):
            total = found.setdefault(class_id, Total(class_id))
            total.count += count
            total.directions.update({direction: count} if direction else {})
    return sorted(found.values(), key=lambda total: -total.count)


def _visit(row: tuple[Any, ...]) -> Visit:
    arrived, visit, label, similarity, left, direction, camera, size = row
    ended = None if left is None else moment(left)
    return Visit(label, similarity, moment(arrived), ended, direction, camera, visit, bool(size))
