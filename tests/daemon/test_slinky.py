"""Slinky's ConfigMap and annotations, with the chart's token, and read by a real slurmctld."""

import pytest
import yaml

from tests.daemon.installed import ONE, OTHER_RACK, becomes, start_controller, values
from tests.rigs import eventually, kubelet
from tests.support import run, save
from topolabel.generators.slinky import ANNOTATION
from topolabel.model import label_keys as keys
from topolabel.model.kube_pod import SLINKY_HOSTNAME

CONFIG_MAPS = "/api/v1/namespaces/slurm/configmaps"
RACKS = {"a1": (ONE, "l1"), "a2": (ONE, "l1"), "b1": (OTHER_RACK, "l2"), "b2": (OTHER_RACK, "l2")}
SOURCE = ("--provider=labels", "--param=switchKeys=c/leaf,c/spine,c/core")


@pytest.fixture
def nodes(kube):
    kube.add_namespace("slurm")
    kube.api("DELETE", CONFIG_MAPS)
    kube.add_nodes(
        {
            name: {keys.GPU_CLIQUE: partition, "c/leaf": leaf, "c/spine": f"s-{leaf}", "c/core": "core"}
            for name, (partition, leaf) in RACKS.items()
        }
    )


def add_worker(kube, name, node, **labels):
    return kube.add_pod(name, node, "slurm", labels={SLINKY_HOSTNAME: name} | labels)


def start(install, config=None, **params):
    source = {"provider": "labels", "providerParams": {"switchKeys": "c/leaf,c/spine,c/core"}}
    return start_controller(
        install(values(**source, config=config or {}, engineParams=params) | {"slinky": {"enabled": True}})
    )


def text(kube, key="topology.yaml"):
    return kube.request("GET", f"{CONFIG_MAPS}/slurm-topology").json().get("data", {}).get(key, "")


def blocks(kube, name="block"):
    topology = next((each for each in yaml.safe_load(text(kube)) or () if each["topology"] == name), {})
    return {block["block"]: block.get("nodes") for block in topology.get("block", {}).get("blocks", ())}


def annotation(kube, node):
    return eventually(lambda: kube.annotations(node).get(ANNOTATION), f"an annotation on {node}")


def generate(tmp_path, exit=0, **params):
    config = save(tmp_path, "config.yaml", yaml.dump({"engineParams": {"namespace": "slurm"} | params}))
    return run("generate", "slinky", *SOURCE, "--config", config, exit=exit)


def test_a_moved_pod_is_followed_and_slurm_takes_its_new_leaf_from_the_annotation(kube, nodes, install, new_slurm):
    add_worker(kube, "w1", "a1")
    moving = add_worker(kube, "w2", "a2")
    start(install)
    eventually(lambda: blocks(kube) == {ONE: "w[1-2]"})
    loaded = text(kube)
    kube.delete_pod(moving)
    add_worker(kube, "w2", "b1")
    assert annotation(kube, "b1") == f"block:{OTHER_RACK},tree:core:s-l2:l2"
    assert blocks(kube) == {ONE: "w1", OTHER_RACK: "w2"}

    new_slurm.start(loaded, "w[1-2]", name="topology.yaml")
    assert new_slurm.run("scontrol", "update", "NodeName=w2", "Topology=tree:l2").returncode != 0
    path = annotation(kube, "b1").split(",")[1]
    assert new_slurm.run("scontrol", "update", "NodeName=w2", f"Topology={path}").returncode == 0
    assert "SwitchName=l2 Level=0 LinkSpeed=0 Nodes=w2" in new_slurm.run("scontrol", "show", "topology", "tree").stdout


def test_a_place_belongs_to_the_node_and_not_to_the_pod(kube, nodes, install):
    pods = {node: add_worker(kube, f"on-{node}", node) for node in RACKS}
    start(install)
    annotation(kube, "b2")
    kube.set_node_ready("b2", "Unknown")
    becomes(kube, keys.STATE, b2="unknown")
    for node in ("a2", "b2"):
        kube.delete_pod(pods[node])
    add_worker(kube, "on-a2", "b2")
    eventually(lambda: blocks(kube) == {ONE: "on-a1", OTHER_RACK: "on-a2,on-b1"})
    assert annotation(kube, "b2").startswith(f"block:{OTHER_RACK},")


@pytest.mark.parametrize(
    ("key", "plugin"), [("topology.yaml", None), ("topology.conf", "tree"), ("topology.conf", "block")]
)
def test_a_skeleton_loads_takes_every_annotation_and_outlasts_a_silent_node(
    kube, nodes, install, new_slurm, key, plugin
):
    for node in RACKS:
        add_worker(kube, f"w-{node}", node)
    start(install, configUpdateMode="skeleton-only", useDynamicNodes=True, topologyConfigPath=key, plugin=plugin)
    specs = {node: annotation(kube, node) for node in RACKS}
    skeleton = text(kube, key)
    assert "w-" not in skeleton
    new_slurm.start(skeleton, [f"w-{node}" for node in RACKS], plugin or "block", key)
    for node, spec in specs.items():
        assert new_slurm.run("scontrol", "update", f"NodeName=w-{node}", f"Topology={spec}").returncode == 0
    assert "Nodes=w-b[1-2]" in new_slurm.run("scontrol", "show", "topology").stdout

    kube.patch("a1", {keys.GPU_CLIQUE: None})
    becomes(kube, keys.STATE, a1="pending")
    kube.patch("b1", annotations={ANNOTATION: None})
    assert (annotation(kube, "b1"), annotation(kube, "a1"), text(kube, key)) == (specs["b1"], specs["a1"], skeleton)


def test_a_restart_changes_nothing_a_broken_tray_leaves_and_no_workers_is_no_error(kube, nodes, install):
    pods = {node: add_worker(kube, f"w-{node}", node, team="t") for node in RACKS}
    topologies = {"team": {"plugin": "topology/block", "podSelector": {"matchLabels": {"team": "t"}}}}
    controller = start(install, {"repairClique": 9}, topologies=topologies)
    annotation(kube, "b2")
    kube.delete_pod(pods.pop("a1"))
    kube.patch("b2", {keys.GPU_CLIQUE: f"{OTHER_RACK[:-1]}9"})
    eventually(lambda: blocks(kube, "team") == {ONE: "w-a[1-2]", OTHER_RACK: "w-b1"})
    controller.terminate()
    for pod in pods.values():
        kube.delete_pod(pod)
    idle = start_controller(controller.release, "--interval=200ms")
    idle.passes()
    assert (" error " in idle.log.read_text(), blocks(kube, "team")[ONE]) == (False, "w-a[1-2]")


def test_the_file_or_the_annotations_can_be_left_alone(kube, nodes, install, tmp_path):
    add_worker(kube, "w1", "a1")

    def kinds(**params):
        return [each["kind"] for each in yaml.safe_load_all(generate(tmp_path, **params).stdout)]

    assert (kinds(useDynamicNodes=False), kinds(configUpdateMode="none")) == (["ConfigMap"], ["Node"])
    start(install, configUpdateMode="none", useDynamicNodes=True)
    assert (annotation(kube, "a1").split(",")[0], text(kube)) == (f"block:{ONE}", "")


def test_errors_count_the_nodes_that_were_passed_over(kube, nodes, tmp_path):
    add_worker(kube, "w1", "a1")
    add_worker(kube, "w2", "b1")
    kube.patch("a1", {keys.GPU_CLIQUE: None})
    said = generate(tmp_path, exit=2, plugin="block", nodeSelector={"c/leaf": "l1"}).stderr
    for part in ("1 no GPU reading (w1)", "1 without a worker pod (a2)", "2 not matching nodeSelector (b[1-2])"):
        assert part in said
    assert "2 without the label c/rack" in generate(tmp_path, exit=3, acceleratorDomainSourceLabel="c/rack").stderr
    kube.patch("a1", {"c/rack": "rack7"})
    result = generate(tmp_path, acceleratorDomainSourceLabel="c/rack", topologyConfigPath="topology.conf")
    assert "BlockName=rack7 Nodes=w1" in result.stdout
    assert ("w2" in result.stdout, "b1: a worker's node, without the label" in result.stderr) == (False, True)


def test_each_topology_has_the_pods_of_its_selector_or_the_nodes_of_its_partition(kube, nodes, install, new_slurm):
    pods = {node: add_worker(kube, f"w-{node}", node, team=node[0]) for node in RACKS}
    login = kube.add_pod("login", "a1", "slurm", labels={"app.kubernetes.io/component": "login"})
    kube.set_pod_ready(login, True)
    new_slurm.start("SwitchName=s Nodes=w-a[1-2],w-b[1-2]\n", "w-a[1-2],w-b[1-2]", "tree")
    for settings in (("PartitionName=blue", "Nodes=w-a1,w-b[1-2]"), ("PartitionName=empty",)):
        assert new_slurm.run("scontrol", "create", *settings).returncode == 0
    topologies = {
        "team": {"plugin": "topology/block", "podSelector": {"matchLabels": {"team": "a"}}, "clusterDefault": True},
        "blue": {"plugin": "topology/block", "partition": "blue"},
        "empty": {"plugin": "topology/block", "partition": "empty"},
    }
    with kubelet.serving(kube, "a1", run=lambda pod, command: new_slurm.run(*command)):
        controller = start(install, topologies=topologies)
        assert annotation(kube, "a1") == f"blue:{ONE},team:{ONE}"
        assert (blocks(kube, "team"), blocks(kube, "blue")) == (
            {ONE: "w-a[1-2]"},
            {ONE: "w-a1", OTHER_RACK: "w-b[1-2]"},
        )
        assert {"topology": "empty", "cluster_default": False, "flat": True} in yaml.safe_load(text(kube))
        kube.api("PATCH", "/api/v1/namespaces/slurm/pods/w-a2", {"metadata": {"labels": {"team": "b"}}})
        eventually(lambda: blocks(kube, "team") == {ONE: "w-a1"})

        before = text(kube)
        new_slurm.run("scontrol", "delete", "PartitionName=blue")
        kube.delete_pod(pods["b2"])
        eventually(lambda: "`scontrol show partition blue` in pod login failed" in controller.log.read_text())
        assert text(kube) == before
