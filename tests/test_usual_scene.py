"""What is learnt as the usual scene, and what never is. It needs no outside data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_fewshot import Camera, Recognizer
from edge_fewshot.errors import InputError
from edge_fewshot.finders.things import scenery
from edge_fewshot.images import Picture, unit
from edge_fewshot.store import scenes
from stage import COUNTER, DRAWN, film, held, names, over, placed, teach, visits
from support import JUICE, MILK, MUG, TEA, cli, lines, play, showing, write_video


def clip(path, *acts):
    return write_video(path, (frame.pixels for frame in film(*acts)))


@pytest.fixture
def till(tmp_path):
    with Recognizer.open(tmp_path / "till.db") as recognizer:
        for label in (MUG, MILK):
            teach(recognizer, label, film((1, COUNTER), (2, held(label))))
        yield recognizer


def arrivals(events):
    return [label for kind, label in events if kind == "arrived"]


def test_b_teaches_a_scene_that_survives_a_restart_as_vectors(till, tmp_path):
    def reaching(t):
        """Something that comes and goes at the edge of the picture."""
        return over(COUNTER, placed(DRAWN[JUICE], 330 + 60 * np.sin(4 * t), 380, 300))

    later = [(1, COUNTER), (3, reaching), (1, COUNTER)]
    assert names(till, film(*later)) == [[]]
    size = till.store.path.read_bytes().count(b"JFIF")
    play(till, clip(tmp_path / "b.mp4", (1, COUNTER), (6, reaching)), {2: "b"})
    with Recognizer.open(till.store.path) as restarted:
        assert names(restarted, film(*later)) == []
        assert restarted.store.path.read_bytes().count(b"JFIF") == size
        restarted.forget(None)
        assert names(restarted, film(*later)) == [[]]


def test_only_a_paced_source_leaves_a_scene(till, tmp_path):
    path = clip(tmp_path / "empty.mp4", (0.5, COUNTER))
    assert [*till.watch(Camera(path))] == []
    assert not scenes.load(till.store)
    with Camera(path, realtime=True) as camera:
        assert [*till.watch(camera)] == []
    assert scenes.load(till.store)


def test_b_never_swallows_an_enrolled_product(till, tmp_path):
    acts = (1, COUNTER), (5, held(MUG)), (3, COUNTER), (3, held(MUG, 200)), (1, COUNTER)
    events, _ = play(till, clip(tmp_path / "b.mp4", *acts), {3: "b"})
    assert arrivals(events) == [MUG] * 3  # before the key, after it, and on its return
    assert names(till, film((1, COUNTER), (2, held(MUG)))) == [[MUG]]


def test_a_thing_that_was_scenery_is_named_once_it_is_enrolled(till, tmp_path):
    play(till, clip(tmp_path / "b.mp4", (3, held(TEA))), {1: "b"})
    teach(till, TEA, film((1, COUNTER), (2, held(TEA))))
    assert names(till, film((1, COUNTER), (3, held(TEA, 250)), (1, COUNTER))) == [[TEA]]


@pytest.mark.parametrize("x", [130, 320, 520])
def test_what_stands_there_from_the_start_is_reported_if_it_is_enrolled(till, x):
    wall = np.full_like(COUNTER, 170)
    for label in (MUG, JUICE):
        found = visits(till, film((4, over(wall, placed(DRAWN[label], x, 260, 220))), (3, wall)))
        assert [visit["names"] for visit in found] == [[MUG]] * (label == MUG)
        assert all(abs(v["box"].centre[0] - x) < 40 and 4 < v["left"] < 6 for v in found)


def test_none_of_mine_becomes_usual_but_takes_no_product_along(till, tmp_path):
    acts = (1, COUNTER), (3, held(JUICE)), (2, COUNTER), (2, held(MUG))
    assert names(till, film(*acts)) == [[], [MUG]]
    play(till, clip(tmp_path / "w.mp4", *acts[:2]), {3: "w", 3.2: ""})
    tinted = over(COUNTER, placed(DRAWN[MUG], 320, 250, 280))[70:430, 140:500] * (1.3, 1.3, 0.8)
    till.correct(Picture(tinted.clip(0, 255).astype(np.uint8)), None)
    assert names(till, film(*acts)) == [[MUG]]


def test_a_camera_that_starts_black_gives_no_visit(till):
    acts = (0.3, np.zeros_like(COUNTER)), (2, COUNTER), (2, held(MILK))
    assert names(till, film(*acts)) == [[MILK]]


def test_the_second_press_enrols_what_is_boxed_and_shows_it(till, tmp_path):
    shown = []

    def script(live):
        live.on_frame.append(lambda _: shown.append(live.status.snaps))
        return {0.5: " ", 0.6: "x", 10.5: " ", 10.6: TEA}

    _, said = play(till, clip(tmp_path / "c.mp4", (9.5, COUNTER), (6, held(TEA))), script)
    stored = [till.store.picture(snap) for snap in till.store.snap_ids(till.store.get(TEA).id)]
    assert "Nothing was enrolled" in said
    assert all(picture.mask for picture in stored)
    assert len(shown[-1]) == len(stored)


def test_the_middle_is_never_enrolled_in_silence(till, tmp_path):
    path = clip(tmp_path / "c.mp4", (15, held(TEA)(0)))
    assert (
        "middle of the picture, with" in play(till, path, {0.5: " ", 0.6: "x", 9: " ", 9.1: TEA})[1]
    )
    assert "middle of its picture" in " ".join(till.enrol("tin", path).warnings)


def test_a_video_of_the_empty_scene_enrols_nothing(till, tmp_path):
    till.enrol(TEA, clip(tmp_path / "tea.mp4", (1, COUNTER), (2, held(TEA))))
    for number, empty in enumerate((COUNTER, np.full_like(COUNTER, 120))):
        with pytest.raises(InputError, match="shows no subject"):
            till.enrol("air", clip(tmp_path / f"{number}.mp4", (2, empty)))


@pytest.mark.slow
def test_things_are_found_whichever_model_names_them(tmp_path):
    store, path = tmp_path / "store.db", write_video(tmp_path / "mug.mp4", showing(MUG, 3))
    cli("enrol", MUG, path, "--model", "mobilenetv3", "--store", store)
    events = lines(cli("run", "--source", path, "--json", "--store", store))
    assert [(e["event"], e["label"]) for e in events] == [("arrived", MUG), ("left", MUG)]


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_full_bank_keeps_what_it_still_sees(seed):
    rng = np.random.default_rng(seed)

    def cells(count):
        return unit(rng.normal(size=(count, 48))).astype(np.float32)

    bank, wall = scenery.Scenery(cells(0)), cells(50)
    for passing in (wall, *(cells(600) for _ in range(5))):
        bank.learn(passing)
        assert bank.novelty(wall).max() < 0.01
    assert len(bank.vectors) == scenery._MOST_CELLS


def test_a_running_camera_does_not_bring_an_erased_scene_back(till, tmp_path):
    play(till, clip(tmp_path / "c.mp4", (2, COUNTER)), {0.5: "b", 1: lambda: till.forget(None)})
    assert not scenes.load(till.store)
