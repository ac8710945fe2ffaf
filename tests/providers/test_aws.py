import json

import boto3
import pytest

from tests.rigs import ec2, eventually
from tests.support import (
    RACK_A,
    RACK_B,
    blocks,
    by_name,
    codes,
    discover,
    found,
    froms,
    paths,
    run,
    sample,
    save,
    script,
)
from topolabel.model import label_keys as keys
from topolabel.providers.clouds.aws import live

AWS = ("--provider=aws", "--param=region=us-east-1")
ALONE = (*AWS, "--param=cluster=none")
SECRET = "s3cretS3CRET"
# A block with two cliques and a waiting tray, a block with one clique, and a block with none.
FLEET = {
    "a1": ("cr-a", f"{RACK_A}.1"),
    "a2": ("cr-a", f"{RACK_A}.2"),
    "a3": ("cr-a", None),
    "b1": ("cr-b", f"{RACK_B}.1"),
    "c1": ("cr-c", None),
    "c2": ("cr-c", None),
}
CLIQUES = {name: clique for name, (_, clique) in FLEET.items()}
BLOCKS = {name: block for name, (block, _) in FLEET.items()}
EXPECTED = {
    "auto": CLIQUES | {"c1": "cr-c", "c2": "cr-c"},
    "clique": CLIQUES,
    "capacity-block": BLOCKS,
    "clique,capacity-block": {name: CLIQUES[name] or BLOCKS[name] for name in FLEET},
    "ultraserver,capacity-block": BLOCKS | {"b1": "u-b"},
    "ultraserver": dict.fromkeys(FLEET) | {"b1": "u-b"},
}


def instance(name, block=None, layers=("nn-top", "nn-mid", "nn-leaf")):
    return {"InstanceId": f"i-{name:0>17}", "NetworkNodes": list(layers), "CapacityBlockId": block}


@pytest.fixture
def cloud(monkeypatch):
    with ec2.serving() as cloud:
        for key, value in (("ACCESS_KEY_ID", "AKIARIG"), ("SECRET_ACCESS_KEY", SECRET), ("ENDPOINT_URL", cloud.url)):
            monkeypatch.setenv(f"AWS_{key}", value)
        monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda self, context: 0)
        cloud.fleet["us-east-1"] = [
            instance(name, block, ("nn-top", "nn-mid", f"nn-{block}")) for name, block in BLOCKS.items()
        ]
        yield cloud


@pytest.fixture
def eks(kube):
    labels = {name: {"topology.kubernetes.io/region": "us-east-1", "nvidia.com/gpu.product": "GB200"} for name in FLEET}
    for name, clique in CLIQUES.items():
        labels[name] |= {keys.GPU_CLIQUE: clique} if clique else {}
    for name in ("c1", "c2"):
        labels[name]["nvidia.com/gpu.product"] = "NVIDIA-H100-80GB-HBM3"
    labels["b1"]["topology.k8s.aws/ultraserver-id"] = "u-b"
    ids = {name: f"aws:///us-east-1a/i-{name:0>17}" for name in FLEET}
    kube.add_nodes(labels, ids | {"b1": f"aws:///use1-az1/sagemaker/cluster/hyperpod-abc123-i-{'b1':0>17}"})
    return kube


def test_5000_instances_in_two_regions_with_throttling(cloud):
    depths = [(), ("t", "m", "l"), ("t", "m", "m2", "l2")]
    fleet = [instance(str(number), layers=depths[number % 3]) for number in range(5000)]
    cloud.fleet = {"us-east-1": fleet[:4820], "us-west-2": fleet[4820:]}
    cloud.fault = lambda call: call % 5 == 0 and "RequestLimitExceeded"
    snapshot = discover(*ALONE, "--param=region=us-west-2")
    expected = [[], ["l", "l", "m", "t"], ["l2", "m2", "m", "t"]]
    assert paths(snapshot) == {item["InstanceId"]: expected[number % 3] for number, item in enumerate(fleet)}
    assert len(found(snapshot, "no-switch")) == 1667


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("RequestLimitExceeded", "throttled"),
        ("UnauthorizedOperation", "forbidden"),
        ("UnsupportedOperation", "unsupported"),
        ("AuthFailure", "bad credentials"),
    ],
)
def test_a_listing_that_fails_part_way_changes_nothing_and_says_why(cloud, eks, code, said):
    cloud.fleet["us-east-1"] += [instance(str(number)) for number in range(150)]
    cloud.fault = lambda call: call > 1 and code
    before = eks.versions()
    result = run("label", *AWS, exit=3)
    assert (result.stdout, eks.versions()) == ("", before)
    assert said in result.stderr
    assert SECRET not in result.stderr


def test_each_accelerator_source_on_a_real_api_server(cloud, eks):
    cloud.fleet["us-east-1"].append(instance("elsewhere"))
    eks.patch("a3", {keys.ACCELERATOR: "cr-a"})  # as Topograph leaves it
    for source in [*EXPECTED, "auto"]:
        result = run("label", "--provider=aws", f"--engine-param=acceleratorSource={source}")
        assert eks.values(keys.ACCELERATOR) == EXPECTED[source], source
        assert (eks.values(keys.CLIQUE), eks.values(keys.RESERVATION)) == (CLIQUES, BLOCKS)
        assert ("coarse-accelerator" in codes(result)) == (source != "clique")
        assert "not-in-cluster" not in codes(result)
    assert [eks.labels(name).get(keys.SCOPE) for name in ("a1", "a3", "c1")] == ["partition", None, "reservation"]
    assert eks.labels("a1")[keys.tier_key(0)] == "nn-cr-a"


def test_a_node_that_has_had_a_clique_never_falls_back(cloud, eks):
    run("label", "--provider=aws")
    eks.patch("b1", {keys.GPU_CLIQUE: None})
    run("label", "--provider=aws")
    assert eks.labels("b1")[keys.ACCELERATOR] == CLIQUES["b1"]
    for _ in range(2):
        run("label", "--provider=aws", "--hold=0s")
        assert keys.ACCELERATOR not in eks.labels("b1")


def test_the_controller_revisits_nodes_that_throttling_left_unlabelled(cloud, eks, daemon):
    cloud.fault = lambda call: call < 2 and "RequestLimitExceeded"
    daemon("controller", "--provider=aws", AWS_MAX_ATTEMPTS=1)
    eventually(lambda: eks.values(keys.RESERVATION) == BLOCKS, "the capacity blocks")


@pytest.mark.parametrize("source", [source for source in EXPECTED if "ultraserver" not in source])
def test_slurm_gets_the_same_groups_and_loads_them(cloud, slurm, tools, tmp_path, source):
    shown = "".join(
        f"NodeName={name} CPUs=1\n   State=IDLE\n   InstanceId=i-{name:0>17} InstanceType=p6e\n\n" for name in FLEET
    )
    script(tools / "scontrol", f"cat {save(tmp_path, 'nodes.txt', shown)}")
    gpus = "".join(f"{name}: {clique.replace('.', ', ')}\n" for name, clique in CLIQUES.items() if clique)
    config = save(tmp_path, "config.yaml", f"engineParams:\n  acceleratorSource: [{source}]\n")
    conf = run(
        "generate", "slurm", *AWS, "--from=-", "--config", config, "--slurm-version", slurm.version, stdin=gpus
    ).stdout
    assert {node: block for block, nodes in blocks(conf).items() for node in nodes} == {
        n: v for n, v in EXPECTED[source].items() if v
    }
    slurm.start(conf, FLEET)


def test_slurm_nodes_are_joined_by_address_or_by_a_map(cloud, tmp_path):
    client = boto3.client("ec2", region_name="us-east-1")
    first, second = client.run_instances(ImageId="ami-12c6146b", MinCount=2, MaxCount=2)["Instances"]
    cloud.fleet["us-east-1"] = [instance("", "cr-a") | {"InstanceId": item["InstanceId"]} for item in (first, second)]
    shown = f"NodeName=q-st-1 NodeAddr={first['PrivateIpAddress']}\nNodeName=q-dy-2 NodeAddr=q-dy-2 State=IDLE+POWERED_DOWN\n"
    assert blocks(run("generate", "slurm", *AWS, "--from=-", stdin=shown).stdout) == {"cr-a": ["q-st-1"]}
    names = save(tmp_path, "names.csv", f"Node;InstanceId\nn1;{first['InstanceId']}\n")
    assert list(by_name(discover(*AWS, f"--param=nameMap={names}"))) == ["n1"]


def test_eks_labels_need_no_credentials(kube, tmp_path):
    layers = {f"topology.k8s.aws/network-node-layer-{n}": f"nn-{n}" for n in (1, 2, 3, 4)}
    kube.add_nodes(
        {"n1": layers | {"topology.k8s.aws/ultraserver-id": "u-1"}, "n2": {}}, {"n1": "aws:///us-east-1a/i-1"}
    )
    saved = save(tmp_path, "nodes.json", kube.tool("kubectl", "get", "nodes", "-o", "json"))
    for given in (["--provider=aws"], ["--provider=aws", "--param=source=labels"], ["--from", saved]):
        labels = json.loads(run("generate", "labels", "--json", *given).stdout)
        assert (labels["n1"][keys.tier_key(0)], labels["n1"]["topolabel.io/tier-3"], labels["n2"]) == (
            "nn-4",
            "nn-1",
            {},
        )
        assert [labels["n1"].get(key) for key in (keys.ACCELERATOR, keys.DOMAIN, keys.SCOPE, keys.CLIQUE)] == [
            "u-1",
            "u-1",
            "domain",
            None,
        ]
    assert "no credentials" in run("show", *AWS, "--param=source=api", exit=3).stderr


def test_the_cli_example(tmp_path, slurm):
    example = sample("aws/cli-example.json")
    snapshot = discover("--from", example)
    tiers = [set(tier) for tier in zip(*paths(snapshot).values(), strict=True)]
    assert (len(snapshot["nodes"]), len(tiers[0]), len(tiers[2])) == (4, 3, 2)
    assert paths(snapshot)["i-1111111111example"][0] == "nn-3333333333example"
    assert "partial-listing" in {finding["code"] for finding in snapshot["findings"]}
    result = run("generate", "slurm", *froms(example, save(tmp_path, "names", "n1 i-1111111111example\n")))
    assert "unnamed-instance" in codes(result)
    slurm.start(result.stdout, ["n1", *list(paths(snapshot))[1:]], "tree")


@pytest.mark.parametrize(
    "option",
    [
        "--engine-param=acceleratorSource=auto,clique",
        "--engine-param=acceleratorSource=rack",
        "--param=trimTiers=3",
        "--param=trimTiers=-1",
        "--param=trimTiers=all",
        f"--param=secretAccessKey={SECRET}",
    ],
)
def test_bad_parameters(option):
    assert SECRET not in run("generate", "labels", *ALONE, option, exit=2).stderr


def test_mixed_depths_line_up_across_the_api_saved_pages_and_labels(cloud, kube, tmp_path):
    layers = {"p5": ("nn-t", "nn-m", "nn-x"), "p6": ("nn-t", "nn-m", "nn-y", "nn-z"), "far": ("nn-u", "nn-v", "nn-w")}
    expected = {"p5": ["nn-x", "nn-x", "nn-m", "nn-t"], "p6": [*layers["p6"][::-1]], "far": [*layers["far"][::-1]]}
    fleet = [instance(name, layers=own) for name, own in layers.items()]
    kube.add_nodes(
        {
            name: {f"topology.k8s.aws/network-node-layer-{number}": each for number, each in enumerate(own, 1)}
            for name, own in layers.items()
        },
        {name: f"aws:///us-east-1a/i-{name:0>17}" for name in layers},
    )
    # Another cluster's deeper instance moves nothing here.
    stranger = instance("other", layers=("nn-u", "nn-v", "nn-w", "nn-deep"))
    saved = save(tmp_path, "nodes.json", kube.tool("kubectl", "get", "nodes", "-o", "json"))
    for listed in (fleet, fleet[:1], fleet[1:]):
        cloud.fleet["us-east-1"] = [*listed, stranger]
        assert paths(discover(*AWS)) == expected
    for trim in (1, 2):
        trimmed = {name: path[:-trim] for name, path in expected.items()} | ({"p5": ["nn-x"]} if trim == 2 else {})
        for given in ([], ["--param=source=labels"], ["--param=source=labels", "--from", saved], ["--from", saved]):
            assert paths(discover(*AWS, f"--param=trimTiers={trim}", *given)) == trimmed
    pages = [save(tmp_path, item["InstanceId"], json.dumps({"Instances": [item]})) for item in fleet]
    names = save(tmp_path, "names", "".join(f"{name} i-{name:0>17}\n" for name in layers))
    assert paths(discover(*froms(*pages, names))) == expected
    assert "topology.k8s.aws/network-node-layer-4".startswith(tuple(live.label_prefixes(live.Params())))


@pytest.mark.parametrize(
    ("instance_type", "product"),
    [
        ("p6e-gb200.36xlarge", "NVIDIA GB200"),
        ("u-p6e-gb200x72", "NVIDIA GB200"),
        ("p6e-gb300.36xlarge", "NVIDIA GB300"),
        ("p6-b200.48xlarge", None),
    ],
)
def test_the_instance_type_tells_a_rack_scale_product(cloud, instance_type, product):
    item = instance("1") | {"InstanceType": instance_type}
    cloud.fleet["us-east-1"] = [item]
    text = f"INSTANCES\tus-east-1a\t{item['InstanceId']}\t{instance_type}\nNETWORKNODES\tnn-top\n"
    saved = (json.dumps({"Instances": [item]}), json.dumps([[*item.values()]]), text)
    for snapshot in (discover(*ALONE), *(discover("--from=-", stdin=form) for form in saved)):
        assert snapshot["nodes"][0].get("product") == product


# Instances as `VPC address state`. The cluster is in VPC 0, and its node n1 has the address 11.
TWINS = {
    "a stopped twin": (["0 11 running", "1 11 stopped"], 0),
    "a running twin, in a VPC with no other node": (["1 11 running", "0 11 running", "0 12 running"], 1),
    "a running twin with no topology": (["1 11 unlisted", "0 11 running"], 1),
    "every node has a twin": (["0 11 running", "1 11 running", "0 12 running", "1 12 stopped"], 0),
    "two alike": (["0 11 running", "1 11 running"], None),
    "ours is stopped": (["0 11 stopped", "1 11 running", "0 12 running"], None),
}


@pytest.mark.parametrize(("described", "ours"), TWINS.values(), ids=list(TWINS))
def test_an_address_that_is_in_use_in_several_vpcs(cloud, tmp_path, described, ours):
    client = boto3.client("ec2", region_name="us-east-1")
    vpcs = [client.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"] for _ in range(2)]
    subnets = [client.create_subnet(VpcId=vpc, CidrBlock="10.9.0.0/24")["Subnet"]["SubnetId"] for vpc in vpcs]
    cloud.fleet["us-east-1"] = []
    for number, (vpc, address, state) in enumerate(map(str.split, described)):
        (started,) = client.run_instances(
            ImageId="ami-12c6146b",
            MinCount=1,
            MaxCount=1,
            SubnetId=subnets[int(vpc)],
            PrivateIpAddress=f"10.9.0.{address}",
        )["Instances"]
        if state == "stopped":
            client.stop_instances(InstanceIds=[started["InstanceId"]])
        elif state == "running":
            cloud.fleet["us-east-1"].append(instance("", f"cr-{number}") | {"InstanceId": started["InstanceId"]})
    nodes = save(tmp_path, "nodes", "NodeName=n1 NodeAddr=10.9.0.11\nNodeName=n2 NodeAddr=10.9.0.12\n")
    replies = (client.describe_instances(), {"Instances": cloud.fleet["us-east-1"]})
    saved = [save(tmp_path, f"{number}.json", json.dumps(reply, default=str)) for number, reply in enumerate(replies)]
    from_the_api = discover(*AWS, "--from", nodes)
    assert list(by_name(from_the_api)) == ["n1", "n2"]
    for snapshot in (from_the_api, discover(*froms(nodes, *saved))):
        assert by_name(snapshot)["n1"]["reservation"] == (None if ours is None else f"cr-{ours}")
        assert found(snapshot, "shared-address") == (["n1"] if ours is None else [])


def test_while_ec2_fails_only_its_listing_is_old(cloud, eks, tmp_path):
    command = ("label", "--provider=aws", "--keep-going", "--hold=0s", "--history", tmp_path)
    cloud.fleet["us-east-1"] += [instance("late", "cr-l"), instance("elsewhere")]
    run(*command)
    cloud.fault = lambda call: "UnauthorizedOperation"
    eks.patch("b1", {keys.GPU_CLIQUE: None})
    eks.add_nodes(
        {"late": {}, "new": {"topology.k8s.aws/network-node-layer-1": "nn-new"}},
        {name: f"aws:///us-east-1a/i-{name:0>17}" for name in ("late", "new")},
    )
    result = run(*command, exit=3)
    assert "source-failed" in codes(result)
    assert "elsewhere" not in result.stderr
    assert keys.ACCELERATOR not in eks.labels("b1")
    assert eks.values(keys.RESERVATION) == BLOCKS | {"late": "cr-l", "new": None}
    assert eks.labels("new")[keys.tier_key(0)] == "nn-new"


def test_a_failed_tray_loses_its_labels_though_ec2_has_never_answered(cloud, eks):
    run("label", "--provider=aws")
    cloud.fault = lambda call: "UnauthorizedOperation"
    eks.patch("b1", {keys.GPU_CLIQUE: None})
    run("label", "--provider=aws", "--keep-going", "--hold=0s", exit=3)
    assert eks.values(keys.ACCELERATOR) == EXPECTED["auto"] | {"b1": None}
    assert eks.values(keys.RESERVATION) == BLOCKS


def test_while_kubernetes_refuses_its_old_names_and_cliques_are_used(cloud, eks, tmp_path, monkeypatch):
    conf = tmp_path / "topology.conf"
    command = ("generate", "slurm", *AWS, "--keep-going", "--history", tmp_path, "--slurm-version=25.05", "-o", conf)
    run(*command)
    before = blocks(conf.read_text())
    cloud.fleet["us-east-1"][-1]["CapacityBlockId"] = "cr-new"
    monkeypatch.setenv("KUBECONFIG", str(eks.kubeconfig("expired")))
    assert "source-failed" in codes(run(*command, exit=3))
    assert blocks(conf.read_text()) == before | {"cr-c": ["c1"], "cr-new": ["c2"]}


def test_while_slurm_is_down_its_old_names_are_used_and_never_the_instances_ids(cloud, tools, tmp_path):
    command = ("generate", "slurm", *AWS, "--keep-going", "--slurm-version=25.05", "-o", tmp_path / "topology.conf")
    script(tools / "scontrol", "exit 1")
    run(*command, exit=3)
    assert not (tmp_path / "topology.conf").exists()
    script(tools / "scontrol", f"echo 'NodeName=a1 CPUs=1 State=IDLE InstanceId=i-{'a1':0>17}'")
    run(*command, "--history", tmp_path / "history")
    script(tools / "scontrol", "exit 1")
    cloud.fleet["us-east-1"][0]["CapacityBlockId"] = "cr-new"
    run(*command, "--history", tmp_path / "history", exit=3)
    assert blocks((tmp_path / "topology.conf").read_text()) == {"cr-new": ["a1"]}
