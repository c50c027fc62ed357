"""The vectors that are evaluated: each photo's, embedded once, or a store's."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..enrolment.sources import Caution, gather, new_snap
from ..finders.base import Pipeline
from ..gallery.duplicates import distinct
from ..gallery.records import NewSnap
from ..images import Floats
from ..model.embedder import KnownStrangers, Strangers
from ..model.views import CLOSER
from ..photos import PhotoSource, class_folders, expand
from ..progress import Progress, tracked
from ..store.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Examples:
    """One class."""

    label: str
    views: Floats
    """(K, V, D), float16"""
    cut_out: bool

    @cached_property
    def asked(self) -> Floats:
        """(K, D): each example as it would be asked about."""
        return self.views[:, int(self.cut_out)].astype(np.float32)

    def closer(self, index: int) -> Floats:
        """(D,): the closer view of one."""
        view: Floats = self.views[index, min(CLOSER, self.views.shape[1] - 1)]
        return view.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: Sequence[Examples]
    strangers: Strangers
    unrelated: Floats | None = None
    """(U, D): photos that belong to no class."""

    @property
    def faces(self) -> bool:
        return isinstance(self.strangers, KnownStrangers)


def from_folders(
    root: Path, pipeline: Pipeline, progress: Progress, every_photo: bool = False
) -> Dataset:
    """`every_photo` keeps near-duplicates, for a protocol that counts on each photo's place."""
    classes = []
    for label, sources in tracked([*class_folders(root).items()], "Embedding photos", progress):
        snaps = []
        for found in gather(pipeline, [*expand(sources, videos=True)], []):
            if isinstance(found, str):
                log.warning("Skipped: %s", found)
            elif isinstance(found, Caution):
                log.warning("%s", found.text)
            else:
                snaps.append(new_snap(pipeline, found[1]))
        if snaps := [*{snap.picture.digest: snap for snap in snaps}.values()]:
            classes.append(_examples(label, snaps, every_photo or pipeline.faces))
    return Dataset(classes, pipeline.embedder.strangers)


def unrelated_vectors(
    photos: Sequence[PhotoSource], pipeline: Pipeline, progress: Progress
) -> Floats:
    found = (
        f
        for photo in tracked(photos, "Embedding strangers", progress)
        for f in gather(pipeline, [photo], [])
    )
    return np.array([pipeline.embedder.embed(f[1]) for f in found if isinstance(f, tuple)])


def from_store(store: Store, pipeline: Pipeline, only: Collection[str] | None = None) -> Dataset:
    """Of every class, or of those whose ids are in `only`."""
    classes = []
    with store.reading():
        for known in store.classes():
            if known.snaps and (only is None or known.id in only):
                ids = store.snap_ids(known.id)
                snaps = [NewSnap(store.picture(snap), store.views(snap)) for snap in ids]
                classes.append(_examples(known.label, snaps, pipeline.faces))
    return Dataset(classes, pipeline.embedder.strangers)


def _examples(label: str, snaps: Sequence[NewSnap], keep_all: bool) -> Examples:
    views, pictures = np.array([s.views for s in snaps]), [s.picture for s in snaps]
    if not keep_all:
        # A copy of a photo would put the same picture among both support and queries.
        views = views[distinct(views, pictures.__getitem__, [len(p.jpeg) for p in pictures])]
    return Examples(label, views, all(picture.mask for picture in pictures))
