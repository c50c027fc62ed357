"""Recent visits that got no name, or only just, for a person to sort out. In memory only."""

import threading
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from ..camera import Frame, NoFrame
from ..enrolment.enroller import Enrolment
from ..errors import NotFoundError
from ..gallery.gallery import Gallery
from ..gallery.records import NONE_OF_MINE, StoredPicture
from ..gallery.verdict import USUAL_STRICTNESS, Observation, judge, judge_comparison
from ..live.loop import Live
from ..live.status import InView
from ..store.database import new_id
from ..times import iso
from ..tracking.events import Event

MOST_KEPT, KEPT_S = 100, 3600
_UNSURE = 0.58
# Visits are grouped when their likeness is this far on the way from `apart` to 1.
_TOGETHER = 0.45
# Above this similarity a visit may show a class,
_RESEMBLES = 0.3
# and above this it surely does.
_SURE = 0.75


@dataclass(eq=False)
class _Item:
    id: str
    at: datetime
    kept_at: float
    picture: StoredPicture
    observation: Observation
    suspects: set[str]
    """The ids of the classes that it has resembled. It goes when one of them is erased."""
    answered: bool = False
    """The gallery now has an answer for it. It is only hidden, in case of an undo."""
    named_by: str | None = None
    """The id of the change that taught it."""


class Review:
    def __init__(self, live: Live) -> None:
        self._live, self._cache = live, live.recognizer.cache
        self._lock = threading.RLock()
        self._items: list[_Item] = []
        self._seen: dict[int, InView] = {}
        self._suspects: dict[int, set[str]] = {}
        self._pruned_at = 0.0
        self._sifted_by: Gallery | None = None
        self._identity = live.watch.identity
        live.on_step.append(self._note)
        live.on_event.append(self._keep)

    def _note(self, _: Frame | NoFrame) -> None:
        # Vectors mean nothing under another model.
        if self._identity != self._live.watch.identity:
            with self._lock:
                self._identity, self._items, self._seen = self._live.watch.identity, [], {}
        for seen in self._live.status.subjects:
            if seen.track and seen.sighting:
                self._seen[seen.track] = seen
                # Noted at once, because the class may be forgotten before the visit ends.
                if seen.nearest and seen.similarity > _RESEMBLES:
                    self._suspects.setdefault(seen.track, set()).add(seen.nearest.id)
        if time.monotonic() - self._pruned_at > 1:
            self._shown()

    def _keep(self, event: Event) -> None:
        if event.kind != "left" or not event.track:
            return
        seen, suspects = self._seen.pop(event.track, None), self._suspects.pop(event.track, set())
        if not (seen and seen.sighting and seen.observation) or (
            seen.label and seen.similarity > _UNSURE
        ):
            return
        picture = StoredPicture.of(seen.sighting.picture)
        item = _Item(new_id(), event.at, time.monotonic(), picture, seen.observation, suspects)
        with self._lock:
            if gallery := self._gallery():
                self._sift([item], gallery)
                self._items = [item, *self._items][:MOST_KEPT]

    def _gallery(self) -> Gallery | None:
        """None from when the model changes until the loop has followed."""
        pipeline, gallery = self._cache.knowledge()
        return gallery if pipeline.embedder.identity == self._identity else None

    def _shown(self) -> list[_Item]:
        """Newest first."""
        with self._lock:
            self._pruned_at = now = time.monotonic()
            if (gallery := self._gallery()) and gallery is not self._sifted_by:
                self._sift(self._items, gallery)
                self._sifted_by = gallery
            self._items = [
                item
                for item in self._items
                if now - item.kept_at < KEPT_S and item.suspects.isdisjoint(self._cache.erased)
            ]
            open_again = {None, *self._live.recognizer.editor.undo.taken_back}
            return [
                i for i in self._items if gallery and not i.answered and i.named_by in open_again
            ]

    def find(self, ids: list[str]) -> list[_Item]:
        if found := [item for item in self._shown() if item.id in ids]:
            return found
        raise NotFoundError("Those visits are no longer kept.")

    def settle(self, items: list[_Item], taught: Enrolment) -> None:
        with self._lock:
            for item in items:
                item.named_by = taught.change_id or "an earlier change"
                item.suspects.add(taught.class_id or "")

    def drop(self, ids: list[str]) -> None:
        with self._lock:
            self._items = [item for item in self._items if item.id not in ids]

    def groups(self) -> list[dict[str, Any]]:
        (pipeline, gallery), items = self._cache.knowledge(), self._shown()
        if not items or pipeline.embedder.identity != self._identity:
            return []
        strangers, groups, found = pipeline.embedder.strangers, list[list[int]](), []
        vectors = np.array([item.observation.vector for item in items])
        least = strangers.apart + _TOGETHER * (1 - strangers.apart)
        together = strangers.likeness(vectors, vectors) > least
        for index in range(len(items)):
            # Like all of a group, or something in between would join two different things.
            if own := next((group for group in groups if together[index, group].all()), None):
                own.append(index)
            else:
                groups.append([index])
        for group in groups:
            verdict = judge(gallery, [items[index].observation for index in group])
            like = verdict.nearest if verdict.similarity > _RESEMBLES else None
            visits = [{"id": items[index].id, "at": iso(items[index].at)} for index in group]
            found.append(
                {"visits": visits, "suggestion": like and like.label, "class_id": like and like.id}
            )
        return found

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
            item.answered = bool(refused or (verdict.named and verdict.similarity > _SURE))
