"""What a release stored must open, whole, in every later one. The files here are never regenerated."""

import contextlib
import json
import sqlite3
from pathlib import Path

from tests.server.client import Client
from tests.support import discover
from topolabel import agent_report

HERE = Path(__file__).parent


def test_snapshot_format_1():
    stored, read = json.loads((HERE / "snapshot-1.json").read_text()), discover("--from", HERE / "snapshot-1.json")
    assert all(old.items() <= new.items() for old, new in zip(stored["nodes"], read["nodes"], strict=True))
    assert all(read[key] == stored[key] for key in ("taken_at", "covers", "racks", "switch_groups"))


def test_agent_reading_format_1():
    text = '{"format":1,"pod":"a/b/c","node":{"name":"n1","state":"ok","partition":"d.1","gpus":[{"pci":"0009:01:00"}]},"adapters":["1"]}'
    report = agent_report.loads(text, "n1")
    assert (report.pod, report.node.partition, report.node.gpus[0].pci, report.adapters) == (
        "a/b/c",
        "d.1",
        "0009:01:00",
        ("1",),
    )


def test_database_format_1(tmp_path, daemon):
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.executescript((HERE / "database-1.sql").read_text())
        (session,) = connection.execute("SELECT id FROM sessions").fetchone()
    call = Client(daemon("serve", "--db", tmp_path / "db"))
    assert [offender["node"] for offender in call("GET", "/v2/offenders")] == ["n1"]
    assert call("GET", f"/v2/attributor/{session}/attribution")["topolabel"]["origins"][0]["link"] == 14
