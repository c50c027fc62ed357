"""Episodes: a few classes, some examples of each to enrol, and others to ask about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..gallery.clusters import find_clusters, prototype_rows
from ..gallery.gallery import Gallery, fit_gallery
from ..gallery.records import ClassInfo
from ..images import Floats
from .data import Dataset, Examples

# An episode asks about this many examples of each class, as few-shot benchmarks usually do,
_MOST_QUERIES = 15
# and about this many of the classes that it leaves out.
_MOST_LOOKALIKES = 40
FIXED_QUERIES = 5


@dataclass(frozen=True, eq=False)
class Episode:
    data: Dataset
    classes: Sequence[Examples]
    support: Sequence[Sequence[int]]
    queries: Sequence[Sequence[int]]
    """Both are indices into each class's examples, and never overlap."""
    lookalikes: Sequence[tuple[Examples, int]] = ()
    """Examples of classes that are left out."""

    def vectors(self, chosen: Sequence[Sequence[int]]) -> tuple[Floats, Floats]:
        """For `support` or `queries`: the vectors (N, D), and each one's class number (N,)."""
        vectors = [
            known.asked[list(picks)] for known, picks in zip(self.classes, chosen, strict=True)
        ]
        return np.concatenate(vectors), np.repeat(range(len(chosen)), [*map(len, chosen)])

    @property
    def asked(self) -> list[tuple[Examples, int]]:
        pairs = zip(self.classes, self.queries, strict=True)
        return [(known, index) for known, indices in pairs for index in indices]

    @cached_property
    def cut_out(self) -> bool:
        return all(known.cut_out for known in self.classes)

    def gallery(self) -> Gallery:
        """What enrolling the support would give."""
        sample = {}
        for number, (known, picks) in enumerate(zip(self.classes, self.support, strict=True)):
            views = known.views[list(picks)].astype(np.float32)
            groups = find_clusters(views, [False] * len(views), split=not self.data.faces)
            sample[number] = [views[group] for group in groups]
        prototypes = np.array(
            [prototype_rows(cluster) for clusters in sample.values() for cluster in clusters]
        )
        owners = np.repeat(range(len(sample)), [len(clusters) for clusters in sample.values()])
        classes = [ClassInfo(str(n), known.label, 0) for n, known in enumerate(self.classes)]
        fit = fit_gallery(sample, prototypes[:, 0], owners, self.data.strangers)
        return Gallery(classes, prototypes, owners, fit)


def eligible(data: Dataset, examples: int, ways: int | None) -> list[Examples]:
    """The classes that have this many examples."""
    found = [known for known in data.classes if len(known.views) >= examples]
    if len(found) < (ways or 2):
        sizes = sorted((len(known.views) for known in data.classes), reverse=True)
        shots = next(iter(sizes[(ways or 2) - 1 :]), 0) - 1
        remedies = ["Add photos"]
        remedies += [f"lower --ways to {len(found)}"] * (len(found) > 1)
        remedies += [f"lower --shots (to {shots} at most)"] * (shots > 0)
        raise InputError(
            f"This needs {ways or 2} classes with {examples} different photos each, and "
            f"{len(found)} of the {len(data.classes)} have that many. {', or '.join(remedies)}."
        )
    return found


def random_episodes(
    data: Dataset, ways: int, shots: int | None, count: int, seed: int
) -> Iterator[Episode]:
    """With `shots` None, each class enrols all its examples but one."""
    rng = np.random.default_rng(seed)
    pool = eligible(data, shots + 1 if shots else 1, ways)
    for _ in range(count):
        classes = [pool[index] for index in sorted(rng.choice(len(pool), ways, replace=False))]
        orders = [rng.permutation(len(known.views)).tolist() for known in classes]
        cuts = [shots or max(1, len(order) - 1) for order in orders]
        inside = set(classes)
        others = [known for known in data.classes if known not in inside]
        drawn = (
            [others[index] for index in rng.integers(len(others), size=_MOST_LOOKALIKES)]
            if others
            else []
        )
        yield Episode(
            data,
            classes,
            [order[:cut] for order, cut in zip(orders, cuts, strict=True)],
            [order[cut : cut + _MOST_QUERIES] for order, cut in zip(orders, cuts, strict=True)],
            [(known, int(rng.integers(len(known.views)))) for known in drawn],
        )


def fixed_episode(data: Dataset, shots: int) -> Episode:
    """Every class enrols its first examples, and is asked about its last five."""
    classes = eligible(data, shots + FIXED_QUERIES, None)
    queries = [range(len(known.views))[-FIXED_QUERIES:] for known in classes]
    return Episode(data, classes, [range(shots)] * len(classes), queries)
