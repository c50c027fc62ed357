"""Making a store and a broker's records alike, for as long as one connection lasts.

Whatever differs is first brought in, by the rules of a merge. What then still differs is sent: the
pictures, all its records as one batch, and each of them under its own topic. The batch is cleared
last. So a device that is killed midway leaves no half of a change, such as of two swapped names.
"""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple, TypeVar

from ..cache import GalleryCache
from ..store.database import new_id
from ..store.loading import revision_of
from ..store.merging import bring_in, lacking
from ..store.rules import Facts, combined
from .link import AT_ONCE, Link, Message, TooLargeError
from .parcels import Parcels, parcel_of
from .peers import Peers
from .records import ERASED, Record, digest_of, packed, records_of, unpacked

T = TypeVar("T")

CAUSE = "sync"

_PICTURES_AT_ONCE = 40
# A batch that is still there after this long has lost its sender.
_ABANDONED_S = 10.0
# Devices that would all send many pictures have this long to hear of each other.
_TAKING_TURNS_S = 1.0
# The same record is sent this many times without a wait.
_FREE_REPEATS = 3
# After that, each wait is twice the last, up to this.
_LONGEST_WAIT_S = 600
_UPLOADING = "sync uploading"


class _Sent(NamedTuple):
    text: str
    times: int
    at: float

    @property
    def due_at(self) -> float:
        doublings = self.times - _FREE_REPEATS
        return self.at + (min(2 ** min(doublings, 20), _LONGEST_WAIT_S) if doublings >= 0 else 0)


class Exchange:
    """`tick` is called often during long work, with whether it is sending many pictures."""

    def __init__(
        self, cache: GalleryCache, link: Link, peers: Peers, tick: Callable[[bool], None]
    ) -> None:
        self._cache, self._store, self._link = cache, cache.store, link
        self._peers, self._tick = peers, tick
        self._retained: dict[str, Record] = {}
        self._batches: dict[str, tuple[float, list[Record]]] = {}
        """Both by topic; a batch with when it was first seen."""
        self._news: list[Record] = []
        self._sent: dict[str, _Sent] = {}
        self._own: dict[str, Record] = {}
        self._revision: object = None
        self._due_at: float | None = 0.0
        self._filling_since: float | None = None
        self.digest = self.problem = ""
        self._read_own()

    @property
    def behind(self) -> bool:
        return self._due_at is not None or self._revision != revision_of(self._store)

    @property
    def filling(self) -> bool:
        return self._filling_since is not None

    def note(self, message: Message) -> None:
        records = unpacked(message.content) if message.content else []
        self._news += records
        self._due_at = 0.0
        if message.kind == "batch" and records:
            self._batches[message.topic] = time.monotonic(), records
        elif records:
            self._retained[message.topic] = records[0]
        else:
            self._batches.pop(message.topic, None)
            self._retained.pop(message.topic, None)

    def step(self) -> None:
        changed = self._read_own()
        if not (changed or (self._due_at is not None and self._due_at <= time.monotonic())):
            return
        self._due_at, self.problem = None, ""
        shown = {record.key: record for record in self._retained.values()}
        # Those of the broker again, because a restore takes a store back behind them.
        theirs = [r for r in {*self._news, *shown.values()} if not self._has(r)]
        unavailable = self._bring_in(theirs) if theirs else set()
        self._news = []
        self._read_own()
        left_alone = self._outvoted(shown)
        listed = {snap for r in theirs if r.key not in left_alone for snap in r.pictures()}
        self._clear_pictures(listed - unavailable)
        abandoned = self._abandoned()
        promised = {r[:2] for t, (_, rs) in self._batches.items() if t not in abandoned for r in rs}
        differing = [
            record
            for key, record in self._own.items()
            if not (key in shown and self._has(shown[key]))
            and record[:2] not in promised
            and key not in left_alone
        ]
        if self._send([*filter(self._is_due, differing)], shown):
            for topic in abandoned:
                self._link.clear(topic)

    def _has(self, record: Record) -> bool:
        return record.key in self._own and self._own[record.key].text == record.text

    def _read_own(self) -> bool:
        """Returns whether the store has changed."""
        if (revision := revision_of(self._store)) == self._revision:
            return False
        self._own, self._revision = records_of(self._store), revision
        self.digest = digest_of(self._own)
        return True

    def _again_at(self, at: float) -> None:
        self._due_at = min(at, self._due_at or at)

    def _bring_in(self, records: Sequence[Record]) -> set[str]:
        """Returns the snaps whose pictures the broker lacks. Whoever has those sends them again."""
        facts, pipeline = combined(*map(self._facts, records)), self._cache.pipeline()
        with closing(Parcels(pipeline.embedder)) as parcels:
            for snap_ids in _slices(lacking(self._store, facts), _PICTURES_AT_ONCE):
                for snap_id, parcel in self._link.pictures(snap_ids):
                    parcels.add(snap_id, parcel)
                    self._tick(False)
            with self._store.writing():
                unavailable = {*lacking(self._store, facts)} - parcels.ids
                facts.snaps = {i: snap for i, snap in facts.snaps.items() if i not in unavailable}
                words = partial(self._cache.embed_words, pipeline=pipeline)
                bring_in(self._store, facts, parcels.content, pipeline.embedder, words, CAUSE)
        return unavailable

    def _facts(self, record: Record) -> Facts:
        facts, own = record.facts(), self._own.get(record.key)
        # A clock that has not even reached the time when an expiry was set cannot judge it.
        # A stamp beyond the expiry itself only follows another's, and is no such time.
        stamps = (known.expires.at for known in facts.classes.values())
        early = any(time.time() < at < (record.until or 0) for at in stamps)
        if record.lapsed and record.until and early and own and own.until == record.until:
            facts.lapsed.add(record.until)
            facts.erased |= dict.fromkeys(facts.classes, 0.0)  # so that its visits go too
        return facts

    def _outvoted(self, shown: dict[str, Record]) -> set[str]:
        """The classes on whose expiry this clock differs from most. The others decide those."""
        now, group_now, outvoted = time.time(), self._peers.group_time(), set()
        for key, own in self._own.items():
            if own.until and not (key in shown and self._has(shown[key])):
                early = own.lapsed and group_now < own.until
                if early or (now < own.until <= group_now and own.pictures()):
                    self._again_at(time.monotonic() + _ABANDONED_S)
                    outvoted.add(key)
        return outvoted

    def _clear_pictures(self, listed: set[str]) -> None:
        """Those that the store no longer has, with any that an interrupted upload left."""
        left = self._store.setting(_UPLOADING)
        if candidates := listed.union(json.loads(left or "[]")):
            for snap_ids in _slices(sorted(candidates - {*self._store.snap_ids()}), AT_ONCE):
                for snap_id in snap_ids:
                    self._link.clear(self._link.topic("picture", snap_id))
                self._link.settle()

    def _abandoned(self) -> list[str]:
        due = {topic: seen + _ABANDONED_S for topic, (seen, _) in self._batches.items()}
        for at in due.values():
            self._again_at(at)
        return [topic for topic, at in due.items() if at <= time.monotonic()]

    def _is_due(self, record: Record) -> bool:
        sent = self._sent.get(record.key)
        if sent and sent.text == record.text and sent.due_at > time.monotonic():
            self._again_at(sent.due_at)
            return False
        return True

    def _send(self, records: Collection[Record], shown: dict[str, Record]) -> bool:
        """Returns False if it has to wait for its turn."""
        there = (shown[record.key] for record in records if record.key in shown)
        new = sorted(_pictures_in(records) - _pictures_in(there))
        if len(new) > _PICTURES_AT_ONCE and not self._has_its_turn():
            return False
        if new:
            left = json.loads(self._store.setting(_UPLOADING) or "[]")
            self._store.set(_UPLOADING, json.dumps([*{*new, *left}]))
        unsent = self._send_pictures(new)
        if records := [record for record in records if unsent.isdisjoint(record.pictures())]:
            self._send_records(records)
        if self._store.setting(_UPLOADING):
            self._clear_pictures(set())
            self._store.set(_UPLOADING, "")
        self._filling_since = None
        return True

    def _send_pictures(self, snap_ids: Sequence[str]) -> set[str]:
        """Returns those that the broker refuses."""
        refused = set()
        for some in _slices(snap_ids, _PICTURES_AT_ONCE):
            for snap_id in some:
                try:
                    if parcel := parcel_of(self._store, snap_id):
                        self._link.retain("picture", snap_id, parcel)
                except TooLargeError as error:
                    self.problem = str(error)
                    refused.add(snap_id)
                    self._again_at(time.monotonic() + _LONGEST_WAIT_S)
            self._link.settle()
            self._tick(self.filling)
        return refused

    def _has_its_turn(self) -> bool:
        """Or every device would fill an emptied broker at the same time."""
        if self._filling_since is None:
            self._filling_since = time.monotonic()
        waited = time.monotonic() - self._filling_since > _TAKING_TURNS_S
        if waited and not self._peers.another_fills():
            return True
        self._again_at(time.monotonic() + _TAKING_TURNS_S)
        return False

    def _send_records(self, records: Collection[Record]) -> None:
        batch, now = new_id(), time.monotonic()
        if len(records) > 1:
            with suppress(TooLargeError):  # better one by one than not at all
                self._link.retain("batch", batch, packed(records))
        # Erasures first, in case there is no batch.
        for some in _slices(sorted(records, key=lambda r: not r.key.startswith(ERASED)), AT_ONCE):
            for record in some:
                self._link.retain("record", record.key, packed([record]))
                sent = self._sent.get(record.key)
                again = sent and sent.text == record.text and now < sent.due_at + _ABANDONED_S
                self._sent[record.key] = _Sent(
                    record.text, sent.times + 1 if sent and again else 1, now
                )
            self._link.settle()
        if len(records) > 1:
            self._link.clear(self._link.topic("batch", batch))
            self._link.settle()


def _pictures_in(records: Iterable[Record]) -> set[str]:
    return {snap_id for record in records for snap_id in record.pictures()}


def _slices(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
