"""Visits that got no name, or only just, for a person to sort out. In memory only."""

import math
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from ..camera import Frame, NoFrame
from ..enrolment.enroller import Enrolment
from ..enrolment.snaps import sharpness_of
from ..errors import NotFoundError
from ..gallery.gallery import Gallery
from ..gallery.records import NONE_OF_MINE, StoredPicture
from ..gallery.verdict import USUAL_STRICTNESS, Observation, judge, judge_comparison
from ..live.loop import Live
from ..live.status import InView
from ..times import iso
from ..tracking.events import Event

MOST_KEPT, KEPT_S = 100, 3600
MOST_OF_A_RECORDING = 2000
"""These stay until the program ends."""

_UNSURE = 0.58
# Visits are grouped when their likeness is this far on the way from `apart` to 1.
_TOGETHER = 0.45
# Above this similarity a visit may show a class,
_RESEMBLES = 0.3
# and above this it surely does.
_SURE = 0.75
# A group's suggestion comes from this many of its visits.
_JUDGED = 8

Quality = tuple[bool, float]
"""Whether a picture shows its subject whole, and then how large and sharp."""


@dataclass
class _Open:
    """A visit that is going on."""

    latest: InView
    best: InView | None = None
    quality: Quality = False, -math.inf
    suspects: set[str] = field(default_factory=set)

    def follow(self, seen: InView) -> None:
        if seen.sighting and (not self.best or seen.sighting is not self.latest.sighting):
            detail = math.sqrt(seen.sighting.box.area) * sharpness_of(seen.sighting.picture)
            if (seen.whole, detail) > self.quality:
                self.best, self.quality = seen, (seen.whole, detail)
        self.latest = seen
        # Noted at once, because the class may be forgotten before the visit ends.
        if seen.nearest and seen.similarity > _RESEMBLES:
            self.suspects.add(seen.nearest.id)


@dataclass(eq=False)
class _Item:
    id: str
    """The visit's."""
    at: datetime
    time_s: float
    picture: StoredPicture
    quality: Quality
    observation: Observation
    suspects: set[str]
    """The ids of the classes that it has resembled. It goes when one of them is erased."""
    group: str = ""
    kept_at: float = field(default_factory=time.monotonic)
    answer: str | None = None
    """The class that the gallery now takes it for. It is only hidden, in case of an undo."""
    left_out_of: set[str] = field(default_factory=set)
    """The classes that its group was named as, without it."""
    named_by: str | None = None
    """The id of the change that taught it."""

    @property
    def answered(self) -> bool:
        return bool(self.answer) and self.answer not in self.left_out_of


class Review:
    def __init__(self, live: Live) -> None:
        self._live, self._cache = live, live.recognizer.cache
        self._recorded = bool(live.camera and live.camera.recorded)
        self._lock = threading.RLock()
        self._items: list[_Item] = []
        self._open: dict[str, _Open] = {}
        self._pruned_at = 0.0
        self._sifted_by: Gallery | None = None
        self._identity = live.watch.identity
        live.on_step.append(self._note)
        live.news.on_visit.append(self._keep)

    def _note(self, _: Frame | NoFrame) -> None:
        # Vectors mean nothing under another model.
        if self._identity != self._live.watch.identity:
            with self._lock:
                self._identity, self._items, self._open = self._live.watch.identity, [], {}
        for seen in self._live.subjects:
            if seen.visit and seen.sighting:
                self._open.setdefault(seen.visit, _Open(seen)).follow(seen)
        if time.monotonic() - self._pruned_at > 1:
            self._shown()

    def _keep(self, event: Event) -> None:
        if event.kind != "left" or not (visit := self._open.pop(event.visit or "", None)):
            return
        best, sure = visit.best, visit.latest.label and visit.latest.similarity > _UNSURE
        if sure or not (best and best.visit and best.sighting and best.observation):
            return
        picture = StoredPicture.of(best.sighting.picture)
        item = _Item(
            best.visit, event.at, event.time_s, picture, visit.quality, best.observation,
            visit.suspects,
        )  # fmt: skip
        with self._lock:
            if gallery := self._gallery():
                self._sift([item], gallery)
                item.group = self._group_of(item)
                self._items.insert(0, item)
                if len(self._items) > (MOST_OF_A_RECORDING if self._recorded else MOST_KEPT):
                    self._drop_one()

    def _group_of(self, new: _Item) -> str:
        """It must be like all of a group, or something in between would join two things."""
        if not self._items:
            return new.id
        strangers = self._cache.knowledge().pipeline.embedder.strangers
        vectors = np.array([item.observation.vector for item in self._items])
        likeness = strangers.likeness(new.observation.vector[None], vectors)[0]
        least: dict[str, float] = {}
        for item, like in zip(self._items, likeness.tolist(), strict=True):
            least[item.group] = min(like, least.get(item.group, like))
        best = max(least, key=least.__getitem__)
        together = least[best] > strangers.apart + _TOGETHER * (1 - strangers.apart)
        return best if together else new.id

    def _drop_one(self) -> None:
        """The oldest of the largest group, so that what is rare is not crowded out."""
        sizes = Counter(item.group for item in self._items)
        self._items.remove(max(reversed(self._items), key=lambda item: sizes[item.group]))

    def _gallery(self) -> Gallery | None:
        """None from when the model changes until the loop has followed."""
        pipeline, gallery = self._cache.knowledge()
        return gallery if pipeline.embedder.identity == self._identity else None

    def _unnamed(self) -> list[_Item]:
        """Newest first."""
        with self._lock:
            self._pruned_at = now = time.monotonic()
            if (gallery := self._gallery()) and gallery is not self._sifted_by:
                self._sift(self._items, gallery)
                self._sifted_by = gallery
            self._items = [
                item
                for item in self._items
                if (self._recorded or now - item.kept_at < KEPT_S)
                and item.suspects.isdisjoint(self._cache.erased)
            ]
            open_again = {None, *self._live.recognizer.editor.undo.taken_back}
            return [item for item in self._items if gallery and item.named_by in open_again]

    def _shown(self) -> list[_Item]:
        return [item for item in self._unnamed() if not item.answered]

    def find(self, ids: list[str]) -> list[_Item]:
        """The best picture first."""
        wanted = {*ids}
        if found := [item for item in self._shown() if item.id in wanted]:
            return _best_first(found)
        raise NotFoundError("Those visits are no longer kept.")

    def settle(self, items: list[_Item], taught: Enrolment) -> None:
        """They count under the name that they were given, as do those that now have an answer."""
        self._cache.refresh()
        with self._lock:
            groups, class_id = {item.group for item in items}, taught.class_id or ""
            for item in items:
                item.named_by = taught.change_id or "an earlier change"
                item.suspects.add(class_id)
            others = self._unnamed()
            for item in others:
                item.left_out_of |= {class_id} if item.group in groups else set()
            names = {item.id: item.answer for item in others if item.answered}
        names |= {item.id: class_id if taught.label else None for item in items}
        self._live.name_visits(taught.change_id or "", names)

    def drop(self, ids: list[str]) -> None:
        with self._lock:
            dropped = {*ids}
            self._items = [item for item in self._items if item.id not in dropped]

    def groups(self) -> list[dict[str, Any]]:
        """A camera's newest first; a recording's largest first, each with its best picture."""
        by_group = defaultdict(list)
        for item in self._shown():
            by_group[item.group].append(item)
        groups, gallery = [*by_group.values()], self._gallery()
        if self._recorded:
            groups = sorted(map(_best_first, groups), key=len, reverse=True)
        return [self._described(group, gallery) for group in groups if gallery]

    def _described(self, group: list[_Item], gallery: Gallery) -> dict[str, Any]:
        verdict = judge(gallery, [item.observation for item in group[:_JUDGED]])
        like = verdict.nearest if verdict.similarity > _RESEMBLES else None
        visits = [
            {"id": i.id, "at": iso(i.at), "time_s": round(i.time_s, 1) if self._recorded else None}
            for i in group
        ]
        return {"visits": visits, "suggestion": like and like.label, "class_id": like and like.id}

    @staticmethod
    def _sift(items: list[_Item], gallery: Gallery) -> None:
        none = gallery.index_of(NONE_OF_MINE)
        # All at once, because the picture waits for this.
        vectors = np.array([item.observation.vector for item in items])
        kinds = {item.observation.cut_out for item in items}
        by_kind = {kind: [*gallery.compare(vectors, kind).each()] for kind in kinds}
        for index, item in enumerate(items):
            comparison = by_kind[item.observation.cut_out][index]
            scores = comparison.scores
            verdict = judge_comparison(gallery, comparison, USUAL_STRICTNESS)
            if verdict.nearest and verdict.similarity > _RESEMBLES:
                item.suspects.add(verdict.nearest.id)
            refused = none is not None and scores[none] >= max(1.5, scores.max())
            sure = verdict.class_id if verdict.similarity > _SURE else None
            item.answer = NONE_OF_MINE if refused else sure


def _best_first(items: list[_Item]) -> list[_Item]:
    return sorted(items, key=lambda item: item.quality, reverse=True)


def varied(items: list[_Item], most: int) -> list[_Item]:
    """Of those that are whole, the first, and then each time the least like any chosen so far."""
    items = [item for item in items if item.quality[0]] or items
    vectors, chosen = np.array([item.observation.vector for item in items]), [0]
    nearest = np.full(len(items), np.inf)
    while len(chosen) < min(most, len(items)):
        nearest = np.minimum(nearest, np.linalg.norm(vectors - vectors[chosen[-1]], axis=1))
        nearest[chosen] = -1
        chosen.append(int(nearest.argmax()))
    return [items[index] for index in chosen]
