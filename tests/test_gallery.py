"""Recognition, unknowns and corrections, through the real model."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_fewshot import Recognizer
from edge_fewshot.errors import InputError
from edge_fewshot.evaluation.data import Dataset, Examples, from_folders, unrelated_vectors
from edge_fewshot.evaluation.episodes import random_episodes
from edge_fewshot.evaluation.methods import cosine
from edge_fewshot.evaluation.report import summarise
from edge_fewshot.finders.pipelines import load_pipeline
from edge_fewshot.gallery import clusters, metric
from edge_fewshot.images import unit
from edge_fewshot.progress import silent
from support import JUICE, MILK, MUG, PRODUCTS, TEA, product_photo


def answers(recognizer, photos):
    return [recognizer.classify(photos / label / "5.jpg")[0] for label in PRODUCTS]


def first_four(photos, label):
    return sorted((photos / label).iterdir())[:4]


def test_names_what_it_knows_and_nothing_else(recognizer, photos):
    found = answers(recognizer, photos)
    assert [match.label for match in found] == [MUG, MILK, TEA, None]
    assert found[3].nearest
    assert found[3].similarity < 0.5 < found[0].similarity


@pytest.mark.parametrize("shots", [0, 1, 4])
def test_a_gallery_of_one_or_none(tmp_path, photos, shots):
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        if shots:
            recognizer.enrol(MUG, first_four(photos, MUG)[:shots])
        assert [m.label for m in answers(recognizer, photos)] == [
            MUG if shots else None,
            None,
            None,
            None,
        ]


def test_neither_order_nor_forgotten_classes_matter(recognizer, tmp_path, photos):
    with Recognizer.open(tmp_path / "other.db") as other:
        for label in reversed(PRODUCTS):
            for photo in reversed(first_four(photos, label)):
                other.enrol(label, photo)
        other.forget(JUICE)
        mine, theirs = (
            [(m.label, m.nearest, m.similarity) for m in answers(each, photos)]
            for each in (recognizer, other)
        )
        assert mine == theirs


def test_the_same_photo_is_added_once(recognizer, photos):
    done = recognizer.enrol(f" {MUG.upper()} ", photos / MUG)
    assert (done.label, len(done.snap_ids), recognizer.classes()[0].snaps) == (MUG, 2, 6)


def test_too_close_to_call_with_a_warning(recognizer, photos):
    done = recognizer.enrol("twin", first_four(photos, MUG))
    assert f"looks like '{MUG}'" in done.warnings[0]
    assert recognizer.classify(photos / MUG / "5.jpg")[0].label is None


def test_a_stray_snap_is_pointed_out(recognizer, photos):
    assert recognizer.enrol(JUICE, first_four(photos, JUICE)).warnings == ()
    done = recognizer.enrol(JUICE, [photos / JUICE / "4.jpg", photos / MUG / "5.jpg"])
    odd = [w.partition(" does not look like")[0] for w in done.warnings if "does not look" in w]
    assert odd == [str(photos / MUG / "5.jpg")]


@pytest.mark.parametrize("number", ["0.jpg", "5.jpg"], ids=["enrolled", "new"])
@pytest.mark.parametrize("right", [TEA, "a new class", None])
def test_a_correction_holds_at_once_and_can_be_corrected(recognizer, photos, right, number):
    photo = photos / MUG / number
    recognizer.correct(photo, right)
    assert recognizer.classify(photo)[0].label == right
    assert "" not in [known.label for known in recognizer.classes()]
    recognizer.correct(photo, MUG)
    assert recognizer.classify(photo)[0].label == MUG


def test_a_correction_takes_no_similar_snap_out_of_its_cluster(tmp_path):
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        photos = [product_photo(MUG, number) for number in (0, 2)]
        recognizer.enrol(MUG, [cv2.resize(photo, (200, 200)) for photo in photos])
        recognizer.correct(photos[0], MUG)
        with recognizer.store.reading() as db:
            (members,) = db.execute("SELECT members FROM clusters").fetchone()
    assert sorted(map(len, json.loads(members))) == [1, 2]


def test_nothing_usable_enrols_nothing(recognizer, tmp_path):
    for sources in ([], tmp_path / "gone.jpg", np.zeros((5, 5, 3))):
        with pytest.raises(InputError, match="Nothing was enrolled"):
            recognizer.enrol("x", sources)
    assert len(recognizer.classes()) == 3


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_holding_out_a_class_equals_fitting_without_it(seed, snaps):
    rng = np.random.default_rng(seed)
    sample = (rng.normal(size=(12, 1, 1, 24)) + rng.normal(size=(12, snaps, 4, 24))).astype(
        np.float32
    )
    fitted = metric.fit_metric(list(sample), rng.normal(size=(9, 24)).astype(np.float32))
    rows = metric._rows(sample[0], fitted.centre)
    refitted = metric.Metric(
        fitted.centre, np.linalg.inv(np.linalg.inv(fitted.precision) - rows.T @ rows)
    )
    asked, others = sample[0, 0], sample[1:, 0, 0]
    held_out = metric.HeldOut(fitted, 12).class_to_others([sample[0]], asked, others)
    assert held_out == pytest.approx(refitted.cosines(asked, others), abs=1e-3)


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_distinct_clusters_are_found(seed, count):
    rng = np.random.default_rng(seed)
    truth = np.arange(9) % count
    views = unit(rng.normal(size=(count, 1, 64))[truth] + 0.1 * rng.normal(size=(9, 6, 64)))
    assert sorted(clusters.find_clusters(views, [False] * 9)) == [
        [*range(n, 9, count)] for n in range(count)
    ]


@pytest.fixture(scope="module")
def grocery(data, tmp_path_factory):
    root, pipeline = tmp_path_factory.mktemp("grocery"), load_pipeline("resnet18", 1, silent)
    for folder in sorted((data / "grocery" / "query").iterdir())[1::4]:
        (root / folder.name).symlink_to(folder)
    found = from_folders(root, pipeline, silent)
    return Dataset(
        found.classes,
        found.strangers,
        unrelated_vectors(sorted((data / "unrelated").iterdir()), pipeline, silent),
    )


@pytest.mark.parametrize(("ways", "shots"), [(2, 5), (5, 5), (15, 1), (15, 5)])
@pytest.mark.slow
def test_real_products(grocery, ways, shots):
    report = summarise(random_episodes(grocery, ways, shots, 8, 0), {"cosine": cosine}, 5)
    assert report.methods["ours"].mean >= report.methods["cosine"].mean
    assert report.rates["strangers_named"] <= 0.02
    assert report.rates["named_wrong"] <= 0.1
    assert report.rates["named_right"] >= (0.7 if shots > 1 else 0.3)


@pytest.mark.slow
def test_strictness_trades_names_for_safety(grocery):
    episodes = [*random_episodes(grocery, 10, 3, 4, 0)]
    loose, usual, strict = (summarise(episodes, {}, level).rates for level in (0, 5, 10))
    for rate in ("named_right", "lookalikes_named"):
        assert loose[rate] > usual[rate] > strict[rate]


@pytest.mark.slow
def test_several_prototypes_beat_one_mean_on_merged_classes(grocery, monkeypatch):
    thirds = zip(grocery.classes[:6], grocery.classes[6:12], grocery.classes[12:], strict=False)
    merged = [
        Examples(a.label, np.concatenate([a.views, b.views, c.views]), False) for a, b, c in thirds
    ]

    def accuracy():
        episodes = random_episodes(Dataset(merged, grocery.strangers), 6, 9, 20, 0)
        return summarise(episodes, {}, 5).methods["ours"].mean

    several = accuracy()
    monkeypatch.setattr(clusters, "_APART", np.inf)
    assert several > accuracy()
