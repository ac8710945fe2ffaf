import json

from tests.attribution.fabric import BAD, NODES, blamed, clock, link, retries
from tests.server.client import observation
from topolabel.demo.incidents import FAULT, InjectedLine

DOWN = link(f"{BAD} mlx5_1")
EVENT = {"name": "Link went down", "severity": "Warning", "timestamp": clock(0), "object_path": "default"}
EVENT |= {"description": DOWN.partition("down: ")[2]}
NOTICE = {"category": "preemption", "reason": "capacity", "status": "active", "node": BAD}


def legacy(source, format, body):
    return {"context": {"source": source, "format": format}, "body": body}


def stamped(source, text):
    return observation([InjectedLine(FAULT, BAD, text)], source)


def test_ufms_and_the_clouds_observations_feed_rules(serve):
    call = serve()

    def answer(name, posted, dropped=None):
        session = call.open(NODES, id=name)
        call("POST", f"{session}/observation", legacy("applog", "raw_log", "\n".join(retries())), 201)
        assert call("POST", f"{session}/observation", posted, 201)["ingest"] == {
            "accepted": 1,
            "dropped": dropped or {},
        }
        found = call("GET", f"{session}/attribution")
        reports = {r["source"]: (r["status"], r["observation_count"]) for r in found["topolabel"]["connector_reports"]}
        assert reports[posted["context"]["source"]] == ("ok", 1)
        call("GET", f"{session.replace('v2', 'v1')}/attribution")
        return found["verdict"]["attribution_outcome"], blamed(found["topolabel"])

    for number, posted in enumerate(
        (
            stamped("ufmlog", DOWN.partition("]: ")[2]),
            stamped("ufmlog", json.dumps(EVENT)),
            legacy("ufmlog", "ufmlog", DOWN),
            legacy("ufmlog", "ufmlog", json.dumps([DOWN])),
            legacy("ufmlog", "ufmlog", json.dumps([EVENT])),
        )
    ):
        assert answer(f"ufm{number}", posted) == ("Fail InfraHW", [("ufm-link-down", BAD, "mlx5_1")])
    assert answer("node", stamped("ufmlog", f"({BAD}) node is Down")) == (
        "Fail InfraHW",
        [("ufm-node-down", BAD, None)],
    )
    failed = stamped("csp_event", "csp_event: category=hardware, reason=host failure, status=active")
    assert answer("host", failed) == ("Fail InfraHW", [("cloud-host-failure", BAD, None)])
    listed = legacy("csp_event", "csp_event_list", json.dumps([NOTICE | {"timestamp": clock(0)}, NOTICE]))
    assert answer("taken", listed, {"no_timestamp": 1}) == ("Cancelled by cluster operators", [])

    session = call.open(NODES)
    for bad in (legacy("ufmlog", "ufmlog", json.dumps([EVENT])[:-9]), legacy("csp_event", "csp_event_list", "[1]")):
        assert call("POST", f"{session}/observation", bad, 400)["model_type"] == "InvalidObservationBodyError"
