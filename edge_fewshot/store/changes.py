"""The one way in which classes and snaps change, and the record of it."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ..errors import InputError
from ..images import Floats
from ..times import iso, moment
from . import facts as tables
from . import visit_pictures
from .blobs import AMONG, listing
from .database import new_id
from .facts import Content, Contents
from .prototypes import regroup
from .rules import Differ, Facts, SnapFact, State, combined, settled
from .store import MOST_CLASSES, MOST_SNAPS, Store

Kind = Literal[
    "enrol", "correct", "rename", "join", "expiry", "undo", "redo", "delete", "forget", "expired",
    "merge", "restore", "switch", "details", "import",
]  # fmt: skip

MOST_RECORDS = 10_000

_REVERSIBLE = ("enrol", "correct", "rename", "join", "expiry", "undo", "redo", "details", "import")


@dataclass(frozen=True, eq=False)
class Change:
    """Of the classes that it could bear on. It exists only in memory."""

    id: str
    kind: Kind
    before: State
    after: State
    removed: dict[str, Content] | None
    """The contents of the snaps that it took away; None if it cannot be undone."""

    @property
    def happened(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True)
class Record:
    """A change as the store remembers it."""

    at: datetime
    kind: Kind
    cause: str
    label: str | None
    """As the class is called now; None for one that has gone."""

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "at": iso(self.at)}


def _refuse_namesake(label: str, *_: Collection[SnapFact]) -> bool:
    raise InputError(
        f"There is already a class called '{label}'. Choose another name, or join the two."
    )


def apply(
    store: Store,
    facts: Facts,
    contents: Contents,
    kind: Kind,
    cause: str,
    differ: Differ = _refuse_namesake,
) -> Change:
    """`contents` is asked for each snap that is new here. If nothing is, nothing is written."""
    with store.writing() as db:
        before = tables.read_touched(db, facts)
        after = settled(combined(before, facts), time.time(), differ)
        removed = None
        if kind in _REVERSIBLE:
            removed = {i: tables.content(db, i) for i in before.snaps.keys() - after.snaps}
        change = Change(new_id(), kind, before, after, removed)
        if change.happened:
            gone = _gone(before, after)
            faces = visit_pictures.faces_of(store, gone) if gone else {}
            tables.write(db, before, after, contents)
            _check_limits(db, change)
            _erase_traces(store, db, change, store.erased_among(gone), faces)
            _announce(store, change, cause)
    return change


def record(store: Store, kind: Kind, cause: str, class_ids: Iterable[str | None] = (None,)) -> None:
    with store.writing() as db:
        row = new_id(), time.time(), kind, cause
        db.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", [(*row, c) for c in class_ids])
        oldest = "SELECT max(rowid) - ? FROM changes"
        db.execute(f"DELETE FROM changes WHERE rowid <= ({oldest})", (MOST_RECORDS,))
        store.set("revision", new_id())


def records(store: Store) -> list[Record]:
    """Oldest first."""
    with store.reading() as db:
        rows = db.execute(
            "SELECT at, kind, cause, label FROM changes LEFT JOIN classes ON classes.id = class"
            " ORDER BY changes.rowid"
        )
        return [Record(moment(at), *rest) for at, *rest in rows]


def _check_limits(db: sqlite3.Connection, change: Change) -> None:
    if any(listed.snaps > MOST_SNAPS for listed in change.after.listed.values()):
        raise InputError(f"A class holds {MOST_SNAPS:,} snaps. Delete some, or add fewer.")
    grown = len(change.after.listed) > len(change.before.listed)
    if grown and db.execute("SELECT count(*) FROM listed").fetchone()[0] > MOST_CLASSES:
        raise InputError(f"A store holds {MOST_CLASSES:,} classes. Forget some first.")


def _gone(before: State, after: State) -> list[str]:
    """The ids of the classes that have lost their label, or are newly marked as erased."""
    labelled = (known for known in before.classes.values() if known.label.value is not None)
    gone = [known.id for known in labelled if after.classes[known.id].label.value is None]
    return [*gone, *(after.erased.keys() - before.erased) & after.classes.keys()]


def _erase_traces(
    store: Store,
    db: sqlite3.Connection,
    change: Change,
    erased: list[str],
    faces: Mapping[str, Floats],
) -> None:
    before, after = change.before, change.after
    labelled = [known for known in before.classes.values() if known.label.value is not None]
    # A class that is merely empty keeps its visits, which get their name back with an undo.
    if erased:
        visit_pictures.erase_resembling(store, erased, [faces[i] for i in erased if i in faces])
        for table in ("visits", "changes"):
            db.execute(f"DELETE FROM {table} WHERE class {AMONG}", (listing(erased),))
        store.scrub_after("visits", "changes")
    if any(known.label.value != after.classes[known.id].label.value for known in labelled):
        store.scrub_after("classes", "listed")
    if before.snaps.keys() - after.snaps:
        store.scrub_after("snaps", "listed")


def _taught(state: State) -> dict[str, set[tuple[str, int, str | None]]]:
    """By home, all that the gallery depends on."""
    taught = defaultdict(set)
    for snap in state.snaps.values():
        if not snap.details:
            taught[state.homes[snap.class_id]].add((snap.id, snap.correction, snap.words))
    return dict(taught)


def _announce(store: Store, change: Change, cause: str) -> None:
    before, after = change.before, change.after
    old, new = _taught(before), _taught(after)
    regrouped = {home for home in after.listed if new.get(home) != old.get(home)}
    for home in regrouped:
        regroup(store, home)
    if old != new:
        store.vectors_changed()
    touched = [h for h in after.listed if h in regrouped or after.listed[h] != before.listed.get(h)]
    record(store, change.kind, cause, touched or [None])
    if change.removed is not None or change.kind == "merge":
        store.adopt()
