"""Merges whose right outcome is a judgement. The state machine covers the plain ones."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edge_fewshot import Recognizer
from edge_fewshot.cache import GalleryCache
from edge_fewshot.store import merging, visits
from support import JUICE, MILK, MUG, TEA, cli, delete_snaps


@pytest.fixture
def other(recognizer, tmp_path):
    recognizer.backup(tmp_path / "other.db")
    with Recognizer.open(tmp_path / "other.db") as opened:
        yield opened


def synced(first, second):
    """The classes by label, once each store has merged the other and they agree."""
    first.merge(second.store.path)
    second.merge(first.store.path)
    mine, theirs = ({c.label: (c.snaps, c.expires) for c in r.classes()} for r in (first, second))
    assert mine == theirs
    return mine


def test_numbered_names_of_two_devices_stay_apart(recognizer, other, photos):
    recognizer.enrol("item 4", photos / JUICE / "0.jpg")
    other.enrol("item 4", photos / TEA / "5.jpg")
    assert [
        snaps for label, (snaps, _) in synced(recognizer, other).items() if "item 4" in label
    ] == [1, 1]


def test_an_older_copy_does_not_reverse_a_join(recognizer, other):
    recognizer.expire(TEA, datetime.now(UTC) + timedelta(hours=1))
    synced(recognizer, other)
    recognizer.join(TEA, MUG)
    assert synced(recognizer, other) == {MUG: (8, None), MILK: (4, None)}


def test_a_rename_does_not_cancel_an_expiry(recognizer, other):
    recognizer.expire(MUG, datetime.now(UTC) + timedelta(hours=1))
    other.rename(MUG, "cup")
    assert synced(recognizer, other)["cup"][1]


def test_deleting_every_snap_here_leaves_those_taken_elsewhere(recognizer, other, photos):
    other.enrol(MUG, photos / MUG / "5.jpg")
    delete_snaps(recognizer, recognizer.store.snap_ids(recognizer.store.get(MUG).id))
    assert synced(recognizer, other)[MUG] == (1, None)


def test_a_photo_enrolled_on_both_stays_deleted(recognizer, other, photos):
    snap_ids = recognizer.enrol(MUG, photos / MUG / "5.jpg").snap_ids
    other.enrol(MUG, photos / MUG / "5.jpg")
    assert synced(recognizer, other)[MUG] == (5, None)
    delete_snaps(recognizer, snap_ids)
    assert synced(recognizer, other)[MUG] == (4, None)


@pytest.mark.parametrize("first", ["here", "there"])
def test_an_expiry_that_was_removed_erases_nothing(recognizer, other, later, first):
    recognizer.expire(MUG, timedelta(hours=1))
    synced(recognizer, other)
    recognizer.expire(MUG, None)
    later(2)
    assert MUG not in [known.label for known in other.classes()]
    pair = (recognizer, other) if first == "here" else (other, recognizer)
    assert synced(*pair)[MUG] == (4, None)


def test_an_expiry_that_stands_erases_and_is_named(recognizer, other, later):
    other.expire(MUG, timedelta(hours=1))
    later(2)
    other.classes()
    assert recognizer.merge(other.store.path).notes == (
        f"Erased '{MUG}', which expired in the other store.",
    )


@pytest.mark.parametrize("label", [JUICE, None])
@pytest.mark.parametrize("hours", [0, 2])
def test_a_namesakes_expiry_is_its_own(recognizer, other, photos, later, label, hours):
    recognizer.correct(photos / JUICE / "0.jpg", label)
    other.correct(photos / JUICE / "1.jpg", label, expires=timedelta(hours=1))
    later(hours)
    notes = " ".join(recognizer.merge(other.store.path).notes)
    later(2)
    recognizer.classes()
    kept = bool(label and not hours)
    assert (recognizer.store.find(label).snaps, "does not expire" in notes) == (1 + kept, kept)


@pytest.mark.parametrize("forgotten", [MILK, TEA])
def test_a_forget_erases_only_what_its_user_saw(recognizer, other, shop, forgotten):
    spared = {
        *recognizer.store.snap_ids(recognizer.store.get({MILK: TEA, TEA: MILK}[forgotten]).id)
    }
    recognizer.join(TEA, MILK)
    other.forget(forgotten)
    said = cli("merge", other.store.path, "--store", shop).stdout
    assert f"Erased 4 snaps of '{MILK}'" in said
    assert f"'{MILK}' keeps 4 snaps" in said
    assert synced(recognizer, other) == {MUG: (4, None), MILK: (4, None)}
    assert {*other.store.snap_ids(other.store.get(MILK).id)} == spared


def test_a_merge_names_what_it_erases_and_leaves_no_trace_of_it(recognizer, other, shop):
    visits.begin(recognizer.store, "a visit of it", recognizer.store.get(MUG).id, 0.8, 1e10)
    other.forget(MUG)
    assert (
        f"Erased '{MUG}', which was forgotten"
        in cli("merge", other.store.path, "--store", shop).stdout
    )
    assert not re.search(f"{MUG}|a visit of it".encode(), shop.read_bytes())


def test_a_correction_of_a_shared_snap_travels(recognizer, other, photos):
    assert not other.correct(photos / MUG / "0.jpg", MUG).snap_ids
    before = recognizer.classify(photos / MUG / "0.jpg")
    recognizer.merge(other.store.path)
    assert (
        before
        != recognizer.classify(photos / MUG / "0.jpg")
        == other.classify(photos / MUG / "0.jpg")
    )


def test_a_mistyped_store_is_mentioned(shop, tmp_path):
    assert (
        "no store" in cli("merge", tmp_path / "x.db", "--store", tmp_path / "y.db", code=1).stderr
    )
    assert "Starting a new store" in cli("merge", shop, "--store", tmp_path / "y.db").stderr


def test_snaps_that_a_forget_never_saw_come_back_by_name(recognizer, other, photos):
    other.enrol(MUG, photos / MUG / "5.jpg")
    recognizer.forget(MUG)
    (note,) = recognizer.merge(other.store.path).notes
    assert note.startswith(f"'{MUG}' is back, with 1 snap")


def test_two_stores_merge_each_other_at_once(recognizer, other, photos, monkeypatch):
    both, apply = threading.Barrier(2, timeout=20), merging.apply
    monkeypatch.setattr(merging, "apply", lambda *given: (apply(*given), both.wait())[0])
    with ThreadPoolExecutor(2) as pool:
        pairs = {"a": (recognizer, other), "b": (other, recognizer)}
        for label, (store, _) in pairs.items():
            store.enrol(label, photos / JUICE / "0.jpg")
        jobs = [pool.submit(store.merge, source.store.path) for store, source in pairs.values()]
        assert [job.result(30).classes for job in jobs] == [1, 1]


def test_words_are_undone_merged_and_forgotten_like_snaps(recognizer, other, photos, monkeypatch):
    """The vectors of words are made up here. test_large.py has the real model."""
    width = recognizer.cache.pipeline().embedder.strangers.width
    vectors = lambda _, texts, pipeline: np.eye(width)[[*map(len, texts)]]  # noqa: E731
    monkeypatch.setattr(GalleryCache, "embed_words", vectors)
    for words in ("a bottle", "an orange bottle"):
        recognizer.enrol(JUICE, words=words)
    recognizer.undo()
    synced(recognizer, other)
    other.rename(JUICE, "drink")
    recognizer.enrol(JUICE, words="a full bottle")
    assert synced(recognizer, other)["drink"] == (0, None)
    described = other.cache.refresh().gallery._words.vectors
    assert (other.store.get("drink").words, described.argmax()) == ("a full bottle", 13)
    other.forget("drink")
    assert "drink" not in synced(recognizer, other)
    assert b"bottle" not in recognizer.store.path.read_bytes()
