import csv
import json

import pytest
import yaml

from tests.support import RACK_A, blocks, by_name, codes, discover, found, paths, run, sample, save, shared, states
from topolabel.model import label_keys as keys
from topolabel.providers.clouds import labels as provider

GKE = {"cloud.google.com/gce-topology-subblock": "l", "cloud.google.com/gce-topology-block": "s"}
OKE = {
    f"oci.oraclecloud.com/{key}": value
    for key, value in (("rdma.local_block_id", "l"), ("rdma.network_block_id", "s"), ("host.gpu_memory_fabric_id", "r"))
}
NEBIUS = {
    f"topology.nebius.com/{key}": value
    for key, value in (("tier-1", "l"), ("tier-2", "s"), ("nvl-instance-group-id", "r"))
}
TOPOGRAPH = {"fabric.topograph.run/tier-0": "l", "fabric.topograph.run/tier-1": "s"}


@pytest.mark.parametrize(
    ("param", "present", "expected"),
    [
        ("preset=gke", GKE, ["l", "s", None, None]),
        ("preset=gke", GKE | {"node.kubernetes.io/instance-type": "a4x-highgpu-4g"}, ["l", "s", "l", "domain"]),
        ("preset=oke", OKE, ["l", "s", "r", "domain"]),
        ("preset=oke", OKE | {keys.GPU_CLIQUE: f"{RACK_A}.1"}, ["l", "s", f"{RACK_A}.1", "partition"]),
        ("preset=nebius", NEBIUS, ["l", "s", "r", "domain"]),
        ("preset=coreweave", {"ds.coreweave.com/nvlink.domain": "r"}, [None, None, "r", "domain"]),
        (
            "preset=topograph",
            TOPOGRAPH | {keys.TOPOGRAPH_DOMAIN: f"{RACK_A}.1"},
            ["l", "s", f"{RACK_A}.1", "partition"],
        ),
        ("preset=topograph", {keys.tier_key(0): "l", keys.ACCELERATOR: "cr-1"}, ["l", None, "cr-1", "reservation"]),
        ("preset=topograph", {"fabric.topograph.run/tier-0": "no-topology"}, [None] * 4),
        ("switchKeys=a,b,c", {"a": "l", "c": "x"}, ["l", "x", None, None]),
        ("preset=azure", {"ib/torset": "torset-00"}, ["torset-00", None, None, None]),
        ("preset=aks", {"ib/torset": "torset-00", "ib/pkey": "0x8001"}, ["torset-00", "0x8001", None, None]),
        ("preset=nebius", {"topology.nebius.com/tier-0": "r"}, [None, None, "r", "domain"]),
        ("partitionKey=a", {"a": "p"}, [None, None, "p", "partition"]),
    ],
)
def test_presets_and_named_keys(kube, param, present, expected):
    kube.add_nodes({"n1": present})
    labels = json.loads(run("generate", "labels", "--json", "--provider=labels", "--param", param).stdout)["n1"]
    assert [labels.get(key) for key in (keys.tier_key(0), keys.tier_key(1), keys.ACCELERATOR, keys.SCOPE)] == expected
    assert (keys.CLIQUE in labels) == (expected[3] == "partition")


def test_crusoes_two_racks_share_a_clique_id_and_a_fabric(kube):
    table = sample("k8s/crusoe-gb200-labels.tsv")
    kube.add_nodes({row.pop("node"): row for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t")})
    snapshot = discover("--provider=labels", "--param=preset=crusoe")
    assert states(snapshot) == states(discover("--from", table))
    assert len(set(states(snapshot).values())) == 2
    assert [len(set(tier)) for tier in zip(*paths(snapshot).values(), strict=True)] == [2, 1]


def test_a_wrong_preset_is_explained(kube):
    kube.add_nodes({"n1": {}})
    assert "coreweave" in run("show", "--provider=labels", "--param=preset=gcp", exit=2).stderr
    assert "no-such-labels" in codes(run("show", "--provider=labels", "--param=preset=gke"))


def numbered(prefix, numbers):
    return [f"{prefix}{number}" for number in numbers]


def under(prefix, *names):
    return [prefix + name for name in names]


NVIDIA = "network.topology.nvidia.com/"
# Each preset's keys for its switches, nearest first.
SWITCH_KEYS = [
    ("eks", numbered("topology.k8s.aws/network-node-layer-", (3, 2, 1))),
    ("gke", under("cloud.google.com/gce-topology-", "subblock", "block", "cluster")),
    ("aks", ["ib/torset", "ib/pkey"]),
    ("oke", under("oci.oraclecloud.com/rdma.", "local_block_id", "network_block_id", "hpc_island_id")),
    ("nebius", under("topology.nebius.com/", "tier-1", "tier-2", "gpu-cluster-id")),
    ("crusoe", ["crusoe.ai/pod.id", "crusoe.ai/ib.partition.id"]),
    ("coreweave", under("ib.coreweave.cloud/", "leafgroup", "superpod", "fabric")),
    ("coreweave", under("backend.coreweave.cloud/", "leafgroup", "superpod", "fabric")),
    ("topograph", numbered("fabric.topograph.run/tier-", range(3))),
    ("topograph", numbered(f"{NVIDIA}tier-", range(3))),
    ("topograph", under(NVIDIA, "leaf", "spine", "core")),
    ("topograph", under(NVIDIA, "block", "spine", "datacenter")),
    ("topograph", under("network.topology.kubernetes.io/", "block", "spine", "datacenter")),
]
every_preset = pytest.mark.parametrize(("preset", "tier_keys"), SWITCH_KEYS, ids=[own[0] for _, own in SWITCH_KEYS])
FLEET = {
    "n1": ("l1", "s1", "c1"),
    "n2": ("l1", "s1", "c1"),
    "n3": ("l2", "s1", "c1"),
    "n4": ("l3", "s2", "c1"),
    "no-leaf1": (None, "s1", "c1"),
    "no-leaf2": ("Unknown", "s1", "c1"),
    "no-top": ("l1", "s1", None),
    "nothing": ("no-imds-data",) * 3,
}


def labelled(fleet, tier_keys):
    return {
        name: {key: value for key, value in zip(tier_keys, path, strict=False) if value is not None}
        for name, path in fleet.items()
    }


def node_list(labels):
    items = [{"kind": "Node", "metadata": {"name": name, "labels": own}} for name, own in labels.items()]
    return json.dumps({"items": items, "kind": "List"})


def options(*params):
    return ["--provider=labels", *(f"--param={param}" for param in params)]


def read(labels, *params):
    return discover("--from=-", *options(*params), stdin=node_list(labels))


def groups(values):
    """The sets of nodes that share a value."""
    return sorted(sorted(name for name in values if values[name] == value) for value in set(values.values()) - {None})


def tier(snapshot, number):
    return groups({name: path[number] for name, path in paths(snapshot).items() if len(path) > number})


@every_preset
def test_every_preset_reads_the_same_live_and_saved_and_writes_once(kube, tmp_path, preset, tier_keys):
    kube.add_nodes(labelled(FLEET, tier_keys))
    given = options(f"preset={preset}")
    live = discover(*given)
    assert tier(live, 0) == [["n1", "n2", "no-top"], ["n3"], ["n4"], ["no-leaf1"], ["no-leaf2"]]
    assert tier(live, 1) == [["n1", "n2", "n3", "no-leaf1", "no-leaf2", "no-top"], ["n4"]]
    assert tier(live, 2) == ([sorted(FLEET.keys() - {"nothing"})] if len(tier_keys) == 3 else [])
    assert found(live, "placeholder-id") == ["no-leaf2", "nothing"]
    assert found(live, "tier-missing") == ["no-leaf1", "no-leaf2", "no-top"][: len(tier_keys)]
    for form in ("get nodes -o json", "get nodes -o yaml", "get nodes --show-labels", "describe nodes"):
        saved = discover("--from", save(tmp_path, "nodes", kube.tool("kubectl", *form.split())), *given)
        assert (saved["nodes"], saved["findings"]) == (live["nodes"], live["findings"]), form
    for params in ([], ["--param=trimTiers=1"]):
        run("label", *given, *params)
        written = kube.versions()
        run("label", *given, *params)
        assert kube.versions() == written


@every_preset
@pytest.mark.parametrize("trim", [1, 2])
def test_trim_tiers_keeps_the_nearest(preset, tier_keys, trim):
    labels = labelled(FLEET, tier_keys)
    whole = paths(read(labels, f"preset={preset}"))
    kept = max(len(tier_keys) - trim, 1)
    assert paths(read(labels, f"preset={preset}", f"trimTiers={trim}")) == {
        name: path[:kept] for name, path in whole.items()
    }


@every_preset
def test_labels_outside_the_declared_prefixes_change_nothing(preset, tier_keys):
    others = GKE | OKE | NEBIUS | {"node.kubernetes.io/instance-type": "a4x", "node.coreweave.cloud/datahall": "dh1"}
    labels = {name: others | own for name, own in labelled(FLEET, tier_keys).items()}
    prefixes = tuple(provider.label_prefixes(provider.Params.of({"preset": preset}, "labels")))
    declared = {name: {key: own[key] for key in own if key.startswith(prefixes)} for name, own in labels.items()}
    assert read(declared, f"preset={preset}")["nodes"] == read(labels, f"preset={preset}")["nodes"]
    assert not "kubernetes.io/hostname".startswith(prefixes)


WORDS = ["no-imds-data", "unknown", "none", "n-a", "not-available", "unassigned", "no-topology", "null"]
SPELLINGS = [str.upper, str.title, *(lambda word, mark=mark: word.replace("-", mark) for mark in ("-", "_", ".", ""))]
NO_IDS = {spell(word) for word in WORDS for spell in SPELLINGS} | {"", "00000000-0000-0000-0000-000000000000", "spare"}
IDS = ["0", "3", "000", "1", "unknown-7", "nan1", "rack-none", "00000000-0000-0000-0000-000000000001"]


@pytest.mark.parametrize("key", ["switchKeys", "domainKey", "partitionKey", "reservationKey", "acceleratorKey"])
def test_a_placeholder_is_no_id_and_an_id_is_no_placeholder(key):
    labels = {f"x{number}": {"k": value} for number, value in enumerate(sorted(NO_IDS))}
    no_ids = sorted(labels)
    labels |= {f"n{number}": {"k": value} for number, value in enumerate(IDS)}
    snapshot = read(labels, f"{key}=k", "placeholders=SPARE,-1")
    for name, node in by_name(snapshot).items():
        said = {*node["switches"], node["domain"], node["partition"], node["reservation"]} - {None}
        assert (labels[name]["k"] in said) if name not in no_ids else not said, name
    assert found(snapshot, "placeholder-id") == no_ids


def test_a_users_placeholder_holds_for_the_eks_labels_of_a_saved_list():
    labels = {"n1": {"topology.k8s.aws/network-node-layer-1": "spare"}}
    assert paths(read(labels, "preset=eks", "placeholders=spare")) == {"n1": []}


def racks(blocks, per_block, size):
    return {
        f"b{block}r{rack}n{node}": {"block": f"b{block}", "rack": f"r{rack}", "zone": "z", "clique": "1"}
        for block in range(blocks)
        for rack in range(per_block)
        for node in range(size)
    }


@pytest.mark.parametrize("shape", [(2, 1, 1), (2, 1, 2), (3, 2, 3)])
@pytest.mark.parametrize(
    "params",
    [
        ["switchKeys=rack,block"],
        ["switchKeys=block+rack"],
        ["switchKeys=rack,block,zone", "trimTiers=2"],
        ["switchKeys=rack,block", "domainKey=rack"],
        ["switchKeys=block", "domainKey=rack"],
        ["switchKeys=block,zone", "domainKey=rack", "localKeys=rack"],
        ["switchKeys=block", "partitionKey=rack"],
        ["switchKeys=block", "domainKey=rack", "partitionKey=clique"],
    ],
    ids=" ".join,
)
def test_a_name_that_is_unique_only_under_its_parent(shape, params):
    labels = racks(*shape)
    given = ["--from=-", *options(*params)]
    by_leaf = [] if any("Key=" in param for param in params) else ["--block-by=leaf"]
    expected = groups({name: name[:4] for name in labels})
    written = json.loads(run("generate", "labels", "--json", *given, stdin=node_list(labels)).stdout)
    key = keys.tier_key(0) if by_leaf else keys.ACCELERATOR
    assert groups({name: own[key] for name, own in written.items()}) == expected
    conf = run("generate", "slurm", *by_leaf, *given, stdin=node_list(labels)).stdout
    assert sorted(blocks(conf).values()) == expected
    assert "level-dropped" not in codes(run("generate", "kueue", *given, stdin=node_list(labels)))


def test_a_rack_on_two_leaves_is_one_rack_unless_its_id_is_in_use_elsewhere():
    fleet = {"a": ("l1", "s1", "r1"), "b": ("l2", "s1", "r1"), "c": ("l3", "s2", "r1"), "d": (None, None, "r1")}
    labels = labelled(fleet, ["leaf", "spine", "rack"])

    def domains(*params):
        snapshot = read(labels, "switchKeys=leaf,spine", "domainKey=rack", *params)
        return groups({name: node["domain"] for name, node in by_name(snapshot).items()})

    assert domains() == [["a", "b"], ["c"]]
    assert domains("uniqueKeys=rack") == [["a", "b", "c", "d"]]


def test_racks_that_are_counted_anew_under_each_leaf():
    snapshot = read(racks(2, 2, 2), "switchKeys=block,zone", "domainKey=rack")
    assert len({node["domain"] for node in snapshot["nodes"]}) == 4


def test_one_node_more_or_less_renames_no_group():
    labels = racks(2, 2, 2)
    whole = paths(read(labels, "switchKeys=rack,block"))
    for gone in labels:
        rest = {name: own for name, own in labels.items() if name != gone}
        assert paths(read(rest, "switchKeys=rack,block")).items() <= whole.items()
    one_block = racks(1, 2, 2)
    odd = read(one_block | {"odd": {"rack": "r0", "block": "a"}}, "switchKeys=rack,block")
    assert paths(odd) == paths(read(one_block, "switchKeys=rack,block")) | {"odd": ["a.r0", "a"]}
    assert found(odd, "repeated-id") == ["odd"]
    local = ("switchKeys=rack,block", "localKeys=rack")
    assert paths(read(one_block, *local)).items() <= paths(read(labels, *local)).items()


def test_a_coreweave_node_with_no_data_hall_joins_neither_halls_leaf():
    tier_keys = [*under("ib.coreweave.cloud/", "leafgroup", "superpod"), "node.coreweave.cloud/datahall"]
    fleet = {
        "a": ("3", "1", "dh1"),
        "b": ("3", "1", "dh2"),
        "c": ("3", "1"),
        "d": ("3", "1"),
        "cpu": (None, None, "dh1"),
    }
    snapshot = read(labelled(fleet, tier_keys), "preset=coreweave")
    assert (tier(snapshot, 0), tier(snapshot, 1)) == ([["a"], ["b"], ["c"], ["d"]], [["a", "b", "c", "d"]])


def test_mixed_depths_and_gaps_in_kueue_and_in_slurm(new_slurm):
    fleet = {
        "p5-1": ("t", "m1", "x"),
        "p5-2": ("t", "m1", "x"),
        "p6-1": ("t", "m1", "x", "deep"),
        "p6-2": (None, "m1", "x", "deep"),
        "p6-3": ("t", None, "y", "deep2"),
        "cut-1": ("t", "m1"),
        "cut-2": ("t", "m1"),
        "far": ("t", "m2", "z"),
    }
    listed = node_list(labelled(fleet, numbered("topology.k8s.aws/network-node-layer-", (1, 2, 3, 4))))
    written = json.loads(run("generate", "labels", "--json", "--from=-", stdin=listed).stdout)
    tiers = [groups({name: own[keys.tier_key(number)] for name, own in written.items()}) for number in range(4)]
    assert [[group for group in own if len(group) > 1] for own in tiers] == [
        [["p5-1", "p5-2"], ["p6-1", "p6-2"]],
        [["p5-1", "p5-2", "p6-1", "p6-2"]],
        [["cut-1", "cut-2", "p5-1", "p5-2", "p6-1", "p6-2"]],
        [sorted(fleet)],
    ]
    kueue = run("generate", "kueue", "--from=-", stdin=listed)
    assert len(next(yaml.safe_load_all(kueue.stdout))["spec"]["levels"]) == 5
    assert {"mixed-depths", "tier-missing"} <= codes(kueue)
    new_slurm.start(run("generate", "slurm", "--from=-", stdin=listed).stdout, fleet, "tree")
    assert new_slurm.accepts(len(fleet))
    assert new_slurm.outcome(new_slurm.submit("-N4", "--exclusive")) == ["p5-1", "p5-2", "p6-1", "p6-2"]


@pytest.mark.parametrize("key", [keys.ACCELERATOR, keys.TOPOGRAPH_DOMAIN])
@pytest.mark.parametrize("profile", [[], ["--label-profile=topograph-v1"]])
def test_the_topograph_preset_does_not_feed_on_our_labels(kube, key, profile):
    operator = {"nvidia.com/gpu.deploy.driver": "true", keys.GPU_CLIQUE: f"{RACK_A}.2"}
    kube.add_nodes(
        {
            "clique": {key: f"{RACK_A}.1"},
            "both": {key: "cr-1"} | operator,
            "block": {key: "cr-2"},
            "rack": {key: "rack-1"},
        }
    )
    command = ("label", *options("preset=topograph"), "--hold=0s", *profile)
    run(*command)
    expected = {"clique": f"{RACK_A}.1", "both": f"{RACK_A}.2", "block": "cr-2", "rack": "rack-1"}
    assert kube.values(keys.ACCELERATOR) == expected
    written = kube.versions()
    run(*command)
    assert kube.versions() == written
    kube.patch("both", {keys.GPU_CLIQUE: None})
    run(*command)
    assert kube.values(keys.ACCELERATOR) == expected | {"both": None}


def test_a_partition_from_a_label_survives_the_next_run(kube):
    kube.add_nodes({"n1": {"p": "one"}})
    for value in ("one", "one", "two"):
        kube.patch("n1", {"p": value})
        run("label", *options("partitionKey=p"), "--hold=0s")
        assert kube.values(keys.CLIQUE) == {"n1": value}


@pytest.mark.parametrize(
    ("case", "param", "leaves"),
    [
        ("placeholder-label", "preset=oke", [["g1", "g2"]]),
        ("names-unique-under-parent", "switchKeys=example.com/rack,example.com/block", [["n1", "n2"], ["n3", "n4"]]),
        ("coreweave-labels", "preset=coreweave", [["h1", "h2"], ["h3", "h4"]]),
        ("preset-on-saved-nodes", "preset=gke", [["n1", "n2"], ["n3", "n4"]]),
    ],
)
def test_the_shared_cases(case, param, leaves):
    assert tier(discover("--from", shared(f"cases/topology/{case}/nodes.json"), *options(param)), 0) == leaves


def test_a_placeholder_that_was_copied_into_our_keys_goes_and_a_true_label_stays(kube):
    unknown = {"c/leaf": "no-imds-data", "c/rack": "no-imds-data"}
    copied = dict.fromkeys([keys.tier_key(0), keys.ACCELERATOR, keys.DOMAIN], "no-imds-data") | {keys.SCOPE: "domain"}
    kube.add_nodes({"g1": {"c/leaf": "l1"}, "g2": unknown | copied, "g3": unknown | {keys.tier_key(0): "l1"}})
    run("label", "--provider=labels", "--param=switchKeys=c/leaf", "--param=domainKey=c/rack")
    assert kube.labels("g2").keys() == {keys.HOSTNAME, *unknown}
    assert kube.labels("g3")[keys.tier_key(0)] == "l1"
