"""Topograph's parameters that choose where partitions come from, and which keys hold them."""

import json
import os

import pytest
import yaml

from tests.support import RACK_A, RACK_B, discover, run, save, script, states
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

ONE, TWO = f"{RACK_A}.1", f"{RACK_B}.1"
BY_LABEL = ("--param=accelerator.source=kubernetes-label", "--param=accelerator.kubernetesLabel.key=c/rack")


@pytest.fixture
def nodes(kube):
    kube.add_nodes({"n1": {keys.GPU_CLIQUE: ONE, "c/rack": "r1", "gpu": "true"}, "n2": {keys.GPU_CLIQUE: TWO}})


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("--provider=dra", "--param=trimTiers=1"), {"n1": ONE, "n2": TWO}),
        (("--provider=dra", *BY_LABEL), {"n1": "r1", "n2": "unknown"}),
        (("--provider=dra", "--param=nodeSelector=gpu=true"), {"n1": ONE}),
        (("--provider=infiniband-k8s", *BY_LABEL), {"n1": "r1", "n2": "unknown"}),
        (("--provider=infiniband-k8s", "--param=accelerator.source=nvidia-smi"), {"n1": ONE, "n2": TWO}),
        (("--provider=infiniband-k8s", "--param=accelerator.source=none"), {"n1": "unknown", "n2": "unknown"}),
    ],
)
def test_where_partitions_come_from(nodes, arguments, expected):
    assert states(discover(*arguments)) == expected


def test_bare_metal_without_an_accelerator_reads_no_gpu(tools, tmp_path):
    script(tools / "ibnetdiscover", f"cat {save(tmp_path, 'ib.txt', dumps.ibnetdiscover(Cluster(1, trays=2)))}")
    script(tools / "ssh", f"touch {tmp_path}/reached")
    snapshot = discover("--provider=infiniband-bm", "--param=accelerator.source=none", "--param=ports=mlx5_0")
    assert (set(states(snapshot).values()), (tmp_path / "reached").exists()) == ({"unknown"}, False)


def test_a_node_with_the_source_label_gets_no_accelerator_and_no_guard_objects(kube):
    kube.add_nodes({f"n{n}": {keys.GPU_CLIQUE: ONE} | ({"c/rack": "r1"} if n else {}) for n in range(40)})
    run("label", "--provider=dra", "--label-profile=topograph-v1")
    run("label", "--provider=dra", "--engine-param=acceleratorDomainSourceLabel=c/rack")
    assert {name for name, value in kube.values(keys.ACCELERATOR).items() if value} == {"n0"}
    printed = run(
        "generate", "labels", "--json", "--provider=dra", "--engine-param=acceleratorDomainSourceLabel=c/rack"
    )
    assert [name for name, labels in json.loads(printed.stdout).items() if keys.ACCELERATOR in labels] == ["n0"]
    assert keys.TOPOGRAPH_DOMAIN not in kube.labels("n1")
    assert (kube.labels("n1")[keys.CLIQUE], kube.labels("n1")["c/rack"]) == (ONE, "r1")


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"fabricLabels": ["a/b", "a/b"]}, "in use"),
        ({"fabricLabels": ["a/b/c"]}, "label key"),
        ({"fabricLabels": [""]}, "empty"),
        ({"fabricLabels": ["a/b"], "acceleratorLabel": "a/b"}, "in use"),
        ({"acceleratorLabel": keys.CLIQUE}, "in use"),
        ({"acceleratorLabel": "a/b", "acceleratorDomainSourceLabel": "a/c"}, "not both"),
        ({"topologies": {"t": {"nodes": ["n1"], "podSelector": {"matchLabels": {"a": "b"}}}}}, "not both"),
        ({"topologies": {"t": {"partition": "--all"}}}, "partition"),
    ],
)
def test_what_cannot_work_is_refused_with_its_line(tmp_path, params, said):
    config = save(tmp_path, "config.yaml", yaml.dump({"engine": "k8s", "engineParams": params}))
    error = run("generate", "labels", "--from=-", "--config", config, stdin=f"n1: {ONE}\n", exit=2).stderr
    assert said in error
    assert f"{config}:" in error


def test_a_topology_takes_its_partitions_nodes_from_the_scontrol_that_env_finds(
    new_slurm, tools, tmp_path, monkeypatch
):
    new_slurm.start("SwitchName=s Nodes=n[1-4]\n", "n[1-4]", "tree")
    assert new_slurm.run("scontrol", "create", "PartitionName=blue", "Nodes=n[2-3]").returncode == 0
    (tmp_path / "bin").mkdir()
    new_slurm.put_on_path(tmp_path / "bin")
    (tools / "scontrol").unlink()
    monkeypatch.setenv("PATH", os.environ["PATH"])

    def generate(partition, exit):
        settings = {"env": {"PATH": f"{tmp_path}/bin"}, "engineParams": {"topologies": {"t": {"partition": partition}}}}
        config = save(tmp_path, "config.yaml", json.dumps(settings))
        return run("generate", "slurm", "--from=-", "--config", config, stdin=f"n[1-4]: {ONE}\n", exit=exit)

    assert yaml.safe_load(generate("blue", 0).stdout)[0]["block"]["blocks"] == [{"block": ONE, "nodes": "n[2-3]"}]
    assert "show partition red" in generate("red", 3).stderr
