"""What watching costs, and what its viewers add."""

import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import cv2
import psutil
import requests

import baselines
from edge_fewshot import Recognizer
from edge_fewshot.camera.recording import recording_feed
from rig import COMMAND, cost, demo_video, service, table

_SIZES = {"480p": (640, 480), "1080p": (1920, 1080)}
_BASELINE_FRAMES = 300


def watching(bench):
    cases = [
        (f"Demo, {name}", demo_video(bench.folder / f"{name}.mp4", size, 56), bench.store)
        for name, size in _SIZES.items()
    ]
    cases += [(Path(clip).parent.name or clip, clip, store) for clip, store in bench.scenes]
    rows, beyond = [], []
    for name, clip, store in cases:
        ours, peak = cost(*COMMAND, "run", "--source", clip, *bench.options(store))
        plain = _on_every_frame(clip, _baseline(bench, store))
        decoding = _decoding(clip)
        beyond.append(ours - decoding)
        seconds = (f"{taken:.1f} s" for taken in (ours, decoding, plain))
        rows.append((name, *seconds, f"1/{plain / ours:.1f}", f"{peak:.0f} MiB"))
    head = ["Video", "Ours", "Decoding alone", "Every frame", "Share", "Our peak memory"]
    table("CPU seconds over a video", head, rows)
    print(f"\nBeyond decoding, 1080p takes {beyond[1] / beyond[0]:.2f}× the CPU of 480p.")
    _empty_scene(bench)


def _decoding(clip):
    start = time.process_time()
    for _ in recording_feed(Path(clip)):
        pass
    return time.process_time() - start


def _baseline(bench, store):
    with Recognizer.open(store) as recognizer:
        if recognizer.cache.model == "faces":
            return baselines.faces_on_every_frame(bench.threads)
    return baselines.answering(baselines.onnx_runtime(bench.plain, bench.threads))


def _on_every_frame(clip, answer):
    """The CPU time of the first frames, scaled up to them all."""
    capture, start = cv2.VideoCapture(str(clip)), time.process_time()
    count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    sampled = min(int(count), _BASELINE_FRAMES)
    for _ in range(sampled):
        answer(capture.read()[1])
    return (time.process_time() - start) * count / sampled


def _empty_scene(bench):
    empty = demo_video(bench.folder / "empty.mp4", _SIZES["480p"], 20, empty=True)
    command = [*COMMAND, "run", "--source", empty, "--realtime", *bench.options()]
    with psutil.Popen([*map(str, command)], stdin=subprocess.DEVNULL) as process:
        time.sleep(4)
        process.cpu_percent()
        time.sleep(8)
        print(f"\nAn empty scene at real-time pace: {process.cpu_percent():.1f}% of one core.")
        process.terminate()


def viewers(bench):
    with service("--source", "demo", *bench.options()) as (ask, process):
        alone = _frames_a_second(ask)
        readers = [threading.Thread(target=_view, args=(ask,)) for _ in range(5)]
        for reader in readers:
            reader.start()
        watched, memory = _frames_a_second(ask), psutil.Process(process.pid).memory_info
        before = memory().rss
        time.sleep(14)
        print(
            f"\nFive viewers: {watched:.1f} frames a second against {alone:.1f} "
            f"with none; memory changed by {(memory().rss - before) / 2**20:+.1f} MiB in 14 s."
        )
        process.terminate()
        for reader in readers:
            reader.join()


def _frames_a_second(ask):
    def count():
        lines = ask("GET", "/metrics").text.splitlines()
        return next(float(s.split()[1]) for s in lines if s.startswith("edge_fewshot_frames_total"))

    before = count()
    time.sleep(7)
    return (count() - before) / 7


def _view(ask):
    """As the Live page does, until the service ends."""
    after = None
    with suppress(requests.RequestException):
        while True:
            after = ask("GET", "/api/picture", params={"after": after}).headers["X-Time"]
            ask("GET", "/api/status")
