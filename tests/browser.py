"""The console of a running program, in a real browser."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support import Running, program, wait_for

at_both_widths = pytest.mark.parametrize(
    "width", [pytest.param(1280, marks=pytest.mark.slow), 390], ids=["laptop", "phone"]
)
MARKUP = "qu <img src=x onerror=alert(1)> ../x"
expect.set_options(timeout=30_000)


@contextmanager
def console(width, *arguments, zone=None):
    flags = (
        "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
        " --disable-gpu"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=flags.split()
        )
        page, faults = (
            browser.new_context(
                viewport={"width": width, "height": 800}, timezone_id=zone
            ).new_page(),
            [],
        )
        with Running("--web", 0, "--realtime", *arguments) as run:
            link = wait_for(lambda: re.search(r"(http://[^/]+)\S+", "".join(run.notes)))
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on(
                "request",
                lambda request: link[1] in request.url or faults.append(request.url),
            )
            page.goto(link[0])
            yield page, run
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
    assert not faults, faults


def pause(page):
    """A second tap in one place is dropped for a moment."""
    page.wait_for_timeout(500)


def confirm(page, text=None):
    if text is not None:
        page.locator("dialog input").first.fill(text)
    page.locator("#dialog-ok").click()
    expect(page.locator("dialog")).to_be_hidden()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def saved(page, button):
    """The text of the file that a button downloads."""
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_text("utf-8-sig")
