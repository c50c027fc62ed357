"""Keeping an expiry right that was given as a span while the clock was still wrong.

A Pi boots with the time at which it was last on, and jumps ahead once it has a network. A visitor
who was enrolled for eight hours before the jump must not be erased by it.
"""

import json
import sqlite3
import time
from dataclasses import astuple, dataclass
from pathlib import Path

TIMESYNC = Path("/run/systemd/timesync")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# A clock that has moved by more than this against the time since the boot has jumped.
_DRIFT_S = 2


def _is_unset() -> bool:
    """Only systemd-timesyncd is asked. Any other jump may be real time that has passed."""
    return TIMESYNC.is_dir() and not (TIMESYNC / "synchronized").exists() and _BOOT_ID.exists()


@dataclass(frozen=True)
class _Span:
    boot: str
    booted: float
    """When that boot was, by the clock as it stood."""
    expires: float


def _this_boot() -> tuple[str, float]:
    return _BOOT_ID.read_text("ascii"), time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def note_span(db: sqlite3.Connection, class_id: str, expires: float) -> None:
    if _is_unset():
        span = json.dumps(astuple(_Span(*_this_boot(), expires)))
        db.execute("REPLACE INTO settings VALUES ('span ' || ?, ?)", (class_id, span))


def outdated_spans(db: sqlite3.Connection) -> dict[str, float | None]:
    """The notes that are done with, by class id, each with the true expiry if that differs."""
    rows = db.execute(
        "SELECT substr(name, 6), value, expires FROM settings"
        " LEFT JOIN classes ON id = substr(name, 6) WHERE name GLOB 'span *'"
    ).fetchall()
    if not rows:
        return {}
    unset = _is_unset()
    boot, booted = _this_boot() if _BOOT_ID.exists() else ("", 0.0)
    found: dict[str, float | None] = {}
    for class_id, noted, expires in rows:
        span = _Span(*json.loads(noted))
        current = span.boot == boot and span.expires == expires
        if current and abs(booted - span.booted) > _DRIFT_S:
            found[class_id] = expires + booted - span.booted
        elif not (current and unset):
            found[class_id] = None
    return found


def drop_span(db: sqlite3.Connection, class_id: str) -> None:
    db.execute("DELETE FROM settings WHERE name = 'span ' || ?", (class_id,))
