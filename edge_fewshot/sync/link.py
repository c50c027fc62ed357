"""One connection to a group's topics, over which everything is sealed and retained."""

import queue
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..broker import Broker, Connection
from ..errors import BrokerError, InputError
from ..store.database import new_id
from .sealing import Seal, StrangeMessageError

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage

Kind = Literal["device", "batch", "record", "picture"]

# The broker counts as gone once nothing has moved for this long.
_SILENT_S = 20
# Mosquitto drops what a client has not taken beyond 1,000 messages. So about this many are asked
# for at a time,
AT_ONCE = 300
# starting with this many of the 256 shards.
_FIRST_SHARDS = 2
# Any broker takes a message of this many bytes.
_SMALL = 8000
# A larger size that it has refused is tried again after this long.
_REFUSED_S = 300


@dataclass(frozen=True)
class Group:
    """The devices that sync with each other."""

    broker: Broker
    name: str

    @classmethod
    def parse(cls, address: str, authority: Path | None = None) -> "Group":
        """`authority` may be meant for another broker, and counts only with TLS."""
        scheme, slashes, rest = address.strip().rpartition("://")
        host, _, name = rest.rstrip("/").partition("/")
        broker = Broker.parse(scheme + slashes + host, authority if scheme == "mqtts" else None)
        if not re.fullmatch("[a-zA-Z0-9_-]{0,64}", name):
            raise InputError(
                "A sync address looks like mqtt://user:password@host, perhaps with /GROUP at its "
                "end, of letters a-z, digits, - and _. In a password, write / as %2F."
            )
        return cls(broker, name or "default")


class Message(NamedTuple):
    kind: str
    topic: str
    content: bytes
    """Empty for one that has been cleared, or cannot be opened."""
    retained: bool
    """Whether it was there before, as against just sent."""
    other_mark: bytes | None = None
    """That of the keys that sealed it, if they are another group's."""


class TooLargeError(BrokerError):
    """The broker has a limit on a message's size."""


class Sizes:
    """What has come of large messages. It outlasts a connection, which a refusal may end."""

    def __init__(self) -> None:
        self._failures: list[tuple[float, int]] = []

    def failed(self, size: int) -> None:
        self._failures = [*self._recent(), (time.monotonic(), size)]

    def passed(self, size: int) -> None:
        self._failures = [failure for failure in self._failures if failure[1] > size]

    def refused(self, size: int) -> bool:
        """One failure may have been an outage."""
        sizes = [failed for _, failed in self._recent()]
        return len(sizes) > 1 and min(sizes) <= size

    def _recent(self) -> list[tuple[float, int]]:
        return [(at, size) for at, size in self._failures if time.monotonic() - at < _REFUSED_S]


class Link:
    """`strange` hears of each message that cannot be opened."""

    def __init__(
        self,
        group: Group,
        seal: Seal,
        strange: Callable[[StrangeMessageError], None],
        sizes: Sizes | None = None,
    ) -> None:
        self._broker, self._root = group.broker, f"edge-fewshot-sync/{group.name}"
        self._seal, self._strange = seal, strange
        self._sizes, self._passed = sizes or Sizes(), _SMALL
        self._inbox: queue.SimpleQueue[MQTTMessage] = queue.SimpleQueue()
        self._held: list[Message] = []
        self._echo = f"{self._root}/echo/{new_id()}"
        self._connection = Connection(group.broker, self._inbox.put)
        self._connection.subscribe([self._echo])

    def close(self) -> None:
        self._connection.close()

    def topic(self, kind: Kind, key: str) -> str:
        """A device's key is random already, and must be the same under any passphrase."""
        name = key if kind == "device" else self._seal.name(f"{kind} {key}")
        return f"{self._place(kind)}/{name[:2]}/{name[2:]}"

    def _place(self, kind: Kind) -> str:
        return f"{self._root}/{'all' if kind == 'device' else self._seal.mark.hex()}/{kind}"

    def sweep(self, mark: bytes) -> None:
        """Clear all that was sealed with other keys."""
        for shard in range(256):
            self._connection.subscribe([topics := f"{self._root}/{mark.hex()}/+/{shard:02x}/+"])
            self.settle()
            self._connection.unsubscribe([topics])
            for message in self.messages():
                if message.kind != "device":
                    self.clear(message.topic)

    def retain(self, kind: Kind, key: str, content: bytes) -> None:
        topic = self.topic(kind, key)
        message = self._seal.sealed(topic, content)
        self._try_size(len(message) + len(topic))
        self._connection.publish(topic, message, 1, retain=True)

    def _try_size(self, size: int) -> None:
        """A broker may drop what is too large without a word."""
        while size > self._passed:
            if self._sizes.refused(size):
                raise TooLargeError(
                    f"{self._broker} takes no message of {size / 1000:.0f} kB, so some snaps "
                    "cannot be sent. Raise its limit on a message's size to 1 MB or more."
                )
            self._sizes.failed(size)
            self._connection.publish(self._echo, bytes(size), 1)
            if self.settle() >= size:
                self._passed = size
                self._sizes.passed(size)

    def clear(self, topic: str) -> None:
        self._connection.publish(topic, None, 1, retain=True)

    def follow(self, kind: Kind) -> None:
        """Once it returns, all that is retained of that kind is among the `messages`."""
        self._connection.subscribe([f"{self._place(kind)}/#"])
        self.settle()

    def follow_records(self) -> None:
        """The same, for a kind that has too many to ask for at once."""
        start, count, before = 0, _FIRST_SHARDS, len(self._held)
        while shards := range(start, min(start + count, 256)):
            self._connection.subscribe(f"{self._place('record')}/{shard:02x}/+" for shard in shards)
            self.settle()
            start = shards.stop
            count = max(1, min(8 * count, AT_ONCE * start // (len(self._held) - before + 1)))

    def pictures(self, snap_ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Those of them that the broker has."""
        topics = {self.topic("picture", snap_id): snap_id for snap_id in snap_ids}
        self._connection.subscribe(topics)
        self.settle()
        self._connection.unsubscribe(topics)
        found = [message for message in self._held if message.kind == "picture"]
        self._held = [message for message in self._held if message.kind != "picture"]
        return ((topics[m.topic], m.content) for m in found if m.content and m.topic in topics)

    def settle(self) -> int:
        """Wait until the broker has taken all that was sent, and all that it owed has come.

        Returns the size of the largest echo meanwhile.
        """
        largest = 0
        token, moved_at, acknowledged = new_id().encode(), time.monotonic(), -1
        self._connection.publish(self._echo, token, 1)
        while time.monotonic() - moved_at < _SILENT_S:
            message = self._next(0.1)
            if message and message.topic == self._echo:
                largest = max(largest, len(message.payload))
                if message.payload == token:
                    return largest
            if message or acknowledged != self._connection.acknowledged:
                moved_at, acknowledged = time.monotonic(), self._connection.acknowledged
        raise BrokerError(
            f"{self._broker} passes nothing on. Let this user read and write {self._root}/#."
        )

    def messages(self, wait_s: float = 0) -> Iterable[Message]:
        """Those that have come since the last call."""
        while self._next(0 if self._held else wait_s):
            pass
        held, self._held = self._held, []
        return held

    def _next(self, wait_s: float) -> "MQTTMessage | None":
        try:
            message = self._inbox.get(timeout=wait_s) if wait_s else self._inbox.get_nowait()
        except queue.Empty:
            if self._connection.lost.is_set():
                raise BrokerError(f"{self._broker} has closed the connection.") from None
            return None
        if message.topic != self._echo:
            topic, content, mark = message.topic, b"", None
            try:
                content = (
                    self._seal.opened(topic, bytes(message.payload)) if message.payload else b""
                )
            except StrangeMessageError as error:
                self._strange(error)
                mark = error.mark
            kind = [*topic.split("/"), "", ""][3]
            self._held.append(Message(kind, topic, content, bool(message.retain), mark))
        return message
