"""Enrolling, classifying, and looking after the classes.

A label travels in the query or the body, never in the path, where `../x` would not stay text.
"""

import asyncio
import os
import threading
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Annotated, Any, BinaryIO

import numpy as np
from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, File, Form, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from ..enrolment.advice import odd_among
from ..enrolment.commands import Amend, DeleteSnap, Forget, Join, Teach
from ..errors import InputError
from ..gallery.records import NONE_OF_MINE
from ..live.loop import Live
from ..photos import Upload
from ..times import parse_when
from .sending import From, carried_out, jpeg_of, raw_body, saved_as, target, uploaded

MOST_PHOTOS = 50
# Each decoded photo takes memory, and the camera needs its share of the CPU.
_AT_ONCE = 2
# How often an enrolment checks whether its client has hung up.
_HANG_UP_POLL_S = 0.02

Json = dict[str, Any]


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: str | None = Field(None, description="A new name.")
    expires: str | None = Field(None, description="A span like 8h, a date, or null for never.")
    details: dict[str, str] | None = Field(None, description="In place of all that it has.")


def add_routes(app: FastAPI, live: Live) -> None:
    _add_recognition(app, live)
    _add_classes(app, live)
    _add_snaps(app, live)


def _add_recognition(app: FastAPI, live: Live) -> None:
    recognizer = live.recognizer
    classifying, uploading = CapacityLimiter(_AT_ONCE), CapacityLimiter(_AT_ONCE)

    @app.post("/api/classify", openapi_extra=raw_body("image/*"))
    async def classify(request: Request) -> Json:
        """The body is one photo. It is kept nowhere."""
        photo = await uploaded(request, "photo", "photo.jpg")
        matches = await to_thread.run_sync(recognizer.classify, photo, limiter=classifying)
        return {"matches": [match.to_json() for match in matches]}

    @app.post("/api/enrol")
    async def enrol(
        request: Request,
        sender: From,
        photos: Annotated[list[UploadFile], File(default_factory=list, max_length=MOST_PHOTOS)],
        label: Annotated[str | None, Form()] = None,
        class_id: Annotated[str | None, Form(description="In place of a label.")] = None,
        words: Annotated[str | None, Form(description="With the siglip model.")] = None,
        expires: Annotated[str | None, Form(description="A span like 8h, or a date.")] = None,
        same_person: Annotated[bool, Form(description="Even if the faces differ.")] = False,
    ) -> Json:
        """Create a class, or add to it, from photos. Hanging up before the answer cancels it."""
        async with uploading:
            cancelled = threading.Event()
            command = Teach(
                target(label, class_id),
                [Upload(photo.filename or "A photo", await photo.read()) for photo in photos],
                words=words,
                expires=parse_when(expires) if expires else None,
                same_person=same_person,
                cancelled=cancelled,
            )
            work = asyncio.ensure_future(carried_out(live, command, sender))
            while not work.done():
                if await request.is_disconnected():
                    cancelled.set()
                await asyncio.wait([work], timeout=_HANG_UP_POLL_S)
        done = work.result().enrolment
        assert done
        return asdict(done)

    @app.get("/api/backup", response_class=StreamingResponse)
    def backup() -> StreamingResponse:
        """A copy of the store."""
        recognizer.cache.erase_expired()
        copy = recognizer.store.open_copy()
        headers = {
            **saved_as("edge-fewshot-backup.db"),
            "Content-Length": str(os.fstat(copy.fileno()).st_size),
        }
        return StreamingResponse(_chunks(copy), 200, headers, "application/vnd.sqlite3")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk


def _add_classes(app: FastAPI, live: Live) -> None:
    store = live.recognizer.store

    @lru_cache(1000)
    def odd(snap_ids: tuple[str, ...]) -> list[str]:
        return [snap_ids[index] for index in odd_among(np.array([*map(store.views, snap_ids)]))]

    @app.get("/api/classes")
    def list_classes(
        search: str = "",
        waiting: Annotated[bool | None, Query(description="Only those without snaps.")] = None,
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=20_000)] = 20_000,
        include: Annotated[str | None, Query(description="A class to list in any case.")] = None,
        marks: Annotated[bool, Query(description="Add the snaps that look out of place.")] = False,
    ) -> Json:
        """In the order of enrolment, or the best match first. `total` counts all that match."""
        roster = live.recognizer.cache.roster()
        found = roster.search(search) if search.strip() else roster.classes
        found = [known for known in found if waiting in (None, known.waiting)]
        page, wanted = found[offset : offset + limit], roster.get(include)
        marks &= not live.status.of_people
        with store.reading():
            shown = []
            for known in [wanted, *page] if wanted and wanted not in page else page:
                ids = store.snap_ids(known.id)
                shown.append({**known.to_json(), "class_id": known.id, "snap_ids": ids})
                shown[-1] |= {"odd": odd((*ids,))} if marks else {}
            return {
                "total": len(found),
                "classes": shown,
                "none_of_mine": store.snap_ids(NONE_OF_MINE),
            }

    @app.patch("/api/classes", status_code=204)
    async def change_class(
        change: Change, sender: From, label: str | None = None, class_id: str | None = None
    ) -> None:
        """Rename a class, or set its expiry or its details."""
        command = Amend(target(label, class_id), change.label, details=change.details)
        if "expires" in change.model_fields_set:
            never = (change.expires or "").strip().lower() in ("", "never")
            command = replace(
                command, expires="never" if never else parse_when(change.expires or "")
            )
        elif change.label is None and change.details is None:
            raise InputError('That changes nothing. Send a "label", "expires" or "details".')
        await carried_out(live, command, sender)

    @app.post("/api/classes/join", status_code=204)
    async def join_classes(
        into: str, sender: From, label: str | None = None, class_id: str | None = None
    ) -> None:
        """Make two classes one, under the second name and with the later of their expiries."""
        await carried_out(live, Join(target(label, class_id), into), sender)

    @app.delete("/api/classes", status_code=204)
    async def forget(sender: From, label: str | None = None, class_id: str | None = None) -> None:
        """Erase a class, its pictures and its visits."""
        await carried_out(live, Forget(target(label, class_id)), sender)


def _add_snaps(app: FastAPI, live: Live) -> None:
    store = live.recognizer.store

    @app.get("/api/snaps/{snap_id}", response_class=Response)
    def snap(snap_id: str) -> Response:
        """A thumbnail, as JPEG."""
        return jpeg_of(store.picture(snap_id).decode())

    @app.get("/api/classes/picture", response_class=Response)
    def first_snap(class_id: str) -> Response:
        """The thumbnail of a class's first snap."""
        return snap(next(iter(store.snap_ids(class_id)), ""))

    @app.delete("/api/snaps/{snap_id}", status_code=204)
    async def delete_snap(snap_id: str, sender: From) -> None:
        """A class goes with its last snap, unless it has words."""
        await carried_out(live, DeleteSnap(snap_id), sender)
