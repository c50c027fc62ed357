"""What the benchmarks share: inputs that they draw themselves, and ways of measuring."""

import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import numpy as np
import requests

from edge_fewshot import Recognizer
from edge_fewshot.camera.demo import FPS, demo_frame
from edge_fewshot.enrolment.sources import new_snap
from edge_fewshot.gallery.records import NewSnap
from edge_fewshot.images import Picture, unit
from edge_fewshot.model.synthetic import synthetic_picture
from edge_fewshot.store.editing import editing

COMMAND = [sys.executable, "-m", "edge_fewshot"]
SNAPS = 3

# An installed package has its bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def snaps_of(seed, count=SNAPS):
    """Turned too far from each other to count as near-duplicates."""
    picture = synthetic_picture(10_000 + seed, 256)
    turns = (cv2.getRotationMatrix2D((128, 128), 35 * n, 1.1) for n in range(count))
    return [cv2.warpAffine(picture, t, (256, 256), borderMode=cv2.BORDER_REFLECT) for t in turns]


def grow(recognizer, classes):
    """Fill a store up to this many classes.

    Embedding 10,000 classes would take most of the run. So the vectors of all but the first
    hundred are blends of those hundred's, stored in full through the ordinary path.
    """
    pipeline, rng = recognizer.cache.pipeline(), np.random.default_rng(classes)
    real = [[new_snap(pipeline, Picture(p)) for p in snaps_of(n)] for n in range(min(classes, 100))]
    with recognizer.store.writing():
        for number in range(len(recognizer.classes()), classes):
            snaps = real[number % 100]
            if number >= 100:
                other, share = real[rng.integers(100)], rng.uniform(0.3, 0.7)
                pairs = zip(snaps, other, strict=True)
                snaps = [
                    NewSnap(a.picture, unit(share * a.views + (1 - share) * b.views))
                    for a, b in pairs
                ]
            with editing(recognizer.store, "enrol", "benchmark") as edit:
                edit.add(edit.new_class(f"class {number}"), snaps)
    recognizer.cache.refresh()


def make_store(path, classes, threads):
    recognizer = Recognizer.open(path, threads=threads)
    grow(recognizer, classes)
    return recognizer


def demo_video(path, size, seconds, empty=False):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, size)
    for step in range(seconds * FPS):
        writer.write(cv2.resize(demo_frame((step % FPS if empty else step) / FPS), size))
    writer.release()
    return path


def once(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def seconds(action, times):
    """The median of several goes, after one to warm up."""
    action()
    return statistics.median(once(action) for _ in range(times))


def in_turns(actions, turns, times):
    """`seconds` for each action by its name. They take turns, so a busy spell slows them alike."""
    taken = {name: [] for name in actions}
    for _ in range(turns):
        for name, action in actions.items():
            taken[name].append(seconds(action, times))
            time.sleep(0.1)  # some runtimes' threads go on spinning
    return {name: statistics.median(each) for name, each in taken.items()}


def ms(taken):
    return f"{1000 * taken:.1f} ms" if taken < 0.1 else f"{1000 * taken:,.0f} ms"


def cost(*command):
    """A command's CPU seconds and its peak memory in MiB.

    A small go-between starts it, because a process inherits the peak of the one that forks it.
    """
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", script, *map(str, command)], stdin=subprocess.DEVNULL
    )
    cpu_s, peak = map(float, said.split())
    return cpu_s, peak / (2**20 if sys.platform == "darwin" else 2**10)


def quietly(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        sys.exit(done.stderr.decode())


@contextmanager
def service(*arguments):
    """`run --web` in a process of its own: a function that sends it a request, and the process."""
    command = [*COMMAND, "run", "--headless", "--web", "0", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process, requests.Session() as client:

        def ask(method, path, **more):
            answer = client.request(method, link[1] + path, **more)
            answer.raise_for_status()
            return answer

        try:
            said = ""
            while not (link := re.search(r"(http://\S+)/\?token=(\S+)", said)):
                said += process.stderr.readline() or sys.exit(said)
            client.headers["Authorization"], client.trust_env = f"Bearer {link[2]}", False
            yield ask, process
        finally:
            process.terminate()


def table(title, head, rows):
    print(f"\n### {title}\n", f"| {' | '.join(head)} |", "|---" * len(head) + "|", sep=os.linesep)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
