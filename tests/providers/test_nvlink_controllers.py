"""NMX-C through the real gRPC client, and NMX-M through the real HTTP one."""

import json
import socket
import sys
from contextlib import ExitStack

import pytest
from google.protobuf.json_format import MessageToJson

from tests.rigs import nmx
from tests.rigs.certificates import Certificates
from tests.rigs.loopback import serving
from tests.support import blocks, by_name, codes, discover, found, froms, run, sample, save, states
from topolabel.base.errors import SourceError
from topolabel.demo.cluster import Cluster
from topolabel.providers.api import JsonApi, TlsParams, basic_auth
from topolabel.providers.managers.nmx import nmx_c, nmx_m, protocol, replies


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(nmx_c, "_PAUSES", (0, 0))


class Site:
    def __init__(self, folder, stack):
        self.folder, self.cluster = folder, Cluster(2, trays=12)
        self.hosts = self.cluster.hosts
        self.first, self.second = self.racks = [nmx.Rack(self.cluster.rack(name)) for name in ("r001", "r002")]
        self.urls = [stack.enter_context(nmx.nmx_c(rack)) for rack in self.racks]

    def smi(self, without=(), columns=("guid", "place")):
        hosts = [host for name, host in self.hosts.items() if name not in without]
        return froms(save(self.folder, "smi.txt", nmx.smi(hosts, columns)))

    def live(self):
        return ["--provider=nmx-c", f"--param=url={','.join(self.urls)}"]

    def saved_nmx_m(self, kinds=("compute-nodes", "gpus", "partitions"), **more):
        lists = nmx.nmx_m_lists(self.racks, **more)
        return froms(*(save(self.folder, f"{kind}.json", f"$ curl …\n{json.dumps(lists[kind])}\n") for kind in kinds))

    def saved_nmx_c(self, methods=("GetGpuInfoList", "GetComputeNodeInfoList", "GetPartitionInfoList")):
        def as_json(rack, method):
            return MessageToJson(protocol.messages()[f"{method}Response"].FromString(rack.reply(method)))

        return froms(
            *(save(self.folder, f"{it}.json", "\n".join(as_json(rack, it) for rack in self.racks)) for it in methods)
        )

    def truth(self):
        return {name: host.partition for name, host in self.hosts.items()}


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


@pytest.fixture(params=["live", "saved_nmx_c", "saved_nmx_m"])
def controller(request, site):
    return getattr(site, request.param)


def messages(snapshot, code):
    return " ".join(finding["message"] for finding in snapshot["findings"] if finding["code"] == code)


def test_the_documented_bytes_of_a_gpu():
    data = bytes.fromhex("0a060a02643120011a1d0a0e1202533120043206080110051801100118b42420012a0408feff01")
    (gpu,) = replies.reading("x", [protocol.messages()["GetGpuInfoListResponse"].FromString(data)]).controller.gpus
    assert gpu == ("d1", (1, 5, 1), 1, "0000000000001234", 32766, "healthy", None, "S1", 4)


def test_a_public_capture_gives_its_guids():
    (node,) = discover("--from", f"n1={sample('smi/gb200.xml')}")["nodes"]
    assert [gpu["fabric_guid"] for gpu in node["gpus"]] == [f"{number:016x}" for number in (1, 2, 3, 4)]


@pytest.mark.parametrize("columns", [("guid",), ("place",)])
def test_a_controller_that_agrees_adds_only_names(site, controller, columns):
    site.first.names = {32766: "blue"}
    snapshot = discover(*site.smi(columns=columns), *controller())
    assert (states(snapshot), snapshot["findings"]) == (site.truth(), [])
    assert {node["name"][:4]: node["partition_name"] for node in snapshot["nodes"]} == {
        "r001": "blue",
        "r002": "Default",
    }
    assert run("audit", *site.smi(columns=columns), *controller()).stdout == "No drift.\n"


def test_only_read_only_calls_are_made_and_hello_comes_first(site):
    discover(*site.smi(), *site.live())
    assert site.first.calls == [
        "Hello",
        "GetDomainStateInfo",
        "GetGpuInfoList",
        "GetComputeNodeInfoList",
        "GetPartitionInfoList",
    ]


def test_partitions_are_compared_by_their_members_and_not_their_ids(site, controller):
    site.cluster.repartition(site.first.hosts[:6], 1)
    site.first.partition_of = {host.name: 7 if host.clique == 1 else 8 for host in site.first.hosts}
    site.first.domain = "99999999-9999-4999-8999-999999999999"
    site.hosts["r001-c02"].condition = "lost"
    snapshot = discover(*site.smi(), *controller())
    assert states(snapshot) == site.truth() | {"r001-c02": "failed"}
    run("audit", *site.smi(), *controller())


def test_a_repartition_that_the_gpus_have_not_followed_is_drift(site, controller):
    moved = [host.name for host in site.first.hosts[:3]]
    site.first.partition_of, site.first.names = dict.fromkeys(moved, 7), {7: "tenant"}
    assert states(discover(*site.smi(), *controller())) == site.truth()
    result = run("audit", *site.smi(), *controller(), "--json", exit=1)
    (finding,) = json.loads(result.stdout)["findings"]
    assert (finding["code"], finding["nodes"]) == ("controller-disagrees", moved)
    assert "has it in r001.7 (tenant), but its GPUs are in r001.32766" in finding["message"]
    assert run("show", *site.smi(), *controller()).stderr.count("warning[") == 1


def test_a_tray_whose_host_is_down_is_seen_and_keeps_its_name_through_the_history(site):
    down, history = "r001-c11", ("--history", site.folder / "history")
    snapshot = discover(*site.smi([down]), *site.live())
    assert "slot 20 of chassis 18200001 (partition 32766)" in messages(snapshot, "tray-without-host")
    discover(*site.smi(), *site.live(), *history)
    assert states(discover(*site.smi([down]), *site.live(), *history)) == site.truth()
    site.first.gpu_health = {(down, gpu): 3 for gpu in nmx.GPUS}
    for _ in range(2):
        node = by_name(discover(*site.smi([down]), *site.live(), *history))[down]
        assert (node["state"], node["last_partition"]) == ("failed", site.hosts[down].partition)


def test_one_snapshot_is_enough_to_follow_the_controller_alone(site, controller):
    before = save(site.folder, "before.json", json.dumps(discover(*site.smi())))
    site.first.partition_of = {"r001-c01": 5, "r001-c02": 5, ("r001-c03", 1): 5, "r001-c04": 0}
    site.first.gpu_health = {("r001-c05", 2): 3, ("r001-c06", 2): 4}
    snapshot = discover("--from", before, *controller())
    changed = {name: state for name, state in states(snapshot).items() if state != site.truth()[name]}
    five = f"{site.first.domain}.5"
    assert changed == {
        "r001-c01": five,
        "r001-c02": five,
        "r001-c03": "split",
        "r001-c04": "failed",
        "r001-c05": "failed",
    }
    assert found(snapshot, "gpu-degraded") == ["r001-c06"]


def test_a_degraded_partition_is_a_finding_and_changes_no_state(site, controller):
    site.second.partition_health = {32766: 2}
    snapshot = discover(*site.smi(), *controller())
    assert (states(snapshot), found(snapshot, "partition-degraded")) == (
        site.truth(),
        [host.name for host in site.second.hosts],
    )
    assert "of rack r002 has degraded bandwidth" in messages(snapshot, "partition-degraded")


@pytest.mark.parametrize("given", ["OFR-0412", "ofr-*", "ofr-[0-9]+", "^OFR.*"])
def test_the_repair_partition_by_its_name(site, controller, given):
    site.hosts["r001-c01"].clique, site.hosts["r002-c01"].condition = 3, "pending"
    site.first.partition_of, site.first.names = {"r001-c01": 3}, {3: "OFR-0412"}
    site.second.partition_of, site.second.names = {"r002-c01": 9}, {9: "OFR-0412"}
    snapshot = discover(*site.smi(), *controller(), "--repair-clique", given)
    assert states(snapshot) == site.truth() | dict.fromkeys(["r001-c01", "r002-c01"], "out-for-repair")


def test_a_name_needs_a_controller_or_a_snapshot_that_had_one(site):
    assert "only an NVLink controller" in run("discover", *site.smi(), "--repair-clique=OFR", exit=2).stderr
    site.hosts["r001-c01"].clique = 3
    site.first.partition_of, site.first.names = {"r001-c01": 3}, {3: "OFR"}
    stored = save(site.folder, "s.json", json.dumps(discover(*site.smi(), *site.live())))
    assert states(discover("--from", stored, "--repair-clique=OFR"))["r001-c01"] == "out-for-repair"
    run("discover", "--from", stored, "--repair-clique=*", exit=2)


def test_the_guids_that_a_swapped_tray_left_behind(site):
    site.first.extra_uids = [11, 12, 13, 14]
    assert "lists 4 GPUs that the controller does not have" in messages(
        discover(*site.smi(), *site.live()), "partition-lost-members"
    )


def test_partitions_alone_are_joined_by_their_guids(site):
    site.first.partition_of = {"r001-c01": 7}
    assert (
        "r001-c01: its NVLink controller"
        in run("audit", *site.smi(), *site.saved_nmx_c(["GetPartitionInfoList"]), exit=1).stdout
    )


def test_readings_with_no_guid_or_place_are_not_guessed_at(site):
    site.first.partition_of = {"r001-c01": 7}
    result = run("discover", *site.smi(columns=()), *site.live())
    assert (states(json.loads(result.stdout)), codes(result)) == (site.truth(), {"tray-without-host"})
    assert "joined to no host" in run("audit", *site.smi(columns=()), *site.live(), exit=3).stderr


def test_a_controller_that_is_off_costs_only_its_own_rack_and_all_being_off_is_an_error(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        site.urls[1] = f"127.0.0.1:{closed.getsockname()[1]}"
        snapshot = discover(*site.smi(), *site.live())
        assert f"{site.urls[1]}: it cannot be reached" in messages(snapshot, "controller-unread")
        assert (states(snapshot), by_name(snapshot)["r001-c01"]["partition_name"]) == (site.truth(), "Default")
        del site.urls[0]
        run("discover", *site.smi(), *site.live(), exit=3)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"codes": {"GetGpuInfoList": [9]}}, "GetGpuInfoList with not configured"),
        ({"codes": {"GetPartitionInfoList": [23] * 3}}, "with not ready"),
        ({"codes": {"GetPartitionInfoList": [77]}}, "return code 77"),
        ({"codes": {"Hello": [7]}}, "it speaks 1.4"),
        ({"control_plane": 2}, "standby"),
        ({"absent": ("GetGpuInfoList",)}, "UNIMPLEMENTED"),
    ],
)
def test_a_failure_in_the_header_is_no_empty_list(site, change, said):
    vars(site.first).update(change)
    del site.urls[1]
    assert said in run("discover", *site.smi(), *site.live(), exit=3).stderr


def test_what_passes_is_tried_again_and_what_is_optional_or_new_is_no_failure(site):
    site.first.codes, site.first.gpu_health = {"GetGpuInfoList": [23]}, {("r001-c01", 1): 99}
    site.second.absent = ("GetDomainStateInfo", "GetComputeNodeInfoList")
    assert discover(*site.smi(), *site.live())["findings"] == []
    assert "hung up" in run("discover", *site.live(), "--param=version=2.0", exit=3).stderr


def test_an_empty_or_failing_controller_removes_nothing_from_the_file(site):
    file, history = site.folder / "topology.conf", ("--history", site.folder / "history")
    discover(*site.smi(), *history)
    generate = ("generate", "slurm", *site.live(), *history, "--slurm-version=26.05", "--keep-going", "-o", file)
    run(*generate)
    before = blocks(file.read_text())
    site.first.hosts = []
    assert "controller-empty" in codes(run(*generate, exit=None))
    site.first.control_plane = site.second.control_plane = 1
    run(*generate, exit=3)
    assert (blocks(file.read_text()), len(before)) == (before, 2)


def test_tls_and_mutual_tls(site, tmp_path):
    def ask(url, *params, exit):
        return run(
            "discover",
            *site.smi(),
            "--provider=nmx-c",
            f"--param=url={url}",
            *(f"--param={it}" for it in params),
            exit=exit,
        )

    tls = Certificates(tmp_path, demands_a_clients=True)
    with nmx.nmx_c(site.first, tls=tls) as url:
        own = (f"caFile={tls.ca}", f"certFile={tls.cert}", f"keyFile={tls.key}")
        ask(url, *own, exit=0)
        ask(url, *own, "serverName=switch.example", exit=0)
        assert "TLS failed" in ask(url, *own, "serverName=other.example", exit=3).stderr
        assert "TLS failed" in ask(f"https://{url}", exit=3).stderr
        assert "certFile" in ask(url, own[0], exit=3).stderr
        assert "TLS" in ask(url, exit=3).stderr


def test_addresses():
    given = nmx_c.Params(url=["sw[1-2,7]:9371, https://a", "[::1]:5"])
    assert nmx_c._addresses(given) == [
        ("sw1:9371", False),
        ("sw2:9371", False),
        ("sw7:9371", False),
        ("a:9370", True),
        ("[::1]:5", False),
    ]


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    said = run("discover", "--provider=nmx-c", exit=2).stderr
    assert said == "error: --provider nmx-c needs an extra: pip install 'topolabel[nmx-c]'\n"


def test_grpcurls_names_for_enums_and_a_saved_failure(site):
    header = {"domain_uuid": site.first.domain, "return_code": "NMX_ST_SUCCESS"}
    members = [str(nmx.uid(host, gpu)) for host in site.first.hosts for gpu in nmx.GPUS]
    partition = {
        "partition_id": {"partition_id": 32766},
        "gpu_uid_list": members,
        "health": "NMX_PARTITION_HEALTH_UNHEALTHY",
    }
    file = save(site.folder, "p.json", json.dumps({"server_header": header, "partition_info_list": [partition]}))
    assert "is unhealthy" in messages(discover(*site.smi(), "--from", file), "partition-degraded")
    file.write_text(json.dumps({"serverHeader": {"returnCode": "NMX_ST_NOT_CONFIGURED"}}))
    assert "is a failure: not configured" in run("discover", "--from", file, exit=2).stderr


def test_nmx_ms_names_are_hosts_only_where_they_look_so(site):
    assert states(discover(*site.saved_nmx_m())) == site.truth()
    assert states(discover(*site.smi(["r001-c01"], columns=()), *site.saved_nmx_m())) == site.truth()
    numbered = site.saved_nmx_m(name_of=lambda host: f"tray-{host.rack}-{host.position}")
    assert states(discover(*site.smi(["r001-c01"]), *numbered)).keys() == site.hosts.keys() - {"r001-c01"}
    swapped = site.saved_nmx_m(name_of=lambda host: {"r001": "r002", "r002": "r001"}[host.rack] + host.name[4:])
    assert discover(*site.smi(), *swapped)["findings"] == []


def test_compute_nodes_alone_tell_the_domain_and_no_partition(site):
    labels = json.loads(run("generate", "labels", "--json", *site.saved_nmx_m(["compute-nodes"])).stdout)["r001-c01"]
    assert (labels["topolabel.io/accelerator-scope"], "topolabel.io/clique" in labels) == ("domain", False)


def ask_nmx_m(answer, password="hunter2"):
    with serving(answer) as url:
        return nmx_m.read(JsonApi("NMX-M", url, TlsParams()), basic_auth("ann", password), "NMX-M").controller


def test_nmx_ms_pages_however_it_cuts_them(site):
    lists = nmx.nmx_m_lists(site.racks)
    paged = ask_nmx_m(nmx.nmx_m(lists, largest_page=7))
    assert list(map(len, paged)) == [96, 24, 2]
    assert ask_nmx_m(lambda request: (200, lists.get(request.path.removeprefix("/nmx/v1/"), {}))) == paged
    assert list(map(len, ask_nmx_m(nmx.nmx_m({"compute-nodes": lists["compute-nodes"]})))) == [0, 24, 0]


@pytest.mark.parametrize("second_page", [(400, {}), (404, {}), (401, {}), (200, []), (200, {"error": 1})], ids=str)
def test_part_of_nmx_ms_listing_is_a_failure(site, second_page):
    answer = nmx.nmx_m(nmx.nmx_m_lists(site.racks))
    with pytest.raises(SourceError):
        ask_nmx_m(
            lambda request: (
                second_page if request.path.endswith("gpus") and request.query["offset"] != "0" else answer(request)
            )
        )
    with pytest.raises(SourceError, match="credentials were refused"):
        ask_nmx_m(answer, "wrong")


def test_a_small_partition_whose_name_was_not_read_may_be_the_repair_partition(site):
    site.hosts["r001-c01"].clique = 3
    site.first.partition_of, site.first.names, site.first.control_plane = {"r001-c01": 3}, {3: "OFR"}, 2
    for controller in (site.live(), site.saved_nmx_m(["compute-nodes", "gpus"])):
        snapshot = discover(*site.smi(), *controller, "--repair-clique=OFR*")
        assert states(snapshot) == site.truth() | {"r001-c01": "unknown"}
        assert "may be the repair partition" in json.dumps(snapshot["findings"])


def test_an_audit_that_lacks_a_racks_controller_does_not_say_no_drift(site):
    site.second.control_plane = 2
    result = run("audit", *site.smi(), *site.live(), exit=3)
    assert (result.stdout, "the racks r002." in result.stderr) == ("", True)


def test_a_host_that_did_not_answer_is_named_although_the_controller_vouches_for_it(site):
    failed = save(site.folder, "failed.txt", "ssh: connect to host r001-c11 port 22: No route to host\n")
    snapshot = discover(*site.smi(["r001-c11"]), f"--from=r001-c11={failed}", *site.saved_nmx_m())
    assert "No route to host" in messages(snapshot, "sources-disagree")
