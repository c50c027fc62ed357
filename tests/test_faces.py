"""People, with the real face models."""

import cv2
import numpy as np
import pytest

from edge_fewshot import Camera, Recognizer
from edge_fewshot.errors import InputError
from edge_fewshot.gallery.gallery import Gallery, fit_gallery
from edge_fewshot.gallery.records import ClassInfo
from edge_fewshot.images import unit
from edge_fewshot.live.loop import Live
from edge_fewshot.live.senders import KEYBOARD, Sender
from edge_fewshot.model.faces import FaceEmbedder
from support import cli, write_video


@pytest.fixture(scope="module")
def people(data):
    return {
        f"person {n}": sorted(p.iterdir())
        for n, p in enumerate(sorted((data / "people" / "known").iterdir())[:12])
    }


@pytest.fixture
def visitors(people, tmp_path):
    with Recognizer.open(tmp_path / "visitors.db", model="faces") as recognizer:
        recognizer.enrol_all({name: photos[:3] for name, photos in [*people.items()][:8]})
        yield recognizer


def face(people, number, photo=4):
    return cv2.imread(str(people[f"person {number}"][photo]))[30:-30, 50:-50]


def test_visitors_are_named_and_strangers_are_not(visitors, people, data):
    found = [visitors.classify(photos[5])[0].label for photos in people.values()]
    assert found == [*people][:8] + [None] * 4
    strangers = sorted((data / "people" / "strangers").iterdir())[:100]
    assert not any(match.label for photo in strangers for match in visitors.classify(photo))
    assert visitors.classify(np.full((300, 300, 3), 128, np.uint8)) == []


def test_people_at_one_webcam_are_told_apart_even_when_small(tmp_path, data):
    folders = sorted((data / "webcam_faces").iterdir())
    with Recognizer.open(tmp_path / "visitors.db", model="faces") as recognizer:
        recognizer.enrol_all({f.name: sorted(f.iterdir())[:3] for f in folders[::3]})
        for folder in folders:
            for path, zoom in zip(sorted(folder.iterdir())[4::3], (1, 1, 0.4, 0.4), strict=True):
                photo = cv2.resize(cv2.imread(str(path)), None, fx=zoom, fy=zoom)
                match = recognizer.classify(photo)[0]
                assert match.label == (folder.name if folder in folders[::3] else None)
                assert match.candidates == ()


def test_only_the_console_guesses_at_who_someone_is(visitors, people, tmp_path):
    visitors.enrol("twin", people["person 0"][3:5])
    frame = np.full((480, 640, 3), 120, np.uint8)
    frame[100:290, 200:350] = face(people, 0, 5)
    live = Live(visitors, Camera(write_video(tmp_path / "clip.mp4", [frame] * 45)))
    events, seen = [], []

    def press(frame):
        if live.status.offered and len(seen) < 2:
            seen.append(live.status)
            live.press("a", Sender("console", "a page") if seen[1:] else KEYBOARD)

    live.on_event.append(events.append)
    live.on_frame.append(press)
    live.run()
    assert [({c.label for c in s.offered.values()}, s.choices) for s in seen] == 2 * [
        ({"person 0", "twin"}, [])
    ]
    assert sorted(event.kind for event in events) == ["arrived", "enrolled", "identified", "left"]
    assert not any(event.candidates for event in events)


def made_up_faces(rng, count, shared):
    """Vectors whose cosines have the mean `shared`, and about SFace's deviation."""
    own = unit(rng.normal(size=(count, 127)))
    return np.c_[np.full(count, shared**0.5), (1 - shared) ** 0.5 * own].astype(np.float32)


def gallery_of(prototypes, owners):
    classes = [ClassInfo(str(number), str(number), 1) for number in range(owners.max() + 1)]
    fit = fit_gallery({}, prototypes, owners, FaceEmbedder.strangers)
    return Gallery(classes, prototypes[:, None], owners, fit)


@pytest.mark.parametrize(
    ("enrolled", "shared"), [(1, 0.085), (10, 0.085), (1000, 0.085), (60, 0.25), (1000, 0.25)]
)
def test_few_strangers_are_named_in_any_gallery_however_alike(enrolled, shared):
    rng = np.random.default_rng(enrolled)
    gallery = gallery_of(made_up_faces(rng, enrolled, shared), np.arange(enrolled))
    assert (gallery.scores(made_up_faces(rng, 20_000, shared)).max(1) >= 1).mean() < 0.002


def test_strangers_like_a_minority_of_the_gallery_are_named_no_more_often():
    rng = np.random.default_rng(0)
    most = np.roll(made_up_faces(rng, 140, 0.25), 1, axis=1)  # these share something else
    gallery = gallery_of(np.r_[most, made_up_faces(rng, 10, 0.085)], np.arange(150))
    assert (gallery.scores(made_up_faces(rng, 20_000, 0.085)).max(1) >= 1).mean() < 0.001


def test_one_person_under_many_names_or_corrections_does_not_move_the_threshold_much():
    faces = made_up_faces(np.random.default_rng(0), 10, 0.085)
    rows = np.r_[np.zeros(20, int), 1:10]
    usual = gallery_of(faces, np.arange(10)).threshold(False)
    for owners in (rows, np.arange(len(rows))):
        assert usual <= gallery_of(faces[rows], owners).threshold(False) < usual + 0.06


def test_the_threshold_follows_the_gallerys_size():
    faces = made_up_faces(np.random.default_rng(0), 10_000, 0.085)
    few, many = (gallery_of(faces[:n], np.arange(n)).threshold(False) for n in (10, 10_000))
    assert few < many - 0.03


def test_from_close_ups_to_small_faces_in_a_large_photo(visitors, people):
    photo = np.full((3000, 4000, 3), 120, np.uint8)
    for number, (x, y, zoom) in enumerate([(1300, 600, 9), (100, 100, 2), (3600, 2600, 0.8)]):
        shown = cv2.resize(face(people, number), None, fx=zoom, fy=zoom)
        photo[y : y + shown.shape[0], x : x + shown.shape[1]] = shown
    found = visitors.classify(photo)
    assert found[0].label == "person 0"
    assert sorted(match.label for match in found if match.label) == [
        "person 0",
        "person 1",
        "person 2",
    ]


@pytest.mark.parametrize(
    ("spoil", "flaw"),
    [
        (lambda f: cv2.resize(f, None, fx=0.27, fy=0.27), "too small"),
        (lambda f: cv2.GaussianBlur(f, (0, 0), 5), "blurred"),
    ],
)
def test_poor_faces_are_neither_enrolled_nor_named(visitors, people, spoil, flaw):
    poor = spoil(face(people, 0, 0))
    assert [match.label for match in visitors.classify(poor)] == [None]
    with pytest.raises(InputError, match=flaw):
        visitors.enrol("someone", poor)


def test_which_of_several_faces_is_meant(visitors, people):
    pair = np.hstack([face(people, 9), face(people, 10)])
    with pytest.raises(InputError, match="none is plainly the subject"):
        visitors.enrol("guest", pair)
    assert len(visitors.enrol("guest", [pair, face(people, 10, 0)]).snap_ids) == 2
    assert [visitors.classify(face(people, number, 2))[0].label for number in (9, 10)] == [
        None,
        "guest",
    ]


def test_a_second_name_for_a_known_face_warns(visitors, people):
    assert "looks like 'person 0'" in visitors.enrol("alias", people["person 0"][3:5]).warnings[-1]


def test_a_person_among_products_is_told_of_faces(shop, people):
    assert (
        "the model 'faces'"
        in cli("enrol", "guest", *people["person 0"][:2], "--store", shop).stderr
    )


def test_the_key_enrols_the_marked_face_and_no_stranger_is_stored(visitors, people, tmp_path):
    frame = np.full((480, 640, 3), 120, np.uint8)
    frame[90:375, 210:435] = cv2.resize(face(people, 9), (225, 285))
    frame[10:200, 10:160] = face(people, 10)
    live = Live(visitors, Camera(write_video(tmp_path / "two.mp4", [frame] * 90)))

    def press(now):
        if round(now.time_s * 15) == 15:
            assert [s.box.x > 200 for s in live.status.subjects if s.marked] == [True]
            live.press(" ")
            live.answer("guest")

    live.on_frame.append(press)
    before = len(visitors.store.snap_ids())
    live.run()
    assert len(visitors.store.snap_ids()) == before + visitors.store.get("guest").snaps
    assert [visitors.classify(face(people, number, 2))[0].label for number in (9, 10)] == [
        "guest",
        None,
    ]


def test_real_footage_is_one_named_visit(data, tmp_path):
    video = data / "videos" / "one_face.mp4"
    opening = write_video(
        tmp_path / "opening.mp4", (f.pixels for f in Camera(video) if f.time_s < 2), 24
    )
    with Recognizer.open(tmp_path / "store.db", model="faces") as recognizer:
        recognizer.enrol("guest", opening)
        events = [(event.kind, event.label) for event in recognizer.watch(Camera(video))]
    assert events == [("arrived", "guest"), ("left", "guest")]
