"""What the keys do: enrolling, correcting and undoing, while the loop goes on recognising."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..camera import Frame
from ..enrolment import Enrolment
from ..enrolment.capture import SnapCapture
from ..errors import EdgeFewshotError
from ..gallery.gallery import Gallery
from ..images import Picture
from ..labels import NONE_LABEL, clean_label, counted, label_key, numbered
from ..recognizer import Recognizer
from ..times import When
from ..tracking.track import Track
from ..tracking.tracker import Tracker
from ..watch import Defer
from .status import Prompt
from .undo import Undoable

# `w` still reaches a subject that left this long ago.
_RECALL_S = 15.0
# A question that nobody answers would block the button for ever.
_ABANDONED_S = 120.0

_OF_THE_MIDDLE = (
    "Nothing was boxed, so they show the middle of the picture, with whatever and whoever is "
    "there. If that is not what you meant, press u."
)


@dataclass
class _Request:
    """A key that has been pressed and not yet saved."""

    capture: SnapCapture | None = None
    mistaken: "_Seen | None" = None
    prompt: Prompt | None = None
    label: str | None = None
    class_id: str | None = None
    """Instead of a label: that class may be renamed or forgotten while the snaps are taken."""
    asked_s: float | None = None


class _Seen(NamedTuple):
    picture: Picture
    track: Track
    time_s: float
    gallery: Gallery


class Teacher:
    """Any thread may press keys. Each takes effect at once, and the slow part is deferred."""

    def __init__(
        self,
        recognizer: Recognizer,
        defer: Defer,
        taught: Callable[[str | None, Track | None], None],
        undone: Callable[[], None],
        lifetime: When | None,
    ) -> None:
        self._said = "", 0.0
        self._recognizer, self._defer, self._lifetime = recognizer, defer, lifetime
        self._taught, self._undone = taught, undone
        self._snaps: Sequence[Picture] = ()
        self._lock = threading.RLock()
        self._request: _Request | None = None
        self._saving = self._classes = 0
        self._undoable = Undoable(recognizer.store)
        self._last_seen: _Seen | None = None
        self._middle_until = 0.0

    @property
    def message(self) -> str:
        """Coaching, or the outcome of the last key for as long as it takes to read."""
        text, at = self._said
        fresh = time.monotonic() - at < 5 + len(text) / 10
        return text if fresh or self._request or self._saving else ""

    @message.setter
    def message(self, text: str) -> None:
        self._said, self._snaps = (text, time.monotonic()), ()

    @property
    def snaps(self) -> Sequence[Picture]:
        """Those that the message is about."""
        return self._snaps if self.message else ()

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

    def enrol(self, label: str | None = None, ask: bool = True) -> None:
        """Take snaps. Without a label, ask for one meanwhile, or else number it."""
        with self._lock:
            if self._request:
                return
            capture = self._new_capture()
            if label is None and ask:
                self._request = _Request(capture, prompt=Prompt("Name", self._free_name()))
            else:
                self._request = _Request(capture, label=clean_label(label or self._free_name()))

    def add_to(self, number: int) -> None:
        listed = self._recognizer.cache.knowledge().gallery.listed
        with self._lock:
            if number > len(listed):
                self.message = f"There is no class {number}. Space enrols a new one."
            elif not self._request:
                self._request = _Request(self._new_capture(), class_id=listed[number - 1].id)

    def wrong(self) -> None:
        with self._lock:
            if self._request:
                return
            if not self._last_seen:
                self.message = "There is no answer to correct. Show the subject clearly first."
                return
            self._request = _Request(None, self._last_seen, Prompt("Right name", NONE_LABEL))
            self.message = "Type the right name, or press Enter if it is none of yours."
            self._snaps = [self._last_seen.picture]

    def answer(self, text: str) -> None:
        """An empty answer accepts the default."""
        with self._lock:
            if not (request := self._request) or not request.prompt:
                return
            try:
                request.label = clean_label(text if text.strip() else request.prompt.default)
            except EdgeFewshotError as error:
                self.message = str(error)
                return
            request.prompt = None
            self._save_if_ready(request)

    def cancel(self) -> None:
        with self._lock:
            if self._request:
                self._request, self.message = None, "Cancelled."

    def undo(self) -> None:
        with self._lock:
            if self._request:
                self.cancel()
            else:
                self._start(self._undo)

    def teach(self, change: Callable[[], Enrolment], track: Track | None = None) -> Enrolment:
        """Make a change that can be undone and is announced, whichever interface asks for it.

        `track` is the subject that it is about, if that was at the camera.
        """
        done = self._undoable.make(change)
        if done.snap_ids:
            self._taught(done.label, track)
        return done

    def observe(self, tracker: Tracker, frame: Frame) -> None:
        """Called by the loop for each frame."""
        main = next(iter(tracker.tracks), None)
        seen, gallery = self._last_seen, self._recognizer.cache.knowledge().gallery
        if len(gallery.listed) < self._classes and not self._request:
            self._snaps = ()  # they may be of the class that has gone
        self._classes = len(gallery.listed)
        if main and main.observed:
            self._last_seen = _Seen(main.observed.picture, main, frame.time_s, gallery)
        # A change of gallery may be that this very subject was forgotten.
        elif seen and (
            main or frame.time_s - seen.time_s > _RECALL_S or seen.gallery is not gallery
        ):
            self._last_seen = None
        with self._lock:
            if (request := self._request) and request.prompt:
                request.asked_s = request.asked_s or frame.time_s
                if frame.time_s - request.asked_s > _ABANDONED_S:
                    self.cancel()
            request = self._request
            tracker.hold = bool(request and request.capture and not request.capture.done)
            tracker.awaiting = request is not None or self._saving > 0
            if request and request.capture and not request.capture.done:
                request.capture.observe(tracker, frame, named=not request.prompt)
                self.message = request.capture.coaching
                self._snaps = request.capture.picker.pictures
                self._save_if_ready(request)

    def finish(self) -> None:
        """There are no more frames for now. Keep the snaps so far."""
        with self._lock:
            if (request := self._request) and request.capture:
                request.capture.done = True
                self._save_if_ready(request)

    def _new_capture(self) -> SnapCapture:
        capture = SnapCapture(self._faces(), middle=time.monotonic() < self._middle_until)
        self._middle_until, self.message = 0, capture.coaching
        return capture

    def _save_if_ready(self, request: _Request) -> None:
        if request.prompt or (request.capture and not request.capture.done):
            return
        self._request = None
        if request.capture and not request.capture.picker.pictures:
            self.message = f"Nothing was enrolled. {request.capture.coaching}"
            if not self._faces():
                self.message += " Or press Space again now to take the middle of the picture."
                self._middle_until = time.monotonic() + 10
        else:
            snaps = self._snaps
            self.message, self._snaps = "Saving…", snaps
            self._start(lambda: self._save(request), snaps)

    def _start(self, job: Callable[[], str], snaps: Sequence[Picture] = ()) -> None:
        def run() -> None:
            try:
                self.message, self._snaps = job(), snaps
            except EdgeFewshotError as error:
                self.message = str(error)
            finally:
                with self._lock:
                    self._saving -= 1

        self._saving += 1
        self._defer(run)

    def _save(self, request: _Request) -> str:
        label = request.label or ""
        if not request.capture:
            assert request.mistaken
            return self._correct([request.mistaken.picture], label, request.mistaken.track)
        enrol, capture = self._recognizer.enrol, request.capture
        pictures, track = capture.picker.with_turns(), capture.track
        if request.class_id:
            if not (known := self._recognizer.store.by_id(request.class_id)):
                return "That class has been erased meanwhile. Nothing was added."
            done = self.teach(partial(enrol, known.label, pictures, create=False), track)
        elif label_key(label) == NONE_LABEL:
            return self._correct(capture.picker.pictures, label, track)
        else:
            done = self.teach(
                partial(enrol, label, pictures, expires=self.expiry_for(label)), track
            )
        said = f"Enrolled '{done.label}' with {counted(len(done.snap_ids), 'new snap')}."
        return " ".join((said, *[_OF_THE_MIDDLE] * capture.middle, *done.warnings))

    def _correct(self, pictures: list[Picture], label: str, track: Track | None) -> str:
        expires = self.expiry_for(label)
        done = self.teach(
            partial(self._recognizer.correct, pictures, label, expires=expires), track
        )
        return f"Corrected to '{done.label or NONE_LABEL}'. This picture is kept for that."

    def expiry_for(self, label: str | None) -> When | None:
        """A class that is created now gets the lifetime. One that exists keeps its own."""
        return None if label and self._recognizer.store.find(label) else self._lifetime

    def _undo(self) -> str:
        if not (done := self._undoable.undo()):
            return "There is nothing to undo. Only a recent enrolment or correction can be."
        self._recognizer.cache.refresh()
        self._undone()
        return f"Undid the last change to '{done.label or NONE_LABEL}'."

    def _faces(self) -> bool:
        return self._recognizer.cache.knowledge().pipeline.faces

    def _free_name(self) -> str:
        listed = self._recognizer.cache.knowledge().gallery.listed
        taken = {label_key(known.label) for known in listed}
        first = len(listed) + self._saving + 1
        names = (numbered(number, self._faces()) for number in itertools.count(first))
        return next(name for name in names if name not in taken)
