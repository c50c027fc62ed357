"""The usual scene as the network sees it: a bank of cell vectors, wherever each lay.

So a person who moves, or a belt that runs, stays usual. The idea is PatchCore's (Roth et al.,
CVPR 2022).
"""

from collections.abc import Iterator

import cv2
import numpy as np

from ...images import Floats, Pixels, resized
from ...model.cells import CELL

# The area at which a frame is analysed.
_PIXELS = 160 * 120
# A frame is compared with every one of these, and the least recently matched make room.
_MOST_CELLS = 2000
# A cell that is less novel than this adds nothing to the bank.
_REDUNDANT = 0.2
# Forgetting a thing drops the cells that are this near to its own, and so its altered copies too.
_OF_THE_THING = 0.55

# Zoom, turn, shift, gains for B, G and R, and blur: how the same scene may look at another time.
_ALTERATIONS = (
    (1.0, 0, (4, 4), (0.55, 0.6, 0.65), 1),
    (1.2, 0, (4, -4), (1.35, 1.3, 1.25), 1),
    (1.0, 12, (-5, 3), (1.0, 1.0, 1.0), 5),
    (0.9, -12, (-4, -6), (0.7, 0.85, 1.1), 1),
)


def analysed(pixels: Pixels) -> Pixels:
    """A frame at the size at which it is analysed."""
    height, width = pixels.shape[:2]
    scale = (_PIXELS / (height * width)) ** 0.5 / CELL
    across, down = (CELL * max(4, round(side * scale)) for side in (width, height))
    if width > 4 * across:
        # Every frame comes through here. This reads as many pixels of it as 640 × 480 has.
        pixels = cv2.resize(pixels, (2 * across, 2 * down))
    return resized(pixels, across, down)


def cells_in(mask: Pixels) -> Floats:
    """(H / CELL, W / CELL) of bool: whether each cell's middle is in the mask."""
    return mask[CELL // 2 :: CELL, CELL // 2 :: CELL] > 127


def altered(pixels: Pixels, mask: Pixels) -> Iterator[tuple[Pixels, Pixels]]:
    """A picture and its mask, as they are and as they may be."""
    yield pixels, mask
    size = pixels.shape[1::-1]
    for zoom, turn, shift, gains, blur in _ALTERATIONS:
        move = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn, zoom)
        move[:, 2] += shift
        moved = [
            cv2.warpAffine(p, move, size, borderMode=cv2.BORDER_REFLECT) for p in (pixels, mask)
        ]
        yield cv2.blur(cv2.transform(moved[0], np.diag(gains)), (blur, blur)), moved[1]


class Scenery:
    def __init__(self, vectors: Floats, ignored: Floats | None = None) -> None:
        self.vectors = vectors
        """(N, D)"""
        self.ignored = vectors[:0] if ignored is None else ignored
        """Cells that count as usual too, but are kept elsewhere."""
        self._matched = np.zeros(len(vectors), int)
        self._clock = 0

    def novelty(self, cells: Floats) -> Floats:
        """(...) for unit vectors (..., D): one minus the best cosine to any usual cell."""
        rows = cells.reshape(-1, cells.shape[-1])
        if not len(self.vectors):
            return np.ones(cells.shape[:-1], np.float32)
        cosines = rows @ self.vectors.T
        best = cosines.argmax(1)
        novelty = 1 - cosines[np.arange(len(best)), best]
        self._clock += 1
        self._matched[best[novelty < _REDUNDANT]] = self._clock
        least: Floats = np.minimum(novelty, 1 - (rows @ self.ignored.T).max(1, initial=0))
        return least.reshape(cells.shape[:-1])

    def learn(self, cells: Floats) -> bool:
        """Take in cells (N, D), and say whether any were new."""
        new = cells[self.novelty(cells) > _REDUNDANT]
        distinct, alike = np.ones(len(new), bool), new @ new.T > 1 - _REDUNDANT
        for index in range(len(new)):
            if distinct[index]:
                distinct[index + 1 :] &= ~alike[index, index + 1 :]
        if len(new):
            self.vectors = np.concatenate([self.vectors, new[distinct]])
            self._matched = np.r_[self._matched, np.full(distinct.sum(), self._clock)]
            self._keep(np.argsort(self._matched, kind="stable")[-_MOST_CELLS:])
        return bool(len(new))

    def unlearn(self, cells: Floats) -> None:
        """(N, D)"""
        self._keep((self.vectors @ cells.T).max(1, initial=0) < 1 - _OF_THE_THING)

    def _keep(self, rows: Floats) -> None:
        self.vectors, self._matched = self.vectors[rows], self._matched[rows]
