"""Commands that look after the classes and their history. None of them loads a model."""

import csv
import sys
from datetime import timedelta
from functools import partial
from typing import Any

import click

from ..files import store_path
from ..labels import NONE_LABEL, counted
from ..times import When, local, parse_when, timestamp
from . import options
from .printing import confirm, note, say, say_json, table


@click.command("list")
@options.as_json
@options.store
def list_classes(as_json: bool, **shared: Any) -> None:
    """Show the enrolled classes."""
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
    elif as_json:
        for known in classes:
            say_json(known.to_json())
    else:
        table(
            [
                [
                    counted(known.snaps, "snap"),
                    known.label,
                    f"until {local(known.expires)}" if known.expires else "",
                    f'"{known.words}"' if known.words else "",
                ]
                for known in classes
            ]
        )


@click.command()
@click.argument("old")
@click.argument("new")
@options.store
def rename(old: str, new: str, **shared: Any) -> None:
    """Give a class another name."""
    with options.open_recognizer(shared) as recognizer:
        recognizer.rename(old, new)
    say(f"Renamed '{old}' to '{new}'.")


@click.command()
@click.argument("label")
@click.argument("into")
@options.yes
@options.store
def join(label: str, into: str, yes: bool, **shared: Any) -> None:
    """Make two classes one, under the second name and with the later of their expiries."""
    from ..enrolment.commands import ById, Join

    with options.open_recognizer(shared) as recognizer:
        absorbed, kept = recognizer.store.get(label), recognizer.store.get(into)
        confirm(
            f"Make '{absorbed.label}' part of '{kept.label}' for good?", yes or absorbed == kept
        )
        say(recognizer.editor.run(Join(ById(absorbed.id), ById(kept.id)), options.CAUSE).text)


@click.command()
@click.argument("label", required=False)
@click.option(
    "--none", is_flag=True, help='Erase the "none of mine" examples and the usual scene instead.'
)
@options.yes
@options.store
def forget(label: str | None, none: bool, yes: bool, **shared: Any) -> None:
    """Erase a class, its pictures and its visits, for good."""
    from ..enrolment.commands import ById, Forget

    if none == (label is not None):
        raise click.UsageError("Give a LABEL, or else --none.")
    with options.open_recognizer(shared) as recognizer:
        known = None if label is None else recognizer.store.get(label)
        what = (
            f"'{known.label}' and its {counted(known.snaps, 'snap')}"
            if known
            else f"the usual scene and every '{NONE_LABEL}' picture"
        )
        confirm(f"Erase {what} for good?", yes)
        recognizer.editor.run(Forget(ById(known.id) if known else None), options.CAUSE)
    say(f"Forgot '{label or NONE_LABEL}'.")


@click.command()
@click.option("--label", help="Only the visits of this class.")
@click.option(
    "--since",
    type=options.Parsed("when", partial(parse_when, erasing=False)),
    help="Only the last span (24h), or from a date on.",
)
@click.option("--clear", is_flag=True, help="Erase the whole history instead.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@options.as_json
@options.store
def history(
    label: str | None,
    since: When | None,
    clear: bool,
    as_csv: bool,
    as_json: bool,
    **shared: Any,
) -> None:
    """List the visits that 'run' has seen, oldest first."""
    from ..store import visits

    start = timestamp(-since if isinstance(since, timedelta) else since) if since else 0
    with options.open_recognizer(shared, upgrade=clear) as recognizer:
        if clear:
            if label or since:
                raise click.UsageError("--clear erases every visit. Leave out --label and --since.")
            visits.clear(recognizer.store)
        class_id = None if label is None else recognizer.store.get(label).id
        found = visits.listed(recognizer.store, start, class_id)
        if as_csv:
            # With a byte-order mark, Excel reads names in any script.
            sys.stdout.reconfigure(encoding="utf-8-sig", newline="")  # type: ignore[union-attr]
            sheet = csv.DictWriter(sys.stdout, ["arrived", "left", "label", "similarity"])
            sheet.writeheader()
            sheet.writerows({**visit.to_json(), "label": _as_text(visit.label)} for visit in found)
            return
        visit = None
        for visit in found:
            if as_json:
                say_json(visit.to_json())
            else:
                lasted = (
                    f"{(visit.left - visit.arrived).total_seconds():6.0f} s" if visit.left else ""
                )
                say(f"{local(visit.arrived)}  {lasted:8}  {visit.label or '(unknown)'}")
        if visit is None:
            note("The history is erased." if clear else "There are no such visits.")


@click.command()
@options.as_json
@options.store
def changes(as_json: bool, **shared: Any) -> None:
    """List the latest changes to the classes, with their times and causes, oldest first."""
    from ..store.changes import records

    with options.open_recognizer(shared, upgrade=False) as recognizer:
        found = records(recognizer.store)
    if as_json:
        for record in found:
            say_json(record.to_json())
    elif found:
        table(
            [
                [local(r.at), r.kind, r.cause, NONE_LABEL if r.label == "" else r.label or ""]
                for r in found
            ]
        )
    else:
        note("There is no record of any change.")


def _as_text(label: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{label}" if label and label[0] in "=+-@＝＋－＠" else label or ""
