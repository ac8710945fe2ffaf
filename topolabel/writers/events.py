"""Kubernetes Events, so that `kubectl describe node` tells when a partition or a state changed."""

from datetime import datetime

from topolabel.clients import kubernetes
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import State


def announce(client: kubernetes.Kubernetes, old: KubeNode, new: KubeNode, now: datetime) -> None:
    old_state = old.labels.get(keys.STATE, "unlabelled")
    state = new.labels.get(keys.STATE, "unlabelled")
    old_partition = old.labels.get(keys.CLIQUE, "none")
    partition = new.labels.get(keys.CLIQUE, "none")
    changes = []
    if old_state != state:
        changes.append(f"NVLink state {old_state} -> {state}")
    if old_partition != partition:
        changes.append(f"partition {old_partition} -> {partition}")
    kind = "Normal" if state in (State.OK, State.NO_NVLINK) else "Warning"
    reason = "PartitionChanged" if old_partition != partition else "NVLinkStateChanged"
    about_a_node(client, new, kind, reason, "; ".join(changes), now)


def about_a_node(
    client: kubernetes.Kubernetes, node: KubeNode, kind: str, reason: str, message: str, now: datetime
) -> None:
    stamp = f"{now:%Y-%m-%dT%H:%M:%SZ}"
    event = {
        "metadata": {"generateName": f"{node.name[:200].rstrip('.-')}-"},
        "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.uid},
        "type": kind,
        "reason": reason,
        "message": message,
        "source": {"component": "topolabel"},
        "firstTimestamp": stamp,
        "lastTimestamp": stamp,
        "count": 1,
    }
    # A node has no namespace, so its events go in the default one.
    client.call("POST", kubernetes.namespaced("default", "events"), event, retries=1)
