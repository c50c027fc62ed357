"""Classes described in words, scored so that they compete fairly with those that have snaps."""

from dataclasses import dataclass

from ..images import Floats
from .metric import products

# SigLIP was trained to say whether a text fits a picture, so its cosines mean the same for any
# text. A text about the same kind of thing gets this, which scores 0, as another class's snap does.
_RELATED = 0.045
# A text that fits gets at least this, which is the threshold.
_FITS = 0.095
# Words count for as much as this many snaps.
_WORTH_SNAPS = 1.0


@dataclass(frozen=True, eq=False)
class Words:
    vectors: Floats
    """(W, D)"""
    owners: Floats
    """(W,): the index of each one's class."""
    snaps: Floats
    """(W,): how many snaps that class has."""

    def mixed_with(self, scores: Floats, vectors: Floats) -> Floats:
        """Blend word scores into snap scores (..., C). Both are 1 at their own threshold."""
        share = _WORTH_SNAPS / (_WORTH_SNAPS + self.snaps)
        fitting = (products(vectors, self.vectors) - _RELATED) / (_FITS - _RELATED)
        scores[..., self.owners] = share * fitting + (1 - share) * scores[..., self.owners]
        return scores
