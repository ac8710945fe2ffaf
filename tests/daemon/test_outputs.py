"""The objects that the controller keeps current, against their real CRDs and with the chart's token."""

import json
from hashlib import sha256

import pytest
import yaml

from tests.daemon.installed import ONE, OTHER_RACK, TWO, becomes, finding, start_controller, values
from tests.rigs import eventually
from tests.server.client import Client
from tests.support import run, shared
from topolabel.model import label_keys as keys

HYPERNODES = "/apis/topology.volcano.sh/v1alpha1/hypernodes"
KUEUE = "/apis/kueue.x-k8s.io/v1beta2/topologies"
FLAVORS = "/apis/kueue.x-k8s.io/v1beta2/resourceflavors"
KAI = "/apis/kai.scheduler/v1alpha1/topologies"
FEATURES = "/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/nfd/nodefeatures"
GROUPS = "/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/nfd/nodefeaturegroups"
COLLECTIONS = (HYPERNODES, KUEUE, FLAVORS, KAI, FEATURES, GROUPS)
SWITCHES = {"provider": "labels", "providerParams": {"switchKeys": "c/leaf,c/spine"}}
ALL_OUTPUTS = {name: {"enabled": True} for name in ("kueue", "kai", "volcano")} | {
    "nfd": {"enabled": True, "namespace": "nfd"}
}


@pytest.fixture
def crds(kube):
    files = shared("crds").glob("*.yaml")
    kube.install_crds(*(file for file in files if any(part in file.name for part in ("topolog", "flavors", "nfd"))))
    kube.add_namespace("nfd")
    for collection in COLLECTIONS:
        kube.api("DELETE", collection)


def tray(partition, leaf=None, spine="s1"):
    return {keys.GPU_CLIQUE: partition} | ({"c/leaf": leaf, "c/spine": spine} if leaf else {})


def stored(kube, collection):
    return {item["metadata"]["name"]: item for item in kube.api("GET", collection)["items"]}


def versions(kube):
    items = [item for collection in COLLECTIONS for item in stored(kube, collection).values()]
    return kube.versions(), [item["metadata"]["resourceVersion"] for item in items]


def members(kube):
    return {
        name.removeprefix("topolabel-"): [each["selector"]["exactMatch"]["name"] for each in item["spec"]["members"]]
        for name, item in stored(kube, HYPERNODES).items()
    }


def levels(kube, collection):
    topology = stored(kube, collection).get("topolabel", {"spec": {"levels": []}})
    return [level["nodeLabel"].rpartition("/")[2] for level in topology["spec"]["levels"]]


def test_every_output_follows_the_cluster_and_a_second_pass_writes_nothing(kube, crds, install):
    nodes = {"a1": tray(ONE, "l1"), "a2": tray(ONE, "l1"), "a3": tray(ONE), "b1": tray(OTHER_RACK, "l2"), "cpu": {}}
    kube.add_nodes(nodes)
    release = install(values(**SWITCHES) | ALL_OUTPUTS)
    first = start_controller(release)
    eventually(lambda: len(stored(kube, GROUPS)) == 5 and stored(kube, KAI) and len(members(kube)) == 5)
    assert levels(kube, KUEUE) == levels(kube, KAI) == ["spine", "leaf", "accelerator", "hostname"]
    assert members(kube)[f"nvlink-{ONE}"] == ["a1", "a2", "a3"], "the unscanned node stays with its partition"
    assert members(kube)["spine-s1"] == ["topolabel-leaf-l1", "topolabel-leaf-l2"]
    assert (len(stored(kube, FEATURES)), finding(first, "outside-topology")) == (4, 1)

    kube.api("DELETE", "/api/v1/nodes/b1")
    kube.patch("a2", {keys.GPU_CLIQUE: TWO})
    kube.patch("a1", {keys.GPU_CLIQUE: None})  # on hold, so it keeps its place
    expected = {
        f"nvlink-{ONE}": ["a1", "a3"],
        f"nvlink-{TWO}": ["a2"],
        "leaf-l1": [f"topolabel-nvlink-{ONE}", f"topolabel-nvlink-{TWO}"],
        "spine-s1": ["topolabel-leaf-l1"],
    }
    becomes(kube, keys.STATE, a1="pending")
    eventually(lambda: members(kube) == expected and len(stored(kube, FEATURES)) == 3)
    eventually(lambda: len(stored(kube, GROUPS)) == 4)
    first.terminate()

    kube.api("PATCH", f"{FLAVORS}/topolabel", {"spec": {"tolerations": [{"key": "gpu", "operator": "Exists"}]}})
    before = versions(kube)
    second = start_controller(release, "--interval=200ms")
    second.passes()
    assert (versions(kube), "Changed" in second.log.read_text()) == (before, False)
    kube.api("DELETE", f"{HYPERNODES}/topolabel-leaf-l1")
    eventually(lambda: members(kube) == expected)
    assert " error " not in second.log.read_text()


def test_a_new_level_reaches_kueue_and_kai(kube, crds, install):
    kube.add_nodes({"a1": tray(ONE), "a2": tray(ONE)})
    start_controller(install(values(**SWITCHES) | ALL_OUTPUTS))
    eventually(lambda: levels(kube, KUEUE) == levels(kube, KAI) == ["accelerator", "hostname"])
    for name in ("a1", "a2"):
        kube.patch(name, tray(ONE, "l1"))
    eventually(lambda: levels(kube, KUEUE) == levels(kube, KAI) == ["spine", "leaf", "accelerator", "hostname"])


def test_nodes_that_join_or_leave_the_selector_change_no_level_and_no_flavor(kube, crds, install):
    pool = {"pool": "gpu"}
    kube.add_nodes({f"a{n}": tray(ONE, "l1") | pool for n in range(6)})
    params = {
        "providerParams": SWITCHES["providerParams"] | {"domainKey": "c/rack"},
        "engineParams": {"nodeSelector": pool},
    }
    controller = start_controller(install(values(**SWITCHES | params) | ALL_OUTPUTS))
    eventually(lambda: stored(kube, KAI) and stored(kube, FLAVORS))
    before = [stored(kube, collection) for collection in (KAI, KUEUE, FLAVORS)]
    assert before[2]["topolabel"]["spec"]["nodeLabels"] == {keys.SCOPE: "partition"} | pool
    kube.add_nodes({f"b{n}": {keys.GPU_CLIQUE: OTHER_RACK, "c/leaf": "l2"} | pool for n in range(3)})
    kube.add_nodes({"c1": {"c/leaf": "l3", "c/spine": "s1", "c/rack": "r3"} | pool})
    kube.patch("a0", {"pool": "other", keys.GPU_CLIQUE: TWO})
    eventually(lambda: finding(controller, "stale-label") and "nvlink-r3" in members(kube))
    assert [stored(kube, collection) for collection in (KAI, KUEUE, FLAVORS)] == before


def test_it_prunes_only_its_own_and_one_failing_output_stops_no_other(kube, crds, install):
    kube.add_nodes({"a1": tray(ONE)})
    kube.add_namespace("slurm")
    for name in ("topolabel", "topolabel-two"):
        text = run("generate", "volcano", "--from=-", f"--name={name}", stdin=f"gone: {OTHER_RACK}\n").stdout
        kube.tool("kubectl", "apply", "-f", "-", stdin=text)
    of_the_first_release = {"metadata": {"labels": {"app.kubernetes.io/instance": None}}}
    kube.api("PATCH", f"{HYPERNODES}/topolabel-nvlink-{OTHER_RACK}", of_the_first_release)
    theirs = {"apiVersion": "kai.scheduler/v1alpha1", "kind": "Topology", "metadata": {"name": "topolabel"}}
    kube.api("POST", KAI, theirs | {"spec": {"levels": [{"nodeLabel": "c/zone"}]}})
    controller = start_controller(install(values() | ALL_OUTPUTS | {"slinky": {"enabled": True}}))
    eventually(lambda: members(kube).keys() == {f"nvlink-{ONE}", f"two-nvlink-{OTHER_RACK}"})
    assert (levels(kube, KAI), finding(controller, "object-not-ours")) == (["zone"], 1)
    eventually(lambda: "1 without a worker pod (a1)" in controller.log.read_text())
    kube.patch("a1", {keys.GPU_CLIQUE: TWO})
    eventually(lambda: f"nvlink-{TWO}" in members(kube))


def test_the_servers_nfd_engine_labels_no_node_and_never_deletes_everything(kube, crds, daemon, tmp_path):
    kube.add_nodes({"a.1": tray(ONE, "Leaf_1") | {"c/rack": "r7"}, "b1": tray(OTHER_RACK, "l2")})
    call = Client(daemon("serve", "--db", tmp_path / "db", NFD_NAMESPACE="nfd"))
    provider = {"name": "labels", "params": SWITCHES["providerParams"]}

    def ask(status=200, **params):
        return call.result({"provider": provider, "engine": {"name": "nfd", "params": params}}, status)

    before = kube.versions()
    assert ask(acceleratorDomainSourceLabel="c/rack") == "OK nodeFeatures=2 nodeFeatureGroups=5\n"
    feature = stored(kube, FEATURES)[f"topograph-node-a-1-{sha256(b'a.1').hexdigest()[:8]}"]
    elements = {"fabric-tier-0": "Leaf_1", "fabric-tier-1": "s1", "accelerator-domain": "r7"}
    assert feature["spec"]["features"]["attributes"]["topograph.network"]["elements"] == elements
    group = stored(kube, GROUPS)[f"topograph-fabric-tier-0-leaf-1-{sha256(b'Leaf_1').hexdigest()[:8]}"]
    assert group["metadata"]["annotations"]["topograph.run/label-value"] == "Leaf_1"
    assert (kube.versions(), max(map(len, stored(kube, GROUPS)))) == (before, 63)

    assert ask(nodeSelector={"c/leaf": "l2"}, cleanup=False) == "OK nodeFeatures=1 nodeFeatureGroups=3\n"
    assert len(stored(kube, FEATURES)) == 2
    ask(nodeSelector={"c/leaf": "l2"})
    assert "kept" in ask(502, nodeSelector={"c/leaf": "none"})
    assert len(stored(kube, FEATURES)) == 1
    printed = run("generate", "nfd", "--provider=dra", "--engine-param=nfdNamespace=nfd").stdout
    kube.tool("kubectl", "apply", "--validate=strict", "--dry-run=server", "-f", "-", stdin=printed)
    assert [each["kind"] for each in yaml.safe_load_all(printed)] == ["NodeFeature"] * 2 + ["NodeFeatureGroup"] * 2


def test_the_users_own_keys_replace_the_usual_ones(kube, crds, install):
    stale = {keys.topograph_tier_key(0): "old", keys.tier_key(1): "old", keys.ACCELERATOR: "old", "my.io/rack": "old"}
    kube.add_nodes({"a1": tray(ONE, "l1") | stale, "a2": tray(ONE, "l1")})
    params = {"fabricLabels": ["my.io/rack"], "acceleratorLabel": "my.io/nvl"}
    controller = start_controller(install(values(**SWITCHES, engineParams=params) | {"kueue": {"enabled": True}}))
    becomes(kube, "my.io/nvl", a1=ONE, a2=ONE)
    assert kube.labels("a1").keys() & stale.keys() == {"my.io/rack"}
    assert kube.labels("a1")["my.io/rack"] == "l1"
    eventually(lambda: levels(kube, KUEUE) == ["rack", "nvl", "hostname"])
    kube.patch("a2", {"my.io/nvl": None})
    becomes(kube, "my.io/nvl", a2=ONE)
    given = ("--provider=labels", "--param=switchKeys=c/leaf", "--engine-param=fabricLabels=my.io/rack")
    given += ("--engine-param=acceleratorLabel=my.io/nvl",)
    run("audit", "--labels", *given)
    controller.terminate()
    run("label", "--remove", *given)
    assert kube.labels("a1").keys() == {keys.HOSTNAME, *tray(ONE, "l1")}


def test_the_graph_engine_keeps_a_file_current(kube, daemon, tmp_path):
    kube.add_nodes({"b": tray(ONE, "l1"), "a": {}}, {"b": "aws:///z/i-1"})
    file = tmp_path / "graph.json"
    given = ("--provider=labels", "--param=switchKeys=c/leaf,c/spine")
    daemon("controller", *given, "--engine=graph", f"--engine-param=topologyConfigPath={file}")
    eventually(file.exists)
    assert json.loads(file.read_text())["instances"] == [
        {"id": "a", "network_layers": [], "labels": {}},
        {"id": "i-1", "network_layers": ["l1", "s1"], "labels": {keys.TOPOGRAPH_DOMAIN: ONE}},
    ]
    assert run("generate", "graph", *given).stdout == file.read_text()
