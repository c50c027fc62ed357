"""Attaching the outputs and controls that the options ask for to the live loop."""

import time
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from typing import Any

from ..broker import Broker, device_name
from ..errors import InputError, PinError
from ..live.loop import Live
from ..outputs.history import History
from ..outputs.outbox import Outbox
from ..outputs.systemd import Notifier
from ..store import visit_pictures, visits
from .printing import note
from .validation import Given

# A sync-key with fewer characters than this gets a warning.
_SHORTEST_SAFE_KEY = 16
_DAY = timedelta(days=1)

STAYING = "The recording has ended. The console stays open, for its Review page, until Ctrl-C."


def attach_outputs(live: Live, given: Given, stack: ExitStack, logged: bool) -> None:
    def closed(resource: Any) -> Any:
        return stack.enter_context(closing(resource))

    def finishing(outbox: Outbox) -> Outbox:
        """A file is read faster than its events can be delivered."""
        live.on_end.append(lambda: setattr(outbox, "patient", not given["web"]))
        return outbox

    if (keep := given.get("keep_history")) != timedelta():
        visits.set_retention(live.recognizer.store, keep)
        _check_kept(live, given.get("started"))
        finishing(closed(History(live, given.get("started"))).outbox)
    if (pictures := given.get("keep_pictures")) is not None:
        _keep_pictures(live, pictures)
    if given.get("webhook"):
        from ..outputs.webhook import Webhook

        webhook = closed(Webhook(given["webhook"], live.for_sending, live.recognizer.store.path))
        live.on_event.append(finishing(webhook.outbox).put)
    if given.get("on_event"):
        from ..outputs.program import Program

        program = closed(Program(given["on_event"], live.for_sending))
        live.on_event.append(finishing(program.outbox).put)
    if given.get("mqtt"):
        from ..outputs.mqtt import Mqtt

        broker = Broker.parse(given["mqtt"], given["mqtt_ca"])
        name = device_name(given["mqtt_name"], given["name"])
        finishing(closed(Mqtt(live, broker, name, given["mqtt_commands"])).outbox)
    if given.get("sync"):
        from ..sync.link import Group
        from ..sync.syncing import Sync

        if len(given["sync_key"]) < _SHORTEST_SAFE_KEY:
            note("Whoever runs the broker could guess so short a sync-key. Use five random words.")
        group, show = Group.parse(given["sync"], given["mqtt_ca"]), partial(setattr, live, "synced")
        closed(Sync(live.recognizer.cache, group, given["sync_key"], live.watch.name, show))
    if given.get("save_video"):
        from ..outputs.video import VideoFile

        closed(VideoFile(live, given["save_video"]))
    if given.get("button") is not None or given.get("led") is not None:
        from ..controls.button import Panel

        try:
            closed(Panel(live, given["button"], given["led"]))
        except PinError as error:
            note(f"Going on without the button and the LED. {error}")
    if given.get("gate") is not None:
        from ..outputs.gate import Gate

        times_s = given["gate_delay"], given["gate_pulse"]
        closed(Gate(live, given["gate"], given["gate_for"], *times_s, active_low=given["gate_low"]))
    if given["web"]:
        from ..web import Console

        console = closed(Console(live, given["web"], given.get("web_cert"), given.get("web_key")))
        unsigned = f"The console is at {console.address}. 'edge-fewshot link' signs a browser in."
        note(unsigned if logged else console.invitation())
        live.on_end.append(lambda: note(STAYING))
    live.on_step.append(closed(Notifier()))


def _keep_pictures(live: Live, span: timedelta) -> None:
    if span > (longest := visits.retention(live.recognizer.store)):
        days = longest / _DAY
        raise InputError(
            f"A picture goes with its visit, which is kept for {days:g} days. "
            "Give --keep-history as well, or keep pictures for less."
        )
    visit_pictures.keep_for(live.recognizer.store, span)
    live.recognizer.cache.refresh()


def _check_kept(live: Live, started: float | None) -> None:
    days = (time.time() - started) / _DAY.total_seconds() if started else 0
    if days > visits.retention(live.recognizer.store) / _DAY:
        raise InputError(
            f"The history does not reach back {days:.0f} days, so it would drop these visits at "
            f"once. Add --keep-history {days + 30:.0f}d."
        )
