"""Where events wait for a receiver: in memory, or in a file that outlasts the program."""

import hashlib
import itertools
import json
import logging
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from ..gallery.records import Candidate
from ..images import Box
from ..tracking.events import Event

log = logging.getLogger(__name__)

# What waits for a receiver that no run has used for this long is dropped.
_ABANDONED_S = 30 * 86_400
# A power cut loses the events of at most this long.
_SYNC_S = 0.25


class Backlog:
    """In memory. Events are numbered as they come. Its user does the locking."""

    most = 10_000
    on_disk = 0
    """How many of them will outlast the program."""

    def __init__(self) -> None:
        self._events: deque[tuple[int, Event]] = deque()
        self._numbers = itertools.count()

    def __len__(self) -> int:
        return len(self._events)

    def add(self, event: Event) -> None:
        self._events.append((next(self._numbers), event))

    def first(self) -> tuple[int, Event | None]:
        """Without the event, if that is damaged or gone."""
        return self._events[0] if self._events else (0, None)

    def remove(self, number: int) -> None:
        """Remove the first event, if it still has that number."""
        if self._events and self._events[0][0] == number:
            self._events.popleft()

    def close(self) -> None:
        self._events.clear()


class DiskBacklog(Backlog):
    """It holds ids and no names, which are looked up as an event is sent. What the disk has no room
    for waits in memory, behind the rest.
    """

    most = 100_000

    def __init__(self, folder: Path, receiver: str) -> None:
        super().__init__()
        folder.mkdir(0o700, exist_ok=True)
        name = hashlib.sha256(receiver.encode(errors="replace")).hexdigest()[:16]
        # Several cameras may share a store and a receiver.
        for slot in itertools.count():
            self._path = folder / f"{name}-{slot}"
            self._lock = FileLock(folder / f"{name}-{slot}.lock", thread_local=False)
            with suppress(Timeout):
                self._lock.acquire(blocking=False)
                break
        self._db = _opened(self._path)
        self._adopt(folder.glob(f"{name}-*.lock"))
        _drop_abandoned(folder, self._path)
        self.on_disk = self._db.execute("SELECT count(*) FROM events").fetchone()[0]
        self._taken, self._damaged = 0, False
        self._changed, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_synced, daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return self.on_disk + super().__len__()

    def add(self, event: Event) -> None:
        if not (super().__len__() or self._damaged):
            with suppress(sqlite3.Error):
                self._db.execute("INSERT INTO events (event) VALUES (?)", (_stripped(event),))
                self.on_disk += 1
                self._changed.set()
                return
            log.warning("Events cannot be written to %s, and wait in memory.", self._path.parent)
        super().add(event)

    def first(self) -> tuple[int, Event | None]:
        """Those on disk have negative numbers."""
        if not self.on_disk:
            return super().first()
        query = "SELECT id, event FROM events WHERE id > ? ORDER BY id LIMIT 1"
        try:
            number, text = self._db.execute(query, (self._taken,)).fetchone()
        except (sqlite3.Error, TypeError):
            log.warning("%s is damaged. Its %d events are lost.", self._path, self.on_disk)
            self.on_disk, self._damaged = 0, True
            return super().first()
        try:
            return -number, _restored(text)
        except (ValueError, TypeError, KeyError):
            log.warning("An event in %s is damaged, and is left out.", self._path)
            return -number, None

    def remove(self, number: int) -> None:
        if number >= 0:
            super().remove(number)
        elif -number > self._taken:
            self._taken, self.on_disk = -number, self.on_disk - 1
            with suppress(sqlite3.Error):  # it is then sent again after a restart
                self._db.execute("DELETE FROM events WHERE id <= ?", (self._taken,))
            self._changed.set()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._thread.join()
        self._db.close()
        if not self.on_disk:
            _delete(self._path)
        self._lock.release()

    def _adopt(self, locks: Iterable[Path]) -> None:
        """The events that other cameras have left, which may never run again."""
        for lock in locks:
            if (path := lock.with_suffix("")) != self._path and path.exists():
                with suppress(Timeout), FileLock(lock, timeout=0):
                    with closing(_opened(path)) as theirs, self._db:
                        self._db.execute("BEGIN")
                        rows = theirs.execute("SELECT event FROM events ORDER BY id")
                        self._db.executemany("INSERT INTO events (event) VALUES (?)", rows)
                    self._db.execute("PRAGMA wal_checkpoint(FULL)")
                    _delete(path)

    def _keep_synced(self) -> None:
        """A commit survives a kill at once. This is the slow part, which a power cut needs."""
        with closing(sqlite3.connect(self._path)) as db:
            while self._changed.wait() and not self._closed.is_set():
                self._changed.clear()
                with suppress(sqlite3.Error):
                    db.execute("PRAGMA wal_checkpoint(PASSIVE)")
                self._closed.wait(_SYNC_S)


def backlog_of(store: Path, receiver: str) -> Backlog:
    """Beside that store; or in memory, if nothing can be written there."""
    folder = store.with_name(f"{store.name}.outbox")
    try:
        return DiskBacklog(folder, receiver)
    except (OSError, sqlite3.Error) as error:
        log.warning("Events wait in memory only: %s cannot be used (%s).", folder, error)
        return Backlog()


def _delete(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _opened(path: Path) -> sqlite3.Connection:
    try:
        with closing(sqlite3.connect(path)) as db:
            sound = db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.OperationalError:  # no fault of the file's
        raise
    except sqlite3.DatabaseError:
        sound = False
    if not sound:
        log.warning("%s is damaged. The events that waited in it are lost.", path)
        _delete(path)
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.executescript(
        "PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
        "PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit=1000000; PRAGMA secure_delete=ON;"
        "CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT)"
    )
    os.utime(path)
    return db


def _drop_abandoned(folder: Path, own: Path) -> None:
    for lock in folder.glob("*.lock"):
        path = lock.with_suffix("")
        with suppress(OSError, Timeout):
            if path != own and path.stat().st_mtime < time.time() - _ABANDONED_S:
                with FileLock(lock, timeout=0):
                    _delete(path)


def _stripped(event: Event) -> str:
    candidates = [(each.class_id, each.similarity) for each in event.candidates]
    fields: dict[str, object] = vars(event) | {
        "label": None,
        "details": {},
        "candidates": candidates,
    }
    return json.dumps(fields | {"at": event.at.isoformat()})


def _restored(text: str) -> Event:
    fields = json.loads(text)
    return Event(
        **fields
        | {
            "at": datetime.fromisoformat(fields["at"]),
            "box": fields["box"] and Box(*fields["box"]),
            "candidates": tuple(Candidate("", *each) for each in fields["candidates"]),
        }
    )
