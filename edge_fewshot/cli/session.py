"""Starting the live loop, and the display that suits where it runs."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from typing import Protocol

import cv2

from ..camera import Camera
from ..errors import InputError
from ..images import Box
from ..labels import counted
from ..live.loop import Live
from ..live.tour import Tour
from ..outputs.systemd import writes_to_journal
from ..photos import length_of
from .options import note_if_new, open_recognizer
from .printing import at_terminal, note, progress
from .reporting import Reporter
from .validation import Given
from .wiring import STAYING, attach_outputs


class _Display(Protocol):
    def run(self) -> None: ...


def open_camera(given: Given, realtime: bool | None = None, wait: bool = False) -> Camera:
    return Camera(
        given.get("source"),
        realtime=realtime,
        rotate=int(given.get("rotate", 0)),
        mirror=bool(given.get("mirror")),
        resolution=given.get("resolution"),
        wait=wait,
    )


def run_session(given: Given, tour: bool = False) -> None:
    windowed = not (given["headless"] or given.get("no_camera")) and _can_open_window()
    watched = windowed or bool(given["web"])
    realtime = True if watched or given.get("realtime") else False if tour else None
    with ExitStack() as stack:
        live = _open_live(given, stack, realtime, quiet=tour)
        progress.enabled = False
        if tour:
            live.on_step.append(Tour(live, ends=not watched))
        if given.get("teach"):
            live.line_up()
        logged = bool(given.get("service")) or writes_to_journal()
        attach_outputs(live, given, stack, logged)
        printer = Reporter(live, given["as_json"], names=not logged or bool(given.get("log_names")))
        display = _display(live, windowed, printer)
        if display is None:
            live.run()
            return
        with ThreadPoolExecutor(1, "loop") as thread:
            running = thread.submit(live.run)
            try:
                display.run()
            finally:
                live.stop()
            running.result()


def review_session(given: Given) -> None:
    from ..web import Console

    with ExitStack() as stack:
        live, length_s = _open_live(given, stack, realtime=False), length_of(given["source"])
        console = stack.enter_context(closing(Console(live, given["web"])))
        note(console.invitation("#review"))
        live.on_frame.append(lambda frame: progress("Watching", int(frame.time_s), int(length_s)))
        live.on_end.append(lambda: progress("Watching", 1, 1))
        live.on_end.append(lambda: note(f"It had {counted(live.status.totals.visits, 'visit')}."))
        live.on_end.append(lambda: note(STAYING))
        live.run()


def _open_live(given: Given, stack: ExitStack, realtime: bool | None, quiet: bool = False) -> Live:
    # The pictures that OpenCV works on are so small that its threads only burn power.
    cv2.setNumThreads(1)
    camera = None if given.get("no_camera") else open_camera(given, realtime, wait=True)
    if given.get("started") and not (camera and camera.recorded):
        raise InputError("--started is for a video file. A camera's visits have the clock's time.")
    recognizer = stack.enter_context(open_recognizer(given, create=True))
    if not quiet:
        note_if_new(recognizer)
    live = Live(
        recognizer,
        camera and stack.enter_context(camera),
        Box(*given["region"]) if given.get("region") else None,
        given.get("expires"),
        name=given.get("name"),
        cooldown_s=given.get("cooldown", 0),
        stay=bool(given["web"]),
    )
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, partial(_stop, live))
    return live


def _stop(live: Live, number: int, _: object) -> None:
    """A second signal ends the program at once, which the store survives."""
    signal.signal(number, signal.SIG_DFL)
    live.stop()


def _can_open_window() -> bool:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        return False
    try:
        import tkinter
    except ImportError:
        note("A window needs Tk: 'sudo apt install python3-tk', or 'brew install python-tk'.")
        return False
    try:
        tkinter.Tk().destroy()
    except tkinter.TclError as error:
        note(f"Going on without a window: {error}.")
        return False
    return True


def _display(live: Live, windowed: bool, printer: Reporter) -> _Display | None:
    if windowed:
        from ..controls.window import Window

        return Window(live)
    if live.camera and live.camera.paced and _owns_terminal():
        from ..controls.terminal import Terminal

        terminal = Terminal(live)
        printer.through = terminal.above
        return terminal
    return None


def _owns_terminal() -> bool:
    """A job in the background would be stopped for touching the terminal."""
    if not at_terminal():
        return False
    try:
        return not hasattr(os, "tcgetpgrp") or os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
