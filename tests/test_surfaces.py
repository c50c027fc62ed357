"""Things that lie anywhere on a plain surface."""

import cv2
import numpy as np
import pytest

from edge_fewshot import Recognizer
from edge_fewshot.finders.things.surface import things_on_surface
from stage import DRAWN, SIZE, over, placed
from support import JUICE, MILK, MUG, TEA


def table(*things, colour=(205, 210, 215)):
    grain = np.random.default_rng(0).normal(0, 2, (*SIZE[::-1], 3))
    lit = np.linspace(0.9, 1.05, SIZE[0])[:, None] * colour + grain
    return over(lit.astype(np.uint8), *(placed(DRAWN[name], *where) for name, *where in things))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """From photos in which each lies to one side."""
    with Recognizer.open(tmp_path_factory.mktemp("surfaces") / "store.db") as recognizer:
        recognizer.enrol_all(
            {
                name: [table((name, 120 + 200 * n, 150, 220, 8 * n - 8)) for n in range(3)]
                for name in (MUG, MILK, TEA)
            }
        )
        yield recognizer


@pytest.mark.parametrize("colour", [(205, 210, 215), (60, 55, 50)], ids=["light", "dark"])
def test_each_thing_gets_its_own_match_and_box(taught, colour):
    places = {MUG: (100, 110), TEA: (330, 350), JUICE: (540, 130)}
    matches = taught.classify(table(*((k, *at, 170) for k, at in places.items()), colour=colour))
    found = {k: [m.label for m in matches if m.box.contains(at)] for k, at in places.items()}
    assert (found, len(matches)) == ({MUG: [MUG], TEA: [TEA], JUICE: [None]}, 3)


def test_clutter_in_the_dark_is_no_plain_surface(data):
    for path in sorted((data / "grocery" / "query" / "Oatly-Oat-Milk").iterdir()):
        assert not things_on_surface(cv2.convertScaleAbs(cv2.imread(str(path)), alpha=0.2))


def test_a_small_thing_in_a_corner_is_named_and_a_bare_surface_is_not(taught):
    assert [match.label for match in taught.classify(table((MILK, 570, 400, 120)))] == [MILK]
    assert [match.label for match in taught.classify(table())] == [None]
