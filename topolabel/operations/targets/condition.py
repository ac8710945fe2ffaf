"""The node condition NVLinkHealthy, for other remediation tools. It follows the state label."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from topolabel.base.clock import now, stamp
from topolabel.base.hostlist import brief
from topolabel.base.progress import Progress
from topolabel.clients import kubernetes
from topolabel.clients.cluster_view import ClusterView
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.findings import note
from topolabel.model.kube_node import KubeNode, KubeObject, NodePatch
from topolabel.model.nodes import State
from topolabel.model.snapshot import Snapshot
from topolabel.operations.targets.contract import Plan, Written
from topolabel.writers import labels as writer


class _Condition(NamedTuple):
    status: str
    reason: str
    message: str


# A node without multi-node NVLink has none.
_CONDITIONS: dict[str, _Condition] = {
    State.OK: _Condition(status="True", reason="InPartition", message="Every GPU is in the same NVLink partition."),
    State.PENDING: _Condition(status="Unknown", reason="Pending", message="Its GPUs are not in a partition yet."),
    State.UNKNOWN: _Condition(status="Unknown", reason="Unread", message="There is no usable reading of its GPUs."),
    State.FAILED: _Condition(status="False", reason="Failed", message="A GPU is lost, unhealthy or not registered."),
    State.SPLIT: _Condition(status="False", reason="Split", message="Its GPUs are in different partitions."),
    State.OUT_FOR_REPAIR: _Condition(status="False", reason="OutForRepair", message="It is in the repair partition."),
}


class ConditionTarget:
    def __init__(self, rate: float, selector: Mapping[str, str] | None = None) -> None:
        self.rate = rate
        self.selector = selector or {}
        self._is_forbidden = False  # as it is with the role of an earlier release

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        nodes = (node for node in cluster.nodes().values() if node.has_labels(self.selector))
        wanted = {node.name: _CONDITIONS.get(node.labels.get(keys.STATE, "")) for node in nodes}
        message = f"The condition {keys.CONDITION} is not kept. {codes.CONDITION_FORBIDDEN.remedy}"
        findings = [note(codes.CONDITION_FORBIDDEN, message)] if self._is_forbidden else []
        return Plan(findings=findings, write=lambda progress: self._write(cluster, wanted))

    def plan_removal(self, cluster: ClusterView, only: Sequence[str] | None) -> Plan:
        names = cluster.nodes().keys() & (cluster.nodes() if only is None else only)

        def write(progress: Progress) -> Written:
            written = self._write(cluster, dict.fromkeys(names))
            stays = f"{keys.CONDITION} stays on the nodes, since nodes/status may not be patched"
            return Written(summary=stays) if self._is_forbidden else written

        return Plan(write=write)

    def _write(self, cluster: ClusterView, wanted: Mapping[str, _Condition | None]) -> Written:
        nodes = [cluster.nodes()[name] for name in wanted]
        changes = [
            NodePatch(node=node, labels={}, annotations={})
            for node in nodes
            if node.condition_reason != (condition.reason if (condition := wanted[node.name]) else None)
        ]
        if not changes:
            return Written()

        def send(client: Kubernetes, change: NodePatch) -> KubeObject:
            try:
                answer = _patch(client, change.node, wanted[change.node.name])
            except HttpError as error:
                self._is_forbidden = error.status == 403
                raise
            self._is_forbidden = False
            return answer

        results = writer.apply(cluster.client, changes[:1] if self._is_forbidden else changes, self.rate, send=send)
        if self._is_forbidden:
            return Written()
        failure = (
            results.failed and f"{brief(results.failed)} keep their {keys.CONDITION}: {min(results.failed.values())}"
        )
        return Written(
            summary=f"Set {keys.CONDITION} on {len(results.written)} nodes", changed=True, failure=failure or None
        )


def _patch(client: Kubernetes, node: KubeNode, condition: _Condition | None) -> KubeObject:
    """A strategic merge changes the one condition, and leaves the kubelet's alone."""
    changed_at = stamp(now().timestamp())
    fields = condition._asdict() | {"lastTransitionTime": changed_at} if condition else {"$patch": "delete"}
    body = {"status": {"conditions": [{"type": keys.CONDITION, **fields}]}}
    url = f"{kubernetes.path(kubernetes.NODES, node.name)}/status"
    return client.call("PATCH", url, body, metadata=True, merge="strategic-merge")
