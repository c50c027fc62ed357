"""The HTTP API, through a real server."""

import json
import re
import socket
import subprocess
import sys
import time
from itertools import takewhile
from pathlib import Path

import pytest
import requests

from edge_fewshot import Camera, Recognizer
from edge_fewshot.camera.demo import demo_frame
from edge_fewshot.images import decoded
from edge_fewshot.web import camera_routes
from support import JUICE, MILK, MUG, TEA, certificate, serving, showing, wait_for, write_video


@pytest.fixture
def service(recognizer):
    with serving(recognizer) as (console, client):
        yield (
            console,
            lambda method, path, **more: client.request(method, console.address + path, **more),
        )


def test_a_class_from_enrolling_to_forgetting(service, photos, tmp_path):
    _, ask = service
    label, photo = "../<b>x</b> & ü", (photos / JUICE / "5.jpg").read_bytes()
    files = [("photos", (f"{n}.jpg", (photos / JUICE / f"{n}.jpg").read_bytes())) for n in range(4)]
    done = ask(
        "POST", "/api/enrol", data={"label": label}, files=[*files, ("photos", ("bad.jpg", b"x"))]
    ).json()
    assert (len(done["snap_ids"]), "bad.jpg" in done["skipped"][0]) == (4, True)
    assert ask("POST", "/api/classify", data=photo).json()["matches"][0]["label"] == label
    assert decoded(ask("GET", f"/api/snaps/{done['snap_ids'][0]}").content).shape == (192, 192, 3)
    assert ask("DELETE", f"/api/snaps/{done['snap_ids'][0]}").status_code == 204
    assert (
        ask(
            "PATCH", "/api/classes", params={"label": label}, json={"label": MUG, "expires": "1h"}
        ).status_code
        == 400
    )
    assert "expires" not in ask("GET", "/api/classes?search=<B>").json()["classes"][0]
    ask("PATCH", "/api/classes", params={"label": label}, json={"label": JUICE, "expires": "8h"})
    (found,) = ask("GET", "/api/classes?search=JUI").json()["classes"]
    assert (found["snaps"], "expires" in found) == (3, True)
    ask("POST", "/api/classes/join", params={"label": TEA, "into": MILK})
    (tmp_path / "copy.db").write_bytes(ask("GET", "/api/backup").content)
    with Recognizer.open(tmp_path / "copy.db") as copy:
        assert [(known.label, known.snaps) for known in copy.classes()] == [
            (MUG, 4),
            (MILK, 8),
            (JUICE, 3),
        ]
    assert [
        ask("DELETE", "/api/classes", params={"label": JUICE}).status_code for _ in range(2)
    ] == [204, 404]
    assert ask("POST", "/api/classify", data=photo).json()["matches"][0]["label"] is None
    wait_for(lambda: "edge_fewshot_classes 2.0" in ask("GET", "/metrics").text)


def test_every_route_but_health_needs_the_token(service):
    console, _ = service
    routes = [
        (m, route.path)
        for route in console._server.config.app.routes
        for m in getattr(route, "methods", ["GET"])
    ]
    assert len(routes) > 25
    cookie = f"edge_fewshot_{console.port}"
    for method, path in routes:
        address = console.address + re.sub("{.*}", "1", path) + "/main.js" * (path == "/static")
        wrong = [
            {},
            {"headers": {"Authorization": "Bearer é"}},
            {"cookies": {cookie: "x"}},
            {"params": {"token": ""}},
        ]
        statuses = {requests.request(method, address, **given).status_code for given in wrong}
        assert statuses == {200 if path == "/health" else 401}, path


def test_the_link_signs_in_and_other_origins_are_refused(service):
    console, ask = service
    assert console.host == "127.0.0.1"
    signed_in = requests.get(re.search(r"http://\S+", console.invitation())[0])
    assert "<title>edge-fewshot" in signed_in.text
    assert "token" not in signed_in.url
    assert "HttpOnly" in signed_in.history[0].headers["Set-Cookie"]
    for headers in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert (
            ask("DELETE", "/api/classes", params={"label": MUG}, headers=headers).status_code == 403
        )
    assert ask("GET", "/api/classes", headers={"Origin": console.address}).json()["total"] == 3


def test_limits(service):
    console, ask = service
    with socket.create_connection((console.host, console.port)) as raw:  # refused before the body
        head = (
            f"POST /api/classify HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {console.token}\r\n"
        )
        raw.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
        assert b" 413 " in raw.recv(999)
    assert ask("POST", "/api/answer", data=iter([b" " * 9000] * 2)).status_code == 413
    many = ask("POST", "/api/enrol", data={"label": "x"}, files=[("photos", ("a.jpg", b"x"))] * 51)
    assert (many.status_code, "50" in many.json()["detail"]) == (422, True)


def test_a_loop_that_is_stuck_claims_nothing(recognizer):
    with serving(recognizer, Camera("demo")) as (console, client):

        def status():
            return client.get(f"{console.address}/api/status").json()

        wait_for(lambda: status()["headline"] == MUG)
        console._live.on_frame.append(lambda _: console._live.stopped.wait())
        wait_for(lambda: status()["state"] == "stalled", seconds=5)
        assert (status()["subjects"], status()["camera"]) == ([], False)


def test_https(recognizer, tmp_path):
    tls = certificate(tmp_path)
    with serving(recognizer, None, *tls) as (console, client):
        assert client.get(f"{console.address}/health", verify=tls[0]).json() == {
            "status": "ok",
            "camera": "none",
        }
        assert console.address.startswith("https://")


def test_events_and_pictures_and_nothing_encoded_for_nobody(recognizer, monkeypatch):
    encoded, encode = [], camera_routes.to_jpeg
    monkeypatch.setattr(
        camera_routes, "to_jpeg", lambda *given: encoded.append(1) or encode(*given)
    )
    with serving(recognizer, Camera("demo")) as (console, client):

        def first_event(**headers):
            with client.get(
                f"{console.address}/api/events", headers=headers, stream=True
            ) as stream:
                return json.loads(
                    next(line for line in stream.iter_lines(1) if line.startswith(b"data"))[6:]
                )

        event = first_event(**{"Last-Event-ID": "0"})
        assert (event["event"], event["track"]) == ("arrived", 1)
        assert not encoded
        first = client.get(f"{console.address}/api/picture")
        assert decoded(first.content).shape == demo_frame(0).shape
        first_event()
        count = len(encoded)
        first_event()
        assert len(encoded) == count > 0


@pytest.mark.parametrize("looked", [False, True])
def test_the_console_keeps_nothing_of_a_forgotten_class(recognizer, photos, tmp_path, looked):
    frames = [*showing(JUICE, 2), *showing(MUG, 1.5), *showing(JUICE, 0, empty_s=40)]
    camera = Camera(write_video(tmp_path / "clip.mp4", frames), realtime=True)
    with serving(recognizer, camera) as (console, client):
        api = f"{console.address}/api"

        def replayed():
            with client.get(f"{api}/events", headers={"Last-Event-ID": "0"}, stream=True) as stream:
                said = b"".join(takewhile(lambda line: line != b": watching", stream.iter_lines(1)))
            return said.decode()

        visit = wait_for(lambda: client.get(f"{api}/review").json())[0]["visits"][0]["id"]
        wait_for(lambda: MUG in replayed())
        assert client.get(f"{api}/review/{visit}").ok
        recognizer.enrol(JUICE, photos / JUICE)
        client.get(f"{api}/review") if looked else time.sleep(1.5)
        for label in (JUICE, MUG):
            client.delete(f"{api}/classes", params={"label": label}).raise_for_status()
        assert MUG not in replayed()
        recognizer.cache.refresh()
        assert client.get(f"{api}/review/{visit}").status_code == 404


@pytest.mark.slow
def test_review_drops_a_visit_whose_class_was_forgotten_during_it(recognizer, tmp_path):
    frames = [*showing(MUG, 5), *showing(JUICE, 2), *showing(JUICE, 0, empty_s=40)]
    camera = Camera(write_video(tmp_path / "clip.mp4", frames), realtime=True)
    with serving(recognizer, camera) as (console, client):
        api = f"{console.address}/api"
        wait_for(lambda: client.get(f"{api}/status").json()["headline"] == MUG)
        recognizer.forget(MUG)
        wait_for(lambda: camera.newest.time_s > 11)
        assert sum(len(group["visits"]) for group in client.get(f"{api}/review").json()) == 1


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(service, tmp_path):
    console, _ = service
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{console.address}/openapi.json",
    ]
    options = "--checks not_a_server_error --max-examples 8 --seed 1 --phases coverage,fuzzing"
    endless = ["--exclude-path", "/api/events"]
    token = ["--header", f"Authorization: Bearer {console.token}"]
    done = subprocess.run(
        [*command, *options.split(), *endless, *token], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert re.search(r"Tested: 3\d", done.stdout), done.stdout
