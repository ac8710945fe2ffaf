"""LLDP neighbours: saved, from the real lldpd, and over a stand-in ssh."""

import json
import os
import re
import subprocess
from itertools import zip_longest

import pytest

from tests import lldp_forms, rigs
from tests.burn_in.stand_in import StandIn
from tests.lldp_forms import FORMS, Seen, behind_pdsh, json0, mac
from tests.support import ROOT, codes, discover, found, froms, partitions, paths, run, save, script, states
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster

CLUSTER = Cluster(4, trays=4, racks_per_pod=2)
LEAVES = {name: [f"leaf-{host.rack}-0"] for name, host in CLUSTER.hosts.items()}
UNSEEN = "lldp-upper-tiers-unseen"


@pytest.fixture
def tables():
    return lldp_forms.tables(CLUSTER)


def read(tables, *options, form=json0):
    return discover("--from=-", *options, stdin=behind_pdsh(tables, form))


def said(snapshot):
    return {finding["code"] for finding in snapshot["findings"]} - {UNSEEN}


def fabric(snapshot):
    return paths(snapshot), snapshot["switch_groups"], snapshot["cables"]


@pytest.fixture(scope="module")
def healthy():
    return fabric(read(lldp_forms.tables(CLUSTER)))


def interleaved(texts):
    rows = zip_longest(*(dumps.behind_pdsh([each]).splitlines(keepends=True) for each in texts.items()), fillvalue="")
    return "".join(line for row in rows for line in row)


def one_file(join):
    return lambda folder, texts: froms(save(folder, "all.txt", join(texts)))


def directory(pattern):
    def saved(folder, texts):
        for name, text in texts.items():
            save(folder, pattern.format(name), text)
        return froms(folder)

    return saved


WAYS = {
    "pdsh": one_file(lambda texts: "$ pdsh -a lldpctl\n" + dumps.behind_pdsh(texts.items())),
    "interleaved": one_file(interleaved),
    "dshbak": one_file(lambda texts: "".join(f"{'-' * 16}\n{name}\n{'-' * 16}\n{own}" for name, own in texts.items())),
    "ansible": one_file(lambda texts: "".join(f"{name} | CHANGED | rc=0 >>\n{own}" for name, own in texts.items())),
    "files": directory("{}.lldp.json"),
    "folders": directory("{}/neighbours.txt"),
    "HOST=FILE": lambda folder, texts: froms(*(f"{n}={save(folder, f'x{n}', own)}" for n, own in texts.items())),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("form", FORMS)
def test_each_format_however_saved(tables, healthy, tmp_path, form, way):
    snapshot = discover(*WAYS[way](tmp_path, {name: FORMS[form](table) for name, table in tables.items()}))
    assert (fabric(snapshot), said(snapshot), paths(snapshot)) == (healthy, set(), LEAVES)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "damage", [lambda text: text[: len(text) // 2], lambda _: "bash: lldpctl: command not found\n"]
)
@pytest.mark.parametrize("form", [FORMS["json"], FORMS["plain"]])
def test_one_hosts_bad_output_costs_only_that_host(tables, tmp_path, way, damage, form):
    texts = {name: form(table) for name, table in tables.items()}
    texts["r001-c01"] = damage(texts["r001-c01"][:-200]).rstrip("-\n") + "\n"
    snapshot = discover(*WAYS[way](tmp_path, texts))
    assert paths(snapshot) == LEAVES | {"r001-c01": []}
    assert (found(snapshot, "lldp-unread"), said(snapshot)) == (["r001-c01"], {"lldp-unread", "no-switch"})


@pytest.mark.parametrize(
    ("spec", "text", "cause"),
    [
        ("-", json0([]), "give it as HOST=FILE"),
        ("n1=-", json0([]) * 2, "several tables"),
        ("n1=-", json0([Seen("eth0", "leaf", mac(1), "swp1")])[:-20], "cut short"),
        ("n1=-", '{"lldp": {"interface": {"eth0": {"via": "LLDP", "chassis": 7}}}}', "no chassis id"),
    ],
)
def test_a_file_that_cannot_be_used(spec, text, cause):
    assert re.search(f"standard input: .*{cause}", run("show", "--from", spec, stdin=text, exit=2).stderr)


@pytest.mark.parametrize("name", ["id", "via", "name", "value", None])
def test_one_neighbour_whose_name_is_one_of_lldpctls_keys(name):
    snapshot = read({"n1": [Seen("eth0", name, mac(0xA1), "swp1")]}, form=FORMS["json"])
    assert paths(snapshot) == {"n1": [name or "lldp-0000000000a1"]}


def add_network(tables, interface, name, racks_each, **more):
    for number, host in enumerate(CLUSTER.hosts.values()):
        switch = (int(host.rack[1:]) - 1) // racks_each
        tables[host.name].append(Seen(interface, name and f"{name}{switch}", mac(switch + 1), f"swp{number}", **more))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "racks_each", "medium"),
    [("tor-", 1, "unknown"), ("leaf-r9-", 2, "unknown"), ("leaf-r9-", 1, "1000BaseTFD - UTP"), (None, 4, "unknown")],
)
def test_the_management_switch_is_left_out(tables, healthy, form, name, racks_each, medium):
    add_network(tables, "eno1", name, racks_each, medium=medium)
    snapshot = read(tables, form=FORMS[form])
    assert (fabric(snapshot), said(snapshot)) == (healthy, {"lldp-other-network"})


def test_a_host_that_sees_only_the_management_switch_is_on_no_leaf(tables):
    tables["r001-c01"] = []
    add_network(tables, "eno1", "tor-", 2)
    snapshot = read(tables)
    assert (paths(snapshot), found(snapshot, "no-switch")) == (LEAVES | {"r001-c01": []}, ["r001-c01"])


def test_racks_that_are_too_broken_to_tell_follow_the_others(tables):
    tables = {name: table[:2] for name, table in tables.items()}
    for name in ("r001-c01", "r001-c02", "r002-c01", "r002-c02"):
        del tables[name][1]
    add_network(tables, "eno1", "tor-", 2)
    snapshot = read(tables)
    assert paths(snapshot) == LEAVES
    assert not any("tor-0" in group["members"] for group in snapshot["switch_groups"])
    assert "ib-mixed-fabrics" not in said(snapshot)


def test_one_rail_beside_a_management_port(tables):
    tables = {name: table[:1] for name, table in tables.items()}
    add_network(tables, "eno1", "oob-", 2)
    assert paths(read(tables)) == LEAVES


def test_the_operators_choice_wins(tables):
    add_network(tables, "eno1", "tor-", 2)
    snapshot = read(tables, "--ib-adapters=eno1")
    assert ({path[0] for path in paths(snapshot).values()}, said(snapshot)) == ({"tor-0", "tor-1"}, set())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "extra",
    [
        Seen("vnet3", "guest", mac(9), "eth0"),
        Seen("mlx5_0v1", "r002-c01.example.org", mac(9), "mlx5_0v2"),
        Seen("eth9", "r003-c01", mac(9), "eth9"),
        Seen("eth9", "laptop", mac(9), "eth0", role="Station"),
        Seen("mlx5_0", None, mac(9), "p0", role=None),
        Seen("mlx5_0", "leaf-r002-0", mac(9), "swp1", via="CDPv2"),
    ],
)
def test_neighbours_that_are_no_switches(tables, healthy, form, extra):
    own = tables["r002-c01"]
    own += [extra, own[0]._replace(interface="mlx5_0.100")]
    snapshot = read(tables, form=FORMS[form])
    assert (fabric(snapshot), said(snapshot)) == (healthy, set())


def test_a_dead_rail_and_a_port_that_sees_two_switches(tables):
    del tables["r001-c01"][0]
    tables["r002-c01"].append(tables["r003-c01"][0]._replace(port="swp40"))
    snapshot = read(tables)
    assert paths(snapshot) == LEAVES
    assert found(snapshot, "lldp-unclear") == ["r002-c01"]
    assert found(snapshot, "ib-missing-cable") == ["r001-c01", "r002-c01"]


@pytest.mark.parametrize("name", [None, "cumulus", "leaf-r001-2"])
def test_a_leaf_with_no_name_an_odd_one_or_anothers(tables, name):
    for host in CLUSTER.rack("r002"):
        tables[host.name][2] = tables[host.name][2]._replace(name=name)
    snapshot = read(tables)
    assert [len(group["members"]) for group in snapshot["switch_groups"]] == [4] * 4
    assert len({(host[:4], *path) for host, path in paths(snapshot).items()}) == 4
    assert {host: path for host, path in paths(snapshot).items() if host[:4] != "r002"}.items() < LEAVES.items()
    assert not said(snapshot)


def test_every_port_has_a_number_of_its_own():
    ports = ["swp1s0", "swp1s1", "Ethernet1/7/2", "Ethernet0", "uplink", "swp5", "etp5"]
    snapshot = read({f"n{n}": [Seen("eth0", "leaf", mac(1), port)] for n, port in enumerate(ports)})
    numbers = {cable["node"]: cable["port"] for cable in snapshot["cables"]}
    assert ([numbers[f"n{n}"] for n in range(3)], len(set(numbers.values()))) == ([100, 101, 10702], len(ports))


def test_the_switches_tables_alone_give_the_whole_tree():
    switches = {name: own for name, own in lldp_forms.tables(CLUSTER, switches=True).items() if name not in LEAVES}
    for number, (name, table) in enumerate(list(switches.items())):
        table.append(Seen("eth0", "oob", mac(1), f"swp{number + 1}"))
        chassis = mac(CLUSTER.devices[name].guid)
        switches.setdefault("oob", []).append(Seen(f"swp{number + 1}", name, chassis, "eth0"))
    snapshot = read(switches)
    assert paths(snapshot) == paths(discover("--from=-", stdin=dumps.ibnetdiscover(CLUSTER)))
    assert not snapshot["findings"]


def test_the_leaves_tables_give_the_spines_and_leave_the_cores_open():
    every = lldp_forms.tables(CLUSTER, switches=True)
    snapshot = read({name: table for name, table in every.items() if not name.startswith(("spine", "core"))})
    assert paths(snapshot)["r003-c01"] == ["leaf-r003-0", "spine-p2-1"]
    assert [finding["code"] for finding in snapshot["findings"]] == [UNSEEN]


def test_a_scan_wins(tables, tmp_path):
    scan = save(tmp_path, "ib.txt", dumps.ibnetdiscover(CLUSTER))
    snapshot = read(tables, "--from", scan)
    assert (fabric(snapshot), said(snapshot)) == (fabric(discover("--from", scan)), {"lldp-other-network"})


@pytest.mark.parametrize("is_stored", [False, True])
def test_leaves_without_spines_are_one_fabric(tables, tmp_path, is_stored):
    files = [save(tmp_path, "all.txt", behind_pdsh(tables)), save(tmp_path, "smi.txt", dumps.nvidia_smi(CLUSTER))]
    if is_stored:
        files = [save(tmp_path, "snapshot.json", run("discover", *froms(*files)).stdout)]
    tree = run("generate", "slurm", "--plugin=tree", *froms(*files))
    assert re.findall(r"SwitchName=(\S+) Switches=", tree.stdout) == ["fabric"]
    assert codes(tree) == {UNSEEN}
    scan = save(tmp_path, "ib.txt", dumps.ibnetdiscover(CLUSTER))
    real_tree = save(tmp_path, "topology.conf", run("generate", "slurm", "--plugin=tree", "--from", scan).stdout)
    run("audit", "--slurm-file", real_tree, *froms(*files))
    if not is_stored:
        tests = json.loads(run("burn-in", *froms(*files), "--run", StandIn(tmp_path).path).stdout)["tests"]
        assert any(len({node[:4] for node in test["nodes"]}) > 1 for test in tests)


def test_the_real_lldpd(tmp_path):
    if os.geteuid() != 0 or not (rigs.HOME / "lldpd/usr/sbin/lldpd").exists():
        pytest.skip("needs root and lldpd; run tests/rigs/install.sh")
    apart = [rigs.program("unshare"), "--mount", "--net", "--pid", "--fork", "--kill-child"]
    command = [*apart, ROOT / "tests/rigs/lldpd.sh", rigs.HOME / "lldpd", tmp_path]
    subprocess.run(command, check=True, timeout=120, stdout=subprocess.DEVNULL)
    for form in FORMS:
        snapshot = discover("--from", tmp_path / form)
        assert paths(snapshot) == {"n1": ["leaf1"], "n2": ["leaf1"], "n3": [], "peer": []}, form
        cables = [(cable["node"], cable["adapter"], cable["switch"], cable["port"]) for cable in snapshot["cables"]]
        assert cables == [("n1", "eth0", "leaf1", 100), ("n2", "eth0", "leaf1", 101), ("n1", "eth1", "leaf2", 1)], form


@pytest.fixture
def live(tmp_path, tools):
    every = lldp_forms.tables(CLUSTER, switches=True)
    add_network(every, "eno1", "tor-", 2)
    for name, table in every.items():
        save(tmp_path, f"{name}.lldp", json0(table))
    for name, host in CLUSTER.hosts.items():
        save(tmp_path, f"{name}.smi", dumps.smi_xml(host))
    answer = f"""echo "$*" >> {tmp_path}/asked; [[ $* = *lldpctl* ]] && kind=lldp || kind=smi
        cat {tmp_path}/$host.$kind 2>/dev/null || {{ echo "no route" >&2; exit 255; }}"""
    script(tools / "ssh", f"host=${{@: -2:1}}\n{answer}")
    script(tools / "srun", f"for a; do [[ $a = --nodelist=* ]] && host=${{a#*=}}; done\n{answer}")
    script(tools / "sinfo", f"printf '%s\\n' {' '.join(CLUSTER.hosts)}")


@pytest.mark.parametrize(("provider", "fanout"), [("lldp", "clush"), ("lldp-bm", "srun")])
def test_live_it_reads_the_gpus_too_and_goes_on_without_a_host(live, tmp_path, provider, fanout):
    (tmp_path / "r001-c01.lldp").unlink()
    snapshot = discover("--provider", provider, f"--param=fanout={fanout}")
    assert (paths(snapshot), found(snapshot, "lldp-unread")) == (LEAVES | {"r001-c01": []}, ["r001-c01"])
    assert set(states(snapshot).values()) == set(partitions(CLUSTER))


NO_GPUS = ("--provider=lldp", "--param=accelerator.source=none")


@pytest.mark.parametrize("choice", ["interfaces=eno*,eth7", "interfaceRegex=^eno"])
def test_live_with_chosen_interfaces(live, tmp_path, choice):
    snapshot = discover(*NO_GPUS, "--param", choice, "--param=sudo=true")
    assert {path[0] for path in paths(snapshot).values()} == {"tor-0", "tor-1"}
    assert all(line.endswith("sudo -n lldpctl -f json0") for line in (tmp_path / "asked").read_text().splitlines())


def test_live_with_the_switches_and_a_last_good_reading(live, tmp_path):
    options = (*NO_GPUS, "--param=switches=spine-p[1-2]-[1-4]", "--history", tmp_path / "history")
    tree = ("generate", "slurm", "--plugin=tree", *options)
    whole = run(*tree, "--keep-going").stdout
    assert "SwitchName=core-1 Switches=spine-p1-1,spine-p2-1" in whole
    (tmp_path / "spine-p1-2.lldp").unlink()
    assert "lldpctl on the switch spine-p1-2: no route" in run(*tree, exit=3).stderr
    assert run(*tree, "--keep-going", exit=3).stdout == whole


def test_live_no_neighbour_at_all_is_a_failure(live):
    assert "no neighbour on any node" in run("show", *NO_GPUS, "--param=interfaces=ib0", exit=3).stderr
