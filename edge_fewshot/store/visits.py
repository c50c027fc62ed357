"""The history of visits: who or what, and when. No pictures."""

import time
from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ..times import iso
from .store import Store

MOST_VISITS = 1_000_000
USUAL_RETENTION = timedelta(days=30)
_PAGE = 1000
_OLD = "FROM visits WHERE arrived < ? OR rowid <= (SELECT max(rowid) FROM visits) - ?"


@dataclass(frozen=True)
class Visit:
    label: str | None
    similarity: float
    arrived: datetime
    left: datetime | None
    """None while it lasts, or if the program was killed meanwhile."""

    def to_json(self) -> dict[str, object]:
        times = {"arrived": iso(self.arrived), "left": self.left and iso(self.left)}
        return {"label": self.label, "similarity": self.similarity, **times}


def begin(store: Store, visit: str, label: str | None, similarity: float, at: float) -> None:
    with store.writing() as db:
        known = store.find(label) if label else None
        # A class that has just been forgotten must not come back here.
        if known or not label:
            row = (visit, known and known.id, similarity, at)
            db.execute("INSERT OR IGNORE INTO visits VALUES (?, ?, ?, ?, NULL)", row)


def amend(
    store: Store, visit: str, label: str | None, similarity: float, left: float | None
) -> None:
    with store.writing() as db:
        known = store.find(label) if label else None
        row = (known and known.id, similarity, left, visit)
        db.execute("UPDATE visits SET class=?, similarity=?, left=? WHERE id=?", row)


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


def listed(store: Store, since: float = 0, class_id: str | None = None) -> Iterator[Visit]:
    """Oldest first, a page at a time, so that a slow reader holds no lock."""
    after = (since, "")
    while True:
        with store.reading() as db:
            rows = db.execute(
                "SELECT arrived, visits.id, label, similarity, left FROM visits"
                " LEFT JOIN classes ON classes.id = class"
                " WHERE (arrived, visits.id) > (?1, ?2) AND (?3 IS NULL OR home = ?3)"
                f" ORDER BY arrived, visits.id LIMIT {_PAGE}",
                (*after, class_id),
            ).fetchall()
        if not rows:
            return
        after = rows[-1][:2]
        yield from (_visit(*row) for row in rows)


def recent(store: Store, count: int) -> list[Visit]:
    """Newest first."""
    with store.reading() as db:
        rows = db.execute(
            "SELECT arrived, visits.id, label, similarity, left FROM visits"
            " LEFT JOIN classes ON classes.id = class ORDER BY arrived DESC LIMIT ?",
            (count,),
        ).fetchall()
    return [_visit(*row) for row in rows]


def _visit(
    arrived: float, _: str, label: str | None, similarity: float, left: float | None
) -> Visit:
    ended = None if left is None else datetime.fromtimestamp(left, UTC)
    return Visit(label, similarity, datetime.fromtimestamp(arrived, UTC), ended)
