"""What is worth telling a user who has just enrolled something."""

from collections.abc import Sequence

import numpy as np

from ..finders.faces.finder import faces_in
from ..finders.subject import Presence
from ..gallery.clusters import squared_distances, view_spread
from ..gallery.gallery import Gallery
from ..gallery.records import ClassInfo, NewSnap
from ..images import Floats, shrunk
from ..model.cards import YUNET
from ..model.faces import FaceDetector
from ..model.hub import at_hand

# A snap of a thing is odd when its squared distance to its nearest classmate is this many times the
# median of its class,
_ODD = 1.9
# and this many times the spread of a snap's altered views.
_OF_VIEWS = 1.5


def odd_among(views: Floats) -> list[int]:
    """Those of a class's snaps (K, V, D) that are far from the rest."""
    if len(views) < 3:
        return []
    distances = squared_distances(views)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(1)
    limit = max(_ODD * float(np.median(nearest)), _OF_VIEWS * view_spread(views))
    return [*map(int, np.flatnonzero(nearest > limit))]


def odd_snaps(names: Sequence[str], views: Floats) -> list[str]:
    """Warnings about the odd ones among a class's first snaps, which have these names."""
    return [
        f"{names[index]} does not look like the other snaps of its class. "
        "Check that it belongs there."
        for index in odd_among(views)
        if index < len(names)
    ]


def lookalike(
    class_id: str, resembled: Sequence[ClassInfo], gallery: Gallery, sameness: str
) -> list[str]:
    """A warning if a class's new snaps resemble another class."""
    others = [known for known in resembled if known.id != class_id]
    if (own := gallery.index_of(class_id)) is None or not others:
        return []
    return [
        f"'{gallery.classes[own].label}' looks like '{others[0].label}', so either may come out as "
        f"unknown. If they are {sameness}, join them."
    ]


def unnamed_by(refused: Sequence[NewSnap], gallery: Gallery) -> list[str]:
    """A warning for each class that these new "none of mine" snaps may leave without its name."""
    cut_out = refused[0].picture.mask is not None
    resembled = (gallery.resembled(snap.views[int(cut_out)], cut_out) for snap in refused)
    labels = {classes[0].label for classes in resembled if classes}
    return [
        f"This is so like '{label}' that the real '{label}' may now come out as unknown. Try it. "
        "If it does, undo this or delete the example, or add snaps of it as it looks now."
        for label in sorted(labels)
    ]


class PersonCheck:
    """Notices a person being enrolled as a thing, if the face detector is on this device."""

    def __init__(self) -> None:
        path = at_hand(YUNET)
        self._detector = FaceDetector(path) if path else None

    def warnings(self, snaps: Sequence[NewSnap]) -> list[str]:
        """Says so once."""
        tried = [shrunk(snap.picture.decode().pixels, 160) for snap in snaps[:3] if self._detector]
        if 2 * sum(map(self._shows_face, tried)) <= len(tried):
            return []
        self._detector = None
        return [
            "This looks like a person, and this store's model tells people apart badly. Keep "
            "people in a store of their own, with the model 'faces', and erase this class."
        ]

    def _shows_face(self, pixels: Floats) -> bool:
        assert self._detector
        faces = faces_in(pixels, self._detector)
        return any(
            face.presence == Presence.SURE and face.box.width > len(pixels) / 8 for face in faces
        )
