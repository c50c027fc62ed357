"""Finding the table of products in a sheet, and making sense of each of its rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..details import NAME_HEADINGS, clean_details, clean_heading, holds_codes, holds_photos
from ..errors import InputError
from ..labels import check_not_reserved, clean_label, folded, label_key
from ..photos import Upload
from .sheets import NO_RESULT, Line, Sheet, read_sheets

# The header is looked for among this many rows.
_FIRST_ROWS = 30
_SUMS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal")
_FAILED_FORMULA = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)")
_ROUNDED_CODE = re.compile(r"\d[.,]\d+E\+\d+")


@dataclass
class Product:
    row: int
    label: str
    details: dict[str, str]
    """An empty value removes that detail."""
    photos: list[str]
    """Cells, each of which may hold several paths."""


@dataclass
class Table:
    products: list[Product] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)
    """Why, by the row's number."""
    warnings: list[str] = field(default_factory=list)


class _Header(NamedTuple):
    sheet: Sheet
    place: int
    """Among the sheet's lines."""
    name: int
    """The column of the names."""

    @property
    def cells(self) -> list[str]:
        return self.sheet.lines[self.place].cells

    @property
    def fit(self) -> tuple[int, int]:
        """Higher for more headings, and then for fewer rows that run over them."""
        over = sum(any(line.cells[len(self.cells) :]) for line in self.sheet.lines[self.place :])
        return sum(map(bool, self.cells)), -over


def read_table(source: Path | Upload, name_column: str | None = None) -> Table:
    sheets, wanted = read_sheets(source), [folded(name_column)] if name_column else NAME_HEADINGS
    if not any(sheet.lines for sheet in sheets):
        raise InputError(f"{source} is empty. It needs a header, and a row for each product.")
    headers = [*filter(None, (_header(sheet, wanted) for sheet in sheets))]
    if not headers:
        widest = max((line.cells for s in sheets for line in s.lines[:5]), key=len)
        raise InputError(
            f"{source} has no column headed '{name_column or 'name'}', only "
            f"{', '.join(repr(cell[:30]) for cell in widest[:8])}. Give the column of names that "
            "heading, or give its own heading as the name column."
        )
    # A workbook's first sheet, or the separator that suits a CSV file best.
    header = headers[0] if headers[0].sheet.title else max(headers, key=lambda found: found.fit)
    try:
        if header.sheet.problem:
            raise InputError(header.sheet.problem)
        table = _table(header)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    if others := [f"'{found.sheet.title}'" for found in headers[1:] if found.sheet.title]:
        table.warnings.append(f"Only '{header.sheet.title}' was read, and not {', '.join(others)}.")
    return table


def _header(sheet: Sheet, wanted: Sequence[str]) -> _Header | None:
    """A title may hold the word "name" too, but has fewer cells. Below the real header,
    "product" and the like are values.
    """
    found, widest = [], 0
    for place, line in enumerate(sheet.lines[:_FIRST_ROWS]):
        cells = [folded(cell.rstrip(":* ")) for cell in line.cells]
        heading, width = next((h for h in wanted if h in cells), None), sum(map(bool, cells))
        if heading and (width > widest or heading == wanted[0] or width == widest == 1):
            found.append(_Header(sheet, place, cells.index(heading)))
        widest = max(widest, width)
    return max(found, key=lambda header: header.fit[0], default=None)


def _table(header: _Header) -> Table:
    table, named = Table(), [folded(cell) for cell in header.cells if cell]
    if twice := next((h for h in header.cells if h and named.count(folded(h)) > 1), None):
        raise InputError(f"two columns are headed '{twice}'. Give each its own heading.")
    columns = {n: cell for n, cell in enumerate(header.cells) if cell and n != header.name}
    photos = [n for n, heading in columns.items() if holds_photos(heading)]
    headings = {n: clean_heading(heading) for n, heading in columns.items() if n not in photos}
    products: dict[str, Product] = {}
    for line in header.sheet.lines[header.place + 1 :]:
        if line.cells == header.cells:
            continue  # as on each page of a printed list
        try:
            _add(products, _product(line, header, headings, photos))
        except InputError as error:
            table.skipped[line.number] = str(error)
    table.products = [*products.values()]
    if table.products and _sums_up(last := table.products[-1]):
        table.warnings.append(f"Row {last.row}, '{last.label}', was taken for a sum and left out.")
        table.products.pop()
    return table


def _sums_up(product: Product) -> bool:
    coded = any(value and holds_codes(heading) for heading, value in product.details.items())
    return folded(product.label.rstrip(":")) in _SUMS and not (coded or product.photos)


def _product(line: Line, header: _Header, headings: dict[int, str], photos: list[int]) -> Product:
    # A workbook leaves out a row's last empty cells. A short line of CSV may have been cut off.
    cells = dict.fromkeys(headings if header.sheet.title else (), "") | dict(enumerate(line.cells))
    # A column before the first heading only numbers the rows.
    first = min([header.name, *headings, *photos])
    if stray := [
        c for n, c in cells.items() if c and n > first and not any(header.cells[n : n + 1])
    ]:
        raise InputError(
            f"'{stray[0][:40]}' is under no heading. Head its column; or, if a value holds the "
            "separator, put that value in quotes."
        )
    if failed := next(filter(_FAILED_FORMULA.fullmatch, line.cells), None):
        raise InputError(f"A formula has failed with {failed}. Mend it.")
    if NO_RESULT in line.cells:
        raise InputError(
            "A formula has no result yet. Open the file in a spreadsheet, and save it."
        )
    if not cells.get(header.name):
        raise InputError(f"It has nothing under '{header.cells[header.name]}'. Give it a name.")
    label = clean_label(cells[header.name])
    check_not_reserved(label_key(label))
    details = {heading: cells[n] for n, heading in headings.items() if n in cells}
    for heading, value in details.items():
        if _ROUNDED_CODE.fullmatch(value) and holds_codes(heading):
            raise InputError(
                f"The spreadsheet has rounded its {heading} to {value}. Format that column as a "
                "whole number or as text, and save again."
            )
    details = dict.fromkeys(details, "") | clean_details(details)
    return Product(line.number, label, details, [cells[n] for n in photos if cells.get(n)])


def _add(products: dict[str, Product], new: Product) -> None:
    """A product may have a further row for each further photo."""
    old = products.setdefault(label_key(new.label), new)
    if old is new:
        return
    if any(value and value != old.details.get(heading) for heading, value in new.details.items()):
        raise InputError(
            f"'{new.label}' is also in row {old.row}, with other details. Give each product its "
            "own name."
        )
    old.photos += new.photos
