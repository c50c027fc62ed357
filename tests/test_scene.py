"""Real products in real rooms, under what happens to a real camera."""

import cv2
import numpy as np
import pytest

import stage
from edge_fewshot import Recognizer
from edge_fewshot.camera import Frame
from edge_fewshot.enrolment.snaps import SnapPicker
from edge_fewshot.finders.subject import middle_of
from edge_fewshot.images import Box
from stage import film, names, over, placed, teach, visits

KNOWN = ["car2", "cup4", "cow2", "tomato1", "pear3"]
ROOMS = [2, 9, 17]


@pytest.fixture(scope="module")
def views(data):
    return {name: stage.load_views(data, name) for name in [*KNOWN, "horse3", "dog4"]}


@pytest.fixture(
    scope="module", params=[ROOMS[0], *(pytest.param(n, marks=pytest.mark.slow) for n in ROOMS[1:])]
)
def room(data, request):
    return stage.load_room(data, request.param)


@pytest.fixture(scope="module")
def taught(data, views, tmp_path_factory):
    """Taught at the camera, in another room, from every third view."""
    room = stage.load_room(data, 5)
    with Recognizer.open(tmp_path_factory.mktemp("scene") / "store.db") as recognizer:
        for name in KNOWN:
            turning = [(0.5, over(room, placed(view))) for view in views[name][::3]]
            teach(recognizer, name, film((1, room), *turning))
        yield recognizer


@pytest.fixture
def embeddings(taught, monkeypatch):
    embedder, calls = taught.cache.pipeline().embedder, []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda picture: calls.append(1) or embed(picture))
    return calls


def shown(room, view, **place):
    return lambda t: over(
        room, placed(view, 320 + 6 * np.sin(3 * t), turn=4 * np.sin(2 * t), **place)
    )


def test_an_empty_scene_has_no_events_and_runs_no_network(taught, room, embeddings):
    assert names(taught, film((1, room))) == []
    at_the_start = len(embeddings)
    assert names(taught, film((20, room))) == []
    assert len(embeddings) == 2 * at_the_start <= 30


def test_twice_is_two_visits_and_a_stranger_is_unknown(taught, room, views):
    car, horse = shown(room, views["car2"][7]), shown(room, views["horse3"][7])
    frames = film((1, room), (3, car), (1, room), (3, car), (1, room), (4, horse), (1, room))
    assert names(taught, frames) == [["car2"], ["car2"], []]


@pytest.mark.parametrize(
    ("first", "second"), [("car2", "cup4"), ("tomato1", "dog4"), ("dog4", "tomato1")]
)
def test_a_swap_without_a_gap_is_two_visits(taught, room, views, first, second):
    frames = film(
        (1, room), (3, shown(room, views[first][7])), (4, shown(room, views[second][7])), (1, room)
    )
    assert names(taught, frames) == [[name] if name in KNOWN else [] for name in (first, second)]


def test_two_at_once_and_a_region(taught, room, views):
    pair = over(room, placed(views["car2"][7], 160), placed(views["cup4"][7], 480))
    acts = (1, room), (3, pair), (1, room)
    assert sorted(names(taught, film(*acts))) == [["car2"], ["cup4"]]
    (visit,) = visits(taught, film(*acts), region=(320, 0, 320, 480))
    assert visit["names"] == ["cup4"]
    assert visit["box"].centre == pytest.approx((480, 240), abs=40)


@pytest.mark.parametrize(
    ("name", "skin"), [("car2", "light"), ("cup4", "dark"), ("pear3", "light")]
)
def test_a_hand_and_arm_and_their_shadow(taught, room, views, name, skin, monkeypatch):
    """With fingers over them, the car and the cup are only offered at the usual strictness."""
    monkeypatch.setattr(taught, "strictness", 3)

    def held(t):
        x = 290 + 8 * np.sin(3 * t) + 500 * max(0, 0.4 - t, t - 4.1)
        behind, fingers = stage.arm(x, 220, stage.SKINS[skin])
        product = placed(views[name][7], x, 220)
        return over(stage.shadowed(room, behind, product), behind, product, fingers)

    (visit,) = visits(taught, film((1, room), (4.5, held), (1, room)))
    assert visit["names"] == [name]
    assert (
        visit["box"].overlap(Box(*cv2.boundingRect(placed(views[name][7], 290, 220)[..., 3])))
        > 0.45
    )


def test_a_shadow_alone_is_nobody(taught, room, views):
    passing = lambda t: stage.shadowed(room, placed(views["cow2"][7], 200 + 80 * t, side=350))  # noqa: E731
    assert names(taught, film((1, room), (4, passing), (1, room))) == []


def test_a_seated_person_holds_things_up(taught, room, views, data):
    portrait = min((data / "people" / "strangers").iterdir())
    person = stage.sitter(cv2.imread(str(portrait)))

    def sitting(start_s, name=None):
        def act(t):
            t += start_s
            sway = stage.shifted(
                person,
                12 * np.sin(0.9 * t),
                4 * np.sin(1.3 * t),
                1.5 * np.sin(0.6 * t),
                cv2.BORDER_REPLICATE,
            )
            if not name:
                return over(room, sway)
            behind, fingers = stage.arm(250, 290, stage.SKINS["light"])
            return over(room, sway, behind, placed(views[name][7], 250, 290), fingers)

        return act

    frames = film(
        (6, sitting(0)),
        (4, sitting(6, "tomato1")),
        (4, sitting(10)),
        (4, sitting(14, "pear3")),
        (4, sitting(18)),
    )
    assert names(taught, frames) == [["tomato1"], ["pear3"]]


@pytest.mark.parametrize("name", ["cup4", "horse3"])
def test_a_subject_in_view_from_the_start_is_taken_away(taught, room, views, name):
    there, later = over(room, placed(views[name][7], side=330)), shown(room, views["car2"][7])
    *first, last = visits(taught, film((5, there), (4, room), (3, later), (1, room)))
    assert [visit["names"] for visit in first] == ([[name]] if name in KNOWN else [])
    assert all(5 <= visit["left"] < 6.5 for visit in first)
    assert last["names"] == ["car2"]


def test_a_product_left_for_ten_minutes_stays_and_furniture_does_not(
    taught, data, views, embeddings
):
    room = stage.load_room(data, ROOMS[0])
    both = over(room, placed(views["car2"][7], 170), placed(views["horse3"][7], 480))

    def frames():
        yield from film((1, room), (3, both))
        for second in range(4, 604):  # a frame a second is enough for a still life
            yield Frame(cv2.convertScaleAbs(both, alpha=1 + 0.15 * np.sin(second / 100)), second)

    furniture, product = sorted(visits(taught, frames()), key=lambda visit: visit["left"])
    assert (furniture["names"], product["names"]) == ([], ["car2"])
    assert furniture["left"] < 60
    assert product["left"] == 603
    assert len(embeddings) < 25


def test_a_moved_chair_stops_being_a_subject(taught, room, views):
    before, after = (over(room, placed(views["horse3"][7], x, 330)) for x in (130, 480))
    later = shown(after, views["pear3"][7], y=150, side=200)
    *chair, pear = visits(taught, film((2, before), (36, after), (3, later), (1, after)))
    assert all(not visit["names"] and visit["left"] < 35 for visit in chair)
    assert pear["names"] == ["pear3"]


UPSETS = {
    "lights": lambda frame, _: stage.lamp_off(frame),
    "exposure": lambda frame, t: cv2.convertScaleAbs(frame, alpha=1 + 0.35 * min(t, 0.5) / 0.5),
    "bump": lambda frame, t: stage.shifted(frame, 22 + 12 * np.cos(40 * t) * (t < 0.3), -13, 1.5),
}


@pytest.mark.parametrize("upset", UPSETS)
def test_an_upset_is_no_subject(taught, room, views, upset):
    change, car = UPSETS[upset], shown(room, views["car2"][7])
    acts = (4, lambda t: change(room, t)), (4, lambda t: change(car(t), 9)), (1, change(room, 9))
    assert names(taught, film((1, room), *acts)) == [["car2"]]


@pytest.mark.parametrize("upset", UPSETS)
def test_a_visit_lasts_through_an_upset(taught, room, views, upset):
    change, car = UPSETS[upset], over(room, placed(views["car2"][7]))
    (visit,) = visits(
        taught, film((1, room), (3, car), (4, lambda t: change(car, t)), (3, change(room, 9)))
    )
    assert visit["names"] == ["car2"]
    assert 8 <= visit["left"] < 9.5


def test_a_hand_held_camera_falls_back_to_the_middle(taught, room, views):
    scene = over(room, placed(views["tomato1"][7], side=380))

    def shaking(t):
        return stage.shifted(scene, 18 * np.sin(2.3 * t) + 5 * np.sin(9 * t), 12 * np.cos(3.1 * t))

    def walking(t):
        return stage.shifted(room, 150 * t, 10 * np.sin(7 * t))

    found = visits(taught, film((3, walking), (6, shaking)))
    assert [name for visit in found for name in visit["names"]] == ["tomato1"]
    assert found[-1]["box"].overlap(Box(80, 0, 480, 480)) > 0.5


def phone_photo(data, view, number):
    return over(stage.load_room(data, number), placed(view, side=380, turn=5 * (number % 3 - 1)))


def test_taught_at_the_camera_and_asked_with_photos(taught, data, views):
    answers = [
        (name, taught.classify(phone_photo(data, views[name][index], index))[0].label)
        for name in views
        for index in (4, 7, 10, 13)
    ]
    assert sum(label == name for name, label in answers) >= 0.75 * 4 * len(KNOWN)
    wrong = [name for name, label in answers if label not in (None, name)]
    assert len(wrong) <= 3
    assert not set(wrong) & set(KNOWN)


@pytest.mark.slow
def test_taught_with_photos_and_asked_at_the_camera(data, views, tmp_path):
    room = stage.load_room(data, 23)
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        recognizer.enrol_all(
            {n: [phone_photo(data, views[n][i], i) for i in range(0, 18, 3)] for n in KNOWN}
        )
        acts = [act for n in (*KNOWN, "dog4") for act in ((1, room), (4, shown(room, views[n][7])))]
        *found, stranger = names(recognizer, film(*acts))
    assert stranger == []
    assert all(given in ([], [name]) for given, name in zip(found, KNOWN, strict=True))
    assert found.count([]) <= 1


def test_snaps_are_sharp_and_varied(views, data):
    room, picker = stage.load_room(data, 0), SnapPicker()
    front, side = (over(room, placed(views["car2"][i], side=450)) for i in (1, 9))
    offered = [front, front, cv2.blur(side, (31, 1)), np.full_like(front, 90), side]
    outcomes = [picker.offer(middle_of(frame)) for frame in offered]
    assert outcomes == ["kept", "repeated", "blurred", "blurred", "kept"]
    assert len(picker.pictures) == 2
