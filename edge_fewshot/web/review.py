"""Recent visits that got no name, or only just, for a person to sort out. In memory only."""

import threading
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
from fastapi import FastAPI, Response
from pydantic import BaseModel, Field

from ..camera import Frame, NoFrame
from ..errors import NotFoundError
from ..gallery.database import new_id
from ..gallery.gallery import Gallery
from ..gallery.records import NONE_OF_MINE, StoredPicture
from ..gallery.verdict import USUAL_STRICTNESS, Observation, judge, judge_scores
from ..images import shrunk, to_jpeg
from ..live.loop import Live
from ..live.status import InView
from ..times import iso
from ..tracking.events import Event

MOST_KEPT, KEPT_S = 100, 3600
_UNSURE = 0.58
# Visits are grouped when their likeness is this far on the way from `apart` to 1.
_TOGETHER = 0.45
# Above the first similarity a visit may show that class, and above the second it surely does.
_RESEMBLES, _SURE = 0.3, 0.75
_SNAPS_FROM_A_GROUP = 8


@dataclass(frozen=True, eq=False)
class _Item:
    id: str
    at: datetime
    kept_at: float
    picture: StoredPicture
    observation: Observation
    identity: str
    suspects: set[str]
    """The ids of the classes that it has resembled. It goes when one of them is forgotten."""


class Chosen(BaseModel):
    visits: list[str] = Field(min_length=1, max_length=MOST_KEPT)


class Naming(Chosen):
    label: str | None = Field(description='null for "none of mine".')


class Review:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._lock = threading.Lock()
        self._items: list[_Item] = []
        self._seen: dict[int, InView] = {}
        self._suspects: dict[int, set[str]] = {}
        self._pruned_at = 0.0
        self._sifted_by: Gallery | None = None
        live.on_step.append(self._note)
        live.on_event.append(self._keep)

    def _note(self, _: Frame | NoFrame) -> None:
        for seen in self._live.status.subjects:
            if seen.track and seen.sighting:
                self._seen[seen.track] = seen
                # Noted at once, because the class may be forgotten before the visit ends.
                if seen.nearest and seen.similarity > _RESEMBLES:
                    self._suspects.setdefault(seen.track, set()).add(seen.nearest.id)
        if time.monotonic() - self._pruned_at > 1:
            self.items()

    def _keep(self, event: Event) -> None:
        if event.kind != "left" or not event.track:
            return
        seen, suspects = self._seen.pop(event.track, None), self._suspects.pop(event.track, set())
        if not (seen and seen.sighting and seen.observation) or (
            seen.label and seen.similarity > _UNSURE
        ):
            return
        pipeline, gallery = self._live.recognizer.cache.knowledge()
        picture, identity = StoredPicture.of(seen.sighting.picture), pipeline.embedder.identity
        with self._lock:
            item = _Item(
                new_id(), event.at, time.monotonic(), picture, seen.observation, identity, suspects
            )
            self._items = [*self._sifted([item], gallery), *self._items][:MOST_KEPT]

    def items(self) -> list[_Item]:
        """Newest first. Those of a forgotten class go with it."""
        pipeline, gallery = self._live.recognizer.cache.knowledge()
        with self._lock:
            self._pruned_at = now = time.monotonic()
            self._items = [
                item
                for item in self._items
                if now - item.kept_at < KEPT_S and item.identity == pipeline.embedder.identity
            ]
            if gallery is not self._sifted_by:
                self._items, self._sifted_by = self._sifted(self._items, gallery), gallery
            return self._items

    def find(self, ids: list[str]) -> list[_Item]:
        if found := [item for item in self.items() if item.id in ids]:
            return found
        raise NotFoundError("Those visits are no longer kept.")

    def drop(self, ids: list[str]) -> None:
        with self._lock:
            self._items = [item for item in self._items if item.id not in ids]

    def groups(self) -> list[dict[str, Any]]:
        pipeline, gallery = self._live.recognizer.cache.knowledge()
        strangers, found = pipeline.embedder.strangers, []
        if not (items := self.items()):
            return []
        vectors = np.array([item.observation.vector for item in items])
        together = strangers.likeness(vectors, vectors) > strangers.apart + _TOGETHER * (
            1 - strangers.apart
        )
        left = list(range(len(items)))
        while left:
            group = [index for index in left if index == left[0] or together[left[0], index]]
            left = [index for index in left if index not in group]
            verdict = judge(gallery, [items[index].observation for index in group])
            suggestion = (
                verdict.nearest.label
                if verdict.nearest and verdict.similarity > _RESEMBLES
                else None
            )
            visits = [{"id": items[index].id, "at": iso(items[index].at)} for index in group]
            found.append({"visits": visits, "suggestion": suggestion})
        return found

    @staticmethod
    def _sifted(items: list[_Item], gallery: Gallery) -> list[_Item]:
        """Without those that have since been taught, or that may show someone forgotten."""
        kept, none = [], gallery.index_of(NONE_OF_MINE)
        # All at once, because the picture waits for this.
        vectors = np.array([item.observation.vector for item in items])
        by_kind = {
            kind: gallery.scores(vectors, kind) for kind in {i.observation.cut_out for i in items}
        }
        for index, item in enumerate(items):
            scores = by_kind[item.observation.cut_out][index]
            verdict = judge_scores(gallery, scores, USUAL_STRICTNESS)
            if verdict.nearest and verdict.similarity > _RESEMBLES:
                item.suspects.add(verdict.nearest.id)
            forgotten = any(gallery.index_of(class_id) is None for class_id in item.suspects)
            refused = none is not None and scores[none] >= max(1.5, scores.max())
            if not (forgotten or refused or (verdict.named and verdict.similarity > _SURE)):
                kept.append(item)
        return kept


def add_routes(app: FastAPI, live: Live) -> None:
    review, recognizer = Review(live), live.recognizer

    @app.get("/api/review")
    def groups() -> list[dict[str, Any]]:
        """Recent unknown and unsure visits, with similar ones together."""
        return review.groups()

    @app.get("/api/review/{visit_id}", response_class=Response)
    def picture(visit_id: str) -> Response:
        """A thumbnail, as JPEG."""
        pixels = review.find([visit_id])[0].picture.decode().on()
        return Response(to_jpeg(shrunk(pixels, 192)), media_type="image/jpeg")

    @app.post("/api/review/name", status_code=204)
    def name(naming: Naming) -> None:
        """Teach it what these visits showed."""
        label, items = naming.label, review.find(naming.visits)[:_SNAPS_FROM_A_GROUP]
        pictures = [item.picture.decode() for item in items]
        expires = live.teacher.expiry_for(label)
        if label is None or recognizer.store.find(label):
            live.teacher.teach(partial(recognizer.correct, pictures, label, expires=expires))
        else:
            live.teacher.teach(partial(recognizer.enrol, label, pictures, expires=expires))
        review.drop(naming.visits)

    @app.post("/api/review/dismiss", status_code=204)
    def dismiss(chosen: Chosen) -> None:
        """Drop these visits without teaching anything."""
        review.drop(chosen.visits)
