"""Events out: a real broker, a real receiver, and systemd."""

import getpass
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jinja2.sandbox
import pytest

from edge_fewshot.broker import Broker
from edge_fewshot.camera import Frame, NoFrame
from edge_fewshot.outputs import outbox, systemd
from edge_fewshot.outputs.backlog import Backlog, backlog_of
from edge_fewshot.outputs.webhook import Webhook
from edge_fewshot.tracking.events import Event
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    Running,
    certificate,
    cli,
    endured,
    free_port,
    lines,
    listening,
    program,
    receiver,
    showing,
    started,
    wait_for,
    write_video,
)

TOPIC = "edge-fewshot/door"


class Mosquitto(ExitStack):
    def __init__(self, folder, tls=False):
        super().__init__()
        self.port, self.config, self.heard = free_port(), folder / "mosquitto.conf", []
        subprocess.run(
            [program("mosquitto_passwd"), "-b", "-c", folder / "users", "me", "p@ss/word"],
            check=True,
        )
        self.authority, key = certificate(folder) if tls else (None, None)
        self.config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n"
            f"password_file {folder}/users\n" + f"certfile {self.authority}\nkeyfile {key}\n" * tls
        )
        self.address = f"mqtt{'s' * tls}://me:p%40ss%2Fword@127.0.0.1:{self.port}"

    def start(self):
        """With a subscriber to everything."""
        self.enter_context(started(program("mosquitto"), "-c", self.config))
        wait_for(lambda: listening(self.port))
        self.client, subscribed = (
            Broker.parse(self.address, self.authority).client(),
            threading.Event(),
        )
        self.client.on_message = lambda *given: self.heard.append(
            (given[2].topic, given[2].payload.decode(errors="replace"))
        )
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", self.port)
        self.client.subscribe("#", qos=1)
        self.client.loop_start()
        self.callback(self.client.loop_stop)
        self.callback(self.client.disconnect)
        assert subscribed.wait(10)

    def on(self, topic):
        return [payload for heard, payload in self.heard if heard == topic]

    def rendered(self, config):
        """An entity's state, as Home Assistant would work it out."""
        template = jinja2.sandbox.ImmutableSandboxedEnvironment().from_string(
            config["value_template"]
        )
        return template.render(value_json=json.loads(self.on(config["state_topic"])[-1]))


def test_a_broker_that_is_killed_loses_no_event(shop, tmp_path):
    with Mosquitto(tmp_path) as broker:
        broker.start()
        with Running(
            "--source", "demo", "--store", shop, "--mqtt", broker.address, "--mqtt-name", "door"
        ) as run:
            wait_for(lambda: any(MUG in payload for payload in broker.on(f"{TOPIC}/events")))
            broker.close()
            run.expect(event="left")
            run.expect(event="arrived")
            before = len(broker.on(f"{TOPIC}/events"))
            broker.start()
            wait_for(lambda: broker.on(f"{TOPIC}/availability") == ["online"] * 2)
            time.sleep(1)
            assert len(broker.on(f"{TOPIC}/events")) == before  # it waits for Home Assistant
            broker.client.publish("homeassistant/status", "online")
            wait_for(lambda: len(broker.on(f"{TOPIC}/events")) >= 3, seconds=10)
        wait_for(lambda: broker.on(f"{TOPIC}/availability")[-1] == "offline")
    assert [json.loads(text) for text in dict.fromkeys(broker.on(f"{TOPIC}/events"))] == run.events
    assert "word" not in "".join(run.notes).replace("password", "")


@pytest.mark.parametrize("commands", [False, True])
def test_home_assistant_over_tls(minute_of, shop, tmp_path, commands):
    clip = minute_of(JUICE)
    with Mosquitto(tmp_path, tls=True) as broker:
        broker.start()
        broker.client.publish(f"{TOPIC}/enrol", "left over", qos=1, retain=True).wait_for_publish()
        mqtt = ("--mqtt", broker.address, "--mqtt-ca", broker.authority, "--mqtt-name", "door")
        arguments = (
            "--source",
            clip,
            "--realtime",
            "--store",
            shop,
            *mqtt,
            *["--mqtt-commands"] * commands,
        )
        run = Running(*arguments)
        with run.process:
            try:
                wait_for(lambda: broker.on(f"{TOPIC}/events"))
                broker.client.publish(f"{TOPIC}/enrol", "PRESS")
                if commands:
                    wait_for(lambda: "item 4" in broker.on(f"{TOPIC}/state")[-1])
                else:
                    threading.Event().wait(8)  # longer than an enrolment takes
            finally:
                run.process.kill()
        wait_for(
            lambda: broker.on(f"{TOPIC}/availability") == ["online", "offline"]
        )  # the last will
    assert [e["label"] for e in run.events if e["event"] == "enrolled"] == ["item 4"] * commands
    configs = {
        t.split("/")[1]: json.loads(text)
        for t, text in broker.heard
        if t.endswith("/config") and text and "/total" not in t
    }
    assert configs.keys() == {"sensor", "binary_sensor", "event", *["button"] * commands}
    rendered = broker.rendered

    assert rendered(configs["sensor"]) == ("item 4" if commands else "unknown subject")
    assert rendered(configs["binary_sensor"]) == "ON"
    assert json.loads(rendered(configs["event"]))["event_type"] in configs["event"]["event_types"]


def test_each_class_has_a_sensor_of_its_total_and_pictures_go_out_only_once_kept(shop, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [*showing(MUG, 1.5), *showing(JUICE, 2)])
    with Mosquitto(tmp_path) as broker:

        def sensors():
            latest = {t: text for t, text in broker.heard if "/total" in t and "/config" in t}
            configs = [json.loads(text) for text in latest.values() if text]
            return {config["name"]: broker.rendered(config) for config in configs}

        broker.start()
        run = ("run", "--source", clip, "--store", shop, "--mqtt", broker.address, "--name", "door")
        wanted = {"Total": "2", "Total unknown": "1", f"Total {MUG}": "1", f"Total {MILK}": "0"}
        cli(*run)
        wait_for(lambda: sensors() == wanted | {f"Total {TEA}": "0"})
        image = "homeassistant/image/door/last_visit/config"
        assert not any(broker.on(image) + broker.on(f"{TOPIC}/picture"))
        cli("forget", TEA, "--store", shop)
        cli(*run, "--keep-pictures", "1d")
        wait_for(lambda: sensors() == wanted)
        assert "JFIF" in broker.on(json.loads(broker.on(image)[-1])["image_topic"])[-1][:20]


def test_doctor_tries_the_login(shop, tmp_path):
    doctor = ("doctor", "--source", "demo", "--store", shop, "--mqtt")
    with Mosquitto(tmp_path, tls=True) as broker:
        broker.start()
        trust = ("--mqtt-ca", broker.authority)
        assert "accepts the login" in cli(*doctor, broker.address, *trust).stdout
        assert (
            "password"
            in cli(*doctor, broker.address.replace("word", "wrong"), *trust, code=1).stdout
        )
        assert "certificate" in cli(*doctor, broker.address, code=1).stdout


def test_a_webhook_gets_everything_in_order_once_it_is_back(caplog, tmp_path):
    port, got, answers = free_port(), [], iter([500, 200, 400, 503, 302])

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            event, status = (
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                next(answers, 204),
            )
            got.extend([event["track"]] * (status <= 302))
            self.send_response(status)
            self.send_header("Location", "/café")
            self.end_headers()

        def log_message(self, *_):
            pass

    with closing(
        Webhook(f"http://127.0.0.1:{port}/hook/SECRET", lambda event: event, tmp_path / "s.db")
    ) as webhook:
        for track in range(20):
            webhook.outbox.put(Event("arrived", 0, track=track))
        wait_for(lambda: "does not answer" in caplog.text)
        with HTTPServer(("127.0.0.1", port), Receiver) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            wait_for(lambda: 19 in got)
            server.shutdown()
    assert got == [0, *range(2, 20)]  # the second was refused for good
    assert "SECRET" not in caplog.text
    assert "dropped" not in caplog.text


def test_an_event_that_breaks_its_receiver_holds_up_no_other():
    got = []
    with closing(outbox.Outbox("it", lambda event: got.append(1 / event.track))) as box:
        for track in (0, 1):
            box.put(Event("arrived", 0, track=track))
    assert got == [1]


def test_events_outlast_a_run_and_have_the_names_of_now(shop, tmp_path):
    port, clip = (
        free_port(),
        write_video(tmp_path / "clip.mp4", [*showing(MUG, 1), *showing(TEA, 1)]),
    )
    run = ("run", "--json", "--webhook", f"http://127.0.0.1:{port}", "--store", shop, "--source")
    first = cli(*run, clip)
    assert "get 4 events. They are kept" in first.stderr
    assert MUG.encode() not in b"".join(map(Path.read_bytes, tmp_path.glob("*.outbox/*")))
    cli("forget", MUG, "--store", shop)
    cli("rename", TEA, "chai", "--store", shop)
    with receiver(port) as (_, got):
        cli(*run, write_video(tmp_path / "empty.mp4", showing(MUG, 0)), "--name", "another")
    assert [event["label"] for event in got] == [None, None, "chai", "chai"]
    assert MUG not in json.dumps(got)
    same = ("event", "at", "visit", "box", "track", "camera")
    assert [[e[k] for k in same] for e in got] == [[e[k] for k in same] for e in lines(first)]


def test_what_another_camera_left_is_sent_and_damage_holds_up_nothing(tmp_path, caplog):
    backlogs, got = [backlog_of(tmp_path / "s.db", "it") for _ in range(3)], []
    for number in range(6):
        backlogs[number // 2].add(Event("arrived", 0, track=number))
    for backlog in backlogs:
        backlog.close()
    _, second, third = sorted(tmp_path.glob("*.outbox/*-[0-9]"))
    second.write_bytes(second.read_bytes().replace(b'"track": 2', bytes(10)))
    third.write_bytes(b"no database" * 1000)
    with closing(outbox.Outbox("it", got.append, backlog_of(tmp_path / "s.db", "it"))) as box:
        box.put(Event("arrived", 0, track=6))
    assert [event.track for event in got] == [0, 1, 3, 6]
    assert caplog.text.count("is damaged") == 2


def test_events_come_in_order_through_outages_and_kills():
    assert "came in order" in endured("outages.py", "--events", "600")


@pytest.mark.parametrize(
    ("line", "advice"), [('webhook = "host/x"', "https://"), ('mqtt = "me:p#ss@host"', "%23")]
)
def test_settings_that_would_stop_the_service_are_found_first(tmp_path, line, advice):
    (config := tmp_path / "config.toml").write_text(line)
    assert advice in cli("service", "--config", config, code=2).stderr
    doctor = cli("doctor", "--source", "demo", "--config", config, code=1)
    assert advice in next(s for s in doctor.stdout.splitlines() if s.startswith("MEND  settings"))


def test_doctor_tries_the_pins():
    pins = {"GPIOZERO_PIN_FACTORY": "mock", "EDGE_FEWSHOT_BUTTON": "17", "EDGE_FEWSHOT_LED": "17"}
    assert "MEND  pins" in cli("doctor", "--source", "demo", env=os.environ | pins, code=1).stdout


def test_a_hanging_receiver_blocks_nothing_and_the_oldest_are_dropped():
    got, release = [], threading.Event()
    with closing(
        outbox.Outbox("it", lambda event: (got.append(event.track), release.wait()))
    ) as box:
        box.put(Event("arrived", 0, track=-1))
        wait_for(lambda: got)
        for track in range(Backlog.most + 5):
            box.put(Event("arrived", 0, track=track))
        release.set()
    assert got == [-1, *range(5, Backlog.most + 5)]


def test_the_unit_is_valid_and_holds_no_secret(tmp_path):
    config, unit = tmp_path / '100% $odd "name".toml', tmp_path / "edge-fewshot.service"
    config.write_text('mqtt = "mqtt://me:SECRET@broker"')
    cli("service", "--config", config, "--output", unit)
    checked = subprocess.run(
        [program("systemd-analyze"), "verify", unit], capture_output=True, text=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")
    assert '100%% $$odd \\"name\\".toml' in unit.read_text()
    assert "SECRET" not in unit.read_text()


@pytest.fixture
def notices(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0edge-fewshot-{os.getpid()}")
        listener.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@edge-fewshot-{os.getpid()}")
        yield listener


def test_systemd_hears_ready_alive_and_stopping(shop, notices):
    with Running("--source", "demo", "--store", shop):
        assert b"READY=1" in notices.recv(999)
        assert b"WATCHDOG=1" in notices.recv(999)
    wait_for(lambda: notices.recv(999) == b"STOPPING=1")


def test_a_hanging_camera_starves_the_watchdog(notices):
    notifier = systemd.Notifier()
    notifier(NoFrame(0, "hanging", stuck=True))
    notifier(Frame(None, 0))
    assert b"STATUS=Watching" in notices.recv(999)
