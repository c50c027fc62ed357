"""Two people never become one class."""

import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import AnotherPersonError
from edge_fewshot.images import Picture
from edge_fewshot.photos import read_photo
from support import at_a_terminal, cli, play, serving, write_video


@pytest.fixture(scope="module")
def people(data):
    return [
        sorted(folder.iterdir()) for folder in sorted((data / "people" / "known").iterdir())[:3]
    ]


@pytest.fixture
def door(people, tmp_path):
    with Recognizer.open(tmp_path / "door.db", model="faces") as recognizer:
        recognizer.enrol("guest", people[0][:3])
        yield recognizer


def counts(recognizer):
    return {known.label: known.snaps for known in recognizer.classes()}


def standing(*photos, seconds):
    """Side by side, each in turn a little nearer."""
    for step in range(round(15 * seconds)):
        frame = np.full((480, 640, 3), 120, np.uint8)
        for number, own in enumerate(photos):
            face = cv2.imread(str(own[step // 8 % 4]))[30:-30, 50:-50]
            width = 230 if step // 15 % len(photos) == number else 190
            x = 205 if len(photos) == 1 else 60 + 290 * number
            frame[90 : 90 + width * 5 // 4, x : x + width] = cv2.resize(
                face, (width, width * 5 // 4)
            )
        yield frame


def test_a_second_person_under_a_taken_name_is_refused(door, people):
    store = "--store", door.store.path
    assert "--same-person" in cli("enrol", "guest", *people[1][:2], *store, code=1).stderr
    assert "not the 'guest'" in cli("correct", "guest", people[1][0], *store, code=1).stderr
    with serving(door) as (console, client):
        files = {"photos": people[1][0].read_bytes()}
        answer = client.post(f"{console.address}/api/enrol", data={"label": "guest"}, files=files)
    assert (answer.status_code, counts(door)) == (409, {"guest": 3})
    cli("enrol", "guest", people[0][3], *store)
    asking = at_a_terminal("enrol", "guest", people[1][0], *store)
    asking.expect("one person all the same")
    asking.sendline("y")
    assert (asking.wait(), counts(door)) == (0, {"guest": 5})


def test_a_stray_photo_is_left_out_and_two_people_are_refused(door, people):
    done = door.enrol("other", [*people[1][:3], people[2][0]])
    assert (len(done.snap_ids), people[2][0].name in done.warnings[0]) == (3, True)
    for count in (1, 2):
        with pytest.raises(AnotherPersonError, match="different people"):
            door.enrol("both", people[2][:count] + people[1][3 : 3 + count])
    assert len(door.enrol("guest", [people[0][4], *people[2][:2]]).snap_ids) == 1


@pytest.mark.parametrize(
    ("then", "named"), [("", "person 2"), ("other", "other"), ("guest", "guest")]
)
def test_the_keys_ask(door, people, tmp_path, then, named):
    clip = write_video(tmp_path / "clip.mp4", standing(people[1], seconds=7))
    events, said = play(door, clip, {1: " ", 1.2: "guest", 6: then})
    assert "not the 'guest'" in said
    assert [label for kind, label in events if kind == "enrolled"] == [named]


def test_someone_who_steps_in_during_the_snaps_is_not_enrolled(door, people, tmp_path):
    frames = [*standing(people[1], seconds=1.8), *standing(people[2], seconds=5)]
    play(door, write_video(tmp_path / "clip.mp4", frames), {0.4: " ", 0.5: "other"})
    assert [door.classify(photos[5])[0].label for photos in people] == ["guest", "other", None]


def test_someone_who_walks_beside_them_in_a_video_is_not_enrolled(door, people, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", standing(people[1], people[2], seconds=6))
    with pytest.raises(AnotherPersonError):
        door.enrol("other", clip)


def test_namesakes_of_two_stores_stay_apart_unless_they_are_one(door, people, tmp_path):
    for number, expected in ((0, [5]), (1, [5, 2])):
        with Recognizer.open(tmp_path / f"{number}.db", model="faces") as other:
            other.enrol("guest", people[number][3:5])
        notes = door.merge(tmp_path / f"{number}.db").notes
        assert ([*counts(door).values()], len(notes)) == (expected, number)


def test_a_photo_that_an_earlier_release_cut_otherwise_is_known_again(door, people):
    pipeline, turn = door.cache.pipeline(), cv2.getRotationMatrix2D((56, 56), 2, 1.02)
    cuts = [
        pipeline.in_photo(read_photo(photo, pipeline.photo_side))[0].picture.pixels
        for photo in people[1][:3]
    ]
    early = [
        Picture(cv2.warpAffine(c, turn, c.shape[:2], borderMode=cv2.BORDER_REFLECT)) for c in cuts
    ]
    door.enrol("other", early[:2])
    door.enrol("guest", early[2], same_person=True)
    with closing(sqlite3.connect(door.store.path)) as db, db:
        db.execute("UPDATE snaps SET early=1")  # as the migration does
    assert not door.enrol("other", people[1][:2]).snap_ids
    door.correct(people[1][2], "other")
    assert counts(door) == {"guest": 3, "other": 3}
    assert door.enrol("other", people[1][3]).snap_ids
