"""From the catalogue, through teaching at the camera, to whatever acts on an event."""

import json
import sys
import time
from contextlib import closing

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.live.cooldown import Cooldown
from edge_fewshot.live.keystrokes import Keystrokes
from edge_fewshot.live.loop import Live
from edge_fewshot.outputs.gate import Gate
from edge_fewshot.tracking.events import Event
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    cli,
    lines,
    play,
    receiver,
    showing,
    write_video,
)


@pytest.fixture(scope="module")
def three_visits(tmp_path_factory):
    frames = [*showing(MUG, 2), *showing(JUICE, 2), *showing(MUG, 2), *showing(MUG, 0, empty_s=2)]
    return write_video(tmp_path_factory.mktemp("clips") / "three.mp4", frames)


def test_from_a_spreadsheet_through_teaching_to_a_webhook(tmp_path, three_visits):
    store, sheet = ("--store", tmp_path / "shop.db"), tmp_path / "shop.csv"
    sheet.write_text("Name;SKU;Price\nBread;1;3\nMug;00731;1,90\nJuice;00732;2,50\n")
    cli("import", sheet, *store)
    clip = write_video(tmp_path / "clip.mp4", [*showing(MUG, 12), *showing(JUICE, 10, empty_s=2)])
    with Recognizer.open(store[1]) as recognizer:
        _, said = play(recognizer, clip, {1: "t", 1.5: "n", 3: " ", 12.5: " ", 17: " "})
        assert "That is the last one still" in said
        assert [c.label for c in recognizer.classes() if c.waiting] == ["Bread"]
    with receiver() as (address, got):
        cli("run", "--source", three_visits, "--webhook", address, "--name", "till 1", *store)
    left = [event for event in got if event["event"] == "left"]
    mug, juice = {"SKU": "00731", "Price": "1,90"}, {"SKU": "00732", "Price": "2,50"}
    assert [event["details"] for event in left] == [mug, juice, mug]
    assert {event["camera"] for event in got} == {"till 1"}
    assert len({event["visit"] for event in got}) == 3


def test_a_scanner_picks_a_product_and_its_digits_are_no_keys(recognizer, tmp_path):
    recognizer.set_details(MILK, {"EAN": "e1234"})
    clip = write_video(tmp_path / "clip.mp4", showing(JUICE, 4))

    def script(live):
        def scan(code):
            keys = Keystrokes(live)
            for character in code:
                keys.add(character, 0)
                keys.settle(0.01)
            keys.enter()

        return {2.5: lambda: scan("99321"), 3: lambda: scan("E1234")}

    events, said = play(recognizer, clip, script)
    assert "No product has the code '99321'" in said
    assert events[-1] == ("left", MILK)
    assert [known.snaps for known in recognizer.classes()] == [4, 5, 4]


def test_a_program_gets_each_event_as_text_and_no_shell(shop, tmp_path, three_visits):
    name, script, log = "$(touch x); `y`", tmp_path / "on event.py", tmp_path / "log"
    script.write_text("import sys\nopen(sys.argv[1], 'a').write(sys.stdin.read())\nprint('noise')")
    cli("rename", MUG, name, "--store", shop)
    run = ("run", "--source", three_visits, "--json", "--store", shop, "--on-event")
    done = cli(*run, f"'{sys.executable}' '{script}' log > x", "--cooldown", "1min", cwd=tmp_path)
    assert [*map(json.loads, log.read_text().splitlines())] == lines(done)
    assert [e["label"] for e in lines(done) if e["event"] == "left"] == [name, None]
    assert not (tmp_path / "x").exists()
    totals = lines(cli("history", "--totals", "--json", "--store", shop))
    assert [(total["label"], total["count"]) for total in totals] == [(name, 2), (None, 1)]
    assert "cannot run" in cli(*run, "no-such-program", code=2).stderr


def test_a_cooldown_counts_from_when_a_class_was_last_there():
    cooldown = Cooldown(10)

    def visit(number, start_s, *names):
        kinds = ["arrived", *["identified"] * (len(names) - 1), "left"]
        events = [
            Event(kind, start_s + step, name, class_id=name, visit=str(number))
            for step, (kind, name) in enumerate(zip(kinds, [*names, names[-1]], strict=True))
        ]
        return [(e.kind, e.label) for e in map(cooldown.passed, events) if e]

    assert visit(1, 0, "a") == [("arrived", "a"), ("left", "a")]
    assert visit(2, 8, "a") == visit(3, 16, "a") == []
    assert visit(4, 18, "a", "b") == [("arrived", "b"), ("left", "b")]
    assert [kind for kind, _ in visit(5, 22, None, "a")] == ["arrived", "left"]
    assert visit(6, 40, "a") == [("arrived", "a"), ("left", "a")]


@pytest.mark.parametrize(("names", "pulses"), [([MUG], [1, 0, 1]), (["unknown", TEA], [0, 1, 0])])
def test_the_gate_pulses_for_its_classes_after_the_delay(recognizer, monkeypatch, names, pulses):
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    live, mug = Live(recognizer, None), recognizer.store.get(MUG).id
    for visit, (class_id, wanted) in enumerate(zip((mug, None, mug), pulses, strict=True)):
        with closing(Gate(live, 22, names, 0.1, 0.05)) as gate:
            (pin := gate.pin.pin).clear_states()
            if visit == 2:
                recognizer.rename(MUG, "cup")
                recognizer.cache.refresh()
            kinds, start = ("arrived", "left"), time.monotonic()
            live.news.report(Event(k, 0, class_id=class_id, visit=str(visit)) for k in kinds)
        live.news.on_visit.pop()
        assert [state.state for state in pin.states] == [False, *[True, False] * wanted]
        assert time.monotonic() - start >= 0.1
