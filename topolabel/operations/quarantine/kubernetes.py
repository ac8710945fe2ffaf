"""In Kubernetes a hold is a NoSchedule taint, which evicts nothing."""

import time
from collections.abc import Mapping
from contextlib import suppress

from topolabel.base.clock import now
from topolabel.base.errors import InputError, WriteError
from topolabel.clients import kubernetes
from topolabel.clients.cluster_view import ClusterView
from topolabel.clients.http import HttpError
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.findings import warning
from topolabel.model.kube_node import KubeNode, KubeObject
from topolabel.model.quarantine import BLAME_LIFE, Standing, Step
from topolabel.operations.quarantine.contract import SchedulerState, still_fits
from topolabel.store import blame, marks
from topolabel.writers import events

_TAINT = {"key": keys.QUARANTINE, "effect": "NoSchedule"}
_TRIES = 5  # a kubelet writes to its node too


class KubernetesScheduler:
    def __init__(self, cluster: ClusterView, selector: Mapping[str, str]) -> None:
        self.cluster = cluster
        self.selector = selector

    def state(self) -> SchedulerState:
        nodes = {name: node for name, node in self.cluster.nodes().items() if node.has_labels(self.selector)}
        noted, findings = {}, []
        for node in (node for node in nodes.values() if keys.BLAMED in node.annotations):
            try:
                noted[node.name] = blame.loads(node.annotations[keys.BLAMED], node.name)
            except InputError as error:
                findings.append(warning(codes.BLAME_UNREADABLE, f"{error}.", [node.name]))
        return SchedulerState(
            standings={name: standing_of(node) for name, node in nodes.items()},
            blames=[each.fault for each in noted.values() if each.fault and time.time() < each.reached + BLAME_LIFE],
            burn_ins={name: each.burn_in for name, each in noted.items() if each.burn_in},
            findings=findings,
        )

    def carry_out(self, step: Step) -> bool:
        """A patch replaces the whole list of taints, so it holds only if no one has changed the node meanwhile."""
        client = self.cluster.client
        for _ in range(_TRIES):
            # The controller's token may list nodes, but not get one.
            item = next(client.items(kubernetes.NODES, query={"fieldSelector": f"metadata.name={step.node}"}), None)
            if not item or not still_fits(step, standing_of(node := KubeNode.of(item))):
                return False
            try:
                client.call("PATCH", kubernetes.path(kubernetes.NODES, step.node), _patch(item, step), metadata=True)
            except HttpError as error:
                if error.status != 409:
                    raise WriteError(f"{step.node}: {error}") from None
            else:
                self._announce(node, step)
                return True
        raise WriteError(f"{step.node} kept changing while it was being written")

    def _announce(self, node: KubeNode, step: Step) -> None:
        if step.action != "remark":
            kind, reason = ("Warning", "Quarantined") if step.action == "take" else ("Normal", "Released")
            message = step.reason if step.evidence == step.reason else f"{step.reason} ({step.evidence})"
            with suppress(HttpError):  # the node's annotation tells the same
                events.about_a_node(self.cluster.client, node, kind, reason, message, now())


def standing_of(node: KubeNode) -> Standing:
    noted = node.annotations.get(keys.QUARANTINE, "")
    reason = marks.without(noted) or "a taint that was set by hand"
    return Standing(our_reason=reason if node.is_quarantined else None, mark=marks.find(noted))


def _patch(item: KubeObject, step: Step) -> KubeObject:
    noted = marks.put("" if step.action == "release" else step.reason, step.mark)
    metadata = {"resourceVersion": item["metadata"]["resourceVersion"], "annotations": {keys.QUARANTINE: noted or None}}
    if step.action == "remark":
        return {"metadata": metadata}
    others = [taint for taint in item["spec"].get("taints") or () if not _TAINT.items() <= taint.items()]
    return {"metadata": metadata, "spec": {"taints": [*others, _TAINT] if step.action == "take" else others or None}}
