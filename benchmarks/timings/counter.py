"""The catalogue and the history as they grow, and photos of a plain surface."""

import time
from functools import partial

import cv2
import numpy as np
import openpyxl

from edge_fewshot import Recognizer
from edge_fewshot.camera import demo
from rig import COMMAND, make_store, ms, once, quietly, seconds, service, table
from scoring.surfaces import lay, surface

_SIZES = {100: 1000, 5000: 100_000, 19_000: 1_000_000}
"""Visits, by rows."""


def by_rows(bench):
    columns = [_at(bench, rows, visits) for rows, visits in _SIZES.items()]
    heads = [f"{rows:,} rows, {visits:,} visits" for rows, visits in _SIZES.items()]
    lines = [(name, *(ms(column[name]) for column in columns)) for name in columns[0]]
    table("By the size of the catalogue and the history", ["", *heads], lines)


def _sheets(folder, count):
    """A CSV file, and a workbook in which every price is another."""
    rows = [("name", "SKU", "price"), *((f"product {n}", f"{n:06}", "1,90") for n in range(count))]
    text, book = folder / "products.csv", openpyxl.Workbook()
    text.write_text("\n".join(map(";".join, rows)), encoding="utf-8")
    for row in rows:
        book.active.append([cell.replace("1,90", "2,10") for cell in row])
    book.save(folder / "products.xlsx")
    return text, folder / "products.xlsx"


def _at(bench, rows, visits):
    store, (text, book) = bench.folder / f"shop-{rows}.db", _sheets(bench.folder, rows)
    with make_store(store, 10, bench.threads) as ours:
        found = {"Library: import CSV": once(partial(ours.import_catalogue, text))}
        ids, now = [known.id for known in ours.classes()], time.time()
        with ours.store.writing() as db:
            seen = ((str(n), ids[n % len(ids)], now - n) for n in range(visits))
            columns = "id, class, arrived, similarity, camera, direction"
            query = f"INSERT INTO visits ({columns}) VALUES (?, ?, ?, 1, 'till', 'left')"
            db.executemany(query, seen)
    for name, arguments in {
        "import it again": ("import", text),
        "import XLSX, with new prices": ("import", book),
        "list --csv": ("list", "--csv"),
        "classify a photo": ("classify", bench.small),
        "history --totals": ("history", "--totals"),
    }.items():
        found[f"Command: {name}"] = once(partial(quietly, *COMMAND, *arguments, "--store", store))
    with service("--no-camera", *bench.options(store)) as (ask, _):
        upload, details = {"data": text.read_bytes()}, {"json": {"details": {"price": "3"}}}
        for name, (method, path, more) in {
            "import CSV, with new prices": ("POST", "catalogue", upload),
            "edit details": ("PATCH", "classes?label=product 7", details),
            "complete a name": ("GET", "names?text=prod 7", {}),
            "search the gallery": ("GET", "classes?search=prod 7&limit=24", {}),
            "a page of visits": ("GET", "visits?limit=50&seen=true", {}),
            "search all visits": ("GET", "visits?limit=50&search=product 77", {}),
            "totals of all visits": ("GET", "visits/totals", {}),
        }.items():
            found[f"HTTP: {name}"] = once(partial(ask, method, f"/api/{path}", **more))
    store.unlink()
    return found


def surfaces(bench):
    rng, things = np.random.default_rng(0), [*map(demo._product, range(3))]
    photos = [surface(rng)]
    for place, thing in enumerate(things):
        photos.append(lay(photos[-1], thing, np.array([140 + 260 * place, 300]), 220)[0])
    with Recognizer.open(bench.folder / "surfaces.db", threads=bench.threads) as ours:
        ours.enrol_all(
            {str(n): [lay(photos[0], t, (400, 300), 400)[0]] for n, t in enumerate(things)}
        )
        cases = {"No plain surface": cv2.resize(bench.frame, (800, 600))}
        cases |= {"One thing on a plain surface": photos[1], "Three things": photos[3]}
        times = {name: seconds(partial(ours.classify, photo), 60) for name, photo in cases.items()}
    rows = [(name, ms(t), f"{t / times['No plain surface']:.1f}×") for name, t in times.items()]
    table("An 800×600 photo to its answers", ["Photo", "Median", "Ratio"], rows)
