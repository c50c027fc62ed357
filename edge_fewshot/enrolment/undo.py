"""The changes that this program has made, to take back and to make again.

They are kept in memory only, so that what has been undone leaves no trace in the store.
"""

import threading
import time
from dataclasses import dataclass, replace

from ..errors import InputError
from ..store.changes import Change
from ..store.editing import erase_expired
from ..store.reverting import revert
from ..store.store import Store

_MOST_STEPS = 50
_KEPT_S = 600.0


@dataclass(frozen=True)
class _Step:
    id: str
    what: str
    change: Change | None
    identity: str | None
    at: float


class UndoStack:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.lock = threading.RLock()
        """Held from making a change until it has been pushed."""
        self._done: list[_Step] = []
        self._undone: list[_Step] = []
        self.taken_back: set[str] = set()
        """The ids of the changes that stand undone."""

    def push(self, what: str, change: Change | None = None) -> None:
        """`what` goes on from "Undid". Without a change, it is something that cannot be undone."""
        if change and not change.happened:
            return
        identity = self._store.setting("identity")
        step = _Step(change.id if change else "", what, change, identity, time.monotonic())
        with self.lock:
            self._done, self._undone = [*self._done, step][-_MOST_STEPS:], []

    def prune(self, erased: set[str]) -> None:
        """Let go of old steps, and of the names and pictures of classes that have been erased."""
        if not self.lock.acquire(blocking=False):
            return
        since = time.monotonic() - _KEPT_S
        for steps in (self._done, self._undone):
            steps[:] = [
                replace(step, what="a change to a class that has been erased", change=None)
                if step.change and not erased.isdisjoint(step.change.after.classes)
                else step
                for step in steps
                if step.at > since
            ]
        self.lock.release()

    def take(self, redo: bool, cause: str) -> str:
        """Undo or redo one change, and say which. A refusal uses its step up."""
        verb, past = ("redo", "Redid") if redo else ("undo", "Undid")
        with self.lock:
            self.prune(set())
            steps, others = (self._undone, self._done) if redo else (self._done, self._undone)
            if not steps:
                raise InputError(
                    f"There is nothing to {verb}. Only this program's last ten minutes can be."
                )
            step = steps[-1]
            more = f" Another {verb} goes on to the change before it." * (
                len(steps) > 1 and not redo
            )
            erase_expired(self._store)
            try:
                reverted = self._revert(step, redo, cause)
            except InputError as error:
                steps.pop()
                raise InputError(f"Nothing was changed. {error}{more}") from error
            others.append(replace(steps.pop(), change=reverted, at=time.monotonic()))
            self.taken_back ^= {step.id}
        return f"{past} {step.what}."

    def _revert(self, step: _Step, redo: bool, cause: str) -> Change:
        if not step.change:
            raise InputError(f"The last change was {step.what}, which cannot be taken back.")
        with self._store.writing():
            if step.identity != self._store.setting("identity"):
                raise InputError("The store has changed to another model since.")
            return revert(self._store, step.change, "redo" if redo else "undo", cause)
