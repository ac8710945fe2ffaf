"""No label outlives what it was read from, and none waits for a source that has nothing to do with it."""

import json
import threading

import pytest

from tests.daemon.installed import ONE, OPERATOR, OTHER_RACK, TWO, Agents, becomes, finding, start_controller, values
from tests.rigs import ec2, eventually
from tests.support import RACK_A, by_name, codes, discover, found, run, save
from topolabel.model import label_keys as keys

RACK = ["n1", "n2", "n3", "n4"]
PODS = "/api/v1/namespaces/default/pods"


def place_gang(kube, size):
    """Pods that need a node each, all in one partition. Returns the nodes of those that found room."""
    term = {"labelSelector": {"matchLabels": {"gang": "g"}}}
    affinity = {
        kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term | {"topologyKey": key}]}
        for kind, key in (("podAffinity", keys.ACCELERATOR), ("podAntiAffinity", keys.HOSTNAME))
    }
    for number in range(size):
        kube.add_pod(f"gang-{number}", labels={"gang": "g"}, affinity=affinity)

    def decided():
        pods = kube.api("GET", PODS)["items"]
        return all(pod["status"].get("conditions") for pod in pods) and pods

    return {pod["spec"].get("nodeName") for pod in eventually(decided, "the scheduler's decisions")} - {None}


@pytest.mark.parametrize(("mode", "has_operator"), [("labelling", True), ("reporting", False), ("labelling", False)])
def test_a_gang_stays_in_one_partition_through_a_repartition_with_a_dead_agent(
    kube, install, tools, mode, has_operator
):
    kube.add_nodes({name: OPERATOR | {keys.GPU_CLIQUE: ONE} if has_operator else {} for name in RACK})
    release = install(values(mode))
    agents = Agents(release, tools, RACK)
    agents.read(ONE, *RACK)
    controller = start_controller(release)
    becomes(kube, keys.ACCELERATOR, **dict.fromkeys(RACK, ONE))

    agents.crash("n4")
    truth = {"n1": ONE, "n2": ONE, "n3": TWO, "n4": TWO}
    agents.read(TWO, "n3")
    if has_operator:
        for name in ("n3", "n4"):
            kube.patch(name, {keys.GPU_CLIQUE: TWO})
    becomes(kube, keys.ACCELERATOR, **truth | {"n4": TWO if has_operator else None})
    eventually(lambda: finding(controller, "agent-not-ready"))
    assert finding(controller, "sources-disagree") == has_operator
    with kube.scheduling():
        assert len({truth[name] for name in place_gang(kube, 3)}) == 1

    agents.read(TWO, "n4")
    becomes(kube, keys.ACCELERATOR, **truth)
    becomes(kube, keys.STATE, n4="ok")
    eventually(lambda: not finding(controller, "agent-not-ready"))
    assert keys.SILENT_SINCE not in kube.annotations("n4")


def test_a_broken_tray_does_not_return_because_its_agent_restarts(kube, install, tools):
    kube.add_nodes({name: OPERATOR | {keys.GPU_CLIQUE: ONE} for name in ("n1", "n2")})
    release = install(values("labelling", config={"repairClique": 999}))
    agents = Agents(release, tools, ["n1", "n2"])
    agents.read(ONE, "n1", "n2")
    start_controller(release)
    agents.read(ONE, "n1", condition="lost")
    agents.read(f"{RACK_A}.999", "n2")
    assert kube.values(keys.STATE) == {"n1": "failed", "n2": "out-for-repair"}
    kube.delete_pod(agents.pods["n1"])
    becomes(kube, keys.STATE, n1="unknown")
    assert kube.values(keys.ACCELERATOR) == {"n1": None, "n2": None}
    kube.patch("n1", {keys.GPU_CLIQUE: TWO})
    becomes(kube, keys.ACCELERATOR, n1=TWO)


def test_audit_does_not_believe_a_dead_agent(kube, install, tools):
    kube.add_nodes({"n1": OPERATOR | {keys.GPU_CLIQUE: ONE}, "n2": {}, "n3": {}})
    agents = Agents(install(values("labelling")), tools, ["n1", "n2", "n3"])
    agents.read(ONE, "n1", "n2", "n3")
    kube.patch("n1", {keys.GPU_CLIQUE: TWO})
    assert "No drift" in run("audit", "--provider=dra", "--labels").stdout
    agents.crash("n1")
    kube.delete_pod(agents.pods["n2"])
    result = run("audit", "--provider=dra", "--labels", "--json", exit=1)
    assert {"n1", "n2"} <= set(found(json.loads(result.stdout), "stale-label"))
    assert {"agent-not-ready", "sources-disagree", "node-unknown"} <= codes(result)


def test_an_agent_that_restarts_costs_its_node_no_partition(kube, install, tools):
    kube.add_nodes({"n1": {}, "n2": {}, "n3": {}})
    release = install(values("reporting"))
    agents = Agents(release, tools, ["n1", "n2", "n3"])
    agents.read(ONE, "n1", "n2")
    agents.read(OTHER_RACK, "n3")
    start_controller(release)
    kube.delete_pod(agents.pods["n1"])
    becomes(kube, keys.STATE, n1="unknown")
    agents.read(ONE, "n2", condition="lost")
    agents.read(f"{OTHER_RACK}0", "n3")
    becomes(kube, keys.ACCELERATOR, n1=ONE, n2=None, n3=f"{OTHER_RACK}0")


@pytest.mark.parametrize("mode", [None, "labelling"])
def test_a_tray_that_is_off_is_unknown_and_missing_from_the_only_partition(kube, install, tools, mode):
    kube.add_nodes({name: OPERATOR | {keys.GPU_CLIQUE: ONE} for name in RACK} | {"cpu": {}})
    release = install(values(mode))
    if mode:
        agents = Agents(release, tools, RACK)
        agents.read(ONE, *RACK)
    controller = start_controller(release)
    for name in ("n1", "cpu"):
        kube.set_node_ready(name, "Unknown")
    becomes(kube, keys.STATE, n1="unknown", n2="ok", cpu=None)
    assert kube.labels("n1")[keys.ACCELERATOR] == ONE
    eventually(lambda: controller.metric(f'topolabel_partition_missing_nodes{{partition="{ONE}"}}') == 1)
    assert controller.metric(f'topolabel_partition_nodes{{partition="{ONE}"}}') == 3
    assert finding(controller, "short-partition") == 1
    if mode:  # only the kubelet is down
        before = kube.versions()
        agents.read(ONE, "n1")
        assert kube.versions() == before
    kube.set_node_ready("n1", "True")
    becomes(kube, keys.STATE, n1="ok")


@pytest.mark.parametrize("form", ["-o=json", "-o=yaml", "--show-labels"])
def test_a_saved_list_tells_of_a_tray_that_is_off(kube, tmp_path, form):
    kube.add_nodes({name: {keys.GPU_CLIQUE: ONE} for name in RACK})
    kube.set_node_ready("n1", "False")
    kube.set_node_ready("n2", "Unknown")
    listed = save(tmp_path, "nodes", kube.tool("kubectl", "get", "nodes", form))
    snapshot = discover("--from", listed, "--from=-", stdin=f"n1: {ONE}\n")
    first = by_name(snapshot)["n1"]
    assert (first["state"], first["last_partition"], "not Ready" in first["reason"]) == ("unknown", ONE, True)
    assert (found(snapshot, "short-partition"), found(snapshot, "sources-disagree")) == (["n3", "n4"], [])


def test_a_guard_holds_up_no_other_change(kube, install):
    racks = {f"r{rack}-{tray}": f"{rack}{ONE[1:]}" for rack in range(4) for tray in range(18)}
    kube.add_nodes({name: {keys.GPU_CLIQUE: partition} for name, partition in racks.items()})
    release = install(values())
    start_controller(release).terminate()
    for name in racks:
        if not name.startswith("r3-") or name == "r3-0":
            kube.patch(name, {keys.GPU_CLIQUE: None})
    kube.patch("r3-1", {keys.GPU_CLIQUE: TWO})
    controller = start_controller(release, "--hold=0s")
    assert kube.values(keys.ACCELERATOR) == racks | {"r3-0": None, "r3-1": TWO}
    assert finding(controller, "change-withheld") == 1


@pytest.fixture
def aws(kube):
    """An account, and a function that adds a node to it and to the cluster."""
    with ec2.serving() as cloud:
        cloud.fleet["us-east-1"] = []
        cloud.environment = {
            "AWS_ACCESS_KEY_ID": "AKIARIG",
            "AWS_SECRET_ACCESS_KEY": "rig",
            "AWS_ENDPOINT_URL": cloud.url,
            "AWS_MAX_ATTEMPTS": "1",
        }

        def add(name, block, instance_type, labels):
            cloud.fleet["us-east-1"].append(
                {"InstanceId": f"i-{name}", "NetworkNodes": ["nn-top", f"nn-{block}"], "CapacityBlockId": block}
            )
            labels = labels | {"topology.kubernetes.io/region": "us-east-1", keys.INSTANCE_TYPE: instance_type}
            kube.add_nodes({name: labels}, {name: f"aws:///us-east-1a/i-{name}"})

        cloud.add = add
        yield cloud


def test_ec2_holds_up_no_label_whether_it_fails_or_hangs(kube, install, tools, aws):
    for name in ("a1", "a2", "a3"):
        aws.add(name, "cr-a", "p6e-gb200.36xlarge", {})
    aws.add("c1", "cr-c", "p5.48xlarge", {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"})
    release = install(values("reporting", provider="aws", interval="300ms"))
    agents = Agents(release, tools, ["a1", "a2", "a3"])
    agents.read(ONE, "a1", "a2", "a3")
    first = start_controller(release, **aws.environment)
    becomes(kube, keys.ACCELERATOR, a1=ONE, c1="cr-c")

    asked, may_answer = threading.Event(), threading.Event()
    aws.fault = lambda call: asked.set() or not may_answer.wait(300) or "InternalError"
    try:
        assert asked.wait(90)
        agents.read(ONE, "a1", condition="lost")
        becomes(kube, keys.ACCELERATOR, a1=None)
        assert not finding(first, "source-failed"), "EC2 has not answered yet"
    finally:
        may_answer.set()
    eventually(lambda: finding(first, "source-failed"))
    first.terminate()

    # A controller that starts during the outage has no earlier reading, and must not take that for "no block".
    before = kube.labels("c1")
    may_answer.clear()
    try:
        second = start_controller(release, **aws.environment)
        agents.read(ONE, "a2", condition="lost")
        becomes(kube, keys.ACCELERATOR, a2=None, a3=ONE)
    finally:
        may_answer.set()
    eventually(lambda: "InternalError" in second.log.read_text())
    second.passes()
    assert (kube.labels("c1"), kube.labels("a2")[keys.tier_key(0)]) == (before, "nn-cr-a")


@pytest.mark.parametrize(
    ("agents", "elsewhere", "expected"),
    [("reporting", {}, None), (None, {"nvidia.com/gpu.deploy.driver": "true"}, None), (None, {}, "cr-new")],
)
def test_a_new_rack_waits_for_its_clique_if_anything_will_report_one(kube, install, aws, agents, elsewhere, expected):
    aws.add("old", "cr-old", "p5.48xlarge", elsewhere)
    start_controller(install(values(agents, provider="aws")), **aws.environment)
    aws.add("new", "cr-new", "p6e-gb200.36xlarge", {})
    becomes(kube, keys.RESERVATION, new="cr-new")
    assert kube.values(keys.ACCELERATOR) == {"old": "cr-old", "new": expected}
    kube.patch("new", OPERATOR | {keys.GPU_CLIQUE: ONE})
    becomes(kube, keys.ACCELERATOR, new=ONE)


def test_a_new_machine_inherits_nothing_with_its_name_and_topographs_block_waits_for_the_agents(kube, install, aws):
    aws.add("a1", "cr-a", "p6e-gb200.36xlarge", {keys.ACCELERATOR: "cr-a"})
    aws.add("b1", "cr-b", "p6e-gb200.36xlarge", {})
    start_controller(install(values("reporting", provider="aws")), **aws.environment)
    assert (kube.values(keys.ACCELERATOR), kube.labels("b1")[keys.RESERVATION]) == ({"a1": "cr-a", "b1": None}, "cr-b")
    kube.api("DELETE", "/api/v1/nodes/b1")
    kube.add_nodes({"b1": OPERATOR | {keys.GPU_CLIQUE: ONE}}, {"b1": "aws:///us-east-1a/i-other"})
    becomes(kube, keys.ACCELERATOR, b1=ONE)
    assert kube.labels("b1").keys().isdisjoint([keys.RESERVATION, keys.tier_key(0)])


def test_an_unrelated_change_costs_no_pass(kube, install, tools):
    kube.add_nodes({"n1": {"example.com/rack": "r1"}, "n2": {"example.com/rack": "r1"}})
    release = install(values("reporting", provider="labels", providerParams={"switchKeys": "example.com/rack"}))
    agents = Agents(release, tools, ["n1", "n2"])
    agents.read(ONE, "n1", "n2")
    controller = start_controller(release)
    kube.patch("n1", {"example.com/rack": "r2"})
    becomes(kube, keys.tier_key(0), n1="r2")
    passes = controller.metric("topolabel_passes_total")
    for turn in range(20):
        kube.patch("n1", {"example.com/load": str(turn)}, {"example.com/note": str(turn)})
        kube.api("PATCH", "/api/v1/nodes/n2/status", {"status": {"images": [{"names": [str(turn)]}]}})
        kube.delete_pod(kube.add_pod(f"other-{turn}", "n1", "topolabel"))
    agents.crash("n2")
    becomes(kube, keys.STATE, n2="unknown")
    # One is for the crash, and the one before may not have been counted yet.
    assert controller.metric("topolabel_passes_total") <= passes + 2
