"""One generated cluster gives the same switch groups and cables, whichever source tells of it."""

import json

import pytest

from tests import fabric_forms, lldp_forms
from tests.providers.test_fabric_listings import link_info
from tests.support import discover, froms, paths, save
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster


def with_dead_cables(cluster):
    cluster.unplug("r002-c02 mlx5_0")
    cluster.pull(cluster.devices["leaf-r003-1"], max(cluster.devices["leaf-r003-1"].ports))
    return cluster


CLUSTERS = {
    "two tiers": Cluster(4, trays=4),
    "three tiers": Cluster(6, trays=4, racks_per_pod=3),
    "two tiers, dead cables": with_dead_cables(Cluster(4, trays=4)),
    "three tiers, dead cables": with_dead_cables(Cluster(6, trays=4, racks_per_pod=3)),
}
# Each gives the texts of its files.
WHOLE = {
    "iblinkinfo": lambda cluster: [link_info(cluster)],
    "iblinkinfo -l": lambda cluster: [link_info(cluster, one_line=True)],
    "UFM": lambda cluster: list(map(json.dumps, fabric_forms.ufm(cluster).values())),
    "NetQ": lambda cluster: [json.dumps(fabric_forms.netq(cluster))],
    "LLDP with the switches' tables": lambda cluster: [lldp_forms.behind_pdsh(lldp_forms.tables(cluster, True))],
}


def read(folder, texts, *options):
    return discover(*froms(*(save(folder, f"saved-{number}", text) for number, text in enumerate(texts))), *options)


def cables(snapshot):
    """Without what Ethernet does not tell."""
    return [{key: own[key] for key in own.keys() - {"rate", "adapter_guid"}} for own in snapshot["cables"]]


@pytest.fixture(params=CLUSTERS, scope="module")
def scanned(request):
    cluster = CLUSTERS[request.param]
    snapshot = discover("--from=-", stdin=dumps.ibnetdiscover(cluster))
    assert {len(path) for path in paths(snapshot).values()} == {2 if "two" in request.param else 3}
    return cluster, snapshot


@pytest.mark.parametrize("source", WHOLE)
def test_every_tier_cable_and_finding(scanned, tmp_path, source):
    cluster, expected = scanned
    snapshot = read(tmp_path, WHOLE[source](cluster))
    assert (paths(snapshot), cables(snapshot)) == (paths(expected), cables(expected))
    assert (snapshot["switch_groups"], snapshot["findings"]) == (expected["switch_groups"], expected["findings"])


def test_the_hosts_neighbours_give_the_leaves(scanned, tmp_path):
    cluster, expected = scanned
    snapshot = read(tmp_path, [lldp_forms.behind_pdsh(lldp_forms.tables(cluster))])
    assert paths(snapshot) == {host: path[:1] for host, path in paths(expected).items()}
    assert snapshot["switch_groups"] == [group for group in expected["switch_groups"] if group["tier"] == 0]
    assert cables(snapshot) == [cable for cable in cables(expected) if cable.get("node")]


def sharp_topology(cluster):
    """Its switches have made-up names, and each lists what is beneath it."""
    switches = [device for device in dumps.reachable(cluster) if device.is_switch]
    names = {switch: f"ibsw{number}" for number, switch in enumerate(switches, 1)}
    tiers = {
        switch: ["leaf", "spine", "core"].index(fabric_forms.name_of(switch).partition("-")[0]) for switch in names
    }

    def line(switch):
        peers = [peer for peer, _ in switch.ports.values() if "Aggregation" not in peer.description]
        if tiers[switch] == 0:
            return "Nodes=" + ",".join(f"0x{peer.guid:016x}" for peer in peers if not peer.is_switch)
        return "Switches=" + ",".join(names[peer] for peer in peers if tiers[peer] < tiers[switch])

    return "".join(f"SwitchName={names[switch]} {line(switch)}\n" for switch in switches)


def members(snapshot):
    groups = {}
    for host, path in paths(snapshot).items():
        for tier, group in enumerate(path):
            groups.setdefault((tier, group), []).append(host)
    sizes = {group["name"]: len(group["members"]) for group in snapshot["switch_groups"]}
    return sorted((tier, hosts, sizes[name]) for (tier, name), hosts in groups.items())


def test_sharps_file_gives_the_groups_under_its_own_names(scanned, tmp_path):
    cluster, expected = scanned
    hosts = "".join(f"0x{own.guid:016x} {key.split()[0]}\n" for key, own in cluster.devices.items() if "mlx5" in key)
    snapshot = read(tmp_path, [sharp_topology(cluster)], "--guid-map", save(tmp_path, "hosts", hosts))
    assert members(snapshot) == members(expected)
    assert [each["code"] for each in snapshot["findings"]] == [each["code"] for each in expected["findings"]]
