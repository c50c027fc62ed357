"""Which classes need attention, and the gallery as a map."""

import random
import threading
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query

from ..errors import InputError, NotFoundError
from ..evaluation.attention import Attention, attention
from ..evaluation.data import from_store
from ..evaluation.episodes import random_episodes
from ..evaluation.projection import Projection
from ..live.loop import Live

MOST_WAYS = 60
"""More cannot be told apart on a screen."""

_MOST_PAIRS = 20
# Of each class in a confused pair.
_SNAPS_SHOWN = 6
# Working it out fails if a snap is deleted meanwhile, and then starts again.
_MOST_TRIES = 3
# Several pages may each show a map of their own.
_MAPS_KEPT = 5


@dataclass(frozen=True)
class _Map:
    identity: str
    projection: Projection


class _CachedAttention:
    """Worked out once for each state of the store's snaps, and for one request at a time."""

    def __init__(self, live: Live) -> None:
        self._recognizer, self.lock = live.recognizer, threading.RLock()
        self._last: tuple[str | None, Attention] | None = None

    def __call__(self) -> Attention:
        recognizer = self._recognizer
        with self.lock:
            for tries_left in reversed(range(_MOST_TRIES)):
                strangers = recognizer.cache.refresh().pipeline.embedder.strangers
                revision = recognizer.cache.revision.vectors
                if self._last and self._last[0] == revision:
                    break
                try:
                    found = attention(recognizer.store, strangers, recognizer.strictness)
                    self._last = revision, found
                    break
                except NotFoundError:  # a snap was deleted meanwhile
                    if not tries_left:
                        raise
            assert self._last
            return self._last[1]


def add_routes(app: FastAPI, live: Live) -> None:
    recognizer, assessed = live.recognizer, _CachedAttention(live)
    maps: dict[int, _Map] = {}

    @app.get("/api/attention")
    def needs(limit: Annotated[int, Query(ge=1, le=20_000)] = 50) -> dict[str, Any]:
        """Each class by how often a left-out snap gets its name, and the confused pairs."""
        (standings, pairs), roster = assessed(), recognizer.cache.roster()
        labels = {known.id: known.label for known in roster.taught}
        standings = [standing for standing in standings if standing.class_id in labels]
        pairs = [pair for pair in pairs if pair.first in labels and pair.second in labels]
        rivals = {own: other for a, b, _ in reversed(pairs) for own, other in ((a, b), (b, a))}

        def side(class_id: str) -> dict[str, Any]:
            snap_ids = recognizer.store.snap_ids(class_id)[:_SNAPS_SHOWN]
            return {"class_id": class_id, "label": labels[class_id], "snap_ids": snap_ids}

        return {
            "total": len(standings),
            "needing": sum(not standing.fine for standing in standings),
            "confused": len(pairs),
            "pairs": [[side(pair.first), side(pair.second)] for pair in pairs[:_MOST_PAIRS]],
            "classes": [
                asdict(s)
                | {"label": labels[s.class_id], "fine": s.fine}
                | {"rival": labels.get(rivals.get(s.class_id, ""))}
                for s in standings[:limit]
            ],
        }

    @app.get("/api/map")
    def draw(
        ways: Annotated[int, Query(ge=2, le=MOST_WAYS)] = MOST_WAYS,
        shots: Annotated[int | None, Query(ge=1, le=100)] = None,
        seed: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> dict[str, Any]:
        """With `shots`, one episode. Without, every snap of the classes that need it most."""
        with assessed.lock:
            (standings, pairs), (pipeline, gallery) = assessed(), recognizer.cache.refresh()
            enough = {s.class_id for s in standings if s.snaps > (shots or 0)}
            worst = chain(*(pair[:2] for pair in pairs), (s.class_id for s in standings))
            pool = [i for i in dict.fromkeys(worst) if i in enough and gallery.roster.get(i)]
            if len(pool) < 2:
                more = f" with more than {shots} different snaps" if shots else ""
                raise InputError(f"A map needs two classes{more}. Enrol more.")
            chosen = (random.Random(seed).sample(pool, len(pool)) if shots else pool)[:ways]
            data = from_store(recognizer.store, pipeline, {*chosen})
            count = sum(len(known.views) > (shots or 0) for known in data.classes)
            (shown,) = random_episodes(data, count, shots, 1, seed)
            if not shots:
                shown = replace(shown, support=[range(len(c.views)) for c in shown.classes])
            ids = {known.label: known.id for known in gallery.listed}
            places = {ids.get(known.label): index for index, known in enumerate(shown.classes)}
            links = [(places[a], places[b]) for a, b, _ in pairs if a in places and b in places]
            projection, number = Projection(shown, links), max(maps, default=0) + 1
            maps.pop(number - _MAPS_KEPT, None)
            maps[number] = _Map(pipeline.embedder.identity, projection)
            return {
                "id": number,
                "available": len(pool),
                "classes": [
                    {"label": known.label, "at": at}
                    for known, at in zip(shown.classes, projection.anchors.tolist(), strict=True)
                ],
                "confused": links,
                "snaps": [asdict(dot) for dot in projection.support()],
                "queries": [asdict(dot) for dot in projection.queries()] if shots else [],
            }

    @app.get("/api/map/{map_id}/live")
    def subjects(map_id: int) -> list[dict[str, Any]]:
        """Where the subjects in view lie on that map."""
        if not (known := maps.get(map_id)) or known.identity != live.watch.identity:
            return []
        return [
            {
                "caption": s.caption,
                "at": known.projection.place(
                    np.array([s.observation.vector]), s.observation.cut_out
                )[0].tolist(),
            }
            for s in live.status.subjects
            if s.observation
        ]
