"""Events to stdout, and what the keys came to and camera trouble to stderr."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..camera import Frame, NoFrame
from ..live.loop import Live
from ..tracking.events import Event
from .printing import note, say, say_json


class Reporter:
    """Without `names`, nothing that it prints can hold one."""

    def __init__(self, live: Live, as_json: bool, names: bool) -> None:
        self.through: Callable[[Callable[[], None]], None] = lambda write: write()
        self._live, self._as_json, self._names, self._message = live, as_json, names, ""
        self._next_up: str | None = None
        live.on_event.append(self._event)
        live.on_step.append(self._step)

    def _event(self, event: Event) -> None:
        if not self._names:
            event = replace(event, label=event.label and "(a name)", candidates=(), details={})
        name = event.label or ("unknown" if event.track else "")
        sure = f" ({event.similarity:.2f})" if event.label and event.track else ""
        line = f"{event.time_s:7.1f} s  {event.kind:11}  {name}{sure}".rstrip()
        try:
            self.through(
                partial(say_json, event.to_json()) if self._as_json else partial(say, line)
            )
        except BrokenPipeError:
            self._live.stop()  # as any command does whose reader has gone
            raise

    def _step(self, _: Frame | NoFrame) -> None:
        status = self._live.status
        message = "" if status.busy or status.coaching else status.message
        if not self._names:
            message = status.problem or self._live.recognizer.cache.problem
        if message and message != self._message:
            self.through(partial(note, message))
        self._message, before = message, self._next_up
        self._next_up = status.next_up.label if status.next_up else None
        if self._names and self._next_up and self._next_up != before:
            self.through(partial(note, f"Teach next: {self._next_up}"))
