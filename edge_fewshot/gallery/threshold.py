"""How similar is similar enough: set from the gallery itself, and again whenever it changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from ..images import Floats, unit
from ..model.embedder import KnownStrangers
from .clusters import prototype_of
from .metric import HeldOut, Metric

STRANGER_FACES_NAMED = 0.001
"""The share of strangers' faces that may get a name, whatever the gallery's size."""
# How alike the enrolled people are is judged from this many of them.
_PEOPLE = 300
# The usual likeness of strangers counts for as much as this many pairs of enrolled people.
_USUAL_PAIRS = 10
# A pair with a higher cosine is one person under two names, and is left out.
_ONE_PERSON = 0.5
# The floor is the threshold at which this share of the synthetic pictures would get a name.
_STRANGER_THINGS_NAMED = 0.002
# Real things resemble each other more than synthetic pictures do, so the floor is this much higher.
_REAL_OVER_DRAWN = 1.15
# This, divided by the prototypes, is added to that factor: with few classes, the metric has not
# yet learnt what every photo shares.
_WHILE_FEW = 0.9

OF_RUNNER_UP = 0.5
"""A look-alike resembles several classes, and a true match one alone. So a name needs this share
of the next class's score, on top of the threshold."""
# Each class is left out in turn, to stand for a look-alike. A level is found that refuses this
# share of those. A larger one would depend on whether two classes happen to be twins.
_REFUSED = 0.6
# The threshold is this many times that level.
_CLEAR_OF_LOOKALIKES = 1.55
# Few classes say little of look-alikes, so the threshold is drawn towards this many floors.
_USUAL_FLOORS = 1.18
# That usual threshold counts for as much as this many classes.
_WORTH_CLASSES = 15
# Classes may be much alike, or one thing twice. The threshold stays below this share of what a
# left-out snap usually scores.
_OF_TRUE_MATCH = 0.6
# A class whose left-out snaps score more than others' can ask for more. Its own threshold follows
# their score to this power.
_OF_OWN_MATCH = 0.6
# With only this many left-out snaps, that power is halved.
_HALF_TRUSTED_SNAPS = 2
# A class's own threshold stays between these multiples of the gallery's.
_OWN = (0.75, 1.25)
# A subject is related to the gallery above this many times what a tenth of things reach by chance,
_RELATED = 2.15
# plus this share of what a tenth of the synthetic pictures reach.
_OF_DRAWN = 0.95
# A face is worth offering from this share of its threshold.
_FACE_OFFERED = 0.75

# Only this many classes get a threshold of their own.
_MOST_PROBED = 100
# To keep a fit quick, this many snaps of each are left out,
_TRUE_PROBES = 5
# this many classes stand for look-alikes,
_FALSE_CLASSES = 40
# with this many snaps between them,
_FALSE_PROBES = 120
# and each is compared with this many of the nearest prototypes.
_RIVALS = 8


@dataclass(frozen=True)
class Thresholds:
    """All but the last are cosines."""

    whole: float
    """For a picture with its background."""
    cut_out: float
    """For a subject on plain grey, which scores higher."""
    related: float
    """Below this, once it is scaled by `familiarity`, a subject is like nothing enrolled."""
    noise: float = 0
    """How much a score varies by chance."""
    reach: float = 0
    """About how far an unrelated picture lies from the centre; 0 where no metric is fitted."""

    def familiarity(self, distances: Floats) -> Floats:
        """What is unlike every snap lies far from the centre, whichever class it points to."""
        return (self.reach / distances) ** 2 if self.reach else np.ones_like(distances)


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
    level = max(float(max(mean, strangers.mean) / length + spread), strangers.alike)
    return Thresholds(level, level, _FACE_OFFERED * level)


def fit_thresholds(
    metric: Metric,
    sample: Mapping[int, Sequence[Floats]],
    prototypes: Floats,
    owners: Floats,
    strangers: Floats,
) -> tuple[Thresholds, Floats]:
    """With a factor on them for each of the first classes.

    `sample` has, by class number, the views (K, V, D) of the clusters that the metric was fitted
    to. `prototypes` (P, D) are all the gallery's, and `owners` (P,) their class numbers.
    """
    directions, (synthetic, _, distances) = metric.directions(prototypes), metric.place(strangers)
    chance = synthetic @ directions.T
    noise = float(chance.std(0).mean())
    allowance = _REAL_OVER_DRAWN + _WHILE_FEW / len(prototypes)
    floor = allowance * noise * _deviations(_STRANGER_THINGS_NAMED, len(prototypes))
    held_out = HeldOut(metric, sum(map(len, sample.values())))
    levels = np.full(2, _USUAL_FLOORS * floor)
    probed = dict([*sample.items()][:_FALSE_CLASSES])
    if false := _false_scores(metric, held_out, probed, prototypes, directions, owners):
        trust = (len(sample) - 1) / (len(sample) - 1 + _WORTH_CLASSES)
        levels += trust * (_CLEAR_OF_LOOKALIKES * np.quantile(false, _REFUSED, axis=0) - levels)
    true = [_true_scores(held_out, clusters) for clusters in [*sample.values()][:_MOST_PROBED]]
    if any(map(len, true)):
        levels = np.minimum(levels, _OF_TRUE_MATCH * np.median(np.concatenate(true), axis=0))
    whole, cut_out = np.maximum(levels, floor).tolist()
    apart = np.linalg.norm(prototypes[:_MOST_PROBED] - strangers.mean(0), axis=1).mean()
    reach = float(apart / np.mean(1 / metric.precision.diagonal()) ** 0.5)
    found = Thresholds(whole, cut_out, 0, noise, reach)
    reached = float(np.quantile(chance.max(1) * found.familiarity(distances), 0.9))
    by_chance = noise * _deviations(0.1, int(owners.max()) + 1)
    related = _RELATED * by_chance + _OF_DRAWN * max(0, reached)
    return replace(found, related=related), _own_factors(true)


def _true_scores(held_out: HeldOut, clusters: Sequence[Floats]) -> Floats:
    """(N, 2): what a few of a class's snaps score for it, each as if it were left out."""
    cluster = max(clusters, key=len)
    if len(cluster) == 1:
        return np.zeros((0, 2))
    return held_out.snaps_to_cluster(cluster, min(len(cluster), _TRUE_PROBES))


def _own_factors(true: Sequence[Floats]) -> Floats:
    counts = np.array([len(scores) for scores in true])
    if not counts.any():
        return np.ones(len(true))
    means = np.array([max(scores.sum() / max(1, scores.size), 1e-3) for scores in true])
    powers = _OF_OWN_MATCH * counts / (counts + _HALF_TRUSTED_SNAPS)
    factors: Floats = np.clip((means / np.median(means[counts > 0])) ** powers, *_OWN)
    return factors


def _false_scores(
    metric: Metric,
    held_out: HeldOut,
    probed: Mapping[int, Sequence[Floats]],
    prototypes: Floats,
    directions: Floats,
    owners: Floats,
) -> list[Floats]:
    """For a few snaps, the threshold (2,) that would refuse each if its class were not enrolled."""
    if owners.min() == owners.max():
        return []
    scores = []
    probes = [
        np.concatenate(clusters)[: _FALSE_PROBES // len(probed), :2] for clusters in probed.values()
    ]
    nearness = metric.normalised(np.array([prototype_of(p) for p in probes])) @ directions.T
    for (owner, clusters), snaps, near in zip(probed.items(), probes, nearness, strict=True):
        others = np.flatnonzero(owners != owner)
        rivals = others[np.argsort(-near[others])[:_RIVALS]]
        cosines = held_out.class_to_others(clusters, np.concatenate(snaps), prototypes[rivals])
        of_another = owners[rivals] != owners[rivals[cosines.argmax(1)], None]
        runner_up = cosines.max(1, where=of_another, initial=0)
        scores += list((cosines.max(1) - OF_RUNNER_UP * runner_up).reshape(-1, 2))
    return scores
