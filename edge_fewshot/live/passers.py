"""Those who pass a camera for people without showing a face. The finder for things sees them."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2

from ..camera import Frame
from ..errors import EdgeFewshotError
from ..finders.pipelines import load_pipeline
from ..images import Box, Pixels, grey, resized
from ..model.cards import DEFAULT_MODEL
from ..progress import silent
from ..tracking.events import Event
from ..watch import Watch
from .pictures import BestPictures
from .status import InView

log = logging.getLogger(__name__)

# A face that was there before it is a body's own if they are together for this share of the time.
_TOGETHER = 0.5
# A face may be found this long before its own body is.
_BEFORE_S = 3.0
# A face that is in view becomes a visit within this long.
_FOUND_WITHIN_S = 1.2
# What never moves, so that its box overlaps its first by less than this, has not passed.
_UNMOVED = 0.5
# A pixel has changed if it differs by more grey levels than this, which noise does not.
_CHANGED_LEVELS = 12
# The scene is moving while more than this share of its pixels change.
_MOVING_SHARE = 0.005
# It is at rest once it has not moved for this long.
_AT_REST_S = 0.5
# A scene that never comes to rest is learnt after this long all the same.
_LONGEST_SETTLING_S = 10.0
# Width and height of the grey thumbnails that are compared.
_THUMBNAIL_WH = 80, 60


@dataclass
class _Body:
    earlier: set[str | None]
    """The visits of the faces that were there before it."""
    arrived: Event | None = None
    frames: int = 0
    with_earlier: int = 0
    own: set[str | None] = field(default_factory=set)
    first: Box | None = None
    moved: bool = False

    def follow(self, box: Box, faces: Sequence[InView]) -> None:
        reach = box._replace(y=box.y - box.height // 2, height=box.height * 3 // 2)
        met = {face.visit for face in faces if face.box and face.box.within(reach).area} - {None}
        self.first = self.first or box
        self.moved |= box.overlap(self.first) < _UNMOVED
        self.frames += 1
        self.with_earlier += bool(met & self.earlier)
        self.own |= met - self.earlier

    @property
    def faceless(self) -> bool:
        return self.moved and not self.own and self.with_earlier < _TOGETHER * self.frames


@dataclass
class _Unsettled:
    """A wait for the scene to come to rest."""

    since_s: float
    thumbnail: Pixels | None = None
    """Of the scene when it last moved."""
    moved_s: float = 0

    def is_over(self, frame: Frame) -> bool:
        now, before = grey(resized(frame.pixels, *_THUMBNAIL_WH)), self.thumbnail
        if before is None or (cv2.absdiff(now, before) > _CHANGED_LEVELS).mean() > _MOVING_SHARE:
            self.thumbnail, self.moved_s = now, frame.time_s
        return frame.time_s > min(self.moved_s + _AT_REST_S, self.since_s + _LONGEST_SETTLING_S)


class Passers:
    """With `wait`, no frame is missed while its model is loaded."""

    def __init__(self, pictures: BestPictures, region: Box | None, name: str, wait: bool) -> None:
        self._pictures = pictures
        self._watch: Watch | None = None
        self._bodies: dict[str, _Body] = {}
        self._faces: dict[str | None, float] = {}
        """When each of those in view arrived."""
        self._learnt_s: float | None = None
        self._residents: set[str | None] = set()
        """The visits of those who were there when the scene was learnt."""
        self._unsettled: _Unsettled | None = None
        loading = threading.Thread(target=self._load, args=(region, name), daemon=True)
        loading.start()
        loading.join(None if wait else 0)

    def step(self, frame: Frame, faces: Sequence[InView]) -> list[Event]:
        """The events of each such visit come together, once it is over."""
        if not (watch := self._watch) or self._waits_for_rest(watch, frame, faces):
            return []
        ((_, events),) = watch.run([frame])
        earlier = {visit for visit, at_s in self._faces.items() if frame.time_s - at_s > _BEFORE_S}
        self._faces = {face.visit: self._faces.get(face.visit, frame.time_s) for face in faces}
        for track in watch.tracker.tracks:
            if track.number and watch.tracker.sees(track):
                self._bodies.setdefault(track.visit, _Body(earlier)).follow(track.motion.box, faces)
                seen = replace(InView.of(track, True, False), sighting=None, observation=None)
                self._pictures.follow([seen], frame, "", faces)
        return self._faceless(events)

    def _waits_for_rest(self, watch: Watch, frame: Frame, faces: Sequence[InView]) -> bool:
        """Someone who was learnt as part of the scene leaves a gap, which would pass for a visit.
        So the scene is learnt again, once it is at rest.
        """
        present = {face.visit for face in faces} - {None}
        if self._unsettled and self._unsettled.is_over(frame):
            self._unsettled, self._learnt_s, self._residents = None, None, set()
        elif not self._unsettled and self._residents - present:
            for event in watch.relearn():
                self._pictures.discard(event.visit or "")
            self._bodies, self._unsettled = {}, _Unsettled(frame.time_s)
        if self._learnt_s is None:
            self._learnt_s = frame.time_s
        if frame.time_s - self._learnt_s < _FOUND_WITHIN_S:
            self._residents |= present
        return bool(self._unsettled)

    def close(self) -> list[Event]:
        return self._faceless(self._watch.close()) if self._watch else []

    def _faceless(self, events: Sequence[Event]) -> list[Event]:
        found = []
        for event in events:
            if event.visit and event.kind == "arrived":
                self._bodies.setdefault(event.visit, _Body(set())).arrived = event
            elif event.visit and (body := self._bodies.pop(event.visit, None)):
                if body.faceless and body.arrived:
                    found += [body.arrived, event]
                else:
                    self._pictures.discard(event.visit)
        return found

    def _load(self, region: Box | None, name: str) -> None:
        try:
            pipeline = load_pipeline(DEFAULT_MODEL, 1, silent)
            self._watch = Watch((pipeline, {}), region=region, tell=lambda _: None, name=name)
        except EdgeFewshotError as error:
            log.warning("Those who show no face will not be among the visits: %s", error)
