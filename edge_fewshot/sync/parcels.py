"""A snap's picture and vectors, on their way from one store to another."""

import json
import sqlite3

from ..errors import StoreError
from ..gallery.records import StoredPicture
from ..model.embedder import Embedder
from ..store import facts as tables
from ..store.blobs import to_blob
from ..store.facts import Content
from ..store.store import Store


def parcel_of(store: Store, snap_id: str) -> bytes | None:
    """A line of JSON, and then the parts. None if it has just been erased."""
    with store.reading() as db:
        (picture, views), identity = tables.content(db, snap_id), store.setting("identity")
    if not picture:
        return None
    parts = picture.jpeg, picture.mask or b"", views or b""
    return b"".join([json.dumps([identity, *map(len, parts)]).encode(), b"\n", *parts])


class Parcels:
    """Those that have come, with this embedder's vectors, until they are in the store."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self.ids = embedder, set[str]()
        # An unnamed database is a private file, which is gone even if the process is killed.
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE parcels (snap TEXT PRIMARY KEY, jpeg, mask, views)")

    def close(self) -> None:
        self._db.close()

    def add(self, snap_id: str, parcel: bytes) -> None:
        head, _, body = parcel.partition(b"\n")
        identity, jpeg, mask, _ = json.loads(head)
        picture = StoredPicture(body[:jpeg], body[jpeg : jpeg + mask] or None)
        views = body[jpeg + mask :]
        if identity != self._embedder.identity or not views:
            try:
                views = to_blob(self._embedder.embed_views(picture.decode()))
            except StoreError:  # it is damaged at its source, whose `doctor` says so
                return
        try:
            row = snap_id, picture.jpeg, picture.mask, views
            self._db.execute("REPLACE INTO parcels VALUES (?, ?, ?, ?)", row)
        except sqlite3.OperationalError as error:
            raise StoreError("There is no room for temporary files. Free some.") from error
        self.ids.add(snap_id)

    def content(self, snap_id: str) -> Content:
        query = "SELECT jpeg, mask, views FROM parcels WHERE snap=?"
        row = self._db.execute(query, (snap_id,)).fetchone()
        return Content(StoredPicture(*row[:2]), row[2]) if row else Content(None, None)
