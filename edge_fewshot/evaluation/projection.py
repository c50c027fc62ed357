"""A flat map of an episode. No plane holds a thousand dimensions, so its distances are rough."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..gallery.clusters import prototype_of
from ..images import Floats
from .episodes import Episode

_LAYOUT_STEPS = 120
# A vector is drawn to each class by this power of its score, so that it lands by the best one.
_PULL = 4
# How far dots usually lie from their class, as a share of the room that each class has.
_SCATTER = 0.2
# Confused classes lie this share as far apart.
_CONFUSED = 0.1


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    owner: int
    right: bool | None = None
    """For a query: whether its nearest class is its own."""


class Projection:
    """Classes are laid out by their distances from each other, and vectors among the classes.

    A metric parts whatever it was fitted to. So the pairs that are `confused` on other snaps are
    brought together.
    """

    def __init__(self, episode: Episode, confused: Sequence[tuple[int, int]] = ()) -> None:
        self._episode = episode
        pairs = zip(episode.classes, episode.support, strict=True)
        self._means = np.array([prototype_of(known.views[list(picks)]) for known, picks in pairs])
        self._gallery = episode.gallery()
        cosines = self._gallery.fit.metric.cosines(self._means, self._means)
        distances, weights = np.maximum(1 - cosines, 0), np.ones_like(cosines)
        for a, b in confused:
            distances[[a, b], [b, a]] *= _CONFUSED
            weights[[a, b], [b, a]] = len(cosines)
        self.anchors = _laid_out(distances, weights)
        """(C, 2), within the unit disc"""
        self._aside = np.random.default_rng(0).normal(size=(self._means.shape[1], 2))
        vectors, owners = episode.vectors(episode.support)
        usual = np.sqrt((((vectors - self._means[owners]) @ self._aside) ** 2).mean())
        self._aside *= _SCATTER / len(self.anchors) ** 0.5 / max(usual, 1e-6)

    def place(self, vectors: Floats, cut_out: bool) -> Floats:
        """(N, 2)"""
        scores = self._gallery.scores(vectors, cut_out)
        pull = np.maximum(scores, 0.05) ** _PULL
        among = pull @ self.anchors / pull.sum(1, keepdims=True)
        # How a vector differs from its class, seen from one fixed side, keeps dots apart.
        aside = (vectors - self._means[scores.argmax(1)]) @ self._aside
        placed: Floats = among + aside
        return placed

    def support(self) -> list[Dot]:
        vectors, owners = self._episode.vectors(self._episode.support)
        places = self.place(vectors, self._episode.cut_out).round(3).tolist()
        return [Dot(x, y, owner) for (x, y), owner in zip(places, owners.tolist(), strict=True)]

    def queries(self) -> list[Dot]:
        episode = self._episode
        vectors, owners = episode.vectors(episode.queries)
        rights = self._gallery.scores(vectors, episode.cut_out).argmax(1) == owners
        places = self.place(vectors, episode.cut_out).round(3).tolist()
        rows = zip(places, owners.tolist(), rights.tolist(), strict=True)
        return [Dot(x, y, owner, right) for (x, y), owner, right in rows]


def _laid_out(distances: Floats, weights: Floats) -> Floats:
    """Metric multidimensional scaling, by majorising the stress."""
    places = np.random.default_rng(0).normal(size=(len(distances), 2))
    spreading = np.linalg.pinv(np.diag(weights.sum(1)) - weights, rcond=1e-6)
    for _ in range(_LAYOUT_STEPS):
        apart = places[:, None] - places
        stretch = weights * distances / np.maximum(np.linalg.norm(apart, axis=2), 1e-9)
        places = spreading @ (stretch[..., None] * apart).sum(1)
    scaled: Floats = places / max(np.linalg.norm(places, axis=1).max(), 1e-9)
    return scaled
