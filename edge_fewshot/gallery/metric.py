"""A metric fitted to the gallery in closed form.

Directions in which the snaps of one cluster differ count for less, and the rest for more. Cosines
are taken from `centre`, in the inner product of `precision`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..images import Floats
from .clusters import prototype_of

# The share of the scatter between clusters that is also evened out, so that what all the classes
# have in common does not make them all similar. It counts for less as a cluster gains snaps.
_BETWEEN = 0.1
# Added to every direction, as a share of the mean scatter. With few snaps this dominates in most
# directions, and the metric falls back to plain cosine there.
_RIDGE = 1.0
# Altered views only stand in for real differences, so the ridge is divided by the snaps that a
# cluster has, up to this many.
_ENOUGH_SNAPS = 5
# A vector's parts come from different stages of the network, and differ in scale. So each number's
# ridge follows the size of this many neighbours,
_NEIGHBOURS = 63
# to this power, which gives all the stages a say.
_LEVELLING = 0.6
# The centre is the mean of the prototypes and of this many pictures of nothing, so that it is
# defined for one class and moves to the gallery's own as that grows.
_WORLD = 3
# Vectors are multiplied about this many at a time, to bound the memory.
_ROWS_AT_ONCE = 256
# The scatter is summed this many of its rows at a time, for the same reason.
_BAND = 192
# Up to this many vectors are multiplied without BLAS.
_FEW = 10


@dataclass(frozen=True, eq=False)
class Metric:
    centre: Floats
    """(D,)"""
    precision: Floats
    """(D, D)"""

    @classmethod
    def plain(cls, width: int) -> "Metric":
        """Ordinary cosine."""
        return cls(np.zeros(width, np.float32), np.eye(width, dtype=np.float32))

    def directions(self, vectors: Floats) -> Floats:
        """Rows (N, D) that give a cosine when multiplied by `normalised` vectors."""
        directions = np.empty(vectors.shape, np.float32)
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            centred = vectors[rows] - self.centre
            turned = centred @ self.precision
            directions[rows] = turned / _lengths(centred, turned)
        return directions

    def place(self, vectors: Floats) -> tuple[Floats, Floats, Floats]:
        """A few vectors as `normalised` gives them, as `directions` does, and their distances
        from the centre.
        """
        centred = vectors - self.centre
        turned = products(centred, self.precision)
        lengths = _lengths(centred, turned)
        return centred / lengths, turned / lengths, lengths[..., 0]

    def normalised(self, vectors: Floats) -> Floats:
        return self.place(vectors)[0]

    def cosines(self, first: Floats, second: Floats) -> Floats:
        """(N, M)"""
        cosines: Floats = self.normalised(first) @ self.directions(second).T
        return cosines


class HeldOut:
    """Cosines as they would be had a snap or a class not been among the clusters that were fitted.

    Scores of what the metric has seen are far too high to set a threshold by. Woodbury's identity
    gives the fit without some rows from a system only as large as those rows are many.
    """

    def __init__(self, metric: Metric, clusters: int) -> None:
        self._metric, self._clusters = metric, clusters

    def snaps_to_cluster(self, cluster: Floats, count: int) -> Floats:
        """(count, 2): the first snaps, whole and cut out, against the rest of a cluster (K, V, D).

        Every vector that this needs is a weighted sum of the centred views. So it works on the
        weights, under the views' Gram matrix, which is far smaller than the precision.
        """
        views = cluster.reshape(-1, cluster.shape[-1]) - self._metric.centre
        gram = views @ self._metric.precision @ views.T
        on_weights = HeldOut(Metric(np.zeros_like(gram[0]), gram), self._clusters)
        weights = np.eye(len(views), dtype=np.float32).reshape(*cluster.shape[:2], -1)
        return np.array([on_weights._snap_to_cluster(weights, index) for index in range(count)])

    def _snap_to_cluster(self, cluster: Floats, index: int) -> Floats:
        centre = self._metric.centre
        rest, own = np.delete(cluster, index, 0), cluster[index].mean(0)
        pull = (len(cluster) / len(rest)) ** 0.5 * (own - cluster.mean((0, 1)))
        moved = centre + (prototype_of(rest) - prototype_of(cluster)) / (self._clusters + _WORLD)
        removed = np.vstack([cluster[index] - own + pull, _rows(cluster, centre)[-1]])
        added = _rows(rest, moved)[-1:]
        prototype = prototype_of(rest)[None]
        return self._cosines(cluster[index, :2], prototype, moved, removed, added)[:, 0]

    def class_to_others(
        self, clusters: Sequence[Floats], vectors: Floats, others: Floats
    ) -> Floats:
        """(N, M): vectors of the class that has these clusters, against other prototypes."""
        centre = self._metric.centre
        removed = np.concatenate([_rows(cluster, centre) for cluster in clusters])
        return self._cosines(vectors, others, centre, removed, removed[:0])

    def _cosines(
        self, first: Floats, second: Floats, centre: Floats, removed: Floats, added: Floats
    ) -> Floats:
        count = len(first) + len(second)
        stacked = np.concatenate([first - centre, second - centre, removed, added])
        gram = stacked @ self._metric.precision @ stacked.T
        signs = np.diag([-1.0] * len(removed) + [1.0] * len(added))
        shared = gram[:count, count:]
        change = shared @ np.linalg.solve(signs + gram[count:, count:], shared.T)
        products = gram[:count, :count] - change
        lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
        cosines: Floats = (products / lengths / lengths[:, None])[: len(first), len(first) :]
        return cosines


def products(vectors: Floats, rows: Floats) -> Floats:
    """`vectors @ rows.T`. For a frame's few vectors it avoids BLAS's threads, which would go on
    spinning afterwards and halve the network's speed.
    """
    few = vectors.ndim == 1 or len(vectors) <= _FEW
    found: Floats = np.vecdot(rows, vectors[..., None, :]) if few else vectors @ rows.T
    return found


def _lengths(centred: Floats, turned: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.maximum(np.einsum("...d,...d", centred, turned), 1e-12))[..., None]
    return lengths


def _rows(cluster: Floats, centre: Floats) -> Floats:
    """Rows R such that RᵀR is what a cluster's views (K, V, D) add to the scatter. The last row is
    its part in the scatter between clusters.
    """
    views = cluster.reshape(-1, cluster.shape[-1]).astype(np.float32)
    mean, weight = views.mean(0), _BETWEEN * len(views) / len(cluster) ** 0.5
    return np.vstack([views - mean, weight**0.5 * (mean - centre)])


def fit_metric(clusters: Sequence[Floats], synthetic: Floats) -> Metric:
    """Fit to the views (K, V, D) of each cluster. `synthetic` has made-up pictures' vectors."""
    world = synthetic.mean(0)
    centre = (sum(map(prototype_of, clusters)) + _WORLD * world) / (len(clusters) + _WORLD)
    scatter = np.zeros((len(centre), len(centre)), np.float32)
    waiting: list[Floats] = []
    for count, cluster in enumerate(clusters, 1):
        waiting.append(_rows(cluster, centre))
        if count == len(clusters) or sum(map(len, waiting)) >= _ROWS_AT_ONCE:
            rows, waiting = np.concatenate(waiting), []
            # A band at a time, or the product would be a second matrix of the same size.
            for start in range(0, len(scatter), _BAND):
                end = start + _BAND
                scatter[start:end, :end] += rows[:, start:end].T @ rows[:, :end]
    cv2.completeSymm(scatter, lowerToUpper=True)
    scale = cv2.blur(np.square(synthetic).mean(0)[None], (_NEIGHBOURS, 1))[0] ** _LEVELLING
    snaps = min(sum(map(len, clusters)) / len(clusters), _ENOUGH_SNAPS)
    ridge = _RIDGE / snaps * scatter.diagonal().mean() * scale / scale.mean()
    scatter[np.diag_indices_from(scatter)] += ridge + 1e-9
    # OpenCV inverts in single precision: three times as fast as NumPy, in a third of the memory.
    return Metric(centre, cv2.invert(scatter, scatter, cv2.DECOMP_CHOLESKY)[1])
