"""Embedding a store's snaps again with another model."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from ..errors import NotFoundError, StoreError
from ..images import Floats
from ..model.embedder import Embedder
from ..progress import Progress, tracked
from .records import to_blob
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
        views = to_blob(self._embedder.embed_views(self._source.picture(snap_id).decode()))
        try:
            self._made.execute("INSERT INTO views VALUES (?, ?)", (snap_id, views))
        except sqlite3.OperationalError as error:
            raise StoreError(
                "There is no room for temporary files. Nothing was changed. Free some disk space."
            ) from error
        return views


def switch_model(
    store: Store, model: str, embedder: Embedder, embed_words: EmbedWords, progress: Progress
) -> None:
    """The slow part leaves the store as it is and in use. One transaction then changes it all."""
    with closing(FreshViews(store, embedder)) as fresh:
        fresh.prepare(store.snap_ids(), progress)
        with store.changing() as db:
            for snap_id in store.snap_ids():
                db.execute("UPDATE vectors SET views=? WHERE snap=?", (fresh.of(snap_id), snap_id))
            store.set("model", model)
            store.set("identity", embedder.identity)
            db.execute("DELETE FROM word_vectors")
            fill_word_vectors(store, embed_words)
            for (class_id,) in db.execute("SELECT id FROM classes").fetchall():
                store.regroup(class_id)


def fill_word_vectors(store: Store, embed_words: EmbedWords) -> None:
    """Embed the words of each class that lacks their vector."""
    with store.changing() as db:
        lacking = db.execute(
            "SELECT id, words FROM classes WHERE words IS NOT NULL"
            " AND id NOT IN (SELECT class FROM word_vectors)"
        ).fetchall()
        vectors = embed_words([words for _, words in lacking]) if lacking else None
        for (class_id, _), vector in zip(lacking, () if vectors is None else vectors, strict=False):
            store.set_word_vector(class_id, vector)
