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
# A few snaps from one clip may be nearly the same, and say too little.
_LEAST_SPREAD = 0.08
# Nor do they show that what is nearer than this is something else.
_LEAST_APART = 0.16
# Further than this many spreads may be another camera or light, and says no more.
_FURTHEST = 2.5


def colour_spread(clusters: Sequence[Floats], bins: int) -> float:
    """How far the colours of one snap lie from the others', in a class's clusters (K, V, D).

    The last `bins` numbers of a vector are its colours. 0 means that it is not known.
    """
    views = np.concatenate(clusters)
    if not bins or views.shape[1] < CONDITIONS.stop:
        return 0
    if len(views) == 1:
        return _LEAST_SPREAD
    colours = unit(views[:, CONDITIONS.start, -bins:].astype(np.float32))
    spread = 1 - float(np.vecdot(colours, unit(colours.sum(0) - colours)).mean())
    return max(spread + _LATER, _LEAST_SPREAD)


def off_colour(vector: Floats, conditions: Floats, spread: float, bins: int) -> float:
    """From -1, for the very colours of one of a class's `conditions` (..., D), to 1.5."""
    apart = 1 - float(np.vecdot(unit(conditions[..., -bins:]), unit(vector[-bins:])).max())
    steps = 0, spread, max(spread, _LEAST_APART), _FURTHEST * spread
    return float(np.interp(apart, steps, (-1, 0, 0, _FURTHEST - 1)))
