"""Commands that bring a catalogue in, and list the classes or write them back."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..files import store_path
from ..labels import NONE_LABEL, counted
from ..times import local
from . import options
from .printing import brief, csv_output, note, say, say_json, table

if TYPE_CHECKING:
    from ..gallery.records import ClassInfo

_MOST_NAMED = 20


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--name-column", metavar="HEADING", help="The column of names, if it is not found.")
@options.as_json
@options.store
@options.model
@options.threads
def import_catalogue(file: Path, name_column: str | None, as_json: bool, **shared: Any) -> None:
    """Add and update products from a spreadsheet, as CSV or XLSX.

    It needs a column of names. One headed "photo" may have paths, which start from FILE's folder.
    All others, such as SKU and price, become each product's details.
    """
    from ..catalogue.table import read_table

    rows = read_table(file := file.expanduser(), name_column)  # or its error would leave a store
    with options.open_recognizer(shared, create=True) as recognizer:
        options.note_if_new(recognizer)
        done = recognizer.import_table(rows, file.parent, options.CAUSE)
    if as_json:
        say_json(vars(done))
    else:
        for label in done.added[:_MOST_NAMED]:
            say(f"Added '{label}'.")
        if done.added[_MOST_NAMED:]:
            say(f"Added {len(done.added) - _MOST_NAMED:,} more.")
        for label, what in done.changed.items():
            say(f"Changed '{label}': {what}.")
        say(done.text)
    for problem in done.skipped:
        note(f"Skipped: {problem}")
    for warning in done.warnings:
        note(f"Warning: {warning}")
    if done.waiting:
        note(f"Without snaps so far: {done.waiting:,}. 'edge-fewshot run --teach' teaches them.")
    if done.skipped:
        raise SystemExit(1)


@click.command("list")
@options.formats
@options.store
def list_classes(as_json: bool, as_csv: bool, **shared: Any) -> None:
    """Show the classes. With --csv, write them as a catalogue."""
    from ..catalogue.writing import write_catalogue
    from ..gallery.records import NONE_OF_MINE

    path = store_path(shared["store"])
    if not path.exists():
        note(f"There is no store at {path}. Check the path, or enrol something first.")
        return
    with options.open_recognizer(shared, upgrade=False) as recognizer:
        classes = recognizer.classes()
        if others := len(recognizer.store.snap_ids(NONE_OF_MINE)):
            note(f"It also keeps {counted(others, 'picture')} of '{NONE_LABEL}'.")
    if not classes:
        note(f"Nothing is enrolled in {path} yet.")
    if as_csv:
        write_catalogue(csv_output(), classes)
    elif as_json:
        for known in classes:
            say_json(known.to_json())
    else:
        table([*map(_row, classes)])


def _row(known: "ClassInfo") -> list[str]:
    return [
        "waiting" if known.waiting else counted(known.snaps, "snap"),
        known.label,
        f"until {local(known.expires)}" if known.expires else "",
        f'"{known.words}"' if known.words else "",
        brief(known.details),
    ]
