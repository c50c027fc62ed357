"""The third answer, "one of these": what is offered, and what picking one does."""

import os
import subprocess
import threading

import cv2
import pexpect
import pytest

from edge_fewshot import Camera, Recognizer
from edge_fewshot.errors import NotFoundError
from edge_fewshot.live.loop import Live
from edge_fewshot.model.synthetic import synthetic_picture
from edge_fewshot.store.editing import MOST_PICKS
from support import (
    COMMAND,
    JUICE,
    MILK,
    MUG,
    TEA,
    TWIN,
    Running,
    cli,
    lines,
    play,
    product_photo,
    program,
    serving,
    showing,
    started,
    wait_for,
    write_video,
)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {s: write_video(folder / f"{s}.mp4", showing(MUG, s)) for s in (5, 40)}


@pytest.fixture
def unsure(twins):
    with Recognizer.open(twins) as recognizer:
        yield recognizer


def snaps(recognizer):
    return {known.label: known.snaps for known in recognizer.classes()}


def test_a_close_call_offers_both_and_something_unrelated_neither(unsure, photos):
    ids = {known.label: known.id for known in unsure.classes()}
    (close,) = unsure.classify(photos / MUG / "5.jpg")
    assert (close.label, close.class_id) == (None, None)
    assert {(c.label, c.class_id) for c in close.candidates} == {(n, ids[n]) for n in (MUG, TWIN)}
    assert close.candidates[0].similarity >= close.candidates[1].similarity
    (named,) = unsure.classify(photos / TEA / "5.jpg")
    assert (named.label, named.class_id) == (named.candidates[0].label, ids[TEA])
    offered = [unsure.classify(synthetic_picture(5000 + n, 300))[0].candidates for n in range(20)]
    assert sum(map(bool, offered)) <= 2


def test_the_command_says_what_it_could_be(twins, photos, clips):
    said = cli("classify", photos / MUG / "5.jpg", "--store", twins).stdout
    assert all(part in said for part in ("unknown (could be: ", MUG, TWIN))
    arrived = lines(cli("run", "--source", clips[5], "--json", "--store", twins))[0]
    assert (arrived["label"], arrived["class_id"]) == (None, None)
    assert {each["label"] for each in arrived["candidates"]} == {MUG, TWIN}


def test_an_event_follows_a_rename_and_never_offers_what_was_forgotten(unsure, clips):
    events = unsure.watch(Camera(clips[5]))
    assert len(next(events).candidates) == 2
    unsure.rename(MUG, "cup")
    unsure.forget(TWIN)
    assert {each.label for event in events for each in event.candidates} == {"cup"}


def test_a_key_picks_and_teaches_and_u_takes_it_back(unsure, clips):
    before, seen = snaps(unsure), []

    def script(live):
        def look():
            seen.append((live.status.choices, snaps(unsure)))

        return {2.5: look, 2.6: "d", 2.7: "s", 4: look, 4.1: "a", 4.5: "u"}

    events, said = play(unsure, clips[5], script)
    ((_, _), (key, second)), _ = seen[0]
    assert key == "s"
    assert events[0] == ("arrived", None)
    assert sorted(events[1:3]) == [("enrolled", second.label), ("identified", second.label)]
    assert f"Picked '{second.label}'." in said
    assert seen[1] == ([], before | {second.label: before[second.label] + 1})
    assert snaps(unsure) == before


def test_a_pick_is_answered_before_it_is_saved(unsure, clips, monkeypatch):
    saving, run = threading.Event(), unsure.editor.run
    monkeypatch.setattr(unsure.editor, "run", lambda *given: saving.wait(20) and run(*given))
    live, kinds = Live(unsure, Camera(clips[40], realtime=True)), []

    def note(event):
        kinds.append(event.kind)
        if event.kind == "identified":
            saving.set()
            live.stop()

    live.on_event.append(note)
    live.on_frame.append(lambda _: live.press("a"))
    live.run()
    assert kinds == ["arrived", "identified", "enrolled", "left"]


@pytest.mark.parametrize("late_s", [0.1, 0.3, 0.6])
@pytest.mark.parametrize("newcomer", [TEA, JUICE, None])
def test_a_late_pick_never_reaches_what_came_next(unsure, tmp_path, newcomer, late_s):
    after = showing(newcomer, 3, empty_s=0) if newcomer else showing(MUG, 0, empty_s=3)
    clip = write_video(tmp_path / "clip.mp4", [*showing(MUG, 3), *after])
    events, said = play(unsure, clip, {4 + late_s: "a"})
    left = [label for kind, label in events if kind == "left"]
    assert (left[0] in (MUG, TWIN)) == ("Picked" in said)
    assert not {*left[1:]} & {MUG, TWIN}
    for label in (MUG, TWIN):
        newest = unsure.store.picture(unsure.store.snap_ids(unsure.store.get(label).id)[-1])
        assert unsure.classify(newest.decode().pixels)[0].nearest in (MUG, TWIN)


def test_a_pick_that_is_then_enrolled_stays(recognizer):
    milk, photo = recognizer.store.get(MILK).id, product_photo(MILK, 5)
    recognizer.pick(photo, milk)
    (kept,) = recognizer.enrol(MILK, photo).snap_ids
    for number in range(MOST_PICKS):
        recognizer.pick(product_photo(MILK, 0.1 + number / 3), milk)
    assert kept in recognizer.store.snap_ids(milk)
    assert snaps(recognizer)[MILK] == 5 + MOST_PICKS


def test_picks_replace_only_older_picks(recognizer, photos):
    known = recognizer.store.get(MILK)
    enrolled = recognizer.store.snap_ids(known.id)
    picks = [
        recognizer.pick(product_photo(MILK, 0.1 + number / 3), known.id).snap_ids[0]
        for number in range(MOST_PICKS + 2)
    ]
    assert recognizer.store.snap_ids(known.id) == enrolled + picks[2:]
    assert not recognizer.pick(photos / MILK / "0.jpg", known.id).snap_ids
    recognizer.undo()
    assert recognizer.store.snap_ids(known.id) == enrolled + picks[1:-1]
    recognizer.forget(MILK)
    with pytest.raises(NotFoundError):
        recognizer.pick(photos / MILK / "5.jpg", known.id)


def test_over_http_only_what_is_offered_can_be_picked(unsure, clips):
    with serving(unsure, Camera(clips[40], realtime=True)) as (console, client):

        def api(method, path, **more):
            return client.request(method, f"{console.address}/api/{path}", **more)

        first, _ = wait_for(lambda: api("GET", "status").json()["candidates"])
        picture = api("GET", "classes/picture", params={"class_id": first["class_id"]})
        assert picture.headers["Content-Type"] == "image/jpeg"
        other = {"class_id": unsure.store.get(TEA).id}
        assert api("POST", "pick", json=other).status_code == 404
        assert api("POST", "pick", json={"class_id": first["class_id"]}).ok
        wait_for(lambda: api("GET", "status").json()["headline"] == first["label"])


def test_in_a_terminal(twins, clips):
    arguments = ["run", "--source", str(clips[40]), "--realtime", "--store", str(twins)]
    environment = os.environ | {"TERM": "xterm", "LANG": "C.UTF-8"}
    terminal = pexpect.spawn(
        COMMAND[0], COMMAND[1:] + arguments, 40, env=environment, encoding="utf-8"
    )
    terminal.expect(rf"\[a\] ({MUG}|{TWIN})")
    first = terminal.match[1]
    terminal.send("a")
    terminal.expect(f"identified +{first}")
    terminal.close(force=True)


def test_a_click_in_the_window(twins, clips):
    pytest.importorskip("tkinter")
    screen = "-displayfd", 1, "-screen", 0, "1100x800x24"
    with started(program("Xvfb"), *screen, stdout=subprocess.PIPE) as x:
        environment = os.environ | {"DISPLAY": f":{x.stdout.readline().decode().strip()}"}
        with Running("--source", clips[40], "--store", twins, env=environment) as run:
            run.expect(event="arrived", label=None)

            def clicked():
                click = [program("xdotool"), "mousemove", "100", "465", "click", "1"]
                subprocess.run(click, env=environment, check=True)
                return [event for event in run.events if event["event"] == "identified"]

            assert wait_for(clicked)[0]["label"] in (MUG, TWIN)


def test_a_refused_look_alike_is_not_offered(unsure, photos):
    unsure.correct(photos / JUICE / "0.jpg", None)
    assert unsure.classify(photos / JUICE / "0.jpg")[0].candidates == ()


def test_none_of_mine_says_when_it_costs_a_product_its_name(recognizer, photos):
    assert recognizer.correct(photos / JUICE / "0.jpg", None).warnings == ()
    warmer = cv2.convertScaleAbs(product_photo(MUG, 4.5), alpha=0.95)
    (warning,) = recognizer.correct(warmer, None).warnings
    assert f"the real '{MUG}' may now come out as unknown" in warning
