"""Events and state to an MQTT broker and, if asked for, commands from it."""

import json
import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..camera import Frame, NoFrame
from ..errors import EdgeFewshotError
from ..gallery.records import ClassInfo
from ..live.loop import Live
from ..live.senders import BROKER
from ..live.totals import Totals
from ..tracking.events import Event
from . import home_assistant
from .broker import Broker
from .outbox import Outbox

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage
    from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)

# A broker that has restarted has no subscribers yet. They get this long to come back.
_SUBSCRIBERS_S = 3.0
_KEEPALIVE_S = 15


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
        self._troubled = False
        self._client = client = broker.client()
        client.will_set(f"{self._topic}/availability", "offline", qos=1, retain=True)
        client.on_connect, client.on_message = self._connected, self._received
        client.on_disconnect = client.on_connect_fail = self._disconnected
        client.reconnect_delay_set(1, 4)
        self._follow_totals()
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        client.loop_start()
        self.outbox = Outbox(str(broker), self._publish)
        live.on_event.append(self.outbox.put)
        live.on_step.append(self._show)

    def close(self) -> None:
        self.outbox.close()
        self._troubled = True  # no warning for this disconnection
        with suppress(RuntimeError, ValueError):  # it is not connected
            self._retain("state", home_assistant.state((), camera=False))
            self._follow_totals()
            offline = self._client.publish(f"{self._topic}/availability", "offline", 1, retain=True)
            offline.wait_for_publish(1)
        self._client.disconnect()
        self._client.loop_stop()

    def _retain(self, subtopic: str, payload: str) -> None:
        """Only the newest counts, and each connection sends that, so none is queued."""
        self._client.publish(f"{self._topic}/{subtopic}", payload, retain=True)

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
                    self._client.publish(topic, now.get(topic), retain=True)
        if status.totals is not self._totals:
            self._totals = status.totals
            self._retain_totals()

    def _retain_totals(self) -> None:
        status = self._live.status
        self._retain("totals", json.dumps(status.totals.to_json(0 if status.of_people else None)))

    def _announce(self) -> None:
        for topic, payload in self._discovery.items():
            self._client.publish(topic, payload, retain=True)
        self._retain("state", self._state)
        self._retain_totals()
        self._retain("availability", "online")

    def _connected(
        self, _: object, _data: object, _flags: object, reason: "ReasonCode", _more: object
    ) -> None:
        if reason.is_failure:
            self._warn(f"said: {reason}. Check the user name and password")
            return
        self._ready_at = time.monotonic() + _SUBSCRIBERS_S * self._troubled
        self._troubled = False
        self._client.subscribe(home_assistant.STATUS_TOPIC)
        # Those of classes that were forgotten while it was not connected are still there.
        self._client.subscribe(home_assistant.sensors_of(self._device))
        if self._commands:
            self._client.subscribe(f"{self._topic}/enrol")
        self._announce()

    def _disconnected(self, *_: object) -> None:
        self._ready_at = math.inf
        self._warn("cannot be reached. 'edge-fewshot doctor' says why")

    def _warn(self, problem: str) -> None:
        if not self._troubled:
            log.warning("%s %s. Events are kept until it is back.", self._broker, problem)
        self._troubled = True

    def _received(self, _: object, _data: object, message: "MQTTMessage") -> None:
        if message.topic == home_assistant.STATUS_TOPIC:
            if message.payload == b"online":
                self._announce()
        elif message.topic != f"{self._topic}/enrol":
            unwanted = message.topic not in self._discovery
            if unwanted and home_assistant.is_own_total(bytes(message.payload), self._device):
                self._client.publish(message.topic, retain=True)
        # A retained command would enrol whatever is in view at every start.
        elif not message.retain:
            try:
                label = message.payload.decode().strip()
                self._live.enrol("" if label == home_assistant.PRESS else label, BROKER)
            except (EdgeFewshotError, UnicodeDecodeError) as error:
                log.warning("Ignored a command from the broker: %s", error)

    def _publish(self, event: Event) -> None:
        closing = self.outbox.closing
        while time.monotonic() < self._ready_at:
            if closing.wait(0.05):
                return
        # Not retained, because no forget could reach it there.
        if self._live.pictures.kept and event.visit:
            with suppress(EdgeFewshotError):  # it has none
                jpeg = self._live.pictures.kept_of(event.visit).jpeg
                self._client.publish(f"{self._topic}/picture", jpeg)
        payload = json.dumps(self._live.as_of_now(event).to_json())
        # The client sends this again by itself after a new connection, until it is acknowledged.
        sent = self._client.publish(f"{self._topic}/events", payload, qos=1)
        while not closing.is_set():
            try:
                sent.wait_for_publish(0.2)
                if sent.is_published():
                    return
            except RuntimeError:  # the connection has just dropped; the client has queued it
                return
