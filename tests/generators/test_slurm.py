import json

import pytest
import yaml

from tests.scenarios import SCENARIOS, scenario
from tests.support import RACK_A, block_sizes, blocks, codes, discover, partitions, paths, run, save, script, sources
from topolabel.demo.cluster import Cluster

NEW, OLD = "--slurm-version=25.05", "--slurm-version=24.11"


def generate(folder, cluster, *options, exit=0):
    return run("generate", "slurm", *sources(folder, cluster), *options, exit=exit)


def snapshot_of(nodes):
    entries = [{"name": name, "state": "ok", "partition": part, "switches": path} for name, part, path in nodes]
    return json.dumps({"format": 1, "taken_at": "2026-01-01T00:00:00Z", "nodes": entries})


@pytest.mark.parametrize("racks_per_pod", [16, 4])
@pytest.mark.parametrize("name", SCENARIOS)
def test_ordinary_states(tmp_path, name, racks_per_pod):
    healthy = paths(discover(*sources(tmp_path, Cluster(racks_per_pod=racks_per_pod))))
    cluster = scenario(name, racks_per_pod=racks_per_pod)
    result = generate(tmp_path, cluster, NEW)
    assert blocks(result.stdout) == partitions(cluster)
    assert block_sizes(result.stdout)[0] == 18
    assert paths(discover(*sources(tmp_path, cluster))) == {name: healthy[name] for name in cluster.hosts}
    assert SCENARIOS[name][1] in codes(result) if SCENARIOS[name][1] else not result.stderr


def test_blocks_follow_the_network_with_small_ones_last(tmp_path):
    result = generate(tmp_path, scenario("two-tray rack", racks_per_pod=4), NEW)
    assert [nodes[0][3] for nodes in blocks(result.stdout).values()] == list("56781234")
    assert len(list(blocks(result.stdout).values())[-1]) == 2


@pytest.mark.parametrize(
    ("racks", "per_pod", "sizes"), [(8, 16, [18]), (8, 4, [18, 72, 144]), (12, 4, [18, 72, 288]), (6, 3, [18])]
)
def test_more_sizes_only_where_the_network_has_them_and_no_job_is_lost(tmp_path, racks, per_pod, sizes):
    result = generate(tmp_path, Cluster(racks, racks_per_pod=per_pod), NEW)
    assert block_sizes(result.stdout) == sizes
    assert not result.stderr


def test_refused_job_sizes_are_listed(tmp_path):
    assert "jobs of 136-144 nodes" in generate(tmp_path, scenario("9 + 9 split"), NEW).stderr


def test_a_node_in_no_block_comes_with_its_drain_command(tmp_path):
    assert "scontrol update NodeName=r005-c01 State=DRAIN" in generate(tmp_path, scenario("waiting tray")).stderr


def test_an_old_slurm_lowers_the_base_a_little_and_leaves_out_the_rest(tmp_path):
    cluster = scenario("9 + 9 split")
    cluster.hosts["r005-c01"].condition = "lost"
    result = generate(tmp_path, cluster, OLD)
    assert (block_sizes(result.stdout), len(blocks(result.stdout))) == ([17], 7)
    assert {"base-size-lowered", "block-left-out"} <= codes(result)


def test_the_version_comes_from_scontrol_or_is_warned_about(tmp_path, tools):
    assert "needs-slurm-25.05" in codes(generate(tmp_path, scenario("waiting tray")))
    script(tools / "scontrol", "echo slurm-wlm 24.11.5")
    assert block_sizes(generate(tmp_path, scenario("waiting tray")).stdout) == [17]


@pytest.mark.parametrize(
    "options",
    [
        *(("--block-sizes", sizes) for sizes in ("4,12", "8,4", "0", "18,18", "x", f"1,{2**16}")),
        ("--format=yaml", OLD),
        ("--block-sizes=20", OLD),
        ("--reconfigure",),
        ("--slurm-version=new",),
    ],
)
def test_what_slurm_would_reject_is_refused(tmp_path, options):
    assert not generate(tmp_path, Cluster(2), *options, exit=2).stdout


def test_yaml_holds_three_topologies(tmp_path):
    generate(tmp_path, Cluster(2), "--plugin=topology/tree", "-o", tmp_path / "topology.yaml")
    entries = yaml.safe_load((tmp_path / "topology.yaml").read_text())
    assert [(entry["topology"], entry["cluster_default"]) for entry in entries] == [
        ("tree", True),
        ("block", False),
        ("flat", False),
    ]


def test_hosts_without_nvlink_get_a_tree_or_leaf_blocks(tmp_path):
    cluster = Cluster(2, trays=4)
    for host in cluster.hosts.values():
        host.condition = "hgx"
    assert "SwitchName=leaf-r001-0 Nodes=r001-c[01-04]" in generate(tmp_path, cluster).stdout
    assert list(blocks(generate(tmp_path, cluster, "--block-by=leaf").stdout)) == ["leaf-r001-0", "leaf-r002-0"]
    assert "8 no-nvlink (r001-c[01-04],r002-c[01-04])" in generate(tmp_path, cluster, "--plugin=block", exit=2).stderr


def test_switches_with_no_slurm_node_are_pruned_and_every_tier_is_carried(tmp_path):
    conf = generate(tmp_path, Cluster(4, racks_per_pod=2), "--plugin=tree", "--nodes=r001-c01,r004-c[01-02]").stdout
    assert conf.splitlines()[2:] == [
        "SwitchName=leaf-r001-0 Nodes=r001-c01",
        "SwitchName=leaf-r004-0 Nodes=r004-c[01-02]",
        "SwitchName=spine-p1-1 Switches=leaf-r001-0",
        "SwitchName=spine-p2-1 Switches=leaf-r004-0",
        "SwitchName=core-1 Switches=spine-p1-1,spine-p2-1",
    ]


@pytest.mark.parametrize("plugin", ["block", "tree"])
def test_odd_names_stay_unique_and_load(tmp_path, slurm, plugin):
    odd = [
        "a b",
        "a#b",
        "a[b",
        "a\nInclude /x",
        "x" * 2100,
        "x" * 2101,
        "n" + "1" * 20,
        "n" + "1" * 21,
        "plain",
        RACK_A,
    ]
    nodes = [(f"n{n}", name, [name, "top"]) for n, name in enumerate(odd)]
    nodes += [("m1", "p1", ["top"]), ("m2", "p2", ["top", "plain", "top"]), ("bad name", "p3", ["top"])]
    source = save(tmp_path, "s.json", snapshot_of(nodes))
    result = run("generate", "slurm", "--from", source, "--plugin", plugin)
    assert "bad-node-name" in codes(result)
    slurm.start(result.stdout, [name for name, _, _ in nodes[:-1]], plugin)
    assert (
        slurm.run("scontrol", "show", "topology").stdout.count(" Level=0" if plugin == "tree" else "BlockName=") == 12
    )
