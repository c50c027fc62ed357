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
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from ..gallery.records import Candidate
from ..images import Box
from ..tracking.events import Event

log = logging.getLogger(__name__)

# What waits for a receiver that no run has used for this long is dropped.
_FORSAKEN_S = 30 * 86_400
# A power cut loses the events of at most this long.
_SYNC_S = 0.25


class Backlog:
    """In memory. Events are numbered as they come. Its user does the locking."""

    most = 10_000
    lasting = False

    def __init__(self) -> None:
        self._events: deque[tuple[int, Event]] = deque()
        self._numbers = itertools.count()

    def __len__(self) -> int:
        return len(self._events)

    def add(self, event: Event) -> None:
        self._events.append((next(self._numbers), event))

    def first(self) -> tuple[int, Event]:
        return self._events[0]

    def remove(self, number: int) -> None:
        """The first, if that is still it."""
        if self._events and self._events[0][0] == number:
            self._events.popleft()

    def close(self) -> None:
        self._events.clear()


class DiskBacklog(Backlog):
    """It holds ids and no names, which are looked up as an event is sent. What the disk has no room
    for waits in memory, behind the rest.
    """

    most = 100_000
    lasting = True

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
        _drop_forsaken(folder, self._path)
        self._count: int = self._db.execute("SELECT count(*) FROM events").fetchone()[0]
        self._taken = 0
        self._changed, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_synced, daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return self._count + super().__len__()

    def add(self, event: Event) -> None:
        if not super().__len__():
            with suppress(sqlite3.Error):
                self._db.execute("INSERT INTO events (event) VALUES (?)", (_stripped(event),))
                self._count += 1
                self._changed.set()
                return
            log.warning("Events cannot be written to %s, and wait in memory.", self._path.parent)
        super().add(event)

    def first(self) -> tuple[int, Event]:
        """Those on disk have negative numbers."""
        if not self._count:
            return super().first()
        query = "SELECT id, event FROM events WHERE id > ? ORDER BY id LIMIT 1"
        number, text = self._db.execute(query, (self._taken,)).fetchone()
        return -number, _restored(text)

    def remove(self, number: int) -> None:
        if number >= 0:
            super().remove(number)
        elif -number > self._taken:
            self._taken, self._count = -number, self._count - 1
            with suppress(sqlite3.Error):  # it is then sent again after a restart
                self._db.execute("DELETE FROM events WHERE id <= ?", (self._taken,))
            self._changed.set()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._thread.join()
        self._db.close()
        if not self._count:
            self._path.unlink(missing_ok=True)
        self._lock.release()

    def _keep_synced(self) -> None:
        """A commit survives a kill at once. This is the slow part, which a power cut needs."""
        with closing(sqlite3.connect(self._path)) as db:
            while self._changed.wait() and not self._closed.is_set():
                self._changed.clear()
                with suppress(sqlite3.Error):
                    db.execute("PRAGMA wal_checkpoint(PASSIVE)")
                self._closed.wait(_SYNC_S)


def on_disk(store: Path, receiver: str) -> Backlog:
    """Beside that store; or in memory, if nothing can be written there."""
    folder = store.with_name(f"{store.name}.outbox")
    try:
        return DiskBacklog(folder, receiver)
    except (OSError, sqlite3.Error) as error:
        log.warning("Events wait in memory only: %s cannot be used (%s).", folder, error)
        return Backlog()


def _opened(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.executescript(
        "PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
        "PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit=1000000; PRAGMA secure_delete=ON;"
        "CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT)"
    )
    os.utime(path)
    return db


def _drop_forsaken(folder: Path, own: Path) -> None:
    for lock in folder.glob("*.lock"):
        path = lock.with_suffix("")
        with suppress(OSError, Timeout):
            if path != own and path.stat().st_mtime < time.time() - _FORSAKEN_S:
                with FileLock(lock, timeout=0):
                    for suffix in ("", "-wal", "-shm"):
                        Path(f"{path}{suffix}").unlink(missing_ok=True)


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
