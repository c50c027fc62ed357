"""Running a program for each event."""

import json
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..tracking.events import Event
from .outbox import Outbox

log = logging.getLogger(__name__)

LONGEST_RUN_S = 30


def split_command(command: str, folder: Path) -> list[str]:
    """Quotes group words, and nothing else is special. A file in `folder` needs no quotes."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if os.name == "nt" else lexer.escape
    try:
        return [command] if os.path.isfile(folder / command) else [*lexer]  # noqa: PTH113
    except ValueError:
        raise InputError("--on-event has a quotation mark that is not closed. Close it.") from None


def words_of(command: str) -> list[str]:
    """The program's path and its arguments."""
    name, *arguments = split_command(command, Path()) or [""]
    name = os.path.expanduser(name)  # noqa: PTH111
    if not (found := shutil.which(name) or shutil.which(Path(name).absolute())):
        exists = os.path.isfile(name)  # noqa: PTH113
        advice = "Run 'chmod +x' on it, or put its interpreter first" if exists else "Give its path"
        raise InputError(f"--on-event cannot run '{name}'. {advice}.")
    return [str(Path(found).absolute()), *arguments]


class Program:
    """One run at a time, in the order of the events. A run that fails is not repeated."""

    def __init__(self, command: str, as_of_now: Callable[[Event], Event]) -> None:
        self._words, self._as_of_now, self._trouble = words_of(command), as_of_now, ""
        self._name = f"The program {Path(self._words[0]).name}"
        self.outbox = Outbox(self._name, self._run, closing_s=LONGEST_RUN_S + 1)

    def close(self) -> None:
        self.outbox.close()

    def _run(self, event: Event) -> None:
        line = json.dumps(self._as_of_now(event).to_json()) + "\n"
        try:
            # Its output must not get among the events, and Ctrl-C is meant for us alone.
            with subprocess.Popen(
                self._words, stdin=subprocess.PIPE, stdout=sys.__stderr__, start_new_session=True
            ) as process:
                trouble = _finish(process, line.encode())
        except OSError as error:
            trouble = f"cannot be started ({error.strerror}). Check its first line and its rights"
        if trouble and trouble != self._trouble:
            log.warning("%s %s.", self._name, trouble)
        self._trouble = trouble


def _finish(process: "subprocess.Popen[bytes]", line: bytes) -> str:
    try:
        process.communicate(line, LONGEST_RUN_S)
    except subprocess.TimeoutExpired:
        with suppress(AttributeError, OSError):  # Windows has no groups
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        return f"was stopped after {LONGEST_RUN_S} seconds. It should handle one event, and end"
    return f"ended with status {process.returncode}" if process.returncode else ""
