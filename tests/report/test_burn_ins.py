from rich.cells import cell_len

from tests.report.morning import HOSTILE, HOUR, NOW, advised, fault, job, report, stored, to_do
from tests.report.test_report import gpus
from tests.stored_burn_ins import SLOW, BurnIns, switch_fault, tray_fault
from tests.support import froms, run, save
from topolabel.demo.cluster import Cluster

WEEK = 7 * 24 * HOUR


def test_the_report_tells_of_faults_passes_and_coverage(tmp_path):
    cluster = Cluster(2)
    reasons = {
        "r001-c02": "topolabel: failed burn-in on nvlink",
        "r001-c03": "topolabel: failed burn-in on nvlink",  # and has passed
        "r001-c04": "topolabel: job 1: a GPU on r001-c04 (gpu-lost)",
        "r001-c05": "topolabel-failed",
    }
    states = {name: f"IDLE+DRAIN\n   Reason={reason}" for name, reason in reasons.items()}
    listing = "".join(f"NodeName={name} Arch=x\n   State={states.get(name, 'IDLE')}\n" for name in cluster.hosts)
    given = [*gpus(tmp_path, cluster), *froms(save(tmp_path, "nodes.txt", listing))]
    given += stored(tmp_path, job("1", fault("r001-c04")))
    assert (report(*given)["burn_in"], "Burn-in:" in run("report", *given).stdout) == (None, False)

    burn_ins, first, second = BurnIns(tmp_path / "t.db"), list(cluster.hosts)[:18], list(cluster.hosts)[18:]
    burn_ins.fail("retired", NOW - 9 * WEEK)
    burn_ins.passes(first, NOW - 5 * WEEK)
    burn_ins.passes(first[:16], NOW - 3 * WEEK)
    for node in ("r001-c02", "r001-c03", "r001-c03", "r001-c05"):
        burn_ins.fail(node, NOW - WEEK)
    burn_ins.passes(["r001-c03"], NOW - 3 * HOUR)
    burn_ins.fail("r001-c01.example.org", NOW - 2 * HOUR)
    switch = switch_fault(second[:10], NOW - HOUR)
    burn_ins.inconclusive(second[:10], NOW - HOUR, [switch, switch])

    data = report(*given)
    assert data["burn_in"] == {"passed": 13, "failed": 3, "inconclusive": 10, "overdue": 2, "never_tested": 8}
    assert [advised(data, kind) for kind in ("take", "release", "check")] == [["r001-c01"], ["r001-c03"], ["r001-c05"]]
    assert f"Reason=topolabel: failed burn-in on nvlink (ThresholdViolation): {SLOW}" in data["to_do"][0]["commands"][0]
    (shared,) = (each["text"] for each in data["to_do"] if each["kind"] == "shared-part")
    assert f"{switch.part}. {switch.action}" in shared
    held = {each["nodes"][0]: each["text"] for each in data["to_do"] if each["kind"] == "held"}
    assert held.pop("r001-c05").endswith("drained by hand, and failed by a burn-in.")
    command = f"once it passes `topolabel burn-in SOURCES --launcher slurm --db {tmp_path}/t.db --older-than 4w`"
    assert {name: (command in text, "repair partition" in text) for name, text in held.items()} == {
        "r001-c02": (True, False),
        "r001-c04": (True, True),
    }
    assert [(each["code"], each["nodes"][0]) for each in data["changes"] if each["nodes"][0] < "r002"] == [
        ("burn-in-failed", "r001-c01.example.org"),
        ("burn-in-passed", "r001-c03"),
    ]
    assert [each["code"] for each in report(*given, "--nodes=r001-c[03-04]")["changes"]] == ["burn-in-passed"]

    line = "Burn-in: 13 nodes passed within four weeks, 3 failed, 10 inconclusive, 2 overdue, 8 never tested."
    assert run("report", *given).stdout.splitlines()[1] == line
    run("report", *given, "--html", tmp_path / "page.html")
    assert all(said in (tmp_path / "page.html").read_text() for said in (line, "passed burn-in", "every pair is slow"))


def test_many_faults_with_any_evidence_stay_text_on_one_screen(tmp_path):
    cluster = Cluster(10)
    names, given = list(cluster.hosts), [*gpus(tmp_path, cluster), *stored(tmp_path)]
    faults = [tray_fault(name, NOW - HOUR, evidence=name + HOSTILE * 5) for name in names[::3]]
    faults += [switch_fault([name], NOW - HOUR)._replace(action=HOSTILE) for name in names[::18]]
    BurnIns(tmp_path / "t.db").inconclusive(names, NOW - HOUR, faults)
    screen = run("report", *given).stdout
    assert 45 <= len(screen.splitlines()) <= 50
    assert max(map(cell_len, screen.splitlines())) <= 120
    assert "\x1b" not in screen
    assert "over the budget, 10 to check" in to_do(screen)
    run("report", *given, "--html", tmp_path / "page.html")
    assert "<img" not in (tmp_path / "page.html").read_text()
