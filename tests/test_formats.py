"""Every released format opens whole."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import StoreError
from edge_fewshot.gallery.records import NONE_OF_MINE
from edge_fewshot.store import visit_pictures, visits
from edge_fewshot.store.blobs import to_blob
from edge_fewshot.store.merged import Merged
from edge_fewshot.store.migrations import FORMAT
from edge_fewshot.store.prototypes import regroup
from support import MILK, MUG, TEA, cli, delete_snaps, labels_in, released_store


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_opens_whole_and_is_migrated(tmp_path, photos, version):
    """The dumps have no vectors: they are made again from the pictures."""
    path = released_store(tmp_path / "old.db", version)
    with Recognizer.open(path) as recognizer:
        recognizer.enrol(TEA, photos / TEA / "0.jpg")
        assert recognizer.classify(photos / TEA / "0.jpg")[0].label == TEA
        recognizer.forget(TEA)
    Recognizer.open(tmp_path / "new.db").close()
    assert layout(path) == layout(tmp_path / "new.db")
    with Recognizer.open(path) as recognizer:
        assert [(known.label, known.snaps) for known in recognizer.classes()] == [
            (MUG, 1),
            (MILK, 1),
        ]
        assert recognizer.classify(photos / MILK / "0.jpg")[0].label == MILK
        (visit,) = visits.listed(recognizer.store)
        if version > 4:
            assert visit_pictures.picture(recognizer.store, visit.visit).decode().pixels.size
        later = visit.camera, visit.direction, recognizer.store.get(MUG).details.get("SKU")
        assert (visit.label, *later) == (
            MUG,
            *(["till", "left", "00731"] if version > 4 else [None] * 3),
        )


def layout(path):
    with closing(sqlite3.connect(path)) as db:
        tables = [*db.execute("SELECT name, tbl_name FROM sqlite_master ORDER BY name")]
        parts = ("table_info", "foreign_key_list")
        return db.execute("PRAGMA user_version").fetchone()[0], [
            (name, [[*db.execute(f"PRAGMA {part}({table})")] for part in parts])
            for name, table in tables
        ]


def test_an_old_backup_is_merged_and_left_as_it_is(tmp_path):
    old = released_store(tmp_path / "old.db", 1)
    before = old.read_bytes()
    cli("merge", old, "--store", tmp_path / "new.db")
    assert labels_in(tmp_path / "new.db") == [MUG, MILK]
    assert old.read_bytes() == before


def used_store(path, version):
    """With the parts of formats 1 to 3 that the dumps leave empty."""
    with closing(sqlite3.connect(released_store(path, version))) as db, db:
        mug, snap = db.execute(
            "SELECT class, snaps.id FROM snaps JOIN classes ON classes.id = class WHERE label=?",
            (MUG,),
        ).fetchone()
        db.execute("UPDATE classes SET expires=4e9, words='a mug' WHERE id=?", (mug,))
        db.execute("INSERT INTO aliases VALUES ('an alias', ?)", (mug,))
        db.execute("INSERT INTO twins VALUES ('a twin', ?)", (snap,))
        db.execute("INSERT INTO classes VALUES ('none', '', '', NULL, NULL, 5.5, 5.5, 5.5)")
        db.execute("INSERT INTO snaps VALUES ('refused', 'none', 'a digest', 1, 6)")
        for table, columns in (("pictures", "jpeg"), ("vectors", "views")):
            copied = f"SELECT 'refused', {columns} FROM {table} WHERE snap=?"
            db.execute(f"INSERT INTO {table} (snap, {columns}) {copied}", (snap,))
    return path


@pytest.mark.parametrize("version", [1, 2, 3])
def test_expiries_words_joins_and_refusals_come_through(tmp_path, version):
    old = used_store(tmp_path / "old.db", version)
    with Recognizer.open(used_store(tmp_path / "store.db", version)) as recognizer:
        store, (mug, _) = recognizer.store, recognizer.classes()
        assert (mug.snaps, mug.words, mug.expires.timestamp()) == (1, "a mug", 4e9)
        assert store.by_id("an alias") == mug
        assert store.snap_ids(NONE_OF_MINE) == ["refused"]
        assert recognizer.merge(old) == Merged()
        delete_snaps(recognizer, store.snap_ids(mug.id))
        recognizer.merge(old)
        assert store.get(MUG).snaps == 0
        recognizer.forget(MUG)
        assert recognizer.merge(old).forgotten == 1
        assert [known.label for known in recognizer.classes()] == [MILK]
        with store.reading() as db:
            assert not db.execute("PRAGMA foreign_key_check").fetchall()
    assert b"a mug" not in store.path.read_bytes()


def test_an_older_store_that_cannot_be_written_is_read(tmp_path, monkeypatch):
    old = released_store(tmp_path / "old.db", 2)
    before = old.read_bytes()
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anything
    with Recognizer.open(old) as recognizer:
        assert [known.label for known in recognizer.classes()] == [MUG, MILK]
        with pytest.raises(StoreError, match="right to write"):
            recognizer.forget(MUG)
    assert old.read_bytes() == before


@pytest.fixture
def older_views(shop):
    """As earlier releases embedded snaps: twelve views each, and one row for a prototype."""
    with Recognizer.open(shop) as recognizer, recognizer.store.writing() as db:
        store = recognizer.store
        for snap in store.snap_ids():
            twelve = to_blob(store.views(snap)[:12])
            db.execute("UPDATE vectors SET views=? WHERE snap=?", (twelve, snap))
        store.set("identity", store.setting("identity").split(".")[0] + ".1")
        for known in store.classes():
            regroup(store, known.id)
        store.vectors_changed()
    return shop


def test_older_views_are_used_as_they_are_where_nothing_can_be_written(older_views, photos):
    with Recognizer.open(older_views) as recognizer:
        recognizer.store.detach()
        assert recognizer.classify(photos / MUG / "5.jpg")[0].label == MUG


def test_older_views_are_renewed_despite_a_damaged_picture_and_a_restore(older_views, photos):
    with closing(sqlite3.connect(older_views)) as db, db:
        db.execute("UPDATE pictures SET jpeg=x'00' WHERE rowid=1")
    backup = shutil.copy(older_views, older_views.with_name("backup.db"))
    with Recognizer.open(older_views) as recognizer:
        for _ in range(2):
            recognizer.enrol(MUG, photos / MUG / "4.jpg")
            assert recognizer.classify(photos / MUG / "5.jpg")[0].label == MUG
            recognizer.restore(backup)


def test_what_an_older_release_forgot_stays_forgotten(tmp_path):
    """It noted the ids that the class had elsewhere, but not those of its snaps."""
    there, here = (released_store(tmp_path / f"{name}.db", 2) for name in "ab")
    with closing(sqlite3.connect(here)) as db, db:
        db.execute("PRAGMA foreign_keys=ON")
        db.execute("INSERT INTO erased SELECT id FROM classes WHERE label=?", (MUG,))
        db.execute("DELETE FROM classes WHERE label=?", (MUG,))
    assert "forgotten here" in cli("merge", there, "--store", here).stderr
    assert f"'{MUG}', which was forgotten or expired" in cli("merge", here, "--store", there).stdout
    assert labels_in(here) == labels_in(there) == [MILK]
