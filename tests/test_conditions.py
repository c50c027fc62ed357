"""Answers hold in another light and at another angle, and whatever copies lie in the folders."""

import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stage
from edge_fewshot import Recognizer
from edge_fewshot.gallery.duplicates import distinct
from edge_fewshot.gallery.records import StoredPicture
from edge_fewshot.images import Picture, to_jpeg
from edge_fewshot.model.synthetic import synthetic_picture
from edge_fewshot.photos import expand
from support import MILK, MUG, PRODUCTS, TEA, product_photo, showing, write_video

CONDITIONS = {
    "on its side": lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE),
    "upside down": lambda pixels: cv2.rotate(pixels, cv2.ROTATE_180),
    "warm": lambda pixels: cv2.transform(pixels, np.diag([0.7, 0.9, 1.1])),
    "cold": lambda pixels: cv2.transform(pixels, np.diag([1.1, 0.9, 0.7])),
    "dim": lambda pixels: cv2.convertScaleAbs(pixels, alpha=0.25),
}


def moved(pixels, shift, turn):
    move = cv2.getRotationMatrix2D((len(pixels) / 2,) * 2, turn, 1)
    move[:, 2] += shift
    return cv2.warpAffine(pixels, move, pixels.shape[:2], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_in_other_conditions(recognizer, condition):
    photos = (CONDITIONS[condition](product_photo(label, 5)) for label in PRODUCTS)
    assert [recognizer.classify(photo)[0].label for photo in photos] == [MUG, MILK, TEA, None]


def test_things_that_differ_only_in_colour(tmp_path):
    colours = {
        "red": (40, 40, 210),
        "orange": (30, 140, 240),
        "yellow": (40, 220, 235),
        "white": (240, 240, 240),
        "black": (35, 35, 35),
    }

    def photo(colour, number):
        layer = stage.placed(stage.DRAWN[MUG], 290 + 15 * number, turn=17 * number - 30)
        layer[..., :3] = layer[..., :3].max(2, keepdims=True) / 255 * colour
        return stage.over(stage.COUNTER, layer)[70:410, 150:490]

    with Recognizer.open(tmp_path / "store.db") as recognizer:
        recognizer.enrol_all({k: [photo(c, n) for n in (0, 2, 4)] for k, c in colours.items()})
        for gain in (1, 0.4):
            asked = (cv2.convertScaleAbs(photo(c, 3), alpha=gain) for c in colours.values())
            assert [recognizer.classify(each)[0].label for each in asked] == [*colours]


def test_white_and_grey_on_a_dark_ground(tmp_path):
    def photo(level, number):
        layer = stage.placed(stage.DRAWN[MUG], 290 + 15 * number, turn=17 * number - 30)
        layer[..., :3] = level
        return stage.over(np.full_like(stage.COUNTER, 25), layer)[70:410, 150:490]

    levels = {"white": 240, "grey": 120}
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        recognizer.enrol_all({k: [photo(v, n) for n in (0, 2, 4)] for k, v in levels.items()})
        assert [recognizer.classify(photo(v, 3))[0].label for v in levels.values()] == [*levels]


def test_copies_bursts_and_live_photos_change_no_answer(recognizer, photos, tmp_path):
    for label in PRODUCTS[:3]:
        (folder := tmp_path / label).mkdir()
        for number in range(4):
            pixels = cv2.imread(shutil.copy(photos / label / f"{number}.jpg", folder))
            shaken = [moved(pixels, step, step / 3) for step in range(3)]
            (folder / f"{number} burst.jpg").write_bytes(to_jpeg(shaken[2], 40))
            cv2.imwrite(str(folder / f"{number} small.jpg"), pixels[::3, ::3])
            write_video(folder / f"{number}.MOV", shaken * 10)
    with Recognizer.open(tmp_path / "other.db") as other:
        other.enrol_all({label: [*(tmp_path / label).iterdir()] for label in PRODUCTS[:3]})
        for label in PRODUCTS:
            plain, found = (r.classify(photos / label / "5.jpg")[0] for r in (recognizer, other))
            assert found.label == plain.label
            assert found.similarity == pytest.approx(plain.similarity, abs=0.03)


def test_only_a_brief_video_under_a_photos_name_is_passed_over(tmp_path, photos):
    for name in ("live", "long"):
        shutil.copy(photos / MUG / "0.jpg", tmp_path / f"{name}.jpg")
    for name, seconds in {"live": 2, "long": 5, "alone": 2}.items():
        write_video(tmp_path / f"{name}.MOV", showing(MUG, seconds))
    found = [path.name for path in expand([tmp_path], videos=True)]
    assert found == ["alone.MOV", "live.jpg", "long.MOV", "long.jpg"]


@settings(max_examples=20)
@given(st.integers(0, 10**4), st.integers(90, 200), st.floats(-2, 2))
def test_of_near_duplicates_the_most_detailed_is_kept(seed, side, turn):
    first, second = (synthetic_picture(seed + n, 256) for n in range(2))
    copy = cv2.resize(moved(first, 2, turn), (side, side), interpolation=cv2.INTER_AREA)
    pictures = [StoredPicture.of(Picture(pixels)) for pixels in (copy, second, first)]
    views = np.random.default_rng(seed).normal(size=(3, 12, 32))
    assert distinct(views, pictures.__getitem__, [1, 2, 3]) == [1, 2]


def test_at_a_camera_other_colours_need_a_clearer_match(recognizer, shop):
    recognizer.enrol(MUG, [np.rot90(product_photo(MUG, 0), turns).copy() for turns in (1, 2, 3)])
    embedder, gallery = recognizer.cache.pipeline().embedder, recognizer.cache.refresh().gallery
    mug, photo = gallery.index_of(recognizer.store.get(MUG).id), product_photo(MUG, 5)
    own, warm, other = (
        embedder.embed(Picture(pixels))
        for pixels in (photo, CONDITIONS["warm"](photo), photo[..., ::-1].copy())
    )
    needed = [gallery.needed_live(mug, 0, vector) for vector in (own, warm, other)]
    assert max(needed[:2]) + 0.2 < needed[2]
    with Recognizer.open(shop) as again:  # from the fit that the store has kept
        kept = again.cache.refresh().gallery
        assert kept.needed_live(mug, 0, own) == pytest.approx(needed[0], abs=1e-5)


def test_taught_from_photos_of_a_busy_room_and_shown_to_the_camera(tmp_path, data):
    room, things = stage.load_room(data, 0), ["car1", "cow2", "cup4", "dog3", "horse1", "pear2"]
    views = {name: stage.load_views(data, name) for name in things}

    def shown(name, number):
        return stage.over(room, stage.placed(views[name][number]))

    with Recognizer.open(tmp_path / "store.db") as recognizer:
        recognizer.enrol_all(
            {k: [shown(k, n)[90:390, 170:470] for n in range(0, 10, 2)] for k in things}
        )
        acts = [act for name in things for act in ((1.2, room), (1.2, shown(name, 3)))]
        named = stage.names(recognizer, stage.film(*acts))
    assert all(names in ([], [name]) for names, name in zip(named, things, strict=True))
    assert sum(map(bool, named)) >= 4
