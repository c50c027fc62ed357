"""From what a user asks for to the facts that say so."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from ..details import Details, clean_details
from ..errors import InputError, NotFoundError
from ..gallery.records import NewSnap, StoredPicture
from ..images import Floats
from ..labels import check_not_reserved, clean_label, folded, label_key
from ..times import When, check_future, timestamp
from . import clock
from . import facts as tables
from .blobs import AMONG, listing, to_blob
from .changes import Change, Kind, apply
from .database import new_id
from .facts import Content
from .rules import FOR_GOOD, TICK, ClassFact, Detail, Facts, SnapFact, Stamped, stamped_details
from .store import Store

MOST_PICKS = 10
"""In one class."""
# The ids of picks start so. It goes wherever a snap goes, and nothing can change it.
_PICK = "pick-"


def stamp_after(*stamps: float) -> float:
    """A Pi's clock can be behind after a boot."""
    return max([time.time(), *(stamp + TICK for stamp in stamps)])


class Edit:
    """Gathers one change. What it reads is the store as it was before."""

    change: Change
    """Once it has been made."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self.facts = db, Facts()
        self.contents: dict[str, Content] = {}
        self._newest: float | None = None

    def new_class(self, label: str | None) -> str:
        """None is for "none of mine"."""
        query = "SELECT coalesce(max(created), 0) FROM listed"
        self._newest = now = stamp_after(self._newest or self._db.execute(query).fetchone()[0])
        text = "" if label is None else _checked(label)
        known = ClassFact(new_id(), now, Stamped(now, text))
        self.facts.classes[known.id] = known
        return known.id

    def new_part(self, class_id: str) -> str:
        """A class that is joined to that one from the start."""
        part = ClassFact(new_id(), joined=Stamped(time.time(), class_id))
        self.facts.classes[part.id] = part
        return part.id

    def add(self, class_id: str, snaps: Sequence[NewSnap], correction: bool = False) -> list[str]:
        """Add the snaps that the class does not have yet, and return their ids."""
        added, own = [], {snap.digest: snap for snap in self._snaps(class_id)}
        for snap in snaps:
            old = own.get(digest := snap.picture.digest)
            if old and old.id.startswith(_PICK):  # it is now to stay
                self._remove([old])
                old = None
            if not old:
                own[digest] = self._new_picture(class_id, snap, correction)
                added.append(own[digest].id)
            elif correction and not old.correction:
                changed = stamp_after(old.changed)
                self.facts.snaps[old.id] = old._replace(correction=1, changed=changed)
        return added

    def add_pick(self, class_id: str, snap: NewSnap) -> list[str]:
        """As `add`. It takes the place of the class's oldest pick, and never of another snap."""
        own = self._snaps(class_id)
        if any(old.digest == snap.picture.digest for old in own):
            return []
        picks = [old for old in own if old.id.startswith(_PICK)]
        self._remove(sorted(picks, key=lambda old: old.taken)[: 1 - MOST_PICKS])
        return [self._new_picture(class_id, snap, mark=_PICK).id]

    def describe(self, class_id: str, words: str, vector: Floats) -> None:
        self._remove(snap for snap in self._snaps(class_id) if snap.words)
        now, words = time.time(), " ".join(words.split())
        self._keep(SnapFact(new_id(), now, 0, class_id, None, words, now), None, vector)

    def detail(self, class_id: str, details: Details, after: str | None = None) -> None:
        """In place of all that it had, and later than those of the class `after`."""
        old, others = self._snaps(class_id), self._snaps(after) if after else []
        self._remove(snap for snap in old if snap.details)
        had = stamped_details(old)
        now = stamp_after(*(d.changed for d in (*had.values(), *stamped_details(others).values())))
        new = {folded(h): Detail(now, h, value) for h, value in clean_details(details).items()}
        for key, was in had.items():
            wanted = new.setdefault(key, Detail(now, was.heading, ""))
            if wanted[1:] == was[1:] and not (after and was.value):
                new[key] = was
        text = json.dumps([*new.values()], ensure_ascii=False)
        fact = SnapFact(new_id(), now, 0, class_id, None, None, now, details=text)
        self.facts.snaps[fact.id] = fact

    def take_from_others(self, class_id: str, digests: Iterable[str]) -> set[str]:
        """Remove these pictures from every other class. Returns the ids of those classes."""
        rows = self._db.execute(
            "SELECT snaps.*, home FROM snaps JOIN classes ON classes.id = class"
            f" WHERE digest {AMONG} AND home != ?",
            (listing(digests), class_id),
        ).fetchall()
        self._remove(SnapFact(*row[:-1]) for row in rows)
        return {row[-1] for row in rows}

    def rename(self, class_id: str, label: str) -> None:
        self._relabel(self._members(class_id), _checked(label))

    def join(self, absorbed: str, class_id: str) -> None:
        kept, others = self._members(class_id), self._members(absorbed)
        label = kept[0].label.value
        if absorbed == class_id:
            raise InputError(f"'{label}' cannot be joined to itself. Name two classes.")
        self._relabel([*kept, *others], label)
        known = self.facts.classes[absorbed]
        joined = Stamped(stamp_after(known.joined.at), class_id)
        self.facts.classes[absorbed] = known._replace(joined=joined)

    def expire(self, class_id: str, when: When | None) -> None:
        check_future(when)
        self.expire_at(
            class_id, None if when is None else timestamp(when), isinstance(when, timedelta)
        )

    def expire_at(self, class_id: str, expires: float | None, span: bool = False) -> None:
        for known in self._members(class_id):
            if known.label.value or known.id == class_id:  # not the other parts of "none of mine"
                stamped = Stamped(stamp_after(known.expires.at), expires)
                self.facts.classes[known.id] = known._replace(expires=stamped)
        if expires and span:
            clock.note_span(self._db, class_id, expires)

    def forget(self, class_id: str) -> None:
        state = tables.read(self._db, [class_id])
        self.facts.erased |= dict.fromkeys(state.classes, 0.0)  # a mark, which erases no snap
        self.facts.erased |= dict.fromkeys(state.snaps, FOR_GOOD)

    def delete_snap(self, snap_id: str) -> None:
        """With its last snap a class is forgotten, unless it has words or details."""
        query = "SELECT class, digest FROM snaps WHERE id=? AND digest NOTNULL"
        if not (row := self._db.execute(query, (snap_id,)).fetchone()):
            raise NotFoundError("That snap is no longer in the store.")
        snaps = self._snaps(row[0])
        self.facts.erased |= {snap.id: FOR_GOOD for snap in snaps if snap.digest == row[1]}
        if all(snap.id in self.facts.erased for snap in snaps):
            self.forget(row[0])

    def _members(self, class_id: str) -> list[ClassFact]:
        stored = tables.read(self._db, [class_id]).classes
        return [self.facts.classes.get(member) or stored[member] for member in stored or [class_id]]

    def _snaps(self, class_id: str) -> list[SnapFact]:
        joined = self.facts.classes.get(class_id, ClassFact(class_id)).joined.value
        return [*tables.read(self._db, [joined or class_id]).snaps.values()]

    def _relabel(self, members: Sequence[ClassFact], label: str | None) -> None:
        stamped = Stamped(stamp_after(*(known.label.at for known in members)), label)
        self.facts.classes |= {known.id: known._replace(label=stamped) for known in members}

    def _remove(self, snaps: Iterable[SnapFact]) -> None:
        self.facts.erased |= {snap.id: stamp_after(snap.changed) for snap in snaps}

    def _new_picture(
        self, class_id: str, snap: NewSnap, correction: bool = False, mark: str = ""
    ) -> SnapFact:
        now, digest = time.time(), snap.picture.digest
        fact = SnapFact(mark + new_id(), now, int(correction), class_id, digest, None, now)
        return self._keep(fact, snap.picture, snap.views)

    def _keep(self, fact: SnapFact, picture: StoredPicture | None, views: Floats) -> SnapFact:
        self.facts.snaps[fact.id], self.contents[fact.id] = fact, Content(picture, to_blob(views))
        return fact


def _checked(label: str) -> str:
    check_not_reserved(label_key(label))
    return clean_label(label)


@contextmanager
def editing(store: Store, kind: Kind, cause: str) -> Iterator[Edit]:
    """One change, which is made when the block ends."""
    with store.writing() as db:
        _erase_expired(store, db)
        yield (edit := Edit(db))
        edit.change = apply(store, edit.facts, edit.contents.__getitem__, kind, cause)


def has_expired(store: Store) -> bool:
    """Whether `erase_expired` has anything to do."""
    with store.reading() as db:
        return bool(_expired(db) or clock.outdated_spans(db)) and not store.left_alone


def erase_expired(store: Store) -> None:
    if has_expired(store):
        with store.writing() as db:
            _erase_expired(store, db)


def _expired(db: sqlite3.Connection) -> list[str]:
    return [i for (i,) in db.execute("SELECT id FROM listed WHERE expires <= ?", (time.time(),))]


def _erase_expired(store: Store, db: sqlite3.Connection) -> None:
    due = _expired(db)  # first, so that a jump of the clock meanwhile erases nothing
    put_right = Edit(db)
    for class_id, expires in clock.outdated_spans(db).items():
        clock.drop_span(db, class_id)
        if expires:
            put_right.expire_at(class_id, expires, span=True)
    expired = Facts({class_id: ClassFact(class_id) for class_id in due})
    steps: dict[Kind, Facts] = {"expiry": put_right.facts, "expired": expired}
    for kind, facts in steps.items():
        if facts.classes:
            apply(store, facts, put_right.contents.__getitem__, kind, "clock")
