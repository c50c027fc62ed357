"""For faces: whether new snaps show one person, and whether the store has their photo already."""

from collections.abc import Sequence

import numpy as np

from ..errors import AnotherPersonError
from ..gallery.people import people_among, same_person
from ..gallery.records import ClassInfo, NewSnap, StoredPicture
from ..images import Floats, aligned, grey, resized
from ..store.store import Store

# Two cuts of a face from one photo have at least this cosine,
_ALIKE = 0.75
# and once they are aligned their pixels correlate this well.
_ONE_PHOTO = 0.995
_SIDE = 112


def of_one_person(
    snaps: Sequence[NewSnap], names: Sequence[str], own: Sequence[Floats], known: ClassInfo | None
) -> tuple[list[NewSnap], list[str]]:
    """The snaps to keep, and a warning for each other one. `own` has the class's views so far."""
    faces = np.array([snap.views[0] for snap in snaps], np.float32)
    people = people_among(faces)
    if known and own:
        enrolled = np.array([views[0] for views in own])
        kept = [
            index for person in people if same_person(faces[person], enrolled) for index in person
        ]
        if not kept:
            raise AnotherPersonError(
                f"This is not the '{known.label}' who is enrolled. Choose another name."
            )
    elif len(people) > 1 and (len(people[1]) > 1 or len(people[0]) == 1):
        raise AnotherPersonError(
            f"{names[people[0][0]]} and {names[people[1][0]]} show different people. Enrol one "
            "person at a time."
        )
    else:
        kept = people[0]
    return [snaps[index] for index in sorted(kept)], [
        f"{name} seems to show someone else, and was left out."
        for index, name in enumerate(names)
        if index not in kept
    ]


def as_stored(
    store: Store, snaps: Sequence[NewSnap], known: ClassInfo | None, anywhere: bool
) -> list[NewSnap]:
    """Each as an earlier release cut it from the same photo, if the class, or any, has that."""
    found, faces = [*snaps], np.array([snap.views[0] for snap in snaps], np.float32)
    early = store.early_snaps(None) if anywhere else store.early_snaps(known.id) if known else []
    best = [_ONE_PHOTO] * len(snaps)
    for snap_id in early:
        views = store.views(snap_id)
        for index in np.flatnonzero(faces @ views[0] > _ALIKE).tolist():
            picture = store.picture(snap_id)
            if (correlation := _correlation(snaps[index].picture, picture)) > best[index]:
                found[index], best[index] = NewSnap(picture, views), correlation
    return found


def _correlation(first: StoredPicture, second: StoredPicture) -> float:
    one, other = (grey(resized(p.decode().pixels, _SIDE)) for p in (first, second))
    found = aligned(one, other, _SIDE // 8)
    return found[0] if found else 0.0
