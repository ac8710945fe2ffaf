"""Kubernetes Events, so that `kubectl describe` tells when a partition or a state changed, and why a job failed."""

from collections.abc import Sequence
from datetime import datetime

from topolabel.base.digest import digest
from topolabel.clients import kubernetes
from topolabel.clients.http import HttpError
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode, KubeObject
from topolabel.model.nodes import State

_MAX_MESSAGE = 1024
_VERDICT = "FailureAttributed"
_RUN, _RUN_END = "topolabel.io/run", "topolabel.io/run-end"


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
    event = {
        "metadata": {"generateName": f"{node.name[:200].rstrip('.-')}-"},
        "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.uid},
        "type": kind,
        "reason": reason,
        "message": message,
    }
    # A node has no namespace, so its events go in the default one.
    _create(client, "default", event, now)


def announce_verdict(
    client: kubernetes.Kubernetes, about: KubeObject, run: str, end: float, message: str, now: datetime
) -> None:
    """The Event is named after the run, so the API server itself refuses a second one."""
    event = {
        "metadata": {
            "name": f"{about['name'][:200].rstrip('.-')}.{digest(run, 16)}",
            "annotations": {_RUN: run, _RUN_END: f"{end:.0f}"},
        },
        "involvedObject": about,
        "type": "Warning",
        "reason": _VERDICT,
        "message": message[:_MAX_MESSAGE],
    }
    try:
        _create(client, about["namespace"], event, now)
    except HttpError as error:
        if error.status != 409:
            raise


def announced_runs(client: kubernetes.Kubernetes, namespaces: Sequence[str]) -> dict[str, float]:
    """The end of each run whose verdict is still there as an Event. No namespaces means all."""
    ends = {}
    for url in [kubernetes.namespaced(name, "events") for name in namespaces] or ["/api/v1/events"]:
        for event in client.items(url, metadata=True, query={"fieldSelector": f"reason={_VERDICT}"}):
            said = event["metadata"].get("annotations") or {}
            if _RUN in said and said.get(_RUN_END, "").isdecimal():
                ends[said[_RUN]] = float(said[_RUN_END])
    return ends


def _create(client: kubernetes.Kubernetes, namespace: str, event: KubeObject, now: datetime) -> None:
    stamp = f"{now:%Y-%m-%dT%H:%M:%SZ}"
    common = {"source": {"component": "topolabel"}, "firstTimestamp": stamp, "lastTimestamp": stamp, "count": 1}
    client.call("POST", kubernetes.namespaced(namespace, "events"), event | common, retries=1)
