"""What is worth telling a user who has just enrolled something."""

from collections.abc import Sequence

import numpy as np

from ..finders.faces.finder import faces_in
from ..finders.subject import Presence
from ..gallery.clusters import squared_distances, view_spread
from ..gallery.gallery import Gallery
from ..gallery.records import NONE_OF_MINE, NewSnap
from ..images import Floats, shrunk
from ..model.cards import YUNET
from ..model.faces import FaceDetector
from ..model.hub import at_hand
from ..store.store import Store

# Two classes of things look alike when the snaps of one score this share as much for the other.
_ALIKE = 0.5
# A snap of a thing is odd when its nearest classmate is this many times further, in squared
# distance, than the others' nearest are, and than its own altered views lie apart.
_ODD, _OF_VIEWS = 1.9, 1.5
_TRIED = 10


def odd_snaps(names: Sequence[str], views: Floats) -> list[str]:
    """Warnings about those snaps, the first of a class's (K, V, D), that are far from the rest."""
    if len(views) < 3:
        return []
    distances = squared_distances(views)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(1)
    limit = max(_ODD * float(np.median(nearest)), _OF_VIEWS * view_spread(views))
    return [
        f"{name} does not look like the other snaps of its class. Check that it belongs there."
        for name, distance in zip(names, nearest, strict=False)
        if distance > limit
    ]


def lookalike(
    class_id: str, vector: Floats, cut_out: bool, gallery: Gallery, faces: bool
) -> list[str]:
    """A warning if a class, whose new snaps have this mean vector, is much like another."""
    scores, own = gallery.scores(vector, cut_out), gallery.index_of(class_id)
    if own is None:
        return []
    level = 1 if faces else _ALIKE * scores[own]
    scores[own] = -np.inf
    if (negative := gallery.index_of(NONE_OF_MINE)) is not None:
        scores[negative] = -np.inf
    if scores.max() < level:
        return []
    other = gallery.classes[int(scores.argmax())]
    return [
        f"'{gallery.classes[own].label}' looks like '{other.label}', so either may come out as "
        f"unknown. If they are {'one person' if faces else 'the same'}, make them one class with "
        "'join'."
    ]


def unnamed_by(refused: Sequence[NewSnap], gallery: Gallery, store: Store) -> list[str]:
    """A warning for each class that these new "none of mine" snaps leave without its name."""
    if (negative := gallery.index_of(NONE_OF_MINE)) is None:
        return []
    warnings, cut_out = [], refused[0].picture.mask is not None
    resembled = gallery.scores(np.array([s.views[int(cut_out)] for s in refused]), cut_out)
    resembled[:, negative], usual = -np.inf, gallery.true_match
    for index in sorted({int(row.argmax()) for row in resembled if row.max() >= 1}):
        known = gallery.classes[index]
        with store.reading():
            own = [store.views(snap)[int(cut_out)] for snap in store.snap_ids(known.id)[-_TRIED:]]
        if not own:
            continue
        # Its own snaps flatter a class, so a new sighting's usual score stands in for theirs.
        against = gallery.scores(np.array(own, np.float32), cut_out)[:, negative]
        if gallery.needed(index, float(np.median(against)), live=True) > usual:
            warnings.append(
                f"This is so like '{known.label}' that the real '{known.label}' may now come out "
                "as unknown. If it does, delete this example, or add snaps of what sets them apart."
            )
    return warnings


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
            "people in a store of their own: forget this class, and start edge-fewshot with "
            "'--model faces --store visitors.db'."
        ]

    def _shows_face(self, pixels: Floats) -> bool:
        assert self._detector
        faces = faces_in(pixels, self._detector)
        return any(
            face.presence == Presence.SURE and face.box.width > len(pixels) / 8 for face in faces
        )
