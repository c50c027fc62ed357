"""Leaving out the visits of a class that has only just been reported."""

import math
from dataclasses import replace

from ..tracking.events import Event


class Cooldown:
    """A class is reported again once it has been away for the span."""

    def __init__(self, span_s: float) -> None:
        self._span_s = span_s
        self._left_s: dict[str, float] = {}
        self._present: dict[str, str | None] = {}
        """Classes by open visit."""
        self._reported: set[str] = set()

    def passed(self, event: Event) -> Event | None:
        """A visit that is reported at all still gets one `arrived` and one `left`."""
        if not (self._span_s and (visit := event.visit)):
            return event
        self._present.pop(visit, None)
        reported = visit in self._reported
        if event.kind == "left":
            self._reported.discard(visit)
            self._left_s |= {event.class_id: event.time_s} if event.class_id else {}
            return event if reported else None
        cooling = event.class_id and (
            event.class_id in self._present.values()
            or event.time_s - self._left_s.get(event.class_id, -math.inf) < self._span_s
        )
        self._present[visit] = event.class_id
        if cooling:
            return None
        self._reported.add(visit)
        return event if reported else replace(event, kind="arrived")
