"""Start two first runs at once, and cut their download or kill them at a random moment.

Then two more must both succeed, and every enrolment that was acknowledged must be in the store.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from edge_fewshot import Recognizer
from edge_fewshot.images import to_jpeg
from edge_fewshot.model.cards import DEFAULT_MODEL, cards
from edge_fewshot.model.hub import fetch
from edge_fewshot.model.synthetic import synthetic_picture
from edge_fewshot.progress import silent
from rig import COMMAND
from stand_in_hub import stand_in_hub

WEIGHTS = cards()[DEFAULT_MODEL].weights
TROUBLES = ["cut download", "killed command", "killed with its builder"]


def two_runs(folder, hub, labels):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("EDGE_FEWSHOT_")}
    environment |= {"EDGE_FEWSHOT_CACHE": str(folder / "cache"), "HF_ENDPOINT": hub.address}
    return {
        label: subprocess.Popen(
            [*COMMAND, "enrol", label, folder / "photo.jpg", "--store", folder / "store.db"],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        for label in labels
    }


def succeeded(runs, all_must=False):
    for run in runs.values():
        said = run.communicate()[1]
        if "Traceback" in said or (all_must and run.returncode):
            sys.exit(said)
    return {label for label, run in runs.items() if not run.returncode}


def one_round(folder, hub, trouble, rng, usual_s):
    (folder / "photo.jpg").write_bytes(to_jpeg(synthetic_picture(0, 200)))
    hub.cut = rng.randrange(WEIGHTS.size // 2) if trouble == "cut download" else None
    runs = two_runs(folder, hub, "ab")
    if trouble and trouble.startswith("killed"):
        time.sleep(usual_s * rng.random() ** 2)  # the download comes early, and is short
        for run in rng.sample([*runs.values()], rng.choice([1, 2])):
            with suppress(ProcessLookupError):
                (os.killpg if "builder" in trouble else os.kill)(run.pid, signal.SIGKILL)
    acknowledged = succeeded(runs)
    hub.cut = None
    acknowledged |= succeeded(two_runs(folder, hub, "cd"), all_must=True)
    with Recognizer.open(folder / "store.db") as recognizer:
        if lost := acknowledged - {known.label for known in recognizer.classes()}:
            sys.exit(f"After a {trouble}, the store lacks {lost}.")
    return 4 - len(acknowledged)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rng, stopped, usual_s = random.Random(given.seed), Counter(), None
    with stand_in_hub({WEIGHTS.repository: fetch(WEIGHTS, silent).read_bytes()}) as hub:
        for trouble in [None, *(TROUBLES * given.rounds)[: given.rounds]]:
            with tempfile.TemporaryDirectory() as folder:
                start = time.monotonic()
                stopped[trouble] += one_round(Path(folder), hub, trouble, rng, usual_s)
                usual_s = usual_s or time.monotonic() - start
    if stopped.pop(None):
        sys.exit("One of two undisturbed first runs failed.")
    print(f"{given.rounds} rounds, and nothing lost. Runs that were stopped: {dict(stopped)}")


if __name__ == "__main__":
    main()
