"""GCP, OCI, Nebius and Nscale through their real clients, against loopback servers, and their saved replies."""

import contextlib
import itertools
import json
import re
import socket
import sys

import pytest
import urllib3

from tests.rigs import clouds, eventually
from tests.rigs.certificates import Certificates
from tests.rigs.clouds import PROJECT, TOKEN, ZONE, Machine
from tests.server.client import Client
from tests.support import by_name, codes, discover, found, froms, paths, run, save, script
from topolabel.model import label_keys as keys


def only(*names):
    return pytest.mark.parametrize("served", names, indirect=True)


@pytest.fixture(autouse=True)
def stays_on_loopback_and_never_sleeps(monkeypatch):
    resolve, others = socket.getaddrinfo, []

    def only_loopback(host, *arguments, **keywords):
        if host != "127.0.0.1":
            others.append(host)
            raise socket.gaierror
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(urllib3.Retry, "sleep", lambda *arguments: None)
    monkeypatch.setattr("topolabel.providers.clouds.oci.live._FIRST_PAUSE", 0.001)
    yield
    assert not others


@pytest.fixture(scope="module")
def servers():
    with contextlib.ExitStack() as stack:
        stand_ins = {name: kind() for name, kind in clouds.STAND_INS.items()}
        for each in stand_ins.values():
            each.url = stack.enter_context(each.serving())
        yield stand_ins


@pytest.fixture(params=list(clouds.STAND_INS))
def served(request, servers):
    return servers[request.param]


@pytest.fixture
def cloud(served, tmp_path):
    def log_in(credentials):
        save(tmp_path, "login.json", json.dumps(credentials))

    served.reset(clouds.machines())
    served.largest_page, served.log_in = 4, log_in
    log_in(served.credentials())
    served.config = "--config", save(tmp_path, "config.yaml", f"credentialsPath: {tmp_path / 'login.json'}\n")
    served.in_cluster = *served.config, *served.options(served.url)
    served.alone = *served.in_cluster, "--param=cluster=none"
    return served


def called(cloud, *numbers):
    """OCI's listing has no names."""
    chosen = [cloud.machines[number] for number in numbers]
    return [each.name if each.name and cloud.name != "oci" else cloud.id(each) for each in chosen]


def failure(*options, exit=3):
    result = run("discover", *options, exit=exit)
    assert not result.stdout and result.stderr.count("\n") == 1
    assert TOKEN not in result.stderr and "PRIVATE" not in result.stderr
    return result.stderr


def node_list(folder, cloud, listed, labels=lambda machine: {}):
    items = [
        {
            "metadata": {"name": f"k{each.number}", "labels": labels(each)},
            "spec": {"providerID": cloud.provider_id(each)},
        }
        for each in listed
    ]
    return froms(save(folder, "nodes.json", json.dumps({"kind": "List", "items": items})))


def saved_files(folder, replies):
    return froms(
        *(save(folder, f"{n}.json", f"$ list\n{json.dumps(own, indent=1)}\n$ ") for n, own in enumerate(replies))
    )


def test_every_page_is_read_and_a_rack_is_a_domain_but_no_partition(cloud):
    snapshot = discover(*cloud.alone)
    assert paths(snapshot) == dict(zip(called(cloud, *range(6)), (each.path for each in cloud.machines), strict=True))
    domains = [each.path[0] if cloud.name == "gcp" else each.rack for each in cloud.machines]
    assert [(node["domain"], node["partition"], node["reservation"]) for node in snapshot["nodes"]] == [
        (domain, None, None) for domain in domains
    ]
    assert snapshot["findings"] == [] and TOKEN not in json.dumps(snapshot)


@only("gcp", "oci", "nebius")
@pytest.mark.parametrize("trim", [0, 2])
def test_the_api_gives_the_labels_that_the_preset_gives(cloud, tmp_path, trim):
    cloud.machines[4].rack = cloud.machines[5].rack = None
    command = "generate", "labels", "--json", f"--param=trimTiers={trim}"
    from_api = run(*command, *cloud.in_cluster, *node_list(tmp_path, cloud, cloud.machines))
    labelled = node_list(tmp_path, cloud, cloud.machines, cloud.labels)
    assert from_api.stdout == run(*command, "--provider=labels", f"--param=preset={cloud.preset}", *labelled).stdout
    labels = json.loads(from_api.stdout)
    assert (labels["k0"][keys.SCOPE], keys.tier_key(1) in labels["k0"]) == ("domain", not trim)
    assert keys.ACCELERATOR not in labels["k5"] and keys.CLIQUE not in labels["k0"]


def test_kubernetes_nodes_are_joined_and_a_failure_changes_nothing(cloud, kube, tmp_path):
    ours = {f"k{each.number}": cloud.provider_id(each) for each in cloud.machines[1:5]}
    kube.add_nodes({name: {} for name in ours}, ours)
    command = "label", *cloud.in_cluster, "--keep-going", "--history", tmp_path / "history"
    assert codes(run(*command)) <= {"coarse-accelerator"}
    assert kube.values(keys.tier_key(0)) == {f"k{each.number}": each.path[0] for each in cloud.machines[1:5]}
    written = kube.versions()
    cloud.failures[1] = itertools.repeat(403)
    run("label", *cloud.in_cluster, exit=3)
    assert "source-failed" in codes(run(*command, exit=3)) and kube.versions() == written
    assert not any(TOKEN in file.read_text() for file in (tmp_path / "history").iterdir())


@only("gcp")
def test_the_controller_does_not_give_a_new_machine_the_place_of_the_one_whose_name_it_took(cloud, kube, daemon):
    def add(machine):
        kube.add_nodes({machine.name: {}}, {machine.name: cloud.provider_id(machine)})

    add(cloud.machines[0])
    add(cloud.machines[1])
    daemon("controller", *cloud.in_cluster)
    eventually(lambda: set(kube.values(keys.tier_key(0)).values()) == {"leaf-000000"})
    cloud.machines[0] = Machine(number=9, name="r0-n0", path=cloud.machines[4].path, rack=cloud.machines[4].rack)
    kube.api("DELETE", "/api/v1/nodes/r0-n0")
    add(cloud.machines[0])
    assert eventually(lambda: kube.values(keys.tier_key(0))["r0-n0"]) == "leaf-000002"


def test_the_service_takes_topographs_requests_but_no_other_address(servers, daemon, tmp_path):
    allowed = {"allowParams": ["radarApiUrl", "instanceApiUrl", "metadataDir"]}
    allowed["allowUrls"] = [each.url for each in servers.values()]
    config = save(tmp_path, "config.yaml", json.dumps({"server": allowed}))
    call = Client(daemon("serve", "--config", config, "--db", tmp_path / "db"))
    for cloud in servers.values():
        cloud.reset(clouds.machines())
        provider = {"name": cloud.name, "creds": cloud.credentials(), "params": cloud.params(cloud.url)}
        nodes = [{"region": {"gcp": ZONE}.get(cloud.name, "no-1"), "instances": {cloud.id(cloud.machines[3]): "w3"}}]
        request = {"provider": provider, "engine": {"name": "slurm"}, "nodes": nodes}
        assert re.findall(r"SwitchName=(\S+) Nodes=(\S+)", call.result(request)) == [("leaf-000001", "w3")]
        provider["params"]["url"] = f"{cloud.url}/other"
        call("POST", "/v1/generate", request, 403)


def test_a_gap_is_kept_and_reported_under_the_nodes_name(cloud, tmp_path):
    cloud.machines[0].path[0] = cloud.machines[2].path[1] = None
    cloud.machines[4].path, cloud.machines[4].rack = [], None
    cloud.machines[5].path[0] = None  # of another cluster
    snapshot = discover(*cloud.in_cluster, *node_list(tmp_path, cloud, cloud.machines[:5]))
    assert list(paths(snapshot)) == [f"k{number}" for number in range(5)]
    assert paths(snapshot)["k0"][1:] == cloud.machines[1].path[1:] and paths(snapshot)["k2"] == cloud.machines[3].path
    assert (found(snapshot, "tier-missing"), found(snapshot, "no-switch")) == (["k0", "k2"], ["k4"])
    assert {each["message"][:3] for each in snapshot["findings"] if each["code"] == "tier-missing"} == {"k0:", "k2:"}


def test_a_listing_that_places_nothing_says_so_and_speaks_of_no_switches(cloud):
    for machine in cloud.machines:
        machine.path, machine.rack = [], None
    snapshot = discover(*cloud.alone)
    assert ([each["code"] for each in snapshot["findings"]], snapshot["covers"]) == (["not-placed"], [])


@only("gcp", "oci", "nebius")
def test_a_stopped_instance_displaces_no_node(cloud):
    before = paths(discover(*cloud.alone))
    cloud.machines.append(Machine(number=9, name="r0-n0", path=["x", "y", "z"], rack="w", is_running=False))
    assert paths(discover(*cloud.alone)) == before


@only("gcp", "nebius", "nscale")
def test_a_name_that_is_missing_unsafe_or_shared_gives_way_to_the_id(cloud):
    for machine, name in zip(cloud.machines, [None, "a b;c", "twin", "twin"], strict=False):
        machine.name = name
    snapshot = discover(*cloud.alone)
    assert set(paths(snapshot)) == {*map(cloud.id, cloud.machines[:4]), "r2-n0", "r2-n1"}
    assert found(snapshot, "ambiguous-name") == sorted(map(cloud.id, cloud.machines[2:4]))


@only("gcp", "nebius")
def test_slurms_nodes_are_joined_by_id_then_address_then_name(cloud, tmp_path):
    records = [
        f"NodeName=by-id InstanceId={cloud.id(cloud.machines[0])}",
        f"NodeName=by-address NodeAddr={cloud.machines[2].address}",
        "NodeName=r2-n0",
        "NodeName=r2-n1 InstanceId=gone",
    ]
    listing = save(tmp_path, "nodes.txt", "".join(f"{each} CPUTot=4 State=IDLE\n" for each in records))
    placed = dict(zip(("by-id", "by-address", "r2-n0"), (each.path for each in cloud.machines[::2]), strict=True))
    assert paths(discover(*cloud.in_cluster, *froms(listing))) == placed | {"r2-n1": []}


@only("gcp", "oci", "nebius")
def test_a_sick_host_is_a_finding_and_keeps_its_place(cloud):
    cloud.machines[3].is_sick = True
    snapshot = discover(*cloud.alone)
    assert found(snapshot, "cloud-host-unhealthy") == called(cloud, 3)
    assert paths(snapshot)[called(cloud, 3)[0]] == cloud.machines[3].path


@only("gcp", "oci")
def test_a_degraded_rack_is_a_finding_and_so_is_health_that_cannot_be_read(cloud):
    cloud.sick_racks = {"rack-000001"}
    snapshot = discover(*cloud.alone)
    assert found(snapshot, "cloud-rack-degraded") == called(cloud, 2, 3)
    cloud.failures["health"] = itertools.repeat(403)
    unread = discover(*cloud.alone)
    assert [each["code"] for each in unread["findings"]] == ["cloud-health-unread"] and paths(unread) == paths(snapshot)
    assert discover(*cloud.alone, "--param=health=false")["findings"] == []


def test_refused_credentials_and_an_expired_token(cloud):
    cloud.token = "a newer one"
    assert "credentials were refused" in failure(*cloud.alone)
    cloud.token = TOKEN
    cloud.log_in(cloud.credentials(is_good=False))
    assert "credentials were refused" in failure(*cloud.alone)
    assert len(cloud.asked) < 12


def test_no_credentials(cloud):
    cloud.log_in({"projectId": PROJECT, "org": "o1", "region": "no-1"})
    assert "no credentials" in failure(*cloud.alone) and not cloud.asked


def test_an_empty_list_is_a_failure(cloud):
    cloud.machines = []
    assert "lists no running instance" in failure(*cloud.alone)


@pytest.mark.parametrize("status", [302, 403, 503])
def test_a_failure_on_page_two_gives_nothing_and_retries_are_bounded(cloud, status):
    cloud.failures[1] = itertools.repeat(status)
    failure(*cloud.alone)
    assert len(cloud.asked) < 10 and "/moved" not in cloud.asked


def test_a_passing_failure_is_tried_again(cloud):
    cloud.failures[1] = iter([503])
    assert len(discover(*cloud.alone)["nodes"]) == 6


def test_pages_that_repeat_are_a_failure(cloud):
    cloud.is_stuck = True
    assert "does not end" in failure(*cloud.alone)


def test_certificates_are_verified(cloud, tmp_path):
    tls = Certificates(tmp_path)
    if cloud.name == "nebius":  # whose token exchange would wait ten seconds for a good connection
        cloud.log_in({"projectId": PROJECT, "token": TOKEN})
    with cloud.serving(tls) as url:
        options = *cloud.config, *cloud.options(url), "--param=cluster=none"
        assert "caFile" in failure(*options) and not cloud.asked
        assert len(discover(*options, f"--param=caFile={tls.ca}")["nodes"]) == 6


@only("gcp", "oci", "nebius")
def test_a_missing_extra_is_one_line_and_saved_replies_need_none(cloud, monkeypatch, tmp_path):
    for module in ("google.auth", "oci", "nebius.api.nebius.compute.v1"):
        monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'topolabel[{cloud.name}]'" in failure(*cloud.alone, exit=2)
    assert len(discover(*saved_files(tmp_path, cloud.saved()["cli"]))["nodes"]) == 6


@pytest.mark.parametrize("form", ["api", "cli"])
def test_saved_replies_give_what_the_api_gives(cloud, tmp_path, form):
    cloud.sick_racks, cloud.machines[0].is_sick = {"rack-000001"}, True
    live, replies = discover(*cloud.alone), cloud.saved()[form]
    together = froms(save(tmp_path, "all.txt", "\n$ next\n".join(map(json.dumps, replies))))
    for files in (together, saved_files(tmp_path, replies[::-1])):
        snapshot = discover(*files, "--history", tmp_path / "history")
        assert (snapshot["nodes"], snapshot["findings"]) == (live["nodes"], live["findings"])
    labels = run("generate", "labels", "--json", *together, *node_list(tmp_path, cloud, cloud.machines)).stdout
    assert json.loads(labels)["k5"][keys.tier_key(0)] == "leaf-000002"


@only("gcp", "oci", "nebius")
def test_a_saved_page_that_is_not_the_last_is_reported(cloud, tmp_path):
    first, *_ = cloud.saved()["cli" if cloud.name == "oci" else "api"]
    assert "partial-listing" in codes(run("show", *saved_files(tmp_path, [first])))


def test_a_saved_error_is_refused_and_an_odd_item_is_reported(cloud, tmp_path):
    first = cloud.saved()["api"][0]
    file = save(tmp_path, "cut.json", f"{json.dumps(first)}\n{json.dumps(cloud.refusal(401)[1])}")
    assert "cut.json: its reply 2 is an error" in failure(*froms(file), exit=2)
    next(own for own in first.values() if isinstance(own, list)).extend([7, None, {"metadata": [], "id": {}}])
    result = run("show", *saved_files(tmp_path, [first]))
    assert "item-skipped" in codes(result) and "(3)" in result.stderr


@only("gcp", "oci", "nscale")
def test_saved_health_or_names_alone_are_refused(cloud, tmp_path):
    assert "no running instance" in failure(*saved_files(tmp_path, cloud.saved()["api"][-1:]), exit=2)


@only("gcp")
@pytest.mark.parametrize("way", ["credentialsPath", "environment"])
def test_gcp_logs_in_as_a_service_account_and_renews_its_token(cloud, monkeypatch, tmp_path, way):
    account = {"type": "service_account", "project_id": PROJECT, "client_email": "a@b.example"}
    account |= {"private_key": clouds.pem(), "token_uri": f"{cloud.url}/token"}
    cloud.log_in(account)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "login.json"))
    options = "--provider=gcp", f"--param=url={cloud.url}", "--param=cluster=none", f"--param=region={ZONE}"
    options += cloud.config if way == "credentialsPath" else ()
    cloud.failures[1] = iter([401])
    assert len(discover(*options)["nodes"]) == 6 and cloud.asked.count("/token") == 2
    cloud.log_in(account | {"private_key": clouds.pem("old")})
    assert "gave no token" in failure(*options)


@only("gcp")
def test_googles_own_client_reads_the_stand_in_as_we_do(cloud):
    """So the stand-in's routes and keys are Google's, although the provider uses only its login."""
    from google.cloud import compute_v1
    from google.oauth2.credentials import Credentials

    login = {"credentials": Credentials(TOKEN), "client_options": {"api_endpoint": cloud.url}}
    instances = compute_v1.InstancesClient(**login).aggregated_list(project=PROJECT)
    places = [each.resource_status.physical_host_topology for _, zone in instances for each in zone.instances]
    assert [[own.subblock, own.block, own.cluster] for own in places] == list(paths(discover(*cloud.alone)).values())
    cloud.sick_racks = {"rack-000002"}
    block = "reservations/dense/reservationBlocks/spine-00001"
    (own,) = compute_v1.ReservationSubBlocksClient(**login).list(project=PROJECT, zone=ZONE, parent_name=block)
    assert (own.physical_topology.sub_block, own.health_info.degraded_infra_count) == ("leaf-000002", 1)


@only("gcp")
def test_a_gcp_zone_cannot_steer_the_route(cloud):
    assert "zone: not a valid name" in failure(*cloud.alone, "--param=zone=../../x", exit=2) and not cloud.asked


@only("oci")
def test_oci_takes_a_locked_key_or_the_clis_config(cloud, monkeypatch, tmp_path):
    locked = cloud.credentials() | {"privateKey": clouds.pem(passphrase=TOKEN)}
    cloud.log_in(locked | {"passphrase": TOKEN})
    assert len(discover(*cloud.alone)["nodes"]) == 6
    cloud.log_in(locked | {"passphrase": f"{TOKEN}!"})
    assert "passphrase is wrong" in failure(*cloud.alone, exit=2)
    cloud.log_in({"region": "us-ashburn-1"})
    own = f"tenancy={clouds.TENANCY}\nuser={clouds.USER}\nfingerprint={clouds.FINGERPRINT}\nregion=us-ashburn-1\n"
    config = save(tmp_path, "config", f"[DEFAULT]\n{own}key_file={save(tmp_path, 'key.pem', clouds.pem())}\n")
    monkeypatch.setenv("OCI_CONFIG_FILE", str(config))
    assert len(discover(*cloud.alone)["nodes"]) == 6


@pytest.mark.parametrize("region", ["us-ashburn-1", "iad"])
def test_an_oci_region_names_its_endpoint_and_no_other_host(region):
    import oci

    from topolabel.base.errors import InputError
    from topolabel.providers.clouds.oci import live

    client = live._client(oci, None, region, live.Params())  # which connects to nothing
    assert client.base_client.endpoint == "https://iaas.us-ashburn-1.oraclecloud.com/20160918"
    with pytest.raises(InputError, match="not a valid name"):
        live._client(oci, None, f"{region}.example", live.Params())


@only("oci")
def test_an_oci_host_without_an_instance_is_only_a_note(cloud):
    cloud.machines[0].is_running = False
    (finding,) = discover(*cloud.alone)["findings"]
    assert (finding["severity"], finding["message"]) == (
        "info",
        "OCI says hosts with no instance are under repair: host0000000.",
    )


@only("nebius")
def test_nebius_takes_a_token_from_the_environment_or_the_instances_folder(cloud, monkeypatch, tmp_path):
    options = "--provider=nebius", f"--param=url={cloud.url}", "--param=cluster=none", f"--param=metadataDir={tmp_path}"
    save(tmp_path, "parent-id", f"{PROJECT}\n")
    save(tmp_path, "token", f"{TOKEN}\n")
    assert len(discover(*options)["nodes"]) == 6
    monkeypatch.setenv("IAM_TOKEN", f"{TOKEN}-old")
    assert "credentials were refused" in failure(*options)


@only("nscale")
def test_nscale_without_its_names_gives_nothing_rather_than_other_names(cloud):
    cloud.failures["names"] = itertools.repeat(403)
    assert "/v2/instances with 403" in failure(*cloud.alone)


@only("nscale")
def test_nscale_with_too_few_names(cloud, monkeypatch):
    names = cloud.names()
    monkeypatch.setattr(cloud, "names", lambda: names[1:])
    assert found(discover(*cloud.alone), "partial-listing") == [cloud.id(cloud.machines[0])]
    monkeypatch.setattr(cloud, "names", lambda: [*names, {"metadata": {"id": "placeless", "name": "n9"}}])
    assert "no place for placeless" in run("show", *cloud.alone).stderr
    monkeypatch.setattr(cloud, "names", list)
    assert "names none of its" in failure(*cloud.alone)


@pytest.mark.parametrize(
    ("listing", "names"),
    [
        (
            {"items": [{"id": "h", "instanceId": "ocid1.instance.oc1..a1", "localBlockId": "b", "hpcIslandId": "i"}]},
            "ocid1.instance.oc1..a1 n1",
        ),
        ({"results": [{"instance_id": "a1", "network_node_path": ["leaf"]}]}, "instance_id,node\na1,n1"),
    ],
)
def test_a_map_names_a_saved_listing(tmp_path, listing, names):
    saved, names = froms(save(tmp_path, "listing", json.dumps(listing))), save(tmp_path, "names", names)
    assert list(by_name(discover(*saved, *froms(names)))) == ["n1"]
    assert "give the map with --from" in failure(*saved, f"--param=nameMap={names}", exit=2)


@only("gcp", "nebius")
def test_a_cpu_machine_is_no_node_to_drain(cloud):
    cloud.machines += [Machine(6, "login", [], None, has_gpus=False), Machine(7, "unplaced", [], None)]
    advice = run("generate", "slurm", *cloud.alone).stderr
    assert re.findall(r"NodeName=(\S+)", advice) == ["unplaced"]


def test_a_gcp_machine_without_gpus_is_not_to_be_drained(tmp_path):
    place = {"physicalHostTopology": {"cluster": "c", "block": "b", "subblock": "s"}}
    items = [
        {"name": "tray", "machineType": "a4x-highgpu-4g", "resourceStatus": place},
        {"name": "unplaced", "machineType": "a4x-highgpu-4g"},
        {"name": "attached", "machineType": "n1-standard-8", "guestAccelerators": [{"acceleratorType": "t4"}]},
        {"name": "login", "machineType": "zones/z/machineTypes/c3d-standard-4"},
    ]
    saved = froms(save(tmp_path, "listing", json.dumps(items)))
    for source in (saved, froms(save(tmp_path, "snapshot", run("discover", *saved).stdout))):
        assert re.findall(r"NodeName=(\S+)", run("generate", "slurm", *source).stderr) == ["attached,unplaced"]


def test_oci_imds_asks_each_node_over_ssh(tools):
    def answer(request):
        if (request.path, request.headers["Authorization"]) != ("/opc/v2/host/rdmaTopologyData", "Bearer Oracle"):
            return 401, {}
        tiers = {"HPCIslandId": "core-000000", "NetworkBlock": "spine-00000", "LocalBlock": "leaf-000000"}
        return 200, {
            f"customer{key}": clouds.ocid("a", own) for key, own in (tiers | {"GpuMemoryFabric": "rack-000000"}).items()
        }

    script(tools / "ssh", '[[ " $* " == *" down"* ]] && exit 255\nexec sh -c "${@: -1}"')
    with clouds.serving(answer) as url:
        options = "--provider=oci-imds", f"--param=url={url}"
        snapshot = discover(*options, "--nodes=n[1-2],down1")
        records = ["NodeName=s1 NodeHostName=host1", "NodeName=s2 NodeHostName=down2"]
        script(tools / "scontrol", "\n".join(f"echo '{each} CPUTot=4 State=IDLE'" for each in records))
        assert {name: own[:1] for name, own in paths(discover(*options)).items()} == {"s1": ["leaf-000000"], "s2": []}
        assert re.search("no node gave .* --param fanout=srun", failure(*options, "--nodes=down1"))
        script(tools / "srun", 'while [[ $1 == --* ]]; do shift; done\nexec "$@"')
        assert paths(discover(*options, "--param=fanout=srun"))["s2"][0] == "leaf-000000"
    path = ["leaf-000000", "spine-00000", "core-000000"]
    assert paths(snapshot) == {"down1": [], "n1": path, "n2": path}
    assert (by_name(snapshot)["n1"]["domain"], found(snapshot, "not-placed")) == ("rack-000000", ["down1"])
