"""The live picture, the status, the events and the keys."""

import json
import threading
import zlib
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated, Any

from anyio import sleep, to_thread
from fastapi import FastAPI, Header, HTTPException, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from ..camera import Frame
from ..errors import NotFoundError
from ..images import Picture, shrunk, to_jpeg
from ..live.loop import Live
from ..live.status import ASKING_KEYS
from ..tracking.events import Event
from .sending import From

MOST_VIEWERS = 20
_PICTURE_SIDE, _BETWEEN_PICTURES_S = 960, 1 / 15
_POLL_S, _KEEP_ALIVE_S = 0.08, 10
_EVENTS_KEPT = 1000
_TOTALS_SHOWN = 12


class Key(BaseModel):
    key: str = Field(pattern="^[ e1-9asdwurbtnz]$")


class Pick(BaseModel):
    class_id: str = Field(description="That of one of the status's candidates.")


class Scan(BaseModel):
    code: str = Field(max_length=200, description="A product's SKU or barcode.")


class Answer(BaseModel):
    text: str | None = Field(description="Empty for the default; null to cancel.")


class _Pictures:
    """Encodes a frame when a viewer asks for it, and only once however many do."""

    def __init__(self) -> None:
        self.viewers = 0
        self._lock = threading.Lock()
        self._last: tuple[Frame | None, bytes] = None, b""

    def ready(self, frame: Frame) -> bytes | None:
        """One that is fresh enough will do, so that viewers out of step share the work."""
        known, part = self._last
        return (
            part if known and 0 <= frame.time_s - known.time_s < 0.8 * _BETWEEN_PICTURES_S else None
        )

    def encode(self, frame: Frame) -> bytes:
        with self._lock:
            if part := self.ready(frame):
                return part
            jpeg = to_jpeg(shrunk(frame.pixels, _PICTURE_SIDE), 75)
            head = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self._last = frame, head.encode() + jpeg + b"\r\n--frame\r\n"
            return self._last[1]


def _tag(snap: Picture) -> int:
    """Changes with the picture, so that a page knows when to fetch it again."""
    return zlib.crc32(snap.pixels[::16, ::16].tobytes())


def status_json(live: Live) -> dict[str, Any]:
    status, frame = live.status, live.camera and live.camera.newest
    return {
        "headline": status.headline if live.camera else "No camera",
        "message": status.message,
        "busy": status.busy,
        "snaps": [_tag(snap) for snap in status.snaps],
        "prompt": status.prompt and asdict(status.prompt),
        "camera": bool(frame and not (status.problem or status.ended)),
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
        "numbered": [known.label for known in status.classes[:9]],
        "totals": status.totals.to_json(_TOTALS_SHOWN),
        "waiting": status.waiting,
        "next_up": status.next_up and status.next_up.to_json(),
        "code_starts": [key for key in ASKING_KEYS if key in live.roster.code_starts],
        "ended": status.ended,
        "revision": live.recognizer.cache.revision.classes,
    }


def add_routes(app: FastAPI, live: Live) -> None:
    _add_picture(app, live)
    _add_events(app, live)
    _add_keys(app, live)

    @app.get("/api/status")
    async def status() -> dict[str, Any]:
        """What is in view, and what the keys are doing."""
        return status_json(live)

    @app.get("/api/status/stream", response_class=StreamingResponse)
    async def status_stream() -> StreamingResponse:
        """The same as server-sent events, whenever it changes."""

        async def changes() -> AsyncIterator[str]:
            sent = ""
            while not live.stopped.is_set():
                if (text := json.dumps(status_json(live))) != sent:
                    sent = text
                    yield f"data: {text}\n\n"
                await sleep(_POLL_S)

        return StreamingResponse(changes(), media_type="text/event-stream")

    @app.get("/api/status/snaps/{tag}", response_class=Response)
    def snap(tag: int) -> Response:
        """One of the status's snaps, as JPEG: what is being enrolled or corrected, or just was."""
        for picture in live.status.snaps:
            if _tag(picture) == tag:
                return Response(to_jpeg(shrunk(picture.on(), 144)), media_type="image/jpeg")
        raise NotFoundError("That snap is no longer shown.")


def _add_keys(app: FastAPI, live: Live) -> None:
    @app.post("/api/keys")
    def press(pressed: Key, sender: From) -> dict[str, Any]:
        """Press one of the window's keys. Returns the status."""
        if not live.camera and pressed.key not in "ur":
            raise NotFoundError("This service runs without a camera. Upload photos instead.")
        live.press(pressed.key, sender)
        return status_json(live)

    @app.post("/api/pick")
    def pick(picked: Pick, sender: From) -> dict[str, Any]:
        """Say which of the status's candidates is in view, and teach it. Returns the status."""
        if not live.pick(picked.class_id, sender):
            raise NotFoundError("That class is no longer offered. Show the subject again.")
        return status_json(live)

    @app.post("/api/scan")
    def scan(scanned: Scan, sender: From) -> dict[str, Any]:
        """As a barcode scanner: pick that product, or teach it next. Returns the status."""
        live.scan(scanned.code, sender)
        return status_json(live)

    @app.get("/api/totals")
    async def totals() -> dict[str, object]:
        """Each class's visits since the last reset, the largest first."""
        return live.status.totals.to_json()

    @app.delete("/api/totals", status_code=204)
    def reset_totals() -> None:
        """The history keeps every visit."""
        live.reset_totals()

    @app.post("/api/answer")
    def answer(given: Answer, sender: From) -> dict[str, Any]:
        """Answer the status's prompt. Returns the status."""
        live.answer(given.text, sender)
        return status_json(live)


def _add_picture(app: FastAPI, live: Live) -> None:
    pictures = _Pictures()

    @app.get("/api/picture", response_class=StreamingResponse)
    async def picture() -> StreamingResponse:
        """The live picture, as MJPEG."""
        if not (camera := live.camera):
            raise NotFoundError("This service runs without a camera.")
        if pictures.viewers >= MOST_VIEWERS:
            raise HTTPException(429, f"{MOST_VIEWERS} are watching already. Close another page.")

        async def parts() -> AsyncIterator[bytes]:
            # A stalled viewer waits at the yield. Nothing queues up for it.
            pictures.viewers += 1
            try:
                yield b"--frame\r\n"
                sent = None
                while not live.stopped.is_set():
                    if (frame := camera.newest) and frame is not sent:
                        sent = frame
                        yield pictures.ready(frame) or await to_thread.run_sync(
                            pictures.encode, frame
                        )
                    await sleep(_BETWEEN_PICTURES_S)
            finally:
                pictures.viewers -= 1

        return StreamingResponse(parts(), media_type="multipart/x-mixed-replace; boundary=frame")


def _add_events(app: FastAPI, live: Live) -> None:
    recent: deque[tuple[int, Event]] = deque(maxlen=_EVENTS_KEPT)

    def newest() -> int:
        return recent[-1][0] if recent else 0

    live.on_event.append(lambda event: recent.append((newest() + 1, event)))

    @app.get("/api/events", response_class=StreamingResponse)
    async def events(last_event_id: Annotated[int | None, Header()] = None) -> StreamingResponse:
        """Server-sent events. With Last-Event-ID, a client also gets those that it missed."""

        async def following(sent: int) -> AsyncIterator[str]:
            quiet_s = float(_KEEP_ALIVE_S)
            while not live.stopped.is_set():
                for number, event in recent.copy() if newest() > sent else ():
                    if number > sent:
                        sent = number
                        data = json.dumps(live.as_of_now(event).to_json())
                        yield f"id: {number}\ndata: {data}\n\n"
                if quiet_s >= _KEEP_ALIVE_S:
                    quiet_s = 0
                    yield ": watching\n\n"
                await sleep(_POLL_S)
                quiet_s += _POLL_S

        if last_event_id is not None:
            # Or a replay could name someone who was forgotten a moment ago.
            await to_thread.run_sync(live.recognizer.cache.refresh)
        # An id from the future is from before a restart.
        start = newest() if last_event_id is None else last_event_id * (last_event_id <= newest())
        return StreamingResponse(following(start), media_type="text/event-stream")
