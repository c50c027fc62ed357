"""Scoring episodes, and summing them up."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from ..gallery.gallery import Gallery
from ..gallery.verdict import Verdict, judge_comparison, judge_photo
from ..images import Floats
from .data import Examples
from .episodes import Episode
from .methods import Rule

OURS = "ours"
_PAIRS = 5


@dataclass(frozen=True)
class Accuracy:
    """The share of queries whose nearest class is the right one."""

    mean: float
    interval: float
    """Half the width of the mean's 95% interval."""
    low: float
    high: float
    """The 2.5th and 97.5th percentiles of single episodes."""

    @classmethod
    def of(cls, shares: list[float]) -> "Accuracy":
        error = np.std(shares, ddof=1) / len(shares) ** 0.5 if len(shares) > 1 else 0
        values = np.r_[np.mean(shares), 1.96 * error, np.percentile(shares, (2.5, 97.5))]
        return cls(*values.round(4).tolist())


@dataclass(frozen=True)
class ClassScore:
    label: str
    accuracy: float | None
    distance: float | None
    """1 less the mean similarity of its queries to its own class. None if it had no queries."""


@dataclass(frozen=True)
class Report:
    ways: int
    episodes: int
    chance: float
    methods: dict[str, Accuracy]
    rates: dict[str, float]
    """How often ours gives a name: right, wrong, none, and to what was not enrolled."""
    confused: list[tuple[str, str, int]]
    """A class, the one it was taken for, and how often."""
    classes: list[ClassScore]


def _fitted(episodes: Iterator[Episode], threads: int) -> Iterator[tuple[Episode, Gallery]]:
    """Fitting is most of the work. Only a few galleries exist at a time, as each is megabytes."""
    with ThreadPoolExecutor(threads) as pool:
        while batch := [*islice(episodes, 2 * threads)]:
            yield from zip(batch, pool.map(Episode.gallery, batch), strict=True)


def summarise(
    episodes: Iterable[Episode], rules: Mapping[str, Rule], strictness: float, threads: int = 1
) -> Report:
    shares: dict[str, list[float]] = defaultdict(list)
    outcomes: dict[str, list[bool]] = defaultdict(list)
    by_class: dict[str, list[tuple[bool, float]]] = {}
    confused: Counter[tuple[str, str]] = Counter()
    for episode, gallery in _fitted(iter(episodes), threads):
        labels = [known.label for known in episode.classes]
        queries, truth = episode.vectors(episode.queries)
        judged = _judged(gallery, queries, episode.asked, episode.cut_out, strictness)
        nearest = [verdict.nearest.label if verdict.nearest else None for verdict, _ in judged]
        right = sum(label == labels[number] for label, number in zip(nearest, truth, strict=True))
        shares[OURS].append(right / max(1, len(truth)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # scikit-learn's, of classes with one example
            for name, rule in rules.items():
                shares[name].append(_share(rule(*episode.vectors(episode.support), queries), truth))
        for label in labels:
            by_class.setdefault(label, [])
        for (verdict, row), near, number in zip(judged, nearest, truth, strict=True):
            label, given = labels[number], verdict.label
            offered = [given] if given else [each.label for each in verdict.candidates]
            outcomes["named_right"].append(given == label)
            outcomes["named_wrong"].append(given not in (None, label))
            outcomes["unknown"].append(given is None)
            outcomes["right_or_offered"].append(label in offered)
            by_class[label].append((near == label, 1 / (1 + max(float(row[number]), 0) ** 2)))
            if near and near != label:
                confused[label, near] += 1
        if left_out := episode.lookalikes:
            vectors = np.array([known.asked[index] for known, index in left_out])
            judged = _judged(gallery, vectors, left_out, episode.cut_out, strictness)
            outcomes["lookalikes_named"] += [verdict.named for verdict, _ in judged]
        if (unrelated := episode.data.unrelated) is not None and len(unrelated):
            outcomes["strangers_named"] += [
                judge_comparison(gallery, comparison, strictness).named
                for comparison in gallery.compare(unrelated, False).each()
            ]
    return Report(
        ways=len(labels),
        episodes=len(shares[OURS]),
        chance=round(1 / len(labels), 4),
        methods={name: Accuracy.of(values) for name, values in shares.items()},
        rates={name: round(float(np.mean(hits)), 4) for name, hits in outcomes.items()},
        confused=[(*pair, count) for pair, count in confused.most_common(_PAIRS)],
        classes=[
            ClassScore(label, *(np.mean(seen, 0).round(3).tolist() if seen else (None, None)))
            for label, seen in by_class.items()
        ],
    )


def _judged(
    gallery: Gallery,
    vectors: Floats,
    asked: Sequence[tuple[Examples, int]],
    cut_out: bool,
    strictness: float,
) -> list[tuple[Verdict, Floats]]:
    """For examples with these vectors: each verdict as `classify` would give it, and its scores."""
    return [
        (judge_photo(gallery, first, partial(known.closer, i), strictness), first.scores)
        for (known, i), first in zip(asked, gallery.compare(vectors, cut_out).each(), strict=True)
    ]


def _share(scores: Floats, truth: Floats) -> float:
    return float((scores.argmax(1) == truth).sum() / max(1, len(truth)))
