"""What an observation costs, and that all of it is kept."""

import contextlib
import json
import sqlite3
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.server.client import create, observation
from tests.support import ROOT
from topolabel import rules
from topolabel.base.digest import digest
from topolabel.collectors.logs.matcher import Matcher
from topolabel.demo.incidents import FAULT, InjectedLine, link_down
from topolabel.operations.config import ServerSettings
from topolabel.server import bodies, json_reader
from topolabel.server import sessions as module
from topolabel.server.observations import Ingest, Observation, ObservedEntry
from topolabel.server.sessions import Sessions
from topolabel.server.state import RefusalError
from topolabel.server.workloads import Create
from topolabel.store.database import Database

MATCHER = Matcher(rules.load(()))
XID = "NVRM: Xid (PCI:0009:01:00): 79, GPU has fallen off the bus."


def opened(**limits):
    sessions = Sessions(Database(":memory:"), ServerSettings(**limits))
    sessions.create("s", Create(**create(["n1"])).workload)
    return sessions


def posted(body, form="raw_log", source="applog"):
    return Observation(context={"source": source, "format": form}, body=body)


@pytest.fixture
def small_window(monkeypatch):
    monkeypatch.setattr(json_reader, "LARGEST_VALUE", 1000)
    monkeypatch.setattr(json_reader, "_STEP", 100)


def test_an_observation_takes_as_many_database_steps_in_a_large_session_as_in_a_small_one():
    sessions, steps = opened(), []
    for number in range(500):
        steps.append([])
        sessions.database._connection.set_progress_handler(lambda: steps[-1].append(1), 1)
        sessions.add("s", posted(str(number)), [ObservedEntry(XID)])
    assert len(steps[-1]) == len(steps[2]) > 0


def test_an_observation_in_parts_comes_back_whole_or_not_at_all(monkeypatch):
    monkeypatch.setattr(module, "_PART", 100)
    sessions, entries = opened(), [ObservedEntry(f"{XID} \ud800 {number}") for number in range(25)]
    number = sessions.add("s", posted("x"), entries)
    assert list(sessions.entries("s", number)[1]) == entries
    _, half_read = sessions.entries("s", number)
    sessions.delete("s")
    with pytest.raises(RefusalError, match="404"):
        list(half_read)
    assert not sessions.database.select("SELECT * FROM later_parts")


def test_reading_stops_where_the_session_is_full_and_nothing_is_stored(monkeypatch):
    monkeypatch.setattr(module, "_PART", 100)
    sessions, endless = opened(maxSessionBytes=1000), iter(lambda: ObservedEntry(XID), None)
    with pytest.raises(RefusalError, match="SessionFullError"):
        sessions.add("s", posted("x"), endless)
    sessions.add("s", posted("y"), [ObservedEntry("y" * 600)])
    with pytest.raises(RefusalError, match="SessionFullError"):
        sessions.add("s", posted("z"), [ObservedEntry("z" * 600)])
    assert len(sessions.read("s").observations) == 1


def test_a_released_session_keeps_its_count_its_size_and_its_duplicates(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_PART", 3)
    earlier = posted("a line \N{ROCKET}")
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as sql, sql:
        sql.executescript((ROOT / "tests/released/0.1.0/database.sql").read_text())
        sql.execute("UPDATE observations SET digest = ?", [digest(repr(earlier.context) + earlier.body, 32)])
        (session,), (other,) = sql.execute("SELECT id FROM sessions")
        sql.execute("UPDATE sessions SET workload = replace(workload, 'n1', 'n1; id') WHERE id = ?", [other])
    database = Database(str(tmp_path / "db"))
    for limits, new, refusal in (
        ({}, earlier, "DuplicateObservationError"),
        ({"maxObservations": 1}, posted("new"), "SessionFullError"),
        ({"maxSessionBytes": 185}, posted("new"), "SessionFullError"),
    ):
        with pytest.raises(RefusalError, match=refusal):
            Sessions(database, ServerSettings(**limits)).add(session, new, [])
    with pytest.raises(RefusalError, match="not a host name"):
        Sessions(database, ServerSettings()).read(other)


@pytest.mark.parametrize(
    ("form", "source", "make"),
    [
        ("entry_timeseries", "syslog", lambda n: json.dumps([{"body": "quiet", "ts": 10**18}] * n)),
        ("raw_log", "applog", lambda n: "quiet\n" * n),
        ("string_list", "", lambda n: json.dumps(["quiet"] * n)),
        ("raw_loki_streams", "syslog", lambda n: json.dumps([{"values": [["1", "quiet"]] * n, "stream": {}}])),
        (
            "prometheus_metrics",
            "node_metrics",
            lambda n: json.dumps([{"metric": "m", "node": "n1", "timestamp": 1, "value": 1}] * n),
        ),
    ],
)
def test_entries_are_never_all_in_memory(form, source, make, small_window):
    list(Ingest(posted(make(1), form, source), MATCHER))  # the matcher compiles at its first use
    ingest = Ingest(posted(make(5000), form, source), MATCHER)
    tracemalloc.start()
    try:
        assert (list(ingest), ingest.accepted) == ([], 5000)
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()


def test_a_loki_streams_labels_may_follow_its_values(small_window):
    streams = [{"values": [["1", XID]] * 50, "stream": {"node_name": host}} for host in ("n1", "n2")]
    entries = Ingest(posted(json.dumps(streams), "raw_loki_streams"), MATCHER)
    assert [entry.host for entry in entries] == ["n1"] * 50 + ["n2"] * 50


@pytest.mark.parametrize("value", [[[]] * 260, [[]] * 5000, {"text": "x" * 5000}, [1.5] * 5000])
def test_one_value_cannot_fill_the_memory(value, small_window):
    with pytest.raises(RefusalError, match="413"):
        list(json_reader.values_of_list(json.dumps([1, value])))
    with pytest.raises(RefusalError, match="413"):
        bodies._observation(json.dumps({"body": "", "context": value}).encode())


@given(st.lists(st.sampled_from(["[", "]", "{", "}", ",", ":", '"a"', '"', "12", " ", "[1,2]", "null", "\n"])))
def test_the_reader_agrees_with_pythons_own(pieces):
    def outcome(read, text):
        with contextlib.suppress(ValueError):
            return list(read(text))

    text = f"[{''.join(pieces)}]"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_reader, "_STEP", 2)
        assert outcome(json_reader.values_of_list, text) == outcome(json.loads, text)


def test_a_verdict_without_the_evidence_replaces_none_that_had_it(serve):
    call = serve()

    def stored_after(*lines, name):
        session = call.open(["n1"], name=name)
        if lines:
            call("POST", f"{session}/observation", observation(lines))
        call("GET", f"{session}/attribution")
        return [origin["link"] for origin in call("GET", "/v2/verdicts/1")["origins"]]

    assert stored_after(InjectedLine(time=FAULT, host="n1", text=link_down(14)), name="first") == [14]
    assert stored_after(name="empty") == [14]
    assert stored_after(InjectedLine(time=FAULT, host="n1", text=link_down(3)), name="corrected") == [3]


def test_nothing_is_acknowledged_once_the_database_is_gone(serve, tmp_path):
    call = serve()
    session = call.open(["n1"])
    (tmp_path / "db").rename(tmp_path / "elsewhere")
    line = InjectedLine(time=FAULT, host="n1", text=link_down(14))
    assert "deleted or replaced" in call("POST", f"{session}/observation", observation([line]), 503)


def test_a_wrong_unit_or_shape_is_told(serve):
    call = serve()
    route = f"{call.open(['n1'])}/observation"
    lines = [InjectedLine(time=FAULT / factor, host="n1", text=link_down(14)) for factor in (1, 1e3, 1e6, 1e9)]
    assert call("POST", route, observation(lines))["ingest"] == {"accepted": 1, "dropped": {"outside_window": 3}}
    refused = call("POST", route, observation([], "node_metrics", format="prometheus_metrics") | {"body": "[{}]"}, 400)
    assert '"timestamp": SECONDS' in refused["message"]
    assert {"400", "404", "409", "413", "503"} <= call("GET", "/openapi.json")["paths"][
        "/v2/attributor/{att_id}/observation"
    ]["post"]["responses"].keys()
