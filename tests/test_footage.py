"""Real recordings: people at their webcams, a desk, a belt and a shelf."""

import json
from collections import Counter
from itertools import chain

import cv2
import pytest

from edge_fewshot import Camera, Recognizer
from stage import teach, visits
from support import cli, lines, play, write_video


def read(path):
    return [frame.pixels for frame in Camera(path)]


@pytest.fixture
def fresh(tmp_path):
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        yield recognizer


@pytest.fixture(scope="module")
def teller(data, tmp_path_factory):
    """Two of the second person's banknotes, each from two short clips."""
    folder, root = data / "webcam" / "b", tmp_path_factory.mktemp("teller")
    nothing = read(folder / "_nothing.mp4")
    with Recognizer.open(root / "store.db") as recognizer:
        for name in ("note20000", "note50000"):
            note = read(folder / f"{name}.mp4")
            clips = (nothing[20:65] + note[:60], nothing[110:155] + note[240:300])
            paths = [write_video(root / f"{name}-{n}.mp4", clip) for n, clip in enumerate(clips)]
            assert recognizer.enrol(name, paths).saved
        yield recognizer


def test_a_person_and_their_empty_hands_are_never_named(teller, data):
    found = visits(teller, Camera(data / "webcam" / "b" / "_nothing.mp4"))
    assert len(found) <= 2
    assert not any(visit["names"] for visit in found)


def test_a_note_that_is_turned_about_for_half_a_minute_stays_one_or_two_visits(teller, data):
    found = visits(teller, Camera(data / "webcam" / "b" / "note20000.mp4"))
    assert len(found) <= 2
    assert {name for visit in found for name in visit["names"]} == {"note20000"}


@pytest.mark.parametrize(
    ("person", "notes", "size", "fps"),
    [
        ("a", ("note5000", "note200000"), (192, 144), 15),
        ("a", ("note500", "note20000"), (640, 480), 30),
        ("b", ("note20000", "note50000"), (640, 480), 30),
    ],
)
def test_notes_are_enrolled_by_key_and_then_named_once(
    fresh, data, tmp_path, person, notes, size, fps
):
    folder = data / "webcam" / person
    nothing, (first, second) = (
        read(folder / "_nothing.mp4"),
        (read(folder / f"{n}.mp4") for n in notes),
    )
    rest = nothing[-60:] if person == "a" else nothing[130:190]
    acts = rest, first[:75], rest, second[:75], rest, first[25:70], rest, second[30:75], rest
    frames = (cv2.resize(f, size) for f in chain(*acts) for _ in range(fps // 15))
    clip = write_video(tmp_path / "clip.mp4", frames, fps)
    events, _ = play(fresh, clip, {5: " ", 5.2: notes[0], 14: " ", 14.2: notes[1]})
    assert [kind for kind, _ in events].count("arrived") == 4
    assert [label for kind, label in events if kind == "left"] == [*notes, *notes]


def test_things_on_a_desk_arrive_once_and_the_hand_never(fresh, data):
    truth = json.loads((data / "videos" / "desk.json").read_text(encoding="utf-8"))
    times = [visit["arrived"] for visit in visits(fresh, Camera(data / "videos" / "desk.mp4"))]
    counts = [sum(thing["start_s"] <= at <= thing["end_s"] for at in times) for thing in truth]
    assert counts.count(1) >= 6
    assert sum(counts) == len(times)


def test_a_bolt_is_taught_from_one_pass_and_counted(data, tmp_path):
    videos, store = data / "videos", ("--store", tmp_path / "store.db")
    said = cli("enrol", "bolt", videos / "bolt_once.mp4", *store).stderr
    assert "came into view at 2." in said
    assert "Warning" not in said
    for name in ("bolt_ten_times.mp4", "bolt_ten_times_fast.mp4"):
        events = lines(cli("run", "--source", videos / name, "--json", *store))
        counts = Counter((event["event"], event["label"]) for event in events)
        assert counts == {("arrived", "bolt"): 10, ("left", "bolt"): 10}
    (total,) = lines(cli("history", "--totals", "--json", *store))
    assert (total["label"], total["count"], [*total["directions"].values()]) == ("bolt", 20, [20])


def test_the_empty_belt_is_not_enrolled(data, tmp_path):
    empty = write_video(tmp_path / "empty.mp4", read(data / "videos" / "bolt_once.mp4")[:30])
    assert "no subject" in cli("enrol", "bolt", empty, "--store", tmp_path / "s.db", code=1).stderr


@pytest.mark.parametrize("source", ["video", "photos"])
@pytest.mark.slow
def test_three_bottles_that_stand_there_from_the_start(fresh, data, source):
    """Hands then take them away, and put four back."""
    frames = [*Camera(data / "videos" / "bottles.mp4")]
    if source == "video":
        teach(fresh, "bottle", (frame for frame in frames if 18.5 < frame.time_s < 27))
    else:
        fresh.enrol("bottle", [frames[at].pixels[90:340, 195:445] for at in (30, 450, 780)])
    found = visits(fresh, frames)
    standing = [visit for visit in found if visit["arrived"] < 2]
    places = {round(visit["box"].centre[0] / 230) for visit in standing}
    assert [visit["names"] for visit in standing] == [["bottle"]] * len(places)
    # The video gives one snap, from which one bottle is a close call that CPUs decide apart.
    assert len(places) >= (2 if source == "video" else 3)
    assert len(found) <= 3 + 4
    assert [match.label for match in fresh.classify(frames[10].pixels)] == ["bottle"] * 3
