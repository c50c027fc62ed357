"""Totals, the history of a recording, and teaching from one."""

import subprocess
from contextlib import closing
from datetime import datetime

import pytest

from edge_fewshot import Camera, Clip, Recognizer
from edge_fewshot.live.loop import Live
from edge_fewshot.outputs.history import History
from edge_fewshot.store import visits
from edge_fewshot.tracking.events import Event
from support import (
    JUICE,
    MILK,
    MUG,
    Running,
    cli,
    client_of,
    lines,
    play,
    program,
    showing,
    wait_for,
    write_video,
)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A mug from 1 to 7 seconds, juice from 9 to 12, and the mug from 14 to 16."""
    frames = [*showing(MUG, 6), *showing(JUICE, 3, 2), *showing(MUG, 2, 2), *showing(MUG, 0, 2)]
    return write_video(tmp_path_factory.mktemp("clips") / "recording.mp4", frames)


def test_a_recording_keeps_its_own_clock_and_any_period_is_summed(shop, recording):
    run = ("run", "--source", recording, "--store", shop, "--started", "2020-06-01 23:59:55")
    assert "--keep-history" in cli(*run, code=1).stderr
    cli(*run, "--keep-history", "9000d")
    first, *_ = lines(cli("history", "--json", "--store", shop))
    arrived, left = (datetime.fromisoformat(first[key]) for key in ("arrived", "left"))
    assert (left - arrived).total_seconds() == pytest.approx(6, abs=1.2)
    for period, wanted in {
        "--until=2020-06-01": {MUG: 1},
        "--since=2020-06-02": {MUG: 1, None: 1},
        "--since=24h": {},
    }.items():
        totals = lines(cli("history", "--totals", "--json", period, "--store", shop))
        assert {total["label"]: total["count"] for total in totals} == wanted


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({13: "w", 13.1: MILK}, {MUG: 2, MILK: 1}),
        ({13: "w", 13.1: MILK, 13.6: "u"}, {MUG: 2, "unknown": 1}),
        ({5: "w", 5.1: "cup", 8.5: "q"}, {"cup": 1}),
    ],
    ids=["after it left", "undone", "while it is there"],
)
def test_a_visit_counts_once_under_its_final_name(recognizer, recording, keys, wanted):
    parts = []

    def script(live):
        parts.extend([live, History(live)])
        return dict(keys)

    play(recognizer, recording, script)
    live, history = parts
    history.close()
    assert {row.caption: row.visits for row in live.status.totals.rows} == wanted
    logged = [visit.label or "unknown" for visit in visits.listed(recognizer.store)]
    assert {label: logged.count(label) for label in logged} == wanted


def test_totals_outlast_a_restart_until_they_are_reset(recognizer):
    def after_a_visit(number, reset=False):
        with Camera("demo") as camera, closing(History(live := Live(recognizer, camera))):
            live.news.report([Event("arrived", 0, visit=str(number))])
            if reset:
                live.reset_totals()
            live.stop()
            live.run()
        return live.status.totals.visits

    assert [after_a_visit(n, reset=n == 2) for n in range(4)] == [1, 2, 0, 1]


def test_the_groups_of_a_recording_are_named_after_its_end(tmp_path, recording):
    store = tmp_path / "store.db"
    with Running(recording, "--store", store, command=["review"]) as run:
        wait_for(lambda: "It had 3 visits" in "".join(run.notes))
        ask = client_of(run)
        mugs, juice = ask("GET", "review").json()
        assert [len(group["visits"]) for group in (mugs, juice)] == [2, 1]
        ask("POST", "review/name", json={"label": MUG, "visits": [v["id"] for v in mugs["visits"]]})
        wait_for(lambda: ask("GET", "totals").json()["unknown"] == 1)
        assert [group["visits"] for group in ask("GET", "review").json()] == [juice["visits"]]
    with Recognizer.open(store) as recognizer:
        assert not [*visits.listed(recognizer.store)]
        named = [e.label for e in recognizer.watch(Camera(recording)) if e.kind == "left"]
    assert named == [MUG, None, MUG]


def test_a_part_of_a_camcorders_file_is_enrolled(tmp_path, recording, photos, monkeypatch):
    monkeypatch.setattr("edge_fewshot.enrolment.video._LEAD_IN_S", 1.5)
    file, store = tmp_path / "00001.MTS", ("--store", tmp_path / "store.db")
    interlaced = "-c:v libx264 -preset ultrafast -flags +ildct+ilme -g 15 -f mpegts"
    late = "-mpegts_m2ts_mode 1 -output_ts_offset 500"
    ffmpeg = [program("ffmpeg"), "-i", recording, *f"{interlaced} {late}".split(), file]
    subprocess.run(ffmpeg, check=True, capture_output=True)
    cli("enrol", MUG, file, "--to", "0:07", *store)
    assert "18 seconds long" in cli("enrol", MUG, file, "--from", "1:00", *store, code=1).stderr
    with Recognizer.open(store[1]) as recognizer:
        recognizer.enrol(JUICE, Clip(file, 9, 12))
        named = [e.label for e in recognizer.watch(Camera(recording)) if e.kind == "left"]
    assert named == [MUG, JUICE, MUG]
