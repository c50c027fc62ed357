"""Each stated limit is refused before the work starts: here, under caps on memory and CPU time."""

import resource

import pytest

from edge_fewshot.errors import InputError
from edge_fewshot.store import changes, visits
from support import MILK, MUG, cli, enormous_png


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (350 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (8, 8))


@pytest.mark.parametrize(
    ("arguments", "code", "limit"),
    [
        (["classify", "pixels.png"], 1, "110 megapixels"),
        (["classify", "bytes.jpg"], 1, "400 MB"),
        (["enrol", "x", "many"], 1, "1,000 snaps"),
        (["enrol", "x" * 100_000, "many"], 1, "120 characters"),
        (["enrol", "x", "--text", "y" * 100_000], 1, "300 characters"),
        (["list", "--config", "bytes.jpg"], 2, "too large"),
    ],
    ids=["pixels", "bytes", "snaps", "name", "words", "settings"],
)
def test_too_much_is_refused(shop, tmp_path, photos, arguments, code, limit):
    (tmp_path / "pixels.png").write_bytes(enormous_png())
    with (tmp_path / "bytes.jpg").open("wb") as sparse:
        sparse.truncate(2 * 10**9)
    (tmp_path / "many").mkdir()
    for number in range(1001):
        (tmp_path / "many" / f"{number}.jpg").symlink_to(photos / MUG / "0.jpg")
    done = cli(*arguments, "--store", shop, code=code, cwd=tmp_path, preexec_fn=capped)
    assert limit in done.stderr


def test_a_full_store_or_class_takes_no_more(recognizer, photos, monkeypatch):
    monkeypatch.setattr(changes, "MOST_CLASSES", 3)
    monkeypatch.setattr(changes, "MOST_SNAPS", 5)
    before = recognizer.classes()
    with pytest.raises(InputError, match="3 classes"):
        recognizer.enrol("new", photos / MUG / "5.jpg")
    with pytest.raises(InputError, match="5 snaps"):
        recognizer.enrol(MUG, photos / MUG)
    with pytest.raises(InputError, match="5 snaps"):
        recognizer.join(MUG, MILK)
    assert recognizer.classes() == before


def test_the_oldest_visits_go(recognizer, monkeypatch):
    monkeypatch.setattr(visits, "MOST_VISITS", 3)
    visits.set_retention(recognizer.store, None)
    for number in range(5):
        visits.begin(
            recognizer.store, str(number), recognizer.store.get(MUG).id, number, 1000 + number
        )
    visits.prune(recognizer.store, 2000)
    assert [visit.similarity for visit in visits.listed(recognizer.store)] == [2, 3, 4]
