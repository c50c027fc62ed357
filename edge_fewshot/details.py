"""A class's details, such as its SKU and price: the other columns of its row in the catalogue."""

import re
import unicodedata
from collections.abc import Mapping

from .errors import InputError
from .labels import folded

Details = Mapping[str, str]

MOST_COLUMNS = 100
LONGEST_HEADING = 100
MOST_CHARACTERS = 10_000
"""In all of one class's details."""

NAME_HEADINGS = (
    "name", "product name", "item name", "article name", "full name", "product title", "label",
    "title", "artikelname", "produktname", "bezeichnung", "nom", "nombre", "nome", "naam", "namn",
    "navn", "product", "item", "article", "produkt", "artikel", "produit", "producto",
    "description", "item description",
)  # fmt: skip
"""Folded, and the likeliest first."""

_PHOTOS = re.compile(r"(product )?(photo|image|picture|foto)s?( (path|file|file ?name)s?)?( ?\d)?")
_CODES = re.compile(
    r"(.* )?(sku|plu|bar ?code|ean ?\d*|upc|gtin|isbn)( .*)?|code|id|artikelnummer"
    r"|(product|item|article|art\.?|part) ?(code|id|number|no\.?|nr\.?)"
)


def holds_photos(heading: str) -> bool:
    return bool(_PHOTOS.fullmatch(folded(heading)))


def holds_codes(heading: str) -> bool:
    """Whether a scanner, or someone who knows them, may type that column's values for a name."""
    return bool(_CODES.fullmatch(folded(heading)))


def code_key(text: str) -> str:
    """Scanners differ in how many zeros they put before a long barcode."""
    code = text.strip().casefold()
    return code.zfill(14) if code.isdigit() and len(code) >= 12 else code


def clean_heading(text: str) -> str:
    heading = " ".join(_checked(text).split())
    if not 0 < len(heading) <= LONGEST_HEADING:
        raise InputError(f"A detail's heading has 1 to {LONGEST_HEADING} characters.")
    if folded(heading) == NAME_HEADINGS[0] or holds_photos(heading):
        raise InputError(f"'{heading}' has a meaning of its own. Give that detail another heading.")
    return heading


def clean_details(given: Details) -> dict[str, str]:
    """As they are stored, without the empty ones."""
    values = {clean_heading(heading): _checked(value).strip() for heading, value in given.items()}
    if len({*map(folded, values)}) < len(given):
        raise InputError("Two details have the same heading. Give each its own.")
    details = {heading: value for heading, value in values.items() if value}
    if len(details) > MOST_COLUMNS or sum(map(len, details.values())) > MOST_CHARACTERS:
        raise InputError(
            f"A class can have {MOST_COLUMNS} details, of {MOST_CHARACTERS:,} characters in all. "
            "Leave some out."
        )
    return details


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"Details are text, and {text!r} is not. Put it in quotes.")
    if found := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]", text):
        raise InputError(f"{text[:40]!r} holds the control character {found[0]!r}. Remove it.")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))
