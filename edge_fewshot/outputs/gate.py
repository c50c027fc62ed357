"""A pin that pulses as chosen classes reach a sorting gate."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from ..camera import Frame, NoFrame
from ..errors import InputError
from ..gallery.records import ClassInfo
from ..labels import label_key
from ..live.loop import Live
from ..pins import claimed
from ..tracking.events import Event

log = logging.getLogger(__name__)

UNKNOWN = "unknown"


@dataclass
class _Visit:
    class_id: str | None
    timed: bool = False
    missed: bool = False
    """Its time came while it was not one of the chosen."""


class Gate:
    """The delay counts from a fixed place, and the name is looked at only once it is over."""

    def __init__(
        self,
        live: Live,
        pin: int,
        names: Sequence[str],
        delay_s: float,
        pulse_s: float,
        active_low: bool = False,
    ) -> None:
        self._live, self._names, self._delay_s, self._pulse_s = live, names, delay_s, pulse_s
        self._ids: dict[str, str] = {}
        for name in names:
            if not (self._meant(name) or label_key(name) == UNKNOWN):
                log.warning("No class is called '%s' yet, so it does not open the gate.", name)
        self._stack, self._lock = ExitStack(), threading.Lock()
        self.pin = self._stack.enter_context(
            claimed("OutputDevice", pin, active_high=not active_low)
        )
        self._visits: dict[str, _Visit] = {}
        self._threads: list[threading.Thread] = []
        self._pulses, self._warned = 0, False
        live.news.on_visit.append(self._note)
        live.on_step.append(self._watch)

    def close(self) -> None:
        """What is still on its way to the gate gets its pulse."""
        for thread in self._threads:
            thread.join()
        self._stack.close()

    def _note(self, event: Event) -> None:
        if event.visit and event.kind == "arrived":
            self._visits[event.visit] = _Visit(event.class_id)
        if not (event.visit and (visit := self._visits.get(event.visit))):
            return
        with self._lock:
            visit.class_id = event.class_id
            late = visit.missed and self._chosen(visit)
            visit.missed &= not late
        if late and not self._delay_s:
            self._start(visit, 0)
        elif late and not self._warned:
            # By now something else would be at the gate.
            self._warned = True
            log.warning(
                "Something was named after it had passed the gate. Move the gate further on."
            )
        if event.kind == "left":
            del self._visits[event.visit]
            if not visit.timed:
                self._start(visit, self._delay_s)

    def _watch(self, frame: Frame | NoFrame) -> None:
        camera = self._live.camera
        for seen in self._live.subjects:
            visit = self._visits.get(seen.visit or "")
            if visit and not visit.timed and seen.at_middle_s is not None:
                now_s = camera.now_s if camera and camera.paced else frame.time_s
                self._start(visit, seen.at_middle_s + self._delay_s - now_s)

    def _start(self, visit: _Visit, after_s: float) -> None:
        visit.timed = True
        timer = threading.Timer(max(0, after_s), self._pulse, [visit])
        self._threads = [*(thread for thread in self._threads if thread.is_alive()), timer]
        timer.start()

    def _pulse(self, visit: _Visit) -> None:
        """Pulses that overlap make one longer one."""
        with self._lock:
            visit.missed = not self._chosen(visit)
            if visit.missed:
                return
            self._pulses += 1
            self.pin.on()
        time.sleep(self._pulse_s)
        with self._lock:
            self._pulses -= 1
            if not self._pulses:
                self.pin.off()

    def _chosen(self, visit: _Visit) -> bool:
        known = self._live.roster.get(visit.class_id)
        return any(self._means(name, known) for name in self._names) if self._names else bool(known)

    def _means(self, name: str, known: ClassInfo | None) -> bool:
        with suppress(InputError):  # it has become ambiguous
            meant = self._meant(name)
            return meant == known if meant else not known and label_key(name) == UNKNOWN
        return False

    def _meant(self, name: str) -> ClassInfo | None:
        """A name goes on meaning its class after a rename."""
        roster = self._live.roster
        if known := roster.get(self._ids.get(name)) or roster.meant(name):
            self._ids[name] = known.id
        return known
