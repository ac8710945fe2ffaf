"""UFM through the real client, against a loopback server, and its saved replies."""

import json

import pytest

from tests import fabric_forms
from tests.rigs.certificates import Certificates
from tests.rigs.loopback import serving
from tests.rigs.ufm import PASSWORD, TOKEN, USERNAME, Ufm
from tests.support import codes, discover, froms, paths, run, save
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster

LINKS, PORTS, SYSTEMS = (f"resources/{kind}" for kind in ("links", "ports", "systems"))


def small():
    cluster = Cluster(4, trays=3, racks_per_pod=2)
    cluster.unplug("r002-c02 mlx5_0")
    cluster.add_adapter("ufm01", "mlx5_0", "spine-p1-1")
    return cluster


def scanned(cluster):
    return discover("--from=-", stdin=dumps.ibnetdiscover(cluster))


def fabric(snapshot, without=()):
    cables = [{key: value for key, value in cable.items() if key not in without} for cable in snapshot["cables"]]
    return paths(snapshot), snapshot["switch_groups"], cables


CLUSTER = small()


@pytest.fixture(scope="module")
def server():
    ufm = Ufm()
    with serving(ufm) as url:
        ufm.options = ("--provider", "ufm", "--param", f"url={url}")
        yield ufm


@pytest.fixture
def ufm(server, monkeypatch):
    server.reset(fabric_forms.ufm(CLUSTER))
    monkeypatch.setenv("UFM_TOKEN", TOKEN)
    return server


def paged(tmp_path, size):
    return "--config", save(tmp_path, "config.yaml", f"pageSize: {size}\n")


@pytest.mark.parametrize("paging", ["data", "bare", "ignored", "ignored-in-data"])
@pytest.mark.parametrize("size", [50, len(list(CLUSTER.cables())), 5000])
def test_every_way_of_paging_gives_what_ibnetdiscover_gives(ufm, tmp_path, paging, size):
    ufm.paging = paging
    snapshot, expected = discover(*ufm.options, *paged(tmp_path, size)), scanned(CLUSTER)
    assert (fabric(snapshot), snapshot["findings"]) == (fabric(expected), expected["findings"])
    assert len(ufm.asked) < 20


def test_a_server_that_caps_its_pages_is_read_to_the_end(ufm):
    ufm.largest_page = 40
    assert fabric(discover(*ufm.options)) == fabric(scanned(CLUSTER))


def test_links_without_descriptions_from_either_end_and_listed_twice(ufm):
    ufm.routes = fabric_forms.ufm(CLUSTER, descriptions=False, names=False)
    other = {"source": "destination", "destination": "source"}
    ufm.routes[LINKS] += [
        {key.replace(side, other[side]): value for key, value in link.items() if (side := key.split("_")[0]) in other}
        | {"width": "IB_4x"}
        for link in ufm.routes[LINKS][::2]
    ]
    assert fabric(discover(*ufm.options)) == fabric(scanned(CLUSTER))


def test_a_password_from_the_environment_or_a_file(ufm, monkeypatch, tmp_path):
    file = save(tmp_path, "secret.yaml", f"ufmUsername: {USERNAME}\nufmPassword: {PASSWORD}\ntoken: another's\n")
    monkeypatch.setenv("UFM_TOKEN", "expired")
    assert discover(*ufm.options, "--config", save(tmp_path, "c.yaml", f"credentialsPath: {file}\n"))["cables"]
    monkeypatch.delenv("UFM_TOKEN")
    assert "no credentials; set UFM_TOKEN" in run("discover", *ufm.options, exit=3).stderr
    monkeypatch.setenv("UFM_USERNAME", USERNAME)
    monkeypatch.setenv("UFM_PASSWORD", PASSWORD)
    assert "s3cret" not in run("discover", *ufm.options).output


def test_a_client_certificate_and_a_server_that_is_verified(tmp_path):
    tls, ufm = Certificates(tmp_path, demands_a_clients=True), Ufm(fabric_forms.ufm(CLUSTER))
    ufm.trusts_certificates = True
    with serving(ufm, tls) as url:
        options = [
            "--provider=ufm",
            *(f"--param={p}" for p in (f"url={url}/ufmRest/", f"certFile={tls.cert}", f"keyFile={tls.key}")),
        ]
        assert "caFile" in run("discover", *options, exit=3).stderr
        assert discover(*options, f"--param=caFile={tls.ca}")["cables"]


def test_an_expired_token_is_not_shown(ufm, monkeypatch):
    monkeypatch.setenv("UFM_TOKEN", "old-s3cret")
    result = run("discover", *ufm.options, exit=3)
    assert "the credentials were refused" in result.stderr
    assert "s3cret" not in result.output


@pytest.mark.parametrize(("links", "said"), [([], "lists no link"), ({}, "not a list"), ([1], "not a list")])
def test_no_links_are_no_healthy_fabric(ufm, links, said):
    ufm.paging, ufm.routes[LINKS] = "ignored", links
    assert said in run("discover", *ufm.options, exit=3).stderr


@pytest.mark.parametrize("route", [LINKS, PORTS, SYSTEMS])
def test_a_failure_on_page_two_removes_nothing(ufm, tmp_path, route):
    file = tmp_path / "topology.conf"
    command = ("generate", "slurm", *ufm.options, *paged(tmp_path, 50), "-o", file, "--history", tmp_path / "history")
    run(*command, "--keep-going")
    before, ufm.failing = file.read_text(), {(route, 2): 403}
    assert "403" in run(*command, exit=3).stderr
    assert "last good reading" in run(*command, "--keep-going", exit=3).stderr
    assert file.read_text() == before


def test_an_odd_link_is_reported_and_a_narrow_one_is_degraded(ufm):
    link = next(link for link in ufm.routes[LINKS] if "r001-c01 mlx5_1" in link.values())
    link["width"] = "IB_2x"
    ufm.routes[LINKS].append({"source_guid": None, "source_port": []})
    result = run("links", *ufm.options, "--json", exit=1)
    assert "ib-partial-scan" in codes(result)
    faults = [(cable["node"], cable["rate"], cable["health"]) for cable in json.loads(result.stdout)]
    assert faults == [("r001-c01", "2xNDR", "degraded"), ("r002-c02", None, "down")]


def saved(tmp_path, routes, *kinds):
    return froms(*(save(tmp_path, f"{kind[10:]}.json", f"$ curl {kind}\n{json.dumps(routes[kind])}") for kind in kinds))


@pytest.mark.parametrize(
    ("descriptions", "kinds", "without"),
    [
        (True, [LINKS], ["rate"]),
        (False, [PORTS, LINKS], []),
        (False, [SYSTEMS, LINKS], ["rate", "adapter"]),
    ],
)
def test_saved_replies(tmp_path, descriptions, kinds, without):
    snapshot = discover(*saved(tmp_path, fabric_forms.ufm(CLUSTER, descriptions), *kinds))
    assert fabric(snapshot, without) == fabric(scanned(CLUSTER), without)


def test_saved_pages_in_several_files_even_when_each_is_a_source_of_its_own(tmp_path):
    routes = fabric_forms.ufm(CLUSTER, descriptions=False)
    pages = [json.dumps({"data": routes[LINKS][start : start + 60]}) for start in range(0, 300, 60)]
    files = [
        *froms(save(tmp_path, "a", pages[0]), save(tmp_path, "b", "\n".join(pages[1:]))),
        *saved(tmp_path, routes, PORTS),
    ]
    assert fabric(discover(*files)) == fabric(scanned(CLUSTER))
    file = tmp_path / "topology.conf"
    command = ("generate", "slurm", *files, "-o", file, "--history", tmp_path / "history", "--keep-going")
    run(*command)
    save(tmp_path, "b", pages[1] + '\n{"error": "expired"}')
    result = run(*command, exit=3)
    assert "one of its replies is an error" in result.stderr
    assert "is up to date" in result.stderr


def test_names_alone_are_no_fabric(tmp_path):
    result = run("discover", *saved(tmp_path, fabric_forms.ufm(CLUSTER), SYSTEMS), exit=2)
    assert "systems.json: it tells of no cable" in result.stderr


@pytest.mark.parametrize(("descriptions", "names"), [(True, True), (True, False), (False, False)])
def test_a_directors_chips_are_one_switch(tmp_path, descriptions, names):
    cluster = Cluster(2, trays=3, spines=0)
    chips = [cluster.add_switch(f"chip-{slot}") for slot in range(3)]
    for chip, slot in zip(chips, ("L01", "L02", "S01"), strict=True):
        chip.description = f"MF0;core:MCS8500/{slot}/U1"
    for chip, rack in zip(chips, ("r001", "r002"), strict=False):
        cluster.cable(chip, chips[2])
        for rail in range(4):
            cluster.cable(cluster.devices[f"leaf-{rack}-{rail}"], chip)
    snapshot = discover(*saved(tmp_path, fabric_forms.ufm(cluster, descriptions, names), LINKS, SYSTEMS))
    expected = scanned(cluster)
    assert paths(snapshot)["r002-c01"] == ["leaf-r002-0", "core"]
    assert len(snapshot["cables"]) == len(expected["cables"])
    if descriptions:
        assert fabric(snapshot, ["rate", "adapter_guid"]) == fabric(expected, ["rate", "adapter_guid"])


@pytest.mark.parametrize("kind", ["router", "gateway"])
def test_routers_and_gateways_are_no_nodes(ufm, kind):
    cluster = small()
    cluster.add_adapter("skyway1", "mlx5_0", "spine-p2-1")
    ufm.routes = fabric_forms.ufm(cluster)
    next(system for system in ufm.routes[SYSTEMS] if system["system_name"] == "skyway1")["type"] = kind
    assert paths(discover(*ufm.options)) == paths(scanned(CLUSTER))


def test_an_adapter_with_its_makers_text_is_named_by_its_system(ufm):
    cluster = small()
    for adapter in ("r001-c01 mlx5_2", *(f"r003-c01 mlx5_{rail}" for rail in range(4))):
        cluster.forget_name(adapter)
    ufm.routes = fabric_forms.ufm(cluster)
    snapshot = discover(*ufm.options)
    assert sum(cable.get("node") == "r001-c01" for cable in snapshot["cables"]) == 4
    assert paths(snapshot).keys() == paths(scanned(CLUSTER)).keys() - {"r003-c01"}
    assert any("4 adapters name no host" in finding["message"] for finding in snapshot["findings"])
