"""The store keeps what it acknowledged, erases for good, and leaves other files alone."""

import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import ModelError, StoreError
from edge_fewshot.gallery.records import NONE_OF_MINE
from edge_fewshot.store import clock, visits
from edge_fewshot.store.migrations import FORMAT
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    add,
    cli,
    delete_snaps,
    labels_in,
    made_up_snap,
    released_store,
)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_its_owner_can_read_it(tmp_path):
    with Recognizer.open(tmp_path / "new" / "a.db") as recognizer:
        recognizer.backup(tmp_path / "b.db")
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*.db")} == {0o600}


def foreign_database(path):
    db = sqlite3.connect(path.with_name("other.db"))
    db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
    for suffix in ("", "-wal"):
        shutil.copy(f"{path.with_name('other.db')}{suffix}", f"{path}{suffix}")
    db.close()


def newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version=99")


def overwritten(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 20_000] = bytes(20_000)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("my shopping list\n" * 50), "not an edge-fewshot store"),
        (lambda path: path.write_text("x"), "not an edge-fewshot store"),
        (foreign_database, "not an edge-fewshot store"),
        (newer, "newer"),
        (overwritten, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
    ],
)
def test_other_files_are_refused_untouched(shop, photos, spoil, cause):
    spoil(shop)
    before = files_in(shop.parent)
    assert cause in cli("enrol", "x", photos / JUICE, "--store", shop, code=1).stderr
    assert files_in(shop.parent) == before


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


def test_a_full_disk_loses_nothing(shop, photos):
    with closing(sqlite3.connect(shop)) as db:
        db.executescript("DELETE FROM fit; VACUUM")  # so that no free pages are left to use

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (shop.stat().st_size + 50_000,) * 2)

    done = cli("enrol", JUICE, photos / JUICE, "--store", shop, code=1, preexec_fn=limit)
    assert "Nothing was changed" in done.stderr
    assert labels_in(shop) == [MUG, MILK, TEA]
    assert MUG in cli("classify", photos / MUG / "5.jpg", "--store", shop, preexec_fn=limit).stdout


def endured(script, *arguments):
    path = Path(__file__).parents[1] / "benchmarks" / script
    done = subprocess.run([sys.executable, path, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_kills_at_random_moments():
    assert "25 kills" in endured("kills.py", "--kills", "25")


def test_a_disk_that_fills_at_random_moments():
    if subprocess.run("unshare -rm mount -t tmpfs none /tmp", shell=True).returncode:
        pytest.skip("this system lets no process mount a disk of its own")
    assert "20 changes" in endured("full_disk.py", "--changes", "20")


def test_another_process_is_noticed(recognizer, shop, photos):
    juice = photos / JUICE / "5.jpg"
    assert recognizer.classify(juice)[0].label is None
    recognizer.backup(shop.with_name("before.db"))
    cli("enrol", JUICE, photos / JUICE, "--store", shop)
    assert recognizer.classify(juice)[0].label == JUICE
    shop.with_name("before.db").replace(shop)
    assert recognizer.classify(juice)[0].label is None


def test_an_enrolment_expires_while_the_device_is_off(shop, monkeypatch):
    with Recognizer.open(shop) as recognizer:
        recognizer.expire(MUG, datetime.now(UTC) + timedelta(hours=8))
    start = time.time()
    for hours, kept in ((7, True), (-50_000, True), (9, False), (0, False)):
        monkeypatch.setattr(time, "time", lambda hours=hours: start + 3600 * hours)
        Recognizer.open(shop).close()
        assert (MUG.encode() in shop.read_bytes()) == kept


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("jump_h", [14, -14, 500_000])
def test_a_span_outlasts_the_clocks_jump_at_boot(shop, tmp_path, monkeypatch, jump_h, restarted):
    def set_clock(hours):
        monkeypatch.setattr(time, "time", lambda: real() + 3600 * hours)

    real, timesync = time.time, tmp_path / "timesync"
    timesync.mkdir()
    monkeypatch.setattr(clock, "TIMESYNC", timesync)
    set_clock(-jump_h + 1e-3)
    with Recognizer.open(shop) as recognizer:
        recognizer.expire(MUG, timedelta(hours=8))
        recognizer.expire(TEA, timedelta(hours=8))
        recognizer.expire(TEA, date := datetime(2999, 1, 1, tzinfo=UTC))
        set_clock(0)
        (timesync / "synchronized").touch()
        if not restarted:
            recognizer.cache.refresh()
    with Recognizer.open(shop) as recognizer:
        mug, _, tea = recognizer.classes()
        assert mug.expires.timestamp() == pytest.approx(real() + 8 * 3600, abs=60)
        assert tea.expires == date
        set_clock(9)  # once the clock is right, it is believed
        assert [known.label for known in recognizer.classes()] == [MILK, TEA]


def test_a_span_from_an_earlier_boot_goes_by_the_clock(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    with Recognizer.open(shop) as recognizer:
        recognizer.expire(MUG, timedelta(hours=8))
    (tmp_path / "boot").write_text("another")
    monkeypatch.setattr(clock, "_BOOT_ID", tmp_path / "boot")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 9 * 3600)
    with Recognizer.open(shop) as recognizer:
        assert [known.label for known in recognizer.classes()] == [MILK, TEA]


def test_a_later_stranger_does_not_keep_an_earlier_one_longer(recognizer, photos, monkeypatch):
    start = time.time()
    for hours in (0, 7):
        monkeypatch.setattr(time, "time", lambda hours=hours: start + 3600 * hours)
        recognizer.correct(photos / JUICE / f"{hours % 5}.jpg", None, expires=timedelta(hours=8))
    assert len(recognizer.store.snap_ids(NONE_OF_MINE)) == 2
    monkeypatch.setattr(time, "time", lambda: start + 3600 * 9)
    recognizer.cache.refresh()
    assert not recognizer.store.snap_ids(NONE_OF_MINE)


@pytest.mark.parametrize("never", [datetime.max, datetime.max.replace(tzinfo=UTC), timedelta.max])
def test_the_furthest_expiry_can_be_listed(recognizer, shop, never):
    recognizer.expire(MUG, never)
    with recognizer.store.writing() as db:  # as 0.1.0 stored it
        db.execute("UPDATE listed SET expires=253402300800 WHERE label=?", (TEA,))
    assert cli("list", "--store", shop).stdout.count("until 999") == 2


def test_a_clock_that_is_behind_keeps_the_order(recognizer, photos, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    recognizer.enrol(JUICE, photos / JUICE / "0.jpg")
    assert [known.label for known in recognizer.classes()] == [MUG, MILK, TEA, JUICE]


def test_vectors_of_two_models_never_meet(recognizer, shop):
    with (
        pytest.raises(ModelError, match="switch"),
        Recognizer.open(shop, model="mobilenetv3") as other,
    ):
        other.cache.refresh()
    with pytest.raises(StoreError, match="another model"):
        recognizer.store.check_identity("made up")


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
        assert [visit.label for visit in visits.listed(recognizer.store)] == [MUG]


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


def test_what_has_expired_is_neither_added_to_nor_backed_up(
    recognizer, photos, tmp_path, monkeypatch
):
    for label in (MUG, TEA):
        recognizer.expire(label, datetime.now(UTC) + timedelta(hours=1 + 2 * (label == TEA)))
    start = time.time()
    monkeypatch.setattr(time, "time", lambda: start + 2 * 3600)
    recognizer.enrol(MUG, photos / MUG / "5.jpg")
    monkeypatch.setattr(time, "time", lambda: start + 4 * 3600)
    recognizer.backup(tmp_path / "copy.db")
    assert TEA.encode() not in (tmp_path / "copy.db").read_bytes()
    assert [(known.label, known.snaps) for known in recognizer.classes()] == [(MILK, 4), (MUG, 1)]


def test_a_retention_period_stays_until_it_is_changed(recognizer):
    visits.set_retention(recognizer.store, timedelta(days=365))
    visits.begin(recognizer.store, "old", MUG, 0.8, time.time() - 100 * 86_400)
    for keep, kept in ((None, 1), (timedelta(days=99), 0)):
        visits.set_retention(recognizer.store, keep)
        recognizer.cache.refresh()
        assert len([*visits.listed(recognizer.store)]) == kept
