"""Bringing one store's facts into another."""

import time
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
from .changes import Change, apply
from .editing import erase_expired
from .facts import Content, Contents
from .merged import Merged, summary
from .rules import Facts, SnapFact, combined, settled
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
        with store.writing(), other.reading() as theirs:
            alike = other.setting("identity") == embedder.identity

            def contents(snap_id: str) -> Content:
                picture, views = tables.content(theirs, snap_id)
                return Content(picture, views if alike else fresh.of(snap_id) if picture else None)

            incoming = tables.read_all(theirs)
            change = bring_in(store, incoming, contents, embedder, embed_words, cause)
    return summary(change, incoming)


def lacking(store: Store, facts: Facts) -> list[str]:
    """The snaps whose pictures it would need in order to bring these facts in."""
    with store.reading() as db:
        before = tables.read_touched(db, facts)
    after = settled(combined(before, facts), time.time(), lambda *_: False)
    return [snap.id for snap in after.snaps.values() if snap.digest and snap.id not in before.snaps]


def bring_in(
    store: Store,
    facts: Facts,
    contents: Contents,
    embedder: Embedder,
    embed_words: EmbedWords,
    cause: str,
) -> Change:
    """For a merge and for sync alike. `contents` has this embedder's vectors."""
    with store.writing() as db:
        store.check_identity(embedder.identity)

        def vectors(snaps: Collection[SnapFact]) -> Floats:
            pictured = (snap.id for snap in snaps if snap.digest)
            blobs = (tables.content(db, i).views or contents(i).views for i in pictured)
            return np.array([from_blob(blob)[0] for blob in blobs if blob], np.float32)

        def differ(label: str, first: Collection[SnapFact], second: Collection[SnapFact]) -> bool:
            if not (label and isinstance(embedder.strangers, KnownStrangers)):
                return False
            ours, theirs = vectors(first), vectors(second)
            # Someone who is only in a catalogue has no face to differ by.
            return bool(len(ours) and len(theirs)) and not same_person(ours, theirs)

        change = apply(store, facts, contents, "merge", cause, differ)
        fill_word_vectors(store, embed_words)
    return change
