"""`burn-in --run`, with real processes and a real database."""

import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from tests.burn_in.stand_in import StandIn
from tests.rigs import eventually
from tests.support import TOPOLABEL, causes, run, save, sources
from topolabel.demo.cluster import Cluster


class Bench(StandIn):
    def __init__(self, folder, cluster):
        super().__init__(folder)
        self.folder, self.cluster, self.db = folder, cluster, folder / "topolabel.db"

    def arguments(self, *more):
        return ["burn-in", *sources(self.folder, self.cluster), "--run", self.path, *more]

    def run(self, *more, exit=0):
        self.result = run(*self.arguments(*more), exit=exit)
        return json.loads(self.result.stdout) if self.result.stdout.startswith("{") else self.result.stdout

    def start(self, *more):
        return subprocess.Popen([*TOPOLABEL, *map(str, self.arguments(*more))], stderr=subprocess.DEVNULL)

    def sql(self, statement):
        with sqlite3.connect(self.db) as connection:
            rows = connection.execute(statement).fetchall()
        connection.close()
        return rows


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, Cluster(4, trays=6))


def not_passed(data):
    return {name: (each["result"], each["reason"]) for name, each in data["nodes"].items() if each["result"] != "pass"}


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


def test_a_healthy_cluster(bench):
    data = bench.run()
    assert (data["rounds"], len(data["nodes"]), not_passed(data), data["faults"]) == (2, 24, {}, [])
    assert sorted((each["round"], each["plane"], each["nodes"]) for each in data["tests"]) == sorted(bench.calls())
    assert all(each["result"] == "pass" and each["bus_bandwidth"] > 180 for each in data["tests"])
    assert bench.run("--text") == "24 tests in 2 rounds. Nodes: 24 passed.\n"


def test_a_tray_that_is_slow_on_both_planes_is_one_fault_beside_a_racks(bench):
    bench.spoil("r001-c03 nvlink 588", "r001-c03 network 120", "r002 nvlink 600")
    data = bench.run(exit=1)
    tray, rack = data["faults"]
    assert (tray["kind"], tray["node"], tray["plane"], tray["planes"]) == (
        "compute-tray",
        "r001-c03",
        "nvlink",
        ["nvlink", "network"],
    )
    assert (rack["kind"], rack["node"], rack["domain"]) == ("switch-tray", None, bench.cluster.hosts["r002-c01"].domain)
    assert "rack r002" in rack["action"]
    behind = {host.name: ("inconclusive", "SharedFault") for host in bench.cluster.rack("r002")}
    assert not_passed(data) == {"r001-c03": ("fail", "ThresholdViolation"), **behind}


@pytest.mark.parametrize(
    ("what", "reason"),
    [
        ("exit 1", "WorkloadFailed"),
        ("wrong=7", "WorkloadFailed"),
        ("exit 0", "WorkloadFailed"),
        (
            "echo \"r003-c01: Test CUDA failure a.cu:1 'uncorrectable ECC error encountered'\"; exit 1",
            "HardwareFailureDetected",
        ),
    ],
)
def test_a_tray_that_breaks_its_tests(bench, what, reason):
    bench.spoil(f"r003-c01 nvlink {what}")
    assert not_passed(bench.run(exit=1)) == {"r003-c01": ("fail", reason)}


def test_a_test_that_hangs_is_ended_with_its_children(bench):
    bench.spoil(f"r001-c01 nvlink [ $TOPOLABEL_ROUND != 1 ] || {{ sleep 600 & echo $! >{bench.folder}/pid; wait; }}")
    data = bench.run("--timeout=2s")
    assert (data["tests"][0]["ending"], not_passed(data)) == ("hung", {})
    assert "burn-in-did-not-repeat" in causes(bench.result)
    assert not is_alive((bench.folder / "pid").read_text().strip())


def test_the_tests_of_a_round_run_side_by_side_up_to_the_limit(bench):
    bench.spoil(f'r any until [ $(grep -c "^$TOPOLABEL_ROUND " {bench.folder}/calls) = 12 ]; do sleep 0.05; done')
    assert not_passed(bench.run()) == {}
    bench.spoil(f"r any mkdir {bench.folder}/turn || exit 1; sleep 0.01; rmdir {bench.folder}/turn")
    assert not_passed(bench.run("--parallel=1", "--nodes=r001-c[01-04]")) == {}


def test_a_missing_program_stops_the_run_and_fails_no_node(bench):
    bench.spoil("r any exec all_reduce_perf")
    data = bench.run("--db", bench.db, exit=2)
    assert "12 of 12 tests could not run" in bench.result.stderr
    assert "all_reduce_perf: not found" in bench.result.stderr
    assert (data["rounds"], set(not_passed(data).values()), data["faults"]) == (
        1,
        {("inconclusive", "SetUpFailed")},
        [],
    )
    assert bench.sql("SELECT * FROM burn_in_nodes") == []
    bench.spoil()
    assert not_passed(bench.run("--db", bench.db)) == {}


def test_a_program_that_one_node_or_one_rack_lacks_stops_nothing_and_blames_no_hardware(bench):
    bench.spoil("r001-c01 any exec all_reduce_perf", "r004 any exec all_reduce_perf")
    data = bench.run(exit=1)
    assert (set(not_passed(data).values()), len(not_passed(data)), data["faults"]) == (
        {("inconclusive", "SetUpFailed")},
        7,
        [],
    )


def test_nodes_that_are_broken_busy_or_drained_are_left_out_but_ours_are_tested(bench):
    bench.cluster.hosts["r001-c01"].condition = "pending"
    states = {
        "r002-c01": "ALLOCATED",
        "r002-c02": "IDLE+DRAIN\n   Reason=fan",
        "r003-c01": "IDLE+DRAIN\n   Reason=topolabel: slow",
    }
    listing = "".join(
        f"NodeName={name} Arch=x\n   State={states.get(name, 'IDLE')}\n\n" for name in bench.cluster.hosts
    )
    data = bench.run("--from", save(bench.folder, "nodes.txt", listing))
    assert (data["left_out"]["r002-c01"], data["left_out"]["r002-c02"]) == ("busy", "drained (fan)")
    assert set(data["left_out"]) == bench.cluster.hosts.keys() - bench.nodes() == {"r001-c01", "r002-c01", "r002-c02"}
    assert (data["rounds"], not_passed(data)) == (2, {})
    assert "r002-c02: left out, as drained (fan)" in bench.result.stderr


def test_a_dry_run_starts_and_keeps_nothing(bench):
    data = bench.run("--dry-run", "--db", bench.db)
    assert {(each["round"], each["plane"], len(each["nodes"])) for each in data["tests"]} == {(1, "nvlink", 2)}
    assert "nvlink  r001-c[01-06]\n" in bench.run("--dry-run", "--whole-partitions", "--text")
    assert (bench.calls(), bench.db.exists()) == ([], False)


def test_the_cycle_tests_only_what_is_due_with_a_few_partners(bench):
    cycle = ("--db", bench.db, "--older-than=4w")
    bench.spoil("r002-c05 network 120")
    assert set(not_passed(bench.run(*cycle, exit=1))) == {"r002-c05"}
    bench.spoil("r002-c05 network 120")
    assert not_passed(bench.run(*cycle, exit=1)) == {"r002-c05": ("fail", "ThresholdViolation")}
    assert len(bench.nodes()) == 8
    bench.spoil()
    assert bench.run(*cycle)["nodes"]["r002-c05"]["result"] == "pass"
    assert bench.sql("SELECT * FROM burn_in_faults WHERE answered IS NULL") == []
    assert bench.run(*cycle, "--text") == "No test was run. Nodes: 24 not due.\n"
    bench.sql("UPDATE burn_in_nodes SET time = time - 29 * 86400 WHERE node LIKE 'r004%'")
    assert (
        {host.name for host in bench.cluster.rack("r004")}
        < bench.run(*cycle)["nodes"].keys()
        < bench.cluster.hosts.keys()
    )


def test_a_cluster_that_is_slower_than_before_does_not_pass_until_that_is_the_baseline(bench):
    bench.run("--db", bench.db)
    bench.spoil("r nvlink 600")
    for _ in range(2):
        assert set(not_passed(bench.run("--db", bench.db, exit=1)).values()) == {("inconclusive", "MostNodesFailed")}
    assert (
        not_passed(bench.run("--db", bench.db, "--workload", save(bench.folder, "w.yaml", "env: {NCCL_ALGO: Tree}")))
        == {}
    )
    assert not_passed(bench.run("--db", bench.db, "--new-baseline")) == {}


def hang_in_round_two(bench):
    bench.spoil("r001-c01 nvlink 588", f"r004-c04 network echo $$ >{bench.folder}/pid; exec sleep 600")
    process = bench.start("--db", bench.db)
    pid = eventually(lambda: (file := bench.folder / "pid").exists() and file.read_text().strip(), "the hung test")
    eventually(lambda: bench.sql("SELECT count(outcome) FROM burn_in_tests") == [(23,)], "the other tests")
    return process, int(pid)


def test_a_killed_run_goes_on_where_it_was(bench):
    process, pid = hang_in_round_two(bench)
    bench.run("--db", bench.db, exit=3)
    assert "another burn-in is running" in bench.result.stderr
    process.kill()
    process.wait()
    os.kill(pid, signal.SIGKILL)
    bench.spoil("r001-c01 nvlink 588")
    assert len(bench.run("--db", bench.db, "--dry-run")["tests"]) == 1
    data = bench.run("--db", bench.db, exit=1)
    assert [round for round, _, _ in bench.calls() if round < 3] == [2]
    assert (set(not_passed(data)), sum(each["round"] < 3 for each in data["tests"])) == ({"r001-c01"}, 24)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_ends_its_tests(bench, number):
    process, pid = hang_in_round_two(bench)
    process.send_signal(number)
    assert (process.wait(60), is_alive(pid)) == (128 + number, False)
    bench.spoil()
    assert bench.run("--db", bench.db, "--fresh")["rounds"] == 2
    assert len(bench.calls()) == 24


def test_a_database_that_fails_midway_does_not_cost_the_conclusion(bench):
    bench.run("--db", bench.db)
    bench.sql("CREATE TRIGGER full BEFORE UPDATE ON burn_in_tests BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    bench.spoil("r001-c01 nvlink 588")
    assert set(not_passed(bench.run("--db", bench.db, exit=3))) == {"r001-c01"}
    assert "disk is full" in bench.result.stderr


def test_a_training_job_from_the_config(bench):
    line = "iteration $i/ 9 | elapsed time per iteration (ms): $((1680000 / bandwidth)).0 |"
    bench.spoil("r001-c02 nvlink 600", f'r any for i in 1 2 3; do echo "{line}"; done; exit $FROM_THE_WORKLOAD')
    config = "burnIn: {workload: {command: torchrun train.py, nodes: 3, env: {FROM_THE_WORKLOAD: 0}}, thresholds: {goodputRatio: 0.9}}"
    data = bench.run("--config", save(bench.folder, "config.yaml", config), exit=1)
    assert (set(not_passed(data)), {len(nodes) for _, _, nodes in bench.calls()}) == ({"r001-c02"}, {3})
    assert "2.8 s a step, 28% slower" in data["faults"][0]["evidence"]
    bench.run("--threshold", "avgTFLOPsPerGPU=900", exit=2)
    assert "no test gave avgTFLOPsPerGPU" in bench.result.stderr


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (["--threshold=speed=3"], "is not one of busBandwidthGBps"),
        (["--threshold=busBandwidthGBps=fast"], "takes one number"),
        (["--threshold=avgStepTimeSec=value >= 3"], "at most"),
        (["--threshold=goodputRatio=95"], "from 0 to 1"),
        (["--older-than=4w"], "needs --db"),
        (["--launcher=slurm"], "not both"),
        (["--run='a"], "no closing quotation"),
        (["--run=no-such-program"], "cannot run no-such-program"),
        (["--nodes=r001-c01"], "a test needs 2 nodes"),
        (["--workload=w.yaml"], "w.yaml:2: logPattern: it needs the group step_ms"),
        (["--config=c.yaml"], "c.yaml:3: burnIn.workload.nodes"),
    ],
)
def test_bad_input_starts_nothing(bench, monkeypatch, more, said):
    monkeypatch.chdir(bench.folder)
    save(bench.folder, "w.yaml", "command: train\nlogPattern: took\n")
    save(bench.folder, "c.yaml", "burnIn:\n  workload:\n    nodes: 1\n")
    bench.run(*more, exit=2)
    assert (said in bench.result.stderr, bench.calls()) == (True, []), bench.result.stderr


def test_a_fault_reaches_the_metrics_and_the_report(bench):
    bench.spoil("r001-c03 nvlink 588", "r002 nvlink 600")
    bench.run("--db", bench.db, "--textfile", bench.folder / "burn-in.prom", exit=1)
    metrics = (bench.folder / "burn-in.prom").read_text()
    assert 'topolabel_burn_in_failed_node{node="r001-c03",reason="ThresholdViolation"} 1.0' in metrics
    report = run("report", *sources(bench.folder, bench.cluster), "--db", bench.db, exit=None).stdout
    assert "Take r001-c03 out of service" in report
    assert "switch trays of rack r002" in report


def test_bad_uplinks_stay_open_through_a_retest_of_the_rack_alone_until_they_are_dismissed(bench):
    def to_do():
        return run("report", *sources(bench.folder, bench.cluster), "--db", bench.db, exit=None).stdout

    bench.spoil("r002 network [[ $TOPOLABEL_NODES =~ ^(r002-c..,?)+$ ]] || bandwidth=90")
    assert bench.run("--db", bench.db, exit=1)["faults"][0]["kind"] == "ib-switch"
    assert set(not_passed(bench.run("--db", bench.db, "--nodes=r002-c[01-06]")).values()) == {
        ("inconclusive", "NotRetested")
    }
    assert ("a fault of the uplinks" in to_do(), "inconclusive for r002-c[01-06]" in to_do()) == (True, True)
    assert "the uplinks of rack r002" in run("burn-in", "--db", bench.db, "--dismiss=r002-c[01-06]").stderr
    assert "uplinks" not in to_do()


def test_two_racks_are_told_that_their_uplinks_have_no_yardstick(bench):
    for is_told in (True, False):
        bench.run("--db", bench.db, "--nodes=r00[1-2]-c[01-06]")
        assert ("burn-in-uplinks-unjudged" in causes(bench.result)) is is_told
