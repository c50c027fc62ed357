"""What the keys do: enrolling, correcting and undoing, while the loop goes on recognising."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..camera import Frame
from ..enrolment import Enrolment
from ..errors import EdgeFewshotError
from ..images import Picture
from ..labels import NONE_LABEL, clean_label, label_key, numbered
from ..recognizer import Recognizer
from ..scene.watcher import Watcher
from ..times import When
from .lesson import Lesson
from .status import Prompt

# `w` still reaches a subject that left this long ago.
_RECALL_S = 15.0
_MOST_UNDOS, _UNDO_S = 50, 600.0
# A question that nobody answers would block the button for ever.
_ABANDONED_S = 120.0

Defer = Callable[[Callable[[], None]], None]


@dataclass
class _Request:
    """A key that has been pressed and not yet saved."""

    lesson: Lesson | None = None
    mistaken: Picture | None = None
    prompt: Prompt | None = None
    label: str | None = None
    asked_s: float | None = None


class Teacher:
    """Any thread may press keys. Each takes effect at once, and the slow part is deferred."""

    def __init__(
        self,
        recognizer: Recognizer,
        defer: Defer,
        enrolled: Callable[[str], None],
        lifetime: When | None,
    ) -> None:
        self._said = "", 0.0
        self._recognizer, self._defer, self._enrolled = recognizer, defer, enrolled
        self._lifetime = lifetime
        self._lock = threading.RLock()
        self._request: _Request | None = None
        self._saving = 0
        self._undoable: list[Enrolment] = []
        self._changed: tuple[str | None, float] = None, 0.0
        self._last_seen: tuple[Picture, float] | None = None
        self._middle_until = 0.0

    @property
    def message(self) -> str:
        """Coaching, or the outcome of the last key for as long as it takes to read."""
        text, at = self._said
        fresh = time.monotonic() - at < 5 + len(text) / 10
        return text if fresh or self._request or self._saving else ""

    @message.setter
    def message(self, text: str) -> None:
        self._said = text, time.monotonic()

    @property
    def prompt(self) -> Prompt | None:
        request = self._request
        return request.prompt if request else None

    @property
    def lesson(self) -> Lesson | None:
        request = self._request
        return request.lesson if request else None

    @property
    def busy(self) -> bool:
        return bool(self._saving or (self._request and not self.prompt))

    def enrol(self, label: str | None = None, ask: bool = True) -> None:
        """Take snaps. Without a label, ask for one meanwhile, or else number it."""
        with self._lock:
            if self._request:
                return
            lesson = Lesson(self._faces(), middle=time.monotonic() < self._middle_until)
            self._middle_until, self.message = 0, lesson.coaching
            if label is None and ask:
                self._request = _Request(lesson, prompt=Prompt("Name", self._free_name()))
            else:
                self._request = _Request(lesson, label=clean_label(label or self._free_name()))

    def add_to(self, number: int) -> None:
        listed = self._recognizer.memory.knowledge().gallery.listed
        if number > len(listed):
            self.message = f"There is no class {number}. Space enrols a new one."
        else:
            self.enrol(listed[number - 1].label)

    def wrong(self) -> None:
        with self._lock:
            if self._request:
                return
            if not self._last_seen:
                self.message = "There is no answer to correct. Show the subject clearly first."
                return
            self._request = _Request(None, self._last_seen[0], Prompt("Right name", NONE_LABEL))
            self.message = "Type the right name, or press Enter if it is none of yours."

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

    def remember(self, done: Enrolment) -> None:
        """Make a change undoable and known, whichever interface made it."""
        if done.snap_ids:
            self._undoable = [*self._undoable, done][-_MOST_UNDOS:]
            self._changed = self._recognizer.store.setting("revision"), time.monotonic()
            if done.label:
                self._enrolled(done.label)

    def observe(self, watcher: Watcher, frame: Frame) -> None:
        """Called by the loop for each frame."""
        main = next(iter(watcher.tracks), None)
        if main and main.looked_at:
            self._last_seen = main.looked_at.picture, frame.time_s
        elif main or (self._last_seen and frame.time_s - self._last_seen[1] > _RECALL_S):
            self._last_seen = None
        with self._lock:
            if (request := self._request) and request.prompt:
                request.asked_s = request.asked_s or frame.time_s
                if frame.time_s - request.asked_s > _ABANDONED_S:
                    self.cancel()
            request = self._request
            watcher.hold = request is not None
            if request and request.lesson and not request.lesson.done:
                request.lesson.observe(watcher, frame, named=not request.prompt)
                self.message = request.lesson.coaching
                self._save_if_ready(request)

    def finish(self) -> None:
        """There are no more frames for now. Keep the snaps so far."""
        with self._lock:
            if (request := self._request) and request.lesson:
                request.lesson.done = True
                self._save_if_ready(request)

    def _save_if_ready(self, request: _Request) -> None:
        if request.prompt or (request.lesson and not request.lesson.done):
            return
        self._request = None
        if request.lesson and not request.lesson.pictures:
            self.message = f"Nothing was enrolled. {request.lesson.coaching}"
            if not self._faces():
                self.message += " Or press Space again now to take the middle of the picture."
                self._middle_until = time.monotonic() + 10
        else:
            self.message = "Saving…"
            self._start(lambda: self._save(request))

    def _start(self, job: Callable[[], str]) -> None:
        def run() -> None:
            try:
                self.message = job()
            except EdgeFewshotError as error:
                self.message = str(error)
            finally:
                with self._lock:
                    self._saving -= 1

        self._saving += 1
        self._defer(run)

    def _save(self, request: _Request) -> str:
        label = request.label or ""
        if request.lesson:
            expires = self.expiry_for(label)
            done = self._recognizer.enrol(label, request.lesson.pictures, expires=expires)
            count = len(done.snap_ids)
            said = f"Enrolled '{done.label}' with {count} new snap{'s' * (count != 1)}."
        else:
            assert request.mistaken
            right = None if label_key(label) == NONE_LABEL else label
            done = self._recognizer.correct(request.mistaken, right, expires=self.expiry_for(right))
            said = f"Corrected to '{done.label or NONE_LABEL}'. This picture is kept for that."
        self.remember(done)
        return " ".join((said, *done.warnings))

    def expiry_for(self, label: str | None) -> When | None:
        """A class that is created now gets the lifetime. One that exists keeps its own."""
        return None if label and self._recognizer.store.find(label) else self._lifetime

    def _undo(self) -> str:
        store = self._recognizer.store
        with store.writing():
            # Undoing erases snaps for good, so it must never reach past some other change.
            revision, at = self._changed
            if revision != store.setting("revision") or time.monotonic() - at > _UNDO_S:
                self._undoable = []
            if not self._undoable:
                return "There is nothing to undo. Only a recent enrolment or correction can be."
            store.erase_snaps(self._undoable[-1].snap_ids)
            self._changed = store.setting("revision"), at
        done = self._undoable.pop()
        self._recognizer.memory.refresh()
        return f"Undid the last change to '{done.label or NONE_LABEL}'."

    def _faces(self) -> bool:
        return self._recognizer.memory.knowledge().sight.faces

    def _free_name(self) -> str:
        listed = self._recognizer.memory.knowledge().gallery.listed
        taken = {known.label.casefold() for known in listed}
        first = len(listed) + self._saving + 1
        names = (numbered(number, self._faces()) for number in itertools.count(first))
        return next(name for name in names if name not in taken)
