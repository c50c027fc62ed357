"""The console's three questions, in a real browser: who came, what is confused, and whether it is
still watching.
"""

import re
import shutil
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import MARKUP, at_both_widths, confirm, console, go, pause, saved
from edge_fewshot import Recognizer
from edge_fewshot.store import visits
from network import Mosquitto
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    TWIN,
    Running,
    cli,
    free_port,
    program,
    showing,
    write_video,
)

PROMISED = {"timeout": 5000}


@pytest.fixture(scope="module")
def while_out(tmp_path_factory, shop_template):
    """The shop after a run without a console: its mug came once, and a stranger three times."""
    folder = tmp_path_factory.mktemp("out")
    frames = [frame for label in (JUICE, MUG, JUICE, JUICE) for frame in showing(label, 1.5)]
    store, clip = shutil.copy(shop_template, folder), write_video(folder / "clip.mp4", frames)
    cli("run", "--source", clip, "--keep-pictures", "7d", "--store", store)
    with Recognizer.open(store) as recognizer:
        recognizer.rename(TEA, "=tea")
        tea = recognizer.store.get("=tea").id
        visits.begin(recognizer.store, "earlier", tea, 0.8, time.time() - 3 * 86_400)
    return store


@at_both_widths
def test_who_came(while_out, tmp_path, width):
    store = Path(shutil.copy(while_out, tmp_path))
    with console(width, "--no-camera", "--store", store) as (page, _):
        names, sums = page.locator(".visit strong"), page.locator("#sums li")
        go(page, "Visits")
        expect(names).to_have_text(["unknown", "unknown", MUG, "unknown"])
        expect(sums).to_have_text([f"{MUG}1", "unknown3", "In all4"])
        page.get_by_role("link", name="seen 3 times").first.click()
        page.get_by_role("button", name="Name it").click()
        expect(page.locator("dialog img")).to_have_count(3)
        confirm(page, MARKUP)
        go(page, "Visits")
        expect(names).to_have_text([MARKUP, MARKUP, MUG, MARKUP])
        page.get_by_role("button", name="Earlier day").click()
        expect(names).to_have_text(["=tea"])
        page.get_by_role("searchbox").fill("MUG")
        expect(sums).to_have_text([f"{MUG}1", "In all1"])
        page.get_by_role("searchbox").fill("tea")
        assert saved(page, "Save these visits").splitlines()[1].split(",")[2] == "'=tea"
        page.get_by_role("searchbox").fill("")
        expect(page.locator(".visit img")).to_have_count(4)
        page.get_by_role("switch").click()
        expect(page.locator("#dialog-ok")).to_have_class("danger")
        confirm(page)
        expect(page.locator(".visit img")).to_have_count(0)
        expect(page.get_by_role("switch")).not_to_be_checked()
        page.get_by_role("switch").click()
        expect(page.locator("#keep-for")).to_have_value(str(7 * 86_400))


@at_both_widths
def test_what_is_confused(twins, photos, width):
    with console(width, "--no-camera", "--store", twins) as (page, _):
        go(page, "Map")
        expect(page.locator("#verdict")).to_contain_text("1 pair is confused")
        expect(page.locator("#verdict")).to_be_in_viewport()
        listed = page.locator("#scores").inner_text()
        page.get_by_label("Shots").fill("2")
        page.get_by_role("button", name="Replay").click()
        expect(page.locator("#map-note")).to_contain_text("more snaps than that")
        expect(page.locator("#map-note")).to_be_in_viewport()
        assert page.locator("#scores").inner_text() == listed
        pair = page.locator("#pairs article")
        expect(pair.get_by_alt_text(f"A snap of {TWIN}")).to_have_count(4)
        pair.locator(".stack", has_text=MUG).get_by_role("button", name="Join as this").click()
        confirm(page)
        expect(page.locator("#verdict")).to_have_text("Every class gets its name.")

        go(page, "Gallery")
        mug = page.get_by_role("article", name=MUG)
        for told in ("does not look like", "has those pictures already"):
            pause(page)
            mug.get_by_role("button", name="Add").click()
            field = page.locator("dialog input[type=file]")
            field.set_input_files(photos / JUICE / "0.jpg")
            assert field.bounding_box()["width"] < page.locator("dialog").bounding_box()["width"]
            page.locator("#dialog-ok").click()
            expect(page.locator("#toast")).to_contain_text(told)
            shown, below = (page.locator(part).bounding_box() for part in ("#pages", "#toast"))
            assert shown["y"] + shown["height"] <= below["y"]
            page.get_by_role("button", name="Dismiss this message").click()
            expect(page.locator("#toast")).to_be_hidden()
        expect(mug.locator(".odd")).to_have_count(1)
        strip = mug.locator(".snaps")
        strip.evaluate("strip => strip.scrollLeft = 150")
        mug.get_by_role("button", name="Delete snap 4").press("Enter")
        page.go_back()
        expect(page.locator("dialog")).to_be_hidden()
        mug.get_by_role("button", name="Delete snap 4").press("Enter")
        confirm(page)
        expect(mug).to_contain_text("8 snaps")
        expect(mug.get_by_role("button", name="Delete snap 4")).to_be_focused()
        assert strip.evaluate("strip => strip.scrollLeft") == 150
        page.get_by_role("searchbox").fill(MILK)
        page.get_by_role("article", name=MILK).get_by_role("button", name="Rename").click()
        confirm(page, "carton")
        expect(page.get_by_role("article", name="carton")).to_be_in_viewport()
        pause(page)
        page.route("**/api/backup", lambda route: route.abort())
        page.get_by_role("button", name="Download a backup").click()
        expect(page.locator("#toast")).to_contain_text("was not saved")


@at_both_widths
def test_whether_it_is_watching(shop, minute_of, width):
    cli("rename", MUG, long := "a mug with a very long name " * 4 + "indeed", "--store", shop)
    arguments = (
        "--source",
        minute_of(MUG),
        "--expires",
        "8h",
        "--store",
        shop,
        "--web",
        free_port(),
    )
    with console(width, *arguments) as (page, run):
        caption, picture = page.locator(".box.named span"), page.locator("#picture")
        expect(caption).to_have_text(long)
        inner, outer = caption.bounding_box(), picture.bounding_box()
        assert outer["x"] - 2 <= inner["x"] <= outer["x"] + outer["width"] - inner["width"] + 20
        page.get_by_role("button", name="Change").click()
        confirm(page, "2d")
        expect(page.locator("#lifetime")).to_contain_text("erased after 2 days")
        for other in [page.context.new_page() for _ in range(3 * (width > 400))]:
            other.goto(page.url)
        page.get_by_role("button", name="Wrong answer").click()
        expect(page.locator("#taken img")).to_have_js_property("naturalWidth", 144)

        def knows_nothing(why):
            expect(page.locator("#trouble")).to_contain_text(why, **PROMISED)
            for gone in (".box", "#prompt", "#totals li", "#recent li", "#taken img"):
                expect(page.locator(gone).first).to_be_hidden(timeout=100)
            expect(page.locator("#enrol")).to_be_disabled(timeout=100)
            assert page.evaluate("!picture.getContext('2d').getImageData(99, 99, 1, 1).data[3]")
            page.keyboard.press("Space")
            assert page.locator("#prompt").is_hidden()

        run.process.send_signal(signal.SIGSTOP)
        try:
            knows_nothing("does not answer")
        finally:
            run.process.send_signal(signal.SIGCONT)
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#link")).to_have_text("Watching")
        run.process.terminate()
        run.process.wait()
        knows_nothing("does not answer")
        go(page, "Gallery")
        expect(page.locator("#upload")).to_be_hidden()
        shop.with_suffix(".db.token").unlink()
        with Running("--no-camera", *arguments[4:]):
            expect(page.locator("#trouble")).to_contain_text("new link")
            page.reload()
            expect(page.get_by_role("heading")).to_have_text("You are not signed in")
            expect(page.locator("body")).to_have_css("font-size", "18px")
    with Recognizer.open(shop) as recognizer:
        assert float(recognizer.store.setting("lifetime_s")) == 2 * 86_400


@at_both_widths
def test_results_show_while_the_camera_is_down(shop, width):
    with console(width, "--source", f"http://127.0.0.1:{free_port()}/", "--store", shop) as (
        page,
        _,
    ):
        expect(page.locator("#no-picture")).to_contain_text("sends no picture")
        expect(page.locator("#enrol")).to_be_disabled()
        page.request.patch(f"{page.url}api/classes", params={"label": TEA}, data={"label": "tin"})
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#coaching")).to_have_text(f"Undid renaming '{TEA}' to 'tin'.")
        assert not re.search(r"--\w|[Pp]ress ", page.locator("#live-page").inner_text())


def test_the_other_devices(shop, tmp_path, monkeypatch):
    program("mosquitto")
    monkeypatch.setenv("EDGE_FEWSHOT_SYNC_KEY", "five words that nobody guesses")
    with closing(Mosquitto()) as broker:
        common = ("--no-camera", "--sync", broker.address, "--store")
        with console(390, *common, shop) as (page, _):
            devices = page.locator("#devices li")
            with Running(*common, tmp_path / "till.db", "--name", MARKUP):
                expect(devices).to_have_text(
                    ["This deviceup to date", f"{MARKUP}up to dateHeard just now"]
                )
            cli("forget", MUG, "--store", shop)
            expect(devices.last).to_contain_text("behind")
            broker.close()
            expect(page.locator("#sync")).to_contain_text("not syncing")
