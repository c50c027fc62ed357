"""The values that a gallery and its store share."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ..details import Details
from ..errors import StoreError
from ..images import Floats, Picture, decoded, shrunk, to_jpeg, to_png
from ..times import iso

NONE_OF_MINE = "none"
"""The id that a gallery gives the negative examples."""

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
    details: Details = field(default_factory=dict, hash=False)
    """Its other columns in the catalogue, such as its SKU and price."""

    @property
    def waiting(self) -> bool:
        """Whether it is only in the catalogue, and has yet to be taught."""
        return not (self.snaps or self.words)

    def to_json(self) -> dict[str, object]:
        """`expires`, `words` and `details` only where they are set."""
        more: dict[str, object] = {
            "expires": self.expires and iso(self.expires),
            "words": self.words,
        }
        more["details"] = dict(self.details)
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


@dataclass(frozen=True)
class Candidate:
    """A class that a subject could well be."""

    label: str
    class_id: str
    similarity: float
