"""Settings: an option wins over the environment, and that over the TOML file."""

import difflib
import os
import re
import shlex
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import click
import platformdirs

from ..files import APP
from .printing import note

F = TypeVar("F", bound=Callable[..., Any])

PREFIX = "EDGE_FEWSHOT_"
_LARGEST_FILE = 100_000
_OTHER_VARIABLES = ("MODELS", "CACHE", "CONFIG")


class Setting(click.Option):
    """An option that can also be set in the environment or the file."""

    @property
    def key(self) -> str:
        return self.opts[0].removeprefix("--")


class Names(click.types.StringParamType):
    """For a setting with several values, each of which may have spaces and commas."""

    envvar_list_splitter = ";"


Value = str | bool | list[str]

_KNOWN: dict[str, Setting] = {}


def setting(flag: str, **attributes: Any) -> Callable[[F], F]:
    key = flag.partition("/")[0].removeprefix("--")
    attributes["envvar"] = PREFIX + key.upper().replace("-", "_")
    _KNOWN[key] = Setting([flag], **attributes)
    return click.option(flag, cls=Setting, **attributes)


def default_config() -> Path:
    return platformdirs.user_config_path(APP, appauthor=False) / "config.toml"


def _load(ctx: click.Context, _: click.Parameter, given: Path | None) -> Path | None:
    _check_environment()
    path = given or (default_config() if default_config().is_file() else None)
    if path:
        values = read_config(path)
        own = (option for option in ctx.command.params if isinstance(option, Setting))
        ctx.default_map = {str(o.name): values[o.key] for o in own if o.key in values}
    return path


config = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar=f"{PREFIX}CONFIG",
    is_eager=True,
    callback=_load,
    help="A TOML file of settings, named like the options of 'run'.",
)


def read_config(path: Path) -> dict[str, Value]:
    """Checked values, by their option's name."""
    if path.stat().st_size > _LARGEST_FILE:
        raise click.UsageError(f"{path} is too large to be a file of settings. Check the path.")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise click.UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise click.UsageError(
            f'{path} is not valid TOML: {error}. Write each setting as name = "text", with '
            "straight quotes (single ones around a path with backslashes), or name = true."
        ) from error
    values: dict[str, Value] = {}
    for name, value in document.items():
        key = name.lower().replace("_", "-")
        if isinstance(value, dict):
            raise click.UsageError(f"{path}: settings have no sections. Remove the line [{name}].")
        if key not in _KNOWN:
            raise click.UsageError(f"{path}: there is no setting '{name}'. {_advice(key)}")
        if key in values:
            raise click.UsageError(f"{path}: '{key}' is set twice. Keep one.")
        for text in value if isinstance(value, list) else [value]:
            if re.search(r"[\0-\x1f]", str(text).rstrip()):
                raise click.UsageError(
                    f"{path}: '{key}' has a line break or a tab in it. Between double quotes, \\n "
                    "and \\t mean those, so put single quotes around a path with backslashes."
                )
        values[key] = _value(_KNOWN[key], value, path)
    return values


def _value(option: Setting, value: object, path: Path) -> Value:
    if option.multiple and not isinstance(value, bool):
        return [str(each).strip() for each in (value if isinstance(value, list) else [value])]
    if option.key == "on-event" and isinstance(value, str | list):
        return _command(value, path.absolute().parent)
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value).strip()
    if isinstance(value, bool) and not option.is_flag:
        raise click.UsageError(f"{path}: '{option.key}' takes a value, not {text.lower()}.")
    # A path in the file starts from the file's folder, wherever the program is run.
    beside = path.absolute().parent / os.path.expanduser(text)  # noqa: PTH111
    names_file = option.key in ("source", "model") and os.path.isfile(beside)  # noqa: PTH113
    if isinstance(option.type, click.Path) or names_file:
        text = str(beside)
    try:
        checked = option.type.convert(text, None, None)
    except click.BadParameter as error:
        raise click.UsageError(f"{path}: '{option.key}': {error.message}") from error
    return bool(checked) if option.is_flag else text


def _command(value: str | list[object], folder: Path) -> str:
    """Each word that names a file in that folder becomes its path."""
    from ..outputs.program import split_command

    words = split_command(value, folder) if isinstance(value, str) else map(str, value)
    return shlex.join(str(folder / w) if os.path.isfile(folder / w) else w for w in words)  # noqa: PTH113


def _advice(key: str) -> str:
    close = difflib.get_close_matches(key, _KNOWN, 1)
    return f"Did you mean '{close[0]}'?" if close else f"There are: {', '.join(sorted(_KNOWN))}."


@cache
def _check_environment() -> None:
    known = [*(key.upper().replace("-", "_") for key in _KNOWN), *_OTHER_VARIABLES]
    for name in (name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)):
        if name not in known and (close := difflib.get_close_matches(name, known, 1, 0.7)):
            note(
                f"{PREFIX}{name} is not a setting, and is ignored. Did you mean {PREFIX}{close[0]}?"
            )
