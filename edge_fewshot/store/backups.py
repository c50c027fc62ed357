"""Backing a store up without ever losing what the target holds, and going back to a backup."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..errors import DamagedStoreError, StoreError
from ..gallery.records import ClassInfo
from ..labels import counted
from ..times import expiry_text
from . import facts as tables
from . import visits
from .changes import record
from .editing import editing, erase_expired
from .rules import combined
from .store import Store


@dataclass(frozen=True)
class Restored:
    notes: tuple[str, ...] = ()
    """Sentences that name each class that goes, comes back, loses snaps or gets another expiry."""


def back_up(store: Store, target: Path) -> None:
    if target.is_file() and target.stat().st_size:
        if target.samefile(store.path):
            raise StoreError(f"{target} is the store itself. Choose another file.")
        with closing(Store(target, create=False, upgrade=False)) as other:
            # Before format 4, nothing told a backup from a store.
            if not (other.left_alone and _covers(store, other)):
                raise StoreError(
                    f"{target} is no older backup of {store.path}, and was left as it is. Choose "
                    f"another file. To back up {target.name} itself, give it as --store."
                )
    store.copy_to(target)
    if store.left_alone:
        with closing(Store(target, create=False)) as copy, editing(copy, "expired", "clock"):
            pass  # every edit first erases what has expired


def _covers(store: Store, other: Store) -> bool:
    """Whether the first has, or has erased, all that the other holds."""
    with store.reading() as db, other.reading() as other_db:
        ours, theirs = tables.read_all(db), tables.read_all(other_db)
    both, digests = combined(ours, theirs), {snap.digest or "" for snap in ours.snaps.values()}
    gone = {i for i, known in ours.classes.items() if known.label.value is None} | {*ours.erased}
    return (
        both.erased == ours.erased
        and all(
            {snap.id, snap.class_id} & gone or snap.digest in digests
            for snap in theirs.snaps.values()
            if snap.id not in ours.snaps
        )
        and all(
            both.classes[i][2:] == known[2:] for i, known in ours.classes.items() if i not in gone
        )
        and visits.covers(store, other, gone)
    )


def restore(
    path: Path, backup: Path, cause: str, confirm: Callable[[Restored], None] = lambda _: None
) -> Restored:
    """Make the store at `path`, even one that is damaged or in use, what the backup is.

    `confirm` may raise an error, and then nothing is changed.
    """
    with closing(Store(backup, create=False, upgrade=False)) as source:
        source.check()
        if not source.setting("model"):
            raise StoreError(f"{backup} is empty. Nothing was changed; name another backup.")
        if path.exists() and path.samefile(backup):
            raise StoreError(f"{backup} is the store itself. Name a backup of it.")
        try:
            with closing(Store(path, create=False, upgrade=False)) as store:
                had, swapped = store.classes(), store.is_backup
        except DamagedStoreError:
            had = None
        except StoreError as error:
            if path.exists():
                raise StoreError(f"{error} Or move it away, and restore again.") from error
            had = None
        if had is not None and swapped and not source.is_backup:
            raise StoreError(
                f"{path} is a backup, and was left as it is. To restore it, swap the two files."
            )
        done = Restored((*_differences(had or [], source.classes()),))
        confirm(done)
        if had is None:
            source.copy_to(path)
        with closing(Store(path, create=False)) as store:
            if had is not None:
                store.overwrite_with(source)
            with store.writing():
                store.adopt()
                record(store, "restore", cause)
            store.finish_erasing()
            erase_expired(store)
    return done


def _differences(now: Sequence[ClassInfo], then: Sequence[ClassInfo]) -> Iterator[str]:
    current, backed_up = ({known.label: known for known in listed} for listed in (now, then))
    for how, labels in (
        ("Dropped", current.keys() - backed_up),
        ("Brought back", backed_up.keys() - current),
    ):
        if labels:
            yield f"{how}: {', '.join(map(repr, sorted(labels)))}."
    for label, old in backed_up.items():
        known = current.get(label)
        if known and known.snaps > old.snaps:
            yield f"'{label}' loses {counted(known.snaps - old.snaps, 'snap')}."
        if old.expires != (known.expires if known else None):
            yield expiry_text(label, old.expires)
