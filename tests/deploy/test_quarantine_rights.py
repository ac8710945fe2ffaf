"""Who may set the quarantine's taint and the node condition, by the real tokens on a real API server."""

import json

from tests.deploy.rendering import ON, SERVER, config, pod_spec, refusal, render
from tests.deploy.test_permissions import CORDON, annotations, labels, rights
from tests.rigs import eventually

OURS = {"key": "topolabel.io/quarantine", "effect": "NoSchedule"}
THEIRS = {"key": "site/kept", "value": "1", "effect": "NoExecute", "timeAdded": "2026-01-05T06:00:00Z"}
HEALTHY = {"type": "NVLinkHealthy", "status": "False", "reason": "Failed"}


def taints(*listed):
    return {"spec": {"taints": list(listed) or None}}


def conditions(*listed):
    return {"status": {"conditions": list(listed)}}


def tries(kube, token):
    """Gives the API server's refusal of a strategic merge patch of n1, or no text."""

    def refused(patch, part=""):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/strategic-merge-patch+json"}
        url = f"{kube.url}/api/v1/nodes/n1{part}?dryRun=All"
        answer = kube.pool.request("PATCH", url, body=json.dumps(patch), headers=headers)
        return "" if answer.status == 200 else answer.json()["message"]

    return refused


def test_the_controller_has_one_taint_and_one_condition_and_the_agent_neither(kube, install):
    kube.add_nodes({"n1": {"theirs": "1"}})
    kube.api("PATCH", "/api/v1/nodes/n1", {"spec": {"taints": [THEIRS], "podCIDR": "10.0.0.0/24"}})
    release = install({"controller": ON, "quarantine": ON})
    controller = tries(kube, kube.token_of("topolabel-controller"))
    eventually(lambda: "the taint topolabel.io/quarantine:NoSchedule" in controller(CORDON), "the policy")

    assert not controller(taints(OURS, THEIRS) | annotations("topolabel.io/quarantine"))
    assert not controller(conditions(HEALTHY), "/status")
    kube.api("PATCH", "/api/v1/nodes/n1", taints(THEIRS, OURS))
    kube.api("PATCH", "/api/v1/nodes/n1", CORDON)
    kube.api("PATCH", "/api/v1/nodes/n1/status", conditions({"type": "Ready", "status": "True"}, HEALTHY))
    assert not controller(taints(THEIRS) | annotations("topolabel.io/blamed", value=None))
    assert not controller(conditions(HEALTHY | {"status": "True"}), "/status")
    assert not controller(conditions({"type": "NVLinkHealthy", "$patch": "delete"}), "/status")
    for patch in (
        taints(OURS),
        taints(),
        taints(OURS, THEIRS | {"value": "2"}),
        taints(OURS, THEIRS | {"timeAdded": "2026-01-05T07:00:00Z"}),
        taints(THEIRS, OURS | {"effect": "NoExecute"}),
        taints(THEIRS, OURS, OURS | {"key": "topolabel.io/other"}),
        {"spec": {"unschedulable": None}},
        {"spec": {"providerID": "new"}},
    ):
        assert "the controller may change only" in controller(patch), patch
    for patch in (
        conditions({"type": "Ready", "status": "False"}),
        conditions({"type": "Ready", "$patch": "delete"}),
        conditions(HEALTHY, {"type": "DiskPressure", "status": "True"}),
        {"status": {"capacity": {"cpu": "1"}}},
        {"status": {"capacity": None}},
        {"status": {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}},
        labels("theirs"),
        annotations("new"),
        {"metadata": {"finalizers": ["topolabel.io/keep"]}},
    ):
        assert "the controller may change only" in controller(patch, "/status"), patch

    agent = tries(kube, release.token(release.add_pod("agent", "n1")))
    kube.patch("n1", annotations={"topolabel.io/quarantine": "held", "topolabel.io/blamed": "once"})
    eventually(lambda: "an agent may change only" in agent(taints(THEIRS)), "the agent's policy")
    assert not agent(annotations("topolabel.io/reading"))
    for key in ("topolabel.io/quarantine", "topolabel.io/blamed"):
        for value in ("x", None):
            assert "not those of the quarantine" in agent(annotations(key, value=value))
    assert "cannot patch resource" in agent(conditions(HEALTHY), "/status")

    release.upgrade({"controller": ON | {"nodeCondition": False}})
    eventually(lambda: controller(taints(THEIRS)).endswith("may change only labels and annotations"), "no taint")
    eventually(lambda: "cannot patch resource" in controller(conditions(HEALTHY), "/status"), "no condition")


def test_the_values_reach_the_controller_and_the_server():
    plain = render({"controller": ON})
    assert not {"quarantine", "webhook"} & config(plain, "controller").keys()
    assert "--no-condition" not in pod_spec(plain, "controller")["containers"][0]["args"]
    assert rights() - rights({"controller": {"nodeCondition": False}}) == {"* nodes/status patch"}

    objects = render(
        {"controller": ON | {"nodeCondition": False}, "server": SERVER},
        {"quarantine": ON | {"maxNodes": 0}, "webhook": {"secret": "chat", "format": "slack"}},
    )
    assert config(objects, "controller")["quarantine"] == {"enabled": True, "maxNodes": 0, "settle": "10m"}
    assert config(objects, "server")["quarantine"] == config(objects, "controller")["quarantine"]  # for its report
    assert "--no-condition" in pod_spec(objects, "controller")["containers"][0]["args"]
    url = {"name": "TOPOLABEL_WEBHOOK_URL", "valueFrom": {"secretKeyRef": {"name": "chat", "key": "url"}}}
    for component in ("controller", "server"):
        assert config(objects, component)["webhook"] == {"format": "slack"}
        assert url in pod_spec(objects, component)["containers"][0]["env"]


def test_values_that_would_do_nothing_are_refused():
    assert "needs controller.enabled" in refusal({"quarantine": ON})
    assert "set quarantine.enabled" in refusal({"controller": ON | {"config": {"quarantine": ON}}})
    assert "webhook.secret needs" in refusal({"webhook": {"secret": "chat"}})
