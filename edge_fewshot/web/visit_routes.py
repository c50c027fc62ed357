"""The history of visits, their pictures, and the two settings that the console changes."""

import io
import math
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ..catalogue.writing import ENCODING, write_rows
from ..gallery.records import SNAP_SIDE
from ..labels import folded
from ..live.loop import Live
from ..live.totals import Total, Totals
from ..store import visit_pictures, visits
from ..times import moment, parse_span, timestamp
from .review import Review
from .sending import jpeg_of, saved_as

_ROWS_AT_ONCE = 1000


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    keep_pictures: str | None = Field(None, description="A span like 7d. null erases them all.")
    expires: str | None = Field(None, description="For new classes: a span like 8h, or null.")


def add_routes(app: FastAPI, live: Live, review: Review) -> None:
    store, cache = live.recognizer.store, live.recognizer.cache

    def selection(
        since: AwareDatetime | None = None,
        until: AwareDatetime | None = None,
        search: Annotated[str, Query(max_length=200, description="A name, or unknown.")] = "",
    ) -> visits.Selection:
        ids = None
        if typed := folded(search):
            ids = [known.id for known in cache.roster().search(search)]
            ids += [""] * (len(typed) > 2 and "unknown".startswith(typed))
        start, end = timestamp(since) if since else 0, timestamp(until) if until else math.inf
        return visits.Selection(start, end, ids)

    Which = Annotated[visits.Selection, Depends(selection)]

    @app.get("/api/visits")
    def recent(
        which: Which,
        limit: Annotated[int, Query(ge=1, le=1000)] = 20,
        seen: Annotated[bool, Query(description="Add how often each stranger came.")] = False,
    ) -> list[dict[str, Any]]:
        """Newest first."""
        found = visits.recent(store, limit, which)
        times = review.times_seen() if seen and not all(visit.label for visit in found) else {}
        return [v.to_json() | ({"seen": times.get(v.visit)} if seen else {}) for v in found]

    @app.get("/api/visits/totals")
    def totals(which: Which) -> dict[str, object]:
        """The largest first."""
        roster, found = cache.roster(), visits.totals(store, which)
        rows = tuple(Total(roster.get(total.class_id), total.count) for total in found)
        return Totals(moment(max(0, which.since)), rows).to_json()

    @app.get("/api/visits/csv", response_class=StreamingResponse)
    def as_csv(which: Which) -> StreamingResponse:
        """Oldest first."""

        def parts() -> Iterator[bytes]:
            listed, rows = visits.listed(store, which), list[Any]([visits.CSV_COLUMNS])
            yield "".encode(ENCODING)  # the byte order mark
            while rows:
                write_rows(text := io.StringIO(), rows)
                yield text.getvalue().encode()
                rows = [visit.to_row() for visit in islice(listed, _ROWS_AT_ONCE)]

        return StreamingResponse(parts(), 200, saved_as("visits.csv"), "text/csv")

    @app.get("/api/visits/{visit}/picture", response_class=Response)
    def picture(visit: str) -> Response:
        """Its best picture so far, as JPEG, while those are kept."""
        cache.refresh()
        return jpeg_of(live.pictures.kept_of(visit).decode(), SNAP_SIDE)

    _add_settings(app, live)


def _add_settings(app: FastAPI, live: Live) -> None:
    store = live.recognizer.store

    @app.get("/api/settings")
    def settings() -> dict[str, Any]:
        """How long visits and their pictures are kept, and the room that the pictures take."""
        span = visit_pictures.kept_for(store)
        return {
            "recording": live.pictures.recorded,
            "keep_visits_s": visits.retention(store).total_seconds(),
            "keep_pictures_s": span.total_seconds() if span else None,
            "megabytes": round(visit_pictures.megabytes(store), 1),
            "most_megabytes": visit_pictures.MOST_MEGABYTES,
        }

    @app.patch("/api/settings")
    def change(given: Settings) -> dict[str, Any]:
        """The store remembers both."""
        spans = {name: _span(getattr(given, name)) for name in given.model_fields_set}
        if "keep_pictures" in spans:
            visit_pictures.keep_for(store, spans["keep_pictures"])
            live.recognizer.cache.refresh()
        if "expires" in spans:
            live.set_lifetime(spans["expires"])
        return settings()


def _span(text: str | None) -> timedelta | None:
    return (parse_span(text) or None) if text and folded(text) != "never" else None
