"""The console of a real server."""

import json
import re
import sqlite3
import time

from playwright.sync_api import expect

from tests.console.bad_day import EVIL, burn_in, failed_jobs, fits_the_width, fresh_sources, marks, troubled
from tests.rigs import eventually
from tests.support import run, save
from topolabel.demo.cluster import Cluster
from topolabel.model.label_keys import GPU_CLIQUE, QUARANTINE
from topolabel.model.quarantine import Mark
from topolabel.store import marks as node_marks


def text_of(server, route):
    return " ".join(
        re.sub(r"<[^>]*>", " ", server.get(route).data.decode().partition("<main")[2].partition("</main>")[0]).split()
    )


def test_five_racks_of_140_are_seen_at_once_and_open_by_keyboard(page, served, tmp_path):
    cluster, wanted = troubled(140)
    page.goto(served(*fresh_sources(tmp_path, cluster)).url)
    expect(page.locator("h1")).to_have_text("5 of 140 racks need attention")
    assert page.locator("#attention h2").all_inner_texts() == ["r001", "r029", "r057", "r085", "r113"]
    assert page.locator("#attention .mark").all_inner_texts() == [wanted[name] for name in sorted(wanted)]
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    expect(page.locator("#attention .card").last).to_be_in_viewport(ratio=1)
    page.keyboard.press("/")
    page.keyboard.type("r001-c12\n")
    expect(page.locator("h1")).to_contain_text("r001-c12")
    assert marks(page) == {"r001-c12": "cable down"}
    page.keyboard.press("/")
    page.keyboard.type("leaf-r057-2\n")
    expect(page.locator("#count")).to_have_text("1 rack, 1 switch")
    page.locator(".rack:visible").press("Enter")
    expect(page.locator("h1")).to_contain_text("Rack r057")
    assert marks(page) == {"r057-c18": "no report"}


def test_addresses_outlast_a_change_of_topology_and_the_page_renews_itself(page, served, tmp_path):
    cluster = Cluster(4)
    server = served(*fresh_sources(tmp_path, cluster), "--interval", "1s", "--history", tmp_path / "history")
    page.clock.install()
    page.goto(f"{server.url}/?q=r004-c04")
    address = server.url + page.get_attribute("#found a", "href")
    expect(page.locator("h1")).to_have_text("Nothing needs attention")
    cluster.power_off(cluster.rack("r002"))
    cluster.unplug("r004-c04 mlx5_1")
    fresh_sources(tmp_path, cluster)
    eventually(lambda: all(each in text_of(server, "/") for each in ("No tray of this rack", "mlx5_1")), "the change")
    page.clock.fast_forward("01:01")
    expect(page.locator("h1")).to_have_text("2 of 4 racks need attention")
    assert (marks(page), page.input_value("#search")) == ({"r004-c04": "cable down"}, "r004-c04")

    page.goto(address)
    expect(page.locator("h1")).to_have_text("r004-c04 in r004")
    page.click("a:text-is('r004-c04:mlx5_1')")
    expect(page.locator("tr:has(.mark)")).to_contain_text("It is in the history, but not in the scan.")
    expect(page.locator("tr:has(.time)")).to_contain_text("r004-c04 mlx5_1")
    page.goto(f"{server.url}/console/racks/r002")
    assert marks(page) == {f"r002-c{number:02d}": "no report" for number in range(1, 19)}

    server.kill()
    page.clock.fast_forward("01:01")
    expect(page.locator("#unreachable")).to_be_visible()
    again = served(*fresh_sources(tmp_path, cluster), "--history", tmp_path / "history")
    assert "No tray of this rack reported" in text_of(again, "/console/racks/r002")
    assert "r004-c04 mlx5_1" in text_of(again, "/console/history")


def test_every_page_works_offline_and_on_a_phone(page, served, tmp_path):
    cluster, wanted = troubled(4)
    given = fresh_sources(tmp_path, cluster)
    run("attribute", *given, *failed_jobs(tmp_path, cluster, "r002-c05", "r002-c11"), "--db", tmp_path / "db")
    burn_in(tmp_path, given, tmp_path / "db", "r00[3-4]-c[01-06]", "r004-c02 nvlink 400")
    server = served(*given)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    assert marks(page) == wanted | {"r002-c05": "blamed", "r002-c11": "blamed", "r004-c02": "burn-in"}
    for link, heading, telling in [
        ("job 4242", "Job 4242 failed because of link", "r002-c11 : Job 4243 blames"),
        ("r002-c05", "r002-c05 in r002", "Job 4243 failed"),
        ("leaf-r002-1", "Switch leaf-r002-1", "spine-p1-4"),
        ("r002", "Rack r002", "Jobs that blame a part of it"),
        ("Links", "Links", "1 of 348 cables is bad"),
        ("r001-c12:mlx5_0", "Cable r001-c12:mlx5_0", "Its neighbours have this cable"),
        ("Burn-ins", "Burn-ins", "11 nodes passed"),
        ("the burn-in", "Burn-in of", "400.1 GB/s"),
        ("r004-c02", "r004-c02 in r004", "52% slower"),
        ("History", "History", "r004-c02 failed burn-in"),
        ("Verdicts", "Verdicts", "Job 4242 failed"),
        ("API", "The HTTP API", "POST /v2/attributor"),
    ]:
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("h1")).to_contain_text(heading)
        assert telling in text_of(server, page.url.removeprefix(server.url))
        assert fits_the_width(page), link

    listed = server.get("/v2/verdicts?q=C11").json()
    assert [row["id"] for row in listed] == ["4243"]
    whole = json.loads(run("verdicts", "--db", tmp_path / "db", "--job", "4243", "--json").stdout)
    assert [server.get(f"/v2/verdicts/{name}").json() for name in (listed[0]["key"], "4243")] == whole * 2
    assert "Job 4243 failed" in text_of(server, "/console/verdicts/4243")
    for route in ("racks", "trays", "cables", "switches", "verdicts", "burn-ins"):
        assert server.status(f"/console/{route}/nothing") == 404
    assert server.status("/v2/verdicts/nothing") == 404

    burn_in(tmp_path, given, tmp_path / "db", "r00[2,4]-c[01-06]")
    page.goto(server.url)
    assert marks(page) == wanted | {"r002-c11": "blamed"}
    assert "r002-c05 has since been released or has passed" in text_of(server, "/console/verdicts/4242")

    with sqlite3.connect(tmp_path / "db") as database:
        database.execute("DROP TABLE faults")
    page.reload()
    assert marks(page) == wanted
    expect(page.locator(".banner:visible")).to_contain_text("Verdicts, burn-ins and the quarantine are not shown")
    assert "no such table" in text_of(server, "/console/verdicts/4242")


def test_markup_stays_text_on_every_page(page, served, tmp_path):
    cluster = Cluster(1)
    jobs = failed_jobs(tmp_path, cluster, "r001-c05")
    save(tmp_path, "syslog", (tmp_path / "syslog").read_text().replace("Link ", f"{EVIL} Link "))
    run("attribute", *jobs, "--logs", tmp_path / EVIL.replace("/", ""), "--db", tmp_path / "db", exit=None)
    snapshot = json.loads(run("discover", *fresh_sources(tmp_path, cluster)).stdout)
    text = json.dumps(snapshot).replace("r001-c01", json.dumps(EVIL)[1:-1]).replace("mlx5_0", json.dumps(EVIL)[1:-1])
    server = served("--from", save(tmp_path, "s.json", text.replace("leaf-r001-1", json.dumps(f"x{EVIL}")[1:-1])))
    page.goto(server.url)
    for link in (EVIL, f"{EVIL}:{EVIL}", EVIL, f"x{EVIL}"):
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("h1")).to_contain_text(link)
        expect(page.locator("h1")).not_to_contain_text("No such")
    for route in ("verdicts/4242", 'verdicts?q="><img src=x>', "trays/<img src=x>"):
        page.goto(f"{server.url}/console/{route}")
        assert "&lt;img" in page.content() or "<img" in page.input_value("main [name=q]")
        expect(page.locator("img")).to_have_count(0)


def test_a_mistyped_source_is_logged_and_shown(served, tmp_path):
    server = served("--from", tmp_path / "clustr.json")
    assert (server.status("/"), server.status("/console/trays/n1"), server.status("/console/verdicts")) == (
        503,
        503,
        200,
    )
    assert "The sources cannot be read" in text_of(server, "/")
    assert "clustr.json: cannot read it" in text_of(server, "/")
    eventually(lambda: "clustr.json: cannot read it" in server.log.read_text())


def test_a_source_that_is_lost_comes_first(served, tmp_path):
    server = served(*fresh_sources(tmp_path, troubled(4)[0]), "--interval", "1s")
    assert server.status("/") == 200
    (tmp_path / "smi.txt").unlink()
    eventually(lambda: "source-failed" in text_of(server, "/"))
    assert text_of(server, "/").index("smi.txt") < text_of(server, "/").index("cable down")


def test_kubernetes_says_what_is_quarantined_released_and_cordoned(page, served, tmp_path):
    cluster = Cluster(1, trays=4)
    run("attribute", *failed_jobs(tmp_path, cluster, "r001-c01", "r001-c02"), "--db", tmp_path / "db")
    mark = Mark(fault_time=time.time())
    specs = {"r001-c01": {"taints": [{"key": QUARANTINE, "effect": "NoSchedule"}]}, "r001-c03": {"unschedulable": True}}
    noted = {
        "r001-c01": {QUARANTINE: node_marks.put("job 4242", mark)},
        "r001-c02": {QUARANTINE: node_marks.put("", mark)},
    }
    items = [
        {
            "kind": "Node",
            "metadata": {"name": name, "labels": {GPU_CLIQUE: host.partition}, "annotations": noted.get(name, {})},
            "spec": specs.get(name, {}),
        }
        for name, host in cluster.hosts.items()
    ]
    page.goto(served("--from", save(tmp_path, "nodes.json", json.dumps({"kind": "List", "items": items}))).url)
    expect(page.locator(".elevation li")).to_have_text(["r001-c01blamed", "r001-c02", "r001-c03drained", "r001-c04"])
    expect(page.locator("#attention")).to_contain_text("The quarantine holds r001-c01: job 4242.")
