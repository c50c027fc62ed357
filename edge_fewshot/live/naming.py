"""The names that the keys offer, and what a typed one means."""

import difflib
import itertools
from dataclasses import replace

from ..enrolment.commands import Teach
from ..finders.base import Knowledge
from ..gallery.roster import Roster
from ..labels import NONE_LABEL, label_key, numbered, unless_none

# A name is a likely typo of one with which it shares this much.
_ALIKE = 0.65
MOST_COMPLETIONS = 5


def free_name(known: Knowledge) -> str:
    taken = {label_key(each.label) for each in known.gallery.roster.classes}
    first = len(known.gallery.listed) + 1
    names = (numbered(number, known.pipeline.faces) for number in itertools.count(first))
    return next(name for name in names if name not in taken)


def misspelt(label: str, known: Knowledge) -> str | None:
    """The label of which this looks like a typo."""
    labels = {label_key(each.label): each.label for each in known.gallery.roster.classes}
    labels[NONE_LABEL], key = NONE_LABEL, label_key(label)
    close = [] if key in labels else difflib.get_close_matches(key, labels, 1, _ALIKE)
    return labels[close[0]] if close else None


def labelled(command: Teach, label: str, default: bool) -> Teach:
    target = unless_none(label)
    return replace(command, target=target, numbered=default)


class Completions:
    """The names that go with what has been typed so far. Tab goes through them."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._typed = self._chosen = ""

    def follow(self, text: str, roster: Roster) -> None:
        if text != self._typed and not (text and text == self._chosen):
            self.names = [known.label for known in roster.search(text)[:MOST_COMPLETIONS]]
            self._typed, self._chosen = text, ""

    @property
    def text(self) -> str:
        shown = (f"[{name}]" if name == self._chosen else name for name in self.names)
        return f"Tab completes:  {' · '.join(shown)}" if self.names else ""

    def step(self, by: int) -> str:
        """The text that the field is to have."""
        order = [*self.names, ""]
        self._chosen = order[(order.index(self._chosen) + by) % len(order)]
        return self._chosen or self._typed
