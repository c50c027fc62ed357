"""The command that lists visits, or counts them."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

import click

from ..times import local, parse_bound
from . import options
from .printing import brief, csv_output, note, say, say_json, table

if TYPE_CHECKING:
    from ..gallery.roster import Roster
    from ..store.visits import Total, Visit

_UNKNOWN = "(unknown)"
_NONE = "There are no such visits."


@click.command()
@click.option("--totals", is_flag=True, help="Count the visits of each class.")
@click.option(
    "--since",
    type=options.Parsed("when", parse_bound),
    help="Only the last span (24h), or from a date or time on, or 'today'.",
)
@click.option(
    "--until",
    type=options.Parsed("when", partial(parse_bound, end=True)),
    help="Only up to then. A date counts to its end.",
)
@click.option("--label", help="Only the visits of this class.")
@click.option("--camera", help="Only those that the camera with this --name saw.")
@click.option("--clear", is_flag=True, help="Erase the whole history, with its pictures.")
@options.formats
@options.store
def history(totals: bool, clear: bool, as_csv: bool, as_json: bool, **given: Any) -> None:
    """List the visits that 'run' has seen, oldest first, or their totals."""
    from ..store import visits

    since, until, label, camera = (given[key] for key in ("since", "until", "label", "camera"))
    if clear and (totals or since or until or label or camera):
        raise click.UsageError("--clear erases every visit. Leave out the options that pick some.")
    if since and until and until <= since:
        raise click.UsageError("--until is not after --since. Swap them.")
    with options.open_recognizer(given, upgrade=clear) as recognizer:
        store = recognizer.store
        class_ids = None if label is None else [(store.meant(label) or store.get(label)).id]
        which = visits.Selection(since or 0, until or math.inf, class_ids, camera)
        if clear:
            visits.clear(store)
            note("The history is erased.")
        elif totals:
            _print_totals(visits.totals(store, which), store.roster(), as_csv, as_json)
        else:
            _print_visits(visits.listed(store, which), as_csv, as_json)


def _print_visits(found: Iterable["Visit"], as_csv: bool, as_json: bool) -> None:
    from ..catalogue.writing import write_csv
    from ..store.visits import CSV_COLUMNS

    if as_csv:
        write_csv(csv_output(), CSV_COLUMNS, (visit.to_row() for visit in found))
        return
    visit = None
    for visit in found:
        if as_json:
            say_json(visit.to_json())
        else:
            lasted = f"{(visit.left - visit.arrived).total_seconds():6.0f} s" if visit.left else ""
            went = f"  (went {visit.direction})" if visit.direction else ""
            say(f"{local(visit.arrived)}  {lasted:8}  {visit.label or _UNKNOWN}{went}")
    if visit is None:
        note(_NONE)


def _print_totals(found: Sequence["Total"], roster: "Roster", as_csv: bool, as_json: bool) -> None:
    from ..catalogue.writing import write_with_details
    from ..tracking.motion import Direction

    rows = [
        (total, known.label if known else None, known.details if known else {})
        for total in found
        for known in [roster.get(total.class_id)]
    ]
    if as_csv:
        ways = get_args(Direction)
        write_with_details(
            csv_output(),
            ["label", "count", *(f"went {way}" for way in ways)],
            [
                ([name, t.count, *(t.directions[way] for way in ways)], more)
                for t, name, more in rows
            ],
        )
    elif not rows:
        note(_NONE)
    elif as_json:
        for total, label, details in rows:
            say_json({"label": label, **vars(total), "details": details})
    else:
        lines = [
            [f"{t.count:7}", name or _UNKNOWN, _ways(t), brief(more)] for t, name, more in rows
        ]
        table([*lines, [f"{sum(total.count for total in found):7}", "in all", "", ""]])


def _ways(total: "Total") -> str:
    return ", ".join(f"{count} went {way}" for way, count in total.directions.most_common())
