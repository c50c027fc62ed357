"""Backing a store up without ever losing what the target holds."""

from contextlib import closing
from pathlib import Path

from ..errors import StoreError
from .store import Store

_KNOWN = (
    "SELECT id FROM snaps UNION SELECT digest FROM snaps UNION SELECT id FROM twins"
    " UNION SELECT id FROM erased"
)
_CLASSES = "SELECT id FROM classes UNION SELECT id FROM aliases UNION SELECT id FROM erased"


def back_up(store: Store, target: Path) -> None:
    if target.is_file() and target.stat().st_size:
        if target.samefile(store.path):
            raise StoreError(f"{target} is the store itself. Choose another file.")
        with closing(Store(target, create=False)) as other:
            if not _covers(store, other):
                raise StoreError(
                    f"{target} holds enrolments that {store.path} never had, and was left as it "
                    f"is. Choose another file. To back up {target.name} itself, give it as --store."
                )
    store.copy_to(target)


def _covers(store: Store, other: Store) -> bool:
    """Whether the first has, or has erased, all that the other holds: as with an older backup."""
    with store.reading() as db:
        known, classes = ({name for (name,) in db.execute(query)} for query in (_KNOWN, _CLASSES))
    with other.reading() as db:
        snaps = db.execute("SELECT id, digest, class FROM snaps").fetchall()
        worded = {name for (name,) in db.execute("SELECT id FROM classes WHERE words IS NOT NULL")}
    return worded <= classes and all(known.intersection(snap) for snap in snaps)
