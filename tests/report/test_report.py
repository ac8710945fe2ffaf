import json
import os
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from rich.cells import cell_len

from tests.report.morning import HOSTILE, NOW, advised, fault, job, report, stored, to_do
from tests.support import ROOT, froms, run, save, script, sources
from topolabel.base.clock import now
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster, example
from topolabel.model.quarantine import JournalEntry
from topolabel.operations.reconcile import Observer, PassOptions, reconcile
from topolabel.operations.sources import Reader, Sources
from topolabel.store.database import Database
from topolabel.store.history import History
from topolabel.store.journal import Journal


def gpus(folder, cluster):
    return froms(save(folder, "smi.txt", dumps.nvidia_smi(cluster)))


def unknown(data):
    return {gap["section"]: gap["message"] for gap in data["not_known"]}


def test_a_quiet_night_says_so_and_what_was_not_given_is_not_called_quiet(tmp_path):
    given = sources(tmp_path, Cluster(3))
    bare = run("report", *given).stdout
    assert bare.count("Not known: give --db.") == 2
    assert "not known: give --history" in bare
    assert "Nothing to do, as far as is known." in bare
    assert "Nothing changed" not in bare
    assert "No failed job" not in bare
    assert [report(*given)[part] for part in ("changes", "failures", "offenders")] == [None] * 3
    record(tmp_path, given, hours_ago=30)
    whole = run("report", *given, *stored(tmp_path), "--history", tmp_path / "history").stdout
    for said in ("Nothing changed.", "No failed job", "No part keeps failing.", "r[001-003], each  18 of 18"):
        assert said in whole
    assert "nothing to report on" in run("report", exit=2).stderr
    assert "unknown provider" in run("report", "--provider", "nope", exit=2).stderr


def test_node_hours_count_each_run_once(tmp_path):
    gpu, other, switch = fault("n1"), fault("n2", confidence="medium"), fault(None, "a switch tray in rack a")
    data = report(
        *stored(
            tmp_path,
            *(job("1", gpu), job("1.0", gpu, start=-2.5), job("1.1", start=-2)),  # 20
            *(job("2", gpu, start=-9, end=-8), job("2.0", gpu, start=-9, end=-8), job("2", gpu, other)),  # 10 + 20
            *(job("3", ending="pass"), job("3.4", switch, start=-2, nodes=3)),  # only the step: 3
            job("4", switch, ending="cancelled", sub_domain="workload_owner"),  # 20
            *(job("5_1.0", nodes=1), job("5_1.1", nodes=1)),  # 2 + 2
            *(job("6"), job("6.0", fault("n3", cause="application"))),  # 20
            *(job("llama-3.1", nodes=2), job("llama-3.2", nodes=2)),  # 4 + 4
            job("7", ending="expected_failure"),
            job("8", ending="pass"),
            job("9", gpu, start=-30, end=-25),
        )
    )
    failures = data["failures"]
    assert (len(failures["jobs"]), failures["node_hours"], failures["stopped"]) == (9, 105, 1)
    assert [(each["part"], sorted(each["jobs"]), each["node_hours"]) for each in failures["parts"]] == [
        ("a GPU on n1", ["1", "2", "2"], 50),
        ("a switch tray in rack a", ["3", "4"], 23),
        ("a GPU on n2", ["2"], 20),
    ]
    classes = [(each["class"], each["node_hours"]) for each in failures["classes"]]
    assert classes == [("application", 20), ("unattributed", 12)]
    assert [(each["kind"], each["nodes"]) for each in data["to_do"]] == [("take", ["n1"]), ("shared-part", [])]
    assert data["to_do"][1]["text"].endswith("Replace it.")


def record(folder, given, hours_ago):
    snapshot = reconcile(Reader(Sources(files=list(map(str, given[1::2])))), [], Observer(), PassOptions()).snapshot
    History(folder / "history", 200).record(replace(snapshot, taken_at=now() - timedelta(hours=hours_ago)))


def test_changes_that_came_and_went_between_runs_with_other_sources(tmp_path):
    cluster = Cluster(2)
    cluster.hosts["r002-c01"].condition = "lost"
    record(tmp_path, sources(tmp_path, cluster), 50)
    cluster.hosts["r002-c01"].condition = "ok"
    record(tmp_path, gpus(tmp_path, cluster), 40)
    record(tmp_path, sources(tmp_path, cluster)[:2], 9)
    cluster.hosts["r001-c05"].condition = "lost"
    record(tmp_path, gpus(tmp_path, cluster), 8)
    cluster.hosts["r001-c05"].condition = "ok"
    record(tmp_path, gpus(tmp_path, cluster), 7)
    cluster.unplug("r002-c09 mlx5_1")
    given = [*sources(tmp_path, cluster), "--history", tmp_path / "history"]
    before = {file: file.read_bytes() for file in (tmp_path / "history").iterdir()}
    data = report(*given)
    assert [change["message"] for change in data["changes"]] == [
        "cable gone: r002-c09 mlx5_1 to leaf-r002-1 port 10",
        "tray r001-c05 reads ok again",
        "tray r001-c05 failed (a GPU is lost)",
    ]
    assert advised(data, "cable") == ["r002-c09"]
    assert before == {file: file.read_bytes() for file in (tmp_path / "history").iterdir()}
    assert len(report(*given, "--nodes", "r002-c[01-18]")["changes"]) == 1
    assert "The history starts at" in run("report", *given, "--since", "9d").stdout
    sorted(before)[-1].write_text("{")
    damaged = run("report", *given, exit=3)
    assert sorted(before)[-1].name in damaged.stderr
    assert "r001-c05 failed" in damaged.stdout


@pytest.mark.parametrize("damage", ["absent", "not a database", "a lost table"])
def test_a_bad_database_costs_only_its_sections(tmp_path, damage):
    cluster, db = example(), tmp_path / "t.db"
    cluster.hosts["r001-c01"].condition = "lost"
    if damage == "not a database":
        db.write_text("x" * 5000)
    elif damage == "a lost table":
        stored(tmp_path, job("1"))
        sqlite3.connect(db).execute("DROP TABLE faults")
    result = run("report", *sources(tmp_path, cluster), "--db", db, exit=3)
    assert "NodeName=r001-c01 State=DRAIN" in result.stdout
    assert "FAILED JOBS\n  Not known" in result.stdout
    assert "9 + 9" in result.stdout
    assert str(db) in result.stderr
    assert db.exists() == (damage != "absent")


def test_a_failed_source_costs_only_what_it_knows(tmp_path):
    db = stored(tmp_path, job("1", fault("r001-c02")))
    alone = report("--from", tmp_path / "gone.txt", *db, exit=3)
    assert (alone["fits"], alone["failures"]["jobs"], advised(alone, "take")) == (None, ["1"], ["r001-c02"])
    beside = report(*gpus(tmp_path, Cluster(1)), "--provider", "slurm", *db, exit=3)
    assert advised(beside, "take") == ["r001-c02"]
    assert beside["fits"][0]["free"] == [17]
    assert "Slurm could not be asked" in unknown(beside)["to_do"]


@pytest.mark.parametrize("may_write", [True, False])
def test_an_older_database_is_left_as_it_is(tmp_path, monkeypatch, may_write):
    db = save(tmp_path, "only/a ?#%.db", "")
    with closing(sqlite3.connect(db)) as old:
        old.executescript((ROOT / "tests/released/0.1.0/database.sql").read_text() + "PRAGMA journal_mode = WAL;")
    released = db.read_bytes()
    monkeypatch.setattr(os, "access", lambda *arguments: may_write)
    data = report("--db", db)
    assert (data["failures"], data["offenders"] is None) == (None, False)
    assert {file: file.read_bytes() for file in db.parent.iterdir()} == {db: released}


def test_advice_from_a_saved_listing_returns_only_what_is_ours_and_well(tmp_path):
    cluster = Cluster(2)
    reasons = {
        "r001-c01": "topolabel: failed: a GPU is lost",
        "r001-c02": "topolabel-pending",
        "r001-c03": "bad fan, says topolabel: ask Ann",
        "r001-c04": "topolabel-failed",  # and blamed since
        "r001-c05": "topolabel-pending",  # and still so
        "r001-c06": "topolabel-no-nvlink",
        "r001-c07": "topolabel-alone",
        "r001-c08": "topolabel-short-block",
        "r001-c09": "topolabel: job 1: a GPU on r001-c09 (gpu-lost)",
        "r001-c10": "ask Ann",  # and broken
        "r002-c02": "topolabel-out-for-repair",  # which answers its verdict
    }
    for name, condition in {"c05": "pending", "c06": "hgx", "c10": "lost", "c11": "pending", "c12": "lost"}.items():
        cluster.hosts[f"r001-{name}"].condition = condition
    cluster.hosts["r001-c07"].clique = 9
    states = {name: f"IDLE+DRAIN\n   Reason={reason}" for name, reason in reasons.items()} | {"r002-c01": "ALLOCATED"}
    listing = "".join(f"NodeName={name} Arch=x\n   State={states.get(name, 'IDLE')}\n" for name in cluster.hosts)
    given = [*gpus(tmp_path, cluster), *froms(save(tmp_path, "nodes.txt", listing))]
    db = stored(
        tmp_path, job("2", fault("r001-c04"), fault("r002-c02")), job("3", fault("r001-c13", confidence="medium"))
    )
    journal, left = Journal(Database(str(db[1]))), [JournalEntry(NOW, "slurm", "leave", "r001-c04", "", "", NOW)]
    journal.add(left, are_done=False)
    journal.end("slurm", left)
    data = report(*given, *db)
    assert advised(data, "take") == ["r001-c12"]
    assert advised(data, "release") == ["r001-c01", "r001-c02", "r002-c02"]
    assert advised(data, "held") == ["r001-c04", "r001-c09"]
    assert [rack["free"] for rack in data["fits"]] == [[6], [16]]
    assert "Slurm was not asked" in unknown(data)["to_do"]
    assert not advised(report(*given, "--db", save(tmp_path, "bad.db", "x" * 999), exit=3), "release")


def test_one_screen_however_much_went_wrong(tmp_path):
    cluster = Cluster(120)
    names = list(cluster.hosts)
    record(tmp_path, gpus(tmp_path, cluster), 30)
    for number in range(120):
        cluster.repartition(cluster.rack(f"r{number + 1:03d}")[: number % 9], 1)
        cluster.hosts[names[18 * number + 17]].condition = "lost" if number % 2 else "pending"
    jobs = [job(str(n), fault(names[n], f"{HOSTILE} {n}" * 3), fault(None, f"switch {n % 50}")) for n in range(500)]
    jobs += [job(f"9{n:03d}", sub_domain=name) for n, name in enumerate(("application", "ambiguous", "unattributed"))]
    given = [*gpus(tmp_path, cluster), *stored(tmp_path, *jobs), "--history", tmp_path / "history"]
    screen, data = run("report", *given).stdout, report(*given)
    lines = screen.splitlines()
    assert 45 <= len(lines) <= 50
    assert max(map(cell_len, lines)) <= 120
    assert "\x1b" not in screen
    assert len(advised(data, "take")) == 108
    assert len(advised(data, "withheld")) > 400
    assert f"and {108 - screen.count('# Take')} to take, {len(advised(data, 'withheld'))} over the budget" in screen
    assert f"and {550 - screen.count('  high  ')} more parts" in screen
    for said in ("more changes", "more rows", "(no cause found)", "scontrol update"):
        assert said in screen


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_a_shell_reads_the_screen_as_the_words_that_were_meant(tmp_path, tools, shell):
    odd = ["ALL", "a,b", "-A", "n[1-9]", "$(touch pwned)"]
    db = stored(tmp_path, job("1", fault("n1", HOSTILE * 2)), job("2", *map(fault, odd)))
    data = report(*db)
    assert advised(data, "take") == sorted([*odd, "n1"])
    script(tools / "scontrol", 'printf "%s\\n" "$@"')
    heard = subprocess.run(
        [shell], input=to_do(run("report", *db).stdout), cwd=tmp_path, capture_output=True, text=True
    )
    (meant,) = (command for advice in data["to_do"] for command in advice["commands"])
    assert heard.stdout == subprocess.check_output([shell, "-c", meant], cwd=tmp_path, text=True)
    assert heard.stdout.startswith("update\nNodeName=n1\nState=DRAIN\nReason=topolabel: job 1: it's '$(touch pwned)'")
    assert (heard.stdout.count("\n"), heard.stderr) == (4, "")
    assert not (tmp_path / "pwned").exists()


def test_a_saved_list_of_kubernetes_nodes_gets_kubectl(tmp_path):
    cluster = Cluster(1)
    cluster.hosts["r001-c01"].condition = "lost"
    specs = {"r001-c02": {"unschedulable": True}}
    items = [{"kind": "Node", "metadata": {"name": name}, "spec": specs.get(name, {})} for name in cluster.hosts]
    listing = save(tmp_path, "nodes.json", json.dumps({"kind": "List", "items": items}))
    data = report(*gpus(tmp_path, cluster), *froms(listing))
    assert data["to_do"][0]["commands"][1].startswith("kubectl taint")
    assert data["fits"][0]["free"] == [16]
