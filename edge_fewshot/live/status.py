"""What every display shows, as one value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..finders.subject import Subject
from ..gallery.records import Candidate, ClassInfo
from ..gallery.verdict import Observation
from ..images import Box, Picture

KEYS = {
    "Space": "enrol",
    "1–9": "add snaps",
    "w": "wrong answer",
    "u": "undo",
    "r": "redo",
    "b": "relearn scene",
    "q": "quit",
}
PICK_KEYS = ("a", "s", "d")
"""One for each class that is offered."""


@dataclass(frozen=True)
class InView:
    track: int | None
    """None until there is a verdict."""
    box: Box | None
    """None while it cannot be seen, so that its name is never drawn on whoever held it."""
    label: str | None
    nearest: ClassInfo | None
    similarity: float
    marked: bool
    """Whether the keys act on this one."""
    observation: Observation | None
    sighting: Subject | None
    """The latest observation, and the subject as it was then."""

    @property
    def caption(self) -> str:
        return self.label or ("unknown" if self.track else "…")


@dataclass(frozen=True)
class Prompt:
    """A question that waits for a line of text. While there is one, keys are text."""

    question: str
    default: str
    page: str | None = None
    """The browser's page that it is asked of, if any is."""


@dataclass(frozen=True)
class Status:
    subjects: Sequence[InView] = ()
    """The most prominent first."""
    classes: Sequence[ClassInfo] = ()
    prompt: Prompt | None = None
    message: str = ""
    """Coaching, or the outcome of the last key."""
    busy: bool = False
    """Snaps are being taken or saved."""
    problem: str | None = None
    """Why there is no picture."""
    snaps: Sequence[Picture] = ()
    """Those that are being taken, or that the message is about."""
    coaching: bool = False
    """The message is advice on the snaps that are being taken."""
    offered: Mapping[str, Candidate] = field(default_factory=dict)
    """What the marked subject could be, by the key that picks each."""
    of_people: bool = False
    """Guesses at who someone is are for the console alone."""

    @property
    def choices(self) -> list[tuple[str, Candidate]]:
        """What the window and the terminal offer, with the keys."""
        return [] if self.of_people else [*self.offered.items()]

    @property
    def headline(self) -> str:
        if self.problem:
            return "No camera"
        return ", ".join(subject.caption for subject in self.subjects) or "Nothing in view"
