"""Bringing one store into another.

Two classes are one if they share an id or an alias, or end up with the same label. The later
change of label or expiry wins, and a deletion wins over everything. So merging again changes
nothing, and two stores that each merge the other come to hold the same.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress

from ..errors import InputError
from ..model.embedder import Embedder
from ..progress import Progress
from .matching import NAMES, merge_classes
from .records import Merged
from .store import Store
from .switching import EmbedWords, FreshViews, fill_word_vectors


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
            homes = merge_classes(store, db, theirs, merged)
            grown = _merge_snaps(store, db, other, homes, views, merged)
            for class_id in grown | {homes.get(class_id, class_id) for class_id in thinned}:
                store.regroup(class_id)
                store.check_size(class_id)
            if db.total_changes == before:
                raise _UnchangedError
            with store.changing(embedder.identity):
                fill_word_vectors(store, embed_words)
                store.erase_expired()
    return merged


def _erase(
    store: Store, db: sqlite3.Connection, theirs: sqlite3.Connection, merged: Merged
) -> set[str]:
    """Apply both stores' deletions. Returns the classes that lost single snaps."""
    db.executemany(
        "INSERT OR IGNORE INTO erased VALUES (?)", theirs.execute("SELECT id FROM erased")
    )
    erased = {erased_id for (erased_id,) in db.execute("SELECT id FROM erased")}
    pairs = [*theirs.execute(NAMES), *db.execute(NAMES)]
    # A deletion spreads to every other id of the class, in either store.
    while more := {name for pair in pairs if erased & {*pair} for name in pair} - erased:
        erased |= more
        db.executemany("INSERT INTO erased VALUES (?)", [(name,) for name in more])
    merged.forgotten = sum(name in erased for (name,) in theirs.execute("SELECT id FROM classes"))
    for class_id in erased & {class_id for (class_id,) in db.execute("SELECT id FROM classes")}:
        store.erase_class(class_id)
        merged.erased += 1
    db.execute("INSERT OR IGNORE INTO erased SELECT snap FROM twins WHERE id IN erased")
    gone = db.execute("SELECT id, class FROM snaps WHERE id IN erased").fetchall()
    if gone:
        db.execute("DELETE FROM snaps WHERE id IN erased")
        store.scrub_after("snaps")
    merged.erased += len(gone)
    return {class_id for _, class_id in gone}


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
        else:
            twin = "SELECT ?1, id FROM snaps WHERE class=?2 AND digest=?3 AND id != ?1"
            db.execute(f"INSERT OR IGNORE INTO twins {twin}", (snap_id, homes[class_id], rest[0]))
    empty = "SELECT id FROM classes WHERE words IS NULL AND id NOT IN (SELECT class FROM snaps)"
    return touched | {class_id for (class_id,) in db.execute(empty)}
