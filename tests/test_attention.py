"""Which classes need attention."""

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.evaluation.attention import attention
from support import JUICE, MILK, MUG, TEA, TWIN


def judged(recognizer):
    found = attention(recognizer.store, recognizer.cache.pipeline().embedder.strangers, 5)
    labels = {known.id: known.label for known in recognizer.classes()}
    pairs = [{labels[pair.first], labels[pair.second]} for pair in found.pairs]
    return {labels[standing.class_id]: standing for standing in found.classes}, pairs


def test_every_class_is_judged_the_same_way_each_time_and_the_worst_come_first(twins, photos):
    with Recognizer.open(twins) as recognizer:
        recognizer.enrol(JUICE, photos / JUICE / "0.jpg")
        standings, pairs = judged(recognizer)
        assert (standings, pairs) == judged(recognizer)
    first, second, third, *rest = standings
    assert ({first, second}, third, {*rest}) == ({MUG, TWIN}, JUICE, {MILK, TEA})
    assert [standing.fine for standing in standings.values()] == [False] * 3 + [True] * 2
    assert pairs == [{MUG, TWIN}]


@pytest.mark.parametrize("others", [[], ["Lime", "Plum"]], ids=["alone", "among others"])
def test_one_real_product_under_two_names_is_a_confused_pair(data, tmp_path, others):
    photos = {
        k: sorted((data / "grocery" / "enrol" / k).iterdir()) for k in (*others, "Oatly-Oat-Milk")
    }
    both = photos.pop("Oatly-Oat-Milk")
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        recognizer.enrol_all(
            {"one": both[:5], "two": both[5:]} | {k: v[:3] for k, v in photos.items()}
        )
        assert judged(recognizer)[1] == [{"one", "two"}]


def test_an_empty_store(tmp_path):
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        assert judged(recognizer) == ({}, [])
