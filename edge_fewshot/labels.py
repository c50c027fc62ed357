"""What a class may be called, when two names are the same, and how things are counted."""

import re
import unicodedata
from functools import lru_cache

from .errors import InputError

LONGEST_LABEL = 120
NONE_LABEL = "none of mine"
"""What people call the negative examples, which have no label."""

# Pasted text often starts or ends with a byte-order mark, a zero-width space or a direction mark.
_INVISIBLE = " \ufeff\u200b\u200e\u200f\u2060"
_DIRECTION_OVERRIDES = "\u202d\u202e"
# Unicode does not take these apart into a letter and its accent.
_STROKED = str.maketrans("øłđı", "oldi", _INVISIBLE[1:])


def clean_label(text: str) -> str:
    """The label as it is stored and shown: composed, with single inner spaces only."""
    label = " ".join(unicodedata.normalize("NFC", text).split()).strip(_INVISIBLE)
    if not label:
        raise InputError("A name cannot be empty. Type at least one character.")
    if len(label) > LONGEST_LABEL:
        raise InputError(
            f"A name can have {LONGEST_LABEL} characters, and this has {len(label)}. Shorten it."
        )
    for character in label:
        if unicodedata.category(character) in ("Cc", "Cs") or character in _DIRECTION_OVERRIDES:
            raise InputError(
                f"The name {label!r} holds {character!r}, a control character or a byte that "
                "is not UTF-8 text. Type the name again without it."
            )
    return label


def label_key(text: str) -> str:
    """Equal for labels that differ only in case, spacing or Unicode form."""
    folded = unicodedata.normalize("NFKC", clean_label(text)).casefold()
    return unicodedata.normalize("NFKC", folded)


@lru_cache(30_000)
def folded(text: str) -> str:
    """For searching: also without accents, and with spaces for hyphens."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(re.sub("[-_\u2010-\u2015]", " ", bare.translate(_STROKED)).split())


def check_not_reserved(key: str) -> None:
    if key == NONE_LABEL:
        raise InputError(
            f"'{NONE_LABEL}' cannot be a class's name. Choose another; or, for pictures that are "
            "to get no name, correct them to that."
        )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def unless_none(label: str | None) -> str | None:
    """The label, or None if it is the word for "none of mine"."""
    return None if label is None or label_key(label) == NONE_LABEL else label


def numbered(number: int, faces: bool) -> str:
    """The name that a class gets when none is given."""
    return f"{'person' if faces else 'item'} {number}"


def is_numbered(key: str) -> bool:
    return bool(re.fullmatch("(person|item) [0-9]+", key))
