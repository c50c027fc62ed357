"""Health, and metrics for Prometheus."""

import time

from fastapi import FastAPI, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    generate_latest,
)

from ..live.loop import Live

_STALLED_S = 30


def add_routes(app: FastAPI, live: Live) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    # No label names a class: a metrics server would keep a visitor's name for years.
    events = Counter("edge_fewshot_events", "Events", ["event", "named"], registry=registry)
    frames = Counter("edge_fewshot_frames", "Frames taken from the camera", registry=registry)
    live.on_event.append(lambda event: events.labels(event.kind, bool(event.label)).inc())
    live.on_frame.append(lambda _: frames.inc())
    gauges = {
        "classes": ("Enrolled classes", lambda: len(live.status.classes)),
        "subjects": ("Subjects in view", lambda: len(live.status.subjects)),
        "camera_up": ("1 while the camera sends pictures", lambda: _camera(live) == "up"),
    }
    for name, (meaning, value) in gauges.items():
        Gauge(f"edge_fewshot_{name}", meaning, registry=registry).set_function(value)

    @app.get("/health", openapi_extra={"security": []})
    async def health(response: Response) -> dict[str, str]:
        """Needs no token. 503 if the loop has stalled."""
        stalled = time.monotonic() - live.stepped_at > _STALLED_S
        response.status_code = 503 if stalled else 200
        return {"status": "stalled" if stalled else "ok", "camera": _camera(live)}

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _camera(live: Live) -> str:
    return "none" if live.camera is None else "lost" if live.status.problem else "up"
