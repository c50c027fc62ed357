"""A store's facts, cut into the records that a broker retains.

There is one for each class, with its snaps but not their pictures, and 256 for the erasures. Stores
that hold the same facts have the very same records.
"""

import hashlib
import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..store import facts as tables
from ..store.rules import ClassFact, Facts, SnapFact, Stamped, expiries
from ..store.store import Store

ERASED = "erased"
"""The keys of the erasures' records start so."""


class Record(NamedTuple):
    key: str
    text: str
    """JSON: some classes, snaps and erasures."""
    until: float | None = None
    """When its class expires."""
    lapsed: bool = False
    """Whether that had passed, by the clock of the device that made the record."""

    def facts(self) -> Facts:
        classes, snaps, erased = json.loads(self.text)
        return Facts(
            {i: ClassFact(i, created, *map(Stamped._make, rest)) for i, created, *rest in classes},
            {snap[0]: SnapFact(*snap) for snap in snaps},
            dict(erased),
        )

    def pictures(self) -> set[str]:
        """The ids of its snaps that have one."""
        return {snap.id for snap in self.facts().snaps.values() if snap.digest}


def records_of(store: Store) -> dict[str, Record]:
    with store.reading() as db:
        state, now = tables.read_all(db), time.time()
    snaps, erased, records = defaultdict(list), defaultdict(list), {}
    for snap in sorted(state.snaps.values(), key=lambda snap: snap.id):
        snaps[snap.class_id].append(snap)
    for members in state.members_by_home().values():
        for class_id, until in expiries(members).items():
            text = json.dumps([[state.classes[class_id]], snaps[class_id], []])
            lapsed = bool(until and until <= now and not snaps[class_id])
            records[class_id] = Record(class_id, text, until, lapsed)
    for erasure in sorted(state.erased.items()):
        erased[f"{ERASED} {zlib.crc32(erasure[0].encode()) % 256}"].append(erasure)
    return records | {key: Record(key, json.dumps([[], [], own])) for key, own in erased.items()}


def digest_of(records: Mapping[str, Record]) -> str:
    digest = hashlib.sha256()
    for key in sorted(records):
        digest.update(records[key].text.encode())
    return digest.hexdigest()[:32]


def packed(records: Iterable[Record]) -> bytes:
    return zlib.compress(json.dumps([*records]).encode())


def unpacked(content: bytes) -> list[Record]:
    return [*map(Record._make, json.loads(zlib.decompress(content)))]
