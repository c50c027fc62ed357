"""Syncing a store from a thread of its own, connecting again whenever it has to."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from ..cache import GalleryCache
from ..errors import BrokerError, EdgeFewshotError
from ..live.devices import Device, Synced
from ..model.cards import FACES
from ..store.database import new_id
from .exchange import Exchange
from .link import Group, Link
from .peers import EVERY_S, Greeting, Peers
from .records import digest_of, records_of
from .sealing import OtherGroupError, Seal, StrangeMessageError

log = logging.getLogger(__name__)

_STEP_S = 0.05
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 4.0
# After a fault that is not the broker's, another try costs more and is less likely to help.
_AFTER_A_FAULT_S = 15.0
# On closing, what is still to send gets this long.
_CLOSING_S = 5.0
# A strange message is shown for this long.
_STRANGE_S = 60.0
_MEMBER = "sync group"


class _ClosingError(Exception):
    pass


def _seal(cache: GalleryCache, group: Group, passphrase: str) -> Seal:
    return Seal(passphrase, group.name, cache.model == FACES)


def _own_id(cache: GalleryCache, name: str) -> str:
    """Not kept in the store, which may have been copied from another device's."""
    return f"{cache.store.place} {socket.gethostname()} {name}"


def _joined(
    cache: GalleryCache, group: Group, seal: Seal, peers: Peers, strange: list[StrangeMessageError]
) -> Link:
    """A newcomer that finds only another group's devices has the wrong passphrase or model, and
    sends nothing. A member does not let such a newcomer stop it.
    """
    link = Link(group, seal, strange.append)
    try:
        link.follow("device")
        greetings = [message for message in link.messages() if message.content]
        other = next((error for error in strange if isinstance(error, OtherGroupError)), None)
        if other and not greetings and cache.store.setting(_MEMBER) != seal.mark.hex():
            raise other
    except BaseException:
        link.close()
        raise
    for greeting in greetings:
        peers.note(greeting.content, greeting.retained)
    return link


def devices_now(cache: GalleryCache, group: Group, passphrase: str, name: str) -> list[Device]:
    """As the broker has kept them. It changes nothing."""
    peers = Peers(_own_id(cache, name))
    _joined(cache, group, _seal(cache, group, passphrase), peers, []).close()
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
        self._name, self._id, self._show = name, _own_id(cache, name), show
        self._peers = Peers(self._id)
        self._greeting = Greeting(self._id, name, new_id(), 0, 0, "", False)
        self._greeted_at = self._strange_at = -_STRANGE_S
        self._strange: list[StrangeMessageError] = []
        self._closing, self._closed_by = threading.Event(), 0.0
        self.status = Synced()
        self._set(self.status)
        self._thread = threading.Thread(target=self._run, name="sync", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed_by = time.monotonic() + _CLOSING_S
        self._closing.set()
        self._thread.join(2 * _CLOSING_S)

    def _run(self) -> None:
        seal, retry_s = _seal(self._cache, self._group, self._passphrase), 0.0
        while not self._closing.wait(retry_s) or not retry_s:
            try:
                self._strange.clear()
                joined = _joined(self._cache, self._group, seal, self._peers, self._strange)
                with closing(joined) as link:
                    retry_s = 0
                    if self._cache.store.setting(_MEMBER) != seal.mark.hex():
                        self._cache.store.set(_MEMBER, seal.mark.hex())
                    self._exchange(link)
            except _ClosingError:
                return
            except BrokerError as error:
                retry_s = min(max(2 * retry_s, _FIRST_RETRY_S), _LONGEST_RETRY_S)
                self._failed(str(error))
            except Exception as error:  # recognition must go on, and so must sync once it can
                retry_s = _AFTER_A_FAULT_S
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
        self._report(exchange.digest, behind=True)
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
            self._report(exchange.digest, behind := exchange.behind)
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

    def _report(self, digest: str, behind: bool) -> None:
        lately = self.status.working and time.monotonic() - self._strange_at < _STRANGE_S
        problem = self.status.problem if lately else ""
        if self._strange:
            if (said := str(self._strange[-1])) != problem:
                log.warning("Sync: %s", said)
            problem, self._strange_at = said, time.monotonic()
            self._strange.clear()
        self._set(Synced(self._peers.devices(digest), True, behind, problem))

    def _failed(self, problem: str) -> None:
        if problem != self.status.problem and not self._closing.is_set():
            log.warning("Sync: %s Changes are kept, and sent once it works.", problem)
        devices = self._peers.devices(self._greeting.digest)
        self._set(
            replace(self.status, devices=devices, working=False, behind=True, problem=problem)
        )

    def _set(self, status: Synced) -> None:
        self.status = status
        self._show(status)
