"""Bringing one store's facts into another, and saying what came of it."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..gallery.people import same_person
from ..images import Floats
from ..labels import NONE_LABEL, counted
from ..model.embedder import Embedder, KnownStrangers
from ..progress import Progress
from ..times import expiry_text, moment
from . import facts as tables
from .blobs import from_blob
from .changes import Change, apply
from .editing import erase_expired
from .facts import Content
from .rules import SnapFact, State
from .store import Store
from .switching import EmbedWords, FreshViews, fill_word_vectors


@dataclass(frozen=True)
class Merged:
    """What a merge changed."""

    classes: int = 0
    snaps: int = 0
    updated: int = 0
    """Classes that were renamed, joined, or given other words or another expiry."""
    erased: int = 0
    """Classes and single snaps."""
    forgotten: int = field(default=0, compare=False)
    """The other store's classes that were not brought back, because they were forgotten here."""
    notes: tuple[str, ...] = ()
    """Sentences that name each class that lost snaps, or got another label or expiry."""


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
    with closing(FreshViews(other, embedder)) as fresh:
        if other.setting("identity") != embedder.identity:
            fresh.prepare(sorted({*other.snap_ids()} - {*store.snap_ids()}), progress)
        with other.reading() as theirs, store.writing() as db:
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
    return _summary(change, incoming)


def _summary(change: Change, incoming: State) -> Merged:
    before, after = change.before, change.after
    known = {after.homes[class_id] for class_id in before.listed}
    kept = {i: after.listed[h] for i in before.listed if (h := after.homes[i]) in after.listed}
    old, new = (
        {(after.homes[s.class_id], s.digest) for s in state.snaps.values() if s.digest}
        for state in (before, after)
    )
    shown = [(before.listed[i], now) for i, now in kept.items()]
    return Merged(
        classes=sum(bool(row.label) for row in after.listed.values() if row.id not in known),
        snaps=len(new - old),
        updated=sum(
            (a.label, a.expires, a.words) != (b.label, b.expires, b.words) for a, b in shown
        ),
        erased=len(before.listed) - len(kept) + sum(home in after.listed for home, _ in old - new),
        forgotten=sum(
            i in before.erased and after.homes[i] not in after.listed for i in incoming.listed
        ),
        notes=(*_notes(before, after),),
    )


def _notes(before: State, after: State) -> Iterator[str]:
    had, members = before.snaps_by_home(), after.members_by_home()
    for old in before.listed.values():
        home, name = after.homes[old.id], old.label or NONE_LABEL
        forgotten = any(m.id in after.erased and m.id not in before.erased for m in members[home])
        if not (new := after.listed.get(home)):
            expired = not any(snap.id in after.erased for snap in had[old.id])
            why = "expired" if expired else "was forgotten" if forgotten else "was taken back"
            yield f"Erased '{name}', which {why} in the other store."
            continue
        if lost := {snap.digest for snap in had[old.id] if snap.id not in after.snaps} - {None}:
            yield f"Erased {counted(len(lost), 'snap')} of '{name}', as the other store had."
        if lost and forgotten:
            yield (
                f"'{name}' keeps {counted(new.snaps, 'snap')} that the other store's forget did "
                "not cover. If those must go too, forget it here."
            )
        if new.label != old.label:
            yield f"'{name}' is now called '{new.label}'."
        if new.expires != old.expires:
            yield expiry_text(new.label or NONE_LABEL, moment(new.expires) if new.expires else None)
    for new in after.listed.values():
        if new.id not in before.listed and new.label.endswith(f" ({new.id[:4]})"):
            yield f"'{new.label}' had the name of a class here, and was kept apart from it."
