"""Which of a store's classes fail to get their names, and which are taken for each other.

In each round, every class leaves out one snap, and the gallery that the rest make is asked about
it. Nothing is drawn at random, so the same store gives the same answer.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..gallery.clusters import prototype_rows
from ..gallery.gallery import Comparison, Gallery, fit_gallery
from ..gallery.records import NONE_OF_MINE, ClassInfo
from ..gallery.verdict import Verdict, judge_comparison, judge_photo
from ..images import Floats
from ..model.embedder import KnownStrangers, Strangers
from ..model.views import CLOSER
from ..store.loading import SAMPLE_SNAPS, SAMPLE_SNAPS_A_CLASS, Clustered, clustered
from ..store.store import Store

# Each round needs a fit, so there are at most this many,
_MOST_ROUNDS = 5
# and fewer where they would leave out more than this many snaps in all.
_MOST_TRIALS = 5000
# A class is fine if this share of its left-out snaps get its name.
_FINE = 0.6
# Another class is in a snap's way if it scores this share as much as the snap's own,
_RIVAL = 0.67
# and this many thresholds.
_RESEMBLING = 0.8
# Among few classes the metric pulls twins apart, and both score low. So a class is also in the way
# of an unnamed snap if it scores this many thresholds,
_FAINTLY = 0.25
# and without the metric is at most this many times as far as the snap's own.
_AS_NEAR = 1.25
# Two classes are confused if that is so for this share of their snaps.
_CONFUSED = 0.4
_AT_ONCE = 128


@dataclass
class Standing:
    """How one class fared."""

    class_id: str
    snaps: int
    """Near-duplicates count as one."""
    tried: int = 0
    named: int = 0
    misnamed: int = 0

    @property
    def fine(self) -> bool:
        return bool(self.tried) and self.named >= _FINE * self.tried and not self.misnamed

    @property
    def rank(self) -> tuple[bool, float]:
        """The worst is lowest. One that could not be tried lies just below those that are fine."""
        return self.fine, (self.named - self.misnamed) / self.tried if self.tried else _FINE


class Pair(NamedTuple):
    first: str
    second: str
    share: float
    """Of their snaps, those that the other class is in the way of."""


class Attention(NamedTuple):
    """Both have the worst first."""

    classes: list[Standing]
    pairs: list[Pair]


class _Trial(NamedTuple):
    cut_out: bool
    owner: int
    vector: Floats
    closer: Floats


@dataclass
class _Round:
    rows: list[Floats] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)
    sample: dict[int, list[Floats]] = field(default_factory=dict)
    trials: list[_Trial] = field(default_factory=list)

    def gallery(self, classes: list[ClassInfo], strangers: Strangers) -> Gallery:
        rows, owners = np.array(self.rows), np.array(self.owners)
        own = np.array([classes[owner].id != NONE_OF_MINE for owner in self.owners])
        fit = fit_gallery(self.sample, rows[own, 0], owners[own], strangers)
        return Gallery(classes, rows, owners, fit)

    def distance(self, trial: _Trial, owner: int, strangers: Strangers) -> float:
        rows = self.rows[bisect_left(self.owners, owner) : bisect_right(self.owners, owner)]
        prototypes = np.array([row[0] for row in rows], np.float32)
        return 1 - float(strangers.likeness(trial.vector[None], prototypes).max())


def attention(store: Store, strangers: Strangers, strictness: float) -> Attention:
    taught = clustered(store)
    standings = [Standing(known.id, sum(map(len, known.clusters))) for known in taught]
    classes = [ClassInfo(known.id, known.id, 0) for known in taught]
    faces = isinstance(strangers, KnownStrangers)
    asked: Counter[int] = Counter()
    rivals: Counter[tuple[int, int]] = Counter()
    for each in _rounds(store, taught):
        gallery = each.gallery(classes, strangers)
        for trial, comparison in _compared(gallery, each.trials):
            standing, scores = standings[trial.owner], comparison.scores.copy()
            own, scores[trial.owner] = scores[trial.owner], -np.inf
            rival, tried = int(scores.argmax()), standing.snaps > 1
            in_the_way = scores[rival] >= max(_RESEMBLING, _RIVAL * own * tried)
            if tried:
                given = _verdict(gallery, comparison, trial, faces, strictness).class_id
                standing.tried += 1
                standing.named += given == standing.class_id
                standing.misnamed += given not in (None, standing.class_id)
                if not (given or in_the_way) and scores[rival] >= _FAINTLY:
                    near, far = (each.distance(trial, c, strangers) for c in (trial.owner, rival))
                    in_the_way = far <= _AS_NEAR * near
            asked[trial.owner] += 1
            rivals[min(rival, trial.owner), max(rival, trial.owner)] += bool(in_the_way)
    pairs = [
        Pair(taught[a].id, taught[b].id, count / (asked[a] + asked[b]))
        for (a, b), count in rivals.items()
        if count >= _CONFUSED * (asked[a] + asked[b]) and taught[b].id != NONE_OF_MINE
    ]
    own = (standing for standing in standings if standing.class_id != NONE_OF_MINE)
    return Attention(sorted(own, key=lambda s: s.rank), sorted(pairs, key=lambda p: -p.share))


def _rounds(store: Store, taught: list[Clustered]) -> list[_Round]:
    """Each class is read once, and only the first ones' views are kept."""
    count = min(_MOST_ROUNDS, max(1, _MOST_TRIALS // max(1, len(taught))))
    rounds, sampled = [_Round() for _ in range(count)], 0
    for owner, known in enumerate(taught):
        views = {snap: store.views(snap) for cluster in known.clusters for snap in cluster}
        snaps = [] if known.id == NONE_OF_MINE else [*views]
        spread = snaps[:: max(1, len(snaps) // count)]
        in_sample = {*snaps[:SAMPLE_SNAPS_A_CLASS]} if sampled < SAMPLE_SNAPS else set()
        sampled += len(in_sample)
        for number, each in enumerate(rounds):
            tried = spread[number] if number < len(spread) else None
            if tried:
                own = views[tried].astype(np.float32)
                vectors = own[[int(known.cut_out), min(CLOSER, len(own) - 1)]]
                each.trials.append(_Trial(known.cut_out, owner, *vectors))
            for cluster in known.clusters:
                if rest := [snap for snap in cluster if snap != tried or len(snaps) == 1]:
                    each.rows.append(
                        prototype_rows(np.array([views[s] for s in rest])).astype("<f2")
                    )
                    each.owners.append(owner)
                if fitted := [views[snap] for snap in rest if snap in in_sample]:
                    each.sample.setdefault(owner, []).append(np.array(fitted))
    return [each for each in rounds if each.trials]


def _compared(gallery: Gallery, trials: list[_Trial]) -> Iterator[tuple[_Trial, Comparison]]:
    for cut_out, alike in groupby(sorted(trials, key=lambda t: t.cut_out), lambda t: t.cut_out):
        group = [*alike]
        for start in range(0, len(group), _AT_ONCE):
            some = group[start : start + _AT_ONCE]
            compared = gallery.compare(np.array([trial.vector for trial in some]), cut_out)
            yield from zip(some, compared.each(), strict=True)


def _verdict(
    gallery: Gallery, comparison: Comparison, trial: _Trial, faces: bool, strictness: float
) -> Verdict:
    """As at a camera, unless its class is from photos with backgrounds."""
    if not (faces or trial.cut_out):
        return judge_photo(gallery, comparison, lambda: trial.closer, strictness)
    needed = partial(gallery.needed_live, colours=trial.vector if trial.cut_out else None)
    return judge_comparison(gallery, comparison, strictness, needed)
