"""Results go to stdout; progress and warnings go to stderr."""

import io
import json
import logging
import re
import sys
from collections.abc import Mapping
from typing import Any, TextIO

import click

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_WIDEST_DETAILS = 60


def set_up_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A name that the terminal's encoding lacks must not stop the program.
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("edge_fewshot")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def say(text: str) -> None:
    progress.clear()
    click.echo(harmless(text))


def say_json(value: object) -> None:
    say(json.dumps(value))


def csv_output() -> TextIO:
    from ..catalogue.writing import ENCODING

    sys.stdout.reconfigure(encoding=ENCODING, newline="")  # type: ignore[union-attr]
    return sys.stdout


def brief(details: Mapping[str, str]) -> str:
    """For a line of a table."""
    text = " ".join(" · ".join(map(" ".join, details.items())).split())
    return text if len(text) <= _WIDEST_DETAILS else f"{text[: _WIDEST_DETAILS - 1]}…"


def note(text: str) -> None:
    progress.clear()
    click.echo(harmless(text), err=True)


def harmless(text: str) -> str:
    """A file's name can hold control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def confirm(question: str, yes: bool = False) -> None:
    """Ask first where a person is at a terminal. A script is not asked."""
    if not yes and at_terminal():
        click.confirm(harmless(question), abort=True, err=True)


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


class _Bars:
    """One bar at a time. Where stderr is no terminal, only downloads are mentioned, once."""

    def __init__(self) -> None:
        self.enabled = True
        self._task = ""
        self._bar: Any = None

    def __call__(self, task: str, done: int, total: int) -> None:
        downloading = task.startswith("Downloading")
        if task != self._task:
            self._close()
            self._task = task
            if self.enabled and sys.stderr.isatty():
                from tqdm import tqdm

                unit = "B" if downloading else ""
                self._bar = tqdm(
                    desc=task,
                    total=total,
                    unit=unit,
                    unit_scale=downloading,
                    leave=False,
                    delay=0.2,
                )
            elif downloading:
                note(f"{task} ({total / 1e6:.0f} MB)")
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        if done >= total:
            self._close()

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.clear()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._task, self._bar = "", None


progress = _Bars()
