"""An MQTT broker's address, and a client that is set up for it."""

import re
import socket
import ssl
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from ..errors import InputError, needs_extra

if TYPE_CHECKING:
    from paho.mqtt.client import Client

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
        client = Client(CallbackAPIVersion.VERSION2)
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
        client, answered, refusals = self.client(), threading.Event(), []

        def connected(
            _client: object, _data: object, _flags: object, reason: object, _: object
        ) -> None:
            refusals.extend([reason] if getattr(reason, "is_failure", False) else [])
            answered.set()

        client.on_connect = connected
        try:
            client.connect(self.host, self.port)
        except (OSError, UnicodeError) as error:
            raise InputError(
                f"{self} cannot be reached: {error}. Check that it runs, its port, and for TLS "
                "its certificate (--mqtt-ca)."
            ) from error
        client.loop_start()
        answered.wait(5)
        client.disconnect()
        client.loop_stop()
        if refusals or not answered.is_set():
            said = refusals[0] if refusals else "nothing"
            raise InputError(f"{self} said: {said}. Check the user name, password and scheme.")
