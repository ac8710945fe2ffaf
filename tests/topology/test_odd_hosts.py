"""Hosts that are miswired, nearly dead or unread, on InfiniBand and on Ethernet."""

import json
import re

import pytest

from tests import lldp_forms
from tests.support import discover, found, froms, paths, run, save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster


def lldp(cluster):
    return lldp_forms.behind_pdsh(lldp_forms.tables(cluster))


either_fabric = pytest.mark.parametrize("form", [dumps.ibnetdiscover, lldp])


def recabled(host, rail, rack, rails=2):
    cluster = Cluster(3, trays=4, rails=rails)
    cluster.unplug(f"{host} mlx5_{rail}")
    cluster.cable(cluster.devices[f"{host} mlx5_{rail}"], cluster.devices[f"leaf-{rack}-{rail}"])
    return cluster


def numbered_through(text):
    return re.sub(r"r00([0-9])-c0([0-9])", r"gpu-\1\2", text)


@either_fabric
@pytest.mark.parametrize(("home", "other"), [("r001", "r002"), ("r002", "r001")])
def test_a_tie_goes_by_the_domain_then_by_the_name_and_else_nowhere(tmp_path, form, home, other):
    cluster = recabled(f"{home}-c03", 1, other)
    snapshot = discover("--from=-", stdin=form(cluster))
    assert paths(snapshot)[f"{home}-c03"][0] == f"leaf-{home}-0"
    (blame,) = (each["message"] for each in snapshot["findings"] if each["code"] == "ib-miscabled")
    assert f"cabled to leaf-{other}-1 " in blame

    host, fabric = numbered_through(f"{home}-c03"), froms(save(tmp_path, "fabric", numbered_through(form(cluster))))
    gpus = froms(save(tmp_path, "gpus", numbered_through(dumps.nvidia_smi(cluster))))
    assert paths(discover(*fabric, *gpus))[host][0] == f"leaf-{home}-0"
    assert paths(discover(*fabric, *gpus, f"--nodes={host}"))[host] == [f"leaf-{home}-0"]
    snapshot = discover(*fabric)
    assert [name for name, path in paths(snapshot).items() if not path] == found(snapshot, "ib-miscabled") == [host]
    assert not found(snapshot, "no-switch")


@either_fabric
def test_a_guid_map_is_advised_only_where_adapters_have_guids(form):
    snapshot = discover("--from=-", "--nodes=r001-c01,absent", stdin=form(Cluster(1, trays=2)))
    assert found(snapshot, "no-switch") == ["absent"]
    assert ("--guid-map" in json.dumps(snapshot)) == (form is not lldp)


@either_fabric
@pytest.mark.parametrize("rails", [2, 4])
def test_a_host_whose_last_rail_is_miswired_stays_with_its_rack(tmp_path, form, rails):
    cluster = recabled("r001-c03", 0, "r002", rails)
    for rail in range(1, rails):
        cluster.unplug(f"r001-c03 mlx5_{rail}")
    cluster.add_adapter("r001-mgmt1", "mlx5_0", "leaf-r003-0")
    snapshot = discover("--from=-", stdin=form(cluster))
    assert (paths(snapshot)["r001-c03"][0], found(snapshot, "ib-miscabled")) == ("leaf-r001-0", ["r001-c03"])
    assert paths(snapshot)["r001-mgmt1"][0] == "leaf-r003-0"
    gpus = froms(save(tmp_path, "gpus", numbered_through(dumps.nvidia_smi(cluster))))
    assert paths(discover("--from=-", *gpus, stdin=numbered_through(form(cluster))))["gpu-13"][0] == "leaf-r001-0"


@either_fabric
@pytest.mark.parametrize(("rails", "groups"), [(2, ["leaf-r001-0"]), (4, [])])
def test_a_last_rail_that_nothing_confirms_gives_no_group_unless_only_one_is_dead(form, rails, groups):
    cluster = Cluster(2, trays=4, rails=rails)
    for rail in range(1, rails):
        cluster.unplug(f"r001-c03 mlx5_{rail}")
    snapshot = discover("--from=-", stdin=numbered_through(form(cluster)))
    assert (paths(snapshot)["gpu-13"][:1], found(snapshot, "ib-missing-cable")) == (groups, ["gpu-13"])
    assert f"{rails - 1} down" in run("links", "--from=-", stdin=numbered_through(form(cluster)), exit=1).stdout


@either_fabric
def test_a_host_that_is_wholly_in_another_rack_stays_there_and_is_reported(form):
    text = form(recabled("r001-c03", 0, "r002", rails=1))
    snapshot = discover("--from=-", stdin=text)
    assert (paths(snapshot)["r001-c03"][0], found(snapshot, "ib-miscabled")) == ("leaf-r002-0", ["r001-c03"])
    result = run("links", "--from=-", stdin=text, exit=None)
    assert "r001-c03" in result.stdout + result.stderr


@either_fabric
def test_three_dead_rails_of_four_are_reported_but_not_a_login_host(form):
    cluster = Cluster(2, trays=9)
    cluster.add_adapter("login1", "mlx5_0", "leaf-r001-0")
    for rail in range(3):
        cluster.unplug(f"r001-c03 mlx5_{rail}")
        cluster.unplug(f"r001-c05 mlx5_{rail + 1}")
    hosts = ["r001-c03"] * 3 + ["r001-c05"] * 3
    assert found(discover("--from=-", stdin=form(cluster)), "ib-missing-cable") == hosts
    listed = json.loads(run("links", "--from=-", "--json", stdin=form(cluster), exit=1).stdout)
    assert sorted(each["node"] for each in listed) == hosts


@pytest.mark.parametrize("trace", ["pdsh@admin: r001-c02: ssh exited with exit code 255\n", ""])
def test_an_unread_host_is_neither_down_nor_lost_nor_forgotten(tmp_path, trace):
    cluster = Cluster(2, trays=4)
    tables = lldp_forms.tables(cluster)
    gpus, history = froms(save(tmp_path, "gpus", dumps.nvidia_smi(cluster))), f"--history={tmp_path / 'history'}"
    whole = save(tmp_path, "whole", lldp(cluster))
    run("links", *gpus, *froms(whole), history)
    del tables["r001-c02"]
    unread = lldp_forms.behind_pdsh(tables) + trace
    for options in ([], [history], [f"--expected={whole}"]):
        result = run("links", *gpus, "--from=-", *options, stdin=unread)
        assert "[lldp-unread]: r001-c02: " in result.stderr and "(28 ok)" in result.stdout
    assert not any("lost_cables" in file.read_text() for file in (tmp_path / "history").glob("*.json"))
    # Without the GPUs' readings, only what is expected can tell that it had cables.
    empty = lldp_forms.behind_pdsh(tables | {"r001-c02": []})
    for option in (history, f"--expected={whole}"):
        assert "4 down" in run("links", "--from=-", option, stdin=empty, exit=1).stdout


def test_without_slurm_links_asks_the_chosen_nodes(tmp_path, tools, monkeypatch):
    for host, table in lldp_forms.tables(Cluster(2, trays=2)).items():
        save(tmp_path, host, lldp_forms.json0(table))
    script(tools / "ssh", f'for each; do [[ $each == r00?-c0? ]] && exec /bin/cat "{tmp_path}/$each"; done')
    monkeypatch.setenv("PATH", str(tools))
    options = "links", "--provider=lldp", "--param=accelerator.source=none", f"--history={tmp_path / 'history'}"
    assert "(16 ok)" in run(*options, "--nodes=r00[1-2]-c0[1-2]").stdout
    for tool in ("scontrol", "sinfo"):
        (tools / tool).unlink()
    assert "(8 ok)" in run(*options, "--nodes=r001-c0[1-2]").stdout
    assert not any("lost_cables" in file.read_text() for file in (tmp_path / "history").glob("*.json"))
