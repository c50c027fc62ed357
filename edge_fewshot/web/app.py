"""The routes, put together, and how errors become answers."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles

from ..errors import AnotherPersonError, EdgeFewshotError, InputError, NotFoundError
from ..live.loop import Live
from . import (
    camera_routes,
    catalogue_routes,
    gallery_routes,
    map_routes,
    monitoring,
    review_routes,
    visit_routes,
)
from .guard import Guard
from .review import Review

_STATUSES = {NotFoundError: 404, AnotherPersonError: 409, InputError: 400}
_RULES = {
    "missing": "is missing",
    "too_long": "can have at most {max_length}",
    "too_short": "needs at least {min_length}",
    "string_too_long": "can have at most {max_length} characters",
    "less_than_equal": "can be at most {le}",
    "greater_than_equal": "must be at least {ge}",
    "int_parsing": "must be a whole number",
}
_STATIC = Path(__file__).with_name("static")


def create_app(live: Live, token: str) -> FastAPI:
    # The generated documentation pages load scripts from the internet.
    app = FastAPI(
        title="edge-fewshot", version=version("edge-fewshot"), docs_url=None, redoc_url=None
    )
    for module in (monitoring, gallery_routes, catalogue_routes, camera_routes, map_routes):
        module.add_routes(app, live)
    review = Review(live)
    review_routes.add_routes(app, live, review)
    visit_routes.add_routes(app, live, review)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    for kind in (EdgeFewshotError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token)

    described = app.openapi

    def with_token() -> dict[str, object]:
        schema = described()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        return schema

    app.openapi = with_token  # type: ignore[method-assign]
    return app


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return _refusal(" ".join(map(_sentence, error.errors()[:5])), 422)
    if isinstance(error, ClientDisconnect):
        return _refusal("The upload was cut short.", 400)
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
    return _refusal(str(error), status)


def _sentence(fault: dict[str, Any]) -> str:
    name = str(fault["loc"][-1]).replace("_", " ")
    if rule := _RULES.get(fault["type"]):
        return f"'{name}' {rule.format_map(fault.get('ctx', {}))}."
    return f"'{name}' cannot be used: {fault['msg'][:1].lower()}{fault['msg'][1:]}."


def _refusal(detail: str, status: int) -> Response:
    # It may quote half a character that the client sent.
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
