"""Near-duplicates among a class's snaps: smaller copies of a photo, or the frames of one burst.

They agree with each other far better than a new sighting will, so they must count as one snap.
"""

from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np

from ..errors import StoreError
from ..images import Floats, aligned, resized
from .clusters import squared_distances, view_spread
from .records import StoredPicture

# A snap is compared with this many of its nearest,
_TRIED = 2
# if they lie within this many view spreads.
_NEAR = 2.0
# Pictures are compared as thumbnails with this side,
_SIDE = 48
# less a rim of this many pixels, which leaves room to align them.
_RIM = 5
# Two thumbnails differ by this quantile of their pixels' differences. An average would miss a small
# thing that has moved on a large background.
_NEARLY_ALL = 0.98
# They are near-duplicates if that is less than this share of their contrast.
_ALIKE = 0.55
# In radians. A thing that has been turned further is worth a snap of its own.
_MOST_TURN = 0.09


def distinct(
    views: Floats, picture: Callable[[int], StoredPicture], sizes: Sequence[int]
) -> list[int]:
    """Of snaps with these views (K, V, D), one of each set of near-duplicates: the one whose
    picture takes the most bytes, and so has the most detail.
    """
    if not len(views):
        return []
    thumbnail = cache(lambda index: _thumbnail(picture(index)))
    distances, limit = squared_distances(views), _NEAR * view_spread(views)
    kept: list[int] = []
    for index in sorted(range(len(views)), key=lambda index: -sizes[index]):
        nearest = [kept[place] for place in np.argsort(distances[index, kept])[:_TRIED]]
        near = (other for other in nearest if distances[index, other] < limit)
        if not any(_difference(thumbnail(index), thumbnail(other)) < _ALIKE for other in near):
            kept.append(index)
    return sorted(kept)


def _thumbnail(picture: StoredPicture) -> Floats:
    try:
        small = resized(picture.decode().on(), _SIDE).astype(np.float32)
    except StoreError:  # its vectors are still good, and a blank aligns with nothing
        small = np.zeros((_SIDE, _SIDE, 3), np.float32)
    return cv2.GaussianBlur(small, (0, 0), 0.8)


def _difference(first: Floats, second: Floats) -> float:
    if not (found := aligned(first.mean(2), second.mean(2), _RIM)):
        return np.inf
    middle, warp = first[_RIM:-_RIM, _RIM:-_RIM], found[1]
    if abs(warp[0, 1] - warp[1, 0]) / 2 > _MOST_TURN:
        return np.inf
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(second, warp, middle.shape[:2], None, flags, cv2.BORDER_REPLICATE)
    return float(np.quantile(np.abs(middle - moved).max(2), _NEARLY_ALL) / (middle.std() + 8))
