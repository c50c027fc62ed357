"""The store's formats: creating the newest, and bringing an older one up to it."""

import sqlite3
from importlib.resources import files

APPLICATION_ID = int.from_bytes(b"EFEW")
FORMAT = 3


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def create(db: sqlite3.Connection) -> None:
    for statement in (files(__package__) / "schema.sql").read_text(encoding="utf-8").split(";\n"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id={APPLICATION_ID}")
    db.execute(f"PRAGMA user_version={FORMAT}")


# Format 2's changed tables, as they were then: later steps start from these.
_SPACED = {
    "pictures": ("snap", "snaps", "jpeg BLOB NOT NULL, mask BLOB"),
    "vectors": ("snap", "snaps", "views BLOB NOT NULL"),
    "looks": (
        "class",
        "classes",
        "digest TEXT NOT NULL, members TEXT NOT NULL, prototypes BLOB NOT NULL",
    ),
}


def migrate(db: sqlite3.Connection) -> None:
    """Needs a transaction, with foreign keys off.

    An older store is read and added to as it is. It needs format 2's spacers only to erase, and
    format 3's table only to keep a scene.
    """
    for step in (_add_spacers, _add_scene)[pragma(db, "user_version") - 1 :]:
        step(db)
        db.execute(f"PRAGMA user_version={pragma(db, 'user_version') + 1}")


def _add_scene(db: sqlite3.Connection) -> None:
    db.execute(
        "CREATE TABLE scene (identity TEXT NOT NULL,"
        " spacer BLOB NOT NULL DEFAULT (zeroblob(4096)), vectors BLOB NOT NULL)"
    )


def _add_spacers(db: sqlite3.Connection) -> None:
    for table, (key, parent, rest) in _SPACED.items():
        db.execute(f"ALTER TABLE {table} RENAME TO old")
        db.execute(
            f"CREATE TABLE {table} ({key} TEXT PRIMARY KEY REFERENCES {parent} ON DELETE CASCADE,"
            f" spacer BLOB NOT NULL DEFAULT (zeroblob(4096)), {rest})"
        )
        columns = ", ".join(row[1] for row in db.execute("PRAGMA table_info(old)"))
        db.execute(f"INSERT INTO {table} ({columns}) SELECT * FROM old")
        db.execute("DROP TABLE old")
