"""Taking back recent enrolments and corrections, newest first."""

import time
from collections.abc import Callable

from ..enrolment import Enrolment
from ..gallery.store import Store

_MOST_UNDOS, _UNDO_S = 50, 600.0


class Undoable:
    """Undoing erases snaps for good, so it never reaches past a change that was made elsewhere."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._steps: list[tuple[Enrolment, float]] = []
        self._revision: str | None = None

    def make(self, change: Callable[[], Enrolment]) -> Enrolment:
        before = self._store.setting("revision")
        done = change()
        if done.snap_ids:
            with self._store.reading():
                unbroken = self._steps if before == self._revision else []
                self._steps = [*unbroken, (done, time.monotonic())][-_MOST_UNDOS:]
                self._revision = self._store.setting("revision")
        return done

    def undo(self) -> Enrolment | None:
        """What was taken back, if anything was."""
        with self._store.writing():
            if not self._steps or self._revision != self._store.setting("revision"):
                return None
            step = done, at = self._steps[-1]
            if time.monotonic() - at > _UNDO_S:
                return None
            self._store.erase_snaps(done.snap_ids)
            revision = self._store.setting("revision")
        self._steps.remove(step)
        self._revision = revision
        return done
