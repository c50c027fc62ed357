"""The few things that can be done to a store's classes, from whichever interface."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..details import Details
from ..errors import NotFoundError
from ..gallery.records import ClassInfo
from ..store.store import Store
from ..times import When
from .sources import Source

Sources = Source | Iterable[Source]
Expiry = When | Literal["never"]


@dataclass(frozen=True)
class ById:
    """A class that was picked a while ago, and may have been renamed or forgotten since."""

    id: str


Target = str | ById
"""A label, or an id."""


def resolve(store: Store, target: Target) -> ClassInfo:
    if isinstance(target, str):
        return store.get(target)
    if (known := store.by_id(target.id)) and known.label:
        return known
    raise NotFoundError("That class has been erased meanwhile. Nothing was changed.")


@dataclass(frozen=True, eq=False)
class Teach:
    target: Target | None
    """None for "none of mine"."""
    sources: Sources = ()
    mistaken: bool = False
    """The pictures got a wrong answer, or none."""
    picked: bool = False
    """The class was picked from those offered for the pictures. It keeps only its latest picks."""
    words: str | None = None
    expires: Expiry | None = None
    lifetime: When | None = None
    """The expiry of a new class, which also renews that of a returning one."""
    create: bool = True
    numbered: bool = False
    """The label is only a default, and the next free number stands in if it is taken."""
    same_person: bool = False
    """A user has said so, whatever the faces say."""
    cancelled: threading.Event | None = None


@dataclass(frozen=True)
class Amend:
    target: Target
    label: str | None = None
    expires: Expiry | None = None
    details: Details | None = None
    """In place of all that it had."""


@dataclass(frozen=True)
class Join:
    absorbed: Target
    into: Target


@dataclass(frozen=True)
class Forget:
    target: Target | None
    """None for the "none of mine" pictures and the usual scene."""


@dataclass(frozen=True)
class DeleteSnap:
    snap_id: str


@dataclass(frozen=True)
class Undo:
    redo: bool = False


Command = Teach | Amend | Join | Forget | DeleteSnap | Undo
