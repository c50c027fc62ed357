"""Two stores under random changes and merges, beside a model made of dictionaries."""

import itertools
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from edge_fewshot.errors import InputError
from edge_fewshot.gallery.merging import merge_stores
from edge_fewshot.gallery.records import Merged
from edge_fewshot.gallery.store import Store
from edge_fewshot.progress import silent
from support import made_up_snap

SIDES, LABELS = st.sampled_from([0, 1]), st.sampled_from(["a", "b", "c"])
MODEL = SimpleNamespace(identity="made up")


@dataclass
class Known:
    ids: set
    label: str
    changed: int
    snaps: set = field(default_factory=set)


def united(classes, related):
    for first, second in itertools.combinations(classes, 2):
        if related(first, second):
            later = max(first, second, key=lambda known: known.changed)
            one = Known(
                first.ids | second.ids, later.label, later.changed, first.snaps | second.snaps
            )
            return united(
                [c for c in classes if c is not first and c is not second] + [one], related
            )
    return classes


class Stores(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.ticks = Path(tempfile.mkdtemp()), itertools.count(1)
        self.clock = patch(
            "edge_fewshot.gallery.store.time", SimpleNamespace(time=self.ticks.__next__)
        )
        self.clock.start()
        self.stores = [Store(self.folder / f"{side}.db", create=True) for side in (0, 1)]
        self.classes, self.erased = [[], []], [set(), set()]
        for store in self.stores:
            store.set("identity", MODEL.identity)

    def teardown(self):
        self.clock.stop()
        for store in self.stores:
            store.close()
        shutil.rmtree(self.folder)

    def find(self, side, label):
        return next((known for known in self.classes[side] if known.label == label), None)

    def erase(self, side, known):
        self.erased[side] |= known.ids | known.snaps
        self.classes[side].remove(known)

    @rule(side=SIDES, label=LABELS)
    def enrol(self, side, label):
        store = self.stores[side]
        class_id = store.class_for(label)
        added = store.add(class_id, [made_up_snap(next(self.ticks))], MODEL.identity)
        if not self.find(side, label):
            self.classes[side].append(Known({class_id}, label, next(self.ticks)))
        self.find(side, label).snaps |= {*added}

    @rule(side=SIDES, old=LABELS, new=LABELS)
    def rename(self, side, old, new):
        store, known = self.stores[side], self.find(side, old)
        if not known or (old != new and self.find(side, new)):
            with pytest.raises(InputError):
                store.rename(store.get(old).id, new)
        else:
            store.rename(store.get(old.upper()).id, new)
            known.label, known.changed = new, next(self.ticks)

    @rule(side=SIDES, label=LABELS, into=LABELS)
    def join(self, side, label, into):
        store, absorbed, kept = self.stores[side], self.find(side, label), self.find(side, into)
        if absorbed and kept and label != into:
            store.join(store.get(label).id, store.get(into).id)
            self.classes[side].remove(absorbed)
            kept.ids, kept.snaps = kept.ids | absorbed.ids, kept.snaps | absorbed.snaps
            kept.changed = next(self.ticks)

    @rule(side=SIDES, label=LABELS)
    def forget(self, side, label):
        if known := self.find(side, label):
            self.stores[side].erase_class(self.stores[side].get(label).id)
            self.erase(side, known)

    @rule(side=SIDES, label=LABELS)
    def delete_a_snap(self, side, label):
        if known := self.find(side, label):
            snap = self.stores[side].snap_ids(self.stores[side].get(label).id)[0]
            self.stores[side].erase_snaps([snap])
            self.erased[side].add(snap)
            known.snaps.remove(snap)
            if not known.snaps:
                self.classes[side].remove(known)

    @rule(side=SIDES)
    def reopen(self, side):
        self.stores[side].close()
        self.stores[side] = Store(self.stores[side].path, create=False)

    @rule(side=SIDES)
    def merge(self, side):
        store, arguments = self.stores[side], (self.stores[1 - side], MODEL, lambda _: None, silent)
        merge_stores(store, *arguments)
        once = store.path.read_bytes()
        assert merge_stores(store, *arguments) == Merged()
        assert store.path.read_bytes() == once

        erased = self.erased[side] = self.erased[0] | self.erased[1]
        copies = [
            Known({*c.ids}, c.label, c.changed, {*c.snaps})
            for c in self.classes[0] + self.classes[1]
        ]
        self.classes[side] = united(copies, lambda a, b: a.ids & b.ids)
        for known in [known for known in self.classes[side] if known.ids & erased]:
            self.erase(side, known)
        self.classes[side] = united(self.classes[side], lambda a, b: a.label == b.label)
        for known in [*self.classes[side]]:
            known.snaps -= erased
            if not known.snaps:
                self.classes[side].remove(known)

    @invariant()
    def agree(self):
        for store, classes in zip(self.stores, self.classes, strict=True):
            found = {known.label: {*store.snap_ids(known.id)} for known in store.classes()}
            assert found == {known.label: known.snaps for known in classes}
            with store.reading() as db:
                assert db.execute("SELECT count(*) FROM looks").fetchone() == (len(classes),)


TestStores = Stores.TestCase
TestStores.settings = settings(max_examples=60, stateful_step_count=40)
