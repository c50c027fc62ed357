"""Keeping the usual scene in a store."""

from contextlib import suppress

from ..errors import StoreError
from ..gallery.records import Scene
from .blobs import from_blob, to_blob
from .database import new_id
from .store import Store


def load(store: Store) -> Scene:
    with store.reading() as db:
        rows = db.execute("SELECT identity, vectors FROM scene").fetchall()
    with suppress(StoreError):  # a damaged one is simply learnt again
        return {identity: from_blob(vectors).astype("f") for identity, vectors in rows}
    return {}


def erasure(store: Store) -> str | None:
    """Changes whenever the scene is erased."""
    return store.setting("scene erased")


def save(store: Store, scene: Scene, last_erasure: str | None) -> bool:
    """Unless it has been erased since: a running camera must not bring it back."""
    with store.writing() as db:
        if erasure(store) != last_erasure:
            return False
        db.execute("DELETE FROM scene")
        rows = [(identity, to_blob(vectors)) for identity, vectors in scene.items()]
        db.executemany("INSERT INTO scene (identity, vectors) VALUES (?, ?)", rows)
    return True


def erase(store: Store) -> None:
    with store.writing() as db:
        store.set("scene erased", new_id())
        db.execute("DELETE FROM scene")
