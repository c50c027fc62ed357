"""From a store to a gallery. The fit is kept in the store, so that a start is quick."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from ..errors import StoreError
from ..gallery.gallery import Fit, Gallery, fit_gallery
from ..gallery.metric import Metric
from ..gallery.records import NONE_OF_MINE, ClassInfo
from ..gallery.threshold import Thresholds
from ..gallery.words import Words
from ..images import Floats
from ..model.embedder import Embedder, SyntheticStrangers
from .blobs import from_blob
from .store import Store

# The metric gains little from more, and with a cap a fit takes no longer for 10,000 classes.
SAMPLE_SNAPS = 500
# So that a few large classes do not fill the sample.
SAMPLE_SNAPS_A_CLASS = 10
# A class's share of the sample comes from this many of its largest clusters.
_SAMPLE_CLUSTERS = 5
# Raise this with any change to how the metric or the thresholds are fitted or kept.
_METHOD = 4
# The finder takes in this many "none of mine" pictures, at about 10 ms each.
_MOST_UNRELATED = 12


class Revision(NamedTuple):
    classes: str | None
    """Changes with any change to a class or a snap."""
    vectors: str | None


def revision_of(store: Store) -> Revision:
    with store.reading():
        return Revision(store.setting("revision"), store.setting("vectors"))


class Clustered(NamedTuple):
    id: str
    clusters: list[list[str]]
    """The ids of the snaps of each."""
    cut_out: bool
    """Whether all of them have outlines."""


def clustered(store: Store) -> list[Clustered]:
    """The classes that have snaps, in a gallery's order."""
    with store.reading() as db:
        none, outlined = (found := store.find(None)) and found.id, _outlined(db)
        rows = db.execute(
            "SELECT class, members FROM clusters ORDER BY class IS ?, digest", (none,)
        )
        return [
            Clustered(NONE_OF_MINE if i == none else i, json.loads(text), (i, 0) not in outlined)
            for i, text in rows
        ]


def _outlined(db: sqlite3.Connection) -> set[tuple[str, int]]:
    """Each class with 1 if it has a snap with an outline, and with 0 if it has one without."""
    return set(
        db.execute(
            "SELECT DISTINCT home, typeof(mask) = 'blob' FROM pictures"
            " JOIN snaps ON snaps.id = snap JOIN classes ON classes.id = class"
        )
    )


def load_gallery(store: Store, embedder: Embedder) -> tuple[Gallery, Revision]:
    with store.reading() as db:
        revision = revision_of(store)
        if store.setting("identity") and not store.reads_with(embedder.identity):
            raise StoreError(f"{store.path} changed to another model meanwhile. Try again.")
        roster = store.roster()
        by_id = {known.id: known for known in roster.taught}
        none = (found := store.find(None)) and found.id
        if none:
            by_id[none] = ClassInfo(NONE_OF_MINE, "", 0)
        # In an order that depends on the pictures alone, with the negative examples last.
        query = "SELECT class, members, prototypes, digest FROM clusters"
        rows = [row for row in db.execute(query) if row[0] in by_id]
        rows.sort(key=lambda row: (row[0] == none, row[3]))
        query = (
            "SELECT home, views FROM snaps JOIN classes ON classes.id = class"
            " JOIN vectors ON snap = snaps.id WHERE words NOTNULL ORDER BY changed, words"
        )
        described = {home: views for home, views in db.execute(query) if home in by_id}
        ids = list(dict.fromkeys([*(row[0] for row in rows), *described]))
        members = [json.loads(row[1]) for row in rows]
        owners = np.repeat(np.arange(len(rows)), [len(clusters) for clusters in members])
        prototypes = np.frombuffer(b"".join(row[2] for row in rows), "<f2")
        prototypes = prototypes.reshape(len(owners), -1 if rows else 1, embedder.strangers.width)
        members = members[: sum(row[0] != none for row in rows)]
        del rows
        stamp = f"{_METHOD}.{revision.vectors}"
        fit = _kept_fit(db, stamp, embedder.strangers.width)
        fitted = isinstance(embedder.strangers, SyntheticStrangers)
        sample = _sample(store, members) if fitted and not fit else {}
        latest = store.snap_ids(NONE_OF_MINE)[-_MOST_UNRELATED:] if fitted else []
        refused = [(store.picture(snap), store.views(snap)) for snap in latest]
        outlined = _outlined(db)
    if not fit:
        own = int(np.searchsorted(owners, len(members)))
        fit = fit_gallery(sample, prototypes[:own, 0], owners[:own], embedder.strangers)
        if sample and not store.left_alone:
            _keep_fit(store, fit, stamp, revision.vectors)
    classes = [by_id[class_id] for class_id in ids]
    gallery = Gallery(classes, prototypes, owners, fit, _words(described, classes), roster)
    gallery.from_photos = {home for home, has_outline in outlined if not has_outline}
    gallery.has_outlines = any(has_outline for _, has_outline in outlined)
    # To overlook a look-alike would be to overlook the class that it resembles.
    gallery.unrelated = [p for p, views in refused if not gallery.resembled(views[1], cut_out=True)]
    return gallery, revision


def _words(described: dict[str, bytes], classes: Sequence[ClassInfo]) -> Words | None:
    owners = [index for index, known in enumerate(classes) if known.id in described]
    if not owners:
        return None
    vectors = np.array([from_blob(described[classes[index].id]) for index in owners], np.float32)
    return Words(vectors, np.array(owners), np.array([classes[index].snaps for index in owners]))


def _sample(store: Store, members: list[list[list[str]]]) -> dict[int, list[Floats]]:
    sample, count = {}, 0
    for owner, clusters in enumerate(members):
        # Take from each cluster in turn, largest first.
        largest = sorted(clusters, key=len, reverse=True)[:_SAMPLE_CLUSTERS]
        turns = chain.from_iterable(zip_longest(*largest))
        chosen = [snap for snap in turns if snap][:SAMPLE_SNAPS_A_CLASS]
        kept = ([snap for snap in cluster if snap in chosen] for cluster in clusters)
        sample[owner] = [
            np.array([store.views(snap) for snap in cluster]) for cluster in kept if cluster
        ]
        count += len(chosen)
        if count >= SAMPLE_SNAPS:
            break
    return sample


def _kept_fit(db: sqlite3.Connection, stamp: str, width: int) -> Fit | None:
    query = "SELECT rowid FROM fit WHERE revision=? AND length(arrays)=?"
    if not (row := db.execute(query, (stamp, 4 * width * (width + 4))).fetchone()):
        return None
    # Read and written as a stream, because SQLite would otherwise make two more copies.
    with db.blobopen("fit", "arrays", row[0], readonly=True) as blob:
        rows = np.frombuffer(blob.read(), "<f4").reshape(-1, width)
    count, bins, *levels = rows[0, : 2 + len(fields(Thresholds))].tolist()
    own, spreads = rows[1:3, : int(count)]
    return Fit(Metric(rows[3], rows[4:]), Thresholds(*levels), own, spreads, int(bins))


def _keep_fit(store: Store, fit: Fit, stamp: str, revision: str | None) -> None:
    """As rows of float32: single numbers, two for each class, the centre, and the precision."""
    centre = fit.metric.centre
    short = (len(fit.own), fit.colour_bins, *astuple(fit.thresholds)), fit.own, fit.colour_spreads
    rows = [np.pad(row, (0, len(centre) - len(row))) for row in short]
    parts = [np.asarray(part, "<f4") for part in (*rows, centre, fit.metric.precision)]
    # A store that is read-only, or on a full disk, is only slower to start.
    with suppress(StoreError), store.writing() as db:
        if store.setting("vectors") == revision:
            db.execute("DELETE FROM fit")
            size = sum(part.nbytes for part in parts)
            row = db.execute("INSERT INTO fit VALUES (?, zeroblob(?))", (stamp, size)).lastrowid
            with db.blobopen("fit", "arrays", row or 0) as blob:
                for part in parts:
                    blob.write(part.data)
