"""Keeping the usual scene in a store."""

from .formats import pragma
from .records import Scene, from_blob, to_blob
from .store import Store

_FIRST_FORMAT = 3


def load(store: Store) -> Scene:
    with store.reading() as db:
        kept = pragma(db, "user_version") >= _FIRST_FORMAT
        rows = db.execute("SELECT identity, vectors FROM scene").fetchall() if kept else []
    return {identity: from_blob(vectors).astype("f") for identity, vectors in rows}


def save(store: Store, scene: Scene) -> None:
    store.upgrade()
    with store.writing() as db:
        erase(store)
        rows = [(identity, to_blob(vectors)) for identity, vectors in scene.items()]
        db.executemany("INSERT INTO scene (identity, vectors) VALUES (?, ?)", rows)


def erase(store: Store) -> None:
    with store.writing() as db:
        if pragma(db, "user_version") >= _FIRST_FORMAT:
            db.execute("DELETE FROM scene")
