"""What holds once facts from anywhere are put together. No SQL, and no clock.

An edit, an undo and a merge are all just facts. Each value has a stamp, and the later one wins, so
facts can come in any order and any number of times.

- A snap goes only if its own id is erased, or its class expires. So a forget takes what its user
  could see, and no more. But details alone do not keep a forgotten class.
- An expiry erases no id. Where a later expiry is known, the class lives on, and can come back.
- A join is a link. Joined classes have their latest label, and the longest of their expiries.
  "None of mine" holds unrelated strangers, so there each part keeps its own.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from ..labels import LONGEST_LABEL, folded, is_numbered, label_key

FOR_GOOD = math.inf
"""The stamp of an erasure that nothing can undo."""

TICK = 0.001
"""The least that one stamp is later than another."""

T = TypeVar("T")


class Stamped(NamedTuple, Generic[T]):
    at: float
    value: T | None


def latest(values: Iterable[Stamped[T]]) -> Stamped[T]:
    return max(values, key=lambda stamped: (stamped.at, repr(stamped.value)))


class ClassFact(NamedTuple):
    id: str
    created: float | None = None
    label: Stamped[str] = Stamped(0, None)
    expires: Stamped[float] = Stamped(0, None)
    joined: Stamped[str] = Stamped(0, None)


class SnapFact(NamedTuple):
    id: str
    changed: float
    correction: int
    class_id: str
    digest: str | None
    words: str | None
    taken: float
    early: int = 0
    details: str | None = None
    """JSON: a list of `Detail`."""


class Detail(NamedTuple):
    changed: float
    heading: str
    value: str
    """Empty once it has been removed."""


@dataclass
class Facts:
    classes: dict[str, ClassFact] = field(default_factory=dict)
    snaps: dict[str, SnapFact] = field(default_factory=dict)
    erased: dict[str, float] = field(default_factory=dict)
    """Stamps by the id of a snap or a class."""
    lapsed: set[float] = field(default_factory=set)
    """Expiries that have passed, whatever this device's clock says."""


class Listed(NamedTuple):
    """Joined classes that have snaps, as one."""

    id: str
    key: str
    label: str
    snaps: int
    expires: float | None
    words: str | None
    created: float
    details: str | None


@dataclass
class State(Facts):
    homes: dict[str, str] = field(default_factory=dict)
    """For each class, the one that it counts as."""
    listed: dict[str, Listed] = field(default_factory=dict)

    def snaps_by_home(self) -> dict[str, list[SnapFact]]:
        found = defaultdict(list)
        for snap in self.snaps.values():
            found[self.homes[snap.class_id]].append(snap)
        return found

    def members_by_home(self) -> dict[str, list[ClassFact]]:
        found = defaultdict(list)
        for known in self.classes.values():
            found[self.homes[known.id]].append(known)
        return found


Differ = Callable[[str, Collection[SnapFact], Collection[SnapFact]], bool]
"""Whether two classes that have come to share a label show different subjects."""


def combined(*all_facts: Facts) -> Facts:
    facts = Facts()
    for theirs in all_facts:
        for new in theirs.classes.values():
            old = facts.classes.get(new.id, new)
            facts.classes[new.id] = new if old == new else _both(old, new)
        for snap in theirs.snaps.values():
            if (rival := facts.snaps.setdefault(snap.id, snap)) != snap:
                facts.snaps[snap.id] = max(
                    snap, rival, key=lambda s: (s.changed, s.correction, repr(s))
                )
        for erased_id, stamp in theirs.erased.items():
            facts.erased[erased_id] = max(stamp, facts.erased.get(erased_id, stamp))
        facts.lapsed |= theirs.lapsed
    return facts


def _both(old: ClassFact, new: ClassFact) -> ClassFact:
    return ClassFact(
        new.id,
        min((c.created for c in (old, new) if c.created is not None), default=None),
        latest((old.label, new.label)),
        latest((old.expires, new.expires)),
        latest((old.joined, new.joined)),
    )


def settled(facts: Facts, now: float, differ: Differ) -> State:
    """The facts must hold every class that is joined to one of theirs, or shares its label."""
    snaps = {i: snap for i, snap in facts.snaps.items() if not _erased(snap, facts.erased)}
    state = State(dict(facts.classes), snaps, facts.erased)
    while _list(state, now, facts.lapsed) and _part_namesakes(state, differ):
        pass
    return state


def _erased(snap: SnapFact, erased: Mapping[str, float]) -> bool:
    # Before format 4, a forget erased its class for good, and did not note all of its snaps' ids.
    with_its_class = snap.early and erased.get(snap.class_id) == FOR_GOOD
    return bool(with_its_class) or snap.changed <= erased.get(snap.id, -math.inf)


def expiries(members: Collection[ClassFact]) -> dict[str, float | None]:
    """When each of some joined classes expires."""
    own = {member.id: member.expires.value for member in members}
    none_of_mine = latest(member.label for member in members).value == ""
    return own if none_of_mine else dict.fromkeys(own, _longest(own.values()))


def _longest(times: Iterable[float | None]) -> float | None:
    return max(times, key=lambda expires: math.inf if expires is None else expires)


def _list(state: State, now: float, lapsed: Collection[float]) -> bool:
    """Work out what is listed, and drop the labels and snaps of what is not."""
    state.homes = {class_id: _home(class_id, state.classes) for class_id in state.classes}
    state.listed, snaps = {}, state.snaps_by_home()
    for home, members in state.members_by_home().items():
        label = latest(member.label for member in members)
        until = expiries(members)
        taught = not all(snap.details for snap in snaps[home])
        for snap in snaps[home]:
            expiry = until[snap.class_id] or math.inf
            forgotten = not taught and snap.class_id in state.erased
            if label.value is None or forgotten or expiry <= now or expiry in lapsed:
                del state.snaps[snap.id]
        left = [snap for snap in snaps[home] if snap.id in state.snaps]
        if label.value is None or not left:
            nameless = Stamped[str](0, None)
            state.classes |= {m.id: m._replace(created=None, label=nameless) for m in members}
            continue
        state.classes |= {member.id: member._replace(label=label) for member in members}
        described = [(snap.changed, snap.words) for snap in left if snap.words]
        state.listed[home] = Listed(
            home,
            label.value and label_key(label.value),
            label.value,
            len({snap.digest for snap in left} - {None}),
            min(filter(None, (until[snap.class_id] for snap in left)), default=None),
            max(described)[1] if described else None,
            state.classes[home].created or min(member.created or math.inf for member in members),
            _details(left),
        )
    return bool(state.listed)


def stamped_details(snaps: Iterable[SnapFact]) -> dict[str, Detail]:
    """By folded heading. Two devices may each have changed some, and for each the later wins."""
    found: dict[str, Detail] = {}
    for _, text in sorted((snap.taken, snap.details) for snap in snaps if snap.details):
        for detail in map(Detail._make, json.loads(text)):
            key = folded(detail.heading)
            found[key] = max(detail, found.get(key, detail))
    return found


def _details(snaps: Collection[SnapFact]) -> str | None:
    if not any(snap.details for snap in snaps):
        return None
    shown = {d.heading: d.value for d in stamped_details(snaps).values() if d.value}
    return json.dumps(shown, ensure_ascii=False)


def _home(class_id: str, classes: Mapping[str, ClassFact]) -> str:
    """Two devices may have joined two classes in opposite directions, which makes a ring."""
    path = [class_id]
    while (joined := classes[path[-1]].joined.value) in classes:
        assert joined is not None
        if joined in path:
            return min(path[path.index(joined) :])
        path.append(joined)
    return path[-1]


def _part_namesakes(state: State, differ: Differ) -> bool:
    """Join each class to the oldest of its label, or else mark its label. Says if any was."""
    oldest: dict[str, Listed] = {}
    snaps = state.snaps_by_home()
    for listed in sorted(state.listed.values(), key=lambda row: (row.created, row.id)):
        if (first := oldest.setdefault(listed.key, listed)) is listed:
            continue
        known = state.classes[listed.id]
        # Every device has its own "person 1".
        if differ(first.label, snaps[first.id], snaps[listed.id]) or is_numbered(listed.key):
            mark = f" ({listed.id[:4]})"
            label = listed.label[: LONGEST_LABEL - len(mark)] + mark
            known = known._replace(label=Stamped(known.label.at + TICK, label))
        else:
            known = known._replace(joined=Stamped(known.joined.at + TICK, first.id))
        state.classes[listed.id] = known
    return len(oldest) < len(state.listed)
