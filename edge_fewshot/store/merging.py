"""Bringing one store's facts into another."""

from collections.abc import Collection
from contextlib import closing

import numpy as np

from ..errors import InputError
from ..gallery.people import same_person
from ..images import Floats
from ..model.embedder import Embedder, KnownStrangers
from ..progress import Progress
from . import facts as tables
from .blobs import from_blob
from .changes import apply
from .editing import erase_expired
from .facts import Content
from .merged import Merged, summary
from .rules import SnapFact
from .store import Store
from .switching import EmbedWords, FreshViews, fill_word_vectors


def merge_stores(
    store: Store,
    other: Store,
    embedder: Embedder,
    embed_words: EmbedWords,
    progress: Progress,
    cause: str,
) -> Merged:
    if store.path.samefile(other.path):
        raise InputError(f"{other.path} is this store itself. Name the one to bring in.")
    erase_expired(store)
    if not other.left_alone:
        other.detach()  # or two stores that merge each other would each wait for the other's lock
    with closing(FreshViews(other, embedder)) as fresh:
        if other.setting("identity") != embedder.identity:
            fresh.prepare(sorted({*other.snap_ids()} - {*store.snap_ids()}), progress)
        with store.writing() as db, other.reading() as theirs:
            store.check_identity(embedder.identity)
            alike = other.setting("identity") == embedder.identity

            def contents(snap_id: str) -> Content:
                picture, views = tables.content(theirs, snap_id)
                return Content(picture, views if alike else fresh.of(snap_id) if picture else None)

            def vectors(snaps: Collection[SnapFact]) -> Floats:
                blobs = (tables.content(db, s.id).views or contents(s.id).views for s in snaps)
                return np.array([from_blob(blob)[0] for blob in blobs if blob], np.float32)

            def differ(
                label: str, first: Collection[SnapFact], second: Collection[SnapFact]
            ) -> bool:
                people = bool(label) and isinstance(embedder.strangers, KnownStrangers)
                return people and not same_person(vectors(first), vectors(second))

            incoming = tables.read_all(theirs)
            change = apply(store, incoming, contents, "merge", cause, differ)
            fill_word_vectors(store, embed_words)
    return summary(change, incoming)
