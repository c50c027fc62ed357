"""The usual scene as the naming model sees it: a rival that every name must beat.

A snap of a held thing shows some of its holder, so the holder alone can resemble it.
"""

from collections.abc import Sequence

import numpy as np

from ..gallery.gallery import Gallery
from ..gallery.records import Scene
from ..images import Picture
from ..model.embedder import Embedder

_MOST_KEPT = 24
# A picture that is more alike than this to one that is kept adds nothing.
_REDUNDANT = 0.9


class UsualViews:
    def __init__(self, embedder: Embedder, scene: Scene) -> None:
        self._embedder = embedder
        nothing = np.zeros((0, embedder.strangers.width), np.float32)
        self._vectors = scene.get(embedder.identity, nothing)
        self._rivalled: tuple[Gallery, Gallery] | None = None

    def learn(self, pictures: Sequence[Picture]) -> None:
        for picture in pictures:
            vector = self._embedder.embed(picture)[None]
            if self._embedder.strangers.likeness(vector, self._vectors).max(initial=0) < _REDUNDANT:
                self._vectors = np.concatenate([self._vectors[1 - _MOST_KEPT :], vector])
                self._rivalled = None

    def forget(self) -> None:
        self._vectors, self._rivalled = self._vectors[:0], None

    def beside(self, gallery: Gallery) -> Gallery:
        """The gallery with these as its rival. It is the same object until either changes."""
        if not self._rivalled or self._rivalled[0] is not gallery:
            self._rivalled = gallery, gallery.with_usual(self._vectors)
        return self._rivalled[1]

    def scene(self) -> Scene:
        return {self._embedder.identity: self._vectors} if len(self._vectors) else {}
