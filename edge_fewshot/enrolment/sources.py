"""From photos and videos to pictures of their subject."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import CameraError, InputError
from ..finders.base import Pipeline, subjects_in
from ..finders.faces.choosing import agreeing_faces, candidates, plain_subject
from ..finders.subject import Subject
from ..gallery.records import NewSnap, StoredPicture
from ..images import Floats, Picture, bounds
from ..photos import PhotoSource, is_video, name_of, read_photo
from ..store import scenes
from ..store.store import Store
from .video import Clip, snaps_from_video

log = logging.getLogger(__name__)

Source = PhotoSource | Picture
"""A photo, a folder, a video, or a subject that has already been cut out."""

_FRAMED_TOGETHER = 10


@dataclass(frozen=True)
class Caution:
    """What the user should know of a source that was used."""

    text: str


def gather(
    pipeline: Pipeline,
    sources: Sequence[Source],
    known: Sequence[Floats],
    store: Store | None = None,
) -> Iterator[tuple[str, Picture] | str | Caution]:
    """Each usable picture with its name, or else why its source was skipped.

    `known` has the vectors of the snaps that the class already has. Videos add to the
    usual scene that `store` keeps.
    """
    crowds: list[tuple[str, list[tuple[Subject, float]]]] = []
    things: list[tuple[str, Subject]] = []
    for number, source in enumerate(sources, 1):
        if len(things) == _FRAMED_TOGETHER:
            yield from _framed_alike(things)
            things = []
        try:
            if isinstance(source, Picture):
                yield f"Snap {number}", source
            elif is_video(source):
                clip = source if isinstance(source, Clip) else Clip(name_of(source))
                yield from _from_video(pipeline, clip, store)
            elif pipeline.faces:
                crowds.append((name_of(source), _faces_of(pipeline, source)))
            else:
                subjects = subjects_in(source, pipeline)[0]
                things.append((name_of(source), subjects[0]))
                if len(subjects) > 1:
                    yield Caution(
                        f"{name_of(source)} shows {len(subjects)} things. Only the one that is "
                        "largest and nearest the middle was used."
                    )
        except (InputError, CameraError) as error:
            yield str(error)
    yield from _framed_alike(things)
    agreeing = agreeing_faces([ranked for _, ranked in crowds], known, pipeline.embedder)
    for (name, ranked), face in zip(crowds, agreeing, strict=True):
        try:
            yield name, (face or plain_subject(ranked)).picture
        except InputError as error:
            yield f"{name}: {error}"


def _framed_alike(things: Sequence[tuple[str, Subject]]) -> Iterator[tuple[str, Picture]]:
    """Cut-outs among snaps with backgrounds would make a class seem more varied than it is."""
    backgrounds = 5 * sum(subject.outline is None for _, subject in things) >= len(things)
    backgrounds |= all(subject.blends for _, subject in things)
    for name, subject in things:
        framed = subject.closely if subject.peripheral else subject.middle or subject.closely
        yield name, framed if backgrounds and framed else subject.picture


def _faces_of(pipeline: Pipeline, source: PhotoSource) -> list[tuple[Subject, float]]:
    photo = read_photo(source, pipeline.photo_side)
    try:
        return candidates(pipeline.in_photo(photo), bounds(photo.pixels))
    except InputError as error:
        raise InputError(f"{name_of(source)}: {error}") from error


def _from_video(
    pipeline: Pipeline, clip: Clip, store: Store | None
) -> Iterator[tuple[str, Picture] | Caution]:
    path, usual = Path(clip), scenes.load(store) if store else {}
    pictures, scene, times_s = snaps_from_video(clip.frames(), pipeline, usual, clip.start_s)
    if not pictures:
        wanted = "face" if pipeline.faces else "subject"
        raise InputError(
            f"{path} shows no {wanted} that is sharp and near enough. Film the empty scene for a "
            "second, then bring the subject in and turn it slowly."
        )
    if scene is None:
        yield Caution(
            f"Nothing came into view in {path}, so the middle of its picture was enrolled. If that "
            "is not the subject, forget this class, and film the empty scene for a second first."
        )
    else:
        times = ", ".join(f"{time_s:.1f} s" for time_s in times_s[:5])
        log.info("%s: took snaps of what came into view at %s.", path.name, times)
    if store and scene:
        scenes.save(store, scene, scenes.erasure(store))
    yield from ((f"Snap {n} of {path}", picture) for n, picture in enumerate(pictures, 1))


def new_snap(
    pipeline: Pipeline, picture: Picture, had: Mapping[str, Floats] | None = None
) -> NewSnap:
    """Embedded as it is stored, so that embedding it again one day gives the same vectors.

    `had` has views that are known already, by their picture's digest.
    """
    stored = StoredPicture.of(picture)
    if had and stored.digest in had:
        return NewSnap(stored, had[stored.digest])
    return NewSnap(stored, pipeline.embedder.embed_views(stored.decode()).astype(np.float16))
