"""Undo gives back exactly what was there before one change."""

import time
from datetime import timedelta

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import InputError
from edge_fewshot.store import visits
from support import JUICE, MILK, MUG, TEA, cli, lines, play, product_frame, showing, write_video


def state(recognizer, photos):
    store = recognizer.store
    return (
        [(known, store.snap_ids(known.id)) for known in recognizer.classes()],
        [*visits.listed(store)],
        [recognizer.classify(photos / label / "0.jpg") for label in (MUG, TEA, JUICE)],
    )


def test_each_kind_of_change_is_undone_and_redone_exactly(recognizer, photos):
    for label in (MUG, TEA):
        visits.begin(recognizer.store, label, recognizer.store.get(label).id, 0.8, time.time())
    changes = {
        "enrolling 'juice' with 1 new snap": lambda: recognizer.enrol(
            "juice", photos / JUICE / "0.jpg"
        ),
        "the correction to 'van'": lambda: recognizer.correct(photos / JUICE / "0.jpg", "van"),
        "the correction to 'none of mine'": lambda: recognizer.correct(
            photos / JUICE / "0.jpg", None
        ),
        f"the correction to '{MUG}'": lambda: recognizer.correct(photos / MUG / "0.jpg", MUG),
        f"the change to the expiry of '{TEA}'": lambda: recognizer.expire(TEA, timedelta(hours=1)),
        f"renaming '{MUG}' to 'cup'": lambda: recognizer.rename(MUG, "cup"),
        f"joining '{TEA}' to 'cup'": lambda: recognizer.join(TEA, "cup"),
    }
    states = [state(recognizer, photos)]
    for change in changes.values():
        change()
        states.append(state(recognizer, photos))
        assert states[-1] != states[-2]
    for what, before in reversed([*zip(changes, states, strict=False)]):
        assert recognizer.undo() == f"Undid {what}."
        assert state(recognizer, photos) == before
    assert not any(name in recognizer.store.path.read_bytes() for name in (b"juice", b"cup"))
    for what, after in zip(changes, states[1:], strict=True):
        assert recognizer.redo() == f"Redid {what}."
        assert state(recognizer, photos) == after


def test_a_still_thing_is_enrolled_corrected_and_undone_by_key(tmp_path):
    frames = [*showing(MUG, 0), *[product_frame(MUG, 2)] * 200]
    with Recognizer.open(tmp_path / "store.db") as recognizer:
        seen = []
        look = lambda: seen.append([known.label for known in recognizer.classes()])  # noqa: E731
        script = {2: " ", 2.1: "car", 7: "w", 7.1: "van", 8: "w", 8.1: "bus"}
        script |= {9: "u", 9.5: look, 10: "u", 10.5: look, 11: "r", 11.5: look, 12: "u"}
        events, said = play(recognizer, write_video(tmp_path / "still.mp4", frames), script)
    assert [labels[-1] for labels in seen] == ["van", "car", "van"]
    assert "Undid the correction to 'van'." in said
    assert events[-1] == ("left", "car")


def test_other_classes_may_expire_or_change_meanwhile(recognizer, shop, photos, later):
    recognizer.expire(TEA, timedelta(hours=1))
    recognizer.enrol(JUICE, photos / JUICE / "0.jpg")
    cli("rename", MUG, "cup", "--store", shop)
    later(2)
    recognizer.undo()
    assert [known.label for known in recognizer.classes()] == ["cup", MILK]


@pytest.mark.parametrize(
    "meanwhile", [("rename", "cup", "beaker"), ("forget", "cup"), ("rename", TEA, MUG)]
)
def test_it_never_overrules_what_was_done_elsewhere(recognizer, shop, meanwhile):
    recognizer.rename(MUG, "cup")
    cli(*meanwhile, "--store", shop)
    before = recognizer.classes()
    with pytest.raises(InputError, match="Nothing was changed"):
        recognizer.undo()
    assert recognizer.classes() == before


def test_it_never_brings_back_an_expiry_that_has_passed(recognizer, later):
    recognizer.expire(MUG, timedelta(minutes=1))
    recognizer.expire(MUG, None)
    later(1)
    with pytest.raises(InputError, match="has expired"):
        recognizer.undo()
    assert len(recognizer.classes()) == 3


def test_a_forget_is_not_undone_nor_is_the_change_before_it_by_surprise(recognizer, photos):
    recognizer.rename(TEA, "tin")
    recognizer.correct(photos / MUG / "0.jpg", MILK)
    recognizer.forget(MUG)
    for cause in ("was a forget", "has been erased"):
        with pytest.raises(InputError, match=cause):
            recognizer.undo()
    assert "'tin'" in recognizer.undo()
    assert [(known.label, known.snaps) for known in recognizer.classes()] == [(MILK, 5), (TEA, 4)]


def test_an_old_change_or_one_under_another_model_stays(recognizer, photos, monkeypatch):
    recognizer.enrol(JUICE, photos / JUICE / "0.jpg")
    recognizer.undo()
    recognizer.store.set("identity", "another")
    with pytest.raises(InputError, match="another model"):
        recognizer.redo()
    recognizer.rename(MUG, "cup")
    monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 601)
    with pytest.raises(InputError, match="nothing to undo"):
        recognizer.undo()


def test_every_change_is_on_record_until_its_class_is_forgotten(recognizer, shop):
    recognizer.rename(MUG, "cup")
    recognizer.undo()
    cli("forget", TEA, "--store", shop)
    found = lines(cli("changes", "--json", "--store", shop))
    assert [(r["kind"], r["cause"], r["label"]) for r in found[1:]] == [
        ("enrol", "library", MUG),
        ("enrol", "library", MILK),
        ("rename", "library", MUG),
        ("undo", "library", MUG),
        ("forget", "command", None),
    ]


def test_only_a_change_to_vectors_fits_the_gallery_again(recognizer, photos):
    fit = recognizer.cache.refresh().gallery.fit
    recognizer.rename(MUG, "cup")
    recognizer.expire(TEA, timedelta(hours=1))
    assert recognizer.classify(photos / MUG / "5.jpg")[0].label == "cup"
    assert recognizer.cache.refresh().gallery.fit is fit
    recognizer.join(TEA, MILK)
    assert recognizer.cache.refresh().gallery.fit is not fit
