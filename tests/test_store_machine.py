"""Three stores under random changes, undos, restores and merges, with clocks that disagree.

The commands and the SQL are the real ones; only the model is made up. Every step is held against
one rule: a snap disappears only through something that covered it.
"""

import itertools
import os
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from edge_fewshot import Recognizer
from edge_fewshot.errors import InputError
from edge_fewshot.images import Picture, unit
from edge_fewshot.model.embedder import SyntheticStrangers
from edge_fewshot.store import facts
from edge_fewshot.store.merged import Merged
from support import delete_snaps

SIDES, LABELS = st.sampled_from([0, 1, 2]), st.sampled_from(["a", "b", "c"])
SPANS = st.sampled_from([None, timedelta(hours=1), timedelta(hours=3)])


class MadeUpModel:
    identity = "made up"
    strangers = SyntheticStrangers(unit(np.random.default_rng(0).normal(size=(40, 8))), 0.5)

    def embed_views(self, picture):
        return unit(np.random.default_rng(picture.pixels.sum()).normal(size=(3, 8)))


def picture(number):
    return Picture(np.random.default_rng(number).integers(0, 256, (8, 8, 3), np.uint8))


def held(recognizer):
    """By snap id: its class as shown, its digest and flag, and the class it was taught to."""
    with recognizer.store.reading() as db:
        state = facts.read_all(db)
    return {
        s.id: (state.listed[state.homes[s.class_id]], s.digest, s.correction, s.class_id)
        for s in state.snaps.values()
    }


def expiries(recognizer):
    with recognizer.store.reading() as db:
        return {known.id: known.expires for known in facts.read_all(db).classes.values()}


@dataclass
class Heard:
    """What a store has heard of: the snaps that users removed, and the expiries they gave."""

    removed: set = field(default_factory=set)
    given: set = field(default_factory=set)
    replaced: set = field(default_factory=set)

    def __or__(self, other):
        return Heard(*(mine | vars(other)[name] for name, mine in vars(self).items()))

    def give(self, class_id, expiry):
        self.replaced |= {given for given in self.given if given[0] == class_id}
        self.given.add((class_id, expiry))

    def has_expired(self, class_id):
        standing = (at for own, (_, at) in self.given - self.replaced if own == class_id)
        return any(at and at <= time.time() for at in standing)


class Stores(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.numbers = Path(tempfile.mkdtemp()), itertools.count()
        self.now, self.ahead = 1e9, 0
        pipeline = SimpleNamespace(faces=False, embedder=MadeUpModel())
        self.patches = [
            patch.object(time, "time", self.clock),
            patch("edge_fewshot.cache.load_pipeline", lambda *_: pipeline),
            patch("edge_fewshot.enrolment.advice.at_hand", lambda _: None),
            # Ids decide ties, and a failure must be repeatable.
            patch(
                "uuid.uuid4", lambda: SimpleNamespace(hex=f"{next(self.numbers) * 7919 % 10007:08}")
            ),
        ]
        for each in self.patches:
            each.start()
        self.stores = [Recognizer.open(self.folder / f"{side}.db") for side in range(3)]
        self.pictures, self.backups = [], {}
        self.undos = [[], [], []]
        self.heard = [Heard(), Heard(), Heard()]

    def clock(self):
        self.now += 0.01
        return self.now + self.ahead

    def teardown(self):
        try:
            self.converge()
        finally:
            for each in self.patches:
                each.stop()
            for store in self.stores:
                store.close()
            shutil.rmtree(self.folder)

    def step(self, side, action, covers=lambda *_: False, kind="change"):
        """`covers` says, of a snap's id, class and digest, whether the action may remove it."""
        recognizer, self.ahead = self.stores[side], (0, 900, -900)[side]
        self.expire(side)
        before, given = held(recognizer), expiries(recognizer)
        try:
            action(recognizer)
        except InputError:
            assert held(recognizer) == before
            return None
        after = held(recognizer)
        lost = before.keys() - after
        assert all(covers(snap, *before[snap][:2]) for snap in lost)
        if kind != "merge":
            self.heard[side].removed |= lost
            for class_id, expiry in expiries(recognizer).items() - given.items():
                self.heard[side].give(class_id, expiry)
        self.last = before, after
        return before, after

    def expire(self, side):
        before = held(self.stores[side])
        self.stores[side].cache.erase_expired()
        for snap in before.keys() - held(self.stores[side]):
            assert self.heard[side].has_expired(before[snap][3])

    def change(self, side, action, covers=lambda *_: False):
        """One that can be undone."""
        stack = self.stores[side].editor.undo._done
        known = {step.id for step in stack}
        made = self.step(side, action, covers)
        if made and (stack := self.stores[side].editor.undo._done) and stack[-1].id not in known:
            self.undos[side].append((stack[-1].id, *made))
        return made

    @initialize()
    def start(self):
        for label in "ab":
            self.enrol(0, label, None, 0)
        for side in (1, 2):
            self.merge(side, 0)

    @rule(side=SIDES, label=LABELS, span=SPANS, again=st.integers(0, 9))
    def enrol(self, side, label, span, again):
        self.pictures.append(picture(len(self.pictures)))
        given = self.pictures[-2 if again == 9 else -1 :]
        made = self.change(side, lambda r: r.enrol(label, given, expires=span))
        assert made[1].keys() > made[0].keys()

    @rule(side=SIDES, label=LABELS | st.none(), number=st.integers(0, 99), span=SPANS)
    def correct(self, side, label, number, span):
        given = self.pictures[number % len(self.pictures)]
        digests = []

        def correct(recognizer):
            existed, done = (
                recognizer.store.find(label),
                recognizer.correct(given, label, expires=span),
            )
            flagged = (its[0].id for its in held(recognizer).values() if its[2])
            assert not existed or existed.id in flagged
            ids = recognizer.store.snap_ids(done.class_id)
            digests.extend(recognizer.store.picture(snap).digest for snap in ids)

        assert self.change(side, correct, lambda _, known, digest: digest in digests)

    @rule(side=SIDES, old=LABELS, new=LABELS)
    def rename(self, side, old, new):
        self.change(side, lambda r: r.rename(old, new))

    @rule(side=SIDES, label=LABELS, into=LABELS)
    def join(self, side, label, into):
        if made := self.change(side, lambda r: r.join(label, into)):
            self.never_sooner(*made)

    @rule(side=SIDES, label=LABELS, span=SPANS)
    def set_expiry(self, side, label, span):
        self.change(side, lambda r: r.expire(label, span))

    @rule()
    def wait(self):
        self.now += 7000

    @rule(side=SIDES, label=LABELS)
    def forget(self, side, label):
        if self.step(side, lambda r: r.forget(label), lambda _, known, __: known.label == label):
            assert not self.stores[side].store.find(label)

    @rule(side=SIDES, number=st.integers(0, 99))
    def delete_a_snap(self, side, number):
        self.expire(side)
        if snaps := sorted((mine := held(self.stores[side])).items()):
            snap, (known, digest, *_) = snaps[number % len(mine)]
            self.step(
                side, lambda r: delete_snaps(r, [snap]), lambda _, *its: its == (known, digest)
            )

    @rule(side=SIDES, redo=st.booleans())
    def undo(self, side, redo):
        stack = self.stores[side].editor.undo
        steps = stack._undone if redo else stack._done
        record = next((r for r in self.undos[side] if steps and r[0] == steps[-1].id), None)
        was, became = (record[1:] if not redo else record[:0:-1]) if record else ({}, {})
        made = self.step(
            side,
            lambda r: r.redo() if redo else r.undo(),
            lambda snap, *_: snap in became and snap not in was,
        )
        if made:
            # What the change had touched is as it was, and all else as it is.
            touched = {s for s in was.keys() | became if was.get(s) != became.get(s)}
            others = {s: its for s, its in made[0].items() if s not in touched}
            assert made[1] == others | {s: was[s] for s in touched if s in was}

    @rule(side=SIDES, label=LABELS)
    def change_undo_and_redo(self, side, label):
        """Straight after a change, neither is ever refused."""
        self.enrol(side, label, None, 0)
        before, after = self.last
        for redo, expected in ((False, before), (True, after)):
            self.undo(side, redo)
            assert held(self.stores[side]) == expected

    @rule(side=SIDES)
    def back_up(self, side):
        path = self.folder / f"backup-{next(self.numbers)}.db"
        _, state = self.step(side, lambda r: r.backup(path))
        self.backups[side] = path, state, self.heard[side] | Heard(), path.read_bytes()

    @rule(side=SIDES)
    def restore(self, side):
        if side in self.backups:
            path, state, heard, _ = self.backups[side]
            _, after = self.step(side, lambda r: r.restore(path), lambda *_: True, "merge")
            now, self.heard[side] = time.time(), heard | Heard()
            lasting = {s: i for s, i in state.items() if (i[0].expires or now + 1) > now}
            assert lasting.items() <= after.items()
            assert after.keys() <= state.keys()
            assert all(heard.has_expired(state[snap][3]) for snap in state.keys() - after)

    @rule(side=SIDES, of=SIDES)
    def merge_a_backup(self, side, of):
        if of in self.backups:
            path, _, heard, written = self.backups[of]
            with Recognizer.open(path) as backup:
                backup.classes()
            self.bring_in(side, path, heard)
            assert path.read_bytes() == written

    @rule(side=SIDES, other=SIDES)
    def merge(self, side, other):
        if side != other:
            self.bring_in(side, self.stores[other].store.path, self.heard[other])

    def bring_in(self, side, path, heard):
        self.step(side, lambda _: None)
        merged, both, before = [], self.heard[side] | heard, self.last[0]

        def covers(snap, known, digest):
            now = self.stores[side].store.by_id(before[snap][3])
            twins = ((its[0].id, its[1]) for its in held(self.stores[side]).values())
            assert (now and now.id, digest) in twins or any(
                f"'{known.label or 'none of mine'}'" in note for note in merged[0].notes
            )
            return snap in both.removed or both.has_expired(before[snap][3])

        self.step(side, lambda r: merged.append(r.merge(path)), covers, "merge")
        self.heard[side] = both
        once = self.stores[side].store.path.read_bytes()
        assert self.stores[side].merge(path) == Merged()
        assert self.stores[side].store.path.read_bytes() == once

    @rule(side=SIDES)
    def reopen(self, side):
        self.stores[side].close()
        self.stores[side] = Recognizer.open(self.stores[side].store.path)

    def never_sooner(self, before, after):
        for snap, (known, *_) in before.items():
            assert (after[snap][0].expires or np.inf) >= (known.expires or np.inf)

    def converge(self):
        self.now += 1e5  # so that no expiry lies between the clocks
        for _ in range(3):
            for side in range(3):
                self.merge(side, (side + 1) % 3)
        first, *others = map(held, self.stores)
        assert all(other == first for other in others)

    @invariant()
    def the_gallery_is_that_of_the_snaps(self):
        for recognizer in self.stores:
            with recognizer.store.reading() as db:
                counts = dict(db.execute("SELECT id, snaps FROM listed"))
                members = dict(db.execute("SELECT class, members FROM clusters"))
            assert counts == {home: text.count('"') // 2 for home, text in members.items()}


TestStores = Stores.TestCase
TestStores.settings = settings(
    max_examples=int(os.environ.get("MACHINE_RUNS", 40)),
    stateful_step_count=40,
    phases=[Phase.generate],
)
