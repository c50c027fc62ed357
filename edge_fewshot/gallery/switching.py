"""Embedding a store's snaps again with another model."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

from ..images import Floats
from ..model.embedder import Embedder
from ..progress import Progress, tracked
from .records import StoredPicture, to_blob
from .store import Store

EmbedWords = Callable[[Sequence[str]], Floats | None]
"""Vectors (N, D) for texts, or None from a model that has none for words."""


def switch_model(
    store: Store, model: str, embedder: Embedder, embed_words: EmbedWords, progress: Progress
) -> None:
    """The slow part leaves the store as it is and in use. One transaction then changes it all."""
    # An unnamed database is a private file, which is gone even if the process is killed.
    with closing(sqlite3.connect("")) as made:
        made.execute("CREATE TABLE views (snap TEXT PRIMARY KEY, views BLOB)")

        def embed_the_rest() -> None:
            done = {snap for (snap,) in made.execute("SELECT snap FROM views")}
            with store.reading() as db:
                rest = [snap for (snap,) in db.execute("SELECT id FROM snaps") if snap not in done]
            for snap in tracked(rest, "Embedding the snaps again", progress) if rest else ():
                with store.reading() as db:
                    query = "SELECT jpeg, mask FROM pictures WHERE snap=?"
                    row = db.execute(query, (snap,)).fetchone()
                if row:
                    views = embedder.embed_views(StoredPicture(*row).decode())
                    made.execute("INSERT INTO views VALUES (?, ?)", (snap, to_blob(views)))

        embed_the_rest()
        with store.changing() as db:
            embed_the_rest()  # those that another process has added meanwhile
            db.executemany("UPDATE vectors SET views=?2 WHERE snap=?1", made.execute("SELECT * FROM views"))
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
            db.execute("INSERT INTO word_vectors VALUES (?, ?)", (class_id, to_blob(vector)))
