"""Sorting unnamed sightings into groups that each show one subject, and choosing from a group."""

import numpy as np

from ..images import Floats
from ..model.embedder import KnownStrangers, Strangers

# Things are grouped when their likeness is this far on the way from `apart` to 1.
_TOGETHER = 0.45


def grouped(vectors: Floats, groups: list[int], strangers: Strangers) -> list[int]:
    """The group numbers of vectors (N, D), of which the first have theirs already.

    One must be like all of a group, or something in between would join two subjects.
    """
    least = strangers.apart + _TOGETHER * (1 - strangers.apart)
    if isinstance(strangers, KnownStrangers):
        least = strangers.alike
    numbers = np.unique(np.array(groups, int), return_inverse=True)[1]
    for likeness in strangers.likeness(vectors[len(groups) :], vectors):
        lowest = np.full(numbers.max(initial=-1) + 1, np.inf, likeness.dtype)
        np.minimum.at(lowest, numbers, likeness[: len(numbers)])
        own = lowest.argmax() if lowest.max(initial=-1) > least else len(lowest)
        numbers = np.append(numbers, own)
    return [*map(int, numbers)]


def varied(vectors: Floats, most: int) -> list[int]:
    """The first, and then each time the least like any that has been chosen."""
    chosen, nearest = [0], np.full(len(vectors), np.inf)
    while len(chosen) < min(most, len(vectors)):
        nearest = np.minimum(nearest, np.linalg.norm(vectors - vectors[chosen[-1]], axis=1))
        nearest[chosen] = -1
        chosen.append(int(nearest.argmax()))
    return chosen
