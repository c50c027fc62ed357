"""Visits' pictures: kept only on request, and erased without a trace."""

import shutil
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import cv2
import pytest

from edge_fewshot import Camera, Recognizer
from edge_fewshot.images import decoded
from edge_fewshot.live.loop import Live
from edge_fewshot.outputs.history import History
from edge_fewshot.store import visit_pictures, visits
from stage import COUNTER, SIZE, film, load_room, over, placed, shifted, sitter
from support import JUICE, MUG, Running, cli, client_of, showing, wait_for, write_video

DAY = timedelta(days=1)


def watch(recognizer, clip):
    """The events of a run that has a history."""
    live, events = Live(recognizer, Camera(clip)), []
    live.on_event.append(events.append)
    with closing(History(live)):
        live.run()
    return events


def pictures(store):
    """By visit, oldest first, bytes from the middle of each that is kept."""
    kept = (visit.visit for visit in visits.listed(store) if visit.has_picture)
    return {visit: visit_pictures.picture(store, visit).jpeg[700:740] for visit in kept}


def traces(path, among):
    return [part in path.read_bytes() for part in among.values()]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [*showing(MUG, 1.5), *showing(JUICE, 1.5), *showing(JUICE, 0, empty_s=2)]
    return write_video(tmp_path_factory.mktemp("clips") / "clip.mp4", frames)


@pytest.fixture(scope="module")
def pictured_template(tmp_path_factory, shop_template, clip):
    path = shutil.copy(shop_template, tmp_path_factory.mktemp("pictured"))
    cli("run", "--source", clip, "--keep-pictures", "1d", "--store", path)
    return path


@pytest.fixture
def pictured(pictured_template, tmp_path):
    """The shop, with the pictures of a visit of its mug and of a stranger."""
    with Recognizer.open(Path(shutil.copy(pictured_template, tmp_path))) as recognizer:
        yield recognizer


def test_none_is_kept_at_first(recognizer, clip):
    assert not any(event.picture for event in watch(recognizer, clip))
    assert [visit.has_picture for visit in visits.listed(recognizer.store)] == [False, False]


@pytest.mark.parametrize("how", ["forget", "expiry", "old", "off", "clear", "full"])
def test_erasing_leaves_no_trace(pictured, later, monkeypatch, clip, how):
    store, had = pictured.store, pictures(pictured.store)
    assert traces(store.path, had) == [True, True]
    if how == "forget":
        pictured.forget(MUG)
    elif how in ("expiry", "old"):
        pictured.expire(MUG, timedelta(hours=1))
        later(2 if how == "expiry" else 25)
        pictured.cache.refresh()
    elif how == "full":
        monkeypatch.setattr(visit_pictures, "MOST_MEGABYTES", 1.2 * visit_pictures.megabytes(store))
        watch(
            pictured,
            write_video(clip.with_name("other.mp4"), [*showing(JUICE, 3), *showing(MUG, 3)]),
        )
        assert len(pictures(store)) == 2
        had = {visit: part for visit, part in had.items() if part not in pictures(store).values()}
    else:
        visit_pictures.keep_for(store, None) if how == "off" else visits.clear(store)
    assert had
    assert traces(store.path, had) == [False, how in ("forget", "expiry")][: len(had)]


def test_a_backup_has_the_visits_without_their_pictures(pictured, tmp_path):
    pictured.backup(copy := tmp_path / "copy.db")
    assert traces(copy, pictures(pictured.store)) == [False, False]
    pictured.restore(copy)
    assert [visit.has_picture for visit in visits.listed(pictured.store)] == [False, False]


def test_an_event_links_to_its_picture_behind_the_token(minute_of, shop):
    clip = minute_of(JUICE)
    with Running("--source", clip, "--web", 0, "--keep-pictures", "1h", "--store", shop) as run:
        ask, path = client_of(run), run.expect(event="arrived")["picture"].partition("/api/")[2]
        assert decoded(ask("GET", path).content).size
        ask("PATCH", "settings", json={"keep_pictures": None})
        assert ask("GET", path).status_code == 404
    assert run.events[-1]["picture"] is None


def test_a_forgotten_persons_visits_as_a_stranger_go_too(data, tmp_path):
    first, second = (sorted(p.iterdir()) for p in sorted((data / "people" / "known").iterdir())[:2])
    shown = (
        (first[0], 400),
        (second[0], 400),
        (first[1], 400),
        (first[0], 75),
    )  # the last is far off
    portraits = [
        over(COUNTER, placed(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2BGRA), side=side))
        for path, side in shown
    ]
    frames = film(*(act for portrait in portraits for act in ((1.5, COUNTER), (1.5, portrait))))
    clip = write_video(tmp_path / "clip.mp4", (frame.pixels for frame in frames))
    with Recognizer.open(tmp_path / "people.db", model="faces") as recognizer:
        visit_pictures.keep_for(recognizer.store, DAY)
        watch(recognizer, clip)
        had = pictures(recognizer.store)
        with Running("--no-camera", "--web", 0, "--store", recognizer.store.path) as run:
            ask = client_of(run)
            _, again, other, _ = ask("GET", "visits").json()
            ask("POST", "review/dismiss", json={"visits": [other["visit"], again["visit"]]})
            assert [v["seen"] for v in ask("GET", "visits?seen=true").json()] == [None, 2, 1, 2]
            recognizer.enrol("someone", first[2:4])
            (offered,) = wait_for(
                lambda: [g for g in ask("GET", "review").json() if g["suggestion"]]
            )
            naming = {"label": "another name", "visits": [offered["visits"][0]["id"]]}
            assert "looks like 'someone'" in ask("POST", "review/name", json=naming).json()["text"]
            ask("POST", "keys", json={"key": "u"})
            wait_for(lambda: not any(visit["label"] for visit in ask("GET", "visits").json()))
        recognizer.forget("someone")
        assert traces(recognizer.store.path, had) == [False, True, False, False]


@pytest.mark.parametrize("kept", [None, DAY])
def test_those_who_pass_facing_away_are_among_the_visits(data, tmp_path, kept):
    room, hair = load_room(data, 0), cv2.blur(load_room(data, 1), (3, 40)) // 3
    back = shifted(sitter(hair[:250, :250]), 0, 0)

    def walking(t):
        return over(room, shifted(back, 800 * t - SIZE[0] + 100, 0, border=cv2.BORDER_CONSTANT))

    face = min((data / "people" / "known").glob("*/*"))
    seated = over(room, sitter(cv2.imread(str(face))))
    frames = film(
        (2, seated), (3, room), *[(1.5, walking), (1.2, room)] * (6 if kept else 1), fps=10
    )
    clip = write_video(tmp_path / "clip.mp4", (frame.pixels for frame in frames), fps=10)
    with Recognizer.open(tmp_path / "people.db", model="faces") as recognizer:
        visit_pictures.keep_for(recognizer.store, kept)
        assert [event.kind for event in watch(recognizer, clip)] == ["arrived", "left"]
        found = [(v.label, v.direction, v.has_picture) for v in visits.listed(recognizer.store)]
    assert found[1:] == [(None, "right", True)] * (6 if kept else 0)
