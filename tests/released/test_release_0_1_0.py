"""What release 0.1.0 (commit 43d4346) stored. That release wrote the files in 0.1.0/; never edit them."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.released import surface
from tests.server.client import Client
from tests.support import by_name, discover, paths, run

RELEASE = Path(__file__).with_name("0.1.0")


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    """A copy, since opening a stored file may migrate it."""
    copy = shutil.copytree(RELEASE, tmp_path / "release")
    monkeypatch.chdir(copy / "inputs")
    return copy


def holds(new, old):
    """Whether `new` has all of `old`, at any depth. It may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_config_file():
    states = [node["state"] for node in discover("--config", RELEASE / "config.yaml")["nodes"]]
    assert states == ["ok", "ok", "out-for-repair"]


def test_rule_files():
    assert ", 0 failed" in run("rules", "test", "--rules", RELEASE / "rules.yaml").stdout


@pytest.mark.parametrize("name", ["snapshot.json", "snapshot-narrowed.json", "history/20260101T000000Z-000.json"])
def test_snapshot(name):
    stored, read = json.loads((RELEASE / name).read_text()), discover("--from", RELEASE / name)
    for key in ("taken_at", "covers", "racks", "nodes", "switch_groups"):
        assert holds(read[key], stored[key]), key
    was, now = ({(found["code"], *found["nodes"]) for found in each["findings"]} for each in (stored, read))
    assert was <= now


def test_history(release):
    history = release / "history"
    before = {file: file.read_bytes() for file in history.iterdir()}
    assert by_name(discover("--history", history))["r002-c03"]["state"] == "failed"
    (verdict,) = json.loads(run("attribute", "--history", history, *surface.JOB, "--json").stdout)
    assert verdict["victims"] == ["r001-c01", "r001-c03"], "the job ran before its rack was split"
    run("show", *surface.SOURCES, "--history", history, "--repair-clique=1")
    assert len(list(history.iterdir())) == len(before) + 1
    assert all(file.read_bytes() == content for file, content in before.items())


def test_agent_reading_and_fabric_scan(kube):
    reading = (RELEASE / "agent-reading.json").read_text().strip()
    kube.add_nodes({"r001-c01": {}, "r002-c02": {}})
    kube.patch("r001-c01", annotations={"topolabel.io/reading": reading})
    config_maps = "/api/v1/namespaces/default/configmaps"
    kube.api("POST", config_maps, {"metadata": {"name": "released"}})
    kube.api("PATCH", f"{config_maps}/released", json.loads((RELEASE / "fabric-scan.json").read_text()))
    read = discover("--provider=infiniband-k8s", "--param=namespace=default", "--param=configMap=released")
    assert holds(by_name(read)["r001-c01"], json.loads(reading)["node"])
    # The scan does not name the adapters of r001-c01, so only its reading can place it.
    assert paths(read) == {"r001-c01": ["leaf-r001-0", "spine-p1-1"], "r002-c02": ["leaf-r002-0", "spine-p1-1"]}
    assert "ib-partial-scan" in {finding["code"] for finding in read["findings"]}


def test_database(tmp_path, daemon):
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.executescript((RELEASE / "database.sql").read_text())
        (session,) = connection.execute("SELECT id FROM sessions").fetchone()
    (offender,) = json.loads(run("offenders", "--db", tmp_path / "db", "--json").stdout)
    assert offender.keys() >= {"kind", "message", "jobs", "last_seen", "node", "gpu", "link", "driver", "rule"}
    assert (offender["node"], offender["gpu"], len(offender["jobs"])) == ("n1", "0009:01:00", 2)
    call = Client(daemon("serve", "--db", tmp_path / "db"))
    assert [offender["node"] for offender in call("GET", "/v2/offenders")] == ["n1"]
    assert call("GET", f"/v2/attributor/{session}/attribution")["topolabel"]["origins"][0]["link"] == 14
