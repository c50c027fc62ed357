"""From a CSV or XLSX file to rows of text, as the spreadsheet shows them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..photos import Upload
from .writing import unguarded

MOST_MEGABYTES = 20
MOST_ROWS = 20_050
"""Those of a full store, and a few for a title."""

NO_RESULT = "#NO RESULT"
"""Stands for a formula that no spreadsheet has worked out."""

_MOST_UNPACKED_BYTES = 100 * 10**6
_WIDEST = 200
_AS_CSV_OR_XLSX = "Save or export it as 'CSV UTF-8' or as an Excel workbook (.xlsx)."


class Line(NamedTuple):
    number: int
    """As the spreadsheet counts rows."""
    cells: list[str]


class Sheet(NamedTuple):
    title: str
    """Empty for one way of reading a CSV file."""
    lines: list[Line]
    """Without the empty ones."""
    problem: str = ""
    """Why it could not be read to its end."""


def read_sheets(source: Path | Upload) -> list[Sheet]:
    """A workbook's visible sheets; or a CSV file as it reads with each usual separator."""
    if isinstance(source, Upload):
        data = source.data
    else:
        try:
            with source.open("rb") as file:
                data = file.read(MOST_MEGABYTES * 10**6 + 1)
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
    try:
        if len(data) > MOST_MEGABYTES * 10**6:
            raise InputError(f"is larger than {MOST_MEGABYTES} MB. Save fewer rows or columns.")
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(f"is an old workbook, or has a password. {_AS_CSV_OR_XLSX}")
        return _workbook(data) if data.startswith(b"PK\x03\x04") else _csv(data)
    except InputError as error:
        raise InputError(f"{source} {error}") from error


def _lines(rows: Iterable[Iterable[str]]) -> list[Line]:
    lines: list[Line] = []
    for number, row in enumerate(rows, 1):
        if any(cells := [cell.strip() for cell in row]):
            lines.append(Line(number, cells))
        if len(lines) > MOST_ROWS:
            raise InputError("has more than 20,000 rows, which is all that a store holds.")
    return lines


def _csv(data: bytes) -> list[Sheet]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(f"is not UTF-8 text, in line {line}. {_AS_CSV_OR_XLSX}") from error
    if "\0" in text:
        raise InputError(f"is not UTF-8 text. {_AS_CSV_OR_XLSX}")
    return [_separated(text, separator) for separator in ",;\t|"]


def _separated(text: str, separator: str) -> Sheet:
    source, rows, problem = io.StringIO(text, newline=""), [], ""
    try:
        for row in csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True):
            rows.append(row and map(unguarded, row))
    except csv.Error:
        problem = (
            f"a quotation mark in row {len(rows) + 1} is not closed at the end of its cell. Put "
            "the whole cell in quotes, and double those inside it."
        )
    return Sheet("", _lines(rows), problem)


def _workbook(data: bytes) -> list[Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise InputError("is too large once unpacked. Save fewer rows, or no pictures.")
            sheets = (name for name in archive.namelist() if "worksheets/" in name)
            has_formulas = any(re.search(rb"[<:]f[ >]", archive.read(name)) for name in sheets)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which do not matter here
            load = partial(openpyxl.load_workbook, read_only=True)
            values = load(io.BytesIO(data), data_only=True).worksheets
            typed = load(io.BytesIO(data)).worksheets if has_formulas else repeat(None)
            pairs = zip(values, typed, strict=False)
            return [_sheet(*pair) for pair in pairs if pair[0].sheet_state == "visible"]
    except InputError:
        raise
    except Exception as error:  # the zip, XML and workbook readers each have their own
        raise InputError(f"is damaged, or is no Excel workbook. {_AS_CSV_OR_XLSX}") from error


def _sheet(sheet: Any, typed: Any) -> Sheet:
    """`typed` is the same sheet with its formulas, if it may have any."""
    for each in filter(None, (sheet, typed)):
        each.reset_dimensions()  # some programs write them wrongly
    rows = zip(
        sheet.iter_rows(), typed.iter_rows() if typed else repeat(repeat(None)), strict=False
    )
    return Sheet(sheet.title, _lines(map(_shown, row[:_WIDEST], raw) for row, raw in rows))


def _shown(cell: Any, typed: Any) -> str:
    if typed and typed.data_type == "f" and (cell.value, cell.data_type) == (None, "n"):
        return NO_RESULT
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _number(value: float, number_format: str) -> str:
    """With the zeros and decimals of its format, but no currency or thousands separator."""
    number = Decimal(f"{value:.15g}")
    parts = re.findall(r'"[^"]*"|\\.|.', number_format)
    mask = parts.count("0") > 1 and all(len(part) > 1 or part in "0- /" for part in parts)
    if mask and str(value).isdigit():
        return _in_mask(str(value), parts)
    pattern = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", number_format).partition(";")[0]
    if "0" not in pattern or "E" in pattern.upper():
        return f"{number:f}"
    whole, _, fraction = pattern.partition(".")
    percent, places = "%" * ("%" in pattern), Decimal(1).scaleb(-len(re.findall("[0#]", fraction)))
    rounded = abs(number * (100 if percent else 1)).quantize(places, ROUND_HALF_UP)
    digits, _, decimals = f"{rounded:f}".partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    sign, point = "-" * (number < 0), "." * bool(decimals)
    return f"{sign}{digits.zfill(whole.count('0'))}{point}{decimals}{percent}"


def _in_mask(digits: str, parts: list[str]) -> str:
    """A code in a format such as "A-"000-00."""
    digits = digits.zfill(places := parts.count("0"))
    head = len(digits) - places + 1
    pieces = iter([digits[:head], *digits[head:]])
    return "".join(next(pieces) if p == "0" else p.strip('"').removeprefix("\\") for p in parts)
