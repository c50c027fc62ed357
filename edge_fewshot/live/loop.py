"""The loop: frames in, events out, and a status for whatever is looking."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..cache import REFRESH_S
from ..camera import Camera, Frame, NoFrame
from ..enrolment.commands import ById, Command, Teach, Undo
from ..enrolment.editor import Done
from ..enrolment.enroller import Enrolment
from ..gallery.records import NONE_OF_MINE
from ..images import Box
from ..recognizer import Recognizer
from ..times import When
from ..tracking.events import Event
from ..tracking.track import Track
from ..watch import Watch
from .senders import KEYBOARD, Sender
from .status import PICK_KEYS, InView, Status
from .teacher import Teacher
from .writer import Writer

log = logging.getLogger(__name__)

T = TypeVar("T")


class Live:
    """`run` takes one thread. Any other may read `status`, press keys, send commands and stop it.

    With no camera it only keeps the gallery up to date.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        camera: Camera | None,
        region: Box | None = None,
        lifetime: When | None = None,
    ) -> None:
        self.recognizer, self.camera, self._lifetime = recognizer, camera, lifetime
        self.on_event: list[Callable[[Event], None]] = []
        self.on_step: list[Callable[[Frame | NoFrame], None]] = []
        self.on_frame: list[Callable[[Frame], None]] = []
        """All three are called by the loop, and must not wait for anything."""
        recognizer.store.adopt()
        self._failures: dict[type, BaseException] = {}
        self._writer = Writer(bool(camera and not camera.paced), self._failed)
        self._teacher = Teacher(recognizer.cache.knowledge, self.send)
        self.watch = Watch(
            recognizer.cache, recognizer.strictness, region, self._writer.submit, self.say
        )
        self.stepped_at = time.monotonic()
        self.stopped = threading.Event()
        self._pending: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._subjects: list[InView] = []
        self._problem: str | None = None

    @property
    def status(self) -> Status:
        teacher, cache = self._teacher, self.recognizer.cache
        said, snaps = teacher.said
        return Status(
            self._subjects,
            cache.knowledge().gallery.listed,
            teacher.prompt,
            self._problem or cache.problem or said,
            teacher.busy,
            self._problem,
            snaps,
            bool(teacher.capture and not teacher.capture.done),
            teacher.offered,
            cache.knowledge().pipeline.faces,
        )

    def press(self, key: str, sender: Sender = KEYBOARD) -> None:
        """One of the keys that all interfaces share. During a prompt they do nothing."""
        key, teacher = key.lower(), self._teacher
        if teacher.prompt:
            return
        if key in (" ", "e"):
            teacher.enrol(sender)
        elif len(key) == 1 and key in "123456789":
            teacher.add_to(sender, int(key))
        elif key in PICK_KEYS:
            offered = teacher.offered if sender.page else dict(self.status.choices)
            if candidate := offered.get(key):
                teacher.pick(sender, candidate.class_id)
        elif key == "w":
            teacher.wrong(sender)
        elif key in ("u", "r"):
            teacher.undo(sender, redo=key == "r")
        elif key == "b":
            self._pending.put(lambda: self._tell(self.on_event, self.watch.relearn()))
            self.say("What is in view now is the usual scene, apart from what is enrolled.")
        elif key == "q":
            self.stop()

    def enrol(self, label: str, sender: Sender = KEYBOARD) -> None:
        """What is in view. Without a label, it is as Space."""
        self._teacher.enrol(sender, label)

    def pick(self, class_id: str, sender: Sender = KEYBOARD) -> bool:
        """One of the classes that the status offers. False if it is not, or no longer."""
        return self._teacher.pick(sender, class_id)

    def answer(self, text: str | None, sender: Sender = KEYBOARD) -> None:
        """The status's prompt. An empty answer accepts the default, and None cancels."""
        self._teacher.answer(sender, text)

    def send(self, command: Command, sender: Sender, track: Track | None = None) -> Future[Done]:
        """Queue a change. `track` is the subject that it is about, if that was at the camera."""
        if isinstance(command, Teach) and not command.picked:
            command = replace(command, lifetime=self._lifetime)
        elif isinstance(command, Teach) and track and not self.status.of_people:
            # A thing may be put down before it is saved. A face may turn out to be another's.
            assert isinstance(command.target, ById)
            self._pending.put(partial(self._name_at_once, track, command.target.id))
            track = None
        return self._writer.submit(partial(self._carry_out, command, sender, track))

    def say(self, message: str) -> None:
        self._teacher.say(message)

    def as_of_now(self, event: Event) -> Event:
        """For one that is sent late."""
        return self.watch.as_of_now(event)

    def stop(self) -> None:
        self.stopped.set()

    def run(self) -> None:
        """Until it is stopped or the source ends. Snaps that are being saved are saved.

        A listener that fails does not stop it. The first such error is raised at the end.
        """
        try:
            for frame, events in self.watch.run(self.camera or iter(self._tick, None)):
                self._step(frame, events)
                self._run_pending()
                if self.stopped.is_set():
                    break
        finally:
            self._teacher.finish()
            self.stopped.set()
            self._writer.submit(lambda: None).result()
            self._run_pending()
            self._subjects = []
            self._tell(self.on_event, self.watch.close())
            self._writer.close()
        for error in self._failures.values():
            raise error

    def _tick(self) -> NoFrame:
        self.stopped.wait(REFRESH_S)
        return NoFrame(self.watch.time_s + REFRESH_S, None)

    def _step(self, frame: Frame | NoFrame, events: list[Event]) -> None:
        self.stepped_at = time.monotonic()
        if isinstance(frame, Frame):
            self._problem = None
            self._teacher.observe(self.watch.tracker, frame)
        elif frame.problem or not self.camera:
            self._problem = frame.problem
            self._teacher.finish()
        tracks, capture = self.watch.tracker.tracks, self._teacher.capture
        marked = capture.track if capture and capture.track else next(iter(tracks), None)
        self._subjects = [
            InView(
                t.number,
                t.motion.box if self.watch.tracker.sees(t) else None,
                t.evidence.verdict.label,
                t.evidence.verdict.nearest,
                t.evidence.verdict.similarity,
                t is marked,
                t.latest,
                t.observed,
            )
            for t in tracks
        ]
        self.recognizer.editor.undo.prune(self.recognizer.cache.erased)
        self._tell(self.on_event, events)
        self._tell(self.on_step, [frame])
        if isinstance(frame, Frame):
            self._tell(self.on_frame, [frame])

    def _tell(self, listeners: Iterable[Callable[[T], None]], news: Iterable[T]) -> None:
        for item in news:
            for listener in listeners:
                try:
                    listener(item)
                except Exception as error:
                    self._failed(error)

    def _failed(self, error: BaseException) -> None:
        if self._failures.setdefault(type(error), error) is error and not self.stopped.is_set():
            log.warning("Recognition goes on, but something else has failed: %s", error)

    def _carry_out(self, command: Command, sender: Sender, track: Track | None) -> Done:
        done = self.recognizer.editor.run(command, sender.cause)
        if done.enrolment and done.enrolment.change_id:
            self._pending.put(partial(self._announce, done.enrolment, track))
        elif isinstance(command, Undo):
            self._pending.put(self._take_back)
        return done

    def _announce(self, done: Enrolment, track: Track | None) -> None:
        if done.label and done.snap_ids:
            event = Event("enrolled", self.watch.time_s, done.label, class_id=done.class_id)
            self._tell(self.on_event, [self.as_of_now(event)])
        if track:
            track.evidence.tell(done.class_id if done.label and done.class_id else NONE_OF_MINE)
            self.watch.save_scene_soon()

    def _name_at_once(self, track: Track, class_id: str) -> None:
        events = self.watch.tracker.name(track, class_id, self.recognizer.cache.knowledge().gallery)
        self._tell(self.on_event, map(self.as_of_now, events))

    def _take_back(self) -> None:
        for track in self.watch.tracker.tracks:
            track.evidence.untell()

    def _run_pending(self) -> None:
        while not self._pending.empty():
            self._pending.get()()
