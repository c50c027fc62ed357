"""From keys to commands: it takes the snaps and asks for the name, and never touches the store."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..camera import Frame
from ..enrolment.capture import SnapCapture
from ..enrolment.commands import ById, Command, Teach, Undo
from ..enrolment.editor import Done
from ..errors import AnotherPersonError, EdgeFewshotError
from ..finders.base import Knowledge
from ..gallery.gallery import Gallery
from ..gallery.records import Candidate, ClassInfo
from ..images import Picture
from ..labels import NONE_LABEL, clean_label
from ..tracking.track import Track
from ..tracking.tracker import Tracker
from .lineup import Lineup
from .naming import free_name, labelled
from .request import Request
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
# A message is shown for this long, so that it is noticed, and then for the time to read it.
_NOTICING_S = 5
_LETTERS_READ_A_SECOND = 10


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
        self._request: Request | None = None
        self._saving: list[Request | None] = []
        self._classes = 0
        self._lineup = Lineup()
        self._main: Track | None = None
        self._taught: Request | None = None
        """The last that the lineup gave a name."""
        self._last_seen: _Seen | None = None
        self._middle_until = 0.0
        self._shortlist = Shortlist()

    def say(self, text: str, snaps: Sequence[Picture] = ()) -> None:
        self._said = text, snaps, time.monotonic()

    @property
    def said(self) -> tuple[str, Sequence[Picture]]:
        """Coaching, or the last key's outcome for as long as it takes to read, with its snaps."""
        text, snaps, at = self._said
        fresh = time.monotonic() - at < _NOTICING_S + len(text) / _LETTERS_READ_A_SECOND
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

    @property
    def next_up(self) -> ClassInfo | None:
        saving = {request.class_id or "" for request in [*self._saving] if request}
        return self._lineup.next(self._knowledge().gallery.roster, saving)

    def pick(self, sender: Sender, class_id: str) -> bool:
        """Say that the marked subject is that class, if it is one of those offered."""
        with self._lock:
            track, offered = self._shortlist.offer[0], [c.class_id for c in self.offered.values()]
            if not (track and class_id in offered):
                return False
            self._pick(sender, class_id, track)
            return True

    def scan(self, sender: Sender, code: str) -> None:
        """A product that has snaps is picked for what is in view. Any other is taught next."""
        with self._lock:
            if self._request:
                return
            try:
                known, track = self._knowledge().gallery.roster.with_code(code), self._main
            except EdgeFewshotError as error:
                self.say(str(error))
                return
            if not known:
                self.say(f"No product has the code '{code[:40]}'. Add it to the catalogue.")
            elif known.waiting or self._lineup.active:
                self._lineup.chosen = known.id
                self.say(f"Show '{known.label}', and enrol it.")
            elif not (track and track.number and track.observed):
                self.say(f"That is '{known.label}'. To teach it, scan it while it is in view.")
            elif track.evidence.verdict.class_id == known.id:
                self.say(f"It is named '{known.label}' already.")
            else:
                self._pick(sender, known.id, track)

    def line_up(self, active: bool | None = None) -> None:
        """Start or stop teaching the catalogue; by default, whichever it is not doing."""
        with self._lock:
            self._lineup.active = not self.next_up if active is None else active
            self._lineup.chosen = None
            if self._lineup.active and not self.next_up:
                self._lineup.active = False
                self.say("No product waits to be taught. Import a catalogue first.")

    def skip(self) -> None:
        with self._lock:
            if not self._request and (known := self.next_up):
                self._lineup.skip(known)

    def enrol(self, sender: Sender, label: str | None = None) -> None:
        """Take snaps. Without a label, ask for one if someone can answer, or else number it."""
        with self._lock:
            if self._request:
                return
            if not label and (known := self.next_up):
                self._teach_next(sender, known)
                return
            default = free_name(self._knowledge())
            command = labelled(Teach(None), clean_label(label or default), default=not label)
            self._request = Request(sender, command, self._new_capture())
            if not label and sender.answers:
                self._request.prompt = Prompt("Name", default, sender.page)

    def add_to(self, sender: Sender, number: int) -> None:
        listed = self._knowledge().gallery.listed
        with self._lock:
            if number > len(listed):
                self.say(f"There is no class {number}. Enrol a new one.")
            elif not self._request:
                command = Teach(ById(listed[number - 1].id))
                self._request = Request(sender, command, self._new_capture())

    def wrong(self, sender: Sender) -> None:
        with self._lock:
            if self._request:
                return
            if not (seen := self._last_seen):
                self.say("There is no answer to correct. Show the subject clearly first.")
                return
            command = Teach(None, [seen.picture], mistaken=True)
            prompt = Prompt("Right name", NONE_LABEL, sender.page)
            self._request = Request(sender, command, None, seen.track, prompt)
            self.say(
                "Type the right name, or leave it empty if it is none of yours.", [seen.picture]
            )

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
                    if doubt := request.answer(text, self._knowledge()):
                        self.say(doubt, self._said[1])
                    self._save_if_ready(request)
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
            self._main = main
            self._lineup.active &= bool(gallery.roster.waiting)
            self._shortlist.follow(main, gallery)
            if (request := self._request) and request.prompt:
                request.asked_s = request.asked_s or frame.time_s
                if frame.time_s - request.asked_s > _ABANDONED_S:
                    self.answer(request.sender, None)
            request = self._request
            capture = request.capturing if request else None
            tracker.hold = bool(capture)
            tracker.awaiting = request is not None or bool(self._saving)
            if request and capture:
                capture.observe(tracker, frame, named=not request.prompt)
                self.say(capture.coaching, capture.picker.pictures)
                self._save_if_ready(request)

    def finish(self) -> None:
        """There are no more frames for now. Keep the snaps so far."""
        with self._lock:
            self._shortlist, self._main = Shortlist(), None
            if (request := self._request) and request.capture:
                request.capture.done = True
                self._save_if_ready(request)

    def _pick(self, sender: Sender, class_id: str, track: Track) -> None:
        assert track.observed
        command = Teach(ById(class_id), [track.observed.picture], picked=True)
        self.say("Saving…", [track.observed.picture])
        self._submit(command, sender, Request(sender, command, track=track))

    def _teach_next(self, sender: Sender, known: ClassInfo) -> None:
        last = self._taught
        if last and last.track and last.track is self._main and last.class_id != known.id:
            self.say(f"That is the last one still. Take it away, and show '{known.label}'.")
        else:
            request = Request(sender, Teach(ById(known.id)), self._new_capture())
            self._request = self._taught = request

    def _new_capture(self) -> SnapCapture:
        faces = self._knowledge().pipeline.faces
        capture = SnapCapture(faces, middle=time.monotonic() < self._middle_until)
        self._middle_until = 0
        self.say(capture.coaching)
        return capture

    def _save_if_ready(self, request: Request) -> None:
        capture = request.capture
        if request.prompt or request.capturing:
            return
        self._request = None
        if capture and not capture.picker.pictures:
            text, self._middle_until = f"Nothing was enrolled. {capture.coaching}", 0
            if not self._knowledge().pipeline.faces:
                self._middle_until = time.monotonic() + _SECOND_PRESS_S
                text += " Or enrol again now to take the middle of the picture."
            self.say(text)
            return
        if capture:
            request.track = capture.track
            if request.class_id == self._lineup.chosen:
                self._lineup.chosen = None
            request.command = replace(request.command, sources=capture.picker.with_turns())
        self.say("Saving…", self._said[1])
        self._submit(request.command, request.sender, request)

    def _submit(self, command: Command, sender: Sender, request: Request | None = None) -> None:
        self._saving.append(request)
        snaps = self._said[1] if request else ()
        sent = self._send(command, sender, request.track if request else None)
        sent.add_done_callback(partial(self._report, request, snaps))

    def _report(
        self, request: Request | None, snaps: Sequence[Picture], sent: Future[Done]
    ) -> None:
        with self._lock:
            error = sent.exception()
            refused = isinstance(error, AnotherPersonError) and not self._request
            if refused and request and request.ask_again(self._knowledge()):
                self._request = request
                self.say(f"{error} If it is one person, type the same name again.", snaps)
            elif error:
                self.say(str(error))
            else:
                self.say(request.outcome(sent.result()) if request else sent.result().text, snaps)
            self._saving.remove(request)
