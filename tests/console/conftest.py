"""A real headless Chromium, which may ask nothing of any place but the page's own."""

import pytest
from playwright.sync_api import sync_playwright

from tests.rigs import eventually, program

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    context, trouble = browser.new_context(viewport={"width": 1440, "height": 900}), []

    def refuse(route):
        trouble.append(route.request.url)
        route.abort()

    context.route(lambda url: not url.startswith(("file:", "http://127.0.0.1:")), refuse)
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    # The browser also logs each answer that is no success.
    page.on("console", lambda said: said.text.startswith("Failed to load resource") or trouble.append(said.text))
    yield page
    context.close()
    assert not trouble


@pytest.fixture
def served(daemon, tmp_path):
    def start(*options):
        server = daemon("serve", "--db", tmp_path / "db", *options)
        eventually(lambda: server.status("/healthz") == 200, "the server's start")
        return server

    return start
