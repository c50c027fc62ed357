"""The Review page's routes."""

from typing import Any

from anyio import to_thread
from fastapi import FastAPI, Response
from pydantic import BaseModel, Field

from ..enrolment.commands import Teach
from ..labels import unless_none
from ..live.loop import Live
from .review import MOST_VISITS, Review
from .sending import From, carried_out, jpeg_of, target


class Chosen(BaseModel):
    visits: list[str] = Field(min_length=1, max_length=MOST_VISITS)


class Naming(Chosen):
    label: str | None = Field(description='null for "none of mine", unless there is a class_id.')
    class_id: str | None = None
    same_person: bool = False


def add_routes(app: FastAPI, live: Live, review: Review) -> None:
    @app.get("/api/review")
    def groups() -> list[dict[str, Any]]:
        """Unknown and unsure visits, with similar ones together."""
        return review.groups()

    @app.get("/api/review/{visit_id}", response_class=Response)
    def picture(visit_id: str) -> Response:
        """A thumbnail, as JPEG."""
        return jpeg_of(review.picture(review.find([visit_id])[0]))

    @app.post("/api/review/name")
    async def name(naming: Naming, sender: From) -> dict[str, str]:
        """Teach it what these visits showed."""
        items, label = await to_thread.run_sync(review.find, naming.visits), naming.label
        pictures = await to_thread.run_sync(review.pictures_to_teach, items)
        none = not naming.class_id and unless_none(label) is None
        named = None if none else target(label, naming.class_id)
        command = Teach(named, pictures, mistaken=True, same_person=naming.same_person)
        taught = (await carried_out(live, command, sender)).enrolment
        assert taught
        # Or else some picture was left out, and is still to be named.
        if not taught.warnings or len(taught.snap_ids) == len(pictures):
            await to_thread.run_sync(review.settle, items, taught)
        return {"text": " ".join((taught.text, *taught.warnings))}

    @app.post("/api/review/dismiss", status_code=204)
    def dismiss(chosen: Chosen) -> None:
        """Drop these visits without teaching anything."""
        review.drop(chosen.visits)
