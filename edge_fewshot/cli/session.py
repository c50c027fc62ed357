"""Wiring the live loop to the displays, controls and outputs that the options ask for."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from typing import Any, Protocol

import cv2

from ..camera import Camera
from ..images import Box
from ..live.loop import Live
from ..live.tour import Tour
from ..outputs.broker import Broker, device_name
from ..outputs.history import History
from ..outputs.systemd import Notifier, writes_to_journal
from ..store import visits
from .options import note_if_new, open_recognizer
from .printing import at_terminal, note, progress
from .reporting import Reporter
from .validation import Given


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
    # The pictures that OpenCV works on are so small that its threads only burn power.
    cv2.setNumThreads(1)
    windowed = not (given["headless"] or given.get("no_camera")) and _can_open_window()
    watched = windowed or bool(given["web"])
    realtime = True if watched or given.get("realtime") else False if tour else None
    with ExitStack() as stack:
        camera = None if given.get("no_camera") else open_camera(given, realtime, wait=True)
        recognizer = stack.enter_context(open_recognizer(given, create=True))
        if not tour:
            note_if_new(recognizer)
        region = Box(*given["region"]) if given.get("region") else None
        live = Live(
            recognizer, camera and stack.enter_context(camera), region, given.get("expires")
        )
        progress.enabled = False
        for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, partial(_stop, live))
        if tour:
            live.on_step.append(Tour(live, ends=not watched))
        logged = bool(given.get("service")) or writes_to_journal()
        _attach_outputs(live, given, stack, logged)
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


def _stop(live: Live, number: int, _: object) -> None:
    """A second signal ends the program at once, which the store survives."""
    signal.signal(number, signal.SIG_DFL)
    live.stop()


def _attach_outputs(live: Live, given: Given, stack: ExitStack, logged: bool) -> None:
    def closed(resource: Any) -> Any:
        return stack.enter_context(closing(resource))

    store, keep = live.recognizer.store, given.get("keep_history")
    if keep != timedelta():
        visits.set_retention(store, keep)
        live.on_event.append(closed(History(store)).outbox.put)
    if given.get("webhook"):
        from ..outputs.webhook import Webhook

        live.on_event.append(closed(Webhook(given["webhook"], live.as_of_now)).outbox.put)
    if given.get("mqtt"):
        from ..outputs.mqtt import Mqtt

        broker, name = (
            Broker.parse(given["mqtt"], given["mqtt_ca"]),
            device_name(given["mqtt_name"]),
        )
        closed(Mqtt(live, broker, name, given["mqtt_commands"]))
    if given.get("save_video"):
        from ..outputs.video import VideoFile

        closed(VideoFile(live, given["save_video"]))
    if given.get("button") is not None or given.get("led") is not None:
        from ..controls.button import Panel

        closed(Panel(live, given["button"], given["led"]))
    if given["web"]:
        from ..web import Console

        console = closed(Console(live, given["web"], given.get("web_cert"), given.get("web_key")))
        unsigned = f"The console is at {console.address}. 'edge-fewshot link' signs a browser in."
        note(unsigned if logged else console.invitation())
    live.on_step.append(closed(Notifier()))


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
