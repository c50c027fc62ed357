"""Events and state to an MQTT broker and, if asked for, commands from it."""

import json
import logging
import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..broker import Broker, Connection
from ..camera import Frame, NoFrame
from ..errors import BrokerError, EdgeFewshotError
from ..gallery.records import ClassInfo
from ..live.loop import Live
from ..live.senders import BROKER
from ..live.totals import Totals
from ..tracking.events import Event
from . import home_assistant
from .backlog import backlog_of
from .outbox import NotDeliveredError, Outbox

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage

log = logging.getLogger(__name__)

# A broker that was away may have no subscribers yet. Home Assistant tries every ten seconds and
# then says that it is back. Events wait this long for that.
_SUBSCRIBERS_S = 15.0
# Once Home Assistant has said that it is going, events wait this long for it to restart.
_RESTARTING_S = 120.0
# Once it has said that it is back, they wait this long for it to read what the device is.
_AFTER_BIRTH_S = 1.0
# The wait before connecting again doubles from this.
_FIRST_RETRY_S = 0.5
# A broker that is back is found within this long.
_LONGEST_RETRY_S = 4.0


class Mqtt:
    def __init__(self, live: Live, broker: Broker, device: str, commands: bool) -> None:
        self._live, self._broker, self._commands = live, broker, commands
        self._device, self._topic = device, f"edge-fewshot/{device}"
        self._discovery: dict[str, str] = {}
        self._classes: Sequence[ClassInfo] | None = None
        self._pictures = False
        self._totals: Totals | None = None
        self._state = home_assistant.state((), camera=False)
        self._ready_at = math.inf
        self._connection: Connection | None = None
        self._follow_totals()
        backlog = backlog_of(live.recognizer.store.path, f"{broker} {device}")
        # What stopped the last run may have stopped the broker too.
        self._was_away = bool(len(backlog))
        self.outbox = Outbox(str(broker), self._publish, backlog)
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)
        self._thread.start()
        live.on_event.append(self.outbox.put)
        live.on_step.append(self._show)

    def close(self) -> None:
        if self.outbox.patient and self._connection:
            self.outbox.closing_s += _SUBSCRIBERS_S
        self.outbox.close()
        if connection := self._connection:
            self._retain("state", home_assistant.state((), camera=False))
            self._follow_totals()
            with suppress(RuntimeError, ValueError):  # it has just been lost
                topic = f"{self._topic}/availability"
                connection.publish(topic, "offline", 1, retain=True).wait_for_publish(1)
            connection.close()

    def _stay_connected(self) -> None:
        retry_s, warned, will = 0.0, False, (f"{self._topic}/availability", "offline")
        while not self.outbox.closed.wait(retry_s):
            try:
                connection = Connection(self._broker, self._received, will)
                retry_s, warned = 0, False
                self._connected(connection)
                connection.lost.wait()
                self._connection, self._ready_at = None, math.inf
                connection.close()
            except BrokerError as error:
                if not warned:
                    log.warning("%s Events are kept until it is back.", error)
                warned = True
            self._was_away = True
            retry_s = min(max(2 * retry_s, _FIRST_RETRY_S), _LONGEST_RETRY_S)

    def _send(self, topic: str, payload: str | bytes | None = None, retain: bool = False) -> None:
        if connection := self._connection:
            connection.publish(topic, payload, retain=retain)

    def _retain(self, subtopic: str, payload: str) -> None:
        """Only the newest counts, and each connection sends that, so none is queued."""
        self._send(f"{self._topic}/{subtopic}", payload, retain=True)

    def _show(self, _: Frame | NoFrame) -> None:
        status = self._live.status
        state = home_assistant.state(status.subjects, camera=not status.problem)
        if state != self._state:
            self._state = state
            self._retain("state", state)
        self._follow_totals()

    def _follow_totals(self) -> None:
        """People get no sensors, since Home Assistant would remember them for ever."""
        status = self._live.status
        if status.classes is not self._classes or self._live.pictures.kept != self._pictures:
            self._classes, self._pictures = status.classes, self._live.pictures.kept
            before = self._discovery
            counted = () if status.of_people else status.classes
            now = home_assistant.discovery(
                self._device, self._topic, self._commands, counted, self._pictures
            )
            self._discovery = now
            for topic in before.keys() | now.keys():
                if now.get(topic) != before.get(topic):
                    self._send(topic, now.get(topic), retain=True)
        if status.totals is not self._totals:
            self._totals = status.totals
            self._retain_totals()

    def _retain_totals(self) -> None:
        status = self._live.status
        self._retain("totals", json.dumps(status.totals.to_json(0 if status.of_people else None)))

    def _announce(self) -> None:
        for topic, payload in self._discovery.items():
            self._send(topic, payload, retain=True)
        self._retain("state", self._state)
        self._retain_totals()
        self._retain("availability", "online")

    def _connected(self, connection: Connection) -> None:
        self._connection = connection
        self._ready_at = time.monotonic() + _SUBSCRIBERS_S * self._was_away
        # The sensors of classes that were forgotten while it was not connected are still there.
        topics = [home_assistant.STATUS_TOPIC, home_assistant.sensors_of(self._device)]
        connection.subscribe(topics + [f"{self._topic}/enrol"] * self._commands)
        self._announce()

    def _received(self, message: "MQTTMessage") -> None:
        if message.topic == home_assistant.STATUS_TOPIC:
            now, back = time.monotonic(), message.payload == b"online"
            if back:
                self._announce()
            # One that the broker has kept says nothing of whether it is listening now.
            if not message.retain:
                self._ready_at = now + (_AFTER_BIRTH_S if back else _RESTARTING_S)
        elif message.topic != f"{self._topic}/enrol":
            unwanted = message.topic not in self._discovery
            if unwanted and home_assistant.is_own_total(bytes(message.payload), self._device):
                self._send(message.topic, retain=True)
        # A retained command would enrol whatever is in view at every start.
        elif not message.retain:
            try:
                label = message.payload.decode().strip()
                self._live.enrol("" if label == home_assistant.PRESS else label, BROKER)
            except (EdgeFewshotError, UnicodeDecodeError) as error:
                log.warning("Ignored a command from the broker: %s", error)

    def _publish(self, event: Event) -> None:
        while not (connection := self._connection) or time.monotonic() < self._ready_at:
            time.sleep(0.05)
            if self._connection is None or self.outbox.closed.is_set():
                raise NotDeliveredError
        # Not retained, because no forget could reach it there.
        if self._live.pictures.kept and event.visit:
            with suppress(EdgeFewshotError):  # it has none
                jpeg = self._live.pictures.kept_of(event.visit).jpeg
                self._send(f"{self._topic}/picture", jpeg)
        payload = json.dumps(self._live.for_sending(event).to_json())
        sent = connection.publish(f"{self._topic}/events", payload, qos=1)
        with suppress(RuntimeError):  # the connection has just dropped
            while not (connection.lost.is_set() or self.outbox.closed.is_set()):
                sent.wait_for_publish(0.2)
                if sent.is_published():
                    return
        raise NotDeliveredError
