"""The store's formats: creating the newest, and bringing an older one up to it."""

import re
import sqlite3
from importlib.resources import files

APPLICATION_ID = int.from_bytes(b"EFEW")
FORMAT = 2


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def _statements() -> list[str]:
    return (files(__package__) / "schema.sql").read_text(encoding="utf-8").split(";\n")


def create(db: sqlite3.Connection) -> None:
    for statement in _statements():
        db.execute(statement)
    db.execute(f"PRAGMA application_id={APPLICATION_ID}")
    db.execute(f"PRAGMA user_version={FORMAT}")


def migrate(db: sqlite3.Connection) -> None:
    """Needs a transaction, with foreign keys off.

    Format 1 only lacks the spacers. It is read and added to as it is, and needs them only to erase.
    """
    if pragma(db, "user_version") == FORMAT:
        return
    for statement in _statements():
        if spaced := re.search(r"CREATE TABLE (\w+).* spacer BLOB", statement, re.DOTALL):
            db.execute(f"ALTER TABLE {spaced[1]} RENAME TO old")
            db.execute(statement)
            columns = ", ".join(row[1] for row in db.execute("PRAGMA table_info(old)"))
            db.execute(f"INSERT INTO {spaced[1]} ({columns}) SELECT * FROM old")
            db.execute("DROP TABLE old")
    db.execute(f"PRAGMA user_version={FORMAT}")
