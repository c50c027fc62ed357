"""Removing the last traces of deleted rows, without rewriting the whole file.

SQLite zeroes a deleted row. But whenever it rearranges a table's pages it leaves copies of rows in
their unused space, and those it does not zero. So the small tables are written afresh. The large
ones need not be: a spacer pushes their data onto overflow pages, which are never rearranged.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from .migrations import pragma

SMALL_TABLES = ("classes", "listed", "snaps", "visits", "changes")
"""Those without a spacer that hold more than random ids."""

_DUE = "FROM settings WHERE name LIKE 'scrub %'"


def note_due(db: sqlite3.Connection, tables: Iterable[str]) -> None:
    """In the transaction that deletes, so that a crash or a full disk only delays the scrub."""
    db.executemany("REPLACE INTO settings VALUES ('scrub ' || ?1, ?1)", [(t,) for t in tables])


def due(db: sqlite3.Connection) -> list[str]:
    noted = {table for (table,) in db.execute(f"SELECT value {_DUE}")}
    return [table for table in SMALL_TABLES if table in noted]


def scrub(db: sqlite3.Connection) -> None:
    """Outside any transaction. Foreign keys are off meanwhile, or the deleting would cascade."""
    db.execute("PRAGMA foreign_keys=OFF")
    try:
        db.execute("BEGIN IMMEDIATE")
        for table in due(db):
            db.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {table} ORDER BY rowid")
            db.execute(f"DELETE FROM {table}")
            db.execute(f"INSERT INTO {table} SELECT * FROM temp.kept")
            db.execute("DROP TABLE temp.kept")
        db.execute(f"DELETE {_DUE}")
        db.commit()
    finally:
        db.rollback()
        db.execute("PRAGMA foreign_keys=ON")
    # Free pages are used again. Giving them back costs a rewrite, so it waits until they are many.
    if 3 * pragma(db, "freelist_count") > pragma(db, "page_count"):
        with suppress(sqlite3.OperationalError):  # no room for it
            db.execute("VACUUM")
