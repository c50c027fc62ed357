"""The gallery as a map, from the code behind `evaluate`."""

import random
import threading
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query

from ..errors import InputError
from ..evaluation.data import from_store
from ..evaluation.episodes import random_episodes
from ..evaluation.projection import Projection
from ..evaluation.report import summarise
from ..live.loop import Live

MOST_WAYS = 60
"""More cannot be told apart on a screen."""

_HELD_OUT_ROUNDS = 5
_ENOUGH_SNAPS, _GOOD_ACCURACY = 3, 0.8


@dataclass(frozen=True)
class _Map:
    identity: str
    projection: Projection


def add_routes(app: FastAPI, live: Live) -> None:
    recognizer, lock = live.recognizer, threading.Lock()
    maps: dict[int, _Map] = {}

    @app.get("/api/map")
    def draw(
        ways: Annotated[int | None, Query(ge=2, le=MOST_WAYS)] = None,
        shots: Annotated[int | None, Query(ge=1, le=100)] = None,
        seed: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> dict[str, Any]:
        """With `shots`, one episode. Without, every snap, and scores from leaving one out."""
        with lock:
            pipeline, gallery = recognizer.cache.refresh()
            pool = [known for known in gallery.listed if known.snaps > (shots or 0)]
            if len(pool) < 2:
                more = (
                    f" with more than {shots} snaps. Lower the shots" if shots else ". Enrol more"
                )
                raise InputError(f"A map needs two classes{more}.")
            chosen = random.Random(seed).sample(pool, min(ways or MOST_WAYS, len(pool)))
            data = from_store(recognizer.store, pipeline, {known.id for known in chosen})
            rounds = 1 if shots else _HELD_OUT_ROUNDS
            episodes = [*random_episodes(data, len(chosen), shots, rounds, seed)]
            report, shown = summarise(episodes, {}, recognizer.strictness), episodes[0]
            if not shots:
                everything = [range(len(known.views)) for known in shown.classes]
                shown = replace(shown, support=everything)
            projection, number = Projection(shown), max(maps, default=0) + 1
            maps.pop(number - 3, None)
            maps[number] = _Map(pipeline.embedder.identity, projection)
            classes = [
                {
                    **asdict(score),
                    "at": at,
                    "snaps": len(known.views),
                    "needs_snaps": len(known.views) < _ENOUGH_SNAPS
                    or (score.accuracy or 0) < _GOOD_ACCURACY,
                }
                for score, known, at in zip(
                    report.classes, shown.classes, projection.anchors.tolist(), strict=True
                )
            ]
            return {
                "id": number,
                "available": len(pool),
                "classes": classes,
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
