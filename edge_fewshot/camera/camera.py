"""Frames from any source: always the newest one, and again after the source has failed."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

import cv2

from ..errors import CameraError, InputError
from ..images import Pixels, shrunk
from .feed import OPEN_S, STALL_S, Resolution
from .sources import SourceName, parse_source

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
# The wait before a retry doubles from this.
_FIRST_RETRY_S = 0.25
# The longest wait is short, because a retry costs little and a missed visitor much.
_LONGEST_RETRY_S = 1.5
# A camera has this long for its first picture before it counts as lost. A stream may need
# most of it, to open and to send a key frame.
_STARTING_S = 30
# No attempt to open a camera lasts this long, unless its driver hangs.
_STUCK_S = 45
# How often a `NoFrame` comes, so that the reader can do its other work.
_TICK_S = 0.25


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    time_s: float
    """From the start of the source."""


@dataclass(frozen=True)
class NoFrame:
    """Takes the place of a frame, a few times a second, while a camera sends none."""

    time_s: float
    problem: str | None
    """Why the camera counts as lost; None while it may only be slow."""
    stuck: bool = False
    """Whether its driver hangs, so that not even a retry is possible."""


class Camera:
    """A camera number, "picam", a video file, an rtsp:// or http:// address, or "demo".

    With no source it finds a camera. A file is read as fast as it is asked for, unless `realtime`
    paces it. A camera that is absent at the start is an error, unless `wait` is set.
    """

    def __init__(
        self,
        source: SourceName = None,
        *,
        realtime: bool | None = None,
        rotate: int = 0,
        mirror: bool = False,
        resolution: Resolution | None = None,
        wait: bool = False,
    ) -> None:
        if rotate and rotate not in _TURNS:
            raise InputError(f"A picture turns by 90, 180 or 270 degrees, not {rotate}.")
        self._source = parse_source(source, resolution)
        self.name = self._source.name
        self.paced = self._source.live or (self._source.endless if realtime is None else realtime)
        """Whether frames come by the clock, so that a slow reader misses some."""
        self.recorded = not self._source.endless
        """Whether it is a video file."""
        self.newest: Frame | None = None
        self._rotate, self._mirror, self._resolution, self._wait = rotate, mirror, resolution, wait
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._failure: Exception | None = None
        self._thread: threading.Thread | None = None
        self._ended = False
        self._started = self._tried_s = 0.0

    @property
    def now_s(self) -> float:
        """For a paced source: the time that a frame would have if it came now."""
        return time.monotonic() - self._started

    @property
    def _open(self) -> bool:
        return not self._closed.is_set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the frames. Any thread may call this."""
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        if self._thread:
            # It must be out of OpenCV before the interpreter ends.
            self._thread.join(OPEN_S + 1)

    def __iter__(self) -> Iterator[Frame | NoFrame]:
        return self._newest_frames() if self.paced else self._frames()

    def _frames(self) -> Iterator[Frame]:
        with closing(self._source.open()) as feed:
            for pixels, time_s in filter(None, takewhile(lambda _: self._open, feed)):
                if self.paced and not self._source.live:
                    self._closed.wait(time_s - self.now_s)
                if not self._open:
                    return
                frame = Frame(self._upright(pixels), self.now_s if self._source.live else time_s)
                with self._changed:
                    self.newest, self._failure = frame, None
                    self._changed.notify_all()
                yield frame

    def _upright(self, pixels: Pixels) -> Pixels:
        if self._resolution:
            # Streams ignore the wish, and some cameras do.
            pixels = shrunk(pixels, max(self._resolution))
        if self._rotate:
            pixels = cv2.rotate(pixels, _TURNS[self._rotate])
        return cv2.flip(pixels, 1) if self._mirror else pixels

    def _capture(self) -> None:
        retry_s = _FIRST_RETRY_S
        try:
            while self._open:
                self._tried_s = self.now_s
                try:
                    for _ in self._frames():
                        retry_s = _FIRST_RETRY_S
                    return
                except Exception as error:  # handed to the reader's thread
                    self._failure = error
                    hopeless = not self._source.live or not (self._wait or self.newest)
                    if hopeless or not isinstance(error, CameraError | cv2.error | OSError):
                        return
                self._closed.wait(retry_s)
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _newest_frames(self) -> Iterator[Frame | NoFrame]:
        if self._thread is None:
            self._started = time.monotonic()
            thread = threading.Thread(target=self._capture, name="camera", daemon=True)
            thread.start()
            self._thread = thread  # only now can `close` join it
        given = None
        while self._open:
            with self._changed:
                if self.newest is given and not self._ended:
                    self._changed.wait(_TICK_S)
                frame, failure, ended = self.newest, self._failure, self._ended
            if frame is not None and frame is not given:
                given = frame
                yield frame
            elif ended:
                if failure:
                    raise failure
                return
            else:
                stuck = self.now_s - max(self._tried_s, frame.time_s if frame else 0) > _STUCK_S
                yield NoFrame(self.now_s, str(failure) if failure else self._silence(), stuck)

    def _silence(self) -> str | None:
        deadline_s = self.newest.time_s + STALL_S if self.newest else _STARTING_S
        if self._source.live and self.now_s > deadline_s:
            return f"No pictures are coming from {self.name}. Check its cable or network."
        return None
