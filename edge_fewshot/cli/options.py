"""Options that several commands share, and the types of their values."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..times import parse_seconds, parse_span, parse_when
from .printing import note, progress
from .settings import F, config, setting

if TYPE_CHECKING:
    from ..recognizer import Recognizer
    from ..store.store import Store


class Parsed(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A value that a function reads from text."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)


def _numbers(count: int, example: str, least: int) -> Callable[[str], tuple[int, ...]]:
    def parse(text: str) -> tuple[int, ...]:
        parts = re.split(r"\s*[,xX× ]\s*", text.strip())
        whole = len(parts) == count and all(re.fullmatch("[0-9]{1,5}", part) for part in parts)
        if not whole or min(map(int, parts[-2:])) < least:
            raise InputError(f"Write it in pixels, like {example}, with no side below {least}.")
        return tuple(map(int, parts))

    return parse


CAUSE = "command"

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
WHEN = Parsed("when", parse_when)
SPAN = Parsed("span", parse_span)
SECONDS = Parsed("seconds", parse_seconds)
REGION = Parsed("x,y,w,h", _numbers(4, "100,0,400,480", 32))
RESOLUTION = Parsed("wxh", _numbers(2, "1280x720", 64))

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first at a terminal.")
same_person = click.option(
    "--same-person", is_flag=True, help="The faces are of this one person, however they differ."
)
model = setting(
    "--model",
    metavar="NAME|FILE",
    help="For a new store: resnet18 (the default), faces, or another from 'edge-fewshot models'.",
)
strictness = setting(
    "--strictness",
    type=click.FloatRange(0, 10),
    default=5,
    show_default=True,
    help="Higher gives fewer wrong names and more unknowns.",
)
threads = setting(
    "--threads", type=click.IntRange(1, 64), help="For the network; up to 4 by default."
)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


formats: Callable[[Any], Any] = together(
    click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet."), as_json
)
store: Callable[[Any], Any] = together(
    setting(
        "--store",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="By default, one in your data folder.",
    ),
    config,
)


def open_recognizer(
    given: dict[str, Any], create: bool = False, upgrade: bool = True
) -> "Recognizer":
    """From whichever of the shared options a command has.

    A command that only reads does not `upgrade`, because it may be looking at an old backup.
    """
    from ..recognizer import Recognizer

    chosen = {name: given[name] for name in ("model", "strictness", "threads") if name in given}
    opened = Recognizer.open(
        given["store"], create=create, upgrade=upgrade, progress=progress, **chosen
    )
    opened.cause = CAUSE
    return opened


def note_if_synced(store: "Store", text: str) -> None:
    from ..store.store import MEMBER

    if store.setting(MEMBER):
        note(f"This store is synced. {text}")


def note_if_new(recognizer: "Recognizer") -> None:
    """A slip in --store would otherwise pass unnoticed."""
    if not recognizer.store.setting("model"):
        note(f"Starting a new store at {recognizer.store.path}, for {recognizer.cache.model}.")
