"""Embedding a store's snaps again with another model."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import numpy as np

from ..errors import NotFoundError, StoreError
from ..images import Floats, Picture
from ..model.embedder import Embedder, same_network
from ..progress import Progress, tracked
from .blobs import to_blob
from .changes import record
from .prototypes import regroup
from .store import Store

EmbedWords = Callable[[Sequence[str]], Floats | None]
"""Vectors (N, D) for texts, or None from a model that has none for words."""


class FreshViews:
    """Embeds a store's snaps ahead of the transaction that needs them, keeping it short."""

    def __init__(self, source: Store, embedder: Embedder) -> None:
        self._source, self._embedder = source, embedder
        # An unnamed database is a private file, which is gone even if the process is killed.
        self._made = sqlite3.connect("")
        self._made.execute("CREATE TABLE views (snap TEXT PRIMARY KEY, views BLOB)")

    def close(self) -> None:
        self._made.close()

    def prepare(self, snap_ids: Sequence[str], progress: Progress) -> None:
        for snap_id in tracked(snap_ids, "Embedding the snaps again", progress) if snap_ids else ():
            with suppress(NotFoundError):  # deleted meanwhile
                self.of(snap_id)

    def of(self, snap_id: str) -> bytes:
        if row := self._made.execute("SELECT views FROM views WHERE snap=?", (snap_id,)).fetchone():
            return bytes(row[0])
        views = to_blob(self._views(snap_id))
        try:
            self._made.execute("INSERT INTO views VALUES (?, ?)", (snap_id, views))
        except sqlite3.OperationalError as error:
            raise StoreError(
                "There is no room for temporary files. Nothing was changed. Free some disk space."
            ) from error
        return views

    def _views(self, snap_id: str) -> Floats:
        picture, embedder = self._source.picture(snap_id), self._embedder
        try:
            return embedder.embed_views(picture.decode())
        except StoreError:
            if not same_network(self._source.setting("identity"), embedder.identity):
                raise
            # The picture is damaged, but its old views are sound, and fill the new ones' places.
            shape = embedder.embed_views(Picture(np.zeros((16, 16, 3), np.uint8))).shape
            return np.resize(self._source.views(snap_id), shape)


def switch_model(
    store: Store,
    model: str,
    embedder: Embedder,
    embed_words: EmbedWords,
    progress: Progress,
    cause: str,
) -> None:
    """The slow part leaves the store as it is and in use. One transaction then changes it all."""
    with closing(FreshViews(store, embedder)) as fresh:
        fresh.prepare(store.snap_ids(), progress)
        with store.writing() as db:
            for snap_id in store.snap_ids():
                db.execute("UPDATE vectors SET views=? WHERE snap=?", (fresh.of(snap_id), snap_id))
            if not same_network(store.setting("identity"), embedder.identity):
                db.execute(
                    "DELETE FROM vectors WHERE snap IN (SELECT id FROM snaps WHERE words NOTNULL)"
                )
            store.set("model", model)
            store.set("identity", embedder.identity)
            fill_word_vectors(store, embed_words)
            for (class_id,) in db.execute("SELECT id FROM listed").fetchall():
                regroup(store, class_id)
            store.vectors_changed()
            record(store, "switch", cause)


def fill_word_vectors(store: Store, embed_words: EmbedWords) -> None:
    """Embed each description that lacks its vector."""
    with store.writing() as db:
        query = "SELECT id, words FROM snaps LEFT JOIN vectors ON snap = id"
        lacking = dict(db.execute(f"{query} WHERE words NOTNULL AND snap ISNULL"))
        if lacking and (vectors := embed_words([*lacking.values()])) is not None:
            rows = zip(lacking, map(to_blob, vectors), strict=True)
            db.executemany("INSERT INTO vectors (snap, views) VALUES (?, ?)", rows)
            store.vectors_changed()
