"""Choosing each visit's best picture while it goes on."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..cache import GalleryCache
from ..camera import Frame
from ..enrolment.snaps import sharpness_of
from ..gallery.records import SNAP_SIDE, StoredPicture
from ..images import Box, Picture, bounds, resized, shrunk
from ..photos import read_photo
from ..store import visit_pictures
from ..store.visit_pictures import Judged, Quality, VisitPicture
from ..tracking.events import Event
from .status import InView

RESEMBLES = 0.3
"""Above this similarity, a visit may show a class."""

# Up to this similarity, a visit's name is in doubt, and Review shows it.
_UNSURE = 0.58
# A picture stays in memory this long after its visit, for outputs that are behind.
_WAITING_S = 30
# A recording is read so fast that time alone would not bound their number.
_MOST_WAITING = 500
# A subject with no observation is cut out of the frame again once its area grows by this factor.
_GROWN = 1.15
# That cut has a margin of this share of the subject's size on each side.
_MARGIN = 0.15
# Around a small subject, the cut is widened towards this many pixels.
_SMALL_SIDE = 100


@dataclass
class _Open:
    latest: InView
    picture: Picture | None = None
    judged: Judged | None = None
    quality: Quality = False, -math.inf
    suspects: set[str] = field(default_factory=set)

    def follow(self, seen: InView, frame: Frame, identity: str, beside: Iterable[InView]) -> None:
        if seen.sighting and seen.observation:
            if not self.judged or seen.sighting is not self.latest.sighting:
                picture = seen.sighting.picture
                quality = seen.whole, math.sqrt(seen.sighting.box.area) * sharpness_of(picture)
                if quality > self.quality:
                    self.picture, self.quality = picture, quality
                    self.judged = Judged(seen.observation, identity)
        # What cannot be judged is shown as it stood in the frame. Any judged picture is better.
        elif seen.box and seen.box.area and (False, -_GROWN / seen.box.area) > self.quality:
            part = _around(seen.box, bounds(frame.pixels))
            self.picture = Picture(shrunk(frame.pixels[part.slices], SNAP_SIDE).copy())
            self.quality = False, -1 / seen.box.area
            shown = (other for other in beside if other.box and other.box.within(part).area)
            self.suspects |= {other.nearest.id for other in shown if other.nearest and other.label}
        self.latest = seen
        # Noted at once, because the class may be forgotten before the visit ends.
        if seen.nearest and (seen.label or seen.similarity > RESEMBLES):
            self.suspects.add(seen.nearest.id)

    def made(self, class_id: str | None) -> VisitPicture | None:
        if not self.picture:
            return None
        sure = class_id and self.latest.label and self.latest.similarity > _UNSURE
        doubted, stored = None if sure else class_id or "", StoredPicture.of(self.picture)
        return VisitPicture(stored, self.quality, self.judged, doubted, frozenset(self.suspects))


def _around(box: Box, whole: Box) -> Box:
    """A square within the frame."""
    size, (x, y) = max(box.width, box.height), box.centre
    side = min(max(round((1 + 2 * _MARGIN) * size), min(3 * size, _SMALL_SIDE)), *whole[2:])
    left = min(max(round(x - side / 2), 0), whole.width - side)
    return Box(left, min(max(round(y - side / 2), 0), whole.height - side), side, side)


class BestPictures:
    """In memory. The loop's thread feeds it, and any may ask."""

    def __init__(self, cache: GalleryCache) -> None:
        self._cache = cache
        self.reviewed = False
        """Whether Review wants them, even if they are not kept."""
        self.recorded = False
        """Whether there is a history to keep them in."""
        self.address: str | None = None
        """The console's."""
        self._open: dict[str, _Open] = {}
        self._ended: dict[str, tuple[float, VisitPicture]] = {}

    @property
    def kept(self) -> bool:
        return self.recorded and self._cache.keeps_pictures

    def follow(
        self, subjects: Sequence[InView], frame: Frame, identity: str, beside: Sequence[InView] = ()
    ) -> None:
        for seen in subjects if self.reviewed or self.kept else ():
            if seen.visit:
                self._open.setdefault(seen.visit, _Open(seen)).follow(
                    seen, frame, identity, beside or subjects
                )

    def note(self, event: Event) -> None:
        if event.kind == "left" and event.visit and (visit := self._open.get(event.visit)):
            if made := visit.made(event.class_id):
                self._ended[event.visit] = time.monotonic(), made
            self.discard(event.visit)

    def discard(self, visit: str) -> None:
        self._open.pop(visit, None)

    def save(self, visit: str) -> None:
        """Hand the picture of a visit that is over to the store, if it keeps them."""
        if not (self.kept and (made := self.of(visit))):
            return
        pipeline = self._cache.knowledge().pipeline
        if pipeline.faces and not made.judged:
            # Or no forget would find someone who was too far off, or beside its subject.
            enlarged = resized(made.picture.decode().pixels, SNAP_SIDE)
            found = pipeline.in_photo(read_photo(enlarged, SNAP_SIDE))
            faces = [face.observe(pipeline.embedder).vector for face in found]
            made = replace(made, faces=np.array(faces) if faces else None)
        visit_pictures.save(self._cache.store, visit, made)
        self._ended.pop(visit, None)

    def kept_of(self, visit: str) -> StoredPicture:
        """Its best so far, while they are kept."""
        recent = self.of(visit) if self.kept else None
        return recent.picture if recent else visit_pictures.picture(self._cache.store, visit)

    def prune(self) -> None:
        for visit, (at, _) in [*self._ended.items()]:
            if time.monotonic() - at > _WAITING_S or len(self._ended) > _MOST_WAITING:
                self._ended.pop(visit, None)

    def of(self, visit: str | None) -> VisitPicture | None:
        """The best so far, of a visit that is going on or has just ended."""
        going_on, ended = self._open.get(visit or ""), self._ended.get(visit or "")
        made = ended[1] if ended else going_on.made(None) if going_on else None
        return made if made and made.suspects.isdisjoint(self._cache.erased) else None

    def linked(self, event: Event) -> Event:
        pictured = event.picture or event.visit in self._open or event.visit in self._ended
        link = f"{self.address}/api/visits/{event.visit}/picture"
        return replace(event, picture=link if pictured and self.kept and self.address else None)
