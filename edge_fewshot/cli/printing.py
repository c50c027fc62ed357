"""Results go to stdout; progress and warnings go to stderr."""

import io
import json
import logging
import sys
from typing import Any

import click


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
    click.echo(text)


def say_json(value: object) -> None:
    say(json.dumps(value))


def note(text: str) -> None:
    progress.clear()
    click.echo(text, err=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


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
