"""How similar is similar enough: set from the gallery itself, and again whenever it changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ..images import Floats
from ..model.embedder import KnownStrangers
from .looks import prototype_of
from .metric import HeldOut, Metric

STRANGER_FACES_NAMED = 0.001
"""The share of strangers' faces that may get a name, whatever the gallery's size."""

# The floor lies as many deviations above a drawn picture's score as name this share of them.
_STRANGER_THINGS_NAMED = 0.002
# Real things resemble each other more than drawn shapes resemble them.
_REAL_OVER_DRAWN = 1.4

# A class that is left out stands for a look-alike, and this share of those should be refused...
_LOOKALIKES_REFUSED = 0.95
# ...unless that costs too many true matches. Those scatter with the same noise that sets the
# floor, so the threshold stays this many floors below a left-out snap's usual score.
_BELOW_TRUE_MATCH = 0.95
# A few classes say little of the look-alikes to come, which are taken to reach this many floors.
_LOOKALIKES_AT_LEAST = 1.3
# With one snap a class true matches score low, so fewer look-alikes can be refused.
_ONE_SNAP_REFUSED = 0.8

_PROBE_CLASSES, _PROBE_SNAPS, _RIVALS = 40, 3, 8


@dataclass(frozen=True)
class Thresholds:
    floor: float
    """What unrelated things stay below."""
    whole: float
    """For a picture with its background."""
    cut_out: float
    """For a subject on plain grey, which scores higher."""


def _deviations(rate: float, prototypes: int) -> float:
    return NormalDist().inv_cdf(1 - rate / max(1, prototypes))


def known_thresholds(strangers: KnownStrangers, prototypes: int) -> Thresholds:
    level = strangers.mean + strangers.deviation * _deviations(STRANGER_FACES_NAMED, prototypes)
    return Thresholds(level, level, level)


def fit_thresholds(
    metric: Metric,
    sample: Mapping[int, Sequence[Floats]],
    prototypes: Floats,
    owners: Floats,
    strangers: Floats,
) -> Thresholds:
    """`sample` has, by class number, the views (K, V, D) of the looks that the metric was fitted
    to. `prototypes` (P, D) are all the gallery's, and `owners` (P,) their class numbers.
    """
    directions = metric.directions(prototypes)
    spread = float((metric.normalised(strangers) @ directions.T).std(0).mean())
    floor = _REAL_OVER_DRAWN * spread * _deviations(_STRANGER_THINGS_NAMED, len(prototypes))
    probed = dict(list(sample.items())[:_PROBE_CLASSES])
    held_out = HeldOut(metric, sum(map(len, sample.values())))
    true = [
        held_out.snap_to_look(look, index)
        for looks in probed.values()
        if len(look := max(looks, key=len)) > 1
        for index in range(min(len(look), _PROBE_SNAPS))
    ]
    false = _false_scores(metric, held_out, probed, prototypes, directions, owners)
    if true:
        refusing = np.quantile(false, _LOOKALIKES_REFUSED, axis=0) if false else 0
        highest = np.maximum(refusing, _LOOKALIKES_AT_LEAST * floor)
        levels = np.minimum(highest, np.median(true, axis=0) - _BELOW_TRUE_MATCH * floor)
    else:
        levels = np.quantile(false, _ONE_SNAP_REFUSED, axis=0) if false else np.zeros(2)
    return Thresholds(floor, *np.maximum(levels, floor).tolist())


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
    probes = [np.concatenate(looks)[:_PROBE_SNAPS, :2] for looks in probed.values()]
    nearness = metric.normalised(np.array([prototype_of(p) for p in probes])) @ directions.T
    for (owner, looks), snaps, near in zip(probed.items(), probes, nearness, strict=True):
        others = np.flatnonzero(owners != owner)
        rivals = prototypes[others[np.argsort(-near[others])[:_RIVALS]]]
        cosines = held_out.class_to_others(looks, np.concatenate(snaps), rivals)
        scores += list(cosines.max(1).reshape(-1, 2))
    return scores
