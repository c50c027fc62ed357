"""The names that the keys offer, and what a typed one means."""

import difflib
import itertools
from dataclasses import replace

from ..enrolment.commands import Teach
from ..finders.base import Knowledge
from ..labels import NONE_LABEL, label_key, numbered

# A name is a likely typo of one with which it shares this much.
_ALIKE = 0.65


def free_name(known: Knowledge) -> str:
    taken = {label_key(each.label) for each in known.gallery.listed}
    names = (numbered(number, known.pipeline.faces) for number in itertools.count(len(taken) + 1))
    return next(name for name in names if name not in taken)


def misspelt(label: str, known: Knowledge) -> str | None:
    """The label of which this looks like a typo."""
    labels = {label_key(each.label): each.label for each in known.gallery.listed}
    labels[NONE_LABEL], key = NONE_LABEL, label_key(label)
    close = [] if key in labels else difflib.get_close_matches(key, labels, 1, _ALIKE)
    return labels[close[0]] if close else None


def labelled(command: Teach, label: str, default: bool) -> Teach:
    target = None if label_key(label) == NONE_LABEL else label
    return replace(command, target=target, numbered=default)
