"""The command, as a person or a script uses it."""

import csv
import io
import os
import re
from datetime import UTC, datetime, timedelta

import cv2
import pytest

from edge_fewshot import Recognizer
from edge_fewshot.camera.demo import demo_frame
from edge_fewshot.errors import InputError
from edge_fewshot.times import parse_span, parse_when
from support import JUICE, MILK, MUG, TEA, cli, labels_in, lines, showing, write_video


def test_enrol_list_classify_rename_join_forget(tmp_path, photos):
    store, mug = ("--store", tmp_path / "store.db"), photos / MUG / "5.jpg"
    cli("enroll", "Tasse ☕", photos / MUG, *store)
    cli("enrol", "--folders", photos, *store)
    cli("join", MUG, "tasse ☕", *store)
    cli("rename", "TASSE ☕", "杯子", *store)
    cli("forget", JUICE, *store)
    assert lines(cli("list", "--json", *store)) == [
        {"label": name, "snaps": 6} for name in ("杯子", TEA, MILK)
    ]
    (answer,) = lines(cli("classify", "--json", mug, *store))
    shown = {"label": "杯子", "similarity": pytest.approx(0.8, abs=0.2)}
    class_id = answer["matches"][0]["class_id"]
    assert re.fullmatch("[0-9a-f]{32}", class_id)
    assert answer == {
        "path": str(mug),
        "matches": [
            {
                **shown,
                "nearest": "杯子",
                "box": [0, 0, 380, 380],
                "class_id": class_id,
                "candidates": [{**shown, "class_id": class_id}],
                "details": {},
            }
        ],
    }
    cli("correct", "--none", mug, *store)
    refused = cli("classify", mug, *store)
    assert "unknown" in refused.stdout
    assert "clear lead" in refused.stderr
    assert "\\u676f" in cli("list", *store, env=os.environ | {"PYTHONIOENCODING": "latin-1"}).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        (["forget", "red mugg"], 1, "Did you mean 'red mug'?"),
        (["rename", MUG, TEA], 1, "join"),
        (["enrol", "x"], 2, "at least one PATH"),
        (["enrol", " ", "x.jpg"], 1, "cannot be empty"),
        (["enrol", "x", "x.jpg", "--expires", "01/02/2030"], 2, "year first"),
        (["enrol", "x", "x.jpg", "--expires", "2001-01-01"], 1, "has passed"),
        (["enrol", "x", "x.jpg", "--model", "faces"], 1, "cannot share a store"),
        (["enrol", "x", "x.jpg", "--model", "resnet"], 1, "Choose"),
        (["enrol", "x", "x.mp4"], 1, "no video file"),
        (["enrol", "x", "--text", "a mug"], 1, "siglip"),
        (["classify", "x.jpg", "--strictness", "nan"], 1, "from 0"),
        (["run", "--source", "gone.mp4"], 1, "no video file"),
        (["run", "--source", "me:secret@cam/live"], 1, "at that address"),
        (["run", "--source", __file__], 1, "not a video"),
        (["run", "--source", "demo", "--region", "1,2"], 2, "100,0,400,480"),
        (["run", "--source", "demo", "--region", "900,0,99,99"], 1, "640 × 480"),
        (["run", "--source", "demo", "--web", "lots"], 2, "8080"),
        (["run", "--source", "demo", "--mqtt", "http://x"], 2, "mqtt://"),
        (["run", "--source", "demo", "--webhook", "ftp://x"], 2, "https://"),
        (["run", "--source", "demo", "--model", "resnet"], 2, "Choose"),
        (["run", "--source", "demo", "--expires", "2001-01-01"], 2, "has passed"),
        (["rename", MUG, "None of mine"], 1, "correct them to that"),
        (["enrol", "oat", "milk", "x.jpg"], 2, '"oat milk"'),
        (["forget", "Al"], 1, "in shop.db"),
        (["merge", "gone.db"], 1, "no store"),
        (["evaluate", "--ways", "9"], 1, "lower --ways"),
    ],
)
def test_mistakes_say_what_to_do(shop, arguments, code, advice):
    assert advice in " ".join(cli(*arguments, "--store", shop, code=code).stderr.split())
    with Recognizer.open(shop) as recognizer:
        assert len(recognizer.classes()) == 3


def test_reading_commands_create_no_store(tmp_path):
    listed = cli("list", "--store", tmp_path / "typo.db")
    assert (listed.stdout, "no store" in listed.stderr) == ("", True)
    assert "no store" in cli("classify", "x.jpg", "--store", tmp_path / "typo.db", code=1).stderr
    assert not any(tmp_path.iterdir())


def test_slips_in_enrolling_are_pointed_out(tmp_path, photos):
    store, mugs = ("--store", tmp_path / "typo.db"), sorted((photos / MUG).iterdir())
    assert "Give a name first" in cli("enrol", *mugs, *store, code=2).stderr
    first, again = (cli("enrol", MUG, mugs[0], *store) for _ in range(2))
    assert ("new store" in first.stderr, "new store" in again.stderr) == (True, False)
    assert "already" in again.stdout
    assert "new class" in cli("correct", "red mugg", mugs[1], *store).stderr
    cli("enrol", "none of mine", mugs[2], *store, code=1)
    cli("correct", "None of mine", mugs[2], *store)
    assert labels_in(store[1]) == [MUG, "red mugg"]


def test_each_change_of_expiry_is_spelt_out(shop, photos):
    store, at = ("--store", shop), "will be erased at 2099-05-06 17:00:00"
    assert at in cli("enrol", MUG, "--expires", "2099-05-06 17:00", *store).stdout
    cli("enrol", TEA, "--expires", "8h", *store)
    assert at in cli("join", TEA, MUG, *store).stdout
    assert at in cli("enrol", JUICE, photos / JUICE, "--expires", "2099-05-06 17:00", *store).stdout
    for arguments in ([MUG], [JUICE, photos / JUICE]):
        assert "does not expire" in cli("enrol", *arguments, "--expires", "never", *store).stdout
    assert "expires" not in cli("list", "--json", *store).stdout


def test_a_files_name_cannot_drive_the_terminal(shop, photos, tmp_path):
    (tmp_path / "a\x1b]0;x\x07.jpg").symlink_to(photos / MUG / "5.jpg")
    done = cli("classify", tmp_path, "gone\x1b]0;x\x07.jpg", "--store", shop, code=1)
    refused = cli("merge", "gone\x1b]0;x\x07.db", "--store", shop, code=1)
    assert all("\\x1b]0;x\\x07" in said for said in (done.stdout, done.stderr, refused.stderr))
    misused = cli("enrol", *tmp_path.glob("a*.jpg"), photos, "--store", shop, code=2)
    assert "\\x1b]0;x\\x07" in misused.stderr


@pytest.mark.slow
def test_the_demo_enrols_and_recognises():
    events = lines(cli("demo", "--headless", "--json"))
    assert [e["label"] for e in events if e["event"] == "enrolled"] == [MUG, MILK, TEA]
    assert [e["label"] for e in events if e["event"] == "arrived"] == [None] * 4 + [
        MUG,
        MILK,
        TEA,
        None,
    ]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "counter: 店.mp4"
    return write_video(path, (demo_frame(step / 15) for step in range(15 * 28)))


@pytest.mark.slow
def test_a_file_gives_the_same_events_each_time(tmp_path, video):
    store, clips = ("--store", tmp_path / "store.db"), tmp_path / "clips"
    clips.mkdir()
    for label in (MUG, TEA):
        write_video(clips / f"{label}.mp4", showing(label, 4))
    cli("enrol", "--folders", clips, *store)
    run = ("run", "--source", video, "--headless", "--json", *store)
    first, second = lines(cli(*run)), lines(cli(*run, "--save-video", tmp_path / "out.mp4"))
    assert all(datetime.fromisoformat(event.pop("at")).tzinfo for event in first + second)
    assert len({event.pop("visit") for event in first + second}) == 8
    assert first == second
    assert [(e["event"], e["label"]) for e in first] == [
        (kind, label) for label in (MUG, None, TEA, None) for kind in ("arrived", "left")
    ]
    saved = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    assert saved.get(cv2.CAP_PROP_FRAME_COUNT) == 15 * 28
    saved.set(cv2.CAP_PROP_POS_FRAMES, 60)
    assert cv2.inRange(saved.read()[1], (90, 170, 20), (150, 230, 80)).sum() > 255 * 1000  # the box
    assert "already exists" in cli(*run, "--save-video", video, code=1).stderr


def test_a_video_that_shows_only_its_subject(tmp_path, photos):
    still = cv2.imread(str(photos / JUICE / "0.jpg"))
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        recognizer.enrol(JUICE, write_video(tmp_path / "still.mp4", [still] * 20))
        assert recognizer.classify(photos / JUICE / "1.jpg")[0].label == JUICE


def test_history(shop, video):
    store = ("--store", shop)
    cli("rename", MILK, '=HYPERLINK("x"), é', *store)
    cli("run", "--source", video, *store)
    cli("forget", TEA, *store)
    rows = [
        *csv.DictReader(io.StringIO(cli("history", "--csv", *store, encoding="utf-8-sig").stdout))
    ]
    assert [row["label"] for row in rows] == [MUG, '\'=HYPERLINK("x"), é', ""]
    assert all(row["arrived"] <= row["left"] for row in rows)
    assert len(lines(cli("history", "--json", "--label", MUG, "--since", "1h", *store))) == 1
    cli("run", "--source", video, "--keep-history", "0", *store)
    assert len(cli("history", *store).stdout.splitlines()) == 3
    cli("history", "--clear", *store)
    assert cli("history", *store).stdout == ""


def test_backup_and_merge_carry_changes(shop, tmp_path, photos):
    copy, other = tmp_path / "copy.db", tmp_path / "other.db"
    cli("backup", copy, "--store", shop)
    cli("merge", copy, "--store", other)
    cli("forget", TEA, "--store", shop)
    cli("rename", MUG, "cup", "--store", shop)
    cli("merge", shop, "--store", other)
    again = cli("merge", copy, "--store", other)
    assert "Added 0 classes and 0 snaps" in again.stdout
    assert "1 class that had been forgotten" in again.stderr
    assert labels_in(other) == ["cup", MILK]
    assert ": cup (" in cli("classify", photos / MUG / "5.jpg", "--store", other).stdout


@pytest.mark.slow
def test_evaluate(photos, tmp_path):
    arguments = ("evaluate", photos, "--ways", 3, "--shots", 2, "--episodes", 6, "--json")
    (report,) = lines(cli(*arguments, "--plot", tmp_path / "plot.png"))
    assert [report] == lines(cli(*arguments))
    assert (report["ways"], report["shots"], report["episodes"], report["chance"]) == (
        3,
        2,
        6,
        0.3333,
    )
    assert report["methods"].keys() == {"ours", "cosine", "protonet", "logistic"}
    assert report["methods"]["ours"]["mean"] > 0.9
    assert report["rates"]["lookalikes_named"] < 0.2
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 10


def test_evaluate_a_store(shop):
    """Some of each product's four photos are near-duplicates, which count as one."""
    assert "3-way 1-shot" in cli("evaluate", "--store", shop, "--episodes", 3).stdout


def test_settings_come_from_option_then_environment_then_file(shop, tmp_path):
    config = tmp_path / "config.toml"
    config.write_bytes(
        '\ufeffstore = "shop.db"\r\nkeep_history = "7d"\r\nregion = [0, 0, 99, 99]\r\n'.encode()
    )
    assert MUG in cli("list", "--config", config).stdout
    environment = os.environ | {
        "EDGE_FEWSHOT_STORE": str(tmp_path / "none.db"),
        "EDGE_FEWSHOT_SORCE": "0",
    }
    done = cli("list", "--config", config, env=environment)
    assert "none.db" in done.stderr
    assert "Did you mean EDGE_FEWSHOT_SOURCE?" in done.stderr
    assert MUG in cli("list", "--config", config, "--store", shop, env=environment).stdout


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (b'sorce = "0"', "Did you mean 'source'?"),
        (b"source = picam", "line 1"),
        (rb'store = "data\new.db"', "single quotes"),
        (rb'gate-for = ["a", "\tb"]', "single quotes"),
        (b"rotate = 45", "'rotate'"),
        (b"[mqtt]\nhost = 1", "no sections"),
        ('source = "0"'.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_mistakes_in_the_settings(tmp_path, text, advice):
    (tmp_path / "config.toml").write_bytes(text)
    assert advice in cli("run", "--config", tmp_path / "config.toml", code=2).stderr


def test_times():
    assert parse_span("1h30m") == parse_span(" 90 Minutes") == timedelta(minutes=90)
    assert parse_when("2030-12-31") == datetime(2030, 12, 31, 23, 59, 59).astimezone()
    assert parse_when("2030-12-31 17:00Z") == datetime(2030, 12, 31, 17, tzinfo=UTC)
    for text in ("8", "2 moons", "-1h", "2030-02-30", "999999999w"):
        with pytest.raises(InputError):
            parse_when(text)


def test_doctor(shop):
    sound = cli("doctor", "--store", shop, "--source", "demo").stdout
    assert "3 classes, 12 snaps" in sound
    assert "ms from a 640 × 480 frame" in sound
    shop.chmod(0o644)
    found = cli("doctor", "--store", shop, "--source", "99", code=1).stdout
    assert found.count("MEND") == 2
    assert "chmod 600" in found
    assert "Plug it in" in found
