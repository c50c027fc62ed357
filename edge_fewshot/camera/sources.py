"""From what a user types as a source to a way of opening it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..errors import CameraError
from .demo import demo_feed
from .feed import Feed, Resolution, SlowFeed
from .network import network_feed, without_secrets
from .picam import has_picam, picam_feed
from .recording import recording_feed
from .webcam import PRIVACY, ask_permission, webcam_feed, webcam_numbers

SourceName = int | str | os.PathLike[str] | None


@dataclass(frozen=True)
class Source:
    name: str
    """Safe to show."""
    open: Callable[[], SlowFeed]
    live: bool = True
    """False if its frames bring their own times, and can be read faster than that."""
    endless: bool = True


def parse_source(source: SourceName, resolution: Resolution | None) -> Source:
    if source is None:
        ask_permission()
        return Source("the camera", lambda: _any_feed(resolution))
    text = str(source)
    if not isinstance(source, os.PathLike):
        if text.lower() == "demo":
            return Source("demo", demo_feed, live=False)
        if picam := re.fullmatch(r"picam(?::([0-9]))?", text.lower()):
            return Source(text, lambda: picam_feed(int(picam[1] or 0), resolution))
        if scheme := re.match(r"(rtsps?|https?)://", text, re.IGNORECASE):
            address = scheme[0].lower() + text[scheme.end() :]
            return Source(without_secrets(address), lambda: network_feed(address))
        if re.fullmatch(r"[0-9]{1,3}", text) or text.startswith(("/dev/video", "/dev/v4l/")):
            ask_permission()
            return Source(f"camera {text}", lambda: _numbered_feed(text, resolution))
    if not os.path.isfile(text):  # noqa: PTH113
        raise CameraError(
            f"There is no video file at {without_secrets(text)}. A "
            "source is a camera number, picam, a file, an rtsp:// or http:// address, or demo."
        )
    return Source(text, lambda: recording_feed(Path(text)), live=False, endless=False)


def _numbered_feed(text: str, resolution: Resolution | None) -> Feed:
    """A link in /dev/v4l/by-id leads to another number each time the camera is plugged in."""
    number = text if text.isdigit() else Path(text).resolve().name.removeprefix("video")
    if not number.isdigit():
        raise CameraError(f"There is no camera at {text}. Plug it in, or check the path.")
    yield from webcam_feed(int(number), resolution)


def _any_feed(resolution: Resolution | None) -> Feed:
    if has_picam():
        yield from picam_feed(0, resolution)
    failures = []
    for number in webcam_numbers():
        feed = webcam_feed(number, resolution)
        try:
            yield next(feed)
        except CameraError as error:
            failures.append(error)
        else:
            yield from feed
    raise next(iter(failures), None) or CameraError(
        f"No camera was found. Plug one in, and {PRIVACY}. Or name a stream or a video file with "
        "--source. '--source demo' needs no camera."
    )
