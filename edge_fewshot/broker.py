"""An MQTT broker's address, and a connection to it."""

import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from .errors import BrokerError, InputError, needs_extra

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
    from paho.mqtt.reasoncodes import ReasonCode

# A quiet connection is pinged this often, so that its loss is noticed.
_KEEPALIVE_S = 15
# The broker has this long to accept a login.
_ANSWER_S = 5
_FORM = (
    "An MQTT address looks like mqtt://user:password@host:1883, or mqtts:// for TLS. In a "
    "password, write / as %2F, # as %23 and ? as %3F."
)


def device_name(name: str | None, camera: str | None = None) -> str:
    """As topics and Home Assistant's ids allow it. Without one, it is made from the camera's."""
    if name is None:
        text = camera or socket.gethostname()
        # Names in another script must not all become the same row of hyphens.
        return re.sub(
            r"[^a-zA-Z0-9_-]",
            "-",
            text.encode("punycode").decode() if camera and not text.isascii() else text,
        )
    if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
        raise InputError("A device's name can have up to 64 letters a-z, digits, - and _.")
    return name


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None = field(repr=False)
    authority: Path | None = None
    """A certificate to trust instead of the system's."""

    @classmethod
    def parse(cls, address: str, authority: Path | None = None) -> "Broker":
        try:
            parts = urlsplit(address if "://" in address else f"mqtt://{address}")
            tls, port = parts.scheme == "mqtts", parts.port
        except ValueError:
            raise InputError(_FORM) from None
        extra = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or extra:
            raise InputError(_FORM)
        if authority and not tls:
            raise InputError("--mqtt-ca is for TLS. Start the broker's address with mqtts://.")
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        return cls(parts.hostname, port or (8883 if tls else 1883), tls, user, password, authority)

    def __str__(self) -> str:
        return f"The broker at {self.host}:{self.port}"

    def client(self) -> "Client":
        with needs_extra("mqtt", "MQTT"):
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if self.user:
            client.username_pw_set(self.user, self.password)
        if self.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=self.authority))
            except OSError as error:
                raise InputError(f"{self.authority} is not a certificate in PEM form.") from error
        return client

    def check(self) -> None:
        """Connect and log in once."""
        Connection(self, lambda _: None).close()


class Connection:
    """It is never made again. A client that reconnects sends its old messages again, and those may
    hold a name that has since been forgotten.

    `received` is called on a thread of its own. `will` is a topic and what is then retained there.
    """

    def __init__(
        self,
        broker: Broker,
        received: Callable[["MQTTMessage"], None],
        will: tuple[str, str] | None = None,
    ) -> None:
        self.lost, self.acknowledged = threading.Event(), 0
        self._client = client = broker.client()
        answered, reasons = threading.Event(), list["ReasonCode"]()

        def connected(
            _: object, _data: object, _flags: object, reason: "ReasonCode", *__: object
        ) -> None:
            reasons.append(reason)
            answered.set()

        def disconnected(*_: object) -> None:
            self.lost.set()
            answered.set()

        def published(*_: object) -> None:
            self.acknowledged += 1

        client.on_connect = connected
        client.on_disconnect = disconnected
        client.on_publish = published
        client.on_message = lambda _, _data, message: received(message)
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            raise BrokerError(
                f"{broker} cannot be reached: {error}. Check that it runs, its port, and for TLS "
                "its certificate (--mqtt-ca)."
            ) from error
        if isinstance(link := client.socket(), socket.socket):
            # Or each small question waits 40 ms for the answer to the last.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.loop_start()
        answered.wait(_ANSWER_S)
        if not reasons or reasons[0].is_failure:
            self.close()
            said = reasons[0] if reasons else "nothing"
            raise BrokerError(f"{broker} said: {said}. Check the user name, password and scheme.")

    def publish(
        self, topic: str, payload: str | bytes | None, qos: int = 0, retain: bool = False
    ) -> "MQTTMessageInfo":
        return self._client.publish(topic, payload, qos, retain)

    def subscribe(self, topics: Iterable[str]) -> None:
        self._client.subscribe([(topic, 1) for topic in topics])

    def unsubscribe(self, topics: Iterable[str]) -> None:
        self._client.unsubscribe([*topics])

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()
        self.lost.set()
