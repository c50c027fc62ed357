"""Kill a process at random moments of enrol, forget, merge and a model switch.

After each kill the store must open, hold all that was acknowledged, and hold either all or
nothing of what was under way.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from edge_fewshot import Recognizer
from edge_fewshot.model.drawn import drawn_picture

MODELS = ["resnet18", "mobilenetv3"]
SNAPS = 2


def state(recognizer):
    classes = {known.label: known.snaps for known in recognizer.classes()}
    return {"model": recognizer.memory.model, "classes": classes}


def work(folder, seed):
    """Say what the store will hold, do it, and say that it is done; for ever."""
    rng = random.Random(seed)
    recognizer = Recognizer.open(folder / "store.db")
    recognizer.memory.refresh()
    while True:
        after, label = state(recognizer), f"class {rng.randrange(10**9)}"
        pictures = [drawn_picture(rng.randrange(10**9), 64) for _ in range(SNAPS)]
        kind = rng.choice(["enrol", "forget", "merge", "switch"] if after["classes"] else ["enrol"])
        kind = "forget" if len(after["classes"]) > 3 else kind
        if kind == "forget":
            label = rng.choice(sorted(after["classes"]))
            del after["classes"][label]
        elif kind == "switch":
            after["model"] = MODELS[1 - MODELS.index(after["model"])]
        else:
            after["classes"][label] = SNAPS
        if kind == "merge":
            for leftover in folder.glob("other.db*"):
                leftover.unlink()
            with Recognizer.open(folder / "other.db") as other:
                other.enrol(label, pictures)
        print(json.dumps([kind, after]), flush=True)
        arguments = {
            "enrol": (label, pictures),
            "forget": (label,),
            "merge": (folder / "other.db",),
            "switch": (after["model"],),
        }
        getattr(recognizer, kind)(*arguments[kind])
        print(json.dumps(["between", after]), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.work:
        work(given.work, given.seed)
    rng, during, journals = random.Random(given.seed), Counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        store, journal = Path(scratch, "store.db"), Path(scratch, "store.db-journal")
        with Recognizer.open(store) as recognizer:
            for model in reversed(MODELS):  # so that both are built
                recognizer.switch(model)
            held = state(recognizer)
        for _ in range(given.kills):
            command = [
                sys.executable,
                __file__,
                "--work",
                scratch,
                "--seed",
                str(rng.randrange(10**9)),
            ]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
                said = [worker.stdout.readline()]
                time.sleep(rng.uniform(0, 0.35))
                # Writing is a small part of the time, so every other kill waits for a write.
                deadline = time.monotonic() + rng.choice([0, 2])
                while time.monotonic() < deadline and not journal.exists():
                    time.sleep(0.0002)
                time.sleep(rng.uniform(0, 0.004))
                worker.kill()
                said += worker.stdout.readlines()
            if worker.returncode != -signal.SIGKILL:
                sys.exit("The worker failed by itself.")
            steps = [["between", held], *map(json.loads, said)]
            during[steps[-1][0]] += 1
            journals += journal.exists()
            allowed = [after for _, after in steps[-1 if steps[-1][0] == "between" else -2 :]]
            with Recognizer.open(store) as recognizer:
                held = state(recognizer)
                # A journal that a kill left half made stays until the next write.
                recognizer.store.set("checked", str(sum(during.values())))
                if held not in allowed:
                    sys.exit(f"The store holds {held}, and should hold one of {allowed}.")
                if len(recognizer.memory.refresh().gallery.classes) != len(held["classes"]):
                    sys.exit("A class has lost its prototypes.")
    if given.kills >= 100 and len(during.keys() - {"between"}) < 4:
        sys.exit(f"The kills missed a kind of change: {dict(during)}")
    print(
        f"{given.kills} kills, {journals} of them inside a write, and nothing lost: {dict(during)}"
    )


if __name__ == "__main__":
    main()
