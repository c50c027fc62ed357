"""Random changes to a store, each with what the store must hold after it."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from edge_fewshot import Recognizer
from edge_fewshot.model.synthetic import synthetic_picture

KINDS = ["enrol", "forget", "merge", "restore", "switch"]
_MODELS = ["resnet18", "mobilenetv3"]
_SNAPS, _MOST_CLASSES = 2, 4
_REAL_TIME = time.time


class Change(NamedTuple):
    kind: str
    after: dict
    make: Callable[[], object]


def state(recognizer):
    classes = {known.label: known.snaps for known in recognizer.classes()}
    return {"model": recognizer.cache.model, "classes": classes}


def new_store(path):
    """Returns its state. Both models are built by then."""
    with Recognizer.open(path) as recognizer:
        for model in reversed(_MODELS):
            recognizer.switch(model)
        return state(recognizer)


def jump_clock(rng):
    """To 1970, as a Pi without a saved time, or years either way, or back to the truth."""
    offset = rng.choice([0, 1e4 - _REAL_TIME(), rng.uniform(-3e8, 3e8)])
    time.time = lambda: _REAL_TIME() + offset


def random_change(recognizer, rng, scratch):
    after, label = state(recognizer), f"class {rng.randrange(10**9):09}"
    classes = after["classes"]
    pictures = [synthetic_picture(rng.randrange(10**9), 64) for _ in range(_SNAPS)]
    kind = rng.choice(KINDS) if classes else "enrol"
    if kind == "forget" or len(classes) >= _MOST_CLASSES:
        label = rng.choice(sorted(classes))
        del classes[label]
        return Change("forget", after, partial(recognizer.forget, label))
    if kind == "switch":
        after["model"] = _MODELS[1 - _MODELS.index(after["model"])]
        return Change(kind, after, partial(recognizer.switch, after["model"]))
    classes[label] = _SNAPS
    if kind == "enrol":
        return Change(kind, after, partial(recognizer.enrol, label, pictures))
    for leftover in scratch.glob("other.db*"):
        leftover.unlink()
    with Recognizer.open(scratch / "other.db") as other:
        other.enrol(label, pictures)
        if kind == "restore":
            after = state(other)
    return Change(kind, after, partial(getattr(recognizer, kind), scratch / "other.db"))


def verified(path, allowed, ever):
    """Open the store afresh and return its state, or exit. `ever` has the labels used so far."""
    with Recognizer.open(path) as recognizer:
        held = state(recognizer)
        # A journal that a kill left half made stays until the next write.
        recognizer.store.set("checked", str(time.monotonic()))
        recognizer.store.check()
        if held not in allowed:
            sys.exit(f"The store holds {held}, and should hold one of {allowed}.")
        if len(recognizer.cache.refresh().gallery.classes) != len(held["classes"]):
            sys.exit("A class has lost its prototypes.")
    written = b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    if traces := [label for label in ever - {*held["classes"]} if label.encode() in written]:
        sys.exit(f"The store has traces of {traces}.")
    return held
