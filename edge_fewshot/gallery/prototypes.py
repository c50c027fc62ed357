"""Comparing vectors with every prototype, and more closely with the best few."""

import numpy as np

from ..images import Floats
from ..model.views import TURNED
from .metric import Metric, products

_BEST_FEW = 4
# The prototype for a condition rests on one view of each snap, and a true match falls short of it.
# So what another angle gains counts for more. Another light's does not: it may be another colour.
_GAINS = np.where(TURNED, 1.5, 1)


def highest(values: Floats, count: int) -> Floats:
    """The indices of that many, highest first."""
    few = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return few[np.argsort(-values[few], kind="stable")]


class Prototypes:
    """`rows` (P, 1 + J, D) has each prototype, and then the same in J other conditions."""

    def __init__(self, rows: Floats, metric: Metric) -> None:
        self._metric = metric
        self._directions = metric.directions(rows[:, 0])
        self._rows, self._conditions = rows, rows[:, 1:]
        # Each is measured when it is first among the best: for all, that would slow every start.
        self._condition_lengths = np.zeros(self._conditions.shape[:2], np.float32)

    def cosines(self, vectors: Floats) -> tuple[Floats, Floats]:
        """(..., P) for vectors (..., D): each prototype's, in the condition that fits best. With
        the vectors' distances (...) from the centre.
        """
        normalised, turned, distances = self._metric.place(vectors)
        cosines = products(normalised, self._directions)
        if self._conditions.size:
            for row, vector in zip(np.atleast_2d(cosines), np.atleast_2d(turned), strict=True):
                best = highest(row, _BEST_FEW)
                gained = self._in_conditions(best, vector) - row[best, None]
                row[best] += (_GAINS * gained).max(1, initial=0)
        return cosines, distances

    def conditions(self, chosen: slice) -> Floats:
        """(P, J, D): the mean view of those clusters in each condition. A row lies halfway."""
        rows = self._rows[chosen].astype(np.float32)
        return 2 * rows[:, 1:] - rows[:, :1]

    def _in_conditions(self, indices: Floats, turned: Floats) -> Floats:
        conditions = self._conditions[indices].astype(np.float32)
        for index, rows in zip(indices, conditions, strict=True):
            if not self._condition_lengths[index].all():
                self._condition_lengths[index] = self._metric.place(rows)[2]
        centred = conditions - self._metric.centre
        cosines: Floats = np.vecdot(centred, turned) / self._condition_lengths[indices]
        return cosines
