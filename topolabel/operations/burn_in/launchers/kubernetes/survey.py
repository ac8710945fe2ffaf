"""Which nodes of a Kubernetes cluster are free to be tested. Listings are read page by page, and little is kept."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from topolabel.base import clock
from topolabel.clients.kubernetes import NODES, Kubernetes
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode, KubeObject
from topolabel.model.kube_pod import GPU_RESOURCE, gpus_in
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.launchers.contract import LaunchRequest, Survey
from topolabel.operations.burn_in.launchers.kubernetes import manifests
from topolabel.operations.burn_in.launchers.kubernetes.settings import KubernetesLaunchSettings

_GPU_DRIVER = "gpu.nvidia.com"
_NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"
_OVERDUE = 300  # seconds past its grace period, after which a pod is taken to be stuck in the GPU driver


class SurveyedNode(NamedTuple):
    allocatable: int
    capacity: int
    is_quarantined: bool
    obstacle: str | None


def cluster_nodes(client: Kubernetes, settings: KubernetesLaunchSettings, run_id: str) -> dict[str, SurveyedNode]:
    busy = dict(_busy_nodes(client, run_id))
    tolerations = manifests.tolerations(settings)
    selector = settings.pod.get("nodeSelector")
    nodes = {}
    for item in client.items(NODES):
        node, status = KubeNode.of(item), item.get("status") or {}
        obstacle = _obstacle(node, item["spec"].get("taints") or (), tolerations)
        if isinstance(selector, dict) and not selector.items() <= node.labels.items():
            obstacle = "outside the tests' nodeSelector"
        nodes[node.name] = SurveyedNode(
            allocatable=gpus_in(status.get("allocatable")),
            capacity=gpus_in(status.get("capacity")),
            is_quarantined=node.is_quarantined,
            obstacle=obstacle or busy.get(node.name),
        )
    return nodes


def survey(snapshot: Snapshot, cluster: dict[str, SurveyedNode], request: LaunchRequest) -> Survey:
    nodes = snapshot.spelled_as(cluster).nodes
    unavailable, held = {}, set()
    for node in nodes:
        if not (found := cluster.get(node.name)):
            unavailable[node.name] = "not in the Kubernetes cluster"
            continue
        needed = request.workload.gpus_per_node
        needed = max(len(node.gpus), found.capacity, 1) if needed is None else needed
        if found.obstacle:
            unavailable[node.name] = found.obstacle
        elif found.allocatable < needed:
            unavailable[node.name] = f"short of GPUs ({found.allocatable} {GPU_RESOURCE} allocatable, {needed} needed)"
        elif found.is_quarantined:
            held.add(node.name)
    return Survey(nodes=nodes, unavailable=unavailable, held=frozenset(held))


def _obstacle(node: KubeNode, taints: Sequence[KubeObject], tolerations: Sequence[KubeObject]) -> str | None:
    if not node.is_ready:
        return "not Ready"
    if node.is_cordoned:
        return "cordoned"
    if keys.HOSTNAME not in node.labels:  # nothing would keep two pods of a test from sharing it
        return f"without the label {keys.HOSTNAME}"
    for taint in taints:
        if taint["effect"] != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in tolerations):
            return f"tainted ({taint['key']}:{taint['effect']})"
    return None


def _tolerates(toleration: KubeObject, taint: KubeObject) -> bool:
    is_about_it = all(toleration.get(field) in (None, "", taint[field]) for field in ("key", "effect"))
    has_its_value = toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", "")
    return is_about_it and has_its_value


def _busy_nodes(client: Kubernetes, run_id: str) -> Iterator[tuple[str, str]]:
    claimants = set(_pods_with_gpu_claims(client))
    for pod in client.items("/api/v1/pods", query={"fieldSelector": _NOT_ENDED}):
        metadata, spec = pod["metadata"], pod["spec"]
        if not (node := spec.get("nodeName")):
            continue
        name = f"{metadata['namespace']}/{metadata['name']}"
        run, due = (metadata.get("labels") or {}).get(keys.BURN_IN), metadata.get("deletionTimestamp")
        containers = [*spec["containers"], *(spec.get("initContainers") or ())]
        has_gpus = any(gpus_in((each.get("resources") or {}).get("limits")) for each in containers)
        if run and due and clock.parse(due, None) + _OVERDUE < time.time():
            yield node, f"held by the pod of an earlier test that does not end ({name})"
        elif run == run_id or (run and due):
            continue  # the scheduler keeps the next test's pod back until this one is gone
        elif has_gpus or metadata["uid"] in claimants:
            yield node, f"busy (its GPUs are in use in the namespace {metadata['namespace']})"


def _pods_with_gpu_claims(client: Kubernetes) -> Iterator[str]:
    """Their uids."""
    if not (group := client.get("/apis/resource.k8s.io")):
        return
    for claim in client.items(f"/apis/{group['preferredVersion']['groupVersion']}/resourceclaims"):
        status = claim.get("status") or {}
        devices = ((status.get("allocation") or {}).get("devices") or {}).get("results") or ()
        # A monitor's claim has admin access, and takes the GPU from no one.
        if any(device["driver"] == _GPU_DRIVER and not device.get("adminAccess") for device in devices):
            yield from (user["uid"] for user in status.get("reservedFor") or ())
