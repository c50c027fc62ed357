"""CSV that a spreadsheet opens without running any of it."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TextIO

from ..details import NAME_HEADINGS, Details
from ..gallery.records import ClassInfo
from ..labels import folded

ENCODING = "utf-8-sig"
"""With a byte-order mark, Excel reads names in any script."""

_FORMULA = re.compile("'*[=+\\-@＝＋－＠]")


def guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_csv(file: TextIO, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_rows(file, chain([headings], rows))


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file).writerows(map(guarded, row) for row in rows)


def write_with_details(
    file: TextIO, headings: Sequence[str], rows: Sequence[tuple[Sequence[object], Details]]
) -> None:
    """Each row is followed by its details, in a column for each heading that any has."""
    columns: dict[str, str] = {}
    for heading in dict.fromkeys(heading for _, details in rows for heading in details):
        columns.setdefault(folded(heading), heading)

    def whole(cells: Sequence[object], details: Details) -> list[object]:
        values = {folded(heading): value for heading, value in details.items()}
        return [*cells, *(values.get(column, "") for column in columns)]

    taken = {*map(folded, headings)}
    own = (f"{heading} (detail)" if key in taken else heading for key, heading in columns.items())
    write_csv(file, [*headings, *own], (whole(*row) for row in rows))


def write_catalogue(file: TextIO, classes: Sequence[ClassInfo]) -> None:
    write_with_details(file, NAME_HEADINGS[:1], [([c.label], c.details) for c in classes])
