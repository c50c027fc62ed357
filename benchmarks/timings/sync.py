"""What sync takes in time, traffic and memory, through a real broker on this computer."""

import itertools
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing

import psutil

from edge_fewshot import Camera, Recognizer
from edge_fewshot.live.loop import Live
from edge_fewshot.sync.link import Group
from edge_fewshot.sync.syncing import Sync
from network import Mosquitto, Wire
from rig import make_store, ms, once, snaps_of, table

_KEY = "five words that nobody guesses"


def _until(condition):
    while not condition():
        time.sleep(0.02)


def _syncing(stack, recognizer, address):
    sync = Sync(recognizer.cache, Group.parse(address), _KEY, recognizer.store.path.stem)
    return stack.enter_context(closing(sync))


def _quiet(syncs):
    _until(
        lambda: not any(s.status.behind or any(d.behind for d in s.status.devices) for s in syncs)
    )


def _join(path, address, classes, threads):
    """In a process of its own, with a camera running."""
    with (
        Recognizer.open(path, threads=threads) as new,
        Camera("demo") as camera,
        ExitStack() as stack,
    ):
        live, steps, memory = Live(new, camera), [], []
        live.on_frame.append(lambda _: steps.append(time.perf_counter()))
        live.on_frame.append(lambda _: memory.append(psutil.Process().memory_info().rss / 2**20))
        (loop := threading.Thread(target=live.run)).start()
        _until(lambda: len(steps) > 30)
        _syncing(stack, new, address)
        taken = once(lambda: _until(lambda: len(live.status.classes) == classes))
        live.stop()
        loop.join()
    return taken, max(b - a for a, b in itertools.pairwise(steps[29:])), memory[29], max(memory)


def by_classes(bench):
    columns = [_with_classes(bench, classes) for classes in (10, 1000)]
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    table("Sync, by the number of classes", ["", "10", "1,000"], rows)


def _with_classes(bench, classes):
    with closing(Mosquitto()) as broker, ExitStack() as stack:
        old = stack.enter_context(
            make_store(bench.folder / f"old-{classes}.db", classes, bench.threads)
        )
        wire, path = Wire(broker.port), bench.folder / f"new-{classes}.db"
        syncs = [_syncing(stack, old, broker.address)]
        filling = once(lambda: _quiet(syncs))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            joined = process.submit(_join, path, wire.address, classes, bench.threads).result()
        traffic, held = wire.carried, psutil.Process(broker.process.pid).memory_info().rss
        new = stack.enter_context(Recognizer.open(path, threads=bench.threads))
        new.cache.refresh()
        syncs.append(_syncing(stack, new, wire.address))
        again, rejoining = once(lambda: _quiet(syncs)), wire.carried
        snaps = snaps_of(5000, 5)
        threading.Thread(target=old.enrol, args=("one more", snaps)).start()
        _until(lambda: old.store.find("one more"))
        stored = once(lambda: _until(lambda: new.store.find("one more")))
        named = once(lambda: _until(lambda: new.classify(snaps[0])[0].nearest == "one more"))
        _quiet(syncs)
        return {
            "Filling an empty broker": ms(filling),
            "The broker's memory": f"{held / 2**20:.0f} MiB",
            "A new device, until it names them all": ms(joined[0]),
            "Its traffic": f"{traffic / 1e6:.1f} MB",
            "Its longest wait for a frame": ms(joined[1]),
            "Its memory before, and at most": f"{joined[2]:.0f} and {joined[3]:.0f} MiB",
            "Connecting again": f"{ms(again)}, {(rejoining - traffic) / 1e3:,.0f} kB",
            "One more class, from saved on one device to saved on the other": ms(stored),
            "From saved on one to named on the other": ms(stored + named),
            "That class's traffic, with five snaps": f"{(wire.carried - rejoining) / 1e3:.0f} kB",
        }


def twenty(bench):
    """They share this computer's cores, and one process."""
    with closing(Mosquitto()) as broker, ExitStack() as stack:
        wire, first = Wire(broker.port), make_store(bench.folder / "device-0.db", 100, 1)
        others = (Recognizer.open(bench.folder / f"device-{n}.db", threads=1) for n in range(1, 20))
        devices = [*map(stack.enter_context, (first, *others))]
        syncs = [_syncing(stack, device, wire.address) for device in devices]
        rows = []

        def spread(name, change, done):
            before = wire.carried
            change()
            taken = once(lambda: _until(lambda: all(map(done, devices))))
            _quiet(syncs)
            rows.append((name, ms(taken), f"{(wire.carried - before) / 20e3:,.0f} kB"))

        def enrol():
            threading.Thread(target=first.enrol, args=("new", snaps_of(5000, 5))).start()
            _until(lambda: first.store.find("new"))

        spread("19 join 100 classes", lambda: None, lambda d: len(d.store.classes()) == 100)
        spread("An enrolment", enrol, lambda d: d.store.find("new"))
        spread(
            "A rename", lambda: devices[7].rename("new", "newer"), lambda d: d.store.find("newer")
        )
        spread("A forget", lambda: devices[3].forget("newer"), lambda d: not d.store.find("newer"))
        spread("30 idle seconds", lambda: time.sleep(30), lambda _: True)
        table("20 devices", ["", "Until every store has it", "Traffic a device"], rows)
