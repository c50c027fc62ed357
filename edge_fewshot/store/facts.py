"""Reading a store's facts, and writing the difference that new ones make."""

import sqlite3
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..gallery.records import StoredPicture
from ..labels import label_key
from .blobs import AMONG, listing
from .rules import ClassFact, Facts, Listed, SnapFact, Stamped, State


class Content(NamedTuple):
    """Of a snap. A description has no picture, and a vector only where the model reads words."""

    picture: StoredPicture | None
    views: bytes | None


Contents = Callable[[str], Content]


def content(db: sqlite3.Connection, snap_id: str) -> Content:
    picture = db.execute("SELECT jpeg, mask FROM pictures WHERE snap=?", (snap_id,)).fetchone()
    views = db.execute("SELECT views FROM vectors WHERE snap=?", (snap_id,)).fetchone()
    return Content(picture and StoredPicture(*picture), views and views[0])


def read_all(db: sqlite3.Connection) -> State:
    state = read(db, [class_id for (class_id,) in db.execute("SELECT id FROM classes")])
    state.erased = dict(db.execute("SELECT id, changed FROM erased"))
    return state


def read(db: sqlite3.Connection, class_ids: Iterable[str]) -> State:
    """Those classes, with the ones that they are joined to, and their snaps."""
    state, homes = State(), f"SELECT home FROM classes WHERE id {AMONG}"
    for row in db.execute(f"SELECT * FROM classes WHERE home IN ({homes})", (listing(class_ids),)):
        state.homes[row[0]] = row[1]
        stamped = Stamped(*row[3:5]), Stamped(*row[5:7]), Stamped(*row[7:])
        state.classes[row[0]] = ClassFact(row[0], row[2], *stamped)
    members = (listing(state.classes),)
    for row in db.execute(f"SELECT * FROM snaps WHERE class {AMONG}", members):
        state.snaps[row[0]] = SnapFact(*row)
    for row in db.execute(f"SELECT * FROM listed WHERE id {AMONG}", members):
        state.listed[row[0]] = Listed(*row)
    return state


def read_touched(db: sqlite3.Connection, facts: Facts) -> State:
    """All that these facts can bear on."""
    classes = facts.classes.values()
    ids = {*facts.classes, *(snap.class_id for snap in facts.snaps.values())}
    ids |= facts.erased.keys()
    ids |= {known.joined.value for known in classes if known.joined.value}
    labels = (known.label.value for known in classes if known.label.value is not None)
    for query, wanted in (
        ("SELECT class FROM snaps WHERE id", [*facts.snaps, *facts.erased]),
        ("SELECT id FROM listed WHERE key", [label and label_key(label) for label in labels]),
    ):
        ids |= {found for (found,) in db.execute(f"{query} {AMONG}", (listing(wanted),))}
    state = read(db, ids)
    state.erased = erasures(db, [*ids, *state.classes, *state.snaps, *facts.snaps])
    return state


def erasures(db: sqlite3.Connection, ids: Iterable[str]) -> dict[str, float]:
    return dict(db.execute(f"SELECT id, changed FROM erased WHERE id {AMONG}", (listing(ids),)))


def write(db: sqlite3.Connection, before: State, after: State, contents: Contents) -> None:
    db.executemany(
        "REPLACE INTO erased VALUES (?, ?)", after.erased.items() - before.erased.items()
    )
    for known in after.classes.values():
        home = after.homes[known.id]
        if (known, home) != (before.classes.get(known.id), before.homes.get(known.id)):
            row = (known.id, home, known.created, *known.label, *known.expires, *known.joined)
            _put(db, "classes", row, known.id in before.classes)
    db.executemany("DELETE FROM snaps WHERE id=?", zip(before.snaps.keys() - after.snaps))
    for snap in after.snaps.values():
        if snap != (old := before.snaps.get(snap.id)):
            _put(db, "snaps", snap, old is not None)
            if not (snap.details or (old and old.words == snap.words)):
                _put_content(db, snap.id, contents(snap.id))
    db.executemany("DELETE FROM listed WHERE id=?", zip(before.listed.keys() - after.listed))
    changed = [row for row in after.listed.values() if row != before.listed.get(row.id)]
    # Labels may trade places, so each is first set aside.
    db.executemany("UPDATE listed SET key=char(1) || id WHERE id=?", [row[:1] for row in changed])
    for listed in changed:
        _put(db, "listed", listed, listed.id in before.listed)


def _put(db: sqlite3.Connection, table: str, row: tuple[object, ...], exists: bool) -> None:
    """Not by REPLACE, which would delete what refers to the row."""
    marks = [f"?{number + 1}" for number in range(len(row))]
    if exists:
        names = [column[1] for column in db.execute(f"PRAGMA table_info({table})")][1:]
        db.execute(
            f"UPDATE {table} SET ({', '.join(names)}) = ({', '.join(marks[1:])}) WHERE id=?1", row
        )
    else:
        db.execute(f"INSERT INTO {table} VALUES ({', '.join(marks)})", row)


def _put_content(db: sqlite3.Connection, snap_id: str, new: Content) -> None:
    if new.picture:
        row = (snap_id, new.picture.jpeg, new.picture.mask)
        db.execute("INSERT INTO pictures (snap, jpeg, mask) VALUES (?, ?, ?)", row)
    db.execute("DELETE FROM vectors WHERE snap=?", (snap_id,))
    if new.views is not None:
        db.execute("INSERT INTO vectors (snap, views) VALUES (?, ?)", (snap_id, new.views))
