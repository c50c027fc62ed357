"""The values that go into a store and come out of it."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from ..errors import StoreError
from ..images import Floats, Picture, decoded, shrunk, to_jpeg, to_png
from ..times import iso

NONE_OF_MINE = "none"
"""The id of the class that holds negative examples."""

SNAP_SIDE = 320
"""Enough for a zoomed view at the largest model's input size."""


@dataclass(frozen=True)
class ClassInfo:
    """An enrolled class."""

    id: str
    label: str
    snaps: int
    expires: datetime | None = None
    words: str | None = None

    def to_json(self) -> dict[str, object]:
        """`expires` and `words` only where they are set."""
        more = {"expires": self.expires and iso(self.expires), "words": self.words}
        return {"label": self.label, "snaps": self.snaps} | {k: v for k, v in more.items() if v}


@dataclass(frozen=True)
class StoredPicture:
    jpeg: bytes
    mask: bytes | None

    @classmethod
    def of(cls, picture: Picture) -> "StoredPicture":
        mask = None if picture.mask is None else to_png(shrunk(picture.mask, SNAP_SIDE))
        # A network enlarges a small picture, and with it any trace of compression.
        quality = 100 if len(picture.pixels) < 128 else 93
        return cls(to_jpeg(shrunk(picture.pixels, SNAP_SIDE), quality), mask)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.jpeg).hexdigest()[:32]

    def decode(self) -> Picture:
        pixels = decoded(self.jpeg)
        if pixels is None:
            raise StoreError("A picture in the store is damaged. Restore the store from a backup.")
        return Picture(pixels, decoded(self.mask) if self.mask else None)


@dataclass(frozen=True, eq=False)
class NewSnap:
    picture: StoredPicture
    views: Floats
    """(V, D)"""


Scene = Mapping[str, Floats]
"""The usual scene: vectors (N, D), by the identity of the network that made them."""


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


@dataclass
class Merged:
    """What a merge changed."""

    classes: int = 0
    snaps: int = 0
    updated: int = 0
    """Classes that were renamed, joined, or given other words or another expiry."""
    erased: int = 0
    """Classes and single snaps."""
    forgotten: int = field(default=0, compare=False)
    """The other store's classes that were not brought back, because they were forgotten here."""
