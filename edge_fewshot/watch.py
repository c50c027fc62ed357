"""The one loop from frames to events, for the library, the command and enrolment from video."""

import itertools
import logging
import math
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .cache import GalleryCache
from .camera import Camera, Frame, NoFrame
from .errors import StoreError
from .finders.base import Knowledge, Pipeline
from .gallery.gallery import Gallery, empty_gallery
from .gallery.records import Scene
from .gallery.verdict import USUAL_STRICTNESS
from .images import Box
from .labels import clean_label
from .store import scenes
from .tracking.events import Event
from .tracking.tracker import Tracker
from .tracking.usual import UsualViews

log = logging.getLogger(__name__)

Defer = Callable[[Callable[[], None]], object]
"""Runs a job that touches the store, now or on another thread."""

TOO_FAST = (
    "Something passed too fast to be judged, and was counted as unknown. Slow it down, or give "
    "the camera a wider view or more frames a second."
)

# The usual scene is saved this soon after the start or a person's action,
_SAVE_SOON_S = 5.0
# and then this seldom, to spare an SD card.
_SAVE_EVERY_S = 600.0
# A user who has been told that things pass too fast is not told again for this long.
_TELL_EVERY_S = 60.0


def camera_name(given: str | None) -> str:
    return clean_label(given) if given else socket.gethostname()


class Watch:
    """With a cache it names what it sees, and keeps the usual scene in that store. With a pipeline
    and a scene, it only finds and follows.
    """

    def __init__(
        self,
        source: GalleryCache | tuple[Pipeline, Scene],
        strictness: float = USUAL_STRICTNESS,
        region: Box | None = None,
        defer: Defer = lambda job: job(),
        tell: Callable[[str], None] = log.warning,
        name: str | None = None,
    ) -> None:
        self.name = camera_name(name)
        self._cache: GalleryCache | None = None
        if isinstance(source, GalleryCache):
            self._cache, self._knowledge = source, source.knowledge
            self._erasure, scene = scenes.erasure(source.store), scenes.load(source.store)
        else:
            pipeline, scene = source
            nothing = Knowledge(pipeline, empty_gallery(pipeline.embedder.strangers))
            self._knowledge = lambda: nothing
        self._defer, self._tell = defer, tell
        self._new_tracker = partial(
            Tracker, numbers=itertools.count(1), strictness=strictness, region=region
        )
        self.time_s = 0.0
        self._save_s, self._told_s = math.inf, -math.inf
        self._lost = self._erased = False
        self._start(self._knowledge().pipeline, scene)

    def run(
        self, frames: Iterable[Frame | NoFrame]
    ) -> Iterator[tuple[Frame | NoFrame, list[Event]]]:
        """Each frame with its events. `close` gives those of the visits that are still open."""
        # A file that is merely read must give the same events next time, so it leaves no scene.
        if isinstance(frames, Camera) and frames.paced:
            self.save_scene_soon()
        for frame in frames:
            self.time_s = frame.time_s
            if self._cache and self._cache.claim_refresh():
                self._defer(self._cache.catch_up)
            if frame.time_s >= self._save_s:
                self._save_scene()
            events, self._erased = self.relearn() if self._erased else [], False
            events += self._miss(frame) if isinstance(frame, NoFrame) else self._see(frame)
            yield frame, [*map(self.as_of_now, events)]

    def as_of_now(self, event: Event) -> Event:
        """An event must not tell the name of someone forgotten since they were last seen, nor
        guess at who someone might be.
        """
        pipeline, gallery = self._knowledge()
        candidates = () if pipeline.faces else gallery.as_named_now(event.candidates)
        known = gallery.roster.get(event.class_id)
        return replace(
            event,
            label=known.label if known else None if event.class_id else event.label,
            class_id=known.id if known else event.class_id,
            details=dict(known.details) if known else {},
            candidates=candidates,
            camera=event.camera or self.name,
        )

    def relearn(self) -> list[Event]:
        """Forget the usual scene, and take the next frame for it, less what is enrolled."""
        self._finder.relearn()
        self._usual.forget()
        self.save_scene_soon()
        return self._ended()

    @property
    def identity(self) -> str:
        """Of the model that made the tracks' vectors."""
        return self._pipeline.embedder.identity

    def scene(self) -> Scene:
        return {**self._finder.scene(), **self._usual.scene()}

    def save_scene_soon(self) -> None:
        self._save_s = min(self._save_s, self.time_s + _SAVE_SOON_S)

    def close(self) -> list[Event]:
        if self._save_s < math.inf:
            self._save_scene()
        self._save_s = math.inf
        return self._ended()

    def _ended(self) -> list[Event]:
        return [*map(self.as_of_now, self.tracker.close(self.time_s))]

    def _start(self, pipeline: Pipeline, scene: Scene) -> None:
        self._pipeline, self._finder = pipeline, pipeline.finder(scene)
        self._usual = UsualViews(pipeline.embedder, scene)
        self.tracker = self._new_tracker(self._finder, pipeline.embedder)
        self._gallery: Gallery = empty_gallery(pipeline.embedder.strangers)

    def _miss(self, frame: NoFrame) -> list[Event]:
        if self._lost or not frame.problem:
            return []
        self._lost = True
        return [*self.tracker.close(frame.time_s), Event("camera_lost", frame.time_s)]

    def _see(self, frame: Frame) -> list[Event]:
        events, self._lost = [Event("camera_back", frame.time_s)] if self._lost else [], False
        pipeline, gallery = self._knowledge()
        if pipeline is not self._pipeline:
            # The store has changed to another model, so the evidence so far means nothing.
            events += self.tracker.close(frame.time_s)
            self._start(pipeline, self.scene())
        if gallery is not self._gallery:
            self._follow(gallery)
        self._usual.learn(self._finder.usual())
        hurried = self.tracker.hurried
        events += self.tracker.step(frame, self._usual.beside(gallery))
        if self.tracker.hurried > hurried and frame.time_s - self._told_s > _TELL_EVERY_S:
            self._told_s = frame.time_s
            self._tell(TOO_FAST)
        return events

    def _follow(self, gallery: Gallery) -> None:
        before, self._gallery = self._gallery, gallery
        had = {known.id: known.snaps for known in before.listed}
        if any(known.snaps > had.get(known.id, -1) for known in gallery.listed):
            self._finder.search()
        if gallery.unrelated != before.unrelated:
            with suppress(StoreError):  # `doctor` tells of a damaged picture
                self._finder.ignore([picture.decode() for picture in gallery.unrelated])

    def _save_scene(self) -> None:
        self._save_s, cache = self.time_s + _SAVE_EVERY_S, self._cache
        if cache and (scene := self.scene()):

            def save() -> None:
                # A store that is read-only, or on a full disk, only has to learn it again.
                with suppress(StoreError):
                    if not scenes.save(cache.store, scene, self._erasure):
                        self._erasure, self._erased = scenes.erasure(cache.store), True

            self._defer(save)
