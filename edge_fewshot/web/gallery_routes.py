"""Enrolling, classifying, and looking after the classes.

A label travels in the query or the body, never in the path, where `../x` would not stay text.
"""

import os
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, BinaryIO

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, File, Form, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from ..errors import InputError
from ..gallery import visits
from ..gallery.records import NONE_OF_MINE
from ..images import shrunk, to_jpeg
from ..live.loop import Live
from ..photos import Upload
from ..times import parse_when

MOST_PHOTOS = 50
# Each decoded photo takes memory, and the camera needs its share of the CPU.
_AT_ONCE = 2
_PHOTO_BODY = {
    "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}},
    "required": True,
}

Json = dict[str, Any]


class Change(BaseModel):
    label: str | None = Field(None, description="A new name.")
    expires: str | None = Field(None, description="A span like 8h, a date, or '' for never.")


def add_routes(app: FastAPI, live: Live) -> None:
    _add_recognition(app, live)
    _add_classes(app, live)
    _add_snaps(app, live)


def _add_recognition(app: FastAPI, live: Live) -> None:
    recognizer, heavy = live.recognizer, CapacityLimiter(_AT_ONCE)

    @app.post("/api/classify", openapi_extra={"requestBody": _PHOTO_BODY})
    async def classify(request: Request) -> Json:
        """The body is one photo. It is kept nowhere."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("Send the photo itself as the body: curl --data-binary @photo.jpg")
        photo = Upload("The photo", await request.body())
        matches = await to_thread.run_sync(recognizer.classify, photo, limiter=heavy)
        return {"matches": [match.to_json() for match in matches]}

    @app.post("/api/enrol")
    async def enrol(
        label: Annotated[str, Form()],
        photos: Annotated[list[UploadFile], File(default_factory=list, max_length=MOST_PHOTOS)],
        words: Annotated[str | None, Form(description="With the siglip model.")] = None,
        expires: Annotated[str | None, Form(description="A span like 8h, or a date.")] = None,
    ) -> Json:
        """Create a class, or add to it, from photos."""

        def work() -> Json:
            uploads = [Upload(photo.filename or "A photo", photo.file.read()) for photo in photos]
            until = parse_when(expires) if expires else live.teacher.expiry_for(label)
            enrol = partial(recognizer.enrol, label, uploads, words=words, expires=until)
            return asdict(live.teacher.teach(enrol))

        return await to_thread.run_sync(work, limiter=heavy)

    @app.get("/api/visits")
    def recent_visits(limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> list[Json]:
        """Newest first."""
        return [visit.to_json() for visit in visits.recent(recognizer.store, limit)]

    @app.get("/api/backup", response_class=StreamingResponse)
    def backup() -> StreamingResponse:
        """A copy of the store."""
        recognizer.cache.erase_expired()
        copy = recognizer.store.open_copy()
        headers = {
            "Content-Disposition": 'attachment; filename="edge-fewshot-backup.db"',
            "Content-Length": str(os.fstat(copy.fileno()).st_size),
        }
        return StreamingResponse(_chunks(copy), 200, headers, "application/vnd.sqlite3")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk


def _add_classes(app: FastAPI, live: Live) -> None:
    recognizer, store = live.recognizer, live.recognizer.store

    @app.get("/api/classes")
    def list_classes(
        search: str = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=20_000)] = 20_000,
    ) -> Json:
        """In the order of enrolment. `total` counts all that match the search."""
        found = [c for c in recognizer.classes() if search.strip().casefold() in c.label.casefold()]
        with store.reading():
            shown = [
                {**known.to_json(), "snap_ids": store.snap_ids(known.id)}
                for known in found[offset : offset + limit]
            ]
            return {
                "total": len(found),
                "classes": shown,
                "none_of_mine": store.snap_ids(NONE_OF_MINE),
            }

    @app.patch("/api/classes", status_code=204)
    def change_class(label: str, change: Change) -> None:
        """Rename a class, or set its expiry."""
        with store.writing():
            if change.expires is not None:
                recognizer.expire(label, parse_when(change.expires) if change.expires else None)
            if change.label is not None:
                recognizer.rename(label, change.label)

    @app.post("/api/classes/join", status_code=204)
    def join_classes(label: str, into: str) -> None:
        """Make two classes one, under the second name."""
        recognizer.join(label, into)

    @app.delete("/api/classes", status_code=204)
    def forget(label: str) -> None:
        """Erase a class, its pictures and its visits."""
        recognizer.forget(label)


def _add_snaps(app: FastAPI, live: Live) -> None:
    store = live.recognizer.store

    @app.get("/api/snaps/{snap_id}", response_class=Response)
    def snap(snap_id: str) -> Response:
        """A thumbnail, as JPEG."""
        picture = store.picture(snap_id).decode()
        return Response(to_jpeg(shrunk(picture.on(), 192)), media_type="image/jpeg")

    @app.delete("/api/snaps/{snap_id}", status_code=204)
    def delete_snap(snap_id: str) -> None:
        """A class goes with its last snap, unless it has words."""
        store.picture(snap_id)
        store.erase_snaps([snap_id])
