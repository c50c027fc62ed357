"""Things, in photos and at a camera."""

from functools import cached_property

import numpy as np

from ...gallery.records import SNAP_SIDE, Scene
from ...images import Pixels
from ...model.backbone import Backbone
from ...model.cells import CellNetwork
from ...model.supply import load_cell_network
from ...photos import Photo
from ...progress import Progress
from ..subject import Subject, middle_of
from .backdrop import edges
from .finder import ThingFinder
from .masks import oval
from .photo import things_in
from .scenery import Scenery, analysed, cells_in
from .standing import unlike_rim

# The middle of a picture shows something if any of its cells is this novel.
_SOMETHING = 0.5
# It is the usual scene, perhaps with its person in a new pose, if this share of them is less so.
_MOSTLY = 0.8
# It is plain if hardly any neighbouring pixels differ by this many levels.
_LEAST_CONTRAST = 20


class ThingPipeline:
    faces = False
    photo_side = SNAP_SIDE

    def __init__(self, embedder: Backbone, progress: Progress) -> None:
        self.embedder, self._progress = embedder, progress

    def in_photo(self, photo: Photo) -> list[Subject]:
        return things_in(photo)

    def finder(self, scene: Scene) -> ThingFinder:
        return ThingFinder(self._network, scene)

    def middle(self, pixels: Pixels, scene: Scene) -> Subject | None:
        """Not if it is plain, or like its rim, or known as the usual scene."""
        small = analysed(pixels)
        middle = oval(small)
        if np.quantile(edges(small)[middle > 0], 0.99) < _LEAST_CONTRAST:
            return None
        cells, inside = self._network.describe(small), cells_in(middle)
        usual = Scenery(scene.get(self._network.identity, cells[0, :0]))
        if np.quantile(usual.novelty(cells)[inside], _MOSTLY) < _SOMETHING:
            return None
        return None if unlike_rim(cells)[inside].max() < _SOMETHING else middle_of(pixels)

    @cached_property
    def _network(self) -> CellNetwork:
        """Photos do without it."""
        return load_cell_network(self.embedder, self._progress)
