"""An RTSP or HTTP stream."""

import re

import cv2

from ..errors import CameraError
from .feed import STALL_S, Feed

_OPEN_MS = 4000


def without_secrets(address: str) -> str:
    """The scheme and host alone: cameras also put passwords in the path and the query."""
    if not (parts := re.fullmatch(r"([a-zA-Z]+)://(.*)", address, re.DOTALL)):
        return "that address" if re.search("[@?=]", address) else address
    scheme, rest = parts.groups()
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    # An @ in the path or the query makes it unclear where the host is.
    unclear = re.search(r"[/?].*@", rest) or not re.fullmatch(r"(\[.*\]|[\w.-]+)(:\d+)?", host)
    return f"{scheme}://{'…' if unclear else host}"


def network_feed(address: str) -> Feed:
    limits = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_MS),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(STALL_S * 1000)),
        # Each further decoding thread holds the picture back by a frame.
        *(cv2.CAP_PROP_N_THREADS, 1),
    ]
    capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, limits)
    try:
        while (read := capture.read())[0]:
            yield read[1], 0
        raise CameraError(
            f"{without_secrets(address)} sends no pictures. Check that the camera is on, and "
            "its address, user name and password."
        )
    finally:
        capture.release()
