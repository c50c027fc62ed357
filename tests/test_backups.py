"""A backup replaces only an older backup, is left as it is, and can be restored."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import timedelta

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import StoreError
from edge_fewshot.store import visits
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    add,
    at_a_terminal,
    cli,
    delete_snaps,
    labels_in,
    made_up_snap,
    overwritten,
    released_store,
)


def test_a_backup_overwrites_no_other_file(recognizer, tmp_path):
    (tmp_path / "notes.txt").write_text("keep me")
    for target in (tmp_path / "notes.txt", recognizer.store.path):
        with pytest.raises(StoreError, match="Choose another file"):
            recognizer.backup(target)
    assert (tmp_path / "notes.txt").read_text() == "keep me"


def test_a_backup_replaces_only_an_older_one(recognizer, photos, tmp_path):
    copy = tmp_path / "copy.db"
    recognizer.enrol("twin", photos / MUG / "0.jpg")
    for change in (
        lambda: recognizer.join("twin", MUG),
        lambda: delete_snaps(recognizer, recognizer.store.snap_ids()[:1]),
        lambda: recognizer.forget(MUG),
    ):
        recognizer.backup(copy)
        change()
    recognizer.backup(copy)
    with Recognizer.open(copy) as other:
        assert other.classes() == recognizer.classes()
        other.enrol(TEA, photos / TEA / "5.jpg")
    before = copy.read_bytes()
    with pytest.raises(StoreError, match="no older backup"):
        recognizer.backup(copy)
    assert copy.read_bytes() == before


@pytest.mark.slow
def test_damage_deep_in_a_large_store_is_never_backed_up(tmp_path):
    path, copy = tmp_path / "store.db", tmp_path / "copy.db"
    with Recognizer.open(path) as recognizer:
        recognizer.store.set("identity", "made up")
        snaps = [made_up_snap(number, width=200_000) for number in range(30)]
        add(recognizer.store, "large", snaps)
        recognizer.backup(copy)
    sound = copy.read_bytes()
    overwritten(path)
    assert "damaged" in cli("backup", copy, "--store", path, code=1).stderr
    assert "damaged" in cli("doctor", "--source", "demo", "--store", path, code=1).stdout
    assert copy.read_bytes() == sound


@pytest.mark.parametrize("since", ["nothing", "a visit", "a forget"])
def test_swapped_arguments_never_overwrite_the_store(recognizer, shop, tmp_path, since):
    recognizer.backup(monday := tmp_path / "monday.db")
    if since == "a visit":
        visits.begin(recognizer.store, "v", recognizer.store.get(MUG).id, 0.8, time.time())
    elif since == "a forget":
        recognizer.forget(MUG)
    before = shop.read_bytes(), monday.read_bytes()
    assert "left as it is" in cli("backup", shop, "--store", monday, code=1).stderr
    assert "swap" in cli("restore", shop, "--store", monday, code=1).stderr
    assert (shop.read_bytes(), monday.read_bytes()) == before


def test_another_devices_store_or_backup_is_not_replaced_after_a_merge(recognizer, tmp_path):
    with Recognizer.open(tmp_path / "door.db") as door:
        door.merge(recognizer.store.path)
        visits.begin(door.store, "v", door.store.get(MUG).id, 0.8, time.time())
        door.backup(tmp_path / "door-backup.db")
    recognizer.merge(tmp_path / "door.db")
    for name in ("door.db", "door-backup.db"):
        with pytest.raises(StoreError, match="no older backup"):
            recognizer.backup(tmp_path / name)


def test_a_nightly_backup_goes_on_whatever_has_been_erased(recognizer, tmp_path, later):
    visits.set_retention(recognizer.store, timedelta(days=1))
    recognizer.expire(TEA, timedelta(hours=1))
    for number, change in enumerate(
        (
            lambda: recognizer.forget(MUG),
            lambda: visits.clear(recognizer.store),
            lambda: later(2),
            lambda: later(48),
        )
    ):
        for label in (MUG, TEA, None):
            known = label and recognizer.store.find(label)
            if known or not label:
                visit, class_id = f"{number} {label}", known and known.id
                visits.begin(recognizer.store, visit, class_id, 0.8, time.time())
        recognizer.backup(tmp_path / "nightly.db")
        change()
    recognizer.backup(tmp_path / "nightly.db")
    assert labels_in(tmp_path / "nightly.db") == [MILK]


def test_an_older_releases_backup_is_replaced_but_not_its_store(tmp_path):
    store, backup, live = (released_store(tmp_path / f"{name}.db", 2) for name in "abc")
    cli("rename", MUG, "cup", "--store", store)
    cli("backup", backup, "--store", store)
    assert labels_in(backup) == ["cup", MILK]
    with closing(sqlite3.connect(live)) as db, db:
        db.execute("INSERT INTO erased VALUES ('someone who was forgotten there')")
    assert "no older backup" in cli("backup", live, "--store", store, code=1).stderr


def test_reading_a_backup_leaves_it_as_it_is(recognizer, photos, tmp_path, later):
    later(-2)
    recognizer.expire(MUG, timedelta(hours=1))
    recognizer.backup(new := tmp_path / "new.db")
    for backup in (new, released_store(tmp_path / "old.db", 1)):
        before = backup.read_bytes()
        for command in ("list", "history", "changes"):
            cli(command, "--store", backup)
        assert backup.read_bytes() == before
    before = new.read_bytes()
    assert MUG not in cli("classify", photos / MUG / "5.jpg", "--store", new).stdout.split(": ")[1]
    assert (labels_in(new), new.read_bytes()) == ([MILK, TEA], before)
    # In the store's own place it is the store, and what has expired is erased.
    new.replace(recognizer.store.path)
    cli("list", "--store", recognizer.store.path)
    assert MUG.encode() not in recognizer.store.path.read_bytes()


def crash_in_a_write(path):
    script = f"""
import os, sqlite3
db = sqlite3.connect({str(path)!r})
db.executescript("PRAGMA cache_size=1; BEGIN; UPDATE vectors SET views=zeroblob(90000);")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert os.path.getsize(f"{path}-journal")  # noqa: PTH202


def lose_after_a_crash(path):
    crash_in_a_write(path)
    path.unlink()


@pytest.mark.parametrize(
    "mishap", [lambda _: None, crash_in_a_write, overwritten, lose_after_a_crash]
)
def test_restore(shop, photos, tmp_path, mishap):
    with Recognizer.open(shop) as recognizer:
        recognizer.backup(monday := tmp_path / "monday.db")
        recognizer.enrol(JUICE, photos / JUICE)
        recognizer.forget(MUG)
    before = monday.read_bytes()
    mishap(shop)
    assert "Brought back: " in (said := cli("restore", monday, "--store", shop).stdout)
    assert MUG in said
    assert sorted(tmp_path.iterdir()) == [monday, shop]
    assert JUICE.encode() not in shop.read_bytes()
    with Recognizer.open(shop) as recognizer:
        recognizer.store.check()
        assert [known.label for known in recognizer.classes()] == [MUG, MILK, TEA]
        assert recognizer.classify(photos / MUG / "5.jpg")[0].label == MUG
    assert monday.read_bytes() == before


def test_a_running_program_follows_a_restore_of_any_format(recognizer, shop, photos, tmp_path):
    assert recognizer.classify(photos / TEA / "5.jpg")[0].label == TEA
    recognizer.backup(monday := tmp_path / "monday.db")
    recognizer.forget(TEA)
    cli("restore", monday, "--store", shop)
    assert recognizer.classify(photos / TEA / "5.jpg")[0].label == TEA
    assert (
        recognizer.restore(released_store(tmp_path / "old.db", 1)).notes[0] == f"Dropped: '{TEA}'."
    )
    assert [known.label for known in recognizer.classes()] == [MUG, MILK]


def test_a_bad_backup_or_a_no_restores_nothing(shop, tmp_path):
    spoilt, sound = (shutil.copy(shop, tmp_path / name) for name in ("spoilt.db", "sound.db"))
    overwritten(spoilt)
    (notes := tmp_path / "notes.txt").write_text("keep me")
    (empty := tmp_path / "empty.db").touch()
    before = shop.read_bytes()
    assert "is empty" in cli("restore", empty, "--store", shop, code=1).stderr
    assert not empty.stat().st_size
    for backup, cause in ((spoilt, "damaged"), (notes, "not an"), (tmp_path / "x", "no store")):
        assert cause in cli("restore", backup, "--store", shop, code=1).stderr
    assert "not an" in cli("restore", sound, "--store", notes, code=1).stderr
    asking = at_a_terminal("restore", sound, "--store", shop)
    asking.expect("Replace all")
    asking.sendline("")
    assert asking.wait() == 1
    assert (shop.read_bytes(), notes.read_text()) == (before, "keep me")


def test_a_restore_says_what_a_class_loses_and_it_can_be_undone_again(recognizer, photos, tmp_path):
    recognizer.expire(TEA, timedelta(hours=1))
    recognizer.backup(tmp_path / "monday.db")
    recognizer.enrol_all({TEA: photos / TEA}, expires="never")
    recognizer.forget(MUG)
    recognizer.cache.refresh()
    _, lost, expiry = recognizer.restore(tmp_path / "monday.db").notes
    assert (lost, f"'{TEA}' will be erased" in expiry) == (f"'{TEA}' loses 2 snaps.", True)
    recognizer.cache.refresh()
    assert not recognizer.cache.erased


def test_what_has_expired_in_an_older_store_is_not_backed_up(tmp_path):
    with closing(sqlite3.connect(old := released_store(tmp_path / "old.db", 2))) as db, db:
        db.execute("UPDATE classes SET expires=5 WHERE label=?", (MUG,))
    cli("backup", tmp_path / "copy.db", "--store", old)
    assert MUG.encode() not in (tmp_path / "copy.db").read_bytes()
