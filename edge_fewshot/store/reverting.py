"""Taking a change back, with facts that say again what held before it."""

from ..errors import InputError
from . import facts as tables
from .changes import Change, Kind, apply
from .editing import stamp_after
from .rules import Facts, Stamped, State, T
from .store import Store


def revert(store: Store, change: Change, kind: Kind, cause: str) -> Change:
    """Exactly, or not at all. Reverting what this returns makes the change again."""
    before, after = change.before, change.after
    assert change.removed is not None
    with store.writing() as db:
        now = tables.read(db, after.classes)
        if _shown(now) != _shown(after):
            raise InputError("That class has been changed in another way since.")
        facts, erased = Facts(), tables.erasures(db, before.snaps)
        for old in before.classes.values():
            new = now.classes[old.id]
            facts.classes[old.id] = old._replace(
                label=_again(old.label, new.label),
                expires=_again(old.expires, new.expires),
                joined=_again(old.joined, new.joined),
            )
        for snap in before.snaps.values():
            if (current := now.snaps.get(snap.id)) is None or current[2:] != snap[2:]:
                stamps = (current or snap).changed, erased.get(snap.id, 0)
                facts.snaps[snap.id] = snap._replace(changed=stamp_after(*stamps))
        facts.erased = {
            i: stamp_after(s.changed) for i, s in now.snaps.items() if i not in before.snaps
        }
        reverted = apply(store, facts, change.removed.__getitem__, kind, cause)
        if _shown(reverted.after) != _shown(before):
            raise InputError("What it would bring back has expired, or has been forgotten.")
    return reverted


def _again(was: Stamped[T], now: Stamped[T]) -> Stamped[T]:
    return was if was.value == now.value else Stamped(stamp_after(was.at, now.at), was.value)


def _shown(state: State) -> object:
    """All that a user can tell, which stamps are not."""
    return state.listed, {
        (s.id, s.correction, state.homes[s.class_id]) for s in state.snaps.values()
    }
