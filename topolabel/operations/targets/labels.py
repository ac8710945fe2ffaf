"""The labels of a Kubernetes cluster's nodes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count

from topolabel.base.clock import now
from topolabel.base.hostlist import brief
from topolabel.base.progress import Progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators import labels
from topolabel.generators.labels import LabelPlan
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.findings import warning
from topolabel.model.kube_node import KubeObject, NodePatch
from topolabel.model.snapshot import Snapshot
from topolabel.operations.targets.contract import Plan, Written
from topolabel.views import labels as view
from topolabel.writers import labels as writer


class WriteHooks:
    """How the controller's watch follows the writes, and stops them."""

    def expect(self, patches: Sequence[NodePatch]) -> None:
        pass

    def written(self, node: KubeObject) -> None:
        pass

    def may_go_on(self) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class LabelsTarget:
    policy: LabelPolicy
    rate: float = writer.DEFAULT_RATE
    hooks: WriteHooks = field(default_factory=WriteHooks)

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        planned = labels.plan(snapshot, cluster.nodes(), self.policy, now(), _owned_by_agents(cluster))

        def rest() -> Plan:
            others, withheld = planned.rest()
            return replace(self._as_plan(others, cluster, objection=None), withheld=[withheld])

        return replace(self._as_plan(planned, cluster, planned.objection()), rest=rest)

    def plan_removal(self, cluster: ClusterView, only: Sequence[str] | None) -> Plan:
        nodes = cluster.nodes()
        chosen = nodes if only is None else {name: nodes[name] for name in only if name in nodes}
        return self._as_plan(labels.removal(chosen, self.policy), cluster, objection=None)

    def _as_plan(self, planned: LabelPlan, cluster: ClusterView, objection: str | None) -> Plan:
        would_change = f"{len(planned.changes)} of {planned.nodes} nodes would change"
        return Plan(
            findings=planned.findings,
            objection=objection,
            preview=lambda: Written(summary=would_change, text=view.changes(planned.changes)),
            write=lambda progress: self._write(planned, cluster, progress),
            patches=planned.changes,
            revisit_at=planned.next_hold_ends,
        )

    def _write(self, planned: LabelPlan, cluster: ClusterView, progress: Progress) -> Written:
        done = count(1)

        def on_written(node: KubeObject) -> None:
            self.hooks.written(node)
            progress("Labelling", next(done), len(planned.changes))

        self.hooks.expect(planned.changes)
        results = writer.apply(cluster.client, planned.changes, self.rate, on_written, self.hooks.may_go_on)
        deleted = warning(codes.NOT_IN_CLUSTER, f"{brief(results.gone)}: deleted meanwhile.", results.gone)
        return Written(
            summary=f"Changed {len(results.written)} of {planned.nodes} nodes",
            changed=bool(results.written),
            findings=[deleted] if results.gone else [],
            failure=results.failure,
        )


def _owned_by_agents(cluster: ClusterView) -> set[str]:
    marks = {name: node.annotations.get(keys.AGENT) for name, node in cluster.nodes().items() if node.is_ready}
    return {name for name, pod in marks.items() if pod and cluster.agent_is_ready(pod)}


@dataclass(frozen=True, slots=True)
class UnwrittenLabels:
    """For a target that follows the labels, where those are not to be written."""

    labels: LabelsTarget

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        return self.labels.plan(snapshot, cluster, held).only_if(lambda: False)
