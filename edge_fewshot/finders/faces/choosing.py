"""Which subject each of a class's photos is meant to show."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...images import Box, Floats
from ...model.embedder import Embedder
from ..subject import Subject

# One face is plainly the subject when it is this many times as prominent as the next.
_PLAINLY = 2.0
# SFace's published threshold for two pictures of one person.
_SAME_PERSON = 0.363
_MOST_FACES = 30


def candidates(subjects: Sequence[Subject], frame: Box) -> list[tuple[Subject, float]]:
    """A photo's subjects with their prominence, the most prominent first."""
    if not subjects:
        raise InputError("no face was found in it. Use a photo that shows the face from the front.")
    ranked = sorted(((s, s.prominence(frame)) for s in subjects), key=lambda pair: -pair[1])
    return ranked[:_MOST_FACES]


def plain_subject(ranked: Sequence[tuple[Subject, float]]) -> Subject:
    """The subject that stands out, if it is fit to enrol."""
    (best, prominence), *others = ranked
    if others and prominence < _PLAINLY * others[0][1]:
        raise InputError(
            f"it shows {len(ranked)} faces, and none is plainly the subject. Crop it to one, or "
            "add a photo of this person alone."
        )
    if best.flaw:
        raise InputError(f"{best.flaw}. Use a sharp, near photo from the front.")
    return best


def agreeing_faces(
    photos: Sequence[Sequence[tuple[Subject, float]]], known: Sequence[Floats], embedder: Embedder
) -> list[Subject | None]:
    """For each photo of several faces, the one that alone recurs most in the person's others."""
    if all(len(ranked) == 1 for ranked in photos):
        return [None] * len(photos)
    usable = [[face for face, _ in ranked if not face.flaw] for ranked in photos]
    vectors = [np.array([embedder.embed(face.picture) for face in faces]) for faces in usable]
    # A snap that is already enrolled is a sure witness; a face in a crowd is a weak one.
    witnesses = [*vectors, *(vector[None] for vector in known)]
    chosen: list[Subject | None] = []
    for ranked, faces, own in zip(photos, usable, vectors, strict=True):
        votes = np.zeros(len(faces))
        for other in witnesses if faces and len(ranked) > 1 else ():
            if other is not own and len(other):
                votes += ((own @ other.T).max(1) >= _SAME_PERSON) / len(other)
        winners = np.flatnonzero((votes > 0) & (votes == votes.max(initial=0)))
        chosen.append(faces[winners[0]] if len(winners) == 1 else None)
    return chosen
