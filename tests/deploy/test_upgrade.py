"""From the released chart, and from the manifest, to this chart; and two releases side by side."""

import json
import re
import subprocess

import pytest

from tests.deploy.rendering import ALL_PARTS, MANIFEST, ON, as_stream, merged, render, workloads
from tests.rigs import program
from tests.rigs.chart import CHART, NAMESPACE
from tests.support import ROOT, save, script
from topolabel import __version__
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

NEW_IMAGE = f"image.name=localhost/topolabel:{__version__}"
RELEASED = ROOT / "tests/released/0.1.0/chart"
RELEASED_VALUES = merged(ALL_PARTS, {"slinky": ON, "server": {"mayLabel": True}})
IN_NAMESPACE = f"/api/v1/namespaces/{NAMESPACE}"
HOST = Cluster(1).hosts["r001-c01"]


@pytest.fixture(autouse=True)
def cluster(kube, tools, tmp_path):
    for namespace in (NAMESPACE, "slurm"):
        kube.add_namespace(namespace)
    kube.add_nodes({"n1": {"nvidia.com/gpu.present": "true"}})
    script(tools / "nvidia-smi", f"cat {save(tmp_path, 'ok.xml', dumps.smi_xml(HOST))}")


def helm_refusal(*arguments):
    command = [program("helm"), *arguments, "-n", NAMESPACE]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stderr


def uids(kube, objects):
    listed = json.loads(kube.tool("kubectl", "get", "-o=json", "-f", "-", stdin=as_stream(objects.values())))
    return {(item["kind"], item["metadata"]["name"]): item["metadata"]["uid"] for item in listed["items"]}


def test_helm_upgrades_the_released_chart_in_place(kube, install, tmp_path):
    old = render(RELEASED_VALUES, chart=RELEASED)
    assert old.keys() <= render(RELEASED_VALUES).keys()
    values = save(tmp_path, "values.json", json.dumps(RELEASED_VALUES))
    kube.tool("helm", "install", "topolabel", RELEASED, "-n", NAMESPACE, "-f", values)
    kube.api("PATCH", f"{IN_NAMESPACE}/configmaps/topolabel-fabric", {"data": {"scan": "kept"}})
    before = uids(kube, old)

    kube.tool("helm", "upgrade", "topolabel", CHART, "-n", NAMESPACE, "--reuse-values", "--set", NEW_IMAGE)
    with_the_old_values = kube.tool("helm", "get", "manifest", "topolabel", "-n", NAMESPACE)
    release = install(RELEASED_VALUES)
    assert kube.tool("helm", "get", "manifest", "topolabel", "-n", NAMESPACE) == with_the_old_values
    assert uids(kube, old) == before
    assert kube.api("GET", f"{IN_NAMESPACE}/configmaps/topolabel-fabric")["data"] == {"scan": "kept"}
    release.start("agent", node="n1").passes(1)
    assert kube.values(keys.ACCELERATOR) == {"n1": HOST.partition}


@pytest.mark.parametrize("is_released", [True, False], ids=["released", "present"])
def test_the_documented_step_from_the_manifest_to_the_chart_loses_no_label(kube, install, daemon, is_released):
    manifest = (
        as_stream(render({"createNamespace": True}, chart=RELEASED).values()) if is_released else MANIFEST.read_text()
    )
    kube.tool("kubectl", "apply", "-f", "-", stdin=manifest)
    old_pod = kube.add_pod("old", "n1", NAMESPACE, "topolabel-agent")
    kube.set_pod_ready(old_pod, True)
    old_agent = daemon("agent", "--node=n1", KUBECONFIG=kube.kubeconfig(kube.token_of("topolabel-agent", "old")))
    old_agent.passes(1)
    labels, since = kube.labels("n1"), kube.versions()["n1"]
    assert labels[keys.ACCELERATOR] == HOST.partition
    assert "cannot be imported" in helm_refusal("install", "topolabel", CHART)

    page = (ROOT / "docs/chart.md").read_text().replace("\\\n", "")
    (delete,) = re.findall(r"^kubectl (delete .*topolabel-agent.*)", page, re.M)
    kube.tool("kubectl", *delete.split())
    assert old_agent.terminate() == 0
    kube.delete_pod(old_pod)
    release = install({"controller": ON | {"interval": "200ms"}})

    # The worst order: the controller finds no agent at all.
    controller = release.start("controller")
    controller.passes()
    release.start("agent", node="n1").passes(1)
    controller.passes()
    watch = kube.request("GET", f"/api/v1/nodes?watch=1&timeoutSeconds=1&resourceVersion={since}")
    history = [json.loads(line)["object"]["metadata"]["labels"] for line in watch.data.splitlines()]
    placing = (keys.ACCELERATOR, keys.CLIQUE, keys.DOMAIN, keys.GPU_CLIQUE)
    assert {tuple(map(version.get, placing)) for version in history} == {tuple(labels[key] for key in placing)}
    assert kube.labels("n1") == labels
    assert kube.api("GET", IN_NAMESPACE)["status"]["phase"] == "Active"


def test_two_releases_share_a_namespace_and_nothing_else(kube, install):
    second = merged(ALL_PARTS, {"fullnameOverride": "other"})
    for release in (install(ALL_PARTS), install(second, "second")):
        controller = release.start("controller")
        controller.passes(1)
        assert " error " not in controller.log.read_text()
    assert "ConfigMap other-fabric holds no fabric scan" in controller.log.read_text()
    leases = kube.api("GET", f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases")["items"]
    assert [lease["metadata"]["name"] for lease in leases] == ["other-controller", "topolabel-controller"]
    all_workloads = [*workloads(render(ALL_PARTS)).values(), *workloads(render(second)).values()]
    for workload in all_workloads:
        selector = workload["spec"]["selector"]["matchLabels"].items()
        selected = [w for w in all_workloads if selector <= w["spec"]["template"]["metadata"]["labels"].items()]
        assert selected == [workload]
