"""How similar is similar enough: set from the gallery itself, and again whenever it changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ..images import Floats, unit
from ..model.embedder import KnownStrangers
from .clusters import prototype_of
from .metric import HeldOut, Metric

STRANGER_FACES_NAMED = 0.001
"""The share of strangers' faces that may get a name, whatever the gallery's size."""
# How alike the enrolled people are is judged from this many, and trusted as their pairs outnumber
# the second. A pair above the third is one person under two names.
_PEOPLE, _USUAL_PAIRS, _ONE_PERSON = 300, 10, 0.5

# The floor lies as many deviations above a drawn picture's score as name this share of them.
_STRANGER_THINGS_NAMED = 0.002
# Real things resemble each other a little more than drawn shapes resemble them, and much more
# until the metric has seen enough classes to learn what every photo shares.
_REAL_OVER_DRAWN, _WHILE_FEW = 1.05, 0.8

# A class that is left out stands for a look-alike. At least the first share of those is refused,
# and no more is tried than to clear the second. With one snap a class, the third is refused.
_REFUSED_AT_LEAST, _REFUSED_AT_MOST, _REFUSED_WITH_ONE_SNAP = 0.6, 0.95, 0.9
# To clear them by this much; and, as a few classes say little of look-alikes, the floor by this.
_CLEAR_OF_LOOKALIKES, _CLEAR_OF_FLOOR = 1.2, 1.3
# Between those bounds, true matches decide. Snaps taken together are more alike than later
# sightings will be, so the threshold is this share of what the weakest left-out snaps score.
_OF_WEAK_MATCH, _WEAK = 0.83, 0.15

# A clear match is about what one observation of the true class usually scores. Averaging cancels
# noise, so a true match gets there as it shows more sides, and a look-alike seldom does.
_OF_USUAL_MATCH = 0.95
LEAST_CLEAR, _MOST_CLEAR = 1.3, 1.8
"""In thresholds."""

_PROBE_CLASSES, _PROBES, _RIVALS = 40, 120, 8


@dataclass(frozen=True)
class Thresholds:
    floor: float
    """What unrelated things stay below."""
    whole: float
    """For a picture with its background."""
    cut_out: float
    """For a subject on plain grey, which scores higher."""
    clear: float | None = None
    """How many thresholds make a clear match, for the mean vector of a visit. None where
    the threshold is already safe at first sight."""


def _deviations(rate: float, prototypes: int) -> float:
    return NormalDist().inv_cdf(1 - rate / max(1, prototypes))


def known_thresholds(strangers: KnownStrangers, prototypes: Floats, owners: Floats) -> Thresholds:
    """What the enrolled people have in common, such as their age or the camera, strangers who pass
    by have too. That raises the threshold, but never lowers it: a few may be unlike all the rest.
    """
    people = prototypes[np.unique(owners, return_index=True)[1][:_PEOPLE]].astype(np.float32)
    pairs = np.triu_indices(len(people), 1)
    shared = (people @ people.T)[pairs][(unit(people) @ unit(people).T)[pairs] < _ONE_PERSON]
    mean = (shared.sum() + _USUAL_PAIRS * strangers.mean) / (len(shared) + _USUAL_PAIRS)
    # The mean of several snaps is shorter than one, and that much nearer to everyone in cosine.
    length = np.linalg.norm(people, axis=1).mean()
    spread = strangers.deviation * _deviations(STRANGER_FACES_NAMED, len(prototypes))
    level = float(max(mean, strangers.mean) / length + spread)
    return Thresholds(level, level, level)


def fit_thresholds(
    metric: Metric,
    sample: Mapping[int, Sequence[Floats]],
    prototypes: Floats,
    owners: Floats,
    strangers: Floats,
) -> Thresholds:
    """`sample` has, by class number, the views (K, V, D) of the clusters that the metric was fitted
    to. `prototypes` (P, D) are all the gallery's, and `owners` (P,) their class numbers.
    """
    directions = metric.directions(prototypes)[0]
    spread = float((metric.normalised(strangers) @ directions.T).std(0).mean())
    allowance = _REAL_OVER_DRAWN + _WHILE_FEW / len(prototypes)
    floor = allowance * spread * _deviations(_STRANGER_THINGS_NAMED, len(prototypes))
    probed = dict(list(sample.items())[:_PROBE_CLASSES])
    held_out = HeldOut(metric, sum(map(len, sample.values())))
    true = [
        held_out.snap_to_cluster(cluster, index)
        for clusters in probed.values()
        if len(cluster := max(clusters, key=len)) > 1
        for index in range(min(len(cluster), _PROBES // len(probed)))
    ]
    false = _false_scores(metric, held_out, probed, prototypes, directions, owners)

    def refusing(share: float) -> Floats:
        return np.quantile(false, share, axis=0) if false else np.zeros(2)

    if true:
        most = np.maximum(
            _CLEAR_OF_LOOKALIKES * refusing(_REFUSED_AT_MOST), _CLEAR_OF_FLOOR * floor
        )
        # A few classes may happen to be easy ones.
        share = _OF_WEAK_MATCH * len(sample) / (len(sample) + 1)
        levels = np.clip(
            share * np.quantile(true, _WEAK, axis=0), refusing(_REFUSED_AT_LEAST), most
        )
    else:
        levels = refusing(_REFUSED_WITH_ONE_SNAP)
    whole, cut_out = np.maximum(levels, floor).tolist()
    usual = float(np.median(true, axis=0)[1]) / cut_out if true else 0
    return Thresholds(
        floor, whole, cut_out, float(np.clip(_OF_USUAL_MATCH * usual, LEAST_CLEAR, _MOST_CLEAR))
    )


def _false_scores(
    metric: Metric,
    held_out: HeldOut,
    probed: Mapping[int, Sequence[Floats]],
    prototypes: Floats,
    directions: Floats,
    owners: Floats,
) -> list[Floats]:
    """For a few snaps, the best scores (2,) that each would get if its class were not enrolled."""
    if owners.min() == owners.max():
        return []
    scores = []
    probes = [
        np.concatenate(clusters)[: _PROBES // len(probed), :2] for clusters in probed.values()
    ]
    nearness = metric.normalised(np.array([prototype_of(p) for p in probes])) @ directions.T
    for (owner, clusters), snaps, near in zip(probed.items(), probes, nearness, strict=True):
        others = np.flatnonzero(owners != owner)
        rivals = prototypes[others[np.argsort(-near[others])[:_RIVALS]]]
        cosines = held_out.class_to_others(clusters, np.concatenate(snaps), rivals)
        scores += list(cosines.max(1).reshape(-1, 2))
    return scores
