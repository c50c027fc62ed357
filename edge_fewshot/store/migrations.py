"""The store's formats: creating the newest, and bringing an older one up to it."""

import sqlite3
from importlib.resources import files

APPLICATION_ID = int.from_bytes(b"EFEW")
FORMAT = 5


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Of an empty file too, all or nothing. Needs foreign keys off, and no transaction."""
    # Or renaming a table would also change the tables that refer to it.
    db.execute("PRAGMA legacy_alter_table=ON")
    db.execute("BEGIN IMMEDIATE")
    with db:
        # Another process may have done it while this one waited for the lock.
        version = pragma(db, "user_version")
        steps = [f"formats/{step}.sql" for step in range(version + 1, FORMAT + 1)]
        for name in steps if version else ["schema.sql"]:
            for statement in (files(__package__) / name).read_text(encoding="utf-8").split(";\n"):
                db.execute(statement)
        db.execute(f"PRAGMA application_id={APPLICATION_ID}")
        db.execute(f"PRAGMA user_version={max(version, FORMAT)}")
