"""The pages that `--html` saves."""

import json
import os
import time

import pytest
from playwright.sync_api import expect

from tests.console.bad_day import EVIL, failed_jobs, fits_the_width, fresh_sources, marks, troubled
from tests.report.morning import HOSTILE, fault, job, stored
from tests.support import run, save, sources
from topolabel.demo import cluster as clusters


@pytest.fixture
def opened(page, tmp_path):
    def open_page(*command):
        run(*command, "--html", tmp_path / "map.html", exit=None)
        page.goto((tmp_path / "map.html").as_uri())
        return page

    return open_page


def test_racks_and_trays_open_and_have_addresses(opened, tmp_path):
    page = opened("show", *sources(tmp_path, clusters.example()))
    expect(page.locator("h1:visible")).to_have_text("3 of 8 racks need attention")
    assert marks(page) == {"r005-c07": "pending", "r007-c12": "cable down"}
    page.click("#attention a:text-is('r007-c12')")
    assert page.url.endswith("#trays/r007-c12")
    expect(page.locator("li:target")).to_be_in_viewport()
    expect(page.locator(".opened:visible")).to_contain_text("r007-c12 mlx5_0 to leaf-r007-0 port 13 is down")
    expect(page.locator("#map")).to_be_hidden()
    page.fill("#search", "R003-c1")
    expect(page.locator("#count")).to_have_text("9 trays, 1 rack")
    page.reload()
    expect(page.locator(".rack:visible")).to_have_count(1)
    expect(page.locator("#map li.found")).to_have_count(9)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_search_finds_host_lists_findings_and_every_leaf(opened, tmp_path):
    page = opened("show", *sources(tmp_path, troubled(20)[0]))
    for typed, racks in {
        "r00[2-3]-c[01,07-08]": ["r002", "r003"],
        "r004-c01, R006-c02.example.com": ["r004", "r006"],
        "r[010-011]": ["r010", "r011"],
        "leaf-r008-3": ["r008"],
        "fabric manager": ["r013"],
        "cable down": ["r001"],
        "spine-p2": ["r017", "r018", "r019", "r020"],
        "n[1-99999999999]": [],
        "n[9-1],[": [],
    }.items():
        page.fill("#search", typed)
        assert page.locator(".rack:visible").all_inner_texts() == racks, typed
    expect(page.locator("#count")).to_have_text("Nothing found")
    page.fill("#search", "")
    page.select_option("[name=sort]", "worst")
    page.check("[name=only]")
    assert page.url.endswith("?sort=worst&only=trouble")
    assert page.locator(".rack:visible").all_inner_texts() == ["r001", "r005", "r009", "r013", "r017"]


def test_the_age_is_that_of_the_oldest_file(opened, tmp_path):
    given = fresh_sources(tmp_path, clusters.Cluster(2))
    expect(opened("show", *given).locator(".banner")).to_have_count(0)
    os.utime(tmp_path / "smi.txt", (time.time() - 200 * 86400,) * 2)
    page = opened("show", *given)
    expect(page.locator(".banner")).to_have_text(f"The data is 200 days old. Over a day old: {tmp_path / 'smi.txt'}.")
    expect(page.locator("#age")).to_contain_text("200 days old")


def test_a_long_name_is_shown_whole_on_a_phone(opened, page, tmp_path):
    names = [
        f"gke-training-cluster-production-a4x-highgpu-pool-with-a-long-name-0f3a91c2-{end}" for end in ("x1", "x2")
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    opened("show", "--from", save(tmp_path, "map.txt", "".join(f"{name}: rack\n" for name in names)))
    assert page.locator("#map .elevation a").all_inner_texts() == names
    assert page.locator("#map .elevation a").evaluate_all("all => all.every(a => a.scrollWidth <= a.clientWidth)")
    assert fits_the_width(page)
    page.goto(f"{page.url}#trays/{names[1].upper()}.example.com")
    expect(page.locator("li:target a")).to_have_text(names[1])


def test_markup_stays_text(opened, tmp_path):
    node = {"name": EVIL, "state": "ok", "reason": EVIL, "domain": EVIL, "partition": EVIL, "switches": [EVIL, EVIL]}
    finding = {"code": EVIL, "severity": "warning", "nodes": [EVIL], "message": EVIL}
    snapshot = {"format": 1, "taken_at": "2026-01-01T00:00:00Z", "nodes": [node], "findings": [finding]}
    page = opened("show", "--from", save(tmp_path, "s.json", json.dumps(snapshot | {"racks": {EVIL: EVIL}})))
    page.fill("#search", "<img")
    for selector in ("#map .elevation a", "#map h3 a", "#map h2", "#found a", "#attention .mark"):
        expect(page.locator(selector).first).to_have_text(EVIL)
    page.click("#found a")
    expect(page.locator("li:target")).to_be_visible()
    expect(page.locator("img")).to_have_count(0)


def test_verdicts_open_at_the_origin_tell_what_was_unread_and_agree(opened, tmp_path):
    cluster = clusters.Cluster(40)
    jobs = failed_jobs(tmp_path, cluster, "r039-c05", "r039-c11")
    page = opened("attribute", *fresh_sources(tmp_path, cluster), *jobs, "--logs", tmp_path / "lost.log")
    first = page.locator(".verdict").first
    expect(first.locator(".banner")).to_contain_text("lost.log: cannot read it")
    expect(first.locator("li.origin")).to_have_text("r039-c05ORIGIN")
    for selector in (".banner", "li.origin"):
        expect(first.locator(selector)).to_be_in_viewport()
    expect(page.locator(".drain")).to_have_text(["r039-c05", "r039-c11"])
    expect(page.locator(".leave")).to_have_text(["r039-c[01-04,06-10,12-18]"] * 2)
    expect(first.locator(".elsewhere")).to_contain_text("r039-c11: Job 4243 blames link")


def test_a_switch_at_fault_is_drawn_in_its_rack(opened, tmp_path):
    cluster = clusters.Cluster(2)
    page = opened(
        "attribute", *sources(tmp_path, cluster), *failed_jobs(tmp_path, cluster, "r002-c05", kind="switch-tray")
    )
    expect(page.locator(".verdict h3")).to_contain_text("r002")
    expect(page.locator(".verdict li.switches")).to_have_text("NVLink switchesblamed")
    expect(page.locator(".drain")).to_have_text("Nothing")


def test_a_verdict_needs_no_topology(opened, tmp_path):
    page = opened("attribute", *failed_jobs(tmp_path, clusters.Cluster(1), "r001-c05"))
    expect(page.locator(".verdict li.origin")).to_have_text("r001-c05ORIGIN")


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


def test_many_racks_fit_one_screen(opened, tmp_path):
    page = opened("show", *sources(tmp_path, troubled(320)[0]))
    expect(page.locator("h1:visible")).to_have_text("5 of 320 racks need attention")
    expect(page.locator(".rack").last).to_be_in_viewport()
    page.fill("#search", "r319-c18")
    page.keyboard.press("Enter")
    expect(page.locator("li:target")).to_have_text("r319-c18")
