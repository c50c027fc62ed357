"""The store's SQLite file: opening it safely, transactions, and erasing for good."""

import glob
import hashlib
import logging
import os
import shutil
import sqlite3
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import StoreError
from ..files import replacing
from . import scrubbing
from .faults import damaged, explained, refuse_foreign
from .migrations import FORMAT, migrate, pragma

log = logging.getLogger(__name__)

BACKUP_OF = "backup of"

# Long enough for another process to compact the largest store on an SD card.
_BUSY_S = 120
# A larger file is not read to its end each time it is opened.
_CHECKED_WHOLE_BYTES = 32 << 20


def new_id() -> str:
    return uuid.uuid4().hex


def _private_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """An unnamed database is a private file, which is gone even if the process is killed."""
    copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    with closing(db):
        db.backup(copy)
    return copy


def _make_backup(copy: sqlite3.Connection, place: str) -> None:
    """Without the pictures of visits, which nothing would erase there when their time is over."""
    copy.execute("PRAGMA secure_delete=ON")
    with copy:
        copy.execute("REPLACE INTO settings VALUES (?, ?)", (BACKUP_OF, place))
        had_pictures = copy.execute("DELETE FROM visit_pictures").rowcount
        cleared = "picture_bytes=NULL, doubted=NULL, suspects=NULL"
        copy.execute(f"UPDATE visits SET {cleared} WHERE picture_bytes NOTNULL")
    if had_pictures:
        copy.execute("VACUUM")


class Database:
    """One connection, which any thread may use, one at a time.

    An older format is migrated. Without `upgrade`, or the right to write, a private copy is.
    """

    def __init__(self, path: Path, create: bool, upgrade: bool = True) -> None:
        self.path, self._upgrade = path, upgrade
        self.is_copy = False
        self.place = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
        self._lock = threading.RLock()
        self._erasing = False
        # A kill leaves such a folder behind, so each erasure looks for them.
        self._copy_prefix = f".{path.name}.copy-"
        with explained(self.path):
            self._prepare(create)
            self._db = self._connect()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """One consistent view. Inside another block, the same view as that one."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing, and on the disk once the outermost block ends."""
        return self._transaction("BEGIN IMMEDIATE")

    def scrub_after(self, *tables: str) -> None:
        """Leave no trace of what this transaction deletes from these tables."""
        scrubbing.note_due(self._db, tables)
        self._erasing = True

    def finish_erasing(self) -> None:
        """If it fails, it waits for another time. The rows are gone and zeroed all the same."""
        with self._lock, explained(self.path):
            if self.is_copy or not scrubbing.due(self._db):
                return
            for unfinished in self.path.parent.glob(f"{glob.escape(self._copy_prefix)}*"):
                shutil.rmtree(unfinished, ignore_errors=True)
            try:
                scrubbing.scrub(self._db)
            except sqlite3.DatabaseError as error:
                log.warning(
                    "%s may still hold traces of what was erased (%s). Each start tries again to "
                    "remove them; 'edge-fewshot doctor' checks the file and its free space.",
                    self.path,
                    error,
                )

    def check(self) -> None:
        """Read the whole file, and raise an error if it is damaged."""
        with self.reading() as db:
            self._check(db, "1")

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy, readable only by its owner."""
        self.check()  # or damage would replace a sound copy
        with (
            self._lock,
            explained(target),
            replacing(target, 0o600) as part,
            closing(sqlite3.connect(part)) as copy,
        ):
            self._db.backup(copy)
            _make_backup(copy, self.place)
            # SQLite would take it for the new file's, and play it back.
            Path(f"{target}-journal").unlink(missing_ok=True)

    def detach(self) -> None:
        """Go on with a private copy, which holds no lock on the file and cannot be written."""
        with self._lock, explained(self.path):
            self._db, self.is_copy = _private_copy(self._db), True
            self._db.execute("PRAGMA query_only=ON")

    def overwrite_with(self, source: "Database") -> None:
        """In one transaction, which other programs that have it open see like any other."""
        with self._lock, explained(self.path):
            source._db.backup(self._db)

    def open_copy(self) -> BinaryIO:
        """A copy that has no name, and is gone once it is closed."""
        beside = tempfile.TemporaryDirectory("", self._copy_prefix, self.path.parent, True)
        with self._lock, beside as folder:
            self.copy_to(Path(folder, "copy.db"))
            # Windows cannot delete an open file, but does so on closing when asked.
            flags = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_TEMPORARY", 0)
            return os.fdopen(os.open(Path(folder, "copy.db"), flags), "rb")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self.path):
            if self._db.in_transaction:
                yield self._db
                return
            self._follow_replacement()
            self._erasing = False
            self._db.execute(begin)
            try:
                yield self._db
                self._db.commit()
            finally:
                self._db.rollback()
            if self._erasing:
                self.finish_erasing()

    def _follow_replacement(self) -> None:
        """A backup that was moved into the store's place is the store from then on."""
        if not self.path.exists():
            raise StoreError(f"{self.path} has been moved or deleted. Put it back, or start again.")
        if self.path.stat().st_ino != self._inode:
            replacement = self._connect()
            self._db.close()
            self._db = replacement

    def _prepare(self, create: bool) -> None:
        if self.path.is_dir():
            raise StoreError(f"{self.path} is a folder. Name a file, such as {self.path}/store.db.")
        if not self.path.exists():
            if not create:
                raise StoreError(
                    f"There is no store at {self.path}. Check the path, or enrol something first."
                )
            self.path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))

    def _connect(self) -> sqlite3.Connection:
        refuse_foreign(self.path)
        db = sqlite3.connect(self.path, _BUSY_S, isolation_level=None, check_same_thread=False)
        try:
            # The default rollback journal is gone after each commit. A write-ahead log would
            # keep deleted data beside the store. EXTRA also syncs the journal's removal.
            db.executescript(
                "PRAGMA secure_delete=ON; PRAGMA synchronous=EXTRA; PRAGMA trusted_schema=OFF"
            )
            db = self._in_newest_format(db)
            db.execute("PRAGMA foreign_keys=ON")
        except BaseException:
            db.close()
            raise
        self._inode = self.path.stat().st_ino
        return db

    def _in_newest_format(self, db: sqlite3.Connection) -> sqlite3.Connection:
        version, self.is_copy = pragma(db, "user_version"), False
        if version > FORMAT:
            raise StoreError(f"{self.path} was written by a newer edge-fewshot. Upgrade this one.")
        whole = self.path.stat().st_size <= _CHECKED_WHOLE_BYTES or version < FORMAT
        for part in ["1"] if whole else ["settings", "classes", "listed", "snaps", "clusters"]:
            self._check(db, part)
        if version == FORMAT:
            return db
        if not version and self._upgrade:
            self.path.chmod(0o600)
        writable = all(os.access(path, os.W_OK) for path in (self.path, self.path.resolve().parent))
        self.is_copy = not (self._upgrade and writable)
        if self.is_copy:
            db = _private_copy(db)
        migrate(db)
        db.execute(f"PRAGMA query_only={self.is_copy}")
        return db

    def _check(self, db: sqlite3.Connection, part: str) -> None:
        """`part` is a table, or the number 1 for the whole file."""
        if db.execute(f"PRAGMA quick_check({part})").fetchone() != ("ok",):
            raise damaged(self.path)
