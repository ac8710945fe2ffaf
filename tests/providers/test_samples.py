"""Every public sample reads as its index says."""

from collections import Counter

import pytest

from tests.support import by_name, discover, found, paths, run, sample, states


def fabric(name, *options):
    return discover("--from", sample(f"ib/{name}"), *options)


def group_sizes(snapshot, tier, prefix=""):
    return sorted(Counter(path[tier] for name, path in paths(snapshot).items() if prefix in name).values())


def message(snapshot, code):
    return next(finding["message"] for finding in snapshot["findings"] if finding["code"] == code)


def test_topograph_example():
    snapshot = fabric("topograph-example.txt")
    assert len(snapshot["nodes"]) == 121
    assert group_sizes(snapshot, 0, "-dgx-") == [10, 11, 14, 15, 16, 17, 18, 18]
    assert len({(name[:3], path[0]) for name, path in paths(snapshot).items() if "-dgx-" in name}) == 8
    assert sorted(len(group["members"]) for group in snapshot["switch_groups"]) == [3, *[4] * 7, 9]
    assert message(snapshot, "ib-nameless-adapters").startswith("72 adapters")
    assert {name[:3] for name in found(snapshot, "ib-missing-leaf")} == {"a05"}
    assert run("generate", "slurm", "--from", sample("ib/topograph-example.txt")).stdout.count("SwitchName=") == 9


def test_selene_has_three_tiers_and_its_management_switches_are_none():
    snapshot = fabric("selene-compute.txt")
    luna = {tuple(path) for name, path in paths(snapshot).items() if name.startswith("luna")}
    assert len(snapshot["nodes"]) == 469
    assert max(map(len, paths(snapshot).values())) == 3
    assert len(luna) == 25
    assert sum(group_sizes(snapshot, 0, "luna")) == 458
    assert sorted(Counter(path[1] for path in luna).values()) == [4, 7, 7, 7]
    assert {path[2] for path in luna} == {"CCORE1-001"}


def test_directors_are_one_tier():
    snapshot = fabric("ufm-director-putty.txt")
    assert len(snapshot["nodes"]) == 280
    assert len(group_sizes(snapshot, 0, "SAT")) == 153
    assert [len(group["members"]) for group in snapshot["switch_groups"] if group["tier"]] == [4]
    assert message(snapshot, "ib-nameless-adapters").startswith("103 adapters")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("ibtopotool-1", []),
        ("ibtopotool-2", [2]),
        ("ibtopotool-3", [2, 3]),
        ("ibtopotool-4", [1]),
        ("ports-format", [1, 2]),
    ],
)
def test_small_fabrics(name, sizes):
    assert group_sizes(fabric(f"{name}.txt"), 0) == sizes


@pytest.mark.parametrize(
    ("name", "expected", "gpus"),
    [
        ("gb200.xml", "00000001-0000-0000-0000-000000000001.2", 4),
        ("h100.xml", "no-nvlink", 8),
        ("a100.xml", "no-nvlink", 1),
        ("mock-gb200-lost.xml", "failed", 2),
        ("mock-gb200-fabric-degraded.xml", "failed", 2),
        ("insufficient-resources-excerpt.txt", "failed", 1),
        *((f"{gpu}.{form}", "no-nvlink", 1) for gpu in ("h100-590", "h200-590", "rtx-610") for form in ("txt", "csv")),
    ],
)
def test_nvidia_smi(name, expected, gpus):
    snapshot = discover("--from", f"n1={sample(f'smi/{name}')}")
    assert states(snapshot) == {"n1": expected}
    assert len(snapshot["nodes"][0]["gpus"]) == gpus
    assert (snapshot["nodes"][0]["tray"] is None) == ("gb200" not in name)
    behind_pdsh = "".join(f"n1: {line}\n" for line in sample(f"smi/{name}").read_text().splitlines())
    assert discover("--from", "-", stdin=behind_pdsh)["nodes"] == snapshot["nodes"]


def test_gpu_and_tray_details_are_kept():
    node = by_name(discover("--from", sample("smi/gb200.xml")))["gb200"]
    assert node["tray"] == {"chassis": "1820000000001", "slot": 14, "tray_index": 4}
    assert (node["gpus"][0]["pci"], node["gpus"][0]["module"]) == ("0000:29:00", 2)
    assert node["gpus"][0]["uuid"].startswith("GPU-0000")
    lost = discover("--from", sample("smi/mock-gb200-lost.xml"))["nodes"][0]
    assert lost["last_partition"] == f"{lost['domain']}.0"


def test_bcm():
    snapshot = discover("--from", sample("bcm/nvdomaininfo.txt"))
    rack = "a868ae12-3336-47d9-82cc-85febb8ed722"
    assert states(snapshot) == {"a02-p01-dgx-01-c01": f"{rack}.1", "a02-p01-dgx-01-c02": f"{rack}.32766"}
    assert found(snapshot, "misprinted-name") == ["a02-p01-dgx-01-c01"]
