"""The page in a real headless Chromium."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report.morning import HOSTILE, fault, job, stored
from tests.rigs import program
from tests.support import run, save, sources
from topolabel.demo import cluster as clusters
from topolabel.demo import incidents

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    page, trouble = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))

    def open_page(*command):
        run(*command, "--html", tmp_path / "map.html")
        page.goto((tmp_path / "map.html").as_uri())
        return page

    yield open_page
    page.close()
    assert not trouble


def test_racks_search_links_and_both_themes(opened, tmp_path):
    page = opened("show", *sources(tmp_path, clusters.example()))
    expect(page.locator(".rack")).to_have_count(8)
    expect(page.locator(".rack li.pending")).to_have_text("r005-c07… pending")
    page.fill("#search", "R003-c1")
    expect(page.locator("#count")).to_have_text("9 found")
    expect(page.locator(".rack:visible")).to_have_count(1)
    page.click("aside a:text('r007-c12')")
    expect(page.locator("li:target")).to_be_visible()
    expect(page.locator("li:target")).to_have_text("r007-c12")
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
    assert len(backgrounds) == 2


def test_markup_stays_text(opened, tmp_path):
    evil = '"><img src=x onerror=alert(1)></script>{{ 7 * 7 }}'
    node = {"name": evil, "state": "ok", "reason": evil, "domain": evil, "partition": evil, "switches": [evil, evil]}
    finding = {"code": evil, "severity": "warning", "nodes": [evil], "message": evil}
    snapshot = {
        "format": 1,
        "taken_at": "2026-01-01T00:00:00Z",
        "nodes": [node],
        "findings": [finding],
        "racks": {evil: evil},
    }
    page = opened("show", "--from", save(tmp_path, "s.json", json.dumps(snapshot)))
    expect(page.locator("img")).to_have_count(0)
    for selector in (".rack li span", ".rack h3", "aside a", "main h2"):
        expect(page.locator(selector)).to_have_text(evil)


def test_a_verdict_is_drawn_on_the_map(opened, tmp_path):
    cluster = clusters.example()
    incident = incidents.example(cluster)
    page = opened(
        "attribute",
        *sources(tmp_path, cluster),
        "--sacct",
        save(tmp_path, "j", incidents.sacct(incident)),
        "--logs",
        save(tmp_path, "l", incident.syslog()),
    )
    expect(page.locator("li.origin")).to_have_text("r002-c07◆ ORIGIN")
    expect(page.locator("li.victim")).to_have_count(15)


def test_the_report_lists_everything_and_its_text_stays_text(opened, tmp_path):
    evil = fault("r001-c01", HOSTILE, action=HOSTILE, evidence=HOSTILE + "\udcff")
    jobs = [job(HOSTILE, evil, nodes=99), *(job(str(n), fault(None, f"switch {n}")) for n in range(80))]
    page = opened("report", *sources(tmp_path, clusters.example()), *stored(tmp_path, *jobs))
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("#to_do li.shared-part")).to_have_count(80)
    for selector in ("#to_do pre", "#failures b", "#failures code"):
        expect(page.locator(selector).first).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator("#changes")).to_contain_text("not known: give --history")
    page.click("nav a:text('What fits')")
    expect(page.locator("#fits td:text('9 + 9')")).to_be_in_viewport()


def test_ten_thousand_nodes(opened, tmp_path):
    page = opened("show", *sources(tmp_path, clusters.Cluster(556)))
    page.fill("#search", "r555-c18")
    expect(page.locator("li.found:visible")).to_have_count(1, timeout=60_000)
