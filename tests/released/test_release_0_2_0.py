"""What release 0.2.0 stored. That release wrote the files in 0.2.0/; never edit them."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

from tests.server.client import Client
from tests.support import run
from topolabel.model.quarantine import Mark
from topolabel.store import blame, fabric_scan, kernel_lines, last_good, marks
from topolabel.store.history import History

RELEASE = Path(__file__).with_name("0.2.0")


def text(name):
    return (RELEASE / name).read_text()


def test_history(tmp_path):
    history = History(shutil.copytree(RELEASE / "history", tmp_path / "history"), keep=9)
    last = history.load(history.entries()[-1])
    assert (len(last.nodes), len(last.cables), len(history.expected_cabling(last.taken_at).cables)) == (6, 15, 16)
    assert [(fault.node, fault.rises[0].by) for fault in last.link_faults] == [("r001-c01", 8995)]
    assert [port.counts[0].value for report in history.link_reports() for port in report.ports] == [9000]
    scan, gpus = (last_good.load(history.folder / ".last-good", f"--from {name}") for name in ("ib.txt", "smi.txt"))
    assert (len(scan.readings[0].fabric), sum(len(reading.nodes) for reading in gpus.readings)) == (5, 6)


def test_database(tmp_path, daemon):
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.executescript(text("database.sql"))
        (session,) = connection.execute("SELECT id FROM sessions").fetchone()
        (burn_in,) = connection.execute("SELECT id FROM burn_in_runs").fetchone()
    assert json.loads(run("verdicts", "--db", tmp_path / "db", "--json").stdout) == json.loads(text("verdicts.json"))
    call = Client(daemon("serve", "--db", tmp_path / "db"))
    assert "Origin: link" in call("GET", "/console/verdicts/4242")
    assert "the quarantine took r001-c02" in call("GET", "/console/history")
    assert all(each in call("GET", f"/console/burn-ins/{burn_in}") for each in ("Fault: r002-c02", "400.1 GB/s"))
    assert call("GET", f"/v2/attributor/{session}/attribution")["topolabel"]["origins"][0]["link"] == 14


def test_what_is_noted_in_a_scheduler():
    assert marks.find(text("mark.txt")) == Mark(True, "failed", 1.5, 2, 3, True, 4)
    blamed = blame.loads(text("blame.json"), "r001-c02")
    assert (blamed.fault.job, len(blamed.burn_in.open_failures)) == ("4242", 1)
    forwarded = kernel_lines.loads(text("kernel-lines.json"), "n1")
    assert (forwarded.lost, "Link 14" in forwarded.lines[0].text) == (2, True)
    scan = fabric_scan.from_config_map(json.loads(text("fabric-scan.json")), "the scan")
    assert (len(scan.switches), {port.rate for switch in scan.switches for port in switch.ports}) == (5, {"4xNDR"})
