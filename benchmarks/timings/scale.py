"""Each feature through each interface, as the store grows."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from edge_fewshot import Camera, Recognizer
from edge_fewshot.evaluation.attention import attention
from edge_fewshot.live.loop import Live
from rig import COMMAND, make_store, ms, once, quietly, seconds, service, snaps_of, table


def by_classes(bench):
    columns = [_at(bench, classes) for classes in bench.classes]
    rows = [(name, *(ms(column[name]) for column in columns)) for name in columns[0]]
    table("By the number of classes", ["", *(f"{n:,}" for n in bench.classes)], rows)


def _at(bench, classes):
    store = bench.folder / f"scale-{classes}.db"
    with make_store(store, classes, bench.threads) as ours:
        found = {"Library": _library(bench, ours), "Keys": _keys(ours), "Map": _attention(ours)}
    found |= {"Command": _commands(bench, store), "HTTP": _http(bench, store)}
    store.unlink()
    return {f"{way}: {name}": taken for way in found for name, taken in found[way].items()}


def _library(bench, ours):
    names, snaps = (f"new {n}" for n in itertools.count()), snaps_of(999, 5)
    other, copy = bench.folder / "other.db", bench.folder / "copy.db"
    with Recognizer.open(other, threads=bench.threads) as another:
        another.enrol("from afar", snaps_of(998))

    def until_in_use(change, *arguments):
        return once(lambda: (change(*arguments), ours.classify(bench.frame)))

    found = {
        "classify a frame": seconds(lambda: ours.classify(bench.frame), 100),
        "classify 12 megapixels": seconds(lambda: ours.classify(bench.large), 5),
        "enrol 5 photos": seconds(lambda: ours.enrol(next(names), snaps), 3),
        "correct a photo": until_in_use(ours.correct, bench.frame, "new 1"),
        "rename": until_in_use(ours.rename, "new 1", "newer"),
        "forget": until_in_use(ours.forget, "newer"),
        "merge one class in": until_in_use(ours.merge, other),
        "back up": once(lambda: ours.backup(copy)),
    }
    other.unlink()
    copy.unlink()
    return found


def _keys(recognizer):
    """From the last snap of an enrolment at the camera until it is saved and in use."""
    with Camera("demo") as camera:
        live, steps, saving = Live(recognizer, camera), [], []

        def step(frame):
            steps.append(time.perf_counter())
            if live.status.message == "Saving…":
                saving.append(steps[-1])
            elif saving:
                live.stop()
            elif frame.time_s > 1.9:
                live.enrol("by key")

        live.on_frame.append(step)
        live.run()
    gap = max(later - earlier for earlier, later in itertools.pairwise(steps[5:]))
    return {"last snap to usable": steps[-1] - saving[0], "longest wait for a frame": gap}


def _attention(recognizer):
    """Judging every class while the camera runs."""
    with Camera("demo") as camera, ThreadPoolExecutor(1) as beside:
        live, steps = Live(recognizer, camera), []
        live.on_frame.append(lambda _: steps.append(time.perf_counter()))
        beside.submit(live.run)
        time.sleep(2)
        strangers, first = recognizer.cache.pipeline().embedder.strangers, len(steps) - 1
        taken = once(lambda: attention(recognizer.store, strangers, recognizer.strictness))
        live.stop()
    gap = max(later - earlier for earlier, later in itertools.pairwise(steps[first:]))
    return {"judge every class": taken, "longest wait for a frame": gap}


def _commands(bench, store):
    def timed(*arguments):
        return once(lambda: quietly(*COMMAND, *arguments))

    options = bench.options(store)
    return {
        "enrol a photo": timed("enrol", "typed", bench.small, *options),
        "classify a photo": timed("classify", bench.small, *options),
        "list": timed("list", "--store", store),
        "rename": timed("rename", "typed", "retyped", "--store", store),
        "forget": timed("forget", "retyped", "--store", store),
    }


def _http(bench, store):
    photo = bench.small.read_bytes()
    with service("--no-camera", *bench.options(store)) as (ask, _):

        def timed(method, path, **more):
            return once(lambda: ask(method, f"/api/{path}", **more))

        return {
            "classify a photo": seconds(lambda: ask("POST", "/api/classify", data=photo), 30),
            "a page of the gallery": seconds(lambda: ask("GET", "/api/classes?limit=24"), 5),
            "enrol a photo": timed("POST", "enrol", data={"label": "a"}, files={"photos": photo}),
            "rename": timed("PATCH", "classes?label=a", json={"label": "b"}),
            "forget": timed("DELETE", "classes?label=b"),
        }
