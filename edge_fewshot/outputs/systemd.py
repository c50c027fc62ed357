"""Running as a systemd service: the unit, and telling systemd that frames are being processed."""

import math
import os
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..camera import Frame, NoFrame
from ..errors import InputError

_UNIT = """\
[Unit]
Description=edge-fewshot: names what the camera sees
After=network.target
StartLimitIntervalSec=0

[Service]
Type=notify
User={user}
{environment}ExecStart={command}
# A first start downloads and builds the model.
TimeoutStartSec=30min
WatchdogSec=60
Restart=on-failure
RestartSec=5
# A mistake in the settings does not mend itself.
RestartPreventExitStatus=2
# The GPIO library keeps a pipe in the working folder.
RuntimeDirectory=edge-fewshot
WorkingDirectory=%t/edge-fewshot
UMask=0077
NoNewPrivileges=yes
ProtectSystem=full

[Install]
WantedBy=multi-user.target
"""


def unit(command: Sequence[str], user: str, environment: Mapping[str, str]) -> str:
    lines = "".join(
        f"Environment={_quoted(f'{name}={value}')}\n" for name, value in environment.items()
    )
    # A dollar sign starts a variable in a command's arguments, and nowhere else.
    words = [_quoted(command[0]), *(_quoted(word.replace("$", "$$")) for word in command[1:])]
    return _UNIT.format(user=user.replace("%", "%%"), environment=lines, command=" ".join(words))


def writes_to_journal() -> bool:
    """The variable alone is not enough: a desktop's terminals inherit it."""
    streams = (os.fstat(number) for number in (1, 2))
    with suppress(OSError):
        return os.environ.get("JOURNAL_STREAM") in {f"{s.st_dev}:{s.st_ino}" for s in streams}
    return False


def _quoted(word: str) -> str:
    if not word.isprintable():
        raise InputError(f"{word!r} has a control character, which a unit cannot hold. Rename it.")
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._sent_at = -math.inf

    def __call__(self, frame: Frame | NoFrame) -> None:
        """A camera that is absent and being retried is no reason to restart; one that hangs is."""
        if time.monotonic() - self._sent_at < 1 or (isinstance(frame, NoFrame) and frame.stuck):
            return
        self._sent_at = time.monotonic()
        problem = frame.problem if isinstance(frame, NoFrame) else None
        self._send(f"READY=1\nWATCHDOG=1\nSTATUS={' '.join((problem or 'Watching').split())}")

    def close(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), self._address)
