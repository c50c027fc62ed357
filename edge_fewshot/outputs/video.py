"""The annotated picture, as a video file."""

from pathlib import Path

import cv2

from ..camera import Frame
from ..errors import InputError
from ..images import resized
from ..live.drawing import annotated
from ..live.loop import Live

_FPS = 15
_CODECS = {".mp4": "mp4v", ".m4v": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


class VideoFile:
    """Repeats or leaves out frames so that the video keeps the source's time."""

    def __init__(self, live: Live, path: Path) -> None:
        if path.suffix.lower() not in _CODECS:
            raise InputError(f"A saved video's name ends in one of {', '.join(_CODECS)}.")
        if path.exists():
            raise InputError(f"{path} already exists. Delete it, or choose another name.")
        self._live, self._path = live, path
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._due_s = 0.0
        live.on_frame.append(self._write)

    def close(self) -> None:
        if self._writer:
            self._writer.release()

    def _write(self, frame: Frame) -> None:
        if frame.time_s < self._due_s - 0.5 / _FPS:
            return
        if self._writer is None:
            self._size = (frame.pixels.shape[1], frame.pixels.shape[0])
            codec = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()])
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = cv2.VideoWriter(str(self._path.absolute()), codec, _FPS, self._size)
            if not self._writer.isOpened():
                raise InputError(f"Cannot write {self._path}. Check its folder's rights.")
        picture = resized(annotated(frame.pixels, self._live.status.subjects), *self._size)
        # The time without a camera is left out.
        self._due_s = max(self._due_s, frame.time_s - 1)
        while self._due_s - 0.5 / _FPS <= frame.time_s:
            self._writer.write(picture)
            self._due_s += 1 / _FPS
