"""The console, in a real browser."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from browser import MARKUP, confirm, console, pause, saved
from edge_fewshot import Recognizer
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    cli,
    labels_in,
    showing,
    write_video,
)


@pytest.mark.parametrize(("width", "by_key"), [(1280, True), (390, False)], ids=["laptop", "phone"])
def test_enrol_recognise_correct_and_delete(minute_of, tmp_path, width, by_key):
    clip = minute_of(JUICE)
    with console(width, "--source", clip, "--store", tmp_path / "store.db") as (page, _):

        def answer(key, button, text):
            page.keyboard.press(key) if by_key else page.get_by_role("button", name=button).click()
            page.keyboard.type(text)
            page.keyboard.press("Enter") if by_key else page.get_by_role(
                "button", name="Save"
            ).click()

        expect(page.locator("#headline")).to_have_text("unknown")
        expect(page.locator("#picture")).to_have_js_property("width", 640)
        answer("Space", "Enrol", MARKUP)
        expect(page.locator("#headline")).to_have_text(MARKUP)
        expect(page.locator(".box.named")).to_have_text(MARKUP)
        expect(page.locator("#recent")).to_contain_text(MARKUP)
        answer("w", "Wrong answer", JUICE)
        expect(page.locator("#coaching")).to_contain_text(f"Corrected to '{JUICE}'")
        page.get_by_role("link", name="Gallery").click()
        page.get_by_role("article", name=MARKUP).get_by_role(
            "button", name="Delete", exact=True
        ).click()
        confirm(page)
        expect(page.locator("#classes h2")).to_have_text([JUICE])
        page.get_by_role("link", name="Live").click()
        expect(page.locator("#headline")).to_have_text(JUICE)


@pytest.mark.parametrize(("width", "by_key"), [(1280, True), (390, False)], ids=["laptop", "phone"])
def test_one_tap_picks_a_candidate(minute_of, twins, width, by_key):
    cli("rename", MUG, MARKUP, "--store", twins)
    clip = minute_of(MUG)
    with console(width, "--source", clip, "--store", twins) as (page, run):
        choice = page.locator("#candidates button", has_text=MARKUP)
        expect(choice.locator("img")).to_have_js_property("naturalWidth", 192)
        page.keyboard.press(choice.locator("kbd").inner_text()) if by_key else choice.click()
        run.expect(event="identified", label=MARKUP)
        expect(page.locator("#offer")).to_be_hidden()


@pytest.mark.slow
def test_a_catalogue_is_imported_taught_counted_and_edited(minute_of, tmp_path):
    clip = minute_of(JUICE)
    (sheet := tmp_path / "shop.csv").write_text(f"name;SKU\nBröd;1\nJuice;00731\n;2\nTea;{MARKUP}")
    with console(390, "--source", clip, "--store", tmp_path / "store.db") as (page, run):
        page.get_by_role("link", name="Gallery").click()
        page.get_by_role("button", name="Import a catalogue").click()
        page.locator("dialog input[type=file]").set_input_files(sheet)
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.locator("#dialog-body")).to_contain_text("Row 4")
        pause(page)
        confirm(page)
        expect(page.get_by_role("article", name="Tea")).to_contain_text(MARKUP)
        page.get_by_role("article", name="Juice").get_by_role("button", name="Details").click()
        pause(page)
        page.get_by_role("button", name="Add a detail").click()
        page.keyboard.type("price")
        page.keyboard.press("Tab")
        page.keyboard.type("1,90")
        confirm(page)
        page.get_by_role("link", name="Live").click()
        expect(page.locator("#headline")).to_have_text("unknown")
        page.keyboard.type(" brod")
        expect(page.locator("#completions button")).to_have_text(["Bröd"])
        page.keyboard.press("Tab")
        expect(page.locator("#answer")).to_have_value("Bröd")
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Teach them in turn").click()
        expect(page.locator("#next-up")).to_have_text("Bröd")
        page.keyboard.type("00731\n")
        expect(page.locator("#next-up")).to_have_text("Juice")
        page.keyboard.press("Space")
        run.expect(event="identified", details={"SKU": "00731", "price": "1,90"})
        expect(page.locator("#totals li")).to_have_text(["Juice1", "In all1"])
        page.keyboard.press("z")
        expect(page.locator("#totals li")).to_have_text(["In all0"])
        page.get_by_role("link", name="Gallery").click()
        assert 'Juice,00731,"1,90"' in saved(page, "Save it as CSV")


def test_gallery_and_map(shop, photos):
    with console(1280, "--no-camera", "--store", shop) as (page, _):
        page.get_by_role("link", name="Gallery").click()
        page.get_by_role("button", name="Enrol from photos").click()
        page.locator("dialog input[type=file]").set_input_files(sorted((photos / JUICE).iterdir()))
        confirm(page, JUICE)
        for label, action, text in (
            (MUG, "Rename", "cup"),
            (TEA, "Join", MILK),
            (JUICE, "Expiry", "8h"),
        ):
            page.get_by_role("article", name=label).get_by_role("button", name=action).click()
            confirm(page, text)
        pause(page)
        page.get_by_alt_text(f"Delete snap 1 of {JUICE}").click()
        confirm(page)
        expect(page.locator("#classes h2")).to_have_text(["cup", MILK, JUICE])
        page.get_by_role("searchbox").fill("JUI")
        expect(page.locator("#classes article")).to_have_text([re.compile("5 snaps · until")])

        page.get_by_role("link", name="Map").click()
        expect(page.locator("#scores li")).to_have_count(3)
        expect(page.locator("#map-note")).to_contain_text("all 3")
        picture = page.evaluate(drawn := "chart.toDataURL()")
        page.locator("#chart").press("+")
        assert page.evaluate(drawn) != picture
        page.get_by_role("button", name="Reset view").click()
        assert page.evaluate(drawn) == picture
        page.get_by_label("Ways").fill("2")
        page.get_by_label("Shots").fill("2")
        page.get_by_role("button", name="Replay").click()
        expect(page.locator("#map-note")).to_contain_text("2 of 3 classes")


@pytest.mark.slow
def test_review_groups_visits_and_one_tap_settles_them(tmp_path):
    frames = [frame for label in (JUICE, MUG, JUICE) for frame in showing(label, 2)]
    clip = write_video(tmp_path / "clip.mp4", [*frames, *showing(JUICE, 40, empty_s=3)])
    with console(390, "--source", clip, "--store", tmp_path / "store.db") as (page, run):
        page.get_by_role("link", name="Review").click()
        page.get_by_role("article").filter(has_text="Seen 2 times").get_by_role(
            "button", name="Name it"
        ).click()
        confirm(page, JUICE)
        run.expect(event="enrolled", label=JUICE)
        run.expect(label=JUICE)
        page.get_by_role("button", name="None of mine").click()
        expect(page.locator("#groups")).to_have_text("Nothing to review.")


@pytest.mark.slow
def test_clicks_keys_and_a_second_browser_keep_to_themselves(minute_of, shop):
    clip = minute_of(JUICE)
    with console(1280, "--source", clip, "--store", shop) as (page, run):
        for old, new in ((MUG, "cup"), (TEA, "tin")):
            page.request.patch(f"{page.url}api/classes", params={"label": old}, data={"label": new})
        expect(page.locator("#headline")).to_have_text("unknown")
        page.get_by_role("button", name="Undo").dblclick()
        expect(page.locator("#coaching")).to_have_text(f"Undid renaming '{TEA}' to 'tin'.")
        page.keyboard.press("Space")
        page.keyboard.type("tuuuna")
        second = page.context.new_page()
        second.goto(page.url)
        expect(second.locator("#coaching")).to_contain_text("Someone else")
        with second.expect_response("**/api/answer"):
            second.keyboard.press("Escape")
        page.bring_to_front()
        page.keyboard.press("Enter")
        run.expect(event="enrolled", label="tuuuna")
        page.get_by_role("button", name=f"2 {MILK}").click()
        page.keyboard.press("Escape")
        expect(page.locator("#coaching")).to_have_text("Cancelled.")
        page.keyboard.press("Space")
        expect(page.locator("#answer")).to_be_focused()
    assert labels_in(shop) == ["cup", MILK, TEA, "tuuuna"]


@pytest.mark.slow
def test_dialogs_in_another_time_zone_and_while_the_store_changes(shop, photos, monkeypatch):
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    with (
        Recognizer.open(shop) as recognizer,
        console(390, "--no-camera", "--store", shop, zone="Asia/Tokyo") as (page, _),
    ):

        def opened(label, action):
            pause(page)
            page.get_by_role("article", name=label).get_by_role("button", name=action).click()

        page.get_by_role("link", name="Gallery").click()
        for typed, meant, shown in (
            ("2040-12-31", datetime(2040, 12, 31, 14, 59, 59, tzinfo=UTC), "Dec 31, 2040, 11:59"),
            ("2040-06-01 17:00", datetime(2040, 6, 1, 8, tzinfo=UTC), "Jun 1, 2040, 5:00"),
            (None, datetime(2040, 6, 1, 8, tzinfo=UTC), "Jun 1, 2040, 5:00"),
        ):
            opened(MUG, "Expiry")
            page.keyboard.type(typed or "")
            page.keyboard.press("Enter")
            expect(page.locator("dialog")).to_be_hidden()
            expect(page.get_by_role("article", name=MUG)).to_contain_text(shown)
            assert recognizer.store.get(MUG).expires == meant
        opened(MUG, "Expiry")
        expect(page.get_by_label("Or at this time")).to_have_value("2040-06-01T17:00")
        page.keyboard.type("6m\n")
        expect(page.locator("#dialog-error")).to_contain_text("minutes or months")
        page.get_by_label("never").check()
        confirm(page)
        assert not recognizer.store.get(MUG).expires

        opened(MILK, "Add")
        recognizer.rename(MILK, "carton")
        page.locator("dialog input[type=file]").set_input_files(photos / MILK / "5.jpg")
        confirm(page)
        opened(TEA, "Add")
        recognizer.forget(TEA)
        page.locator("dialog input[type=file]").set_input_files(photos / TEA / "5.jpg")
        page.locator("#dialog-ok").click()
        expect(page.locator("#dialog-error")).to_contain_text("erased meanwhile")
        assert [(c.label, c.snaps) for c in recognizer.classes()] == [(MUG, 4), ("carton", 5)]


@pytest.mark.slow
def test_part_of_a_group_is_named_and_undo_brings_its_card_back(tmp_path):
    frames = [frame for label in (JUICE, MUG, JUICE) for frame in showing(label, 2)]
    clip = write_video(tmp_path / "clip.mp4", [*frames, *showing(JUICE, 0, empty_s=40)])
    with console(390, "--source", clip, "--store", tmp_path / "store.db") as (page, _):
        page.get_by_role("link", name="Review").click()
        pair = page.get_by_role("article").filter(has_text="Seen 2 times")
        pair.get_by_role("button", name="An unnamed visit").first.click()
        pair.get_by_role("button", name="Name it").click()
        confirm(page, JUICE)
        assert "1 snap " in cli("list", "--store", tmp_path / "store.db").stdout
        expect(page.locator("#groups strong")).to_have_text(["Seen once", "Seen once"])
        page.request.post(page.url.replace("#review", "api/keys"), data={"key": "u"})
        expect(page.locator("#groups strong")).to_have_text(["Seen 2 times", "Seen once"])
