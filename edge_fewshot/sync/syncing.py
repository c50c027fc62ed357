"""Syncing a store from a thread of its own, connecting again whenever it has to."""

import hashlib
import logging
import math
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from ..cache import GalleryCache
from ..errors import BrokerError, EdgeFewshotError
from ..files import replacing
from ..live.devices import Device, Synced
from ..model.cards import FACES
from ..store.database import new_id
from ..store.store import MEMBER
from .exchange import Exchange
from .link import Group, Link, Sizes
from .peers import CLOCK_OFF_S, EVERY_S, Greeting, Peers
from .records import digest_of, records_of
from .sealing import Seal, StrangeMessageError

log = logging.getLogger(__name__)

_STEP_S = 0.05
# A broker that has failed is tried again after this long,
_FIRST_RETRY_S = 0.25
# and each further wait is twice the last, up to this.
_LONGEST_RETRY_S = 4.0
# After a fault that is not the broker's, another try costs more and is less likely to help.
_AFTER_A_FAULT_S = 15.0
# On closing, what is still to send gets this long.
_CLOSING_S = 5.0
# A strange message is shown for this long.
_STRANGE_S = 60.0
_WARN_EVERY_S = 3600.0

Strange = list[StrangeMessageError]


class _ClosingError(Exception):
    pass


def _seal(cache: GalleryCache, group: Group, passphrase: str) -> Seal:
    return Seal(passphrase, group.name, cache.model == FACES)


def _own_id(cache: GalleryCache, name: str, create: bool) -> str:
    """From a file beside the store, which a copy of the store lacks. A copy of a whole memory card
    has it, but is in another computer.
    """
    path = cache.store.path.with_name(f"{cache.store.path.name}.device")
    if create and not path.exists():
        with replacing(path, 0o600) as part:
            part.write_text(new_id(), "ascii")
    # Where it finds no network card, Python makes up a number, and sets this bit.
    card = 0 if uuid.getnode() >> 40 & 1 else uuid.getnode()
    parts = path.read_bytes() if path.exists() else b"", card, name
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _meet(link: Link, own_id: str, peers: Peers, member: bool, strange: Strange) -> set[bytes]:
    """A newcomer that finds only another group's devices has the wrong passphrase or model, and
    sends nothing. Returns the marks of keys that nobody but this device has used.
    """
    link.follow("device")
    greetings, own = [*link.messages()], link.topic("device", own_id)
    theirs = {g.other_mark for g in greetings if g.other_mark and g.topic != own}
    strange[:] = [error for error in strange if error.mark in theirs or not error.mark]
    if theirs and not (member or any(greeting.content for greeting in greetings)):
        raise next(error for error in strange if error.mark)
    for greeting in greetings:
        if greeting.content:
            peers.note(greeting.content, greeting.retained)
    return {greeting.other_mark for greeting in greetings if greeting.other_mark} - theirs


def devices_now(cache: GalleryCache, group: Group, passphrase: str, name: str) -> list[Device]:
    """As the broker has kept them. It changes nothing."""
    own_id, seal = _own_id(cache, name, create=False), _seal(cache, group, passphrase)
    peers, strange = Peers(own_id), Strange()
    with closing(Link(group, seal, strange.append)) as link:
        _meet(link, own_id, peers, cache.store.setting(MEMBER) == seal.mark.hex(), strange)
    return peers.devices(digest_of(records_of(cache.store)))


class Sync:
    """`show` gets its status whenever that may have changed."""

    def __init__(
        self,
        cache: GalleryCache,
        group: Group,
        passphrase: str,
        name: str,
        show: Callable[[Synced], None] = lambda _: None,
    ) -> None:
        self._cache, self._group, self._passphrase = cache, group, passphrase
        self._name, self._id, self._show = name, _own_id(cache, name, create=True), show
        self._peers = Peers(self._id)
        self._greeting = Greeting(self._id, name, new_id(), 0, 0, "", False)
        self._greeted_at, self._last_strange = -EVERY_S, (0.0, "")
        self._warned: dict[str, float] = {}
        self._strange: Strange = []
        self._closing, self._closed_by = threading.Event(), 0.0
        self._retry_s = 0.0
        self.status = Synced()
        self._set(self.status)
        self._thread = threading.Thread(target=self._run, name="sync", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed_by = time.monotonic() + _CLOSING_S
        self._closing.set()
        self._thread.join(_CLOSING_S + 1 if self.status.working else 1)

    def _run(self) -> None:
        seal = _seal(self._cache, self._group, self._passphrase)
        sizes, store = Sizes(), self._cache.store
        while not self._closing.wait(self._retry_s) or not self._retry_s:
            try:
                self._strange.clear()
                with closing(Link(self._group, seal, self._strange.append, sizes)) as link:
                    member = store.setting(MEMBER) == seal.mark.hex()
                    for mistaken in _meet(link, self._id, self._peers, member, self._strange):
                        link.sweep(mistaken)
                        self._strange.clear()
                    if not member:
                        store.set(MEMBER, seal.mark.hex())
                    self._exchange(link)
            except _ClosingError:
                return
            except BrokerError as error:
                self._retry_s = min(max(2 * self._retry_s, _FIRST_RETRY_S), _LONGEST_RETRY_S)
                self._failed(str(error))
            except Exception as error:  # recognition must go on, and so must sync once it can
                self._retry_s = _AFTER_A_FAULT_S
                known = isinstance(error, EdgeFewshotError)
                self._failed(str(error) if known else f"Sync has failed ({type(error).__name__}).")

    def _exchange(self, link: Link) -> None:
        def tick(filling: bool) -> None:
            if self._closing.is_set() and time.monotonic() > self._closed_by:
                raise _ClosingError
            self._greet(link, exchange.digest, filling)

        exchange = Exchange(self._cache, link, self._peers, tick)
        self._greeted_at = -EVERY_S
        tick(False)
        self._report(exchange.digest, True, "")
        link.follow("batch")
        link.follow_records()
        while True:
            for message in link.messages(_STEP_S):
                if message.kind in ("batch", "record"):
                    exchange.note(message)
                elif message.kind == "device" and message.content:
                    turned_up = self._peers.note(message.content, message.retained)
                    self._greeted_at = -EVERY_S if turned_up else self._greeted_at
            exchange.step()
            tick(exchange.filling)
            self._report(exchange.digest, behind := exchange.behind, exchange.problem)
            if not behind:
                self._retry_s = 0.0
            if self._closing.is_set() and not behind:
                link.settle()
                raise _ClosingError

    def _greet(self, link: Link, digest: str, filling: bool) -> None:
        last = self._greeting
        changed = (digest, filling) != (last.digest, last.filling)
        if changed or time.monotonic() - self._greeted_at > EVERY_S:
            self._greeted_at = time.monotonic()
            self._greeting = last._replace(
                number=last.number + 1, at=time.time(), digest=digest, filling=filling
            )
            link.retain("device", self._id, self._greeting.packed())

    def _report(self, digest: str, behind: bool, problem: str) -> None:
        if self._strange:
            self._last_strange = time.monotonic(), str(self._strange[-1])
            self._strange.clear()
        at, strange = self._last_strange
        problem = problem or strange * (time.monotonic() - at < _STRANGE_S)
        if not problem and abs(self._peers.group_time() - time.time()) > CLOCK_OFF_S:
            problem = (
                "This device's clock differs from the others', so a class with an expiry may not "
                "reach them all. Set every device's clock."
            )
        self._warn(problem, "")
        self._set(Synced(self._peers.devices(digest), True, behind, problem))

    def _warn(self, problem: str, more: str) -> None:
        """Not again for each try."""
        if problem and time.monotonic() - self._warned.get(problem, -math.inf) > _WARN_EVERY_S:
            self._warned[problem] = time.monotonic()
            log.warning("Sync: %s%s", problem, more)

    def _failed(self, problem: str) -> None:
        if not self._closing.is_set():
            self._warn(problem, " Changes are kept, and sent once it works.")
        devices = self._peers.devices(self._greeting.digest)
        self._set(
            replace(self.status, devices=devices, working=False, behind=True, problem=problem)
        )

    def _set(self, status: Synced) -> None:
        self.status = status
        self._show(status)
