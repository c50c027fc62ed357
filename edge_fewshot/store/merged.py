"""What came of a merge, in counts and in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..labels import NONE_LABEL, counted
from ..times import expiry_text, moment
from .changes import Change
from .rules import FOR_GOOD, ClassFact, Listed, State


@dataclass(frozen=True)
class Merged:
    """What a merge changed."""

    classes: int = 0
    snaps: int = 0
    updated: int = 0
    """Classes that were renamed, joined, or given other words, details or another expiry."""
    erased: int = 0
    """Classes and single snaps."""
    forgotten: int = field(default=0, compare=False)
    """The other store's classes that were not brought back, because they were forgotten here."""
    notes: tuple[str, ...] = ()
    """Sentences that name each class that lost snaps, or got another label or expiry."""


def summary(change: Change, incoming: State) -> Merged:
    before, after = change.before, change.after
    known = {after.homes[class_id] for class_id in before.listed}
    kept = {i: after.listed[h] for i in before.listed if (h := after.homes[i]) in after.listed}
    new = {(after.homes[s.class_id], s.digest) for s in after.snaps.values() if s.digest}
    old = {(after.homes[after.snaps.get(i, s).class_id], s.digest) for i, s in before.snaps.items()}
    gone = [snap for snap in before.snaps.values() if snap.id not in after.snaps]
    classes_gone = {before.homes[snap.class_id] for snap in gone} - kept.keys()
    pictures_gone = {
        (after.homes[snap.class_id], snap.digest) for snap in gone if snap.digest
    } - new
    shown = [(before.listed[i], now) for i, now in kept.items()]
    return Merged(
        classes=sum(bool(row.label) for row in after.listed.values() if row.id not in known),
        snaps=len(new - old),
        updated=sum(
            (a.label, a.expires, a.words, a.details) != (b.label, b.expires, b.words, b.details)
            for a, b in shown
        ),
        erased=len(classes_gone) + sum(home in after.listed for home, _ in pictures_gone),
        forgotten=sum(
            i in before.erased and after.homes[i] not in after.listed for i in incoming.listed
        ),
        notes=(*_of_ours(before, after), *_of_theirs(before, after, incoming)),
    )


def _of_ours(before: State, after: State) -> Iterator[str]:
    had, has, members = before.snaps_by_home(), after.snaps_by_home(), after.members_by_home()
    for old in before.listed.values():
        home, name = after.homes[old.id], old.label or NONE_LABEL
        newly = (known.id for known in members[home] if known.id not in before.erased)
        marks = {after.erased[class_id] for class_id in newly if class_id in after.erased}
        gone = [snap for snap in had[old.id] if snap.id not in after.snaps]
        if new := after.listed.get(home):
            if lost := {snap.digest for snap in gone} - {None, *(s.digest for s in has[home])}:
                yield f"Erased {counted(len(lost), 'snap')} of '{name}', as the other store had."
            if gone and marks:
                yield f"'{name}' keeps " + _unseen(new, "the other store's")
            if new.label != old.label:
                yield f"'{name}' is now called '{new.label}'."
            if new.expires != old.expires and new.label:
                yield _expiry(new)
        elif gone:
            taken_back = any(snap.id in after.erased for snap in gone)
            why = "was forgotten" if marks else "was taken back" if taken_back else "expired"
            # Before format 4, the two were noted alike.
            why += " or expired" * (FOR_GOOD in marks)
            yield f"Erased '{name}', which {why} in the other store."


def _of_theirs(before: State, after: State, incoming: State) -> Iterator[str]:
    grown = {after.homes[snap.class_id] for i, snap in after.snaps.items() if i not in before.snaps}
    for theirs in incoming.listed.values():
        new = after.listed.get(after.homes[theirs.id])
        if not new or not new.label:
            continue
        if new.id in grown and theirs.id in before.erased and new.id not in before.listed:
            yield f"'{new.label}' is back, with " + _unseen(new, "this store's")
        if new.id not in before.listed and new.label == f"{theirs.label} ({new.id[:4]})":
            yield f"'{new.label}' had the name of a class here, and was kept apart from it."
        given = (
            before.classes.get(theirs.id, ClassFact("")).expires != after.classes[theirs.id].expires
        )
        if theirs.expires and (given or new.id in grown) and new.expires != theirs.expires:
            yield f"'{theirs.label}' had another expiry in the other store. {_expiry(new)}"


def _unseen(known: Listed, whose: str) -> str:
    snaps = counted(known.snaps, "snap")
    return f"{snaps} that {whose} forget did not cover. If those must go too, forget it here."


def _expiry(known: Listed) -> str:
    return expiry_text(known.label, moment(known.expires) if known.expires else None)
