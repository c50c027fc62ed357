"""The catalogue in and out, and completing a name from it."""

import io
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Query, Request, Response

from ..catalogue.table import read_table
from ..catalogue.writing import ENCODING, write_catalogue
from ..live.loop import Live
from ..live.naming import MOST_COMPLETIONS
from .sending import From, raw_body, saved_as, uploaded

Typed = Annotated[str, Query(max_length=200)]


def add_routes(app: FastAPI, live: Live) -> None:
    recognizer, one_at_a_time = live.recognizer, CapacityLimiter(1)

    @app.post("/api/catalogue", openapi_extra=raw_body("application/octet-stream"))
    async def import_catalogue(
        request: Request, sender: From, name_column: str | None = None
    ) -> dict[str, Any]:
        """The body is a CSV or XLSX file. Its paths of photos are not followed."""
        file = await uploaded(request, "file", "products.csv")

        def work() -> dict[str, Any]:
            done = recognizer.import_table(read_table(file, name_column), None, sender.cause)
            recognizer.cache.refresh()
            return {**vars(done), "text": done.text}

        return await to_thread.run_sync(work, limiter=one_at_a_time)

    @app.get("/api/catalogue", response_class=Response)
    def catalogue() -> Response:
        """Every class with its details, as CSV."""
        write_catalogue(text := io.StringIO(), recognizer.classes())
        return Response(
            text.getvalue().encode(ENCODING), 200, saved_as("catalogue.csv"), "text/csv"
        )

    @app.get("/api/names")
    def names(text: Typed) -> list[str]:
        """The likeliest names for part of a name or of a code."""
        return [known.label for known in live.roster.search(text)[:MOST_COMPLETIONS]]

    @app.get("/api/names/meant")
    def meant(text: Typed) -> str:
        """The name of the class with that code, or that name but for its accents. Or the text."""
        known = recognizer.cache.roster().meant(text)
        return known.label if known else text
