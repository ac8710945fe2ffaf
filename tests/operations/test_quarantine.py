"""The quarantine against real slurmctld and the real API server."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from itertools import count

import pytest

from tests.rigs.loopback import serving
from tests.support import RACK_A, TOPOLABEL, codes, run, save, script
from topolabel.clients.kubernetes import Kubernetes
from topolabel.demo.incidents import START, InjectedLine, link_down
from topolabel.model import label_keys as keys
from topolabel.store.database import Database
from topolabel.store.journal import Journal

NODES = [f"n{number}" for number in range(1, 7)]
READINGS = {
    "ok": f"{RACK_A}, 1, Completed, Success",
    "failed": f"{RACK_A}, 0, Completed, Insufficient Resources",
    "pending": "N/A, N/A, In Progress, N/A",
    "repair": f"{RACK_A}, 9, Completed, Success",
    "alone": f"{RACK_A}, 5, Completed, Success",
}


class InSlurm:
    name = "slurm"

    def __init__(self, slurm, tools):
        self.slurm = slurm
        slurm.start(f"SwitchName=s Nodes={','.join(NODES)}\n", NODES, "tree")
        slurm.put_on_path(tools)

    def update(self, node, *settings):
        assert self.slurm.run("scontrol", "update", f"NodeName={node}", *settings).returncode == 0

    def shown(self, node):
        text = self.slurm.run("scontrol", "show", "node", node).stdout
        return [
            line.strip() for line in text.splitlines() if re.match(r" +(State|Comment)=", line) or "Reason=" in line
        ]

    def held(self):
        rows = self.slurm.run("sinfo", "-hN", "-o", "%N|%T|%E").stdout.splitlines()
        return {row.split("|")[0] for row in rows if "|drain" in row and "|topolabel: " in row}

    def return_by_hand(self, node):
        self.update(node, "State=RESUME")

    def lose_the_mark(self, node):
        self.update(node, "Comment=RMA 7")


class InKubernetes:
    name = "kubernetes"

    def __init__(self, kube):
        self.kube = kube
        kube.add_nodes({name: {} for name in NODES})

    def taints(self, node):
        return [taint["key"] for taint in self.kube.api("GET", f"/api/v1/nodes/{node}")["spec"].get("taints", ())]

    def held(self):
        return {node for node in NODES if keys.QUARANTINE in self.taints(node)}

    def return_by_hand(self, node):
        self.kube.tool("kubectl", "taint", "node", node, f"{keys.QUARANTINE}-")

    def lose_the_mark(self, node):
        self.kube.patch(node, annotations={keys.QUARANTINE: None})


@pytest.fixture(params=["slurm", "kubernetes"])
def scheduler(request, tools):
    if request.param == "slurm":
        return InSlurm(request.getfixturevalue("new_slurm"), tools)
    return InKubernetes(request.getfixturevalue("kube"))


@pytest.fixture
def gpus(tmp_path):
    def save_readings(**states):
        header = "host, fabric.clusterUuid, fabric.cliqueId, fabric.state, fabric.status\n"
        rows = "".join(f"{node}, {READINGS[states.get(node, 'ok')]}\n" for node in NODES)
        return "--from", save(tmp_path, "gpus.csv", header + rows), "--repair-clique=9"

    return save_readings


def quarantine(scheduler, *arguments, exit=0):
    plan = json.loads(run("quarantine", f"--scheduler={scheduler.name}", "--json", *arguments, exit=exit).stdout)
    return {
        action: [step["node"] for step in plan[action]] for action in ("take", "release", "withheld") if plan[action]
    }


def blame(tmp_path, job, node, start, *more, after=90):
    log = save(tmp_path, "kern.log", f"{InjectedLine(start + after, node, link_down(14))}\n")
    jobs = save(tmp_path, "jobs", f"JobID|State|Start|End|NodeList\n{job}|FAILED|{start}|{start + 99}|n[1-4]\n")
    return run("attribute", "--sacct", jobs, "--logs", log, "--db", tmp_path / "db", "--json", *more)


def test_a_broken_tray_is_taken_settles_and_returns(scheduler, gpus, monkeypatch):
    broken = gpus(n1="failed", n2="pending", n3="repair")
    assert (quarantine(scheduler, *broken), scheduler.held()) == ({"take": ["n1", "n3"]}, set())
    assert (quarantine(scheduler, *broken, "--apply"), scheduler.held()) == ({"take": ["n1", "n3"]}, {"n1", "n3"})
    assert quarantine(scheduler, *broken, "--apply", "--settle=0") == {}

    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])

    def after(minutes, **states):
        clock[0] += 60 * minutes
        return quarantine(scheduler, *gpus(**states), "--apply")

    assert after(0, n3="alone") == after(6, n1="pending") == after(1) == {}
    assert after(9) == {"release": ["n3"]}, "n1's time began again"
    assert (after(2), scheduler.held()) == ({"release": ["n1"]}, set())
    if scheduler.name == "slurm":
        assert scheduler.shown("n1") == scheduler.shown("n6")
    else:
        assert scheduler.kube.annotations("n1") == {}
        assert {event["reason"] for event in scheduler.kube.api("GET", "/api/v1/events")["items"]} == {
            "Quarantined",
            "Released",
        }


def test_a_person_is_not_overruled_until_there_is_new_evidence(scheduler, gpus, tmp_path):
    def apply(*more, **states):
        return quarantine(scheduler, *gpus(**states), "--apply", "--settle=0", "--db", tmp_path / "db", *more)

    blame(tmp_path, 1, "n2", START)
    assert apply(n1="failed") == {"take": ["n2", "n1"]}, "and no victim"
    assert apply(n1="failed") == {}, "a blamed tray does not return by reading ok"
    for node in ("n1", "n2"):
        scheduler.return_by_hand(node)
    blame(tmp_path, 2, "n2", START + 5, after=88)  # the same fault, under another job
    assert apply(n1="failed") == {}
    scheduler.lose_the_mark("n2")
    assert apply() == {}
    blame(tmp_path, 3, "n2", START + 100, after=10)
    assert apply(n1="failed") == {"take": ["n2", "n1"]}
    assert quarantine(scheduler, "--release=n[1-2]", "--apply", "--db", tmp_path / "db") == {"release": ["n1", "n2"]}
    assert (apply(n1="failed"), scheduler.held()) == ({}, set())
    entries = Journal(Database(str(tmp_path / "db"))).entries()
    assert [entry.action for entry in entries] == ["take"] * 4 + ["release"] * 2
    assert "Xid" in entries[0].evidence


def test_a_blamed_tray_returns_through_the_repair_partition(scheduler, gpus, tmp_path):
    blame(tmp_path, 1, "n2", START)
    for state, expected in (("ok", {"take": ["n2"]}), ("failed", {}), ("ok", {}), ("repair", {}), ("pending", {})):
        assert quarantine(scheduler, *gpus(n2=state), "--apply", "--settle=0", "--db", tmp_path / "db") == expected
    for expected in ({"release": ["n2"]}, {}):
        assert quarantine(scheduler, *gpus(), "--apply", "--settle=0", "--db", tmp_path / "db") == expected


def test_a_verdict_that_comes_after_the_repair_takes_nothing(kube, gpus, tmp_path):
    def apply(**states):
        return quarantine(scheduler, *gpus(**states), "--apply", "--settle=0", "--db", tmp_path / "db")

    scheduler, now = InKubernetes(kube), int(time.time())
    assert (apply(n2="repair"), apply()) == ({"take": ["n2"]}, {"release": ["n2"]})
    blame(tmp_path, 1, "n2", now - 1000)
    assert apply() == {}
    blame(tmp_path, 2, "n2", now + 100)
    assert apply() == {"take": ["n2"]}


def test_a_swapped_tray_returns(kube, tmp_path):
    def readings(serial):
        header = "host, uuid, pci.bus_id, fabric.clusterUuid, fabric.cliqueId\n"
        rows = "".join(f"{node}, GPU-{serial}{node[1]}{RACK_A[2:]}, 00000009:01:00.0, {RACK_A}, 1\n" for node in NODES)
        return "--from", save(tmp_path, "gpus.csv", header + rows)

    scheduler = InKubernetes(kube)
    blame(tmp_path, 1, "n2", START, *readings("a"))
    for serial, expected in (("a", {"take": ["n2"]}), ("a", {}), ("b", {"release": ["n2"]}), ("b", {})):
        assert quarantine(scheduler, *readings(serial), "--apply", "--settle=0", "--db", tmp_path / "db") == expected


def test_a_source_that_calls_every_node_failed_takes_only_the_budget(scheduler, gpus):
    limits = ("--apply", "--max-nodes=2", "--settle=0")
    everything = dict.fromkeys(NODES, "failed")
    assert quarantine(scheduler, *gpus(**everything), *limits, exit=3) == {"take": NODES[:2], "withheld": NODES[2:]}
    assert quarantine(scheduler, *gpus(**everything), *limits, exit=3) == {"withheld": NODES[2:]}
    plan = quarantine(scheduler, *gpus(**everything | {"n1": "ok"}), *limits, exit=3)
    assert (plan["release"], plan["take"], scheduler.held()) == (["n1"], ["n3"], {"n2", "n3"})


def test_no_one_elses_reason_or_comment_is_altered(slurm, tools, gpus):
    scheduler = InSlurm(slurm, tools)
    scheduler.update("n1", "State=DRAIN", "Reason=bad fan")
    scheduler.update("n2", "State=DOWN", "Reason=on loan")
    scheduler.update("n3", "State=DOWN", "Reason=Not responding")
    scheduler.update("n4", "Comment=State=DRAIN 'soon' Reason=x")
    before = {node: scheduler.shown(node) for node in NODES}
    assert quarantine(scheduler, *gpus(**dict.fromkeys(NODES[:5], "failed")), "--apply") == {"take": NODES[2:5]}
    scheduler.update("n5", "State=DRAIN", "Reason=mine now")
    result = run("quarantine", "--scheduler=slurm", *gpus(), "--apply", "--settle=0", "--release=n1,n5")
    assert ("not-held" in codes(result), scheduler.held()) == (True, set())
    assert [scheduler.shown(node) for node in ("n1", "n2")] == [before["n1"], before["n2"]]
    assert (scheduler.shown("n4")[-1], "Reason=mine now" in scheduler.shown("n5")[-1]) == (before["n4"][-1], True)


def test_a_tray_that_a_health_check_drained_first_is_not_taken_after_its_repair(new_slurm, tools, gpus, tmp_path):
    scheduler = InSlurm(new_slurm, tools)
    scheduler.update("n2", "State=DRAIN", "Reason=NHC: Xid")
    blame(tmp_path, 1, "n2", START)
    given = (*gpus(), "--apply", "--db", tmp_path / "db")
    for _ in range(2):
        assert "warning[held-by-another]" in run("quarantine", "--scheduler=slurm", *given).stderr
    scheduler.return_by_hand("n2")
    assert (quarantine(scheduler, *given), "update" in (tools / "calls").read_text()) == ({}, False)
    blame(tmp_path, 2, "n2", START + 1000)
    assert quarantine(scheduler, *given) == {"take": ["n2"]}


def test_a_taint_that_is_added_meanwhile_survives(kube, gpus, monkeypatch):
    scheduler = InKubernetes(kube)
    kube.tool("kubectl", "cordon", "n1")
    call, added = Kubernetes.call, count()

    def interfering(self, method, *arguments, **keywords):
        if method == "PATCH" and (turn := next(added)) % 2 == 0:
            kube.tool("kubectl", "taint", "node", "n1", f"theirs{turn}:NoExecute")
        return call(self, method, *arguments, **keywords)

    monkeypatch.setattr(Kubernetes, "call", interfering)
    quarantine(scheduler, *gpus(n1="failed"), "--apply")
    assert scheduler.taints("n1") == ["theirs0", keys.QUARANTINE]
    quarantine(scheduler, *gpus(), "--apply", "--settle=0")
    assert set(scheduler.taints("n1")) == {"theirs0", "theirs2"}
    assert kube.api("GET", "/api/v1/nodes/n1")["spec"]["unschedulable"]


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_at_any_write_leaves_what_the_next_run_completes(new_slurm, tools, gpus, tmp_path, moment):
    scheduler = InSlurm(new_slurm, tools)
    real = (tools / "scontrol").rename(tools / "real")
    given = ("--scheduler=slurm", "--apply", "--settle=0", "--max-nodes=2", "--db", tmp_path / "db")
    script(tools / "scontrol", f'exec {real} "$@"')
    run("quarantine", *given, *gpus(n1="failed"))
    # Each run is killed at its first write that no earlier run has reached.
    once = f'if [ "$1" = update ] && mkdir "{tmp_path}/$2" 2>/dev/null; then'
    first = "" if moment == "before" else f'{real} "$@"; '
    script(tools / "scontrol", f'{once} {first}kill -9 $PPID; exit; fi; exec {real} "$@"')
    command = [*TOPOLABEL, "quarantine", *given, *gpus(n2="failed", n3="failed")]
    statuses = [subprocess.run(command, capture_output=True, timeout=120).returncode for _ in range(4)]
    assert (statuses, scheduler.held()) == ([-signal.SIGKILL] * 3 + [0], {"n2", "n3"})
    entries = Journal(Database(str(tmp_path / "db"))).entries()
    assert [(each.action, each.node) for each in entries] == [
        ("take", "n1"),
        ("release", "n1"),
        ("take", "n2"),
        ("take", "n3"),
    ]


def test_a_damaged_database_costs_no_verdict_and_no_drain(kube, gpus, tmp_path):
    scheduler = InKubernetes(kube)
    save(tmp_path, "db", b"SQLite format 3\0" + os.urandom(4000))
    result = blame(tmp_path, 1, "n2", START)
    (verdict,) = json.loads(result.stdout)
    assert (verdict["origins"][0]["node"], verdict["connector_reports"][-1]["connector"]) == ("n2", "database")
    assert "database-failed" in codes(result)
    for more in ((), ("--apply",)):
        assert quarantine(scheduler, *gpus(n1="failed"), "--db", tmp_path / "db", *more, exit=3) == {"take": ["n1"]}
    assert scheduler.held() == {"n1"}


def test_a_full_database_costs_no_verdict(tmp_path, monkeypatch):
    blame(tmp_path, 1, "n2", START)
    connect = sqlite3.connect

    def with_no_room(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", with_no_room)
    results = [blame(tmp_path, job, "n2", START + 1000 * job) for job in range(2, 8)]
    assert all(json.loads(result.stdout)[0]["origins"] for result in results)
    assert "full" in results[-1].stderr
    first, *_ = json.loads(run("verdicts", "--db", tmp_path / "db", "--json").stdout)
    assert "NVRM: Xid" in first["origins"][0]["evidence"][0]["text"]


def test_the_timer_quarantines_only_if_told_and_returns_no_node_on_an_old_reading(new_slurm, tools, gpus, tmp_path):
    scheduler, heard = InSlurm(new_slurm, tools), []

    def timer(enabled, readings, exit=0):
        settings = {
            "db": f"{tmp_path}/db",
            "quarantine": {"enabled": enabled, "settle": "1h", "maxNodes": 1},
            "webhook": {"url": url},
        }
        config = save(tmp_path, "config.yaml", json.dumps(settings))
        given = (
            "--config",
            config,
            "--history",
            tmp_path / "history",
            "--keep-going",
            "-o",
            tmp_path / "topology.conf",
        )
        said = run("generate", "slurm", *readings, *given, "--force", exit=exit).stderr
        assert bool(re.search(r"NodeName=n\[?1", said)) == (not enabled)
        return scheduler.held()

    with serving(lambda request: heard.append(json.loads(request.body)) or (200, {})) as url:
        assert timer(False, gpus(n1="failed")) == set()
        for broken in (["n1", "n2"], ["n1", "n2", "n3"], ["n1", "n3"]):
            assert timer(True, gpus(**dict.fromkeys(broken, "failed")), exit=3) == {"n1"}
        readings = gpus()
        assert timer(True, readings) == {"n1"}
        scheduler.update("n1", "Comment=[topolabel 1 ok:1700000000]")  # long ago
        readings[1].unlink()
        assert timer(True, readings, exit=3) == {"n1"}
        assert timer(True, gpus()) == set()
    assert [message["kind"] for message in heard] == ["withheld", "quarantine", "withheld", "release"]
