"""Sorting a class's snaps into its distinct clusters, each of which gets a prototype."""

from collections.abc import Sequence

import numpy as np

from ..images import Floats
from ..model.views import CONDITIONS, FRAMINGS

# Two groups of snaps are different clusters when they lie this many times further apart, in squared
# distance, than a snap's altered views lie from that snap. Closer ones are better averaged.
_APART = 3.5


def prototype_of(cluster: Floats) -> Floats:
    """The mean (D,) of a cluster's views (K, V, D), in which unaltered views count double."""
    means = cluster.mean(0, dtype=np.float32)
    prototype: Floats = (means.sum(0) + means[:2].sum(0)) / (len(means) + 2)
    return prototype


def prototype_rows(cluster: Floats) -> Floats:
    """(1 + J, D): the prototype, and then the points halfway to its views in other conditions."""
    prototype = prototype_of(cluster)
    conditions = cluster[:, CONDITIONS].mean(0, dtype=np.float32)
    return np.vstack([prototype, (prototype + conditions) / 2])


def view_spread(views: Floats) -> float:
    """The mean squared distance of a snap's framings from their mean, for views (K, V, D)."""
    spread = float(views[:, FRAMINGS].var(1, dtype=np.float32).sum(-1).mean())
    # A slow network's few framings are the mildest ones.
    return spread * max(1, FRAMINGS.stop / views.shape[1])


def squared_distances(views: Floats) -> Floats:
    """(K, K): between the snaps that have these views (K, V, D)."""
    means = views.mean(1, dtype=np.float32)
    lengths = (means**2).sum(1)
    distances: Floats = lengths[:, None] + lengths - 2 * means @ means.T
    return distances


def find_clusters(views: Floats, alone: Sequence[bool], split: bool = True) -> list[list[int]]:
    """Group snaps (K, V, D) by average linkage. Those marked `alone` join no group."""
    distances, limit = squared_distances(views), _APART * view_spread(views) if split else np.inf
    apart = np.flatnonzero(alone)
    distances[apart] = distances[:, apart] = np.inf
    np.fill_diagonal(distances, np.inf)
    groups = {index: [index] for index in range(len(views))}
    while distances.min() < limit:
        first, second = sorted(divmod(int(distances.argmin()), len(views)))
        a, b = len(groups[first]), len(groups[second])
        joined = (a * distances[first] + b * distances[second]) / (a + b)
        distances[first] = distances[:, first] = joined
        distances[second] = distances[:, second] = np.inf
        groups[first] += groups.pop(second)
    return [sorted(group) for group in groups.values()]
