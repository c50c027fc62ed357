"""What is known of the devices that this one syncs with."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ..times import iso


@dataclass(frozen=True)
class Device:
    name: str
    heard: datetime
    present: bool
    """Whether it has been heard just now."""
    behind: bool
    """Whether its classes were then other than this one's are now."""
    clock_off_s: int = 0
    """How far its clock is ahead of this one's, if that is much."""

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "heard": iso(self.heard)}


@dataclass(frozen=True)
class Synced:
    devices: Sequence[Device] = ()
    """The others."""
    working: bool = False
    """Whether it is connected, and can exchange changes."""
    behind: bool = True
    """Whether it may have changes to send or to fetch."""
    problem: str = ""

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "devices": [device.to_json() for device in self.devices]}
