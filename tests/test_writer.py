"""Several people teach at once, and the loop goes on whatever its listeners do."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from edge_fewshot import Camera
from edge_fewshot.enrolment.commands import Teach
from edge_fewshot.live.loop import Live
from edge_fewshot.live.senders import BUTTON
from edge_fewshot.store import changes
from support import (
    COMMAND,
    JUICE,
    MILK,
    MUG,
    TEA,
    Running,
    at_a_terminal,
    cli,
    free_port,
    labels_in,
    play,
    serving,
    showing,
    started,
    wait_for,
    write_video,
)


@pytest.fixture(scope="module")
def juice(minute_of):
    return minute_of(JUICE)


@pytest.fixture(scope="module")
def brief(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clips") / "mug.mp4", showing(MUG, 6))


def test_keys_http_and_another_process_at_once(recognizer, shop, photos, juice):
    with serving(recognizer, Camera(juice, realtime=True)) as (console, client):
        live, api = console._live, f"{console.address}/api"
        wait_for(lambda: live.status.headline == "unknown")

        def by_key():
            live.press(" ")
            live.answer("by key")
            wait_for(lambda: recognizer.store.find("by key") and not live.status.busy)

        def by_http(number):
            photo = {"photos": (photos / MILK / f"{number}.jpg").read_bytes()}
            for label in ("shared", f"http {number}"):
                client.post(f"{api}/enrol", data={"label": label}, files=photo).raise_for_status()

        def by_command(number):
            cli("enrol", "shared", photos / TEA / f"{number}.jpg", "--store", shop)

        with ThreadPoolExecutor(7) as pool:
            jobs = [pool.submit(how, n) for how in (by_http, by_command) for n in range(3)]
            for job in (*jobs, pool.submit(by_key)):
                job.result()
        wait_for(lambda: len(live.status.classes) == 8 and live.status.headline == "by key")
    assert recognizer.store.get("shared").snaps == 6
    causes = [r.cause for r in changes.records(recognizer.store) if r.kind == "enrol"][3:]
    assert sorted(causes) == ["command"] * 3 + ["http"] * 6 + ["keys"]


def test_a_default_name_is_never_shared(recognizer, photos):
    recognizer.enrol("item 4", photos / JUICE / "0.jpg")
    recognizer.forget(MUG)
    live = Live(recognizer, None)
    commands = (Teach("item 4", photos / label / "5.jpg", numbered=True) for label in (MUG, TEA))
    sent = [live.send(command, BUTTON) for command in commands]
    assert [done.result().enrolment.label for done in sent] == ["item 5", "item 6"]


@pytest.mark.parametrize(("then", "right"), [("", TEA), ("green tae", "green tae"), ("bus", "bus")])
def test_a_typo_after_w_is_asked_about(recognizer, brief, then, right):
    recognizer.rename(TEA, "green tea")
    recognizer.cache.refresh()
    events, said = play(recognizer, brief, {3: "w", 3.2: "green tae", 3.6: then})
    assert "Leave it empty for 'green tea'" in said
    assert events[-1] == ("left", "green tea" if right == TEA else right)
    assert len(recognizer.classes()) == 3 + bool(then)


def test_hanging_up_cancels_an_upload(recognizer, photos, monkeypatch):
    embedder, begun, gone = (
        recognizer.cache.pipeline().embedder,
        threading.Event(),
        threading.Event(),
    )
    embed = embedder.embed_views
    monkeypatch.setattr(
        embedder, "embed_views", lambda p: begun.set() or (gone.wait(20) and embed(p))
    )
    with serving(recognizer) as (console, client):
        send, commands = console._live.send, []
        console._live.send = lambda command, *more: commands.append(command) or send(command, *more)
        files = {"photos": (photos / JUICE / "0.jpg").read_bytes()}
        upload = requests.Request(
            "POST", "http://x/", client.headers, files, {"label": JUICE}
        ).prepare()
        head = "".join(f"{name}: {value}\r\n" for name, value in upload.headers.items())
        with socket.create_connection((console.host, console.port)) as raw:
            raw.sendall(f"POST /api/enrol HTTP/1.1\r\nHost: x\r\n{head}\r\n".encode() + upload.body)
            assert begun.wait(20)
        wait_for(commands[0].cancelled.is_set)
        gone.set()
    assert len(recognizer.classes()) == 3


def test_no_listener_stops_the_loop(recognizer, brief, caplog):
    live, kinds = Live(recognizer, Camera(brief)), []
    for listeners in (live.on_event, live.on_step, live.on_frame):
        listeners.append(lambda _: 1 / 0)
    live.on_event.append(lambda event: kinds.append(event.kind))
    with pytest.raises(ZeroDivisionError):
        live.run()
    assert (kinds[0], kinds[-1], live.watch.time_s > 6) == ("arrived", "left", True)
    assert caplog.text.count("Recognition goes on") == 1


def test_a_switch_while_an_unknown_is_in_view(shop, juice):
    port = free_port()
    with Running("--source", juice, "--web", port, "--store", shop) as run:
        run.expect(event="arrived", label=None)
        cli("switch", "mobilenetv3", "--store", shop)
        run.expect(event="left")
        token = {"Authorization": f"Bearer {shop.with_suffix('.db.token').read_text().strip()}"}
        assert requests.get(f"http://127.0.0.1:{port}/api/review", headers=token).ok
    assert "failed" not in "".join(run.notes)


@pytest.mark.parametrize("how", ["the unit", "an older unit", "asked for"])
def test_the_services_log_has_no_name_and_no_token(shop, brief, tmp_path, how):
    assert '"--service"' in cli("service", "--store", shop).stdout
    flags = {"the unit": ["--service"], "asked for": ["--service", "--log-names"]}.get(how, [])
    with (log := tmp_path / "log").open("w") as file:
        stream = {"JOURNAL_STREAM": f"{log.stat().st_dev}:{log.stat().st_ino}"} if not flags else {}
        command = [*COMMAND, "run", "--source", brief, "--web", "0", "--store", shop, *flags]
        with started(*command, stdout=file, stderr=file, env=os.environ | stream):
            wait_for(lambda: "The recording has ended" in log.read_text())
    token, logged = shop.with_suffix(".db.token").read_text().strip(), log.read_text()
    assert "arrived" in logged
    assert (MUG in logged, token in logged, "█" in logged) == (how == "asked for", False, False)
    assert f":8080/?token={token}" in cli("link", "--web", 8080, "--store", shop).stdout


@pytest.mark.parametrize("command", [("forget", MUG), ("join", MUG, TEA)])
def test_a_terminal_is_asked_first(shop, command):
    for typed, left in (("", 3), ("y", 2)):
        asking = at_a_terminal(*command, "--store", shop)
        asking.expect(f"'{MUG}'.*for good")
        asking.sendline(typed)
        asking.wait()
        assert len(labels_in(shop)) == left
    assert at_a_terminal("forget", MILK, "--yes", "--store", shop).wait() == 0
