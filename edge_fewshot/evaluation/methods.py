"""The textbook rules that ours is set beside. Each sees the same unaltered vectors.

A rule takes support vectors (N, D), their class numbers (N,) and queries (Q, D), and returns
scores (Q, C) of which the highest wins.
"""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from ..images import Floats, unit

Rule = Callable[[Floats, Floats, Floats], Floats]


def _means(support: Floats, classes: Floats) -> Floats:
    return np.array([support[classes == number].mean(0) for number in np.unique(classes)])


def cosine(support: Floats, classes: Floats, queries: Floats) -> Floats:
    scores: Floats = queries @ unit(_means(support, classes)).T
    return scores


def protonet(support: Floats, classes: Floats, queries: Floats) -> Floats:
    """Prototypical Networks: a softmax over minus the squared Euclidean distance to each mean."""
    means = _means(support, classes)
    squared = (queries**2).sum(1)[:, None] - 2 * queries @ means.T + (means**2).sum(1)
    odds = np.exp(squared.min(1, keepdims=True) - squared)
    chances: Floats = odds / odds.sum(1, keepdims=True)
    return chances


def logistic(support: Floats, classes: Floats, queries: Floats) -> Floats:
    from sklearn.linear_model import LogisticRegression

    probe = LogisticRegression(max_iter=1000).fit(support, classes)
    return np.asarray(probe.predict_proba(queries))


def available_rules() -> dict[str, Rule]:
    rules: dict[str, Rule] = {"cosine": cosine, "protonet": protonet}
    return rules | ({"logistic": logistic} if find_spec("sklearn") else {})
