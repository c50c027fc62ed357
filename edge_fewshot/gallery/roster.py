"""Every class by its id, its name and its codes, whether it has been taught or not."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from ..details import code_key, holds_codes
from ..errors import InputError
from ..labels import folded, label_key
from .records import ClassInfo


class Roster:
    """`joins` has, for each class that was joined to another, that one's id."""

    def __init__(
        self, classes: Sequence[ClassInfo] = (), joins: Mapping[str, str] | None = None
    ) -> None:
        self.classes, self._joins = classes, joins or {}
        self.taught = [known for known in classes if not known.waiting]
        self.waiting = [known for known in classes if known.waiting]
        self._by_id = {known.id: known for known in classes}

    def get(self, class_id: str | None) -> ClassInfo | None:
        return self._by_id.get(self._joins.get(class_id, class_id)) if class_id else None

    @cached_property
    def codes(self) -> dict[str, list[ClassInfo]]:
        """By `code_key`."""
        headings = {heading for known in self.classes for heading in known.details}
        coded, found = {*filter(holds_codes, headings)}, defaultdict(list)
        for known in self.classes:
            for key in {code_key(v) for heading, v in known.details.items() if heading in coded}:
                found[key].append(known)
        return dict(found)

    @cached_property
    def code_starts(self) -> set[str]:
        return {code[0] for code in self.codes}

    def with_code(self, text: str) -> ClassInfo | None:
        return _only(self.codes.get(code_key(text), []), text)

    def meant(self, text: str) -> ClassInfo | None:
        """The class with that name; or else with that code, or that name but for its accents."""
        alike = self._by_folded.get(folded(text), [])
        exact = [known for known in alike if label_key(known.label) == label_key(text)]
        return _only(exact, text) or self.with_code(text) or _only(alike, text)

    def search(self, text: str) -> list[ClassInfo]:
        """Those whose name holds each word, or with a code that starts so. The likeliest first."""
        typed, start = folded(text), code_key(text)
        if not typed:
            return []
        words = typed.split()
        ranks = {
            known.id: (name != typed, not name.startswith(typed), typed not in name, len(name))
            for name, classes in self._by_folded.items()
            if all(word in name.replace(" ", "") for word in words)
            for known in classes
        }
        for code, classes in self.codes.items():
            if code.startswith(start) or code.lstrip("0").startswith(start):
                rank = (code != start, code != start, code != start, 1000)
                ranks |= {known.id: min(rank, ranks.get(known.id, rank)) for known in classes}
        return [self._by_id[class_id] for class_id in sorted(ranks, key=ranks.__getitem__)]

    @cached_property
    def _by_folded(self) -> dict[str, list[ClassInfo]]:
        found = defaultdict(list)
        for known in self.classes:
            found[folded(known.label)].append(known)
        return dict(found)


def _only(classes: Iterable[ClassInfo], text: str) -> ClassInfo | None:
    first, second, *_ = [*classes, None, None]
    if first and second:
        raise InputError(
            f"'{text.strip()}' could be '{first.label}' or '{second.label}'. Type the whole name."
        )
    return first
