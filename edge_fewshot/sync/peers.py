"""What each device says of itself every few seconds."""

import json
import statistics
import time
from typing import NamedTuple

from ..live.devices import Device
from ..times import moment

EVERY_S = 10.0

_PRESENT_S = 3.5 * EVERY_S
# A device that has not been heard for this long is no longer listed.
_RETIRED_S = 180 * 86_400
CLOCK_OFF_S = 60


class Greeting(NamedTuple):
    id: str
    name: str
    run: str
    number: int
    """It rises within a run, so that one which is played again is known."""
    at: float
    digest: str
    """Of its records."""
    filling: bool
    """Whether it is sending the broker many pictures."""

    def packed(self) -> bytes:
        return json.dumps(self).encode()


class _Heard(NamedTuple):
    greeting: Greeting
    live_s: float | None
    """When, by the monotonic clock; None if the broker had merely kept it."""

    @property
    def present(self) -> bool:
        return self.live_s is not None and time.monotonic() - self.live_s < _PRESENT_S

    @property
    def its_time(self) -> float:
        return self.greeting.at + time.monotonic() - (self.live_s or 0)


class Peers:
    def __init__(self, own_id: str) -> None:
        self._own_id = own_id
        self._heard: dict[str, _Heard] = {}
        self._counts: dict[str, int] = {}

    def note(self, content: bytes, retained: bool) -> bool:
        """Returns whether that device has just turned up."""
        new = Greeting._make(json.loads(content))
        if new.id == self._own_id or new.number <= self._counts.get(new.run, -1):
            return False
        before, self._counts[new.run] = self._heard.get(new.id), new.number
        self._heard[new.id] = _Heard(new, None if retained else time.monotonic())
        return not retained and not (before and before.present and before.greeting.run == new.run)

    def group_time(self) -> float:
        """What most clocks say. Of two, it is the later: a Pi boots with an earlier one."""
        others = (heard.its_time for heard in self._heard.values() if heard.present)
        return statistics.median_high([time.time(), *others])

    def another_fills(self) -> bool:
        """Whether one that goes before this device is filling the broker."""
        earlier = (heard for i, heard in self._heard.items() if i < self._own_id)
        return any(heard.present and heard.greeting.filling for heard in earlier)

    def devices(self, digest: str) -> list[Device]:
        found, now = [], time.time()
        for heard in self._heard.values():
            _, name, _, _, at, theirs, _ = heard.greeting
            off_s = 0.0 if heard.live_s is None else heard.its_time - now
            if now - (at := min(at - off_s, now)) < _RETIRED_S:
                clock_off_s = round(off_s) if abs(off_s) > CLOCK_OFF_S else 0
                found.append(Device(name, moment(at), heard.present, theirs != digest, clock_off_s))
        return sorted(found, key=lambda device: device.name)
