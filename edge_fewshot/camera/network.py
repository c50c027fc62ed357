"""An RTSP or HTTP stream."""

import os
import re
import socket
import sys
import time
from urllib.parse import urlsplit

import cv2

from ..errors import CameraError
from .feed import OPEN_S, STALL_S, SlowFeed

# No picture can be decoded before a key frame, and some cameras send few of those.
_KEY_FRAME_S = 20
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}


def without_secrets(address: str) -> str:
    """The scheme and host alone: cameras also put passwords in the path and the query."""
    if not (parts := re.fullmatch(r"([a-zA-Z]+)://(.*)", address, re.DOTALL)):
        return "that address" if re.search("[@?=]", address) else address
    scheme, rest = parts.groups()
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    # An @ in the path or the query makes it unclear where the host is.
    unclear = re.search(r"[/?].*@", rest) or not re.fullmatch(r"(\[.*\]|[\w.-]+)(:\d+)?", host)
    return f"{scheme}://{'…' if unclear else host}"


def network_feed(address: str) -> SlowFeed:
    if _is_encrypted(address):
        _find_certificates()
    limits = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(OPEN_S * 1000)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(STALL_S * 1000)),
        # Each further decoding thread holds the picture back by a frame.
        *(cv2.CAP_PROP_N_THREADS, 1),
    ]
    name, capture = without_secrets(address), cv2.VideoCapture(address, cv2.CAP_FFMPEG, limits)
    try:
        if not capture.isOpened():
            yield None
            raise CameraError(f"{name} {_why_not_open(address)}")
        opened_s = time.monotonic()
        while True:
            yield None
            asked_s = time.monotonic()
            if (read := capture.read())[0]:
                break
            timed_out = time.monotonic() - asked_s >= STALL_S
            if not timed_out or asked_s - opened_s > _KEY_FRAME_S:
                raise CameraError(
                    f"{name} answers, but sends no picture that can be decoded. Set the camera "
                    "to H.264 or MJPEG, with a key frame every few seconds."
                )
        while read[0]:
            yield read[1], 0
            read = capture.read()
        raise CameraError(f"{name} stopped sending pictures. Check the camera and the network.")
    finally:
        capture.release()


def _is_encrypted(address: str) -> bool:
    return address.startswith(("rtsps:", "https:"))


def _find_certificates() -> None:
    """OpenCV's Linux wheel would look for them in the folder in which it was built."""
    import ssl

    import certifi

    if sys.platform == "linux":
        os.environ.setdefault(
            "SSL_CERT_FILE", ssl.get_default_verify_paths().cafile or certifi.where()
        )


def _why_not_open(address: str) -> str:
    """OpenCV does not say, so the connection is made again."""
    import ssl

    try:
        parts = urlsplit(address)
        place = parts.hostname or "", parts.port or _PORTS[parts.scheme]
        with socket.create_connection(place, STALL_S) as connection:
            if _is_encrypted(address):
                context = ssl.create_default_context()
                context.wrap_socket(connection, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"has a certificate that is not trusted ({error.verify_message}). If it is the "
            "camera's own, save it as a PEM file and set SSL_CERT_FILE to that."
        )
    except ssl.SSLError:
        return "does not offer encryption on that port. Check the port, or leave out the 's'."
    except OSError as error:
        cause = error.strerror or "no answer"
        return f"cannot be reached ({cause}). Check that the camera is on, and its address."
    except ValueError:
        return "is not a valid address. In a password, write / as %2F, # as %23 and ? as %3F."
    return "sends no pictures. Check the address's path, user name and password."
