import json
import subprocess

import pytest
import yaml

from tests.generators.test_slurm import snapshot_of
from tests.rigs import program
from tests.scenarios import scenario
from tests.support import RACK_A, ROOT, codes, run, save, shared, sources
from topolabel.demo.cluster import Cluster


def levels(result):
    return [
        level["nodeLabel"].rpartition("/")[2] for level in next(yaml.safe_load_all(result.stdout))["spec"]["levels"]
    ]


@pytest.mark.parametrize("output", ["kueue", "kai", "volcano", "slinky"])
def test_a_real_api_server_takes_every_object(kube, tmp_path, output):
    kube.install_crds(
        *(file for file in shared("crds").glob("*.yaml") if "topolog" in file.name or "flavors" in file.name)
    )
    kube.request("POST", "/api/v1/namespaces", {"metadata": {"name": "slurm"}})
    cluster = scenario("9 + 9 split", racks=4, racks_per_pod=2)
    cluster.devices["leaf-r001-0"].description = "MF0;A09_LEAF:MQM9700/U1"
    for rail in range(4):
        cluster.devices[f"leaf-r003-{rail}"].description = "Quantum Mellanox Technologies"
    text = run("generate", output, *sources(tmp_path, cluster)).stdout
    applied = kube.tool("kubectl", "apply", "--validate=strict", "--dry-run=server", "-f", "-", stdin=text)
    assert len(applied.splitlines()) == {"kueue": 2, "kai": 1, "volcano": 5 + 4 + 2 + 1, "slinky": 1 + 72}[output]


def test_a_waiting_tray_is_named_and_costs_no_level(tmp_path):
    result = run("generate", "kueue", *sources(tmp_path, scenario("waiting tray", racks_per_pod=4)))
    assert levels(result) == ["core", "spine", "leaf", "accelerator", "hostname"]
    assert "  - r005-c01: outside this topology" in result.stderr


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ((["l1", "s"], ["l2", "s"]), ["spine", "accelerator", "hostname"]),
        ((["l", "s"], ["l"]), ["leaf", "accelerator", "hostname"]),
    ],
)
def test_a_level_that_does_not_nest_or_is_missing_is_dropped(paths, expected):
    result = run(
        "generate", "kai", "--from=-", stdin=snapshot_of([(f"n{n}", "p.1", path) for n, path in enumerate(paths)])
    )
    assert (levels(result), "level-dropped" in codes(result)) == (expected, True)


@pytest.mark.parametrize(
    ("odd", "code"), [([], "outside-topology"), (["l1"], "outside-topology"), (["l2", "s"], "apart-from-group")]
)
def test_one_odd_node_costs_no_level_and_stays_with_its_partition(odd, code):
    nodes = [(f"n{n}", f"p.{n // 3}", [f"l{1 + n // 3}", "s"]) for n in range(1, 6)]
    given = snapshot_of([("n0", "p.0", odd), *nodes])
    result = run("generate", "kueue", "--from=-", stdin=given)
    assert (levels(result), code in codes(result)) == (["spine", "leaf", "accelerator", "hostname"], True)
    listed = {
        each["metadata"]["name"]: [member["selector"]["exactMatch"]["name"] for member in each["spec"]["members"]]
        for each in yaml.safe_load_all(run("generate", "volcano", "--from=-", "--name=t", stdin=given).stdout)
    }
    assert (listed["t-nvlink-p.0"], listed["t-leaf-l1"], len(listed)) == (["n0", "n1", "n2"], ["t-nvlink-p.0"], 5)


def test_imex_and_the_domain_map():
    text = f"N10: {RACK_A}, 1\nN2: {RACK_A}, 1\nn3: {RACK_A}, 2\nn4: N/A, N/A\n"
    assert {run("generate", "imex", "--from=-", "--node", node, stdin=text).stdout for node in ("n2", "N10")} == {
        "N2\nN10\n"
    }
    assert "no partition" in run("generate", "imex", "--from=-", "--node=n4", stdin=text, exit=2).stderr
    assert json.loads(run("generate", "nvl-domains", "--from=-", stdin=text).stdout) == dict.fromkeys(
        ["n2", "n10", "n3"], RACK_A
    )


def test_the_systemd_units_are_valid_and_their_command_works(tmp_path):
    units = sorted((ROOT / "deploy/systemd").iterdir())
    checked = subprocess.run([program("systemd-analyze"), "verify", *units], capture_output=True, text=True, timeout=60)
    assert (checked.returncode, "topolabel" in checked.stderr) == (0, False)
    config = (
        f"from: {sources(tmp_path, Cluster(1))[-1]}\nengineParams:\n  topologyConfigPath: {tmp_path}/topology.conf\n"
    )
    command = next(
        line
        for line in (ROOT / "deploy/systemd/topolabel-slurm.service").read_text().splitlines()
        if line.startswith("ExecStart")
    )
    command = command.replace("/etc/topolabel/config.yaml", str(save(tmp_path, "c.yaml", config))).replace(
        "/var/lib", str(tmp_path)
    )
    run(*command.split()[2:])
    assert "BlockSizes=18" in (tmp_path / "topology.conf").read_text()


def test_text_that_kubectl_would_take_for_a_number_or_a_truth_stays_text(kube):
    kube.install_crds(shared("crds/nfd-api-crds.yaml"))
    leaves = ["y", "N", "12e34", "089", "0o17", "0XA", "1_0e3"]
    given = snapshot_of([(f"n{number}", "p.1", [leaf]) for number, leaf in enumerate(leaves)])
    text = run("generate", "nfd", "--from=-", "--engine-param=nfdNamespace=default", stdin=given).stdout
    items = json.loads(kube.tool("kubectl", "apply", "--dry-run=server", "-o=json", "-f", "-", stdin=text))["items"]
    assert {item["metadata"]["annotations"].get("topograph.run/label-value") for item in items} == {
        None,
        "p.1",
        *leaves,
    }
