"""Whether faces show one person."""

import numpy as np

from ..images import Floats, unit

# The mean cosine between the faces of two people is nearly always below this, and that between
# those of one person above it.
_ONE_PERSON = 0.38
# One poor picture of a person may have no more than this to their prototype.
_PERHAPS = 0.33


def same_person(first: Floats, second: Floats) -> bool:
    """Of unit vectors (N, D) and (M, D)."""
    return bool(first.mean(0, dtype=np.float32) @ second.mean(0, dtype=np.float32) >= _ONE_PERSON)


def may_be_among(faces: Floats, prototypes: Floats) -> bool:
    """Whether any of some faces (..., D) could be that of any of these people (P, D)."""
    return bool((unit(prototypes.astype(np.float32)) @ faces.T).max() >= _PERHAPS)


def people_among(faces: Floats) -> list[list[int]]:
    """The indices of each person's faces (N, D), the person with the most first."""
    people: list[list[int]] = []
    # The most typical go first, so that a poor picture is compared with several good ones.
    for index in np.argsort(-faces @ faces.mean(0), kind="stable").tolist():
        if own := next((p for p in people if same_person(faces[p], faces[[index]])), None):
            own.append(index)
        else:
            people.append([index])
    return sorted(map(sorted, people), key=len, reverse=True)
