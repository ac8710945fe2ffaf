"""Whole moves on the real API server: a cluster as Topograph left it, the command, the chart, and its pods."""

import json

import pytest
import urllib3

from tests.migration.moving import example, moved
from tests.rigs import ec2, eventually
from tests.rigs.chart import NAMESPACE
from tests.support import RACK_A, RACK_B, block_sizes, blocks, shared
from topolabel.generators.slinky import ANNOTATION
from topolabel.model import label_keys as keys

CLIQUES = {"a1": f"{RACK_A}.1", "a2": f"{RACK_A}.1", "b1": f"{RACK_B}.1", "b2": f"{RACK_B}.1"}
LEAVES = {name: f"nn-leaf-{name[0]}" for name in CLIQUES}
TIERS = [keys.topograph_tier_key(tier) for tier in range(3)]
CONFIG_MAP = "/api/v1/namespaces/hpc/configmaps/hpc-extra"


@pytest.fixture
def cloud(monkeypatch):
    with ec2.serving() as cloud:
        monkeypatch.setenv("AWS_ENDPOINT_URL", cloud.url)
        cloud.fleet["us-east-1"] = [
            {"InstanceId": f"i-{name:0>17}", "NetworkNodes": ["nn-top", "nn-mid", leaf], "CapacityBlockId": "cr-1"}
            for name, leaf in LEAVES.items()
        ]
        yield cloud


@pytest.fixture
def login(kube):
    """The Secret that Topograph used. Nothing else gives the pods credentials."""
    kube.add_namespace(NAMESPACE)
    secret = {"metadata": {"name": "login"}, "stringData": {"credentials.yaml": "accessKeyId: A\nsecretAccessKey: B\n"}}
    kube.request("POST", f"/api/v1/namespaces/{NAMESPACE}/secrets", secret)
    return {"config": {"credentialsSecret": "login"}}


def add_nodes(kube, left_by_topograph):
    common = {"topology.kubernetes.io/region": "us-east-1", "nvidia.com/gpu.product": "GB200", "pool": "training"}
    labels = {name: common | {keys.GPU_CLIQUE: clique} | left_by_topograph for name, clique in CLIQUES.items()}
    kube.add_nodes(labels, {name: f"aws:///us-east-1a/i-{name:0>17}" for name in CLIQUES})


def generate(server):
    """What a script does with Topograph's API, leaving everything to the config's defaults."""
    eventually(lambda: server.status("/healthz") == 200)
    uid = urllib3.request("POST", f"{server.url}/v1/generate", body="{}").data.decode()
    eventually(lambda: server.status(f"/v1/topology?uid={uid}") != 202)
    answer = server.get(f"/v1/topology?uid={uid}")
    assert answer.status == 200, answer.data
    return answer.data.decode()


def test_1x_on_aws_keeps_its_keys_with_true_values(kube, cloud, login, install):
    add_nodes(kube, {keys.TOPOGRAPH_DOMAIN: "cr-1", TIERS[0]: "nn-moved", TIERS[1]: "nn-mid", TIERS[2]: "nn-top"})
    kube.patch("b2", {"pool": "other"})
    left_alone = kube.labels("b2")
    old = {
        "provider": {"name": "aws", "params": {"trimTiers": 1}},
        "engine": {"name": "k8s", "params": {"nodeSelector": {"pool": "training"}}},
        "service": {"type": "NodePort"},
    }
    release = install(moved(old | login).values)
    controller = release.start("controller")
    controller.passes(1)
    for name in ("a1", "a2", "b1"):
        labels = kube.labels(name)
        assert [labels.get(key) for key in (keys.TOPOGRAPH_DOMAIN, *TIERS)] == [
            CLIQUES[name],
            LEAVES[name],
            "nn-mid",
            None,
        ]
    assert kube.labels("b2") == left_alone
    assert " error " not in controller.log.read_text()
    controller.terminate()

    right = kube.labels()
    kube.patch("a1", {TIERS[0]: "nn-moved"})
    assert generate(release.start("server")) == "OK\n"
    assert kube.labels() == right


def test_0x_keeps_the_keys_that_its_values_named(kube, cloud, login, install):
    add_nodes(kube, {"example.com/nvlink": "cr-1", "example.com/leaf": "nn-moved", keys.tier_key(1): "nn-moved"})
    custom = {"accelerator": "example.com/nvlink", "leaf": "example.com/leaf"}
    old = {"global": {"provider": {"name": "aws"}}, "topologyNodeLabels": custom}
    install(moved(old | login).values).start("controller").passes(1)
    assert (kube.values("example.com/nvlink"), kube.values("example.com/leaf")) == (CLIQUES, LEAVES)
    assert set(kube.values(keys.tier_key(1)).values()) == {"nn-mid"}
    assert set(kube.values(keys.tier_key(2)).values()) == {"nn-top"}


def test_slinky_takes_over_its_key_of_the_config_map(kube, install):
    add_nodes(kube, {})
    for name in CLIQUES:
        labels = {"app.kubernetes.io/component": "worker"}
        kube.set_pod_ready(kube.add_pod(f"w-{name}", name, "hpc", labels=labels, hostname=f"w-{name}"), True)
    stale = "# block001=x\nBlockName=block001 Nodes=w-a1,w-b1\n# block002=y\nBlockName=block002 Nodes=w-a2,w-b2\nBlockSizes=2,4\n"
    kube.request("DELETE", CONFIG_MAP)
    body = {"metadata": {"name": "hpc-extra"}, "data": {"topology.conf": stale, "gres.conf": "kept"}}
    kube.api("POST", CONFIG_MAP.rpartition("/")[0], body)
    install(example("slinky-block.yaml").values).start("controller")
    eventually(lambda: kube.api("GET", CONFIG_MAP)["data"]["topology.conf"] != stale)
    data = kube.api("GET", CONFIG_MAP)["data"]
    assert blocks(data["topology.conf"]) == {CLIQUES["a1"]: ["w-a1", "w-a2"], CLIQUES["b1"]: ["w-b1", "w-b2"]}
    assert (block_sizes(data["topology.conf"]), data["gres.conf"]) == ([2, 4], "kept")
    assert ANNOTATION not in kube.annotations("a1")


def test_the_graph_engine_answers_as_before(kube, cloud, login, install):
    add_nodes(kube, {})
    release = install(moved({"provider": {"name": "aws"}, "engine": {"name": "graph"}} | login).values)
    instances = json.loads(generate(release.start("server")))["instances"]
    assert {item["id"]: item["network_layers"][0] for item in instances} == {
        f"i-{name:0>17}": leaf for name, leaf in LEAVES.items()
    }


def test_nfd_gets_its_features_in_the_old_namespace(kube, install):
    kube.install_crds(*shared("crds").glob("*nfd*.yaml"))
    kube.add_namespace("features")
    add_nodes(kube, {})
    install(example("nfd.yaml").values).start("controller")

    def groups():
        listed = kube.api("GET", "/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/features/nodefeaturegroups")["items"]
        return {item["metadata"]["annotations"]["topograph.run/label-value"] for item in listed}

    eventually(lambda: groups() == set(CLIQUES.values()))
