"""UFM's and the clouds' events as evidence."""

import json

import pytest

from tests.attribution.fabric import (
    BAD,
    BUG,
    CLUSTER,
    NODES,
    attribute,
    ber,
    blamed,
    clock,
    drained,
    kernel,
    link,
    retries,
)
from tests.attribution.scene import gist, leads

CABLE = f"{BAD} mlx5_1"
LEAF = "leaf-r001-1"
UPLINK_PORT = 6


@pytest.mark.parametrize("topology", [True, False])
def test_a_cable_is_named_once_though_both_its_ends_and_its_host_report_it(tmp_path, topology):
    port_down = kernel(BAD, "mlx5_core 0000:03:00.0 mlx5_1: Port: 1 Link DOWN")
    ufm = [link(CABLE), link(CABLE, backwards=True)]
    verdict = attribute(tmp_path, ufm=ufm, out=retries(), kern=[port_down], topology=topology)
    (origin,) = verdict["origins"]
    assert (origin["kind"], origin["node"], origin["device"], origin["confidence"]) == (
        "ib-port",
        BAD,
        "mlx5_1",
        "high",
    )
    assert (origin["ticket"]["switch"], origin["ticket"]["port"]) == (LEAF, 3)


@pytest.mark.parametrize(
    "ufm",
    [
        [link("r001-c03 mlx5_1")],
        [link("r003-c01 mlx5_1")],
        [link("leaf-r003-1", UPLINK_PORT)],
        [link("leaf-r003-1", port) for port in range(2, 10)],
        [link(CABLE, at=-4000)],
        [link(CABLE, at=90)],
        [link(CABLE, at=4000)],
        [link(CABLE, at=-2000), link(CABLE, what="Link is up", at=-1995)],
        [link(CABLE).partition("]: ")[2]],
        [ber(f"Computer: {BAD} / NA / mlx5_1", at=-4000)],
        [ber("Computer: r001-c03 / NA / mlx5_1")],
        [ber(f"Computer: {BAD} / NA / mlx5_1").partition(" [72] ")[2]],
    ],
    ids=[
        *("a neighbour", "another rack", "another rack's uplink", "another rack's switch", "before", "just after"),
        *("long after", "healed", "undated", "errors before", "a neighbour's errors", "undated errors"),
    ],
)
def test_events_from_elsewhere_or_from_another_time_change_no_origin(tmp_path, ufm):
    assert blamed(attribute(tmp_path, ufm=ufm, out=retries())) == [("network-never-worked", None, None)]


def test_a_link_that_went_down_is_not_blamed_unless_the_job_suffered_from_it(tmp_path):
    ufm = [link(CABLE)]
    assert gist(attribute(tmp_path, ufm=ufm, state="COMPLETED")) == ("pass/none", [])
    assert gist(attribute(tmp_path, ufm=ufm, out=BUG))[0] == "fail/application"
    silent = attribute(tmp_path, ufm=ufm)
    assert (gist(silent), "ufm-link-down" in leads(silent)) == (("fail/unattributed", []), True)


def test_a_node_that_ufm_lost_is_not_blamed_for_a_job_that_passed_or_had_a_bug(tmp_path):
    ufm = [f"{clock(0)} ({BAD}) node is Down"]
    assert blamed(attribute(tmp_path, ufm=ufm)) == [("ufm-node-down", BAD, None)]
    assert drained(attribute(tmp_path, ufm=ufm, out=BUG)) == []
    assert drained(attribute(tmp_path, ufm=ufm, state="COMPLETED")) == []


def test_the_links_of_a_host_that_went_off_are_a_consequence(tmp_path):
    def all_links(at):
        return [link(f"{BAD} mlx5_{rail}", at=at) for rail in range(4)]

    boot = "Linux version 6.8.0-1015-nvidia"
    under_the_job = attribute(tmp_path, ufm=all_links(0), out=retries(), kern=[kernel(BAD, boot, at=50)])
    assert blamed(under_the_job) == [("host-rebooted", BAD, None)]
    for ufm in (all_links(40), all_links(40)[:1]):
        afterwards = attribute(tmp_path, ufm=ufm, out=retries(NODES[0], at=0), kern=[kernel(BAD, boot, at=300)])
        assert drained(afterwards) == []
        assert "part of the host's going down" in str(leads(afterwards, "message"))


def test_a_switch_that_lost_its_links_drains_no_node(tmp_path):
    ports_down = [kernel(host, "mlx5_core 0000:03:00.0 mlx5_1: Port: 1 Link DOWN") for host in NODES[:2]]
    verdict = attribute(
        tmp_path, ufm=[link(LEAF, port) for port in range(2, 10)], out=retries(), kern=ports_down, text=True
    )
    assert (blamed(verdict), verdict["origins"][0]["confidence"]) == ([("ufm-switch-failed", None, LEAF)], "high")
    assert f"InfiniBand switch {LEAF}" in verdict["text"]


@pytest.mark.parametrize("switch", [LEAF, "spine-p1-1"])
def test_a_switch_that_ufm_lost_counts_only_with_retries(tmp_path, switch):
    ufm = [ber(f"Switch: {switch} / NA / NA", f"{switch}: (system guid: c3d4) is Down")]
    assert blamed(attribute(tmp_path, ufm=ufm, out=retries())) == [("ufm-switch-failed", None, switch)]
    assert blamed(attribute(tmp_path, ufm=ufm)) == []


def test_an_uplink_is_one_origin_from_either_end(tmp_path):
    ufm = [link(LEAF, UPLINK_PORT), link(LEAF, UPLINK_PORT, backwards=True)]
    assert blamed(attribute(tmp_path, ufm=ufm, out=retries())) == [("ufm-uplink-down", None, f"{LEAF} port 6")]


@pytest.mark.parametrize(
    ("name", "confidence"),
    [("Critical BER reported", "high"), ("High BER reported", "medium"), ("Symbol-Error threshold exceeded", "medium")],
)
def test_errors_at_either_end_of_a_cable_are_one_lead_or_with_retries_one_origin(tmp_path, name, confidence):
    ufm = [ber(f"Switch: {LEAF} / NA / 3", name), ber(f"Computer: {BAD} / NA / mlx5_1", name)]
    verdict = attribute(tmp_path, ufm=ufm, out=retries())
    assert (blamed(verdict), verdict["origins"][0]["confidence"]) == ([("ib-link-erring", BAD, "mlx5_1")], confidence)
    passed = attribute(tmp_path, ufm=ufm, state="COMPLETED")
    assert (passed["origins"], leads(passed, "node")) == ([], [BAD])


def reply(**event):
    guid = CLUSTER.devices[CABLE].guid
    known = {"id": 9, "name": "Reworded", "severity": "Warning", "timestamp": clock(0), "object_name": f"{guid:016x}_1"}
    return json.dumps([known | event], indent=1)


@pytest.mark.parametrize("key", ["type", "event_type"])
def test_a_saved_reply_of_ufm_is_placed_by_guid_and_known_by_number(tmp_path, key):
    verdict = attribute(tmp_path, events=reply(**{key: "915"}), out=retries())
    assert blamed(verdict) == [("ib-link-erring", BAD, "mlx5_1")]
    assert ("ufmlog", "ok", 1) in [
        (r["source"], r["status"], r["observation_count"]) for r in verdict["connector_reports"]
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (reply(type="915")[:-9], "damaged or cut short"),
        (reply(type="915", object_name="f" * 16 + "_1"), "events.log:2"),
    ],
)
def test_an_event_that_cannot_be_read_or_placed_is_reported(tmp_path, text, said):
    verdict = attribute(tmp_path, events=text, out=retries())
    assert drained(verdict) == []
    assert any(said in (report["reason"] or "") for report in verdict["connector_reports"])


def cloud(category, reason="none given", status="active", node=BAD, at=0):
    return [f"{clock(at)} csp_event: category={category}, reason={reason}, status={status}, node={node}"]


@pytest.mark.parametrize("state", ["FAILED", "NODE_FAIL"])
def test_a_host_that_the_cloud_says_failed_is_the_origin(tmp_path, state):
    verdict = attribute(tmp_path, cloud=cloud("hardware", "host failure"), out=retries(), state=state)
    assert blamed(verdict) == [("cloud-host-failure", BAD, None)]


@pytest.mark.parametrize("category", ["maintenance", "preemption"])
@pytest.mark.parametrize("state", ["FAILED", "NODE_FAIL"])
def test_a_node_that_the_cloud_took_is_not_at_fault(tmp_path, category, state):
    ufm = [*(link(f"{BAD} mlx5_{rail}", at=5) for rail in range(4)), f"{clock(5)} ({BAD}) node is Down"]
    kern = [kernel(BAD, "Linux version 6.8.0-1015-nvidia", at=50)]
    verdict = attribute(tmp_path, cloud=cloud(category), ufm=ufm, kern=kern, out=retries(), state=state)
    assert (gist(verdict), leads(verdict)[0]) == (("cancelled/operator", []), f"cloud-{category}")
    assert verdict["restart"] == "elsewhere"


@pytest.mark.parametrize("event", [("maintenance",), ("preemption",), ("hardware", "host failure")])
def test_a_clouds_event_explains_nothing_from_afar(tmp_path, event):
    for changed in ({"node": "r001-c03"}, {"at": -4000}, {"at": 400}, {"status": "scheduled"}, {"node": ""}):
        assert gist(attribute(tmp_path, cloud=cloud(*event, **changed))) == ("fail/unattributed", []), changed
    assert gist(attribute(tmp_path, cloud=cloud(*event), state="COMPLETED")) == ("pass/none", [])
    assert gist(attribute(tmp_path, cloud=cloud(*event, at=50), out=BUG))[0] == "fail/application"


@pytest.mark.parametrize("at", [-1500, 100])
def test_maintenance_that_the_job_lived_through_or_that_followed_it_explains_nothing(tmp_path, at):
    assert gist(attribute(tmp_path, cloud=cloud("maintenance", at=at))) == ("fail/unattributed", [])


def test_events_are_not_taken_for_the_jobs_output_or_a_kernels_log(tmp_path):
    verdict = attribute(tmp_path, ufm=[link("r003-c01 mlx5_1", what="Cable detected")], cloud=cloud("maintenance"))
    assert {report["source"] for report in verdict["connector_reports"]} == {"ufmlog", "csp_event"}
    assert verdict["rules_skipped"] == attribute(tmp_path)["rules_skipped"]
    without_topology = attribute(tmp_path, ufm=[link(CABLE)], topology=False)
    assert {"rule": "ufm-uplink-down", "needs": "topology"} in without_topology["rules_skipped"]


def test_a_jobs_records_with_keys_like_ufms_are_still_its_output(tmp_path):
    known = {"timestamp": clock(0), "severity": "ERROR", "object_name": "shard-7"}
    records = [json.dumps(known | {"message": line}) for line in BUG]
    assert gist(attribute(tmp_path, out=records))[0] == "fail/application"


def test_a_link_that_flaps_all_day_does_not_join_separate_losses_into_a_switchs(tmp_path):
    flaps = [link("leaf-r003-1", UPLINK_PORT, at=at) for at in range(-1500, 10, 10)]
    ufm = sorted([*flaps, link("r001-c03 mlx5_1", at=-1400), link("r001-c04 mlx5_1", at=-700), link(CABLE)])
    assert blamed(attribute(tmp_path, ufm=ufm, out=retries())) == [("ufm-link-down", BAD, "mlx5_1")]


@pytest.mark.parametrize(
    "notice",
    [
        cloud("maintenance", "no hardware failure found"),
        cloud("hardware", "HOST_FAILURE_NOT_CONFIRMED"),
        cloud("hardware", "host failure was a false alarm"),
        cloud("hardware", "host failure", "completed"),
        cloud("hardware", "host failure", at=-900),
        cloud("maintenance", "firmware update", "completed"),
        cloud("preemption", "will not be reclaimed"),
        cloud("hardware", "NoHardwareFailureFound"),
        cloud("hardware", "0 hardware errors"),
        cloud("hardware", "host failure check passed"),
        cloud("hardware", "investigating host failure"),
        cloud("hardware", "hardware fault tolerance enabled"),
        cloud("hardware", "corrected hardware error"),
        cloud("hardware", "host failure?"),
        cloud("hardware", "host failure, resolution=withdrawn"),
        cloud("hardware", "host failure", at=-60) + cloud("hardware", "no hardware failure found", "completed"),
        cloud("hardware", "host failure", "resolved, previous status=active"),
    ],
    ids=range(17),
)
def test_a_notice_that_denies_or_is_over_or_was_outlived_is_only_a_lead(tmp_path, notice):
    verdict = attribute(tmp_path, cloud=notice, out=retries())
    assert drained(verdict) == []
    assert gist(verdict)[0] != "cancelled/operator"
    assert any(rule.startswith("cloud-") for rule in leads(verdict))


@pytest.mark.parametrize(
    "reason",
    ["host failure: not responding", "Host failed (no heartbeat)", "compute.instances.hostError", "GPU3 ECC error"],
)
def test_a_plain_failure_stands_beside_an_earlier_denial_and_another_nodes(tmp_path, reason):
    denials = [*cloud("hardware", "no fault found", at=-60), *cloud("hardware", "no fault found", node="r001-c01")]
    verdict = attribute(tmp_path, cloud=[*denials, *cloud("hardware", reason)], out=retries())
    assert blamed(verdict) == [("cloud-host-failure", BAD, None)]
