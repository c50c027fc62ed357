"""What can be wrong with a store's file, and what to tell the user."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import DamagedStoreError, StoreError
from .migrations import APPLICATION_ID, pragma

_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space and try again.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space.",
    sqlite3.SQLITE_BUSY: "Another program is holding it; close that one and try again.",
    sqlite3.SQLITE_READONLY: "You need the right to write to it and to its folder.",
    sqlite3.SQLITE_CANTOPEN: "Check the path, and that the file is yours.",
}


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot use {path}: {error.strerror}. Check the path, its rights and free space."
        ) from error
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.Error as error:
        remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if remedy is None:
            raise damaged(path) from error
        raise StoreError(f"Cannot use {path}: {error}. Nothing was changed. {remedy}") from error


def damaged(path: Path) -> StoreError:
    return DamagedStoreError(
        f"{path} is damaged, and was left as it is. Go back to a backup with 'edge-fewshot "
        "restore FILE', or move it away to start a new store."
    )


def refuse_foreign(path: Path) -> None:
    """Look without locking or recovering anything, either of which would change the file."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as db:
            # SQLite takes a file of one byte for an empty one.
            empty = not pragma(db, "page_count") and path.stat().st_size != 1
            ours = pragma(db, "application_id") == APPLICATION_ID or empty
    except sqlite3.DatabaseError as error:
        # A store looks torn in the middle of a write. The journal beside it then has the truth.
        torn = Path(f"{path}-journal").exists()
        ours = error.sqlite_errorcode != sqlite3.SQLITE_NOTADB or torn
    if not ours:
        raise StoreError(
            f"{path} is not an edge-fewshot store, and was left as it is. Choose another file."
        )
