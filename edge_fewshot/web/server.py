"""Serving the console from a thread of the same process as the loop."""

import io
import re
import secrets
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import segno
import uvicorn

from ..errors import InputError
from ..files import replacing
from ..live.loop import Live
from .app import create_app

_SHORTEST_TOKEN = 16
_MOST_CONNECTIONS = 200


def token_for(store: Path) -> str:
    """Kept beside the store and not in it, so that a backup opens no doors."""
    path = store.with_name(f"{store.name}.token")
    if not path.exists():
        with replacing(path, 0o600) as part:
            part.write_text(f"{secrets.token_urlsafe(24)}\n", encoding="ascii")
    token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not re.fullmatch(rf"[A-Za-z0-9_-]{{{_SHORTEST_TOKEN},}}", token):
        raise InputError(
            f"{path} must hold one word of {_SHORTEST_TOKEN} or more letters, digits, - and _, "
            "in UTF-8. Delete it to have a new token made."
        )
    return token


def host_and_port(address: str) -> tuple[str, int]:
    parts = re.fullmatch(r"(?:\[?([^\[\]]+?)\]?:)?([0-9]{1,5})", address.strip())
    if not parts or int(parts[2]) > 65535:
        raise InputError("--web takes a port like 8080, or 0.0.0.0:8080 to let other devices in.")
    return parts[1] or "127.0.0.1", int(parts[2])


def _listening(address: str) -> socket.socket:
    host, port = host_and_port(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}. Choose a free "
            "port above 1023, and one of this device's addresses."
        ) from error
    # Or else each small answer waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Console:
    """Listens on `[HOST:]PORT`, by default on loopback alone, until it is closed."""

    def __init__(
        self, live: Live, address: str, certificate: Path | None = None, key: Path | None = None
    ) -> None:
        self.token = token_for(live.recognizer.store.path)
        self._live, self._secure = live, bool(certificate)
        config = uvicorn.Config(
            create_app(live, self.token),
            ssl_certfile=certificate,
            ssl_keyfile=key,
            log_config=None,
            log_level="error",
            access_log=False,  # the link has the token in it
            server_header=False,
            lifespan="off",
            ws="none",
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=1,
        )
        try:
            config.load()
        except OSError as error:
            raise InputError(
                "Cannot use that certificate. Give a PEM file, and its key with --web-key."
            ) from error
        listener = _listening(address)
        self.host, self.port = listener.getsockname()[:2]
        live.pictures.address = self.address
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started and self._thread.is_alive():
            time.sleep(0.01)

    @property
    def address(self) -> str:
        return address_of(self.host, self.port, self._secure)

    def invitation(self, page: str = "") -> str:
        return invitation(self.host, self.port, self._secure, self.token + page)

    def close(self) -> None:
        self._live.stop()  # which ends the streams
        self._server.should_exit = True
        self._thread.join(5)


def address_of(host: str, port: int, secure: bool) -> str:
    host = _own_address() if host in ("0.0.0.0", "::") else host
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def invitation(host: str, port: int, secure: bool, token: str) -> str:
    """The link that signs a browser in, also as a QR code."""
    link, code = f"{address_of(host, port, secure)}/?token={token}", io.StringIO()
    segno.make(link).terminal(code, compact=True, border=2)
    local = host.startswith("127.") or host in ("::1", "localhost")
    hint = f"\nOnly this computer can open it. For a phone, use --web 0.0.0.0:{port}."
    return f"{code.getvalue()}The console is at {link}{hint * local}"


def _own_address() -> str:
    """This device's first address on a network, or else its name."""
    import psutil

    with suppress(OSError):
        for name, addresses in psutil.net_if_addrs().items():
            for found in addresses:
                virtual = name.startswith(("docker", "br-", "veth", "virbr"))
                reachable = not found.address.startswith(("127.", "169.254."))
                if found.family == socket.AF_INET and reachable and not virtual:
                    return str(found.address)
    return socket.gethostname()
