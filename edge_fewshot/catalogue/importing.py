"""Bringing a store into line with a table of products."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..details import Details, clean_details, code_key
from ..enrolment.commands import ById, Teach
from ..enrolment.editor import Editor
from ..errors import InputError
from ..gallery.records import ClassInfo
from ..labels import counted, folded, label_key
from ..store.editing import editing
from ..store.store import MOST_CLASSES, Store
from .table import Product, Table


@dataclass
class Imported:
    """What came of an import. The lists of classes have their labels."""

    added: list[str] = field(default_factory=list)
    changed: dict[str, str] = field(default_factory=dict)
    """With what changed."""
    unchanged: int = 0
    waiting: int = 0
    """How many of the store's classes have no snaps yet."""
    skipped: list[str] = field(default_factory=list)
    """A sentence for each row that changed nothing, because something is wrong with it."""
    warnings: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return (
            f"Added {len(self.added)}, changed {len(self.changed)}, left {self.unchanged} "
            f"unchanged and skipped {len(self.skipped)}."
        )


def import_table(
    table: Table, folder: Path | None, store: Store, editor: Editor, cause: str
) -> Imported:
    """Paths of photos start from `folder`. Without one, no file is opened."""
    done, skipped = Imported(warnings=[*table.warnings]), dict(table.skipped)
    classes = store.classes()
    matched = _matched(table.products, classes)
    if len(classes) + len(table.products) - len(matched) > MOST_CLASSES:
        raise InputError(f"A store holds {MOST_CLASSES:,} classes. Import fewer rows.")
    to_teach: dict[int, Teach] = {}
    skipped |= _handed_on(table.products, matched)
    done.warnings += _shared_skus(table.products)
    for product in (product for product in table.products if product.row not in skipped):
        known = matched.get(product.row)
        try:
            _updated(known.details if known else {}, product.details)
            if product.photos and folder:
                paths = [path for cell in product.photos for path in _paths(cell, folder)]
                to_teach[product.row] = Teach(ById(known.id) if known else product.label, paths)
        except InputError as error:
            skipped[product.row] = str(error)
    if not folder and any(product.photos for product in table.products):
        done.warnings.append(
            "Its photos were left out. Only an import on the device itself can read those."
        )
    snaps: Counter[int] = Counter()
    taught = editor.enroller.teach([*to_teach.values()], cause, whole=True) if to_teach else []
    for row, enrolment in zip(to_teach, taught, strict=True):
        snaps[row] = len(enrolment.snap_ids)
        done.warnings += enrolment.warnings if enrolment.snap_ids else ()
        if not enrolment.saved:
            skipped[row] = enrolment.skipped[0]
    products = [product for product in table.products if product.row not in skipped]
    with editor.undo.lock:
        with editing(store, "import", cause) as edit:
            now = _matched(products, store.classes())
            for product in products:
                known = now.get(product.row)
                details = _updated(known.details if known else {}, product.details)
                what = [counted(snaps[product.row], "new snap")] * bool(snaps[product.row])
                if not known or details != known.details:
                    edit.detail(known.id if known else edit.new_class(product.label), details)
                    what += _differences(known.details if known else {}, details)
                if known and known.label != product.label:
                    edit.rename(known.id, product.label)
                    what.append(f"was '{known.label}'")
                if product.row not in matched:
                    done.added.append(product.label)
                elif what:
                    done.changed[product.label] = "; ".join(what)
        editor.undo.push("the import's names and details", edit.change)
    done.unchanged = len(products) - len(done.added) - len(done.changed)
    done.waiting = sum(known.waiting for known in store.classes())
    done.skipped = [f"Row {row}: {why}" for row, why in sorted(skipped.items())]
    return done


def _matched(products: Sequence[Product], classes: Sequence[ClassInfo]) -> dict[int, ClassInfo]:
    """By row. A product has its class's name or, if it has been renamed, its SKU."""
    left = {label_key(known.label): known for known in classes}
    matched = {p.row: known for p in products if (known := left.pop(label_key(p.label), None))}
    by_sku = {_sku(known.details): known for known in left.values()}
    rows = Counter(_sku(product.details) for product in products)
    held = Counter(_sku(known.details) for known in classes)
    for product in products:
        sku = _sku(product.details)
        if product.row not in matched and sku and sku in by_sku and rows[sku] == held[sku] == 1:
            matched[product.row] = by_sku[sku]
    return matched


def _handed_on(products: Sequence[Product], matched: dict[int, ClassInfo]) -> dict[int, str]:
    """Why, by row: those of a class whose name has gone to one product and its SKU to another."""
    new = {_sku(product.details): product for product in products if product.row not in matched}
    found = {}
    for product in products:
        known, sku = matched.get(product.row), _sku(product.details)
        had = _sku(known.details) if known and not known.waiting else ""
        if had and sku not in ("", had) and (heir := new.get(had)):
            found[product.row] = found[heir.row] = (
                f"The snaps of '{product.label}' could be of row {product.row}, by its name, or of "
                f"row {heir.row}, by its SKU. First import only the row that they show."
            )
    return found


def _shared_skus(products: Sequence[Product]) -> list[str]:
    counts = Counter(filter(None, (_sku(product.details) for product in products)))
    shared = ", ".join([sku for sku, count in counts.items() if count > 1][:10])
    if not shared:
        return []
    return [f"Several products share a SKU, so that a scan cannot pick one: {shared}."]


def _sku(details: Details) -> str:
    return code_key(next((v for heading, v in details.items() if folded(heading) == "sku"), ""))


def _updated(old: Details, new: Details) -> dict[str, str]:
    """Details that the table has no column for stay as they are."""
    spelt = {folded(heading): heading for heading in old}
    return clean_details({**old, **{spelt.get(folded(h), h): value for h, value in new.items()}})


def _differences(old: Details, new: Details) -> list[str]:
    return [
        f"{heading} {old.get(heading, '(none)')[:40]} → {new.get(heading, '(none)')[:40]}"
        for heading in {**old, **new}
        if old.get(heading) != new.get(heading)
    ]


def _paths(cell: str, folder: Path) -> list[Path]:
    """A cell names a photo, a folder or a video; or several, between semicolons or lines."""
    if re.match(r"https?://", cell, re.IGNORECASE):
        raise InputError(
            "Its photo is an address, and nothing is downloaded. Give a file's path; or head that "
            "column 'link', to keep it as a detail."
        )
    for names in ([cell], re.split(r"[;|\n]", cell), cell.split(",")):
        paths = [_path(name.strip(), folder) for name in names if name.strip()]
        if paths and all(map(os.path.exists, paths)):
            return paths
    raise InputError(f"There is no '{cell}' in {folder}. Check the path, or empty the cell.")


def _path(name: str, folder: Path) -> Path:
    """The sheet may have been written on Windows."""
    return folder / os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111
