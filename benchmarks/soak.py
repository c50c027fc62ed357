"""Run the live loop through many frames, with enrolments, deletions, viewers and camera drops.

Fails if memory, threads or open files have grown between the second tenth and the last.
"""

import argparse
import itertools
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import cv2
import psutil
import requests

from edge_fewshot import Camera, Recognizer
from edge_fewshot.camera.demo import FPS, demo_frame
from edge_fewshot.camera.sources import Source
from edge_fewshot.errors import CameraError
from edge_fewshot.images import resized
from edge_fewshot.live.loop import Live
from edge_fewshot.outputs.history import History
from edge_fewshot.web import Console

_LOOP, _DROP_EVERY, _CHANGE_EVERY = 28 * FPS, 5000, 2100
_MOST_GROWTH = {"MiB": 12, "threads": 3, "files": 3}


class HurriedCamera(Camera):
    """The real capture thread and retries, on a clock that moves one frame for each one taken."""

    def __init__(self):
        self.count, self._taken = 0, threading.Semaphore()
        self._pictures = [resized(demo_frame(step / FPS), 320, 240) for step in range(_LOOP)]
        with patch(
            "edge_fewshot.camera.camera.parse_source", lambda *_: Source("soak", self._feed)
        ):
            super().__init__(wait=True)

    def _now(self):
        return self.count / FPS

    def _feed(self):
        for step in itertools.count(1):
            self._taken.acquire(timeout=1)
            if step == _DROP_EVERY:
                raise CameraError("Unplugged.")
            self.count += 1
            yield self._pictures[self.count % _LOOP], 0

    def __iter__(self):
        for frame in super().__iter__():
            self._taken.release()
            yield frame


def use(console, camera, live):
    """What people do at the console, again and again."""
    client = requests.Session()
    client.headers["Authorization"], api = f"Bearer {console.token}", f"{console.address}/api"
    for turn in itertools.count():
        while camera.count < turn * _CHANGE_EVERY:
            if live.stopped.wait(0.05):
                return
        live.enrol(f"class {turn}")
        for path in ("picture", "status", "events"):
            with client.get(f"{api}/{path}", stream=True) as stream:
                stream.raw.read(10)
        client.get(f"{api}/review").raise_for_status()
        for known in live.status.classes[:-2]:
            client.delete(f"{api}/classes", params={"label": known.label})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500_000)
    total, process, samples, events = parser.parse_args().frames, psutil.Process(), [], {}
    cv2.setNumThreads(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        Recognizer.open(Path(folder, "store.db"), threads=1) as recognizer,
        HurriedCamera() as camera,
    ):
        live = Live(recognizer, camera)

        def sample(_):
            if camera.count % 200 == 0:
                memory = process.memory_info().rss / 2**20
                samples.append(
                    {"MiB": memory, "threads": process.num_threads(), "files": process.num_fds()}
                )
            if camera.count >= total:
                live.stop()

        live.on_frame.append(sample)
        live.on_event.append(
            lambda event: events.update({event.kind: events.get(event.kind, 0) + 1})
        )
        with closing(History(live)), closing(Console(live, "0")) as console:
            threading.Thread(target=use, args=(console, camera, live), daemon=True).start()
            live.run()
    print(f"{camera.count:,} frames: {events}")
    tenth, grown = len(samples) // 10, False
    for name, most in _MOST_GROWTH.items():
        early, late = (
            sum(s[name] for s in part) / tenth
            for part in (samples[tenth : 2 * tenth], samples[-tenth:])
        )
        print(f"{name}: {early:.1f} in the second tenth, {late:.1f} in the last")
        grown |= late - early > most
    sys.exit(grown)


if __name__ == "__main__":
    main()
