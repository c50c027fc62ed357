"""Every class's prototypes under the fitted metric: what a vector is compared with."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from ..images import Floats
from ..model.embedder import KnownStrangers, Strangers
from .metric import Metric, fit_metric, products
from .records import ClassInfo, StoredPicture
from .threshold import LEAST_CLEAR, Thresholds, fit_thresholds, known_thresholds
from .words import Words

# Scores from words and from snaps are only roughly alike, so across the two a rival counts more.
_ACROSS = 1.5
# A stranger resembles several classes a little, and a true match one alone. So a clear match
# needs this share of what a true one usually scores,
_OF_CLEAR = 0.72
# and this share of what the next class scores on top.
_OF_RUNNER_UP = 0.56
# The usual scene may have been learnt with a product in it. So it never scores more than this many
# clear matches, which a good view of that product exceeds.
_USUAL_AT_MOST = 1.25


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
        [cluster for clusters in sample.values() for cluster in clusters], strangers.vectors.mean(0)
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
        self.unrelated: Sequence[StoredPicture] = ()
        """The latest "none of mine" pictures that resemble no class."""
        self._usual = self._directions[:0]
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

    def pooled_scores(self, vectors: Floats, cut_out: bool) -> Floats:
        """(C,) for several vectors (L, D) of one subject."""
        if self.fit.thresholds.clear is None:
            mean: Floats = self.scores(vectors, cut_out).mean(0)
            return mean
        return self.scores(vectors.mean(0), cut_out)

    def with_usual(self, vectors: Floats) -> "Gallery":
        """The same, knowing these vectors (N, D) to be of the usual scene."""
        gallery = copy(self)
        gallery._usual = self.fit.metric.directions(vectors)[0]
        return gallery

    def relabelled(self, listed: Sequence[ClassInfo]) -> "Gallery":
        """The same vectors, with the classes as they now are."""
        gallery, by_id = copy(self), {known.id: known for known in listed}
        gallery.classes, gallery.listed = [by_id.get(c.id, c) for c in self.classes], listed
        return gallery

    def usual_score(self, vector: Floats, cut_out: bool) -> float:
        """As `scores`, for the usual scene."""
        if not len(self._usual):
            return 0.0
        cosine = products(self.fit.metric.normalised(vector), self._usual).max()
        return min(
            float(cosine) / self.threshold(cut_out),
            _USUAL_AT_MOST * (self.fit.thresholds.clear or 1),
        )

    def clear_level(self, index: int, runner_up: float) -> float:
        """The score that is a clear match for a class, when the next class has that score."""
        usual, own = self.fit.thresholds.clear, float(self._clear[index])
        if not usual or not self._seen[index]:
            return 1.0
        # Among few classes, a low second score says little.
        level = _OF_CLEAR * own + _OF_RUNNER_UP * max(runner_up, 1 / (1 + len(self._owners)))
        return max(level, LEAST_CLEAR * min(1, own / usual))

    def threshold(self, cut_out: bool) -> float:
        return self.fit.thresholds.cut_out if cut_out else self.fit.thresholds.whole

    def rivalry(self, index: int) -> Floats:
        """(C,): how much each class's score counts against that class's."""
        return np.where((self._seen != self._seen[index]) & bool(self._words), _ACROSS, 1)


def empty_gallery(strangers: Strangers) -> Gallery:
    prototypes, owners = np.zeros((0, strangers.width), np.float32), np.zeros(0, int)
    return Gallery((), prototypes, owners, fit_gallery({}, prototypes, owners, strangers))
