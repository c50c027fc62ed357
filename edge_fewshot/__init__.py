"""Show a camera something, press a key, and it knows it from then on."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# The libraries read these once, when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Idle BLAS threads otherwise spin after every product, and take the network's cores.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# Their own logs repeat our errors, and can hold a camera's password.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

if TYPE_CHECKING:
    from .answering import Match
    from .camera import Camera
    from .catalogue.importing import Imported
    from .enrolment.enroller import Enrolment
    from .enrolment.video import Clip
    from .errors import EdgeFewshotError
    from .gallery.records import Candidate, ClassInfo
    from .recognizer import Recognizer
    from .tracking.events import Event

__all__ = [
    "Camera",
    "Candidate",
    "ClassInfo",
    "Clip",
    "EdgeFewshotError",
    "Enrolment",
    "Event",
    "Imported",
    "Match",
    "Recognizer",
]

_HOMES = {
    "Camera": ".camera",
    "ClassInfo": ".gallery.records",
    "Clip": ".enrolment.video",
    "Imported": ".catalogue.importing",
    "EdgeFewshotError": ".errors",
    "Enrolment": ".enrolment.enroller",
    "Event": ".tracking.events",
    "Match": ".answering",
    "Candidate": ".gallery.records",
    "Recognizer": ".recognizer",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `--help` does not wait for OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
