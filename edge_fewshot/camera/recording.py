"""A video file."""

import logging
from pathlib import Path

import cv2

from ..errors import CameraError
from .feed import Feed

log = logging.getLogger(__name__)

# For a file that states no frame rate, or an absurd one.
_USUAL_FPS = 25
_ABSURD_FPS = 1000
# A file's stated length is only an estimate. It is cut short if it ends before this share of it.
_COMPLETE_SHARE = 0.9


def recording_feed(path: Path, start_s: float = 0) -> Feed:
    # An absolute path keeps FFmpeg from reading a colon in the name as a protocol.
    # More decoding threads would cost CPU, and each hold frames of its own.
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    try:
        fps = capture.get(cv2.CAP_PROP_FPS)
        step_s = 1 / (fps if 0 < fps < _ABSURD_FPS else _USUAL_FPS)
        time_s, count = -step_s, 0
        if start_s:
            capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * start_s)
        while (read := capture.read())[0]:
            # Phones vary their frame rate, so a frame's own time comes first.
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > time_s else time_s + step_s
            count += 1
            yield read[1], time_s
        if not count:
            raise CameraError(
                f"{path} is empty, cut short or not a video. Copy it again, or convert it to MP4."
            )
        promised_s = capture.get(cv2.CAP_PROP_FRAME_COUNT) * step_s
        if time_s + 1 < _COMPLETE_SHARE * promised_s:
            log.warning("%s ends after %.0f of its %.0f seconds.", path, time_s, promised_s)
    finally:
        capture.release()
