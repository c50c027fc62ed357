"""Commands that look after the classes. None of them loads a model."""

from typing import Any

import click

from ..labels import NONE_LABEL, counted
from ..times import local
from . import options
from .printing import confirm, note, say, say_json, table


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
        options.note_if_synced(recognizer.store, "It tells the others while 'run' is going here.")
    say(f"Forgot '{label or NONE_LABEL}'.")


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
