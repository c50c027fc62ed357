"""The loop: frames in, events out, and a status for whatever is looking."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from ..cache import REFRESH_S
from ..camera import Camera, Frame, NoFrame
from ..gallery.records import NONE_OF_MINE
from ..images import Box
from ..recognizer import Recognizer
from ..times import When
from ..tracking.events import Event
from ..tracking.track import Track
from ..watch import Watch
from .status import InView, Status
from .teacher import Teacher


class Live:
    """`run` takes one thread. Any other may read `status`, press keys and stop it.

    Everything that touches the store happens on a worker, so the picture never waits for a disk.
    With no camera it only keeps the gallery up to date.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        camera: Camera | None,
        region: Box | None = None,
        lifetime: When | None = None,
    ) -> None:
        self.recognizer, self.camera = recognizer, camera
        self.on_event: list[Callable[[Event], None]] = []
        self.on_step: list[Callable[[Frame | NoFrame], None]] = []
        self.on_frame: list[Callable[[Frame], None]] = []
        """All three are called by the loop, and must not wait for anything."""
        self.teacher = Teacher(recognizer, self._defer, self._taught, self._undone, lifetime)
        self.watch = Watch(recognizer.cache, recognizer.strictness, region, self._defer, self._tell)
        self.stepped_at = time.monotonic()
        self.stopped = threading.Event()
        self._worker = ThreadPoolExecutor(1, "store")
        self._jobs: list[Future[None]] = []
        self._pending: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._subjects: list[InView] = []
        self._problem: str | None = None

    @property
    def status(self) -> Status:
        teacher, listed = self.teacher, self.recognizer.cache.knowledge().gallery.listed
        message = self._problem or self.recognizer.cache.problem or teacher.message
        return Status(
            self._subjects,
            listed,
            teacher.prompt,
            message,
            teacher.busy,
            self._problem,
            teacher.snaps,
        )

    def press(self, key: str) -> None:
        """One of the keys that all interfaces share. During a prompt they do nothing."""
        key, teacher = key.lower(), self.teacher
        if teacher.prompt:
            return
        if key in (" ", "e"):
            teacher.enrol()
        elif len(key) == 1 and key in "123456789":
            teacher.add_to(int(key))
        elif key == "w":
            teacher.wrong()
        elif key == "u":
            teacher.undo()
        elif key == "b":
            self._pending.put(lambda: self._emit(self.watch.relearn()))
            teacher.message = "What is in view now is the usual scene, apart from what is enrolled."
        elif key == "q":
            self.stop()

    def as_of_now(self, event: Event) -> Event:
        """For one that is sent late."""
        return self.watch.as_of_now(event)

    def stop(self) -> None:
        self.stopped.set()

    def run(self) -> None:
        """Until it is stopped or the source ends. Snaps that are being saved are saved."""
        try:
            for frame, events in self.watch.run(self.camera or iter(self._tick, None)):
                self._step(frame, events)
                self._run_pending()
                if self.stopped.is_set():
                    break
        finally:
            self.teacher.finish()
            self.stopped.set()
            self._worker.shutdown()
            self._run_pending()
            self._subjects = []
            self._emit(self.watch.close())

    def _tick(self) -> NoFrame:
        self.stopped.wait(REFRESH_S)
        return NoFrame(self.watch.time_s + REFRESH_S, None)

    def _step(self, frame: Frame | NoFrame, events: list[Event]) -> None:
        self.stepped_at = time.monotonic()
        if isinstance(frame, Frame):
            self._problem = None
            self.teacher.observe(self.watch.tracker, frame)
        elif frame.problem or not self.camera:
            self._problem = frame.problem
            self.teacher.finish()
        tracks, capture = self.watch.tracker.tracks, self.teacher.capture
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
        self._emit(events)
        for listener in self.on_step:
            listener(frame)
        if isinstance(frame, Frame):
            for viewer in self.on_frame:
                viewer(frame)

    def _emit(self, events: list[Event]) -> None:
        for event in events:
            for listener in self.on_event:
                listener(event)

    def _taught(self, label: str | None, track: Track | None) -> None:
        known = self.recognizer.store.find(label) if label else None

        def announce() -> None:
            if known:
                self._emit([Event("enrolled", self.watch.time_s, known.label, class_id=known.id)])
            if track and (known or not label):
                track.evidence.tell(known.id if known else NONE_OF_MINE)
                self.watch.save_scene_soon()

        self._pending.put(announce)

    def _undone(self) -> None:
        def take_back() -> None:
            for track in self.watch.tracker.tracks:
                track.evidence.untell()

        self._pending.put(take_back)

    def _run_pending(self) -> None:
        while not self._pending.empty():
            self._pending.get()()
        for job in [job for job in self._jobs if job.done()]:
            self._jobs.remove(job)
            job.result()  # a bug on the worker must not pass in silence

    def _defer(self, job: Callable[[], None]) -> None:
        # A file waits for the job, so that its events are the same every time.
        if self.stopped.is_set() or (self.camera and not self.camera.paced):
            job()
        else:
            self._jobs.append(self._worker.submit(job))

    def _tell(self, message: str) -> None:
        self.teacher.message = message
