"""From a request to the loop's queue of commands, and a picture or a file back."""

import asyncio
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response

from ..enrolment.commands import ById, Command, Target
from ..enrolment.editor import Done
from ..errors import InputError
from ..images import Picture, shrunk, to_jpeg
from ..live.loop import Live
from ..live.senders import Sender
from ..photos import Upload


async def _sender(
    x_page: Annotated[str | None, Header(max_length=40, description="The console's own.")] = None,
) -> Sender:
    return Sender("console" if x_page else "http", x_page)


From = Annotated[Sender, Depends(_sender)]


def target(label: str | None, class_id: str | None) -> Target:
    """A page names a class by its id, because the label may be another's by the time it acts."""
    if class_id:
        return ById(class_id)
    if label is None:
        raise InputError("Give a label, or a class_id.")
    return label


def raw_body(media_type: str) -> dict[str, Any]:
    """The `openapi_extra` of a route whose body is one file."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"requestBody": {"content": content, "required": True}}


async def uploaded(request: Request, noun: str, example: str) -> Upload:
    """The file that is the request's whole body."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError(f"Send the {noun} itself as the body: curl --data-binary @{example}")
    return Upload(f"The {noun}", await request.body())


def saved_as(name: str) -> dict[str, str]:
    """The header that makes a browser save the answer."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


async def carried_out(live: Live, command: Command, sender: Sender) -> Done:
    return await asyncio.wrap_future(await asyncio.to_thread(live.send, command, sender))


def jpeg_of(picture: Picture, side: int = 192) -> Response:
    return Response(to_jpeg(shrunk(picture.on(), side)), media_type="image/jpeg")
