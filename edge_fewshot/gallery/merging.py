"""Bringing one store into another.

Two classes are one if they share an id or an alias, or end up with the same label. The later
change of label or expiry wins, and a deletion wins over everything. So merging again changes
nothing, and two stores that each merge the other come to hold the same.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import InputError
from ..model.embedder import Embedder
from ..progress import Progress
from .records import NONE_OF_MINE
from .store import MOST_CLASSES, Store
from .switching import EmbedWords, FreshViews, fill_word_vectors

_CLASSES = "SELECT changed, key, label, words, expires, created, id FROM classes"
_NAMES = "SELECT id, id FROM classes UNION SELECT id, class FROM aliases"


@dataclass
class Merged:
    """What a merge changed."""

    classes: int = 0
    snaps: int = 0
    updated: int = 0
    """Classes that were renamed, joined, or given other words or another expiry."""
    erased: int = 0
    """Classes and single snaps."""


class _Class(NamedTuple):
    changed: float
    key: str
    label: str
    words: str | None
    expires: float | None
    created: float
    id: str


class _UnchangedError(Exception):
    """Rolls back a merge that brought nothing, so that the file stays byte for byte."""


def merge_stores(
    store: Store, other: Store, embedder: Embedder, embed_words: EmbedWords, progress: Progress
) -> Merged:
    if store.path.samefile(other.path):
        raise InputError(f"{other.path} is this store itself. Name the one to bring in.")
    merged = Merged()
    with closing(FreshViews(other, embedder)) as fresh:
        if other.setting("identity") != embedder.identity:
            fresh.prepare(sorted({*other.snap_ids()} - {*store.snap_ids()}), progress)
        with suppress(_UnchangedError), other.reading() as theirs, store.writing() as db:
            before = db.total_changes

            def views(snap_id: str) -> bytes:
                if other.setting("identity") != embedder.identity:
                    return fresh.of(snap_id)
                query = "SELECT views FROM vectors WHERE snap=?"
                return bytes(theirs.execute(query, (snap_id,)).fetchone()[0])

            thinned = _erase(store, db, theirs, merged)
            homes = _merge_classes(store, db, theirs, merged)
            grown = _merge_snaps(store, db, other, homes, views, merged)
            for class_id in grown | {homes[class_id] for class_id in thinned}:
                store.regroup(class_id)
                store.check_size(class_id)
            if db.total_changes == before:
                raise _UnchangedError
            with store.changing(embedder.identity):
                fill_word_vectors(store, embed_words)
                store.erase_expired(time.time())
    return merged


def _erase(
    store: Store, db: sqlite3.Connection, theirs: sqlite3.Connection, merged: Merged
) -> set[str]:
    """Apply both stores' deletions. Returns the classes that lost single snaps."""
    db.executemany(
        "INSERT OR IGNORE INTO erased VALUES (?)", theirs.execute("SELECT id FROM erased")
    )
    erased = {erased_id for (erased_id,) in db.execute("SELECT id FROM erased")}
    pairs = [*theirs.execute(_NAMES), *db.execute(_NAMES)]
    # A deletion spreads to every other id of the class, in either store.
    while more := {name for pair in pairs if erased & {*pair} for name in pair} - erased:
        erased |= more
        db.executemany("INSERT INTO erased VALUES (?)", [(name,) for name in more])
    for class_id in erased & {class_id for (class_id,) in db.execute("SELECT id FROM classes")}:
        store.erase_class(class_id)
        merged.erased += 1
    gone = db.execute("SELECT id, class FROM snaps WHERE id IN erased").fetchall()
    if gone:
        db.execute("DELETE FROM snaps WHERE id IN erased")
        store.compact_after()
    merged.erased += len(gone)
    return {class_id for _, class_id in gone}


def _merge_classes(
    store: Store, db: sqlite3.Connection, theirs: sqlite3.Connection, merged: Merged
) -> dict[str, str]:
    """Make the classes as they must end up. Returns the class here for each id there or here."""
    erased = {erased_id for (erased_id,) in db.execute("SELECT id FROM erased")}
    ours = {row[-1]: _Class(*row) for row in db.execute(_CLASSES)}
    others = [_Class(*row) for row in theirs.execute(_CLASSES) if row[-1] not in erased]
    leader: dict[str, str] = {}

    def lead(name: str) -> str:
        while leader.setdefault(name, name) != name:
            name = leader[name]
        return name

    def latest() -> dict[str, _Class]:
        ordered = sorted([*ours.values(), *others], key=lambda known: (known.changed, known.key))
        return {lead(known.id): known for known in ordered}

    for name, class_id in (*theirs.execute(_NAMES), *db.execute(_NAMES)):
        if class_id not in erased:
            leader[lead(name)] = lead(class_id)
    by_key: dict[str, str] = {}
    for group, known in latest().items():
        leader[group] = by_key.setdefault(known.key, group)
    names: dict[str, list[str]] = {}
    for name in leader:
        names.setdefault(lead(name), []).append(name)

    homes: dict[str, str] = {}
    updates = []
    if len(names) > MOST_CLASSES:
        raise InputError(f"A store holds {MOST_CLASSES:,} classes, and the two have more.")
    for group, known in latest().items():
        here = sorted(
            (ours[name] for name in names[group] if name in ours), key=lambda c: c.created
        )
        home = here[0].id if here else known.id
        homes |= dict.fromkeys(names[group], home)
        for absorbed in here[1:]:
            store.join(absorbed.id, home)
        if not here or here[0][:5] != known[:5]:
            # Labels may trade places, so each is first set aside.
            db.execute("UPDATE classes SET key=char(1) || id WHERE id=?", (home,))
            updates.append(known._replace(id=home)._asdict())
            if here and here[0].words != known.words:
                db.execute("DELETE FROM word_vectors WHERE class=?", (home,))
        merged.classes += not here and home != NONE_OF_MINE
        if here and (len(here) > 1 or here[0][1:5] != known[1:5]):
            merged.updated += 1
            store.compact_after()
    db.executemany(
        "INSERT INTO classes VALUES (:id, :key, :label, :words, :expires, :created, :changed)"
        " ON CONFLICT (id) DO UPDATE"
        " SET key=:key, label=:label, words=:words, expires=:expires, changed=:changed",
        updates,
    )
    aliases = [(name, home) for name, home in homes.items() if name != home]
    db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", aliases)
    return homes


def _merge_snaps(
    store: Store,
    db: sqlite3.Connection,
    other: Store,
    homes: dict[str, str],
    views: Callable[[str], bytes],
    merged: Merged,
) -> set[str]:
    """Copy the snaps that are new here. Returns the classes to regroup."""
    touched = set()
    with other.reading() as theirs:
        rows = theirs.execute("SELECT id, class, digest, correction, taken FROM snaps").fetchall()
    for snap_id, class_id, *rest in rows:
        erased = db.execute("SELECT 1 FROM erased WHERE id=?", (snap_id,)).fetchone()
        if erased or class_id not in homes:
            continue
        if store.insert_snap((snap_id, homes[class_id], *rest)):
            store.attach(snap_id, other.picture(snap_id), views(snap_id))
            merged.snaps += 1
            touched.add(homes[class_id])
    empty = "SELECT id FROM classes WHERE words IS NULL AND id NOT IN (SELECT class FROM snaps)"
    return touched | {class_id for (class_id,) in db.execute(empty)}
