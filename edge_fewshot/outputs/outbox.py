"""Handing events to a receiver in order, without ever making recognition wait."""

import logging
import math
import threading
import time
from collections.abc import Callable

from ..tracking.events import Event
from .backlog import Backlog

log = logging.getLogger(__name__)

# The wait before a retry doubles from this.
_FIRST_RETRY_S = 0.25
# A receiver that is back gets its events within this long.
_LONGEST_RETRY_S = 3.0
# Closing gives up on a receiver that takes longer than this for one event.
_CLOSING_S = 3.0
# Closing ends after this long even if events still get through, unless it is `patient`.
_CLOSED_BY_S = 20.0


class NotDeliveredError(Exception):
    """Try again later. The message says why, and holds no secret; or is empty if that is known."""


class Outbox:
    def __init__(
        self,
        name: str,
        deliver: Callable[[Event], None],
        backlog: Backlog | None = None,
        closing_s: float = _CLOSING_S,
    ) -> None:
        self.patient = False
        """Whether closing goes on for as long as events get through."""
        self.closing_s = closing_s
        self.closed = threading.Event()
        self._name, self._deliver = name, deliver
        self._waiting = Backlog() if backlog is None else backlog
        self._changed, self._hurry = threading.Condition(), threading.Event()
        self._full = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def put(self, event: Event) -> None:
        with self._changed:
            if self.closed.is_set():
                return
            if len(self._waiting) >= (most := self._waiting.most):
                self._waiting.remove(self._waiting.first()[0])
                if not self._full:
                    log.warning("%s is %d events behind. Dropping the oldest.", self._name, most)
                self._full = True
            self._waiting.add(event)
            self._changed.notify_all()

    def close(self) -> None:
        self._hurry.set()
        with self._changed:
            deadline = math.inf if self.patient else time.monotonic() + _CLOSED_BY_S
            while len(self._waiting) and self._changed.wait(
                min(self.closing_s, deadline - time.monotonic())
            ):
                pass
            kept = self._waiting.on_disk
            for count, fate in (
                (kept, "kept for the next run"),
                (len(self._waiting) - kept, "lost"),
            ):
                if count:
                    log.warning("%s did not get %d events. They are %s.", self._name, count, fate)
            self.closed.set()
            self._waiting.close()
            self._changed.notify_all()

    def _run(self) -> None:
        retry_s = 0.0
        while not self.closed.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self.closed.is_set() or len(self._waiting))
                if self.closed.is_set():
                    return
                number, event = self._waiting.first()
            if event and not self._delivered(event, warn=not retry_s):
                retry_s = min(max(2 * retry_s, _FIRST_RETRY_S), _LONGEST_RETRY_S)
                if self._hurry.wait(retry_s):
                    self.closed.wait(_FIRST_RETRY_S)
                continue
            with self._changed:
                if not self.closed.is_set():
                    self._waiting.remove(number)
                retry_s, self._full = 0, self._full and bool(len(self._waiting))
                self._changed.notify_all()

    def _delivered(self, event: Event, warn: bool) -> bool:
        try:
            self._deliver(event)
        except NotDeliveredError as error:
            if warn and str(error):
                log.warning("%s: %s Events are kept until it is back.", self._name, error)
            return False
        except Exception as error:  # or all later events would wait for ever
            if not self.closed.is_set():
                log.warning("%s: an event was dropped (%s).", self._name, type(error).__name__)
        return True
