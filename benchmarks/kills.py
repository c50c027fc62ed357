"""Kill a process at random moments of enrol, forget, merge, restore and a model switch.

After each kill the store must open, hold all that was acknowledged, and hold either all or
nothing of what was under way. The clock jumps before each change.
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

from changes import KINDS, jump_clock, new_store, random_change, verified
from edge_fewshot import Recognizer


def work(store, seed):
    """Say what the store will hold, do it, and say that it is done; for ever."""
    rng, recognizer = random.Random(seed), Recognizer.open(store)
    recognizer.cache.refresh()
    while True:
        jump_clock(rng)
        kind, after, make = random_change(recognizer, rng, store.parent)
        print(json.dumps([kind, after]), flush=True)
        make()
        print(json.dumps(["between", after]), flush=True)


def killed_worker(store, journal, rng):
    """What it said until then."""
    command = [sys.executable, __file__, "--work", store, "--seed", str(rng.randrange(10**9))]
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
    return [json.loads(line) for line in said if line.endswith("\n")]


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
        held = new_store(store)
        for _ in range(given.kills):
            steps = [["between", held], *killed_worker(store, journal, rng)]
            during[steps[-1][0]] += 1
            journals += journal.exists()
            allowed = [after for _, after in steps[-1 if steps[-1][0] == "between" else -2 :]]
            held = verified(store, allowed, {c for _, after in steps for c in after["classes"]})
    if given.kills >= 100 and not during.keys() >= {*KINDS}:
        sys.exit(f"The kills missed a kind of change: {dict(during)}")
    print(
        f"{given.kills} kills, {journals} of them inside a write, and nothing lost: {dict(during)}"
    )


if __name__ == "__main__":
    main()
