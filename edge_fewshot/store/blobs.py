"""Arrays, and lists of ids, as SQLite takes them."""

import io
import json
from collections.abc import Iterable

import numpy as np

from ..errors import StoreError
from ..images import Floats

AMONG = "IN (SELECT value FROM json_each(?))"
"""Tests against a `listing` of any length."""


def listing(ids: Iterable[str]) -> str:
    return json.dumps([*ids])


def to_blob(array: Floats) -> bytes:
    out = io.BytesIO()
    np.save(out, array.astype("<f2"))
    return out.getvalue()


def from_blob(blob: bytes) -> Floats:
    """float16, as stored."""
    try:
        array: Floats = np.load(io.BytesIO(blob))
    except (ValueError, EOFError) as error:
        raise StoreError("A vector in the store is damaged. Restore it from a backup.") from error
    return array
