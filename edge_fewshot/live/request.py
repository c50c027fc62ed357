"""A key that has been pressed and not yet saved, and what the answers to its question mean."""

from dataclasses import dataclass, replace

from ..enrolment.capture import SnapCapture
from ..enrolment.commands import ById, Teach
from ..enrolment.editor import Done
from ..finders.base import Knowledge
from ..labels import clean_label, label_key
from ..tracking.track import Track
from .naming import free_name, labelled, misspelt
from .senders import Sender
from .status import Prompt

_OF_THE_MIDDLE = (
    "Nothing was boxed, so they show the middle of the picture, with whatever and whoever is "
    "there. If that is not what you meant, undo it."
)


@dataclass(eq=False)
class Request:
    sender: Sender
    command: Teach
    capture: SnapCapture | None = None
    track: Track | None = None
    prompt: Prompt | None = None
    doubted: str | None = None
    """The key of a label that was asked about. Typing it again confirms it."""
    of_a_person: bool = False
    asked_s: float | None = None

    @property
    def class_id(self) -> str | None:
        """If it was for a particular class."""
        return self.command.target.id if isinstance(self.command.target, ById) else None

    @property
    def capturing(self) -> SnapCapture | None:
        """Its capture, while that still takes snaps."""
        return self.capture if self.capture and not self.capture.done else None

    def answer(self, text: str, known: Knowledge) -> str | None:
        """Returns what to say, if it has to ask again."""
        assert self.prompt
        typed, command = bool(text.strip()), self.command
        label = clean_label(text if typed else self.prompt.default)
        if typed and (meant := known.gallery.roster.meant(label)):
            label = meant.label
        confirmed = label_key(label) == self.doubted
        if command.mistaken and typed and not confirmed and (like := misspelt(label, known)):
            self.prompt = Prompt("Right name", like, self.prompt.page)
            self.doubted, self.of_a_person = label_key(label), False
            return (
                f"There is no '{label}'. Leave it empty for '{like}', or type '{label}' again to "
                "start a new class."
            )
        # A default name is meant to be a new class, even if another has got it meanwhile.
        new = not typed and (command.numbered or self.of_a_person)
        # One that was offered may have been renamed or forgotten since.
        offered = not typed and bool(self.doubted) and not new
        command = replace(command, same_person=confirmed and self.of_a_person, create=not offered)
        self.command, self.prompt = labelled(command, label, new), None
        return None

    def ask_again(self, known: Knowledge) -> bool:
        """After its faces were refused as another person's. False if nobody could answer."""
        target, own = self.command.target, known.gallery.roster.get(self.class_id)
        label = target if isinstance(target, str) else own.label if own else None
        if not (label and self.sender.answers):
            return False
        self.prompt = Prompt("Name", free_name(known), self.sender.page)
        self.doubted, self.of_a_person, self.asked_s = label_key(label), True, None
        return True

    def outcome(self, done: Done) -> str:
        middle = bool(self.capture and self.capture.middle)
        warnings = done.enrolment.warnings if done.enrolment else ()
        return " ".join((done.text, *[_OF_THE_MIDDLE] * middle, *warnings))
