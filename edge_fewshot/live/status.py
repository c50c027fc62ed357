"""What every display shows, as one value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..finders.subject import Subject
from ..gallery.records import Candidate, ClassInfo
from ..gallery.verdict import Observation
from ..images import Box, Picture
from ..tracking.track import Track
from .totals import Totals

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
ASKING_KEYS = (" ", "e", "w")
"""After these comes a name."""
KEYS_WITHOUT_CAMERA = ("u", "r", "z")
"""Undo, redo and reset need nothing to be in view."""
MOST_NUMBERED = 9
"""The first classes have the keys 1 to 9."""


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
    whole: bool = False
    """Whether that was surely it, with none of it out of the picture."""
    visit: str | None = None
    at_middle_s: float | None = None
    """When it passed the middle of what is watched, or else came to rest."""

    @classmethod
    def of(cls, track: Track, seen: bool, marked: bool) -> "InView":
        verdict = track.evidence.verdict
        return cls(
            track.number,
            track.motion.box if seen else None,
            verdict.label,
            verdict.nearest,
            verdict.similarity,
            marked,
            track.latest,
            track.observed,
            track.observed_whole,
            track.visit if track.number else None,
            track.at_middle_s,
        )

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
    totals: Totals = field(default_factory=Totals)
    waiting: int = 0
    """How many products of the catalogue have no snaps yet."""
    next_up: ClassInfo | None = None
    """The product that Space teaches, without asking for a name."""
    ended: bool = False
    """The source was a recording, and is over."""

    @property
    def numbered(self) -> Sequence[ClassInfo]:
        """The classes to which a digit adds snaps."""
        return self.classes[:MOST_NUMBERED]

    @property
    def lineup(self) -> str:
        """What the window and the terminal say of the catalogue."""
        if self.next_up:
            return (
                f"Teach next: {self.next_up.label}.  Show it and press Space.  "
                f"[n] skip  [t] stop  ({self.waiting} waiting)"
            )
        return f"[t] teach the catalogue ({self.waiting} waiting)" if self.waiting else ""

    @property
    def choices(self) -> list[tuple[str, Candidate]]:
        """What the window and the terminal offer, with the keys."""
        return [] if self.of_people else [*self.offered.items()]

    @property
    def headline(self) -> str:
        if self.ended:
            return "The recording has ended"
        if self.problem:
            return "No camera"
        return ", ".join(subject.caption for subject in self.subjects) or "Nothing in view"
