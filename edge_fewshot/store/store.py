"""Reading a store's settings, classes and snaps. They change through `changes.apply`."""

import difflib
import json
import time
from collections.abc import Iterable, Iterator

from ..errors import NotFoundError, StoreError
from ..gallery.records import NONE_OF_MINE, ClassInfo, StoredPicture
from ..gallery.roster import Roster
from ..images import Floats
from ..labels import clean_label, label_key
from ..model.embedder import same_network
from ..times import moment
from .blobs import AMONG, from_blob, listing
from .database import BACKUP_OF, Database, new_id

MOST_CLASSES = 20_000
MOST_SNAPS = 1_000
"""In one class."""

_SNAPS = "snaps JOIN classes ON classes.id = class WHERE digest NOTNULL"

MEMBER = "sync group"
"""The setting that a store has once it has been synced."""


class Store(Database):
    """A class that has expired is never shown, whether or not it has been erased yet."""

    def setting(self, name: str) -> str | None:
        with self.reading() as db:
            row = db.execute("SELECT value FROM settings WHERE name=?", (name,)).fetchone()
        return row[0] if row else None

    def set(self, name: str, value: str) -> None:
        with self.writing() as db:
            db.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))

    @property
    def is_backup(self) -> bool:
        return self.setting(BACKUP_OF) not in (None, self.place)

    @property
    def left_alone(self) -> bool:
        """Whether it is written to only at a user's word, and not to expire or tidy anything."""
        return self.is_copy or self.is_backup

    def adopt(self) -> None:
        """A backup that is taught or watched with is a store from then on."""
        if self.setting(BACKUP_OF):
            with self.writing() as db:
                db.execute("DELETE FROM settings WHERE name=?", (BACKUP_OF,))

    def reads_with(self, identity: str) -> bool:
        """Whether its vectors do for that embedder. A copy is not worth embedding again."""
        own = self.setting("identity")
        return own == identity or (self.is_copy and same_network(own, identity))

    def check_identity(self, identity: str) -> None:
        if self.setting("identity") != identity:
            raise StoreError(
                f"{self.path} changed to another model meanwhile. Nothing was saved; try again."
            )

    def vectors_changed(self) -> None:
        with self.writing() as db:
            db.execute("DELETE FROM fit")
            self.set("vectors", new_id())

    def classes(self) -> list[ClassInfo]:
        """In the order of enrolment, so that a class keeps its number."""
        return self._classes("key != ?", "")

    def roster(self) -> Roster:
        with self.reading() as db:
            joins = dict(db.execute("SELECT id, home FROM classes WHERE id != home"))
            return Roster(self.classes(), joins)

    def find(self, label: str | None) -> ClassInfo | None:
        """None finds the "none of mine" examples."""
        return next(iter(self._classes("key = ?", "" if label is None else label_key(label))), None)

    def meant(self, text: str) -> ClassInfo | None:
        """The class with that name, or else with that code."""
        if found := self.find(text):
            return found
        likely = self._classes("instr(lower(details), lower(?))", text.strip().lstrip("0") or "0")
        return Roster(likely).with_code(text)

    def by_id(self, class_id: str) -> ClassInfo | None:
        """That class, or the one that it has been joined to."""
        if class_id == NONE_OF_MINE:
            return self.find(None)
        return next(
            iter(self._classes("id = (SELECT home FROM classes WHERE id=?)", class_id)), None
        )

    def get(self, label: str) -> ClassInfo:
        if found := self.find(label):
            return found
        labels = [known.label for known in self.classes()]
        close = difflib.get_close_matches(label, labels, 1)
        advice = f"Did you mean '{close[0]}'?" if close else "Check the list of classes."
        raise NotFoundError(
            f"There is no class called '{clean_label(label)}' in {self.path.name}. {advice}"
        )

    def _classes(self, condition: str, value: str) -> list[ClassInfo]:
        with self.reading() as db:
            rows = db.execute(
                f"SELECT id, label, snaps, expires, words, details FROM listed WHERE {condition}"
                " AND (expires IS NULL OR expires > ?) ORDER BY created, id",
                (value, time.time()),
            ).fetchall()
        return [
            ClassInfo(id_, label, snaps, at and moment(at), words, json.loads(details or "{}"))
            for id_, label, snaps, at, words, details in rows
        ]

    def erased_among(self, class_ids: Iterable[str]) -> list[str]:
        """Of classes that have gone, those that were forgotten or expired, and not just emptied."""
        with self.reading() as db:
            rows = db.execute(
                f"SELECT id FROM classes AS own WHERE id {AMONG} AND label IS NULL AND EXISTS"
                " (SELECT 1 FROM classes WHERE home = own.home"
                "  AND (expires <= ? OR id IN (SELECT id FROM erased)))",
                (listing(class_ids), time.time()),
            )
            return [class_id for (class_id,) in rows]

    def snap_ids(self, class_id: str | None = None) -> list[str]:
        """Of one class's different pictures, oldest first; or of every picture."""
        with self.reading() as db:
            if class_id is None:
                rows = db.execute(f"SELECT snaps.id FROM {_SNAPS} ORDER BY taken, 1")
            else:
                known = self.by_id(class_id)
                query = f"FROM {_SNAPS} AND home=? GROUP BY digest ORDER BY avg(taken), 1"
                rows = db.execute(f"SELECT min(snaps.id) {query}", (known and known.id,))
            return [snap for (snap,) in rows]

    def picture(self, snap_id: str) -> StoredPicture:
        with self.reading() as db:
            row = db.execute("SELECT jpeg, mask FROM pictures WHERE snap=?", (snap_id,)).fetchone()
        if row is None:
            raise NotFoundError("That snap is no longer in the store.")
        return StoredPicture(*row)

    def views(self, snap_id: str) -> Floats:
        """(V, D)"""
        with self.reading() as db:
            row = db.execute("SELECT views FROM vectors WHERE snap=?", (snap_id,)).fetchone()
        if row is None:
            raise NotFoundError("That snap is no longer in the store.")
        return from_blob(row[0])

    def views_by_digest(self, class_id: str) -> dict[str, Floats]:
        """Those of each of a class's different pictures."""
        query = f"SELECT digest, snaps.id FROM {_SNAPS} AND home=? ORDER BY taken, 2"
        with self.reading() as db:
            return {d: self.views(i) for d, i in dict(db.execute(query, (class_id,))).items()}

    def early_snaps(self, class_id: str | None) -> Iterator[str]:
        """Those of one class, or of any, that an earlier release cut out of their photos."""
        query = f"SELECT snaps.id FROM {_SNAPS} AND early {'AND home=?' if class_id else ''}"
        with self.reading() as db:
            return iter([snap for (snap,) in db.execute(query, [class_id] if class_id else [])])
