"""The live picture, the status, the events and the keys."""

import json
import math
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import sleep, to_thread
from fastapi import FastAPI, Header, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from ..camera import Frame
from ..errors import NotFoundError
from ..images import shrunk, to_jpeg
from ..live.loop import Live
from ..live.status import KEYS_WITHOUT_CAMERA
from ..tracking.events import Event
from .sending import From, jpeg_of
from .status import status_json, tag_of

# The live picture is only for watching, so it is kept cheap to encode and to send.
_PICTURE_SIDE = 960
_PICTURE_QUALITY = 75
# Just under the time between frames at 15 a second, so that none of those is left out.
_BETWEEN_PICTURES_S = 0.055
_SNAP_SIDE = 144
# A browser opens only six connections to a device, so none is held for long.
_LONGEST_WAIT_S = 0.3
# How often a stream of events looks for new ones.
_POLL_S = 0.08
# Proxies close a stream that stays silent.
_KEEP_ALIVE_S = 10
# A client that reconnects can catch up on this many.
_EVENTS_KEPT = 1000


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
        self._lock = threading.Lock()
        self._last: tuple[float, bytes] = -math.inf, b""

    def of(self, frame: Frame) -> tuple[float, bytes]:
        """With its time. One that is fresh enough will do, so that viewers share the work."""
        with self._lock:
            if not 0 <= frame.time_s - self._last[0] < _BETWEEN_PICTURES_S:
                jpeg = to_jpeg(shrunk(frame.pixels, _PICTURE_SIDE), _PICTURE_QUALITY)
                self._last = frame.time_s, jpeg
            return self._last


def add_routes(app: FastAPI, live: Live) -> None:
    _add_picture(app, live)
    _add_events(app, live)
    _add_keys(app, live)

    @app.get("/api/status")
    async def status() -> dict[str, Any]:
        """What is in view, and what the keys are doing."""
        return status_json(live)

    @app.get("/api/status/snaps/{tag}", response_class=Response)
    def snap(tag: int) -> Response:
        """One of the status's snaps, as JPEG: what is being enrolled or corrected, or just was."""
        for picture in live.status.snaps:
            if tag_of(picture) == tag:
                return jpeg_of(picture, _SNAP_SIDE)
        raise NotFoundError("That snap is no longer shown.")


def _add_keys(app: FastAPI, live: Live) -> None:
    @app.post("/api/keys")
    def press(pressed: Key, sender: From) -> dict[str, Any]:
        """Press one of the window's keys. Returns the status."""
        if not live.camera and pressed.key not in KEYS_WITHOUT_CAMERA:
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

    @app.get("/api/picture", response_class=Response)
    async def picture(after: float | None = None) -> Response:
        """The camera's newest frame, as JPEG. With the X-Time of the last as `after`, it waits a
        moment for a newer one.
        """
        camera, deadline = live.camera, time.monotonic() + _LONGEST_WAIT_S
        if not (camera and camera.newest):
            raise NotFoundError("There is no picture from a camera.")
        while after is not None and 0 <= camera.newest.time_s - after < _BETWEEN_PICTURES_S:
            if time.monotonic() > deadline:
                break
            await sleep(_BETWEEN_PICTURES_S / 4)
        time_s, jpeg = await to_thread.run_sync(pictures.of, camera.newest)
        return Response(jpeg, headers={"X-Time": repr(time_s)}, media_type="image/jpeg")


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
