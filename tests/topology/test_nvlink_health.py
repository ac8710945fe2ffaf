"""`links` on `nvidia-smi nvlink -s` and `-e`."""

import json

import pytest

from tests.link_forms import nvlink_counters, nvlink_states
from tests.support import codes, discover, froms, run, save, sources
from topolabel.demo.cluster import Cluster

ALL_INACTIVE = "NVML: Unable to retrieve NVLink information as all links are inActive\n"


def behind_prefixes(texts):
    return "".join(f"{host}: {line}\n" for host, text in texts.items() for line in text.splitlines())


def faults(*arguments, stdin=None):
    result = run("links", "--json", *arguments, stdin=stdin, exit=None)
    listed = [(each["node"], each["gpu_index"], each["link"], each["health"]) for each in json.loads(result.stdout)]
    assert result.exit_code == bool(listed)
    return listed, codes(result)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (nvlink_states(), []),
        (nvlink_states({(2, 7): "<inactive>"}), [(2, 7, "down")]),
        (nvlink_states({(1, 0): "25 GB/s", (1, 1): "53.125 GB/s"}), [(1, 0, "degraded")]),
        (nvlink_states().replace("\t Link 9: 50 GB/s\n", "", 1), [(0, 9, "down")]),
        (nvlink_states({0: ALL_INACTIVE}, gpus=1), [(0, None, "down")]),
        (nvlink_states({3: ALL_INACTIVE}, product="NVIDIA H100 80GB HBM3"), [(3, None, "down")]),
        (nvlink_states({0: ALL_INACTIVE}, gpus=1, product="NVIDIA H100 80GB HBM3"), []),
        (nvlink_states({2: ALL_INACTIVE}, gpus=3, product="NVIDIA A100 80GB PCIe"), []),
        (nvlink_states({0: "Device does not have or support Nvlink\n"}, gpus=1, product="NVIDIA L4"), []),
        (nvlink_counters(), []),
        (nvlink_counters({(1, 3): {"Link recovery failed events": 1}}), [(1, 3, "errors")]),
        (nvlink_counters({(1, 3): {"Symbol BER": "1e-20"}}), [(1, 3, "errors")]),
        (nvlink_counters({(0, 0): {"Effective BER": "1e-13"}, (0, 1): {"Effective BER": "2e-12"}}), [(0, 1, "errors")]),
        (nvlink_states({(0, 1): "<inactive>"}) + nvlink_counters({(0, 1): {"Symbol BER": "1e-9"}}), [(0, 1, "down")]),
    ],
    ids=range(14),
)
def test_what_one_reading_shows(text, expected):
    assert faults("--from=n1=-", stdin=text) == ([("n1", *each) for each in expected], set())


@pytest.mark.parametrize(
    ("values", "expected", "findings"),
    [
        ([{"Rx Errors": 9}], [], {"link-in-doubt"}),
        ([{"Rx Errors": 9}] * 2, [], set()),
        ([{"Rx Errors": 9}, {"Rx Errors": 10}], [("n2", 1, 2, "errors")], set()),
        ([{"Rx Errors": 9}, {}], [], set()),
        ([{}, {"CRC Errors": 1}], [("n2", 1, 2, "errors")], set()),
        ([{}, {"Link recovery successful events": 1}], [], {"link-in-doubt"}),
    ],
)
def test_counters_must_rise_and_traffic_is_no_error(tmp_path, values, expected, findings):
    texts = [
        behind_prefixes({"n1": nvlink_counters(traffic=10**turn), "n2": nvlink_counters({(1, 2): own})})
        for turn, own in enumerate(values)
    ]
    assert faults(*froms(*(save(tmp_path, f"{n}.txt", text) for n, text in enumerate(texts)))) == (expected, findings)


def test_a_rack_without_one_link_is_one_row_and_a_silent_host_is_named():
    texts = {f"n{n}": nvlink_states({(gpu, 4): "<inactive>" for gpu in range(4)}) for n in range(1, 4)}
    text = behind_prefixes(texts | {"n4": "NVIDIA-SMI has failed"})
    result = run("links", "--from=-", stdin=text, exit=1)
    assert result.stdout.splitlines()[1].split() == "down n[1-3] NVLink 4 - 12 GPUs. It is inactive.".split()  # noqa: SIM905
    assert "NVLinks: 12 down, on the 12 GPUs read." in result.stdout
    assert "told nothing of n4: NVIDIA-SMI has failed" in " ".join(result.stderr.split())
    assert {node for node, *_ in faults("--from=-", "--nodes=n2", stdin=text)[0]} == {"n2"}


def test_clush_b_and_a_tray_that_lists_no_link():
    texts = {"n[1-2] (2)": nvlink_states({(0, 3): "<inactive>"}), "n3": nvlink_states({1: "\n"})}
    text = "".join(f"{15 * '-'}\n{hosts}\n{15 * '-'}\n{own}" for hosts, own in texts.items())
    assert faults("--from=-", stdin=text) == ([("n1", 0, 3, "down"), ("n2", 0, 3, "down")], {"links-unread"})


def test_a_gpus_uuid_gives_its_node_and_address_and_no_node_changes(tmp_path):
    files = sources(tmp_path, Cluster(1, trays=2))
    plain = discover(*files)
    gpus = plain["nodes"][1]["gpus"]
    status = save(tmp_path, "status.txt", nvlink_states({(1, 5): "<inactive>"}, uuids=[gpu["uuid"] for gpu in gpus]))
    snapshot = discover(*files, "--from", status)
    assert snapshot["nodes"] == plain["nodes"]
    [entry] = json.loads(run("links", "--json", "--from=-", stdin=json.dumps(snapshot), exit=1).stdout)
    assert (entry["node"], entry["gpu"], entry["link"], entry["switch"]) == ("r001-c02", gpus[1]["pci"], 5, None)


@pytest.mark.parametrize("form", [nvlink_states(gpus=2), nvlink_counters()], ids=["-s", "-e"])
@pytest.mark.parametrize(
    ("said", "number"),
    [
        ("Unable to determine the device handle for GPU2: 0018:01:00.0: Unknown Error", 2),
        ("Unable to determine the device handle for GPU 0018:01:00.0: GPU is lost.  Reboot the system", None),
        ("GPU 2: NVIDIA GB200 (UUID: GPU-2)\nNVML: GPU is lost", 2),
    ],
    ids=["number", "address", "heading"],
)
def test_a_lost_gpu_has_no_links(form, said, number):
    text = behind_prefixes({"n1": form, "n2": form + said, "n3": said})
    assert faults("--from=-", stdin=text) == ([(node, number, None, "down") for node in ("n2", "n3")], set())


def test_a_hosts_file_that_holds_only_a_failure_is_read_like_those_beside_it(tmp_path):
    texts = [nvlink_states(), "Unable to determine the device handle for GPU1: Unknown Error", "NVIDIA-SMI has failed"]
    for number, text in enumerate(texts):
        save(tmp_path, f"n{number}.txt", text)
    assert faults("--from", tmp_path) == ([("n1", 1, None, "down")], {"links-unread"})


NO_HANDLE = "Unable to determine the device handle for GPU3: 0019:01:00.0: Unknown Error\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (nvlink_states(gpus=3), ([("n2", None, None, "down")], set())),
        (nvlink_states({1: "Unknown Error\n"}), ([("n2", 1, None, "down")], set())),
        (nvlink_states({3: "\n"}), ([], {"links-unread"})),
        (nvlink_states(gpus=2, product="NVIDIA H200"), ([], set())),
    ],
    ids=["unlisted", "unknown-error", "cut-short", "another-model"],
)
def test_a_gpu_that_is_gone_is_told_from_one_that_is_unread(text, expected):
    listing = behind_prefixes({"n1": nvlink_states(), "n2": text, "n3": nvlink_states()})
    assert faults("--from=-", stdin=listing) == expected


@pytest.mark.parametrize("text", [NO_HANDLE, nvlink_states({0: "GPU is lost\n"}, gpus=1)], ids=["handle", "lost"])
def test_a_lost_gpu_is_down_where_its_host_printed_nothing_else(tmp_path, text):
    listed, _ = faults(f"--from=n2={save(tmp_path, 'out', text)}")
    assert [(node, health) for node, _, _, health in listed] == [("n2", "down")]


@pytest.mark.parametrize("bad", [nvlink_states(gpus=3), nvlink_states(gpus=3) + NO_HANDLE], ids=["unlisted", "lost"])
def test_the_last_reading_says_whether_a_gpu_is_gone(tmp_path, bad):
    well = dict.fromkeys(("n1", "n2", "n3"), nvlink_states())
    files = save(tmp_path, "well", behind_prefixes(well)), save(tmp_path, "ill", behind_prefixes(well | {"n2": bad}))
    assert [fault[0] for fault in faults(*froms(*files))[0]] == ["n2"]
    assert faults(*froms(*reversed(files))) == ([], set())
