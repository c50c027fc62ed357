"""From keys to commands: it takes the snaps and asks for the name, and never touches the store."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ..camera import Frame
from ..enrolment.capture import SnapCapture
from ..enrolment.commands import ById, Command, Teach, Undo
from ..enrolment.editor import Done
from ..errors import AnotherPersonError, EdgeFewshotError
from ..finders.base import Knowledge
from ..gallery.gallery import Gallery
from ..gallery.records import Candidate
from ..images import Picture
from ..labels import NONE_LABEL, clean_label, label_key
from ..tracking.track import Track
from ..tracking.tracker import Tracker
from .naming import free_name, labelled, misspelt
from .senders import Sender
from .shortlist import Shortlist
from .status import PICK_KEYS, Prompt

Send = Callable[[Command, Sender, Track | None], Future[Done]]

# `w` still reaches a subject that left this long ago.
_RECALL_S = 15.0
# A question that nobody answers would block the button for ever.
_ABANDONED_S = 120.0
# After "Nothing was enrolled", a press within this long takes the middle of the picture.
_SECOND_PRESS_S = 10.0

_OF_THE_MIDDLE = (
    "Nothing was boxed, so they show the middle of the picture, with whatever and whoever is "
    "there. If that is not what you meant, press u."
)


@dataclass
class _Request:
    """A key that has been pressed and not yet saved."""

    sender: Sender
    command: Teach
    capture: SnapCapture | None = None
    track: Track | None = None
    prompt: Prompt | None = None
    doubted: str | None = None
    """The key of a label that was asked about. Typing it again confirms it."""
    of_a_person: bool = False
    asked_s: float | None = None


class _Seen(NamedTuple):
    picture: Picture
    track: Track
    time_s: float
    gallery: Gallery


class Teacher:
    """Any thread may press keys. Each takes effect at once, so that the next is already text."""

    def __init__(self, knowledge: Callable[[], Knowledge], send: Send) -> None:
        self._knowledge, self._send = knowledge, send
        self._said: tuple[str, Sequence[Picture], float] = "", (), 0.0
        self._lock = threading.RLock()
        self._request: _Request | None = None
        self._saving = self._classes = 0
        self._last_seen: _Seen | None = None
        self._middle_until = 0.0
        self._shortlist = Shortlist()

    def say(self, text: str, snaps: Sequence[Picture] = ()) -> None:
        self._said = text, snaps, time.monotonic()

    @property
    def said(self) -> tuple[str, Sequence[Picture]]:
        """Coaching, or the last key's outcome for as long as it takes to read, with its snaps."""
        text, snaps, at = self._said
        fresh = time.monotonic() - at < 5 + len(text) / 10
        return (text, snaps) if fresh or self._request or self._saving else ("", ())

    @property
    def prompt(self) -> Prompt | None:
        request = self._request
        return request.prompt if request else None

    @property
    def capture(self) -> SnapCapture | None:
        request = self._request
        return request.capture if request else None

    @property
    def busy(self) -> bool:
        return bool(self._saving or (self._request and not self.prompt))

    @property
    def offered(self) -> dict[str, Candidate]:
        idle = not (self._request or self._saving)
        return dict(zip(PICK_KEYS, self._shortlist.offer[1], strict=False)) if idle else {}

    def pick(self, sender: Sender, class_id: str) -> bool:
        """Say that the marked subject is that class, if it is one of those offered."""
        with self._lock:
            track, offered = self._shortlist.offer[0], [c.class_id for c in self.offered.values()]
            if not (track and track.observed and class_id in offered):
                return False
            command = Teach(ById(class_id), [track.observed.picture], picked=True)
            self.say("Saving…", [track.observed.picture])
            self._submit(command, sender, _Request(sender, command, track=track))
            return True

    def enrol(self, sender: Sender, label: str | None = None) -> None:
        """Take snaps. Without a label, ask for one if someone can answer, or else number it."""
        with self._lock:
            if self._request:
                return
            default = free_name(self._knowledge())
            command = labelled(Teach(None), clean_label(label or default), default=not label)
            self._request = _Request(sender, command, self._new_capture())
            if not label and sender.answers:
                self._request.prompt = Prompt("Name", default, sender.page)

    def add_to(self, sender: Sender, number: int) -> None:
        listed = self._knowledge().gallery.listed
        with self._lock:
            if number > len(listed):
                self.say(f"There is no class {number}. Space enrols a new one.")
            elif not self._request:
                command = Teach(ById(listed[number - 1].id))
                self._request = _Request(sender, command, self._new_capture())

    def wrong(self, sender: Sender) -> None:
        with self._lock:
            if self._request:
                return
            if not (seen := self._last_seen):
                self.say("There is no answer to correct. Show the subject clearly first.")
                return
            command = Teach(None, [seen.picture], mistaken=True)
            prompt = Prompt("Right name", NONE_LABEL, sender.page)
            self._request = _Request(sender, command, None, seen.track, prompt)
            self.say("Type the right name, or press Enter if it is none of yours.", [seen.picture])

    def answer(self, sender: Sender, text: str | None) -> None:
        """An empty answer accepts the default, and None cancels."""
        with self._lock:
            request = self._request
            # A page acts only on what it has started, whatever is typed at another.
            if not request or (sender.page and sender.page != request.sender.page):
                return
            if text is None:
                self._request = None
                self.say("Cancelled.")
            elif request.prompt:
                try:
                    self._name(request, request.prompt, text)
                except EdgeFewshotError as error:
                    self.say(str(error))

    def undo(self, sender: Sender, redo: bool = False) -> None:
        with self._lock:
            if not self._request:
                self._submit(Undo(redo), sender)
            elif not redo:
                self.answer(sender, None)

    def observe(self, tracker: Tracker, frame: Frame) -> None:
        """Called by the loop for each frame."""
        main = next(iter(tracker.tracks), None)
        seen, gallery = self._last_seen, self._knowledge().gallery
        if len(gallery.listed) < self._classes and not self._request:
            self._said = self._said[0], (), self._said[2]  # they may be of the class that has gone
        self._classes = len(gallery.listed)
        if main and main.observed:
            self._last_seen = _Seen(main.observed.picture, main, frame.time_s, gallery)
        # A change of gallery may be that this very subject was forgotten.
        elif seen and (
            main or frame.time_s - seen.time_s > _RECALL_S or seen.gallery is not gallery
        ):
            self._last_seen = None
        with self._lock:
            self._shortlist.follow(main, gallery)
            if (request := self._request) and request.prompt:
                request.asked_s = request.asked_s or frame.time_s
                if frame.time_s - request.asked_s > _ABANDONED_S:
                    self.answer(request.sender, None)
            request = self._request
            tracker.hold = bool(request and request.capture and not request.capture.done)
            tracker.awaiting = request is not None or self._saving > 0
            if request and request.capture and not request.capture.done:
                request.capture.observe(tracker, frame, named=not request.prompt)
                self.say(request.capture.coaching, request.capture.picker.pictures)
                self._save_if_ready(request)

    def finish(self) -> None:
        """There are no more frames for now. Keep the snaps so far."""
        with self._lock:
            self._shortlist = Shortlist()
            if (request := self._request) and request.capture:
                request.capture.done = True
                self._save_if_ready(request)

    def _name(self, request: _Request, prompt: Prompt, text: str) -> None:
        label, command = clean_label(text if text.strip() else prompt.default), request.command
        confirmed = label_key(label) == request.doubted
        if (
            command.mistaken
            and text.strip()
            and not confirmed
            and (meant := misspelt(label, self._knowledge()))
        ):
            request.prompt = Prompt("Right name", meant, prompt.page)
            request.doubted, request.of_a_person = label_key(label), False
            self.say(
                f"There is no '{label}'. Press Enter for '{meant}', or type '{label}' again to "
                "start a new class.",
                self._said[1],
            )
            return
        # A default name is meant to be a new class, even if another has got it meanwhile.
        new = not text.strip() and (command.numbered or request.of_a_person)
        # One that was offered may have been renamed or forgotten since.
        offered = not text.strip() and bool(request.doubted) and not new
        command = replace(
            command, same_person=confirmed and request.of_a_person, create=not offered
        )
        request.command, request.prompt = labelled(command, label, new), None
        self._save_if_ready(request)

    def _new_capture(self) -> SnapCapture:
        faces = self._knowledge().pipeline.faces
        capture = SnapCapture(faces, middle=time.monotonic() < self._middle_until)
        self._middle_until = 0
        self.say(capture.coaching)
        return capture

    def _save_if_ready(self, request: _Request) -> None:
        capture = request.capture
        if request.prompt or (capture and not capture.done):
            return
        self._request = None
        if capture and not capture.picker.pictures:
            again = " Or press Space again now to take the middle of the picture."
            faces = self._knowledge().pipeline.faces
            self._middle_until = 0 if faces else time.monotonic() + _SECOND_PRESS_S
            self.say(f"Nothing was enrolled. {capture.coaching}{'' if faces else again}")
            return
        if capture:
            request.track = capture.track
            request.command = replace(request.command, sources=capture.picker.with_turns())
        self.say("Saving…", self._said[1])
        self._submit(request.command, request.sender, request)

    def _submit(self, command: Command, sender: Sender, request: _Request | None = None) -> None:
        self._saving += 1
        snaps = self._said[1] if request else ()
        sent = self._send(command, sender, request.track if request else None)
        sent.add_done_callback(partial(self._report, request, snaps))

    def _report(
        self, request: _Request | None, snaps: Sequence[Picture], sent: Future[Done]
    ) -> None:
        with self._lock:
            error = sent.exception()
            if isinstance(error, AnotherPersonError) and request and self._ask_again(request):
                self.say(f"{error} If it is one person, type the same name again.", snaps)
            elif error:
                self.say(str(error))
            else:
                self.say(_outcome(sent.result(), request), snaps)
            self._saving -= 1

    def _ask_again(self, request: _Request) -> bool:
        target, listed = request.command.target, self._knowledge().gallery.listed
        if isinstance(target, ById):
            target = next((known.label for known in listed if known.id == target.id), None)
        if self._request or not (target and request.sender.answers):
            return False
        request.prompt = Prompt("Name", free_name(self._knowledge()), request.sender.page)
        request.doubted, request.of_a_person, request.asked_s = label_key(target), True, None
        self._request = request
        return True


def _outcome(done: Done, request: _Request | None) -> str:
    if not (request and done.enrolment):
        return done.text
    middle = bool(request.capture and request.capture.middle)
    return " ".join((done.text, *[_OF_THE_MIDDLE] * middle, *done.enrolment.warnings))
