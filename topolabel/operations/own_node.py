"""What an agent changes on its own node."""

from datetime import datetime

from topolabel.generators import labels
from topolabel.generators.labels import desired
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode, NodePatch
from topolabel.model.nodes import State
from topolabel.model.readings import Aspect
from topolabel.model.snapshot import Snapshot
from topolabel.store import agent_report
from topolabel.store.agent_report import AgentReport


def plan_own_node(
    report: AgentReport, present: KubeNode, policy: LabelPolicy | None, now: datetime
) -> NodePatch | None:
    """An agent's change to its own node. With no policy it only reports."""
    wanted = desired.DesiredKeys()
    if policy:
        snapshot = Snapshot(taken_at=now, nodes=(report.node,), covers=frozenset({Aspect.NVLINK}))
        if changes := labels.plan(snapshot, {present.name: present}, policy, now).changes:
            (change,) = changes
            wanted = desired.DesiredKeys(labels=dict(change.labels), annotations=dict(change.annotations))
        if not present.is_ready:  # as the controller has it, so that the two do not take turns
            wanted.labels[keys.STATE] = State.UNKNOWN.value
            wanted.annotations.pop(keys.SILENT_SINCE, None)
    mark = report.pod if policy and present.is_ready else None
    wanted.annotations |= {keys.AGENT: mark, keys.REPORT: agent_report.dumps(report)}
    return labels.smallest_patch(present, wanted)
