"""The manifest and the chart on a real API server, with the tokens that their pods would have."""

import subprocess
from pathlib import Path

import pytest
import yaml

from tests.deploy.rendering import MANIFEST, ON, as_stream, render
from tests.rigs import eventually, program
from tests.rigs.chart import CHART
from tests.rigs.infiniband import Ibsim
from tests.support import run, save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

PODS = "/api/v1/namespaces/topolabel/pods"


@pytest.fixture
def ready(kube):
    runtime = {"metadata": {"name": "nvidia"}, "handler": "nvidia"}
    kube.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", runtime)
    kube.request("POST", "/api/v1/namespaces", {"metadata": {"name": "topolabel"}})


def test_the_manifest_is_the_rendered_chart():
    rendered = render({"createNamespace": True}).values()
    assert list(rendered) == list(yaml.safe_load_all(MANIFEST.read_text())), "run `make manifest`"


def test_the_alert_rules_fire_when_they_should():
    subprocess.run([program("promtool"), "check", "rules", CHART / "files/alerts.yaml"], check=True)
    subprocess.run([program("promtool"), "test", "rules", Path(__file__).with_name("alert_cases.yaml")], check=True)
    assert "TopolabelShortPartition" in str(render({"monitoring": ON})["PrometheusRule", "topolabel-monitoring"])


def test_the_manifests_agent_labels_its_own_node_and_nothing_else(kube, ready, tools, tmp_path, monkeypatch):
    host = Cluster(1).hosts["r001-c01"]
    script(tools / "nvidia-smi", f"cat {save(tmp_path, 'ok.xml', dumps.smi_xml(host))}")
    kube.add_nodes({"n1": {"nvidia.com/gpu.present": "true"}, "cpu": {}})
    kube.tool("kubectl", "apply", "--validate=strict", "-f", MANIFEST)
    kube.api(
        "PATCH",
        "/api/v1/namespaces/topolabel",
        {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}},
    )
    try:
        with kube.scheduling():
            (pod,) = eventually(lambda: [pod for pod in kube.api("GET", PODS)["items"] if pod["spec"].get("nodeName")])
        token = kube.token_of("topolabel-agent", pod["metadata"]["name"])

        def tried(patch):
            return kube.request("PATCH", "/api/v1/nodes/n1?dryRun=All", patch, token).status

        for patch in (
            {"spec": {"unschedulable": True}},
            {"metadata": {"labels": {keys.tier_key(0): "x"}}},
            {"metadata": {"annotations": {"a": "b"}}},
        ):
            eventually(lambda patch=patch: tried(patch) == 422, "the policy's refusal")
        monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig(token)))
        arguments = pod["spec"]["containers"][0]["args"]
        run(*arguments, "--once", "--node=n1", "--label-profile=topograph-v1")
        assert "only the node that it runs on" in run(*arguments, "--once", "--node=cpu", exit=3).stderr
        assert kube.values(keys.ACCELERATOR) == kube.values(keys.GPU_CLIQUE) == {"n1": host.partition, "cpu": None}
        assert pod["metadata"]["uid"] in kube.annotations("n1")[keys.AGENT]
    finally:
        kube.api("PATCH", "/api/v1/namespaces/topolabel", {"metadata": {"labels": None}})
        kube.tool("kubectl", "delete", "--wait=false", "-f", "-", stdin=as_stream(render().values()))


def test_the_chart_joins_agents_and_a_fabric_scan_by_guid(kube, install, tools, tmp_path):
    cluster = Cluster(2, trays=2)
    kube.add_nodes({f"k8s-{name}": {} for name in cluster.hosts})
    release = install({"controller": ON, "agent": {"reportOnly": True}, "fabricScan": ON})
    ibsim = Ibsim(cluster, tmp_path, "r001-c01 mlx5_0")
    try:
        ibsim.put_on_path(tools)
        assert release.start("fabric", "--once").process.wait(120) == 0
    finally:
        ibsim.stop()
    for name, host in cluster.hosts.items():
        for rail in range(4):
            guid = cluster.devices[f"{name} mlx5_{rail}"].guid
            save(tmp_path / name, f"class/infiniband/mlx5_{rail}/node_guid", f"{guid:x}\n")
        script(tools / "nvidia-smi", f"cat {save(tmp_path, 'ok.xml', dumps.smi_xml(host))}")
        agent = release.start("agent", "--once", f"--sysfs={tmp_path / name}", node=f"k8s-{name}")
        assert agent.process.wait(120) == 0
    controller = release.start("controller")
    eventually(lambda: controller.metric("topolabel_passes_total"), "the first pass")
    assert kube.values(keys.ACCELERATOR) == {f"k8s-{name}": host.partition for name, host in cluster.hosts.items()}
    assert kube.values(keys.tier_key(0))["k8s-r002-c01"] == "leaf-r002-0"
    kube.patch("k8s-r001-c01", {keys.STATE: "failed"})
    eventually(lambda: kube.api("GET", "/api/v1/namespaces/default/events")["items"])
    assert " error " not in controller.log.read_text()
