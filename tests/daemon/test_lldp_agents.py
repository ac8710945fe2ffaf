"""The agents publish their nodes' LLDP neighbours, and lldp-k8s makes leaf groups of them."""

import json
import subprocess
import sys

import pytest

from tests import lldp_forms
from tests.lldp_forms import Seen, json0, mac
from tests.support import codes, discover, found, paths, run, save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys
from topolabel.store import agent_report

CLUSTER = Cluster(2, trays=2)
LEAVES = {name: [f"leaf-{host.rack}-0"] for name, host in CLUSTER.hosts.items()}


@pytest.fixture
def agent(kube, tools, tmp_path):
    kube.add_nodes({name: {} for name in CLUSTER.hosts})

    def once(name, answer):
        script(tools / "nvidia-smi", f"cat {save(tmp_path, 'smi.xml', dumps.smi_xml(CLUSTER.hosts[name]))}")
        if isinstance(answer, list):
            answer = f'[ "$*" = "-u /s -f json0" ] && cat {save(tmp_path, "lldp.json", json0(answer))}'
        script(tools / "lldpctl", answer)
        run("agent", "--once", "--report-only", f"--node={name}", "--lldp=/s")

    return once


def test_from_the_agents_to_the_labels(kube, agent):
    assert "lldp-unread" in codes(run("show", "--provider=lldp-k8s"))
    tables = lldp_forms.tables(CLUSTER)
    for name, table in tables.items():
        agent(name, table)
    run("label", "--provider=lldp-k8s")
    for name, host in CLUSTER.hosts.items():
        labels = kube.labels(name)
        assert (labels[keys.ACCELERATOR], list(keys.switches_in(labels))) == (host.partition, LEAVES[name])

    before = kube.versions()
    agent("r001-c01", [Seen("veth12", "pod", mac(1), "eth0"), *reversed(tables["r001-c01"])])
    assert kube.versions() == before

    complaint = "echo '2026-01-05T06:00:0{} [WARN/control] unable to connect' >&2; exit 1"
    agent("r001-c01", complaint.format(1))
    before = kube.versions()
    agent("r001-c01", complaint.format(2))
    snapshot = discover("--provider=lldp-k8s")
    assert (paths(snapshot), found(snapshot, "lldp-unread"), kube.versions()) == (LEAVES, ["r001-c01"], before)
    chosen = discover("--provider=lldp-k8s", "--param=interfaces=mlx5_2")
    assert paths(chosen)["r002-c01"] == ["leaf-r002-2"]


def test_an_agent_speaks_only_for_its_own_node():
    claim = {"owner": "leaf1", "is_of_a_host": False, "neighbours": [{"interface": "swp1", "chassis": "a"}]}
    table = agent_report.loads(json.dumps({"format": 1, "pod": "", "node": {"name": "x"}, "lldp": claim}), "n1").lldp
    assert (table.owner, table.is_of_a_host) == ("n1", True)


def test_an_agent_without_it_imports_none_of_it():
    listing = "import sys, topolabel.cli.commands.agent, topolabel.daemon.agent; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert [name for name in modules if "lldp" in name or "ethernet" in name] == []
