"""Devices that sync under random changes, kills, partitions, wrong clocks and broker restarts.

They must end with the same classes and answers. No snap that was acknowledged may be gone unless a
user removed it, none that a user erased may be left, and the broker must hold no other picture.
"""

import argparse
import logging
import multiprocessing
import random
import tempfile
import time
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

from edge_fewshot import Recognizer
from edge_fewshot.errors import InputError
from edge_fewshot.images import Picture
from edge_fewshot.model.synthetic import synthetic_picture
from edge_fewshot.store.editing import editing
from edge_fewshot.sync.link import Group, Link
from edge_fewshot.sync.records import digest_of, records_of
from edge_fewshot.sync.sealing import Seal
from edge_fewshot.sync.syncing import Sync
from network import Mosquitto, Wire

KEY = "five words that nobody guesses"
_CLOCKS_S = (0, 0, 900, -900, -3 * 86_400, -400 * 86_400)
_CHANGES = ("enrol",) * 4 + ("correct", "rename", "rename", "join", "details", "expire", "forget")


def _change(recognizer, kind, seed, tell):
    rng, store = random.Random(seed), recognizer.store
    label, other = (f"class {rng.randrange(12)}" for _ in range(2))
    label = label if kind == "enrol" else rng.choice([c.label for c in store.classes()] or [label])
    if kind in ("enrol", "correct"):
        teach = recognizer.enrol if kind == "enrol" else lambda a, b: recognizer.correct(b, a)
        return teach(label, [Picture(synthetic_picture(seed, 96))]).snap_ids
    if kind == "forget":
        with editing(store, "forget", "benchmark") as edit:
            known = store.get(label)
            edit.forget(known.id)
            tell(("may erase", covered := [*edit.facts.erased]))
        return covered
    {
        "rename": lambda: recognizer.rename(label, other),
        "join": lambda: recognizer.join(label, other),
        "details": lambda: recognizer.set_details(label, {rng.choice("ab"): str(seed)}),
        "expire": lambda: recognizer.expire(label, rng.choice([None, timedelta(days=3650)])),
    }[kind]()
    return ()


def _device(path, address, clock_s, pipe):
    time.time = lambda now=time.time: now() + clock_s
    logging.disable(logging.WARNING)
    with Recognizer.open(path, threads=1) as recognizer:
        sync = Sync(recognizer.cache, Group.parse(address), KEY, path.stem)
        while True:
            kind, seed = pipe.recv()
            if kind == "digest":
                answer = not sync.status.behind and digest_of(records_of(recognizer.store))
            elif kind == "result":
                asked = (recognizer.classify(synthetic_picture(n, 96))[0] for n in seed)
                answers = [(match.label, match.nearest, match.similarity) for match in asked]
                answer = recognizer.classes(), sorted(recognizer.store.snap_ids()), answers
            else:
                answer = None
                with suppress(InputError):
                    answer = _change(recognizer, kind, seed, pipe.send)
            pipe.send(("done", answer))


class Device:
    def __init__(self, path, broker, may_be_gone):
        self._path, self.wire, self._may_be_gone = path, Wire(broker.port), may_be_gone
        self._process = None

    def restart(self, clock_s):
        self.close()
        spawn = multiprocessing.get_context("spawn")
        self._pipe, its = spawn.Pipe()
        arguments = self._path, self.wire.address, clock_s, its
        self._process = spawn.Process(target=_device, args=arguments, daemon=True)
        self._process.start()

    def ask(self, kind, seed=0, patience_s=120):
        """None if it was refused, or took too long."""
        self._pipe.send((kind, seed))
        return self._answer(patience_s)

    def _answer(self, patience_s):
        with suppress(EOFError, ConnectionError):
            while self._pipe.poll(patience_s):
                said, value = self._pipe.recv()
                if said == "done":
                    return value
                self._may_be_gone.update(value)
        return None

    def close(self):
        if self._process:
            self._process.kill()
            self._process.join()
            self._answer(0)


def pictures_on(address):
    with closing(Link(Group.parse(address), Seal(KEY, "default", False), print)) as link:
        link.follow("picture")
        return sum(message.kind == "picture" for message in link.messages())


def _converged(devices, seconds=180):
    deadline = time.monotonic() + seconds
    while len(digests := {device.ask("digest") for device in devices}) > 1 or not all(digests):
        assert time.monotonic() < deadline, f"they do not converge: {digests}"
        time.sleep(0.3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=float, default=0.25, help="for each change")
    given = parser.parse_args()
    rng, faults = random.Random(given.seed), dict.fromkeys(("kills", "partitions", "restarts"), 0)
    taught, may_be_gone, erased, seeds = set(), set(), set(), []
    with tempfile.TemporaryDirectory() as folder, closing(Mosquitto()) as broker:
        devices = [Device(Path(folder, f"{n}.db"), broker, may_be_gone) for n in range(5)]
        for device in devices:
            device.restart(rng.choice(_CLOCKS_S))
        for step in range(given.changes):
            device, kind = rng.choice(devices), rng.choice(_CHANGES)
            fault = rng.random() < given.faults and rng.choice([*faults, "kills", "partitions"])
            seed = 10_000 * (given.seed + 1) + step
            seeds += [seed] * (kind == "enrol")
            done = device.ask(kind, seed, rng.uniform(0, 0.6) if fault == "kills" else 120)
            (erased if kind == "forget" else taught).update(done or ())
            if fault == "kills":
                device.restart(rng.choice(_CLOCKS_S))
            elif fault == "partitions":
                for each in devices:
                    each.wire.set_cut(rng.random() < 0.35)
            elif fault == "restarts":
                broker.close()
                broker.start()
            faults |= {fault: faults[fault] + 1} if fault else {}
        start = time.monotonic()
        for device in devices:
            device.wire.set_cut(False)
        _converged(devices)
        taken_s = time.monotonic() - start
        (classes, snaps, answers), *others = (d.ask("result", seeds[-20:]) for d in devices)
        assert all(other == (classes, snaps, answers) for other in others), "they differ"
        assert not taught - may_be_gone - {*snaps}, "an acknowledged snap is lost"
        assert not erased & {*snaps}, "a forgotten snap is back"
        assert (kept := pictures_on(broker.address)) == len(snaps), f"{kept} for {len(snaps)} snaps"
        for device in devices:
            device.close()
    print(
        f"{given.changes} changes on 5 devices, with {faults}: all have the same {len(classes)} "
        f"classes, {len(snaps)} snaps and answers, {taken_s:.1f} s after the last. {len(taught)} "
        f"snaps were acknowledged, and {len(taught & erased)} of them forgotten."
    )


if __name__ == "__main__":
    main()
