import contextlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3

from tests.rigs import eventually
from tests.server.client import create, observation
from tests.support import ROOT
from topolabel.demo import incidents
from topolabel.demo.cluster import Cluster
from topolabel.demo.incidents import FAULT, InjectedLine, link_down, xid
from topolabel.server.workloads import IGNORED

INCIDENT = incidents.example(Cluster(2))
NODES = INCIDENT.nodes
FAULT_LINE = InjectedLine(FAULT, "r002-c07", link_down(14))


def drained(answer):
    return [
        source["node"]
        for sources in answer["symptoms"].values()
        for source in sources
        if source["type"] == "NodeSource"
    ]


def test_a_session_from_start_to_end(serve):
    call = serve()
    assert [call("GET", f"/{version}/healthz") for version in ("v1", "v2", "latest")] == [None] * 3
    session = call.open(NODES)
    assert call("POST", "/latest/attributor", create(NODES), 409) == {
        "model_type": "DuplicateAttributorError",
        "att_id": session[15:],
    }
    assert call("GET", f"{session}/attribution")["verdict"]["attribution_outcome"] == "Fail Undetermined"
    added = call("POST", f"{session}/observation", observation(INCIDENT.lines), 201)
    assert added["ingest"] == {"accepted": len(INCIDENT.lines), "dropped": {}}
    assert call("POST", f"{session}/observation", observation(INCIDENT.lines), 409)["obs_id"] == added["observation_id"]
    answer = call("GET", f"{session}/attribution?include_decision_graph=true")
    assert (answer["verdict"]["attribution_outcome"], answer["verdict"]["detail"]) == (
        "Fail InfraHW",
        "Known HW Cause - Node",
    )
    assert (drained(answer), len(answer["topolabel"]["victims"])) == (["r002-c07"], 15)
    assert answer["verdict"]["root_symptom"]["source"]["source"]["observation_id"] == added["observation_id"]
    assert {node["node_type"] for node in answer["verdict"]["decision_graph"]["nodes"]} == {
        "OUTCOME",
        "EXTRACTION",
        "CASCADE_PRUNE",
    }
    legacy = call("GET", f"{session.replace('v2', 'v1')}/attribution")["attributions"]
    assert [(item["model_type"], item.get("node")) for item in legacy] == [
        ("NodeAttribution", "r002-c07"),
        ("WorkloadRecord", None),
    ]
    call("DELETE", session, status=204)
    for method, route, body in (
        ("DELETE", "", None),
        ("GET", "/attribution", None),
        ("POST", "/observation", observation([])),
    ):
        assert call(method, session + route, body, 404)["model_type"] == "UnknownAttributorIdError"


def test_outcomes_and_the_adapters_odd_values(serve):
    call = serve()
    odd = {
        "cancelled_by": "",
        "exit_code_signal": 0,
        "scheduler": "kai",
        "interest_start_time": "0001-01-01T00:00:00Z",
        "interest_end_time": "9999-12-31T23:59:59Z",
    }
    for workload, lines, outcome in (
        (odd, [FAULT_LINE], "Fail InfraHW"),
        (
            {"job_start_time": "0001-01-01T00:00:00+01:00", "job_end_time": "9999-12-31T23:59:59-01:00"},
            [FAULT_LINE],
            "Fail InfraHW",
        ),
        ({"status": "COMPLETED"}, [], "Pass"),
        ({"status": "CANCELLED", "cancelled_by": "0"}, [], "Cancelled by cluster operators"),
        ({"status": "CANCELLED", "cancelled_by": "alice"}, [], "Cancelled by User"),
        ({"status": "TIMEOUT"}, [], "Expected Fail"),
        ({"status": "RUNNING", "job_end_time": None}, [], "Incomplete Info"),
        ({"id": "oom"}, [InjectedLine(FAULT, NODES[0], "Out of memory: Killed process 1 (python)")], "Fail User"),
    ):
        session = call.open(NODES, **workload)
        call("POST", f"{session}/observation", observation(lines, format="entry_timeseries", resources=None), 201)
        answer = call("GET", f"{session}/attribution")
        assert (answer["verdict"]["attribution_outcome"], bool(drained(answer))) == (outcome, outcome == "Fail InfraHW")


def test_refusals(serve):
    call = serve(config="server: {maxSessions: 1, maxObservations: 2, maxBodyBytes: 100000}")
    for bad in (
        {"nodes": {"a": [0], "b": [0]}},
        {"nodes": {"A": [0]}},
        {"timezone": "Mars"},
        {"job_start_time": "2026-01-01T00:00:00"},
        {"node_to_nvl_domain": {"n9": "d"}},
        {"node_to_nvl_domain": {"n1": "0-0"}},
    ):
        body = create(["n1"])
        assert set(call("POST", "/v2/attributor", body | {"workload": body["workload"] | bad}, 422)) == {
            "errors",
            "body",
            "message",
        }
    call("POST", "/v2/attributor", create(["n1"]) | {"parameters": {"other": 1}}, 422)
    session = call.open(NODES)
    call("POST", "/v2/attributor", create(["n2"]), 429)
    route = f"{session}/observation"
    for change, error in (
        ({"body": "[{"}, "InvalidObservationBodyError"),
        ({"body": '[{"body": "x", "extra": 1}]'}, "InvalidObservationBodyError"),
        ({"context": {"source": "syslog", "format": "raw_log"}}, "IncompatibleObservationSourceFormatError"),
        ({"context": {"source": "syslog", "format": "csv_metric_response"}}, "UnknownObservationFormatError"),
    ):
        assert call("POST", route, observation([]) | change, 400)["model_type"] == error
    call(
        "POST",
        route,
        observation([], time_interval={"start": "2026-01-02T00:00:00Z", "end": "2026-01-01T00:00:00Z"}),
        422,
    )
    late = observation([FAULT_LINE], time_interval={"start": "2026-02-01T00:00:00Z", "end": None})
    assert call("POST", route, late)["ingest"]["dropped"] == {"outside_window": 1}
    assert call("POST", route, observation([]) | {"body": '[{"body": "x", "ts": null}]'})["ingest"]["dropped"] == {
        "no_timestamp": 1
    }
    for body in (b"", b"[]", b"\xff", b'{"body": ""} x', b'{"body": "' + b"x" * 90_000 + b'"}'):
        assert len(call("POST", route, body, 422)["body"]) <= 2000
    call("POST", route, observation([]), 413)
    call("POST", route, b" " * 100_001, 413)


def test_older_formats_and_metrics_reach_the_same_sessions(serve):
    call = serve()
    stamp, host, text = str(int(FAULT * 1e9)), FAULT_LINE.host, FAULT_LINE.text
    gauge = [
        {"timestamp": FAULT + at, "value": code, "metric": "DCGM_FI_DEV_XID_ERRORS", "labels": {}, "node": host}
        for at, code in ((-30, 0), (0, 79))
    ]
    entries = [
        {
            "body": f"time: T, metric_name: {m['metric']}, metric_value: {m['value']}, threshold: None, cluster: c, node: {host}, component: 0",
            "ts": int(m["timestamp"] * 1e9),
        }
        for m in gauge
    ]
    for number, (source, form, body) in enumerate(
        [
            (
                "syslog",
                "raw_loki_streams",
                [{"stream": {"node_name": host.upper() + ".dc"}, "values": [[stamp, text]]}],
            ),
            (
                "syslog",
                "raw_loki_streams",
                [{"stream": {}, "values": [[stamp, json.dumps({"data": {"message": text, "hostname": host}})]]}],
            ),
            ("health_check", "loki_dict_list", [{"values": [[stamp, json.dumps({"body": text, "hostname": host})]]}]),
            ("applog", "raw_log", f"{host}: CUDA error: uncorrectable ECC error encountered\n"),
            ("node_metrics", "prometheus_metrics", gauge),
            ("node_metrics", "entry_timeseries", entries),
        ]
    ):
        request = create([], id=str(number))
        request["workload"] |= {"nodes": NODES, "nranks": 64, "ranks_per_node": 4}
        session = "/attributor/" + call("POST", "/v1/attributor", request, 201)["attributor_id"]
        context = {"source": source, "format": form, "resources": "AllJobResources", "is_prefiltered": False}
        call(
            "POST",
            f"/v1{session}/observation",
            {"context": context, "body": body if isinstance(body, str) else json.dumps(body)},
            201,
        )
        assert drained(call("GET", f"/v2{session}/attribution")) == [host], form


def test_switch_logs_other_nodes_and_the_callers_own_map(serve):
    call = serve()
    session = call.open(NODES[:2])
    call(
        "POST",
        f"{session}/observation",
        observation([InjectedLine(FAULT, node, link_down(5, 33)) for node in NODES[8:]]),
    )
    call(
        "POST",
        f"{session}/observation",
        observation([InjectedLine(FAULT - 5, "switch3", "Performing reboot")], "network_syslog"),
    )
    answer = call("GET", f"{session}/attribution")
    assert (answer["verdict"]["attribution_outcome"], drained(answer)) == ("Fail InfraSW", [])
    session = call.open(["x1", "x2", "x3"], node_to_nvl_domain={"x1": "a", "x2": "a", "x3": "b"})
    call("POST", f"{session}/observation", observation([FAULT_LINE._replace(host="x1")]))
    assert call("GET", f"{session}/attribution")["topolabel"]["victims"] == ["x2"]


def test_fifty_clients_get_their_own_answers(serve):
    call = serve()

    def client(number):
        session, bad = call.open(NODES, id=str(number)), NODES[number % 16]
        call(
            "POST",
            f"{session}/observation",
            observation([InjectedLine(FAULT, bad, xid(79, "GPU has fallen off the bus."))]),
        )
        return drained(call("GET", f"{session}/attribution")) == [bad]

    with ThreadPoolExecutor(50) as pool:
        assert all(pool.map(client, range(50)))
    assert {offender["node"] for offender in call("GET", "/v2/offenders")} == set(NODES)


def test_what_was_acknowledged_survives_kill_9(serve):
    call = serve()
    session, acknowledged = call.open(NODES), []

    def client(number):
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            for turn in range(2000):
                body = observation([FAULT_LINE._replace(time=FAULT + number + turn / 1e4)])
                acknowledged.append(call("POST", f"{session}/observation", body, 201)["observation_id"])

    with ThreadPoolExecutor(8) as pool:
        clients = pool.map(client, range(8))
        eventually(lambda: len(acknowledged) > 150)
        call.server.kill()
        list(clients)
    answer = serve()("GET", f"{session}/attribution")
    assert set(acknowledged) <= set(answer["observation_context"])
    assert drained(answer) == ["r002-c07"]


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    call = serve()
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{call.server.url}/openapi.json",
        "--checks=not_a_server_error",
    ]
    options = [
        "--max-examples=25",
        "--seed=1",
        "--phases=coverage,fuzzing",
        "--suppress-health-check=all",
        "--request-timeout=60",
    ]
    (tmp_path / "schemathesis.toml").write_text(
        f'[[operations]]\ninclude-path-regex = "observation$|attribution$"\nparameters = {{ att_id = "{call.open(NODES)[15:]}" }}\n'
    )
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-4000:]


def test_only_a_host_name_reaches_a_verdict(serve):
    call, odd = serve(), "n1;id"
    for name in (odd, "$(id)", "-n1", "n[1-9]", "n1\n", "", "n" * 300):
        listed = {"workload": create([])["workload"] | {"nodes": [name]}}
        for version, body in (("v2", create([name])), ("v1", listed)):
            assert "not a host name" in call("POST", f"/{version}/attributor", body, 422)["errors"][0]["msg"]
        assert "not a host name" in call("POST", "/v1/generate", {"nodes": [{"instances": {"i-1": name}}]}, 400)
    call("POST", "/v2/attributor", create(["n1"], failed_node=odd), 422)
    session = call.open(NODES)
    in_the_line = FAULT_LINE._replace(text=f"error: Nodes {odd} not responding, setting DOWN")
    lines = [FAULT_LINE._replace(host=odd), in_the_line, FAULT_LINE]
    added = call("POST", f"{session}/observation", observation(lines), 201)
    assert added["ingest"] == {"accepted": 2, "dropped": {"unknown_node": 1}}
    answer = call("GET", f"{session}/attribution")
    assert (drained(answer), odd in json.dumps(answer)) == ([FAULT_LINE.host], False)
    assert answer["topolabel"]["connector_reports"][0]["unreadable_count"] == 1


def test_the_fields_that_are_called_ignored_are_and_the_manual_lists_them(serve):
    call = serve()
    schemas = call("GET", "/openapi.json")["components"]["schemas"].values()
    ignored = {
        name
        for schema in schemas
        for name, field in schema.get("properties", {}).items()
        if field.get("description") == IGNORED
    }
    listed = (ROOT / "docs/from-attribution.md").read_text().partition("## Fields that are ignored")[2]
    assert not {name for name in ignored if f"`{name}`" not in listed}
    changes = (
        {"type": "other", "name": "other", "framework": "other", "scheduler": "kueue"},
        {"resources": [{"kind": "node", "hostname": NODES[0]}], "is_prefiltered": True},
        {
            "metadata": dict.fromkeys(("cluster", "agent", "tenant", "ruleset"), "other"),
            "parameters": {"rule_params": {"Collect.NVRXStraggler": {"params": {"a": 1}}}},
        },
    )
    assert set().union(*changes) == ignored

    def origins(workload, context, rest):
        opened = call("POST", "/v2/attributor", create(NODES, **workload) | rest)
        session = f"/v2/attributor/{opened['attributor_id']}"
        call("POST", f"{session}/observation", observation(INCIDENT.lines, **context))
        verdict = call("GET", f"{session}/attribution")["topolabel"]
        return [(origin["node"], origin["action"], origin["victims"]) for origin in verdict["origins"]]

    assert origins(*changes) == origins({}, {}, {}) != []
