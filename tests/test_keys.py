"""Enrolling by a real key press, and what each key does."""

import os
import subprocess
import threading
import time

import pexpect
import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input

from edge_fewshot import Recognizer
from edge_fewshot.controls.button import Panel
from edge_fewshot.controls.terminal import Terminal
from edge_fewshot.errors import NotFoundError
from edge_fewshot.gallery.records import NONE_OF_MINE
from edge_fewshot.live.drawing import _tag
from edge_fewshot.live.loop import Live
from support import (
    COMMAND,
    JUICE,
    MILK,
    MUG,
    TEA,
    Running,
    cli,
    labels_in,
    lines,
    play,
    product_frame,
    program,
    showing,
    started,
    wait_for,
    write_video,
)

# It starts with the letters of other keys, which must count as text.
NAME = "que Café Чай 茶"


@pytest.fixture(scope="module")
def clips(tmp_path_factory, minute_of):
    folder = tmp_path_factory.mktemp("clips")
    lengths = {"short": (JUICE, 4), "juice": (JUICE, 14), "mug": (MUG, 14)}
    return {
        name: write_video(folder / f"{name}.mp4", showing(*what)) for name, what in lengths.items()
    } | {"long": minute_of(JUICE)}


def named_after_a_restart(store, clips):
    return {
        e["label"]
        for e in lines(cli("run", "--source", clips["short"], "--json", "--store", store))
    }


def test_in_a_terminal(tmp_path, clips):
    store = tmp_path / "store.db"
    arguments = ["run", "--source", str(clips["long"]), "--realtime", "--store", str(store)]
    environment = os.environ | {"TERM": "xterm", "LANG": "C.UTF-8"}
    terminal = pexpect.spawn(
        COMMAND[0], COMMAND[1:] + arguments, 40, env=environment, encoding="utf-8"
    )
    terminal.expect("arrived +unknown")
    terminal.send(" dropped\x1b")
    terminal.expect("Cancelled")
    terminal.send(f" {NAME}x\x7f\r")
    terminal.expect(f"identified +{NAME}")
    terminal.send("123456\r")
    terminal.expect("No product has the code '123456'")
    terminal.send("wcafe\t\r")
    terminal.expect(f"Corrected to '{NAME}'")
    terminal.send("q")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
    assert NAME in named_after_a_restart(store, clips)


def test_in_the_window(tmp_path, clips):
    pytest.importorskip("tkinter")
    store, xdotool = tmp_path / "store.db", program("xdotool")
    with started(
        program("Xvfb"), "-displayfd", 1, "-screen", 0, "1100x800x24", stdout=subprocess.PIPE
    ) as x:
        environment = os.environ | {
            "DISPLAY": f":{x.stdout.readline().decode().strip()}",
            "LANG": "C.UTF-8",
        }

        def keyboard(*arguments):
            subprocess.run([xdotool, *arguments], env=environment, check=True)

        with Running("--source", clips["long"], "--store", store, env=environment) as run:
            run.expect(event="arrived", label=None)
            keyboard("mousemove", "200", "200", "key", "space")
            # It maps a spare key to each foreign letter, which must be read before the next.
            keyboard("type", "--delay", "300", NAME)
            keyboard("key", "Return")
            run.expect(event="identified", label=NAME)
            keyboard("type", "--delay", "5", "123456\n")
            wait_for(lambda: "No product has the code '123456'" in "".join(run.notes))
            keyboard("type", "--delay", "200", "wcafe\t\n")
            wait_for(lambda: f"Corrected to '{NAME}'" in "".join(run.notes))
            keyboard("key", "q")
            run.process.wait(20)
    assert NAME in named_after_a_restart(store, clips)


def test_a_name_in_another_script_is_drawn_with_its_own_letters():
    program("fc-match")
    assert (_tag("茶", 24, (255, 255, 255)) != _tag("水", 24, (255, 255, 255))).any()


def test_enter_takes_a_numbered_name_and_u_undoes(recognizer, clips):
    events, said = play(recognizer, clips["juice"], {3: "e", 4: "", 12: "u"})
    assert events == [
        ("arrived", None),
        ("enrolled", "item 4"),
        ("identified", "item 4"),
        ("left", None),
    ]
    assert "Show another side" in said
    assert len(recognizer.classes()) == 3


def test_a_digit_adds_snaps(recognizer, clips):
    _, said = play(recognizer, clips["mug"], {2: "7", 3: "1"})
    assert "no class 7" in said
    assert [known.snaps > 4 for known in recognizer.classes()] == [True, False, False]


@pytest.mark.parametrize(("typed", "right"), [("", None), ("cup", "cup")])
def test_w_corrects_at_once(recognizer, clips, typed, right):
    events, _ = play(recognizer, clips["mug"], {6: "w", 6.2: typed, 6.6: "q"})
    assert MUG in [label for _, label in events[:2]]
    assert events[-1] == ("left", right)


def test_b_relearns_and_an_empty_scene_is_not_enrolled(recognizer, tmp_path):
    still = write_video(
        tmp_path / "still.mp4", [*showing(JUICE, 0), *[product_frame(JUICE, 2)] * 200]
    )
    events, said = play(recognizer, still, {3: "b", 4: " ", 4.5: "wall"})
    assert events == [("arrived", None), ("left", None)]
    assert "Nothing was enrolled" in said
    assert len(recognizer.classes()) == 3


def test_a_running_camera_notices_another_process(shop, clips):
    with Running("--source", clips["long"], "--realtime", "--store", shop) as run:
        run.expect(event="arrived", label=None)
        cli("enrol", JUICE, clips["short"], "--store", shop)
        run.expect(event="identified", label=JUICE)
    assert run.events[-1]["event"] == "left"  # SIGTERM closes the visit


def test_the_button_and_the_led(tmp_path, clips, monkeypatch):
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    lit, panels = [], []

    def script(live):
        panels.append(panel := Panel(live, button=17, led=27))

        def push():
            panel.button.pin.drive_low()
            time.sleep(0.1)
            panel.button.pin.drive_high()

        def look():
            lit.append(panel.led.is_lit)

        return {2: look, 3: push, 13: look}

    with Recognizer.open(tmp_path / "store.db") as recognizer:
        play(recognizer, clips["juice"], script)
    panels[0].close()
    assert labels_in(tmp_path / "store.db") == ["item 1"]
    assert lit == [False, True]


def test_snaps_follow_a_class_that_is_renamed_meanwhile(recognizer, clips):
    play(recognizer, clips["mug"], {3: "1", 3.3: lambda: recognizer.rename(MUG, "cup")})
    assert [(known.label, known.snaps > 4) for known in recognizer.classes()] == [
        ("cup", True),
        (MILK, False),
        (TEA, False),
    ]


def test_snaps_bring_no_forgotten_class_back(recognizer, clips, photos):
    _, said = play(recognizer, clips["mug"], {3: "1", 3.3: lambda: recognizer.forget(MUG)})
    assert "erased meanwhile" in said
    with pytest.raises(NotFoundError):
        recognizer.enrol(MUG, photos / MUG / "0.jpg", create=False)
    assert [known.label for known in recognizer.classes()] == [MILK, TEA]


def test_w_does_not_reach_a_subject_that_left_and_was_forgotten(recognizer, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [*showing(MUG, 2), *showing(MUG, 0, empty_s=4)])
    forget = lambda: (recognizer.forget(MUG), recognizer.cache.refresh())  # noqa: E731
    assert "no answer to correct" in play(recognizer, clip, {5: forget, 6: "w"})[1]


def test_none_of_mine_as_a_name_makes_no_class(recognizer, clips):
    play(recognizer, clips["juice"], {3: "e", 4: "None of mine"})
    assert len(recognizer.classes()) == 3
    assert recognizer.store.snap_ids(NONE_OF_MINE)


def test_the_terminal_keeps_no_text_from_an_abandoned_question(recognizer):
    live = Live(recognizer, None)
    with create_pipe_input() as keys, create_app_session(keys):
        terminal = Terminal(live)

        def person():
            try:
                keys.send_text(" first")
                wait_for(lambda: terminal._entry.text == "first")
                live.answer(None)
                keys.send_text(" second")
                wait_for(lambda: terminal._entry.text.endswith("second"))
            finally:
                live.stop()

        threading.Thread(target=person).start()
        terminal.run()
    assert terminal._entry.text == "second"


def test_an_abandoned_question_is_dropped(recognizer, clips, monkeypatch):
    monkeypatch.setattr("edge_fewshot.live.teacher._ABANDONED_S", 3)
    assert "Cancelled" in play(recognizer, clips["juice"], {3: "e"})[1]
