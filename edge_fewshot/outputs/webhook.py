"""Each event as an HTTP POST."""

import logging
from collections.abc import Callable
from pathlib import Path

import requests

from ..camera.network import without_secrets
from ..errors import InputError
from ..times import iso
from ..tracking.events import Event
from .backlog import backlog_of
from .outbox import NotDeliveredError, Outbox

log = logging.getLogger(__name__)

_CONNECT_TIMEOUT_S = 3
_ANSWER_TIMEOUT_S = 10
# The receiver has read the event and will never take it. Trying again would block all the rest.
_REFUSED_FOR_GOOD = (400, 413, 415, 422)
# Scripts hosted on the web answer so once they have acted.
_DONE_SEE_OTHER = (302, 303)


def check_address(address: str) -> None:
    try:
        if not address.lower().startswith(("http://", "https://")):
            raise ValueError
        requests.Request("POST", address).prepare()
    except (ValueError, requests.RequestException):
        raise InputError("A webhook's address looks like https://host/path.") from None


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Otherwise it reads a redirect's address, which can fail, even when it follows none."""


class Webhook:
    def __init__(self, address: str, as_of_now: Callable[[Event], Event], store: Path) -> None:
        self._as_of_now = as_of_now
        self._address, self._name = address, f"The webhook at {without_secrets(address)}"
        self._session = _Session()
        self.outbox = Outbox(self._name, self._post, backlog_of(store, address))

    def close(self) -> None:
        self.outbox.close()
        self._session.close()

    def _post(self, event: Event) -> None:
        try:
            # A redirect would send names to a host that the user never chose.
            with self._session.post(
                self._address,
                json=self._as_of_now(event).to_json(),
                headers={"Idempotency-Key": f"{iso(event.at)}-{event.track or 0}-{event.kind}"},
                timeout=(_CONNECT_TIMEOUT_S, _ANSWER_TIMEOUT_S),
                allow_redirects=False,
                stream=True,
            ) as response:
                status = response.status_code
        except requests.RequestException as error:
            # Its own message holds the whole address.
            raise NotDeliveredError(f"it does not answer ({type(error).__name__}).") from None
        if status in _REFUSED_FOR_GOOD:
            log.warning("%s refused an event with status %d.", self._name, status)
        elif status >= 300 and status not in _DONE_SEE_OTHER:
            raise NotDeliveredError(f"it answers with status {status}; check its address.")
