"""From observations of one subject to an answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..errors import InputError
from ..images import Floats
from .gallery import Comparison, Gallery
from .prototypes import highest
from .records import NONE_OF_MINE, Candidate, ClassInfo

USUAL_STRICTNESS = 5
"""On a scale from 0 to 10."""
MOST_CANDIDATES = 3

# Each step of strictness moves the threshold and the margin by this share.
_STEP = 0.06
# The best class must lead the usual scene by this share of its score.
_OVER_USUAL = 0.12
# A photo gets a closer look if its score is within this share of what a name needs.
_BORDERLINE = 0.1
# A class is a candidate if it has this share of the best one's score.
_OF_THE_BEST = 0.35


def check_strictness(strictness: float) -> float:
    if not 0 <= strictness <= 10:
        raise InputError(f"Strictness goes from 0 (loose) to 10 (strict), not {strictness}.")
    return strictness


@dataclass(frozen=True, eq=False)
class Observation:
    """One picture of a subject, as the model sees it."""

    vector: Floats
    """(D,)"""
    cut_out: bool
    """Whether the subject was on plain grey, where it scores higher."""


@dataclass(frozen=True, eq=False)
class Verdict:
    nearest: ClassInfo | None = None
    named: bool = False
    similarity: float = 0.0
    """From 0 to 1, where a photo's threshold is 0.5."""
    candidates: tuple[Candidate, ...] = ()
    refused: bool = False
    """Whether it matches a "none of mine" example, and no class as well."""
    close: bool = False
    """Whether chance may have decided it."""

    @property
    def class_id(self) -> str | None:
        return self.nearest.id if self.nearest and self.named else None

    @property
    def label(self) -> str | None:
        return self.nearest.label if self.nearest and self.named else None


def similarity(score: float, strictness: float) -> float:
    """From a score in thresholds to the scale that users see."""
    squared = max(score / _demand(strictness), 0) ** 2
    return round(squared / (1 + squared), 3)


def judge(
    gallery: Gallery,
    observations: Sequence[Observation],
    strictness: float = USUAL_STRICTNESS,
    *,
    live: bool = False,
) -> Verdict:
    """Name the best class if it is similar enough, and clearly the best.

    A `live` subject is judged again and again, and a name cannot be taken back. So it needs a
    clear match, however long it stays.
    """
    vectors, cut_out = np.array([o.vector for o in observations]), observations[-1].cut_out
    usual = gallery.usual_score(vectors.mean(0), cut_out)
    comparison = gallery.compare_pooled(vectors, cut_out)
    # With a background, many of the colours are not the subject's.
    at_camera = partial(gallery.needed_live, colours=comparison.vectors if cut_out else None)
    return judge_comparison(gallery, comparison, strictness, at_camera if live else None, usual)


def judge_photo(
    gallery: Gallery, first: Comparison, closer: Callable[[], Floats], strictness: float
) -> Verdict:
    """A close call is decided by the first look and a `closer` one together."""
    if not (verdict := judge_comparison(gallery, first, strictness)).close:
        return verdict
    both = gallery.compare_pooled(np.array([first.vectors, closer()]), first.cut_out)
    return judge_comparison(gallery, both, strictness)


def judge_comparison(
    gallery: Gallery,
    comparison: Comparison,
    strictness: float,
    need: Callable[[int, float], float] | None = None,
    usual: float = 0,
) -> Verdict:
    """The second half of `judge`, for a caller that has compared many subjects at once.

    `need` takes the place of `Gallery.needed`.
    """
    scores, none_of_mine, demand = comparison.scores.copy(), -np.inf, _demand(strictness)
    if (negative := gallery.index_of(NONE_OF_MINE)) is not None:
        none_of_mine, scores[negative] = float(scores[negative]), -np.inf
    refused = none_of_mine >= scores.max(initial=demand)
    if not np.isfinite(scores).any():
        return Verdict(refused=refused)
    ranked = {index: float(scores[index]) for index in highest(scores, MOST_CANDIDATES).tolist()}
    index, best = next(iter(ranked.items()))
    scores[index] = -np.inf
    rival = float((scores * gallery.rivalry(index)).max())
    needed = demand * (need or gallery.needed)(index, rival)
    named = (
        best >= needed
        and best - max(rival, none_of_mine)
        >= demand * gallery.lead(index, best, comparison.cut_out)
        and usual <= best * (1 - _OVER_USUAL * demand)
    )
    verdict = Verdict(gallery.classes[index], named, similarity(best, strictness), refused=refused)
    if not named and (refused or not comparison.related or best <= max(usual, 0)):
        return verdict
    close = best - scores.max() < gallery.noise or abs(best - needed) < _BORDERLINE * needed
    candidates = _candidates(gallery, ranked, strictness)
    return replace(verdict, candidates=candidates, close=bool(close and gallery.noise))


def _candidates(
    gallery: Gallery, ranked: Mapping[int, float], strictness: float
) -> tuple[Candidate, ...]:
    least = _OF_THE_BEST * max(ranked.values())
    return tuple(
        Candidate(gallery.classes[i].label, gallery.classes[i].id, similarity(score, strictness))
        for i, score in ranked.items()
        if score >= least
    )


def _demand(strictness: float) -> float:
    return 1 + _STEP * (strictness - USUAL_STRICTNESS)
