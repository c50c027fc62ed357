"""The loop: frames in, events out, and a status for whatever is looking."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from datetime import timedelta
from functools import partial

from ..cache import REFRESH_S
from ..camera import Camera, Frame, NoFrame
from ..enrolment.commands import ById, Command, Teach, Undo
from ..enrolment.editor import Done
from ..enrolment.enroller import Enrolment
from ..gallery.records import NONE_OF_MINE
from ..gallery.roster import Roster
from ..images import Box
from ..recognizer import Recognizer
from ..store.visit_pictures import Doubt
from ..times import When
from ..tracking.events import Event
from ..tracking.track import Track
from ..watch import Watch
from .devices import Synced
from .news import News
from .passers import Passers
from .pictures import BestPictures
from .senders import KEYBOARD, Sender
from .status import KEYS_WITHOUT_CAMERA, PICK_KEYS, InView, Status
from .teacher import Teacher
from .writer import Writer

_LIFETIME = "lifetime_s"


class Live:
    """`run` takes one thread. Any other may read `status`, press keys, send commands and stop it.

    With no camera it only keeps the gallery up to date. With `stay`, it does so after a recording.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        camera: Camera | None,
        region: Box | None = None,
        lifetime: When | None = None,
        *,
        name: str | None = None,
        cooldown_s: float = 0,
        stay: bool = False,
    ) -> None:
        self.recognizer, self.camera, self._region = recognizer, camera, region
        chosen_s = float(recognizer.store.setting(_LIFETIME) or 0)
        self.lifetime = lifetime or timedelta(seconds=chosen_s) or None
        """The expiry of a class that is enrolled here."""
        self.pictures = BestPictures(recognizer.cache)
        self.synced: Synced | None = None
        """Set by whatever syncs the store."""
        self._passers: Passers | None = None
        self.news = News(cooldown_s, self.pictures)
        self.on_event = self.news.on_event
        self.on_step: list[Callable[[Frame | NoFrame], None]] = []
        self.on_frame: list[Callable[[Frame], None]] = []
        self.on_end: list[Callable[[], None]] = []
        """For when a recording is over. The loop calls all four, which must not wait."""
        recognizer.store.adopt()
        self._writer = Writer(bool(camera and not camera.paced), self.news.failed)
        self.defer = self._writer.submit
        self._teacher = Teacher(recognizer.cache.knowledge, self.send)
        self.watch = Watch(
            recognizer.cache, recognizer.strictness, region, self.defer, self.say, name
        )
        self.stepped_at = time.monotonic()
        self.stopped = threading.Event()
        self._pending: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.subjects: list[InView] = []
        self.ended, self._stay = False, stay
        self._problem: str | None = None

    @property
    def roster(self) -> Roster:
        return self.recognizer.cache.knowledge().gallery.roster

    @property
    def status(self) -> Status:
        teacher, cache = self._teacher, self.recognizer.cache
        said, snaps = teacher.said
        capture = teacher.capture
        return Status(
            subjects=self.subjects,
            classes=cache.knowledge().gallery.listed,
            prompt=teacher.prompt,
            message=said or self._problem or cache.problem,
            busy=teacher.busy,
            problem=self._problem,
            snaps=snaps,
            coaching=bool(capture and not capture.done),
            offered=teacher.offered,
            of_people=cache.knowledge().pipeline.faces,
            totals=self.news.tally.totals,
            waiting=len(self.roster.waiting),
            next_up=teacher.next_up,
            ended=self.ended,
        )

    def press(self, key: str, sender: Sender = KEYBOARD) -> None:
        """One of the keys that all interfaces share. During a prompt they do nothing."""
        key, teacher = key.lower(), self._teacher
        if teacher.prompt or (self.ended and key not in (*KEYS_WITHOUT_CAMERA, "q")):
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
            self._pending.put(lambda: self.news.report(self.watch.relearn()))
            self.say("What is in view now is the usual scene, apart from what is enrolled.")
        elif key == "t":
            teacher.line_up()
        elif key == "n":
            teacher.skip()
        elif key == "z":
            self.reset_totals()
        elif key == "q":
            self.stop()

    def enrol(self, label: str, sender: Sender = KEYBOARD) -> None:
        """What is in view. Without a label, it is as Space."""
        self._teacher.enrol(sender, label)

    def pick(self, class_id: str, sender: Sender = KEYBOARD) -> bool:
        """One of the classes that the status offers. False if it is not, or no longer."""
        return self._teacher.pick(sender, class_id)

    def scan(self, code: str, sender: Sender = KEYBOARD) -> None:
        """A product's SKU or barcode."""
        self._teacher.scan(sender, code)

    def line_up(self) -> None:
        """Start teaching the products that wait in the catalogue."""
        self._teacher.line_up(True)

    def answer(self, text: str | None, sender: Sender = KEYBOARD) -> None:
        """The status's prompt. An empty answer accepts the default, and None cancels."""
        self._teacher.answer(sender, text)

    def reset_totals(self) -> None:
        self._pending.put(self.news.tally.reset)
        self.say("The totals start again. The history keeps every visit.")

    def set_lifetime(self, span: timedelta | None) -> None:
        """The store remembers it, for a run that is given none."""
        self.recognizer.store.set(_LIFETIME, str(span.total_seconds()) if span else "")
        self.lifetime = span

    def name_visits(
        self, change_id: str, names: Mapping[str, str | None], stored: Sequence[Doubt]
    ) -> None:
        """Count visits that are over under the classes that a change has given them.

        `names` has class ids by visit. The `stored` visits may be of another run.
        """
        tally, resumed = self.news.tally, bool(self.camera and not self.camera.recorded)
        for visit, class_id, arrived, camera, _ in stored:
            own = (
                resumed and camera == self.watch.name and arrived >= tally.totals.since.timestamp()
            )
            self._pending.put(partial(tally.recall, visit, class_id, own))
        self._pending.put(partial(self.news.correct, change_id, names))

    def send(self, command: Command, sender: Sender, track: Track | None = None) -> Future[Done]:
        """Queue a change. `track` is the subject that it is about, if that was at the camera."""
        visits = [track.visit] if track else []
        if isinstance(command, Teach) and not command.picked:
            command = replace(command, lifetime=self.lifetime)
        elif isinstance(command, Teach) and track and not self.status.of_people:
            # A thing may be put down before it is saved. A face may turn out to be another's.
            assert isinstance(command.target, ById)
            self._pending.put(partial(self._name_at_once, track, command.target.id))
            track = None
        return self._writer.submit(partial(self._carry_out, command, sender, track, visits))

    def say(self, message: str) -> None:
        self._teacher.say(message)

    def as_of_now(self, event: Event) -> Event:
        """An event that is sent late, with the name and the picture that its visit has now."""
        return self.pictures.linked(self.watch.as_of_now(event))

    def for_sending(self, event: Event) -> Event:
        """The same, for a thread that can wait for the store: a forget counts at once."""
        self.recognizer.cache.catch_up()
        return self.as_of_now(event)

    def stop(self) -> None:
        self.stopped.set()

    def run(self) -> None:
        """Until it is stopped or the source ends. Snaps that are being saved are saved.

        A listener that fails does not stop it. The first such error is raised at the end.
        """
        try:
            whole = all(self._step(*step) for step in self.watch.run(self.camera or ()))
            self.ended = whole and bool(self.camera)
            if self.ended:
                self._end_visits()
                for listener in self.on_end:
                    listener()
            if whole and (self._stay or not self.camera):
                for frame, events in self.watch.run(self._ticks()):
                    self._step(frame, events)
        finally:
            self.news.ending = True
            self._teacher.finish()
            self.stopped.set()
            self._writer.submit(lambda: None).result()
            self._end_visits()
            self._writer.close()
        for error in self.news.failures.values():
            raise error

    def _ticks(self) -> Iterator[NoFrame]:
        while not self.stopped.wait(REFRESH_S):
            yield NoFrame(self.watch.time_s + REFRESH_S, None)

    def _end_visits(self) -> None:
        self._run_pending()
        self.subjects = []
        self.news.report(self.watch.close())
        self._follow_passers(None)
        self.news.tally.sum_up(self.roster, self.recognizer.cache.erased)

    def _step(self, frame: Frame | NoFrame, events: list[Event]) -> bool:
        """Returns whether to go on."""
        self.stepped_at, tracker = time.monotonic(), self.watch.tracker
        if isinstance(frame, Frame):
            self._problem = None
            self._teacher.observe(tracker, frame)
        elif frame.problem or self.ended or not self.camera:
            self._problem = frame.problem
            self._teacher.finish()
        tracks, capture = tracker.tracks, self._teacher.capture
        marked = capture.track if capture and capture.track else next(iter(tracks), None)
        self.subjects = [InView.of(t, tracker.sees(t), t is marked) for t in tracks]
        self.recognizer.editor.undo.prune(self.recognizer.cache.erased)
        self.pictures.prune()
        if isinstance(frame, Frame):
            self.pictures.follow(self.subjects, frame, self.watch.identity)
            self._follow_passers(frame)
        elif frame.problem:
            self._follow_passers(None)
        self.news.report(events)
        self.news.tally.sum_up(self.roster, self.recognizer.cache.erased)
        self.news.tell(self.on_step, frame)
        if isinstance(frame, Frame):
            self.news.tell(self.on_frame, frame)
        self._run_pending()
        return not self.stopped.is_set()

    def _follow_passers(self, frame: Frame | None) -> None:
        if frame and self.pictures.kept and self.recognizer.cache.knowledge().pipeline.faces:
            wait = not (self.camera and self.camera.paced)
            passers = self._passers or Passers(self.pictures, self._region, self.watch.name, wait)
            self._passers = passers
            self.news.count(passers.step(frame, self.subjects))
        elif self._passers:
            self.news.count(self._passers.close())

    def _carry_out(
        self, command: Command, sender: Sender, track: Track | None, visits: Sequence[str]
    ) -> Done:
        done = self.recognizer.editor.run(command, sender.cause)
        if done.enrolment and done.enrolment.change_id:
            self._pending.put(partial(self._announce, done.enrolment, track, visits))
        elif isinstance(command, Undo):
            self._pending.put(self._take_back)
        return done

    def _announce(self, done: Enrolment, track: Track | None, visits: Sequence[str]) -> None:
        class_id = done.class_id if done.label else None
        if class_id and done.snap_ids:
            event = Event("enrolled", self.watch.time_s, done.label, class_id=class_id)
            self.news.report([self.as_of_now(event)])
        if track:
            track.evidence.tell(class_id or NONE_OF_MINE)
            self.watch.save_scene_soon()
        self.news.correct(done.change_id or "", dict.fromkeys(visits, class_id))

    def _name_at_once(self, track: Track, class_id: str) -> None:
        events = self.watch.tracker.name(track, class_id, self.recognizer.cache.knowledge().gallery)
        self.news.remember(track.visit)
        self.news.report(map(self.as_of_now, events))

    def _take_back(self) -> None:
        for track in self.watch.tracker.tracks:
            track.evidence.untell()
        self.news.follow_undo(self.recognizer.editor.undo.taken_back)

    def _run_pending(self) -> None:
        while not self._pending.empty():
            self._pending.get()()
