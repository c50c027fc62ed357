"""Enrol, forget, merge, restore and switch on a disk that is full, or becomes so in the middle.

A change must either succeed, or be refused with a message and change nothing. The disk is a real
one, in memory, that only this process sees; that needs Linux and `unshare`.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from changes import new_store, random_change, verified
from edge_fewshot import EdgeFewshotError, Recognizer

_MOUNT = 'mount -t tmpfs -o size=40m none "$0" && SQLITE_TMPDIR="$0" exec "$@"'


def try_changes(disk, scratch, count, rng):
    store, ballast, outcomes = disk / "store.db", disk / "ballast", Counter()
    held = new_store(store)
    for _ in range(count):
        with Recognizer.open(store) as recognizer:
            kind, after, make = random_change(recognizer, rng, scratch)
            # From no room to enough, with as many tries in each order of magnitude.
            room = rng.choice([0, int(10 ** rng.uniform(4, 7.3)), int(10 ** rng.uniform(6, 7.3))])
            with ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, max(1, shutil.disk_usage(disk).free - room))
            try:
                make()
                outcome, expected = "done", after
            except EdgeFewshotError as error:
                if "space" not in str(error):
                    sys.exit(f"The message does not name the cause: {error}")
                outcome, expected = "refused", held
        Recognizer.open(store).close()  # while the disk is still full
        ballast.unlink()
        held = verified(store, [expected], {*held["classes"], *after["classes"]})
        outcomes[f"{kind} {outcome}"] += 1
    if len({key.split()[1] for key in outcomes}) < 2:
        sys.exit(f"The disk was always full, or never: {dict(outcomes)}")
    print(f"{count} changes, and nothing lost: {dict(sorted(outcomes.items()))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--disk", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.disk:
            try_changes(given.disk, Path(scratch), given.changes, random.Random(given.seed))
            return
        inner = [sys.executable, *sys.argv, "--disk", scratch]
        sys.exit(subprocess.call(["unshare", "-rm", "sh", "-c", _MOUNT, scratch, *inner]))


if __name__ == "__main__":
    main()
