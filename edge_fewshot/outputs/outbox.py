"""Handing events to a receiver in order, without ever making recognition wait."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from ..tracking.events import Event

log = logging.getLogger(__name__)

MOST_WAITING = 10_000
"""Beyond this many, the oldest is dropped."""

_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 10.0
# On closing, it goes on for as long as each event gets through within the first time, up to
# the second.
_CLOSING_S, _CLOSED_BY_S = 3.0, 20.0


class NotDeliveredError(Exception):
    """Try again later. The message says why, and holds no secret."""


class Outbox:
    def __init__(
        self, name: str, deliver: Callable[[Event], None], closing_s: float = _CLOSING_S
    ) -> None:
        self.patient = False
        """Whether closing goes on for as long as events get through."""
        self._closing_s = closing_s
        self.closing = threading.Event()
        self._name, self._deliver = name, deliver
        self._waiting: deque[Event] = deque(maxlen=MOST_WAITING)
        self._changed = threading.Condition()
        self._unsent = 0
        self._full = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def put(self, event: Event) -> None:
        with self._changed:
            if len(self._waiting) < MOST_WAITING:
                self._unsent += 1
            elif not self._full:
                self._full = True
                log.warning(
                    "%s is %d events behind. Dropping the oldest.", self._name, MOST_WAITING
                )
            self._waiting.append(event)
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            deadline = math.inf if self.patient else time.monotonic() + _CLOSED_BY_S
            while self._unsent and self._changed.wait(
                min(self._closing_s, deadline - time.monotonic())
            ):
                pass
            if self._unsent:
                log.warning("%s did not get the last %d events.", self._name, self._unsent)
            self.closing.set()
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self.closing.is_set())
                if self.closing.is_set():
                    return
                event = self._waiting.popleft()
            self._insist(event)
            with self._changed:
                self._unsent -= 1
                self._full &= bool(self._waiting)
                self._changed.notify_all()

    def _insist(self, event: Event) -> None:
        retry_s = _FIRST_RETRY_S
        while not self.closing.is_set():
            try:
                self._deliver(event)
                return
            except NotDeliveredError as error:
                if retry_s == _FIRST_RETRY_S:
                    log.warning("%s: %s Events are kept until it is back.", self._name, error)
            except Exception as error:  # or all later events would wait for ever
                log.warning("%s: an event was dropped (%s).", self._name, type(error).__name__)
                return
            self.closing.wait(retry_s)
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
