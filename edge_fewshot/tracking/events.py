"""What a watched camera reports."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Literal

from ..details import Details
from ..gallery.records import Candidate
from ..images import Box
from ..times import iso
from .motion import Direction

EventKind = Literal["arrived", "identified", "left", "enrolled", "camera_lost", "camera_back"]


@dataclass(frozen=True)
class Event:
    kind: EventKind
    time_s: float
    """From the start of the source."""
    label: str | None = None
    """None for an unknown subject."""
    similarity: float | None = None
    track: int | None = None
    """The same for all the events of one visit."""
    box: Box | None = None
    """In the source's pixels."""
    at: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)
    class_id: str | None = field(default=None, compare=False, repr=False)
    """That of the class with the label."""
    candidates: tuple[Candidate, ...] = field(default=(), compare=False, repr=False)
    """Up to three classes that it could well be, best first. None are given for a person."""
    details: Details = field(default_factory=dict, compare=False, repr=False)
    """Those of the class with the label."""
    visit: str | None = field(default=None, compare=False, repr=False)
    """As `track`, but no other visit has it, in any run on any device."""
    camera: str | None = field(default=None, compare=False, repr=False)
    direction: Direction | None = field(default=None, repr=False)
    """Which way it went, if it has left and had crossed much of the picture."""
    picture: str | None = field(default=None, compare=False, repr=False)
    """The address of the visit's picture, if those are kept and a console serves them."""

    def to_json(self) -> dict[str, object]:
        """The object that `run --json`, MQTT, webhooks and the HTTP API carry."""
        return {
            "event": self.kind,
            "label": self.label,
            "similarity": self.similarity,
            "track": self.track,
            "box": self.box and list(self.box),
            "time_s": round(self.time_s, 3),
            "at": iso(self.at),
            "class_id": self.class_id if self.label else None,
            "candidates": [*map(asdict, self.candidates)],
            "details": dict(self.details),
            "visit": self.visit,
            "camera": self.camera,
            "direction": self.direction,
            "picture": self.picture,
        }
