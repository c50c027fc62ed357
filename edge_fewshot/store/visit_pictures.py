"""Each visit's best picture, for as long as a user has chosen. At first, none is kept."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from ..errors import NotFoundError
from ..gallery.people import may_be_among
from ..gallery.records import StoredPicture
from ..gallery.verdict import Observation
from ..images import Floats
from ..model.cards import FACES
from .blobs import AMONG, from_blob, listing, to_blob
from .store import Store

MOST_MEGABYTES = 200
"""Beyond this, the oldest go."""

_SETTING, _DISMISSED = "keep_pictures_s", "dismissed"
_PAGE_BYTES = 4096
_KEPT = "FROM visits WHERE picture_bytes NOTNULL"
_UNSURE = f"{_KEPT} AND (class ISNULL OR doubted IN (class, '{_DISMISSED}'))"

Quality = tuple[bool, float]
"""Whether a picture shows its subject whole, and then how large and sharp."""


class Judged(NamedTuple):
    """How the model saw a picture."""

    observation: Observation
    identity: str


@dataclass(frozen=True, eq=False)
class VisitPicture:
    picture: StoredPicture
    quality: Quality
    judged: Judged | None
    doubted: str | None
    """The id of the class that it only just got, or empty for none. None if there is no doubt."""
    suspects: frozenset[str]
    """The ids of the classes that it has resembled."""
    faces: Floats | None = None
    """(N, D): those that show in it, if it was not judged."""


class Doubt(NamedTuple):
    """A visit that waits for a person's word."""

    visit: str
    class_id: str | None
    arrived: float
    camera: str | None
    dismissed: bool
    """It then only counts towards how often its subject has been seen."""


def kept_for(store: Store) -> timedelta | None:
    """None while it is switched off."""
    seconds = store.setting(_SETTING)
    return timedelta(seconds=float(seconds)) if seconds else None


def keep_for(store: Store, span: timedelta | None) -> None:
    """None, or no time, switches it off and erases them all."""
    with store.writing():
        if (span or None) != kept_for(store):
            store.set(_SETTING, str(span.total_seconds()) if span else "")
        prune(store, time.time())


def megabytes(store: Store) -> float:
    with store.reading() as db:
        return float(db.execute(f"SELECT total(picture_bytes) {_KEPT}").fetchone()[0]) / 10**6


def save(store: Store, visit: str, new: VisitPicture) -> None:
    """Unless that visit, or a class that it may show, has been erased meanwhile."""
    vectors = new.judged.observation.vector if new.judged else new.faces
    vector = None if vectors is None else to_blob(vectors)
    seen = (new.judged.observation.cut_out, new.judged.identity) if new.judged else (None, None)
    blobs = vector, new.picture.jpeg, new.picture.mask
    size = sum(len(blob or b"") for blob in blobs) + 2 * _PAGE_BYTES
    with store.writing() as db:
        if not kept_for(store) or (new.doubted is not None and store.erased_among(new.suspects)):
            return
        if db.execute(
            "UPDATE visits SET picture_bytes=?, doubted=?, suspects=?"
            " WHERE id=? AND picture_bytes ISNULL",
            (size, new.doubted if new.judged else None, listing(new.suspects), visit),
        ).rowcount:
            columns = "visit, whole, detail, cut_out, identity, vector, jpeg, mask"
            query = f"INSERT INTO visit_pictures ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            db.execute(query, (visit, *new.quality, *seen, *blobs))
        while megabytes(store) > MOST_MEGABYTES:
            _erase(db, _ids(db, f"SELECT id {_KEPT} ORDER BY arrived LIMIT 1"))


def picture(store: Store, visit: str) -> StoredPicture:
    with store.reading() as db:
        row = db.execute("SELECT jpeg, mask FROM visit_pictures WHERE visit=?", (visit,)).fetchone()
    if row is None:
        raise NotFoundError("That visit has no picture, or has it no longer.")
    return StoredPicture(*row)


def doubts(store: Store, most: int) -> list[Doubt]:
    """Newest first."""
    query = (
        f"SELECT id, class, arrived, camera, doubted = '{_DISMISSED}' {_KEPT}"
        f" AND (doubted = coalesce(class, '') OR doubted = '{_DISMISSED}' AND class ISNULL)"
    )
    with store.reading() as db:
        return [*map(Doubt._make, db.execute(f"{query} ORDER BY arrived DESC LIMIT ?", (most,)))]


def judged(store: Store, visits: Iterable[str]) -> Iterator[tuple[str, Quality, Judged]]:
    """One at a time, so that the camera's history is not kept waiting."""
    query = "SELECT whole, detail, cut_out, identity, vector FROM visit_pictures WHERE visit=?"
    for visit in visits:
        with store.reading() as db:
            row = db.execute(query, (visit,)).fetchone()
        if row and row[3]:
            observation = Observation(from_blob(row[4]).astype(np.float32), bool(row[2]))
            yield visit, (bool(row[0]), row[1]), Judged(observation, row[3])


def dismiss(store: Store, visits: Collection[str]) -> None:
    """They keep their pictures."""
    with store.writing() as db:
        query = f"UPDATE visits SET doubted='{_DISMISSED}' WHERE doubted NOTNULL AND id {AMONG}"
        db.execute(query, (listing(visits),))


def has_old(store: Store, now: float) -> bool:
    return bool(_old(store, now, 1)) and not store.left_alone


def prune(store: Store, now: float) -> None:
    if has_old(store, now):
        with store.writing() as db:
            _erase(db, _old(store, now, -1))


def faces_of(store: Store, class_ids: Iterable[str]) -> dict[str, Floats]:
    """By class, its prototypes (P, D), if they are of faces and any picture is kept."""
    with store.reading() as db:
        if store.setting("model") != FACES or not db.execute(f"SELECT 1 {_KEPT}").fetchone():
            return {}
        rows = db.execute(
            "SELECT classes.id, members, prototypes FROM classes JOIN clusters ON class = home"
            f" WHERE classes.id {AMONG}",
            (listing(class_ids),),
        )
        return {i: np.frombuffer(p, "<f2").reshape(len(json.loads(m)), -1) for i, m, p in rows}


def erase_resembling(store: Store, class_ids: Collection[str], faces: list[Floats]) -> None:
    """The pictures of unknown and unsure visits that may show those classes, which have these
    faces. A person may have come before they were enrolled.
    """
    with store.writing() as db:
        suspected = f"EXISTS (SELECT 1 FROM json_each(suspects) WHERE value {AMONG})"
        _erase(db, _ids(db, f"SELECT id {_UNSURE} AND {suspected}", listing(class_ids)))
        if faces:
            erased, unsure = np.concatenate(faces), f"SELECT id {_UNSURE}"
            query = f"SELECT visit, vector FROM visit_pictures WHERE visit IN ({unsure})"
            rows = ((visit, from_blob(blob)) for visit, blob in db.execute(query) if blob)
            _erase(db, [visit for visit, shown in rows if may_be_among(shown, erased)])


def _old(store: Store, now: float, most: int) -> list[str]:
    with store.reading() as db:
        span = kept_for(store)
        before = now - span.total_seconds() if span else float("inf")
        return _ids(db, f"SELECT id {_KEPT} AND arrived < ? LIMIT ?", before, most)


def _ids(db: sqlite3.Connection, query: str, *values: object) -> list[str]:
    return [visit for (visit,) in db.execute(query, values)]


def _erase(db: sqlite3.Connection, visits: Collection[str]) -> None:
    db.execute(f"DELETE FROM visit_pictures WHERE visit {AMONG}", (ids := listing(visits),))
    cleared = "picture_bytes=NULL, doubted=NULL, suspects=NULL"
    db.execute(f"UPDATE visits SET {cleared} WHERE id {AMONG}", (ids,))
