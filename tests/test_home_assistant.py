"""Against Home Assistant itself. Run with `make test-home-assistant`."""

import json
import os
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from network import Mosquitto
from support import JUICE, MUG, Running, free_port, showing, started, wait_for, write_video

pytestmark = [pytest.mark.home_assistant, pytest.mark.timeout(1500)]


def test_discovery_a_visit_the_totals_the_button_and_an_outage(shop, tmp_path):
    (folder := tmp_path / "config").mkdir()
    (folder / "configuration.yaml").write_text(
        f"http:\n  server_host: 127.0.0.1\n  server_port: {free_port()}\n"
    )
    python, driver = os.environ["HOME_ASSISTANT_PYTHON"], Path(__file__).parent / "home_assistant"
    frames = [*showing(MUG, 3, empty_s=6), *showing(JUICE, 14), *showing(MUG, 2, empty_s=4)]
    clip = write_video(tmp_path / "clip.mp4", [*frames, *showing(MUG, 0, empty_s=60)])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": None, "text": True}
    with (
        closing(Mosquitto()) as broker,
        started(python, driver / "driver.py", folder, broker.port, **pipes) as assistant,
    ):

        def ask(line=""):
            time.sleep(0.2)
            print(line, file=assistant.stdin, flush=True)
            answers = (said for said in assistant.stdout if said.startswith("ANSWER "))
            return json.loads(next(answers).removeprefix("ANSWER "))

        def state(entity):
            return ask()["states"].get(entity)

        ask()
        options = "--realtime --name door --mqtt-commands --keep-pictures 1h --mqtt"
        with Running("--source", clip, "--store", shop, *options.split(), broker.address) as run:
            wait_for(lambda: state("binary_sensor.door_camera") == "on")
            assert ask()["devices"] == ["door"]
            wait_for(lambda: state("sensor.door_in_view") == MUG)
            wait_for(lambda: state("sensor.door_total_red_mug") == "1")
            wait_for(lambda: state("image.door_last_visit") not in ("unknown", "unavailable"))
            wait_for(lambda: state("sensor.door_in_view") == "unknown subject")
            ask("button.door_enrol")
            wait_for(lambda: state("sensor.door_total_item_4") == "1")
            run.expect(event="left", label="item 4")
            broker.close()
            run.expect(event="left", label=MUG)
            broker.start()

            def heard():
                seen = ((v["event"], v["label"], v["at"]) for v in ask()["visits"])
                return [*dict.fromkeys(seen)]

            wait_for(lambda: heard() == [(e["event"], e["label"], e["at"]) for e in run.events])
            assert (state("sensor.door_total"), state("sensor.door_total_red_mug")) == ("3", "2")
        wait_for(lambda: state("sensor.door_total") == "unavailable")
