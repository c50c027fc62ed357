"""The store keeps what it acknowledged, erases for good, and leaves other files alone."""

import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import time
from contextlib import closing
from datetime import timedelta

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import ModelError, StoreError
from edge_fewshot.store import visits
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    cli,
    endured,
    labels_in,
    overwritten,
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


def test_kills_at_random_moments():
    assert "12 kills" in endured("kills.py", "--kills", "12")


def test_a_disk_that_fills_at_random_moments():
    if subprocess.run("unshare -rm mount -t tmpfs none /tmp", shell=True).returncode:
        pytest.skip("this system lets no process mount a disk of its own")
    assert "10 changes" in endured("full_disk.py", "--changes", "10")


def test_another_process_is_noticed(recognizer, shop, photos):
    juice = photos / JUICE / "5.jpg"
    assert recognizer.classify(juice)[0].label is None
    recognizer.backup(shop.with_name("before.db"))
    cli("enrol", JUICE, photos / JUICE, "--store", shop)
    assert recognizer.classify(juice)[0].label == JUICE
    shop.with_name("before.db").replace(shop)
    assert recognizer.classify(juice)[0].label is None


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


def test_a_retention_period_stays_until_it_is_changed(recognizer):
    visits.set_retention(recognizer.store, timedelta(days=365))
    visits.begin(
        recognizer.store, "old", recognizer.store.get(MUG).id, 0.8, time.time() - 100 * 86_400
    )
    for keep, kept in ((None, 1), (timedelta(days=99), 0)):
        visits.set_retention(recognizer.store, keep)
        recognizer.cache.refresh()
        assert len([*visits.listed(recognizer.store)]) == kept
