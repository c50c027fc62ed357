"""Merges whose right outcome is a judgement. The state machine covers the plain ones."""

from datetime import UTC, datetime, timedelta

import pytest

from edge_fewshot import Recognizer
from support import JUICE, MILK, MUG, TEA, delete_snaps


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
