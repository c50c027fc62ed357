"""The classes and snaps of a store, and every change to them."""

import difflib
import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import numpy as np

from ..errors import InputError, NotFoundError, StoreError
from ..images import Floats
from ..labels import check_not_reserved, clean_label, label_key
from ..model.cards import FACES
from ..times import When, check_future, moment, timestamp
from . import clock
from .clusters import find_clusters, prototype_of
from .database import Database, new_id
from .records import NONE_OF_MINE, ClassInfo, NewSnap, StoredPicture, from_blob, to_blob

MOST_CLASSES = 20_000
MOST_SNAPS = 1_000
"""In one class."""

_EXPIRED = "SELECT id FROM classes WHERE expires <= ?"


class Store(Database):
    """Methods take class ids, except those that find a class by its label."""

    def setting(self, name: str) -> str | None:
        with self.reading() as db:
            row = db.execute("SELECT value FROM settings WHERE name=?", (name,)).fetchone()
        return row[0] if row else None

    def set(self, name: str, value: str) -> None:
        with self.writing() as db:
            db.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))

    @contextmanager
    def changing(self, identity: str | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction that changes the gallery. Give `identity` to write that model's vectors."""
        with self.writing() as db:
            if identity and self.setting("identity") != identity:
                raise StoreError(
                    f"{self.path} changed to another model meanwhile. Nothing was saved; try again."
                )
            db.execute("DELETE FROM fit")
            self.set("revision", new_id())
            yield db

    def classes(self) -> list[ClassInfo]:
        """In the order of enrolment, so that a class keeps its number."""
        return self._classes("id != ?", NONE_OF_MINE)

    def find(self, label: str) -> ClassInfo | None:
        return next(iter(self._classes("key = ?", label_key(label))), None)

    def by_id(self, class_id: str) -> ClassInfo | None:
        """That class, or the one that it has been joined to."""
        condition = "id IN (?1, (SELECT class FROM aliases WHERE id=?1))"
        return next(iter(self._classes(condition, class_id)), None)

    def get(self, label: str) -> ClassInfo:
        if found := self.find(label):
            return found
        labels = [known.label for known in self.classes()]
        close = difflib.get_close_matches(label, labels, 1)
        advice = f"Did you mean '{close[0]}'?" if close else "'edge-fewshot list' shows them all."
        raise NotFoundError(
            f"There is no class called '{clean_label(label)}' in {self.path.name}. {advice}"
        )

    def _classes(self, condition: str, value: str) -> list[ClassInfo]:
        with self.reading() as db:
            rows = db.execute(
                "SELECT id, label, (SELECT count(*) FROM snaps WHERE class = classes.id), expires,"
                f" words FROM classes WHERE {condition} ORDER BY created, id",
                (value,),
            ).fetchall()
        return [
            ClassInfo(id_, label, snaps, at and moment(at), words)
            for id_, label, snaps, at, words in rows
        ]

    def snap_ids(self, class_id: str | None = None) -> list[str]:
        """Those of one class, or of all, oldest first."""
        where, values = ("WHERE class=?", [class_id]) if class_id else ("", [])
        with self.reading() as db:
            rows = db.execute(f"SELECT id FROM snaps {where} ORDER BY taken, id", values)
            return [snap for (snap,) in rows]

    def picture(self, snap_id: str) -> StoredPicture:
        with self.reading() as db:
            row = db.execute("SELECT jpeg, mask FROM pictures WHERE snap=?", (snap_id,)).fetchone()
        if row is None:
            raise NotFoundError("That snap is no longer in the store.")
        return StoredPicture(*row)

    def class_for(self, label: str | None, create: bool = True) -> str:
        """The id of the class with that label, created if need be; None means none of mine."""
        label = "" if label is None else clean_label(label)
        key = label and label_key(label)
        with self.changing() as db:
            self.erase_expired()
            if not create:
                return self.get(label).id
            if row := db.execute("SELECT id FROM classes WHERE key=?", (key,)).fetchone():
                return str(row[0])
            check_not_reserved(key)
            count, newest = db.execute("SELECT count(*), max(created) FROM classes").fetchone()
            if count >= MOST_CLASSES:
                raise InputError(f"A store holds {MOST_CLASSES:,} classes. Forget some first.")
            # A Pi's clock can be behind after a boot.
            class_id, now = (
                new_id() if label else NONE_OF_MINE,
                max(time.time(), (newest or 0) + 1e-3),
            )
            row = (class_id, key, label, now)
            db.execute("INSERT INTO classes VALUES (?1, ?2, ?3, NULL, NULL, ?4, ?4, ?4)", row)
        return class_id

    def add(
        self, class_id: str, snaps: Sequence[NewSnap], identity: str, correction: bool = False
    ) -> list[str]:
        """Add snaps that the class does not have yet, and return their ids."""
        added = []
        with self.changing(identity) as db:
            for snap in snaps:
                snap_id, picture = new_id(), snap.picture
                if self.insert_snap((snap_id, class_id, picture.digest, correction, time.time())):
                    self.attach(snap_id, picture, to_blob(snap.views))
                    added.append(snap_id)
                elif correction:
                    query = "UPDATE snaps SET correction=1 WHERE class=? AND digest=?"
                    db.execute(query, (class_id, picture.digest))
            self.check_size(class_id)
            self.regroup(class_id)
        return added

    def insert_snap(self, row: Sequence[object]) -> bool:
        """Whether the snap was new, by its id and by its picture."""
        with self.writing() as db:
            return bool(
                db.execute("INSERT OR IGNORE INTO snaps VALUES (?, ?, ?, ?, ?)", row).rowcount
            )

    def attach(self, snap_id: str, picture: StoredPicture, views: bytes) -> None:
        with self.writing() as db:
            row = (snap_id, picture.jpeg, picture.mask)
            db.execute("INSERT INTO pictures (snap, jpeg, mask) VALUES (?, ?, ?)", row)
            db.execute("INSERT INTO vectors (snap, views) VALUES (?, ?)", (snap_id, views))

    def check_size(self, class_id: str) -> None:
        if len(self.snap_ids(class_id)) > MOST_SNAPS:
            raise InputError(f"A class holds {MOST_SNAPS:,} snaps. Delete some, or add fewer.")

    def owners_of(self, digest: str) -> dict[str, str]:
        """The class id of each snap that has this very picture, by snap id."""
        with self.reading() as db:
            return dict(db.execute("SELECT id, class FROM snaps WHERE digest=?", (digest,)))

    def rename(self, class_id: str, label: str) -> None:
        with self.changing():
            check_not_reserved(label_key(label))
            taken = self.find(label)
            if taken and taken.id != class_id:
                raise InputError(
                    f"There is already a class called '{taken.label}'. Choose another name, or "
                    "make the two one class with 'join'."
                )
            self.update(class_id, label=clean_label(label), key=label_key(label))
            self.scrub_after("classes")

    def set_words(self, class_id: str, words: str, vector: Floats) -> None:
        with self.changing():
            self.update(class_id, words=" ".join(words.split()))
            self.set_word_vector(class_id, vector)

    def set_word_vector(self, class_id: str, vector: Floats) -> None:
        with self.changing() as db:
            db.execute("REPLACE INTO word_vectors VALUES (?, ?)", (class_id, to_blob(vector)))

    def set_expiry(self, class_id: str, when: When | None, only_sooner: bool = False) -> None:
        check_future(when)
        expires = None if when is None else timestamp(when)
        with self.writing() as db:
            if only_sooner and db.execute(f"{_EXPIRED} AND id=?", (expires, class_id)).fetchone():
                return
            self._expire_at(class_id, expires, isinstance(when, timedelta))

    def _expire_at(self, class_id: str, expires: float | None, span: bool) -> None:
        with self.changing() as db:
            self.update(class_id, "expiry_changed", expires=expires)
            if expires and span:
                clock.note_span(db, class_id, expires)

    def update(self, class_id: str, stamp: str = "changed", **columns: str | float | None) -> None:
        assignments = "".join(f"{name}=:{name}, " for name in columns)
        with self.changing() as db:
            db.execute(
                f"UPDATE classes SET {assignments} {stamp}=max(:now, {stamp} + 0.001) WHERE id=:id",
                {**columns, "now": time.time(), "id": class_id},
            )

    def join(self, absorbed: str, class_id: str, chosen: bool = True) -> None:
        """Give one class's snaps and visits to another. The first id lives on as an alias.

        `chosen` is false when a merge only repeats what was done elsewhere.
        """
        with self.changing() as db:
            for table in ("snaps", "visits", "aliases"):
                db.execute(
                    f"UPDATE OR IGNORE {table} SET class=? WHERE class=?", (class_id, absorbed)
                )
            # Or a merge with an older copy would bring the absorbed class's name back.
            for stamp in ("changed", "expiry_changed"):
                db.execute(
                    f"UPDATE classes SET {stamp}=(SELECT max(max({stamp}) + 0.001, ?3) FROM classes"
                    " WHERE id IN (?1, ?2)) WHERE id=?2 AND ?4",
                    (absorbed, class_id, time.time(), chosen),
                )
            db.execute("DELETE FROM classes WHERE id=?", (absorbed,))
            db.execute("REPLACE INTO aliases VALUES (?, ?)", (absorbed, class_id))
            if self.snap_ids(class_id):
                self.regroup(class_id)
            self.scrub_after()

    def erase_class(self, class_id: str) -> None:
        with self.changing() as db:
            db.execute(
                "INSERT OR IGNORE INTO erased SELECT id FROM snaps WHERE class=:id"
                " UNION SELECT id FROM aliases WHERE class=:id UNION SELECT :id WHERE :id != :none",
                {"id": class_id, "none": NONE_OF_MINE},
            )
            db.execute("DELETE FROM classes WHERE id=?", (class_id,))
            self.scrub_after()

    def erase_snaps(self, snap_ids: Iterable[str]) -> None:
        """A class that is left with neither snaps nor words goes too."""
        with self.changing() as db:
            touched = set()
            for snap_id in snap_ids:
                touched |= {
                    c for (c,) in db.execute("SELECT class FROM snaps WHERE id=?", (snap_id,))
                }
                ids = "SELECT ?1 UNION SELECT id FROM twins WHERE snap=?1"
                db.execute(f"INSERT OR IGNORE INTO erased {ids}", (snap_id,))
                db.execute("DELETE FROM snaps WHERE id=?", (snap_id,))
                self.scrub_after("snaps")
            for class_id in touched:
                self.regroup(class_id)

    def has_expired(self) -> bool:
        """Whether `erase_expired` has anything to do."""
        with self.reading() as db:
            return bool(db.execute(_EXPIRED, (time.time(),)).fetchone() or clock.outdated_spans(db))

    def erase_expired(self) -> None:
        if not self.has_expired():
            return
        with self.writing() as db:
            now = time.time()  # first, so that a jump of the clock meanwhile erases nothing
            for class_id, expires in clock.outdated_spans(db).items():
                clock.drop_span(db, class_id)
                if expires:
                    self._expire_at(class_id, expires, span=True)
            for (class_id,) in db.execute(_EXPIRED, (now,)).fetchall():
                self.erase_class(class_id)

    def regroup(self, class_id: str) -> None:
        """Work out a class's clusters again, after its snaps have changed."""
        with self.changing() as db:
            rows = db.execute(
                "SELECT id, digest, correction, views FROM snaps JOIN vectors ON snap = id"
                " WHERE class=? ORDER BY digest",
                (class_id,),
            ).fetchall()
            db.execute("DELETE FROM looks WHERE class=?", (class_id,))
            if not rows:
                # Unlike forgetting, this leaves other devices their own snaps of it.
                emptied = "DELETE FROM classes WHERE id=? AND words IS NULL"
                if db.execute(emptied, (class_id,)).rowcount:
                    self.scrub_after()
                return
            ids, digests, alone, blobs = zip(*rows, strict=True)
            views = np.array([from_blob(blob) for blob in blobs], np.float32)
            # A network for faces already gives one person one cluster.
            groups = find_clusters(views, alone, split=self.setting("model") != FACES)
            members = json.dumps([[ids[index] for index in group] for group in groups])
            prototypes = np.array([prototype_of(views[group]) for group in groups], "<f2")
            digest = hashlib.sha256("".join(digests).encode()).hexdigest()[:32]
            row = (class_id, digest, members, prototypes.tobytes())
            db.execute(
                "INSERT INTO looks (class, digest, members, prototypes) VALUES (?, ?, ?, ?)", row
            )
