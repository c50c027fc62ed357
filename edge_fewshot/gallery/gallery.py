"""Every class's prototypes under the fitted metric: what a vector is compared with."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..images import Floats
from ..model.embedder import KnownStrangers, Strangers
from .colours import colour_spread, off_colour
from .metric import Metric, fit_metric, products
from .prototypes import Prototypes
from .records import NONE_OF_MINE, Candidate, ClassInfo, StoredPicture
from .roster import Roster
from .threshold import OF_RUNNER_UP, Thresholds, fit_thresholds, known_thresholds
from .words import Words

# Scores from words and from snaps are only roughly alike, so across the two a rival counts more.
_ACROSS = 1.5
# The best class must lead the next by this share of its score, or the two are too close to call.
_MARGIN = 0.26
# A background sways the quick networks, so with one they need this much.
_SWAYED_MARGIN = 0.33
# A score above this many thresholds, as a corrected picture has, needs no more of a lead.
_AMPLE = 2.2
# The networks for faces and words were trained for this, and need less.
_TRAINED_MARGIN = 0.12
# The mean of several observations has less noise and scores higher, by up to this share.
_POOLING_GAIN = 0.08
# A thing at a camera is judged many times, and each is a chance for a look-alike to pass. So it
# needs this many thresholds,
_LIVE = 1.38
# this share of what the next class scores on top,
_OF_RUNNER_UP_LIVE = 0.33
# and this much more, or less, for each unit by which its colours are off.
_BY_COLOUR = 0.3
# A face at a camera needs this many thresholds.
_LIVE_FACE = 1.06
# Words are worth offering from this score.
_WORDS_OFFERED = 0.6
# The usual scene may have been learnt with a product in it. So it never scores more than this many
# thresholds, which a good view of that product exceeds.
_USUAL_AT_MOST = 2.2


@dataclass(frozen=True, eq=False)
class Fit:
    metric: Metric
    thresholds: Thresholds
    own: Floats = field(default_factory=lambda: np.ones(0))
    """A factor on the thresholds for each of the first classes."""
    colour_spreads: Floats = field(default_factory=lambda: np.zeros(0))
    """Likewise. A class that has none is not judged by its colours."""
    colour_bins: int = 0


class Comparison(NamedTuple):
    scores: Floats
    """(..., C): each class's best cosine, in thresholds."""
    related: Floats
    """(...): whether it is like anything that is enrolled."""
    vectors: Floats
    """(..., D): what was compared."""
    cut_out: bool

    def each(self) -> Iterator["Comparison"]:
        return (Comparison(*row, self.cut_out) for row in zip(*self[:3], strict=True))


def fit_gallery(
    sample: Mapping[int, Sequence[Floats]], prototypes: Floats, owners: Floats, strangers: Strangers
) -> Fit:
    """The arguments are those of `fit_thresholds`."""
    if not len(prototypes):
        return Fit(Metric.plain(strangers.width), Thresholds(0.8, 0.8, 0.8))
    if isinstance(strangers, KnownStrangers):
        return Fit(Metric.plain(strangers.width), known_thresholds(strangers, prototypes, owners))
    metric = fit_metric(
        [cluster for clusters in sample.values() for cluster in clusters], strangers.vectors
    )
    thresholds, own = fit_thresholds(metric, sample, prototypes, owners, strangers.vectors)
    bins = strangers.colour_bins
    spreads = [colour_spread(clusters, bins) for clusters in [*sample.values()][: len(own)]]
    return Fit(metric, thresholds, own, np.array(spreads), bins)


class Gallery:
    """Never changes once made, so threads share it freely.

    `prototypes` are the rows of `Prototypes`. `owners` (P,) gives each one's index in `classes`, in
    rising order.
    """

    def __init__(
        self,
        classes: Sequence[ClassInfo],
        prototypes: Floats,
        owners: Floats,
        fit: Fit,
        words: Words | None = None,
        roster: Roster | None = None,
    ) -> None:
        self.classes, self.roster = classes, roster or Roster()
        self.fit = fit
        self._prototypes = Prototypes(prototypes, fit.metric)
        self._owners, self._starts = np.unique(owners, return_index=True)
        self.unrelated: Sequence[StoredPicture] = ()
        """The latest "none of mine" pictures that resemble no class."""
        self.from_photos: Collection[str] = ()
        """The ids of the classes that have a snap with no outline."""
        self.has_outlines = False
        """Whether any snap has one."""
        self._usual = np.zeros((0, prototypes.shape[-1]), np.float32)
        self._own = np.pad(fit.own, (0, len(classes)), constant_values=1)
        self._colour_spreads = np.pad(fit.colour_spreads, (0, len(classes)))
        self._owner_of = owners
        self._quick = prototypes.shape[1] > 1  # only those are worth embedding in other conditions
        self.noise = fit.thresholds.noise / fit.thresholds.whole
        """How much a score varies by chance, in thresholds."""
        self._words, self._seen = words, np.isin(np.arange(len(classes)), self._owners)
        self._index = {known.id: index for index, known in enumerate(classes)}

    def index_of(self, class_id: str) -> int | None:
        return self._index.get(class_id)

    @property
    def listed(self) -> Sequence[ClassInfo]:
        """The classes that have been taught, as people see them."""
        return self.roster.taught

    def as_named_now(self, candidates: Sequence[Candidate]) -> tuple[Candidate, ...]:
        """Without those that are gone."""
        indexed = ((each, self._index.get(each.class_id)) for each in candidates)
        return (*(replace(c, label=self.classes[i].label) for c, i in indexed if i is not None),)

    def compare(self, vectors: Floats, cut_out: bool) -> Comparison:
        """For vectors (..., D)."""
        scores = np.zeros((*vectors.shape[:-1], len(self.classes)), np.float32)
        related, thresholds = np.zeros(vectors.shape[:-1], bool), self.fit.thresholds
        if len(self._owners):
            cosines, distances = self._prototypes.cosines(vectors)
            best = np.maximum.reduceat(cosines, self._starts, -1)
            scores[..., self._owners] = best / self.threshold(cut_out)
            related = best.max(-1) * thresholds.familiarity(distances) >= thresholds.related
        if self._words:
            scores = self._words.mixed_with(scores, vectors)
            related = related | (scores[..., self._words.owners].max(-1) >= _WORDS_OFFERED)
        return Comparison(scores, related, vectors, cut_out)

    def scores(self, vectors: Floats, cut_out: bool = False) -> Floats:
        return self.compare(vectors, cut_out).scores

    def resembled(self, vector: Floats, cut_out: bool, least: float = 1) -> list[ClassInfo]:
        """The classes that it scores this much for, best first, without "none of mine"."""
        scores = self.scores(vector.astype(np.float32), cut_out)
        ranked = sorted(np.flatnonzero(scores >= least).tolist(), key=lambda index: -scores[index])
        return [self.classes[index] for index in ranked if self.classes[index].id != NONE_OF_MINE]

    def compare_pooled(self, vectors: Floats, cut_out: bool) -> Comparison:
        """For several vectors (L, D) of one subject."""
        if self.fit.thresholds.reach:
            pooled = self.compare(vectors.mean(0), cut_out)
            gain = 1 + _POOLING_GAIN * (1 - 1 / len(vectors))
            return pooled._replace(scores=pooled.scores / gain)
        each = self.compare(vectors, cut_out)
        return Comparison(each.scores.mean(0), each.related.max(), vectors.mean(0), cut_out)

    def with_usual(self, vectors: Floats) -> "Gallery":
        """The same, knowing these vectors (N, D) to be of the usual scene."""
        gallery = copy(self)
        gallery._usual = self.fit.metric.directions(vectors)
        return gallery

    def relabelled(self, roster: Roster) -> "Gallery":
        """The same vectors, with the classes as they now are."""
        gallery = copy(self)
        gallery.classes, gallery.roster = [roster.get(c.id) or c for c in self.classes], roster
        return gallery

    def usual_score(self, vector: Floats, cut_out: bool) -> float:
        """As `scores`, for the usual scene."""
        if not len(self._usual):
            return 0.0
        cosine = products(self.fit.metric.normalised(vector), self._usual).max()
        return min(float(cosine) / self.threshold(cut_out), _USUAL_AT_MOST)

    def needed(self, index: int, runner_up: float) -> float:
        """The score that names a class in a photo, when the next class has that score."""
        if not self._fitted(index):
            return 1.0
        return float(self._own[index]) + OF_RUNNER_UP * max(runner_up, 0)

    def needed_live(self, index: int, runner_up: float, colours: Floats | None) -> float:
        """The same at a camera. `colours` is the subject's vector, if they are to count."""
        if not self._fitted(index):
            return 1.0 if self._words else _LIVE_FACE
        # Among few classes, a low second score says little.
        runner_up = max(runner_up, 1 / (1 + len(self._owners)))
        needed = math.sqrt(self._own[index]) * _LIVE + _OF_RUNNER_UP_LIVE * runner_up
        if colours is not None and (spread := float(self._colour_spreads[index])):
            clusters = slice(*np.searchsorted(self._owner_of, (index, index + 1)))
            conditions = self._prototypes.conditions(clusters)
            needed += _BY_COLOUR * off_colour(colours, conditions, spread, self.fit.colour_bins)
        return needed

    def lead(self, index: int, score: float, cut_out: bool) -> float:
        """How far a class with that score must be ahead of the next."""
        if not self._fitted(index):
            return _TRAINED_MARGIN * score
        return (_SWAYED_MARGIN if self._quick and not cut_out else _MARGIN) * min(score, _AMPLE)

    def _fitted(self, index: int) -> bool:
        return bool(self.fit.thresholds.reach and self._seen[index])

    def threshold(self, cut_out: bool) -> float:
        return self.fit.thresholds.cut_out if cut_out else self.fit.thresholds.whole

    def rivalry(self, index: int) -> Floats:
        """(C,): how much each class's score counts against that class's."""
        return np.where((self._seen != self._seen[index]) & bool(self._words), _ACROSS, 1)


def empty_gallery(strangers: Strangers) -> Gallery:
    prototypes, owners = np.zeros((0, 1, strangers.width), np.float32), np.zeros(0, int)
    return Gallery((), prototypes, owners, fit_gallery({}, prototypes[:, 0], owners, strangers))
