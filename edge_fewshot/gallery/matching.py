"""Which classes of two stores are the same, and what each is to be called."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..errors import InputError
from ..labels import is_numbered
from .records import NONE_OF_MINE, Merged
from .store import MOST_CLASSES, Store

_CLASSES = "SELECT changed, key, label, words, expires, expiry_changed, created, id FROM classes"
NAMES = "SELECT id, id FROM classes UNION SELECT id, class FROM aliases"


class _Class(NamedTuple):
    changed: float
    key: str
    label: str
    words: str | None
    expires: float | None
    expiry_changed: float
    created: float
    id: str


class _Groups:
    """Sets of ids that mean one class."""

    def __init__(self, rows: list[_Class], pairs: Iterable[tuple[str, str]]) -> None:
        self._rows = rows
        self._leader: dict[str, str] = {}
        for pair in pairs:
            self.unite(*pair)

    def _lead(self, name: str) -> str:
        while self._leader.setdefault(name, name) != name:
            name = self._leader[name]
        return name

    def unite(self, first: str, second: str) -> None:
        self._leader[self._lead(first)] = self._lead(second)

    def settled(self) -> list[tuple[_Class, list[str]]]:
        """Each group's latest label and latest expiry, with all its ids; oldest group first."""
        names, rows = defaultdict(list), defaultdict(list)
        for name in self._leader:
            names[self._lead(name)].append(name)
        for row in sorted(self._rows, key=lambda row: (row.created, row.id)):
            rows[self._lead(row.id)].append(row)
        found = []
        for group, its in rows.items():
            named = max(its, key=lambda row: (row.changed, row.key))
            timed = max(its, key=lambda row: (row.expiry_changed, row.expires or 0))
            expiry = named._replace(expires=timed.expires, expiry_changed=timed.expiry_changed)
            found.append((expiry, names[group]))
        return found


def _matched(
    rows: list[_Class], pairs: Iterable[tuple[str, str]]
) -> list[tuple[_Class, list[str]]]:
    groups, by_key = _Groups(rows, pairs), dict[str, str]()
    for known, _ in groups.settled():
        if known.key in by_key and is_numbered(known.key):
            # Every device has its own "person 1".
            mark = f" ({known.id[:4]})"
            later = known.changed + 0.001
            known = known._replace(key=known.key + mark, label=known.label + mark, changed=later)
            rows.append(known)
        groups.unite(known.id, by_key.setdefault(known.key, known.id))
    return groups.settled()


def merge_classes(
    store: Store, db: sqlite3.Connection, theirs: sqlite3.Connection, merged: Merged
) -> dict[str, str]:
    """Make the classes as they must end up. Returns the class here for each id there or here."""
    erased = {erased_id for (erased_id,) in db.execute("SELECT id FROM erased")}
    ours = {row[-1]: _Class(*row) for row in db.execute(_CLASSES)}
    others = [_Class(*row) for row in theirs.execute(_CLASSES) if row[-1] not in erased]
    pairs = [pair for pair in (*theirs.execute(NAMES), *db.execute(NAMES)) if pair[1] not in erased]
    filled = {
        owner for snap, owner in theirs.execute("SELECT id, class FROM snaps") if snap not in erased
    }
    matched = _matched([*ours.values(), *others], pairs)
    if len(matched) > MOST_CLASSES:
        raise InputError(f"A store holds {MOST_CLASSES:,} classes, and the two have more.")
    homes: dict[str, str] = {}
    updates = []
    for known, names in matched:
        here = sorted((ours[name] for name in names if name in ours), key=lambda row: row.created)
        if not (here or known.words or filled.intersection(names)):
            continue
        home = here[0].id if here else known.id
        homes |= dict.fromkeys(names, home)
        for absorbed in here[1:]:
            store.join(absorbed.id, home, chosen=False)
        if not here or here[0][:6] != known[:6]:
            # Labels may trade places, so each is first set aside.
            db.execute("UPDATE classes SET key=char(1) || id WHERE id=?", (home,))
            updates.append(known._replace(id=home)._asdict())
            if here and here[0].words != known.words:
                db.execute("DELETE FROM word_vectors WHERE class=?", (home,))
        merged.classes += not here and home != NONE_OF_MINE
        if here and (len(here) > 1 or here[0][1:5] != known[1:5]):
            merged.updated += 1
            store.scrub_after()
    db.executemany(
        "INSERT INTO classes"
        " VALUES (:id, :key, :label, :words, :expires, :created, :changed, :expiry_changed)"
        " ON CONFLICT (id) DO UPDATE SET key=:key, label=:label, words=:words, expires=:expires,"
        " changed=:changed, expiry_changed=:expiry_changed",
        updates,
    )
    aliases = [(name, home) for name, home in homes.items() if name != home]
    db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", aliases)
    return homes
