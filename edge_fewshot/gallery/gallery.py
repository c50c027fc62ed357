"""Every class's prototypes under the fitted metric: what a vector is compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..images import Floats
from ..model.embedder import KnownStrangers, Strangers
from .metric import Metric, fit_metric, products
from .records import NONE_OF_MINE, ClassInfo
from .threshold import Thresholds, fit_thresholds, known_thresholds
from .words import Words

USUAL_STRICTNESS = 5
"""On a scale from 0 to 10."""

# Each step of strictness moves the threshold and the margin by this share.
_STEP = 0.06
# The best class must lead the next by this share of its score, or the two are too close to call.
_MARGIN = 0.12
# Scores from words and from snaps are only roughly alike, so across the two a rival counts more.
_ACROSS = 1.5


def check_strictness(strictness: float) -> float:
    if not 0 <= strictness <= 10:
        raise InputError(f"Strictness goes from 0 (loose) to 10 (strict), not {strictness}.")
    return strictness


@dataclass(frozen=True)
class Verdict:
    nearest: ClassInfo | None
    named: bool
    similarity: float
    """From 0 to 1, where the threshold is 0.5."""

    @property
    def label(self) -> str | None:
        return self.nearest.label if self.nearest and self.named else None


@dataclass(frozen=True, eq=False)
class Fit:
    metric: Metric
    thresholds: Thresholds


def fit_gallery(
    sample: Mapping[int, Sequence[Floats]], prototypes: Floats, owners: Floats, strangers: Strangers
) -> Fit:
    """The arguments are those of `fit_thresholds`."""
    if not len(prototypes):
        return Fit(Metric.plain(strangers.width), Thresholds(0.8, 0.8, 0.8))
    if isinstance(strangers, KnownStrangers):
        return Fit(Metric.plain(strangers.width), known_thresholds(strangers, prototypes, owners))
    metric = fit_metric(
        [look for looks in sample.values() for look in looks], strangers.vectors.mean(0)
    )
    return Fit(metric, fit_thresholds(metric, sample, prototypes, owners, strangers.vectors))


class Gallery:
    """Never changes once made, so threads share it freely.

    `owners` (P,) gives each prototype's index in `classes`, in rising order. `listed` has the
    classes as people see them.
    """

    def __init__(
        self,
        classes: Sequence[ClassInfo],
        prototypes: Floats,
        owners: Floats,
        fit: Fit,
        words: Words | None = None,
        listed: Sequence[ClassInfo] = (),
    ) -> None:
        self.classes, self.listed = classes, listed
        self.fit = fit
        self._directions, lengths = fit.metric.directions(prototypes)
        self._owners, self._starts = np.unique(owners, return_index=True)
        self._clear = np.ones(len(classes), np.float32)
        if len(lengths) and fit.thresholds.clear:
            # A class far from the centre scores higher, and so do its look-alikes.
            own = np.minimum.reduceat(lengths, self._starts)
            self._clear[self._owners] = fit.thresholds.clear * np.clip(
                own / np.median(own), 0.8, 1.2
            )
        self._words, self._seen = words, np.isin(np.arange(len(classes)), self._owners)
        self._index = {known.id: index for index, known in enumerate(classes)}

    def index_of(self, class_id: str) -> int | None:
        return self._index.get(class_id)

    def scores(self, vectors: Floats, cut_out: bool = False) -> Floats:
        """(..., C) for vectors (..., D): each class's best cosine, in thresholds."""
        scores = np.zeros((*vectors.shape[:-1], len(self.classes)), np.float32)
        if len(self._owners):
            cosines = products(self.fit.metric.normalised(vectors), self._directions)
            best = np.maximum.reduceat(cosines, self._starts, -1)
            scores[..., self._owners] = best / self.threshold(cut_out)
        return self._words.mixed_with(scores, vectors) if self._words else scores

    def clear_scores(self, vectors: Floats, cut_out: bool) -> Floats:
        """(C,) for looks (L, D) at one subject: scores that only a clear match takes to 1."""
        if self.fit.thresholds.clear is None:
            mean: Floats = self.scores(vectors, cut_out).mean(0)
            return mean
        return self.scores(vectors.mean(0), cut_out) / self._clear

    def threshold(self, cut_out: bool) -> float:
        return self.fit.thresholds.cut_out if cut_out else self.fit.thresholds.whole

    def judge(self, scores: Floats, strictness: float = USUAL_STRICTNESS) -> Verdict:
        """Name the best class in `scores` (C,) if it is similar enough, and clearly the best."""
        own, none_of_mine = scores.copy(), -np.inf
        if (negative := self.index_of(NONE_OF_MINE)) is not None:
            none_of_mine, own[negative] = scores[negative], -np.inf
        if not np.isfinite(own).any():
            return Verdict(None, False, 0.0)
        index = int(own.argmax())
        best, own[index] = float(own[index]), none_of_mine
        if self._words:
            own[self._seen != self._seen[index]] *= _ACROSS
        demand = 1 + _STEP * (strictness - USUAL_STRICTNESS)
        named = best >= demand and float(own.max()) <= best * (1 - _MARGIN * demand)
        squared = max(best / demand, 0) ** 2
        return Verdict(self.classes[index], named, round(squared / (1 + squared), 3))


def empty_gallery(strangers: Strangers) -> Gallery:
    prototypes, owners = np.zeros((0, strangers.width), np.float32), np.zeros(0, int)
    return Gallery((), prototypes, owners, fit_gallery({}, prototypes, owners, strangers))
