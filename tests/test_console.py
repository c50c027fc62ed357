"""The console, in a real browser."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support import JUICE, MILK, MUG, TEA, Running, program, showing, wait_for, write_video

MARKUP = "qu <img src=x onerror=alert(1)> ../x"
expect.set_options(timeout=30_000)


@contextmanager
def console(width, *arguments):
    flags = (
        "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=flags.split()
        )
        page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
        with Running("--web", 0, "--realtime", *arguments) as run:
            link = wait_for(lambda: re.search(r"(http://[^/]+)\S+", "".join(run.notes)))
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on(
                "request",
                lambda request: request.url.startswith(link[1]) or faults.append(request.url),
            )
            page.goto(link[0])
            yield page, run
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
    assert not faults


def confirm(page, text=None):
    if text is not None:
        page.locator("dialog input").first.fill(text)
    page.locator("#dialog-ok").click()
    expect(page.locator("dialog")).to_be_hidden()


@pytest.mark.parametrize(("width", "by_key"), [(1280, True), (390, False)], ids=["laptop", "phone"])
def test_enrol_recognise_correct_and_delete(tmp_path, width, by_key):
    clip = write_video(tmp_path / "clip.mp4", showing(JUICE, 60))
    with console(width, "--source", clip, "--store", tmp_path / "store.db") as (page, _):

        def answer(key, button, text):
            page.keyboard.press(key) if by_key else page.get_by_role("button", name=button).click()
            page.keyboard.type(text)
            page.keyboard.press("Enter") if by_key else page.get_by_role(
                "button", name="Save"
            ).click()

        expect(page.locator("#headline")).to_have_text("unknown")
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
        answer("Space", "Enrol", MARKUP)
        expect(page.locator("#headline")).to_have_text(MARKUP)
        expect(page.locator(".box.named")).to_have_text(MARKUP)
        expect(page.locator("#visits")).to_contain_text(MARKUP)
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
        page.get_by_alt_text(f"Delete snap 1 of {JUICE}").click()
        confirm(page)
        expect(page.locator("#classes h2")).to_have_text(["cup", MILK, JUICE])
        page.get_by_role("searchbox").fill("JUI")
        expect(page.locator("#classes article")).to_have_text([re.compile("5 snaps · until")])

        page.get_by_role("link", name="Map").click()
        expect(page.locator("#scores li")).to_have_count(3)
        picture = page.locator("#chart").screenshot()
        page.locator("#chart").press("+")
        assert page.locator("#chart").screenshot() != picture
        page.get_by_label("Ways").fill("2")
        page.get_by_label("Shots").fill("2")
        page.get_by_role("button", name="Replay").click()
        expect(page.locator("#scores li")).to_have_count(2)
        expect(page.locator("#map-note")).to_contain_text("projection")


def test_review_groups_visits_and_one_tap_settles_them(tmp_path):
    frames = [frame for label in (JUICE, MUG, JUICE) for frame in showing(label, 2)]
    clip = write_video(tmp_path / "clip.mp4", [*frames, *showing(JUICE, 40, empty_s=3)])
    with console(390, "--source", clip, "--store", tmp_path / "store.db") as (page, run):
        page.get_by_role("link", name="Review").click()
        page.get_by_role("article").filter(has_text="2 visits").get_by_role(
            "button", name="Name it"
        ).click()
        confirm(page, JUICE)
        run.expect(event="enrolled", label=JUICE)
        run.expect(label=JUICE)
        page.get_by_role("button", name="None of mine").click()
        expect(page.locator("#groups")).to_have_text("Nothing to review.")
