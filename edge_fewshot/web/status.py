"""The loop's status, as the page gets it."""

import time
import zlib
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from ..images import Picture
from ..live.loop import Live
from ..live.status import ASKING_KEYS
from ..times import iso

# A loop that has taken no step for this long is not watching.
_STALLED_S = 3.0
_TOTALS_SHOWN = 12


def tag_of(snap: Picture) -> int:
    """Changes with the picture, so that a page knows when to fetch it again."""
    return zlib.crc32(snap.pixels[::16, ::16].tobytes())


def status_json(live: Live) -> dict[str, Any]:
    status, frame = live.status, live.camera and live.camera.newest
    stalled, lifetime = time.monotonic() - live.stepped_at > _STALLED_S, live.lifetime
    if stalled:
        status = replace(status, subjects=(), offered={})
    state = (
        "stalled" if stalled
        else "ended" if status.ended
        else "none" if not live.camera
        else "lost" if status.problem
        else "watching" if frame
        else "starting"
    )  # fmt: skip
    return {
        "state": state,
        "headline": status.headline if state in ("watching", "ended") else "Not watching",
        # What is wrong with a camera is told for a terminal. The page has words of its own.
        "message": "" if status.message == status.problem else status.message,
        "sync": live.synced and live.synced.to_json(),
        "people": status.of_people,
        "expires_s": lifetime.total_seconds() if isinstance(lifetime, timedelta) else None,
        "expires_at": None if isinstance(lifetime, timedelta | None) else iso(lifetime),
        "busy": status.busy,
        "snaps": [tag_of(snap) for snap in status.snaps],
        "prompt": status.prompt and asdict(status.prompt),
        "camera": state == "watching",
        "size": frame.pixels.shape[1::-1] if frame else None,
        "subjects": [
            {
                "caption": s.caption,
                "label": s.label,
                "similarity": s.similarity,
                "box": s.box,
                "marked": s.marked,
            }
            for s in status.subjects
        ],
        "candidates": [{"key": key, **asdict(each)} for key, each in status.offered.items()],
        "numbered": [known.label for known in status.numbered],
        "totals": status.totals.to_json(_TOTALS_SHOWN),
        "waiting": status.waiting,
        "next_up": status.next_up and status.next_up.to_json(),
        "code_starts": [key for key in ASKING_KEYS if key in live.roster.code_starts],
        "revision": live.recognizer.cache.revision.classes,
    }
