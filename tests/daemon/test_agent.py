import json
import subprocess

import pytest

from tests.rigs import eventually, program
from tests.support import RACK_B, run, sample, save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

GB200 = "00000001-0000-0000-0000-000000000001.2"


def gpus(tools, body):
    script(tools / "next", body)
    (tools / "next").replace(tools / "nvidia-smi")


@pytest.fixture
def host(kube, tools, tmp_path):
    host = Cluster(1).hosts["r001-c01"]
    kube.add_nodes({"n1": {}})
    gpus(tools, f"cat {save(tmp_path, 'ok.xml', dumps.smi_xml(host))}")
    return host


def test_real_captures(kube, tools):
    kube.add_nodes({"n1": {}})
    for body, state, accelerator in (
        (f"cat {sample('smi/h100.xml')}", "no-nvlink", None),
        (f"cat {sample('smi/gb200.xml')}", "ok", GB200),
        ("sleep 600", "unknown", GB200),
        ("echo 'NVIDIA-SMI has failed because it could not reach the driver'; exit 9", "unknown", GB200),
        (f"cat {sample('smi/mock-gb200-lost.xml')}; exit 15", "failed", None),
    ):
        gpus(tools, body)
        run("agent", "--node=n1", "--once", "--timeout=1s" if "sleep" in body else "--timeout=1m")
        assert (kube.labels("n1")[keys.STATE], kube.labels("n1").get(keys.ACCELERATOR)) == (state, accelerator)


def test_it_waits_restores_writes_nothing_needlessly_and_leaves_its_labels(kube, host, tools, daemon, tmp_path):
    host.condition = "pending"
    gpus(tools, f"cat {save(tmp_path, 'pending.xml', dumps.smi_xml(host))}")
    agent = daemon("agent", "--interval=200ms", "--log-format=json", NODE_NAME="n1")
    eventually(lambda: kube.labels("n1").get(keys.STATE) == "pending")
    assert keys.ACCELERATOR not in kube.labels("n1")
    gpus(tools, f"cat {tmp_path}/ok.xml")
    eventually(lambda: kube.labels("n1").get(keys.ACCELERATOR) == host.partition)
    kube.patch("n1", {keys.ACCELERATOR: None})
    eventually(lambda: kube.labels("n1").get(keys.ACCELERATOR) == host.partition)
    agent.passes()
    assert (agent.metric("topolabel_node_writes_total"), agent.metric('topolabel_nodes{state="ok"}')) == (3, 1)
    assert (agent.status("/healthz"), agent.status("/readyz")) == (200, 200)
    subprocess.run([program("promtool"), "check", "metrics"], input=agent.get("/metrics").data, check=True)

    before = kube.versions()
    gpus(tools, f"touch {tmp_path}/hanging; sleep 600")
    eventually((tmp_path / "hanging").exists)
    assert agent.terminate() == 0
    assert all("message" in json.loads(line) for line in agent.log.read_text().splitlines())
    gpus(tools, f"cat {tmp_path}/ok.xml")
    restarted = daemon("agent", "--interval=200ms", NODE_NAME="n1")
    restarted.passes()
    assert (kube.versions(), restarted.metric("topolabel_node_writes_total")) == (before, 0)


def test_a_mark_and_a_reading_count_only_while_the_pod_is_ready(kube, host, monkeypatch):
    kube.set_pod_ready(kube.add_pod("agent-1", "n1", "agents"), True)
    monkeypatch.setenv("POD_NAMESPACE", "agents")
    monkeypatch.setenv("POD_NAME", "agent-1")
    run("agent", "--node=n1", "--once")
    run("label", "--from=-", stdin=f"n1: {RACK_B}.9\n")
    assert kube.labels("n1")[keys.ACCELERATOR] == host.partition

    run("label", "--remove")
    run("agent", "--node=n1", "--once", "--report-only")
    assert list(kube.labels("n1")) == [keys.HOSTNAME]
    kube.patch("n1", {keys.GPU_CLIQUE: f"{RACK_B}.9"})
    run("label", "--provider=dra")
    assert kube.labels("n1")[keys.ACCELERATOR] == host.partition

    run("agent", "--node=n1", "--once")
    kube.api("DELETE", "/api/v1/namespaces/agents/pods/agent-1")
    run("label", "--provider=dra")
    assert kube.labels("n1")[keys.ACCELERATOR] == f"{RACK_B}.9"


def test_a_damaged_reading_is_one_unknown_node(kube, host):
    kube.patch("n1", annotations={keys.REPORT: '{"format": 1, "node": 3}'})
    assert "reading is unusable" in run("show", "--provider=dra").stderr


def test_a_wrong_node_name_is_explained(kube, host):
    assert "no node 'n2'" in run("agent", "--node=n2", "--once", exit=3).stderr
    assert "NODE_NAME" in run("agent", exit=2).stderr
