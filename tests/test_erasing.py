"""What is erased leaves no trace in the file, and erasing does not rewrite the rest."""

import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.store import scrubbing, visits
from edge_fewshot.store.editing import editing
from edge_fewshot.store.migrations import FORMAT
from edge_fewshot.store.store import Store
from support import add, made_up_snap, released_store


def fill(store, numbers):
    with store.writing():
        store.set("identity", "made up")
        for number in numbers:
            label = f"Vis1tor {number:04}"
            add(store, label, [made_up_snap(number)])
            visits.begin(store, f"v1sit {number:04}", store.get(label).id, 0.8, 1.0)


def traces(number):
    snap = made_up_snap(number)
    return (
        f"is1tor {number:04}".encode(),
        f"v1sit {number:04}".encode(),
        snap.picture.jpeg[700:740],
        snap.picture.digest.encode(),
        snap.views.astype("<f2").tobytes()[:32],
    )


def pages(store):
    data = store.path.read_bytes()
    return set(enumerate(data[at : at + 4096] for at in range(0, len(data), 4096)))


def erase(store, numbers):
    with editing(store, "forget", "test") as edit:
        for number in numbers:
            edit.forget(store.get(f"Vis1tor {number:04}").id)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_no_trace_is_left_while_people_come_and_go(tmp_path, version):
    rng, here, gone = random.Random(version), [], []
    with closing(Store(released_store(tmp_path / "store.db", version), create=False)) as store:
        for start, end in ((0, 200), (200, 280)):
            fill(store, rng.sample(range(start, end), end - start))
            here += range(start, end)
            for _ in range(2):
                leaving = [here.pop(rng.randrange(len(here))) for _ in range(45)]
                erase(store, leaving)
                gone += leaving
            assert [*tmp_path.iterdir()] == [store.path]
            left = store.path.read_bytes()
            assert [n for n in gone if any(trace in left for trace in traces(n))] == []
        assert all(trace in left for number in here[:20] for trace in traces(number))
        assert len([*visits.listed(store)]) == len(here) + 1


def leave_copies(store):
    """SQLite leaves a stray copy of only one row in some thousands. This leaves one for certain."""
    with closing(sqlite3.connect(store.path)) as db:
        db.executescript("""
            PRAGMA secure_delete=OFF;
            INSERT INTO classes VALUES ('x', 'x', 0, 0, 'the label, stray class', 0, 0, 0, NULL);
            INSERT INTO listed VALUES ('x', 'x', 'the label, stray listed', 0, 0, NULL, 0, NULL);
            INSERT INTO snaps VALUES ('x', 0, 0, 'x', 'the digest, stray snap', NULL, 0, 0, NULL);
            INSERT INTO visits (id, class, similarity, arrived)
                VALUES ('the id, stray visit', 'x', 0, 0);
            INSERT INTO changes VALUES ('the id, stray change', 0, '', '', 'x');
            DELETE FROM classes WHERE id='x'; DELETE FROM listed WHERE id='x';
            DELETE FROM snaps WHERE id='x'; DELETE FROM visits WHERE class='x';
            DELETE FROM changes WHERE class='x';
        """)


def strays(store):
    return set(re.findall(rb"stray (class|listed|snap|visit|change)", store.path.read_bytes()))


@pytest.fixture
def littered(tmp_path):
    with closing(Store(tmp_path / "store.db", create=True)) as store:
        fill(store, range(12))
        leave_copies(store)
        assert len(strays(store)) == 5
        yield store


def test_stray_copies_go_with_what_is_erased(littered):
    with editing(littered, "rename", "test") as edit:
        edit.rename(littered.get("Vis1tor 0001").id, "another name")
    assert not {b"class", b"listed"} & strays(littered)
    visits.clear(littered)
    assert b"visit" not in strays(littered)
    leave_copies(littered)
    erase(littered, [0])
    assert not strays(littered)


def test_pictures_and_vectors_lie_on_no_page_that_is_rearranged(littered):
    with littered.reading() as db:
        query = "SELECT jpeg FROM pictures UNION SELECT views FROM vectors"
        blobs = [blob for (blob,) in db.execute(f"{query} UNION SELECT prototypes FROM clusters")]
    # A page of a table or an index starts with its type, and an overflow page with a zero.
    rearranged = b"".join(page for _, page in pages(littered) if page[0])
    assert b"Vis1tor" in rearranged
    assert not any(blob[:16] in rearranged for blob in blobs)


def test_a_class_that_goes_with_its_last_snap_leaves_no_strays(littered):
    with editing(littered, "delete", "test") as edit:
        edit.delete_snap(*littered.snap_ids(littered.get("Vis1tor 0001").id))
    assert not strays(littered)


def test_a_copy_that_a_kill_left_beside_the_store_goes_with_the_next_erasure(littered):
    script = f"""
import os, pathlib
from edge_fewshot.store.store import Store
os.fsync = lambda _: os._exit(0)
Store(pathlib.Path({str(littered.path)!r}), create=False).open_copy()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len([*littered.path.parent.iterdir()]) == 2
    erase(littered, [0])
    assert [*littered.path.parent.iterdir()] == [littered.path]


@pytest.mark.parametrize("failure", [sqlite3.OperationalError, sqlite3.DatabaseError])
def test_an_interrupted_erasure_warns_and_is_finished_at_the_next_start(
    littered, monkeypatch, caplog, failure
):
    def fail(_):
        raise failure("full, or damaged")

    with monkeypatch.context() as patch:
        patch.setattr(scrubbing, "scrub", fail)
        erase(littered, [0])
        Recognizer.open(littered.path).close()
    assert caplog.text.count("may still hold traces") == 2
    assert strays(littered)
    Recognizer.open(littered.path).close()
    assert not strays(littered)


def test_forgetting_one_leaves_most_pages_alone_and_forgetting_most_gives_room_back(tmp_path):
    with closing(Store(tmp_path / "store.db", create=True)) as store:
        fill(store, range(300))
        before = pages(store)
        erase(store, [0])
        assert len(pages(store) - before) < 0.1 * len(before)
        erase(store, range(1, 250))
        assert len(pages(store)) < 0.3 * len(before)
