"""How far a subject's colours are from a class's.

The metric learns to overlook colour casts. At a camera, where a class is usually seen in the light
that it was enrolled in, its colours tell it from a look-alike better than the metric alone does.
"""

from collections.abc import Sequence

import numpy as np

from ..images import Floats, unit
from ..model.views import CONDITIONS

# A later sighting differs by this much more than the snaps do.
_LATER = 0.02
# Fewer snaps than this say too little of how a class's colours vary.
_ENOUGH_SNAPS = 4
# Those of one clip may be nearly the same.
_LEAST_SPREAD = 0.08
# Further than this many spreads may be another camera or light, and says no more.
_FURTHEST = 2.5


def colour_spread(clusters: Sequence[Floats], bins: int) -> float:
    """How far the colours of one snap lie from the others', in a class's clusters (K, V, D).

    The last `bins` numbers of a vector are its colours. 0 means that it is not known.
    """
    views = np.concatenate(clusters)
    if not bins or len(views) < _ENOUGH_SNAPS or views.shape[1] < CONDITIONS.stop:
        return 0
    colours = unit(views[:, CONDITIONS.start, -bins:].astype(np.float32))
    spread = 1 - float(np.vecdot(colours, unit(colours.sum(0) - colours)).mean())
    return max(spread + _LATER, _LEAST_SPREAD)


def off_colour(vector: Floats, conditions: Floats, spread: float, bins: int) -> float:
    """From -1, for the very colours of one of a class's `conditions` (..., D), to 1.5."""
    cosine = np.vecdot(unit(conditions[..., -bins:]), unit(vector[-bins:])).max()
    return min((1 - float(cosine)) / spread, _FURTHEST) - 1
