"""Following drawn products on a belt and at a counter. It needs no outside data."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_fewshot import Recognizer
from edge_fewshot.finders.subject import Subject
from edge_fewshot.images import Box
from edge_fewshot.tracking.association import associate
from edge_fewshot.tracking.motion import Motion
from stage import COUNTER, DRAWN, SIZE, film, held, names, over, placed, teach, visits
from support import JUICE, MILK, MUG, TEA, play, showing, write_video

RUBBER = np.clip(
    70 + cv2.GaussianBlur(np.random.default_rng(0).normal(0, 40, (*SIZE[::-1], 1)), (0, 0), 6),
    0,
    255,
).astype(np.uint8)[..., None] + np.zeros(3, np.uint8)


def belt(things, crossing_s, fps=30):
    """`things` are a label, how far behind the first it lies, its lane, and its angle."""
    speed = SIZE[0] / crossing_s

    def act(t):
        x = speed * (t - 1) - 100
        near = [thing for thing in things if -100 < x - thing[1] < SIZE[0] + 100]
        layers = (placed(DRAWN[label], x - at, y, 150, turn) for label, at, y, turn in near)
        return over(np.roll(RUBBER, round(speed * t), 1), *layers)

    return film((2 + (things[-1][1] + SIZE[0] + 200) / speed, act), fps=fps)


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    """It has seen three products pass once, and never at rest."""
    with Recognizer.open(tmp_path_factory.mktemp("belt") / "store.db") as recognizer:
        for label in (MUG, MILK, TEA):
            teach(recognizer, label, belt([(label, 0, 240, 0)], 1.5))
        yield recognizer


QUEUE = [(MUG, 0, 200, 70), (TEA, 230, 290, 200), (TEA, 460, 240, 10), (JUICE, 700, 220, 120)]


@pytest.mark.parametrize(("crossing_s", "fps"), [(3, 15), (1.2, 15), (0.5, 30), (0.5, 60)])
def test_each_thing_on_a_belt_counts_once(sorter, crossing_s, fps):
    assert names(sorter, belt(QUEUE, crossing_s, fps)) == [[MUG], [TEA], [TEA], []]


def test_the_tail_of_what_leaves_is_no_new_subject():
    view, gone = Box(0, 0, *SIZE), Box(400, 100, 150, 150)
    motion = Motion(gone, 0, view)
    motion.update(gone.shifted(80, 0), 0.1)
    tail, newcomer = (Subject(Box(x, 150, 40, 60), None) for x in (600, 0))
    assert associate([], [tail, newcomer], 0.2, [motion]) == [newcomer]


def test_things_side_by_side(sorter):
    abreast = [(MUG, 0, 140, 0), (TEA, 0, 330, 0), (MILK, 300, 140, 0), (MILK, 300, 340, 0)]
    assert sorted(names(sorter, belt(abreast, 1))) == sorted([[MUG], [TEA], [MILK], [MILK]])


@pytest.mark.parametrize("crossing_s", [1.5, 0.6])
def test_a_narrow_region_counts_what_crosses_it(sorter, crossing_s):
    other_lane = (MILK, 900, 400, 0)
    found = names(sorter, belt([*QUEUE, other_lane], crossing_s), (300, 0, 40, 330))
    assert found == [[MUG], [TEA], [TEA], []]


def test_things_that_cross_keep_their_tracks(sorter):
    def act(t):
        moved = 260 * t
        mug, tea = (
            placed(DRAWN[MUG], moved - 80, 220, 150),
            placed(DRAWN[TEA], 720 - moved, 260, 150),
        )
        return over(RUBBER, mug, tea)

    events = [*sorter.watch(film((1, RUBBER), (3.2, act), (1, RUBBER)))]
    assert sorted(e.label for e in events if e.kind != "left" and e.label) == sorted([MUG, TEA])
    ends = {e.label: e.box.centre[0] for e in events if e.kind == "left"}
    assert sum(e.kind == "arrived" for e in events) == 2
    assert ends[TEA] < 160 < 480 < ends[MUG]


@pytest.mark.parametrize("crossing_s", [0.2, 0.13])
def test_what_is_too_fast_to_judge_is_counted_and_the_user_told(sorter, caplog, crossing_s):
    def blurred():
        for frame in belt([(MUG, at, 240, 0) for at in (0, 3000, 6000)], crossing_s, 15):
            yield type(frame)(cv2.blur(frame.pixels, (121, 1)), frame.time_s)

    assert names(sorter, blurred()) == [[], [], []]
    assert caplog.text.count("too fast") == 1


def test_a_slow_belt_is_not_too_fast(sorter, caplog):
    assert len(visits(sorter, belt(QUEUE, 1.5))) == 4
    assert "too fast" not in caplog.text


@pytest.fixture(scope="module")
def till(tmp_path_factory):
    with Recognizer.open(tmp_path_factory.mktemp("till") / "store.db") as recognizer:
        for label in (MUG, MILK, TEA):
            teach(recognizer, label, film((1, COUNTER), (3, held(label))))
        yield recognizer


def test_waiting_never_loosens_the_threshold(till, monkeypatch):
    """At the strictness where a still thing is first refused, a photo of it is still named."""
    still = over(COUNTER, placed(DRAWN[MUG], 320, 250, 200, 60))

    def named(strictness, seconds):
        monkeypatch.setattr(till, "strictness", strictness)
        return [*till.watch(film((1, COUNTER), (seconds, still)))][-1]

    strictness = next(level for level in range(0, 40, 2) if not named(level, 1).label)
    last = named(strictness, 12)
    assert last.similarity > 0.5
    assert last.label is None


@pytest.mark.parametrize(("first", "second"), [(MUG, JUICE), (MUG, TEA)])
def test_a_name_never_passes_to_what_comes_next(till, first, second):
    found = visits(till, film((1, COUNTER), (3, held(first)), (4, held(second)), (1, COUNTER)))
    assert [visit["names"] for visit in found] == [[n] * (n != JUICE) for n in (first, second)]
    assert found[0]["left"] < 5.5


def test_a_correction_renames_the_same_visit(recognizer, tmp_path):
    clip = write_video(tmp_path / "mug.mp4", showing(MUG, 14))
    events, _ = play(recognizer, clip, {5: "w", 7: TEA})
    assert events[-3:] == [("enrolled", TEA), ("identified", TEA), ("left", TEA)]
    assert [kind for kind, _ in events].count("arrived") == 1


def test_a_change_to_another_class_never_unnames_a_visit(recognizer, photos, tmp_path):
    clip, captions = write_video(tmp_path / "mug.mp4", showing(MUG, 10)), []

    def script(live):
        live.on_frame.append(lambda f: f.time_s > 4 and captions.append(live.status.headline))
        return {
            4: lambda: (recognizer.forget(TEA), recognizer.cache.refresh()),
            6: lambda: recognizer.enrol(JUICE, photos / JUICE),
        }

    events, _ = play(recognizer, clip, script)
    assert set(captions) == {MUG}
    assert events[-1] == ("left", MUG)
    assert [kind for kind, _ in events].count("arrived") == 1


@settings(max_examples=40)
@given(st.integers(-900, 900), st.integers(-300, 300), st.integers(40, 200))
def test_speed_is_known_from_a_box_that_the_edge_cuts_off(across, down, side):
    view = Box(0, 0, *SIZE)

    def at(t):
        start = -side // 2 if across > 0 else SIZE[0] - side // 2
        return Box(start + round(across * t), 150 + round(down * t), side, side)

    motion = Motion(at(0).within(view), 0, view)
    motion.update(at(0.02).within(view), 0.02)
    assert motion.distance(at(0.1).within(view), 0.1) < 0.35


def test_a_name_that_is_typed_late_does_not_go_to_the_next_thing(tmp_path):
    frames = film((1, COUNTER), (8, held(MUG)), (6, held(TEA)))
    clip = write_video(tmp_path / "swap.mp4", (frame.pixels for frame in frames))
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        events, _ = play(recognizer, clip, {2: " ", 12: MUG})
    assert ("enrolled", MUG) in events
    assert ("identified", MUG) not in events


def test_the_name_of_one_forgotten_as_they_leave_is_not_told(recognizer, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [*showing(MUG, 4), *showing(MUG, 0, empty_s=2)])
    forget = lambda: (recognizer.forget(MUG), recognizer.cache.refresh())  # noqa: E731
    events, _ = play(recognizer, clip, {5.2: forget})
    assert MUG in [label for _, label in events[:2]]
    assert events[-1] == ("left", None)


def test_a_change_of_resolution_ends_the_visit(till):
    def frames():
        for frame in film((1, COUNTER), (4, held(MUG))):
            pixels = frame.pixels if frame.time_s < 3 else cv2.resize(frame.pixels, (480, 270))
            yield type(frame)(pixels, frame.time_s)

    assert visits(till, frames())[0]["left"] == 3


def test_a_box_goes_with_its_subject_though_the_visit_waits_a_moment(till, tmp_path):
    frames = film((1, COUNTER), (3, held(MUG)), (2, COUNTER))
    clip, boxed = write_video(tmp_path / "clip.mp4", (frame.pixels for frame in frames)), {}

    def script(live):
        def note(frame):
            for subject in live.status.subjects:
                boxed[frame.time_s] = subject.box

        live.on_frame.append(note)
        return {}

    play(till, clip, script)
    assert 3.5 < max(time_s for time_s, box in boxed.items() if box) < 4.36 < max(boxed)
