"""Classes erase themselves when they are meant to, and no expiry changes unseen."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.enrolment.commands import Teach
from edge_fewshot.errors import InputError
from edge_fewshot.gallery.records import NONE_OF_MINE
from edge_fewshot.live.loop import Live
from edge_fewshot.live.senders import KEYBOARD
from edge_fewshot.store import clock
from edge_fewshot.times import parse_span, parse_when
from support import JUICE, MILK, MUG, TEA, cli, serving

HOUR = timedelta(hours=1)


def test_an_enrolment_expires_while_the_device_is_off(shop, monkeypatch):
    with Recognizer.open(shop) as recognizer:
        recognizer.expire(MUG, datetime.now(UTC) + timedelta(hours=8))
    start = time.time()
    for hours, kept in ((7, True), (-50_000, True), (9, False), (0, False)):
        monkeypatch.setattr(time, "time", lambda hours=hours: start + 3600 * hours)
        Recognizer.open(shop).close()
        assert (MUG.encode() in shop.read_bytes()) == kept


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("jump_h", [14, -14, 500_000])
def test_a_span_outlasts_the_clocks_jump_at_boot(shop, tmp_path, monkeypatch, jump_h, restarted):
    def set_clock(hours):
        monkeypatch.setattr(time, "time", lambda: real() + 3600 * hours)

    real, timesync = time.time, tmp_path / "timesync"
    timesync.mkdir()
    monkeypatch.setattr(clock, "TIMESYNC", timesync)
    set_clock(-jump_h + 1e-3)
    with Recognizer.open(shop) as recognizer:
        recognizer.expire(MUG, timedelta(hours=8))
        recognizer.expire(TEA, timedelta(hours=8))
        recognizer.expire(TEA, date := datetime(2999, 1, 1, tzinfo=UTC))
        set_clock(0)
        (timesync / "synchronized").touch()
        if not restarted:
            recognizer.cache.refresh()
    with Recognizer.open(shop) as recognizer:
        mug, _, tea = recognizer.classes()
        assert mug.expires.timestamp() == pytest.approx(real() + 8 * 3600, abs=60)
        assert tea.expires == date
        set_clock(9)  # once the clock is right, it is believed
        assert [known.label for known in recognizer.classes()] == [MILK, TEA]


def test_a_span_from_an_earlier_boot_goes_by_the_clock(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    with Recognizer.open(shop) as recognizer:
        recognizer.expire(MUG, timedelta(hours=8))
    (tmp_path / "boot").write_text("another")
    monkeypatch.setattr(clock, "_BOOT_ID", tmp_path / "boot")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 9 * 3600)
    with Recognizer.open(shop) as recognizer:
        assert [known.label for known in recognizer.classes()] == [MILK, TEA]


def test_a_later_stranger_does_not_keep_an_earlier_one_longer(recognizer, photos, monkeypatch):
    start = time.time()
    for hours in (0, 7):
        monkeypatch.setattr(time, "time", lambda hours=hours: start + 3600 * hours)
        recognizer.correct(photos / JUICE / f"{hours % 5}.jpg", None, expires=timedelta(hours=8))
    assert len(recognizer.store.snap_ids(NONE_OF_MINE)) == 2
    monkeypatch.setattr(time, "time", lambda: start + 3600 * 9)
    recognizer.cache.refresh()
    assert not recognizer.store.snap_ids(NONE_OF_MINE)


@pytest.mark.parametrize("never", [datetime.max, datetime.max.replace(tzinfo=UTC), timedelta.max])
def test_the_furthest_expiry_can_be_listed(recognizer, shop, never):
    recognizer.expire(MUG, never)
    with recognizer.store.writing() as db:  # as 0.1.0 stored it
        db.execute("UPDATE listed SET expires=253402300800 WHERE label=?", (TEA,))
    assert cli("list", "--store", shop).stdout.count("until 999") == 2


def test_what_has_expired_is_neither_added_to_nor_backed_up(
    recognizer, photos, tmp_path, monkeypatch
):
    for label in (MUG, TEA):
        recognizer.expire(label, datetime.now(UTC) + timedelta(hours=1 + 2 * (label == TEA)))
    start = time.time()
    monkeypatch.setattr(time, "time", lambda: start + 2 * 3600)
    recognizer.enrol(MUG, photos / MUG / "5.jpg")
    monkeypatch.setattr(time, "time", lambda: start + 4 * 3600)
    recognizer.backup(tmp_path / "copy.db")
    assert TEA.encode() not in (tmp_path / "copy.db").read_bytes()
    assert [(known.label, known.snaps) for known in recognizer.classes()] == [(MILK, 4), (MUG, 1)]


def test_a_correction_of_every_photo_takes_the_expiry_along(recognizer, shop, photos):
    for label in (MUG, TEA):
        recognizer.expire(label, HOUR)
    expires = recognizer.store.get(MUG).expires
    said = cli("correct", "cup", *sorted((photos / MUG).iterdir())[:4], "--store", shop).stdout
    assert f"'{MUG}' has no snaps left" in said
    assert "'cup' will be erased at" in said
    assert recognizer.store.get("cup").expires == expires
    said = recognizer.correct(sorted((photos / TEA).iterdir())[:4], MILK).text
    assert f"'{TEA}' has no snaps left, and is gone. '{MILK}' does not expire." in said


@pytest.mark.parametrize("pair", [(MUG, TEA), (TEA, MUG)])
def test_a_join_keeps_the_later_expiry_and_says_so(recognizer, shop, later, pair):
    recognizer.expire(TEA, HOUR)
    assert f"'{pair[1]}' does not expire" in cli("join", *pair, "--store", shop).stdout
    later(2)
    assert sorted(known.snaps for known in recognizer.classes()) == [4, 8]


def test_a_returning_visitor_gets_the_runs_lifetime_again(recognizer, photos):
    recognizer.expire(MUG, HOUR)
    recognizer.expire(TEA, 100 * HOUR)
    live = Live(recognizer, None, lifetime=8 * HOUR)
    for label in (MUG, MILK, TEA, JUICE):
        done = live.send(Teach(label, photos / label / "5.jpg"), KEYBOARD).result()
        assert ("will be erased" in done.text) == (label != MILK)
    hours = [
        c.expires and round((c.expires - datetime.now(UTC)) / HOUR) for c in recognizer.classes()
    ]
    assert hours == [8, None, 100, 8]


def test_what_people_type():
    assert f"{parse_when('2030-12-31'):%F %R}" == "2030-12-31 23:59"
    assert [parse_span(text) / HOUR for text in ("30m", "6min", "1h6m", "6mo", "1 year")] == [
        0.5,
        0.1,
        1.1,
        6 * 31 * 24,
        366 * 24,
    ]
    assert parse_when("6m", erasing=False) == 0.1 * HOUR
    with pytest.raises(InputError, match="6min or 6mo"):
        parse_when("6M")


def test_a_patch_does_what_it_says_or_is_refused(recognizer):
    recognizer.expire(MUG, HOUR)
    with serving(recognizer) as (console, client):

        def patch(body):
            address = f"{console.address}/api/classes"
            return client.patch(address, params={"label": MUG}, json=body).status_code

        bodies = {"expiry": "8h"}, {}, {"label": None}, {"expires": "6m"}
        assert [*map(patch, bodies)] == [422, 400, 400, 400]
        assert recognizer.store.get(MUG).expires
        assert patch({"expires": None}) == 204
        assert not recognizer.store.get(MUG).expires


def test_a_strangers_expiry_takes_no_lasting_none_of_mine_along(recognizer, photos, later):
    for number, expires in enumerate((None, HOUR, None)):
        recognizer.correct(photos / JUICE / f"{number}.jpg", None, expires=expires)
    later(2)
    recognizer.cache.refresh()
    assert len(recognizer.store.snap_ids(NONE_OF_MINE)) == 2
