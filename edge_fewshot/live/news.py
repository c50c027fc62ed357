"""Passing events on: to what keeps count of every visit, and to what acts on them."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple, TypeVar

from ..tracking.events import Event
from .cooldown import Cooldown
from .pictures import BestPictures
from .totals import Tally

log = logging.getLogger(__name__)

T = TypeVar("T")

# An undo can take back the names that this many of the latest changes gave to visits.
_MOST_CORRECTIONS = 50


class _Correction(NamedTuple):
    before: Mapping[str, str | None]
    """Class ids by visit."""
    after: Mapping[str, str | None]


class News:
    """Listeners are called by the loop, and must not wait for anything. One that fails does not
    keep the news from the others.
    """

    def __init__(self, cooldown_s: float, pictures: BestPictures) -> None:
        self.tally, self._pictures = Tally(), pictures
        self.on_event: list[Callable[[Event], None]] = []
        self.on_visit: list[Callable[[Event], None]] = [self.tally.note, pictures.note]
        """These also hear what the cooldown leaves out, and of visits that are named afterwards."""
        self.failures: dict[type, BaseException] = {}
        """The first of each kind."""
        self.ending = False
        self._cooldown = Cooldown(cooldown_s)
        self._corrections: dict[str, _Correction] = {}
        self._undone: set[str] = set()
        self._earlier: dict[str, str | None] = {}

    def report(self, events: Iterable[Event]) -> None:
        for event in map(self._pictures.linked, events):
            self.tell(self.on_visit, event)
            if passed := self._cooldown.passed(event):
                self.tell(self.on_event, passed)

    def count(self, events: Iterable[Event]) -> None:
        """Of visits that nothing is to act on."""
        for event in events:
            self.tell(self.on_visit, event)

    def remember(self, visit: str) -> None:
        """Note a visit's name for an undo, before it is renamed ahead of its change."""
        self._earlier = {visit: self.tally.name_of(visit)}

    def correct(self, change_id: str, names: Mapping[str, str | None]) -> None:
        """That change said what these visits showed, which may be over."""
        before = {v: self._earlier.pop(v, self.tally.name_of(v)) for v in names}
        latest = [*self._corrections.items()][-_MOST_CORRECTIONS:]
        self._corrections = dict([*latest, (change_id, _Correction(before, names))])
        self._rename(names)

    def follow_undo(self, undone: Collection[str]) -> None:
        """`undone` has the ids of the changes that now stand undone."""
        now = self._corrections.keys() & undone
        for change_id in (now ^ self._undone) & self._corrections.keys():
            before, after = self._corrections[change_id]
            self._rename(before if change_id in now else after)
        self._undone = now

    def tell(self, listeners: Iterable[Callable[[T], None]], news: T) -> None:
        for listener in listeners:
            try:
                listener(news)
            except Exception as error:
                self.failed(error)

    def failed(self, error: BaseException) -> None:
        if self.failures.setdefault(type(error), error) is error and not self.ending:
            log.warning("Recognition goes on, but something else has failed: %s", error)

    def _rename(self, names: Mapping[str, str | None]) -> None:
        for visit, class_id in names.items():
            self.tell(self.on_visit, Event("identified", 0, class_id=class_id, visit=visit))
