"""Visits that got no name, or only just, for a person to sort out.

They are those of the store while it keeps pictures, and otherwise are held in memory.
"""

import threading
import time
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from ..camera import Frame, NoFrame
from ..enrolment.enroller import Enrolment
from ..errors import NotFoundError
from ..gallery.gallery import Gallery
from ..gallery.grouping import grouped, varied
from ..gallery.records import NONE_OF_MINE, StoredPicture
from ..gallery.verdict import USUAL_STRICTNESS, judge, judge_comparison
from ..images import Floats, Picture
from ..live.loop import Live
from ..live.pictures import RESEMBLES
from ..model.embedder import same_network
from ..store import visit_pictures
from ..store.visit_pictures import Doubt, Judged, Quality
from ..times import iso, moment
from ..tracking.events import Event

MOST_KEPT = 100
"""How many of a camera's visits are held in memory."""
KEPT_S = 3600
"""For how long a camera's visit is held in memory."""
MOST_VISITS = 2000
"""How many visits are shown of a recording, until the program ends, or of the store."""

# Above this similarity, a visit surely shows a class.
_SURE = 0.75
# A group is judged, and taught, by this many of its visits.
_OF_A_GROUP = 8
# From this score for "none of mine", if no class has a higher one, a visit surely is none.
_SURELY_NONE_SCORE = 1.5


@dataclass(eq=False)
class _Item:
    id: str
    """The visit's."""
    at: datetime
    quality: Quality
    judged: Judged
    source: StoredPicture | Doubt
    """Its picture, or where the store has that."""
    suspects: set[str] = field(default_factory=set)
    """The ids of the classes that it has resembled. It goes when one of them is erased."""
    time_s: float | None = None
    group: int | None = None
    kept_at: float = field(default_factory=time.monotonic)
    answer: str | None = None
    """The class that the gallery now takes it for."""
    counted_as: str | None = None
    dismissed: bool = False
    answered_by: "weakref.ref[Gallery] | None" = None
    left_out_of: set[str] = field(default_factory=set)
    """The classes that its group was named as, without it."""
    named_by: str | None = None
    """The id of the change that taught it."""

    @property
    def stored(self) -> bool:
        return isinstance(self.source, Doubt)

    @property
    def open(self) -> bool:
        """Whether it is still to be named: not if it is dismissed, or the gallery is now sure that
        it is what it counts as, or none of mine. It is then only hidden, in case of an undo.
        """
        return not self.dismissed and self.answer not in {self.counted_as, NONE_OF_MINE} - {None}


class Review:
    def __init__(self, live: Live) -> None:
        self._live, self._cache, self._store = live, live.recognizer.cache, live.recognizer.store
        self._recorded = bool(live.camera and live.camera.recorded)
        self._lock = threading.RLock()
        self._items: dict[str, _Item] = {}
        self._new: deque[_Item] = deque()
        self._tidied_at = 0.0
        live.pictures.reviewed = True
        live.on_step.append(self._tick)
        live.news.on_visit.append(self._note)

    def groups(self) -> list[dict[str, Any]]:
        """A camera's newest first; a recording's largest first, each with its best picture."""
        groups, gallery = self._groups(), self._cache.knowledge().gallery
        if self._recorded:
            groups = sorted(map(_best_first, groups), key=len, reverse=True)
        return [
            _described(shown, gallery) | {"seen": len(group)}
            for group in groups
            if (shown := [item for item in group if item.open])
        ]

    def times_seen(self) -> dict[str, int]:
        """By visit, how many its group has."""
        return {item.id: len(group) for group in self._groups() for item in group}

    def find(self, ids: Collection[str]) -> list[_Item]:
        """The best picture first."""
        wanted = {*ids}
        if found := [item for item in self._unnamed() if item.id in wanted and item.open]:
            return _best_first(found)
        raise NotFoundError("Those visits are no longer kept.")

    def picture(self, item: _Item) -> Picture:
        if isinstance(item.source, StoredPicture):
            return item.source.decode()
        return visit_pictures.picture(self._store, item.id).decode()

    def pictures_to_teach(self, items: list[_Item]) -> list[Picture]:
        """A varied few, of those that show the whole subject if any do."""
        whole = [item for item in items if item.quality[0]] or items
        return [self.picture(whole[index]) for index in varied(_vectors(whole), _OF_A_GROUP)]

    def settle(self, items: list[_Item], taught: Enrolment) -> None:
        """They count under the name that they were given, as do those that it now answers."""
        self._cache.refresh()
        with self._lock:
            groups, class_id = {item.group for item in items}, taught.class_id or ""
            others = [item for item in self._unnamed() if item.open and item not in items]
            for item in others:
                item.left_out_of |= {class_id} if item.group in groups else set()
            items = items + [i for i in others if i.answer in {class_id} - i.left_out_of]
            for item in items:
                item.named_by = taught.change_id or "an earlier change"
                item.suspects.add(class_id)
        names = {item.id: class_id if taught.label else None for item in items}
        stored = [item.source for item in items if isinstance(item.source, Doubt)]
        self._live.name_visits(taught.change_id or "", names, stored)

    def drop(self, ids: Collection[str]) -> None:
        with self._lock:
            visit_pictures.dismiss(self._store, ids)
            for item in filter(None, map(self._items.get, ids)):
                item.dismissed = True
                if not item.stored:
                    del self._items[item.id]

    def _note(self, event: Event) -> None:
        pictures = self._live.pictures
        if event.kind != "left" or not event.visit or pictures.kept:
            return
        if (made := pictures.of(event.visit)) and made.judged and made.doubted is not None:
            item = _Item(event.visit, event.at, made.quality, made.judged, made.picture)
            item.suspects, item.time_s = {*made.suspects}, event.time_s if self._recorded else None
            item.counted_as = event.class_id
            self._new.append(item)

    def _tick(self, _: Frame | NoFrame) -> None:
        if time.monotonic() - self._tidied_at > 1:
            self._tidied_at = time.monotonic()
            self._live.defer(self._tidy_if_idle)

    def _tidy_if_idle(self) -> None:
        """Those in memory must go with whomever they come to resemble, even if nobody looks."""
        if self._lock.acquire(blocking=False):
            try:
                self._tidy(stored_too=False)
            finally:
                self._lock.release()

    def _groups(self) -> list[list[_Item]]:
        with self._lock:
            self._follow_store()
            by_group = defaultdict(list)
            for item in sorted(self._unnamed(), key=lambda item: item.at, reverse=True):
                by_group[item.group].append(item)
        return [*by_group.values()]

    def _follow_store(self) -> None:
        doubts = {d.visit: d for d in reversed(visit_pictures.doubts(self._store, MOST_VISITS))}
        self._items = {i: item for i, item in self._items.items() if i in doubts or not item.stored}
        new = [visit for visit in doubts if visit not in self._items]
        for visit, quality, judged in visit_pictures.judged(self._store, new):
            doubt = doubts[visit]
            self._items[visit] = item = _Item(visit, moment(doubt.arrived), quality, judged, doubt)
            item.counted_as, item.dismissed = doubt.class_id, doubt.dismissed

    def _unnamed(self) -> list[_Item]:
        with self._lock:
            self._tidy(stored_too=True)
            open_again = {None, *self._live.recognizer.editor.undo.taken_back}
            return [item for item in self._items.values() if item.named_by in open_again]

    def _tidy(self, stored_too: bool) -> None:
        (pipeline, gallery), now = self._cache.knowledge(), time.monotonic()
        while self._new:
            new = self._new.popleft()
            self._items[new.id] = new
        # Vectors mean nothing under another model.
        items = [
            item
            for item in self._items.values()
            if same_network(item.judged.identity, pipeline.embedder.identity)
            and (item.stored or self._recorded or now - item.kept_at < KEPT_S)
        ]
        due = [item for item in items if stored_too or not item.stored]
        _answer([i for i in due if not (i.answered_by and i.answered_by() is gallery)], gallery)
        items = [item for item in items if item.suspects.isdisjoint(self._cache.erased)]
        had = [item.group for item in items if item.group is not None]
        if len(had) < len(items):
            numbers = grouped(_vectors(items), had, pipeline.embedder.strangers)
            for item, number in zip(items, numbers, strict=True):
                item.group = number
        self._items = {item.id: item for item in items}
        held = [item for item in items if not item.stored]
        while len(held) > (MOST_VISITS if self._recorded else MOST_KEPT):
            # The oldest of the largest group, so that what is rare is not crowded out.
            sizes = Counter(item.group for item in held)
            held.remove(item := max(held, key=lambda item: sizes[item.group]))
            del self._items[item.id]


def _vectors(items: list[_Item]) -> Floats:
    return np.array([item.judged.observation.vector for item in items])


def _best_first(items: list[_Item]) -> list[_Item]:
    return sorted(items, key=lambda item: item.quality, reverse=True)


def _described(group: list[_Item], gallery: Gallery) -> dict[str, Any]:
    verdict = judge(gallery, [item.judged.observation for item in group[:_OF_A_GROUP]])
    like = verdict.nearest if verdict.similarity > RESEMBLES else None
    visits = [{"id": item.id, "at": iso(item.at), "time_s": item.time_s} for item in group]
    return {"visits": visits, "suggestion": like and like.label, "class_id": like and like.id}


def _answer(items: list[_Item], gallery: Gallery) -> None:
    """Give each item this gallery's answer, and note the class that it resembles."""
    none = gallery.index_of(NONE_OF_MINE)
    for cut_out in {item.judged.observation.cut_out for item in items}:
        alike = [item for item in items if item.judged.observation.cut_out == cut_out]
        compared = gallery.compare(_vectors(alike), cut_out)
        for item, comparison in zip(alike, compared.each(), strict=True):
            verdict = judge_comparison(gallery, comparison, USUAL_STRICTNESS)
            if verdict.nearest and verdict.similarity > RESEMBLES:
                item.suspects.add(verdict.nearest.id)
            scores = comparison.scores
            refused = none is not None and scores[none] >= max(_SURELY_NONE_SCORE, scores.max())
            sure = verdict.class_id if verdict.similarity > _SURE else None
            item.answer = NONE_OF_MINE if refused else sure
            item.answered_by = weakref.ref(gallery)
