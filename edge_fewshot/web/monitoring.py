"""Health, and metrics for Prometheus."""

import time
from collections.abc import Iterator

from fastapi import FastAPI, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ..live.loop import Live

# A loop that has taken no step for this long fails the health check.
_STALLED_S = 30


class _SyncMetrics(Collector):
    def __init__(self, live: Live) -> None:
        self._live = live

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if not (synced := self._live.synced):
            return
        yield GaugeMetricFamily("edge_fewshot_sync_up", "1 while sync works", synced.working)
        yield GaugeMetricFamily(
            "edge_fewshot_sync_behind", "1 while it may have changes to exchange", synced.behind
        )
        heard, behind = (
            GaugeMetricFamily(f"edge_fewshot_sync_device_{name}", meaning, labels=["device"])
            for name, meaning in (
                ("heard_timestamp_seconds", "When another device was last heard"),
                ("behind", "1 if its classes were then other than this device's are"),
            )
        )
        # Two may share a name, which a series cannot.
        for device in {d.name: d for d in sorted(synced.devices, key=lambda d: d.heard)}.values():
            heard.add_metric([device.name], device.heard.timestamp())
            behind.add_metric([device.name], device.behind)
        yield from (heard, behind)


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

    registry.register(_SyncMetrics(live))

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
