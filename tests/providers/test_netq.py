"""NetQ through the real client, against a loopback server, and its saved replies."""

import json

import pytest

from tests import fabric_forms
from tests.rigs import nmx
from tests.rigs.certificates import Certificates
from tests.rigs.loopback import serving
from tests.rigs.netq import PASSWORD, USERNAME, Netq
from tests.support import discover, paths, run, save
from topolabel.clients import http
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster


def small():
    cluster = Cluster(4, trays=3, racks_per_pod=2)
    cluster.unplug("r002-c02 mlx5_0")
    return cluster


CLUSTER = small()
RACKS = [nmx.Rack(CLUSTER.rack(f"r00{number}")) for number in range(1, 5)]


@pytest.fixture(scope="module")
def scanned():
    return discover("--from=-", stdin=dumps.ibnetdiscover(CLUSTER))


@pytest.fixture(scope="module")
def server():
    netq = Netq()
    with serving(netq) as url:
        netq.options = ("--provider", "netq", "--param", f"apiUrl={url}")
        yield netq


@pytest.fixture
def netq(server, monkeypatch):
    server.reset({"hall": fabric_forms.netq(CLUSTER), "not set up": None})
    monkeypatch.setenv("NETQ_USERNAME", USERNAME)
    monkeypatch.setenv("NETQ_PASSWORD", PASSWORD)
    monkeypatch.setitem(http.request.__kwdefaults__, "retries", 0)
    return server


def failure(*arguments, status=3):
    result = run("discover", *arguments, exit=status)
    assert result.stdout == ""
    assert PASSWORD not in result.stderr
    assert "s3cret" not in result.stderr
    return result.stderr


def saved(reply, *options):
    return discover("--from=-", *options, stdin=json.dumps(reply))


def codes(snapshot):
    return {finding["code"] for finding in snapshot["findings"]}


def cables(snapshot):
    keys = ("switch", "port", "node", "adapter", "peer_switch", "peer_port")
    return [[cable.get(key) for key in keys] for cable in snapshot["cables"]]


def add_switch(reply, name, tier, interface, neighbours):
    graph = reply[0]
    ids = {node["name"]: node["id"] for outer in graph["nodes"] for node in outer["compounded_nodes"]}
    graph["nodes"].append({"compounded_nodes": [{"id": name, "name": name, "tier": tier}]})
    for port, other in enumerate(neighbours, 1):
        ends = [{"node": name, "interface": f"swp{port}"}, {"node": ids[other], "interface": interface}]
        graph["links"].append({"id": f"{name}-*-{ids[other]}", "compounded_links": [{"interfaces": ends}]})
    return reply


def test_it_gives_the_groups_and_cables_that_ibnetdiscover_gives(netq, scanned):
    snapshot = discover(*netq.options)
    assert (paths(snapshot), snapshot["switch_groups"]) == (paths(scanned), scanned["switch_groups"])
    assert cables(snapshot) == cables(scanned)
    assert codes(snapshot) == codes(scanned)
    assert PASSWORD not in json.dumps(snapshot)


def test_nmx_m_at_the_same_address_gives_the_partitions(netq, scanned):
    netq.nmx_m = nmx.nmx_m(nmx.nmx_m_lists(RACKS), largest_page=5)
    snapshot = discover(*netq.options)
    assert {node["name"]: node["partition"] for node in snapshot["nodes"]} == {
        host.name: host.partition for host in CLUSTER.hosts.values()
    }
    assert paths(snapshot) == paths(scanned)


@pytest.mark.parametrize("absent", ["login", "hall"])
def test_a_server_with_nmx_m_alone_gives_no_switches(netq, absent):
    netq.nmx_m, netq.failing = nmx.nmx_m(nmx.nmx_m_lists(RACKS)), {absent: 404}
    assert {(node["state"], len(node["switches"])) for node in discover(*netq.options)["nodes"]} == {("ok", 0)}
    assert "404" in failure(*netq.options, "--param=only=switches")


def test_a_server_with_neither_api_fails(netq):
    netq.failing = {"login": 404}
    assert "no such route" in failure(*netq.options)


def test_nmx_m_with_accounts_of_its_own_is_a_warning(netq, scanned):
    netq.nmx_m = lambda request: (401, {})
    snapshot = discover(*netq.options)
    assert paths(snapshot) == paths(scanned)
    assert "source-failed" in codes(snapshot)


def test_nmx_m_alone_behind_a_password_for_every_route_is_read_with_a_warning(netq):
    netq.nmx_m, netq.failing = nmx.nmx_m(nmx.nmx_m_lists(RACKS)), {"login": 401}
    snapshot = discover(*netq.options)
    assert ({node["state"] for node in snapshot["nodes"]}, codes(snapshot)) == ({"ok"}, {"source-failed"})


@pytest.mark.parametrize("status", [500, 404, 401])
def test_nmx_m_failing_on_page_two_fails_the_source(netq, status):
    pages = nmx.nmx_m(nmx.nmx_m_lists(RACKS), largest_page=5)
    netq.nmx_m = lambda request: (status, {}) if request.query.get("offset") == "5" else pages(request)
    assert "only=switches" in failure(*netq.options)
    assert discover(*netq.options, "--param=only=switches")["switch_groups"]


def test_an_expired_token_is_renewed_once(netq, scanned):
    netq.uses_left = 1
    assert paths(discover(*netq.options)) == paths(scanned)
    assert netq.logins == 2
    netq.failing = {"hall": 401}
    assert "refused" in failure(*netq.options)


def test_a_wrong_password_or_none_is_said_plainly(netq, monkeypatch):
    monkeypatch.setenv("NETQ_PASSWORD", "wr0ng-s3cret")
    assert "the credentials were refused" in failure(*netq.options)
    monkeypatch.delenv("NETQ_PASSWORD")
    assert "NETQ_PASSWORD" in failure(*netq.options)


@pytest.mark.parametrize("reply", [[], [{"nodes": [], "links": []}], {"error": "x"}, [{"nodes": 3}], b"<html>"])
def test_an_empty_or_odd_reply_is_no_empty_fabric(netq, reply):
    netq.premises = {"hall": reply}
    assert "NetQ" in failure(*netq.options)


def other_site():
    """Its switches have the names of the first site's."""
    return json.loads(json.dumps(fabric_forms.netq(CLUSTER)).replace("-c0", "-x0"))


@pytest.mark.parametrize("status", [500, 404])
def test_a_second_premises_that_fails_fails_the_source(netq, status):
    netq.premises["annex"], netq.failing = other_site(), {"annex": status}
    assert str(status) in failure(*netq.options)
    assert len(discover(*netq.options, "--param=premises=hall")["nodes"]) == len(CLUSTER.hosts)
    assert "it has hall, annex" in failure(*netq.options, "--param=premises=Hall")


def test_two_premises_with_the_same_switch_names_share_no_group(netq, tmp_path):
    netq.premises["annex"] = other_site()
    files = [f"--from={save(tmp_path, f'{name}.json', json.dumps(netq.premises[name]))}" for name in ("hall", "annex")]
    for snapshot in (discover(*netq.options), discover(*files)):
        found = paths(snapshot)
        assert found["r001-c01"] == found["r001-c02"]
        assert len(found["r001-x01"]) == 3
        assert set(found["r001-c01"]).isdisjoint(found["r001-x01"])


def test_keep_going_uses_the_last_good_switches_beside_fresh_partitions(netq, tmp_path):
    racks = [nmx.Rack(rack.hosts) for rack in RACKS]
    netq.nmx_m = nmx.nmx_m(nmx.nmx_m_lists(racks))
    file = tmp_path / "topology.conf"
    command = ("generate", "slurm", *netq.options, "--plugin=tree", "-o", file, "--keep-going", "--history", tmp_path)
    run(*command)
    before, netq.failing = file.read_text(), {"hall": 503}
    result = run(*command, exit=3)
    assert file.read_text() == before
    assert "last good reading" in result.stderr


def test_the_certificate_is_verified(netq, tmp_path):
    tls = Certificates(tmp_path)
    with serving(netq, tls) as url:
        options = ("--provider=netq", f"--param=url={url}")
        assert "caFile" in failure(*options)
        assert discover(*options, f"--param=caFile={tls.ca}")["switch_groups"]


def test_links_that_list_no_cables_still_give_the_groups(scanned):
    assert paths(saved(fabric_forms.netq(CLUSTER, interfaces=False))) == paths(scanned)


def test_a_saved_reply_may_stand_under_a_prompt_and_twice(scanned):
    text = f"$ curl …\r\n{json.dumps(fabric_forms.netq(CLUSTER), indent=1)}\r\n"
    assert paths(discover("--from=-", stdin=text + text.partition("\n")[2])) == paths(scanned)


def test_a_link_within_a_tier_changes_nothing(scanned):
    reply = add_switch(fabric_forms.netq(CLUSTER), "border", 1, "swp60", ["leaf-r001-0", "leaf-r003-0"])
    assert paths(saved(reply)) == paths(scanned)


def test_the_management_switch_is_left_out_unless_it_is_chosen(scanned):
    reply = add_switch(fabric_forms.netq(CLUSTER), "oob-1", 1, "eth0", CLUSTER.hosts)
    assert paths(saved(reply)) == paths(scanned)
    assert set(map(tuple, paths(saved(reply, "--ib-adapters=eth0")).values())) == {("oob-1",)}


def test_a_rack_that_is_left_on_the_management_switch_alone_is_reported():
    reply = add_switch(fabric_forms.netq(CLUSTER), "oob-1", 1, "eth0", CLUSTER.hosts)
    nodes = [node for outer in reply[0]["nodes"] for node in outer["compounded_nodes"]]
    off = {node["id"] for node in nodes if node["name"].startswith("leaf-r001")}
    reply[0]["links"] = [link for link in reply[0]["links"] if off.isdisjoint(link["id"].split("-*-"))]
    (finding,) = (each for each in saved(reply)["findings"] if each["code"] == "no-switch")
    assert finding["nodes"] == [host.name for host in CLUSTER.rack("r001")]


def test_a_link_to_an_unknown_node_is_reported_and_costs_nothing_else(scanned):
    reply = fabric_forms.netq(CLUSTER)
    reply[0]["links"].append({"id": "node1-*-gone"})
    snapshot = saved(reply)
    assert paths(snapshot) == paths(scanned)
    assert "ib-partial-scan" in codes(snapshot)


def test_a_saved_reply_with_no_link_is_bad_input(tmp_path):
    file = save(tmp_path, "netq.json", '[{"nodes": [], "links": []}]')
    assert "netq.json" in failure(f"--from={file}", status=2)
