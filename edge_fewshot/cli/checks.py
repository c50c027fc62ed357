"""What the doctor command looks at."""

import platform
import shutil
import stat
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from ..broker import Broker
from ..camera import Frame
from ..camera.demo import demo_frame
from ..camera.picam import has_picam
from ..camera.webcam import webcam_numbers
from ..errors import EdgeFewshotError
from ..files import store_path
from ..images import Picture
from ..labels import counted
from ..model.backbone import Backbone
from ..model.cpu import default_threads, this_cpu
from ..pins import claimed
from ..recognizer import Recognizer
from ..times import local
from ..watch import camera_name
from .options import open_recognizer
from .printing import harmless
from .session import open_camera
from .validation import Given, check_settings

_LEAST_FREE_MB = 200
# A picture whose mean level is below this is black.
_TOO_DARK = 12
# The model is timed this many times, unless that takes longer than `_LONGEST_TIMING_S`.
_MOST_TIMINGS = 30
_LONGEST_TIMING_S = 3
# Enough frames to tell the camera's rate.
_FRAMES_TIMED = 10


def checks(given: Given) -> Iterator[tuple[str, bool, str]]:
    """Each part's name, whether it is sound, and what was found. Nothing is created."""
    steps: dict[str, Callable[[Given], str]] = {
        "device": _device,
        "settings": _settings,
        "store": _store,
        "model": _model,
        "camera": _camera,
        "broker": _broker,
        "sync": _sync,
        "pins": _pins,
    }
    for name, check in steps.items():
        try:
            yield name, True, check(given)
        except EdgeFewshotError as error:
            yield name, False, str(error)


def _settings(given: Given) -> str:
    check_settings(given)
    return (
        f"{given['config']} has no mistakes." if given["config"] else "There is no settings file."
    )


def _device(given: Given) -> str:
    if time.time() < Path(__file__).stat().st_mtime - 86_400:
        raise EdgeFewshotError(
            f"The clock says {datetime.now():%Y-%m-%d}, before this program was installed. Set "
            "it, or expiry and history will be wrong."
        )
    threads = counted(given["threads"] or default_threads(), "thread")
    return f"{platform.system()}, {this_cpu()}, Python {platform.python_version()}, {threads}."


def _store(given: Given) -> str:
    path = store_path(given["store"])
    free_mb = shutil.disk_usage(next(p for p in path.absolute().parents if p.exists())).free / 1e6
    if free_mb < _LEAST_FREE_MB:
        raise EdgeFewshotError(f"Only {free_mb:.0f} MB are free for {path}. Make room.")
    if not path.exists():
        return f"{path} will be created at the first enrolment."
    with open_recognizer({"store": path}, upgrade=False) as recognizer:
        recognizer.store.check()
        classes = recognizer.classes()
    if platform.system() != "Windows" and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise EdgeFewshotError(f"Other users can read {path}. Run 'chmod 600' on it.")
    snaps = counted(sum(known.snaps for known in classes), "snap")
    return f"{path} is sound: {counted(len(classes), 'class')}, {snaps}."


@contextmanager
def _stand_in_if_absent(given: Given) -> Iterator[Recognizer]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            recognizer = open_recognizer(given)
        except EdgeFewshotError:
            recognizer = open_recognizer({**given, "store": Path(scratch, "store.db")}, create=True)
        with recognizer:
            yield recognizer


def _model(given: Given) -> str:
    with _stand_in_if_absent(given) as recognizer:
        return _speed(recognizer)


def _speed(recognizer: Recognizer) -> str:
    embedder, frame = recognizer.cache.refresh().pipeline.embedder, demo_frame(3)
    seconds: list[float] = []
    while len(seconds) < _MOST_TIMINGS and sum(seconds) < _LONGEST_TIMING_S:
        start = time.perf_counter()
        recognizer.classify(frame)
        if not isinstance(embedder, Backbone):
            embedder.embed(Picture(frame[:, :480]))  # the drawn frame has no face
        seconds.append(time.perf_counter() - start)
    precision = f", {embedder.metadata.precision}" if isinstance(embedder, Backbone) else ""
    each = 1000 * statistics.median(seconds)
    return (
        f"{recognizer.cache.model}{precision}: {each:.1f} ms from a 640 × 480 frame to an answer."
    )


def _camera(given: Given) -> str:
    attached = ["picam"] * has_picam() + [str(number) for number in webcam_numbers()]
    listed = f" Attached: {', '.join(attached)}." if attached else ""
    try:
        with open_camera(given) as camera:
            frames = []
            for frame in camera:
                if isinstance(frame, Frame):
                    frames.append(frame)
                elif frame.problem:
                    raise EdgeFewshotError(frame.problem)
                if len(frames) == _FRAMES_TIMED:
                    break
    except EdgeFewshotError as error:
        raise EdgeFewshotError(f"{error}{listed}") from error
    if frames[-1].pixels.mean() < _TOO_DARK:
        raise EdgeFewshotError(
            f"The picture from {camera.name} is black. Uncover it, or add light."
        )
    height, width = frames[-1].pixels.shape[:2]
    rate = (len(frames) - 1) / max(frames[-1].time_s - frames[0].time_s, 1e-3)
    return f"{camera.name} gives {width} × {height} at {rate:.0f} frames a second.{listed}"


def _broker(given: Given) -> str:
    if not given["mqtt"]:
        return "None is set."
    broker = Broker.parse(given["mqtt"], given["mqtt_ca"])
    broker.check()
    return f"{broker} accepts the login."


def _sync(given: Given) -> str:
    if not given["sync"]:
        return "None is set."
    from ..sync.link import Group
    from ..sync.syncing import devices_now

    check_settings(given)
    group, name = Group.parse(given["sync"], given["mqtt_ca"]), camera_name(given["name"])
    with _stand_in_if_absent(given) as recognizer:
        devices = devices_now(recognizer.cache, group, given["sync_key"], name)
    lines = [
        f"{harmless(device.name)}: last heard {local(device.heard)}, and "
        + ("is behind this store, or ahead of it." if device.behind else "has the same classes.")
        for device in devices
    ]
    return f"\n{'':15}".join([f"{group.broker} has {counted(len(lines), 'other device')}.", *lines])


def _pins(given: Given) -> str:
    with (
        claimed("Button", given["button"]) as button,
        claimed("LED", given["led"]) as led,
        claimed("OutputDevice", given["gate"], active_high=not given["gate_low"]) as gate,
    ):
        return "They are free." if button or led or gate else "None is set."
