"""The label plan: from a snapshot and the nodes' present labels to the smallest change."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.generators.labels import desired, redrawing
from topolabel.generators.labels.desired import DesiredKeys, LabelPolicy
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.findings import Finding, warning
from topolabel.model.kube_node import KubeNode, NodePatch
from topolabel.model.nodes import UNDECIDED_STATES, Node, is_clique
from topolabel.model.placeholders import Placeholders
from topolabel.model.snapshot import Snapshot
from topolabel.topology import accelerator
from topolabel.topology.slurm.model import FEW_TRAYS

_GUARD_NODES = 36  # two racks
_GROUPING = (keys.ACCELERATOR, keys.SCOPE)


@dataclass(frozen=True, slots=True)
class LabelPlan:
    changes: list[NodePatch]
    findings: list[Finding]
    nodes: int = 0  # how many nodes the plan considered
    next_hold_ends: datetime | None = None
    losing: Mapping[str, str] = field(default_factory=dict)  # node -> the partition that it would lose

    def objection(self) -> str | None:
        """A source that takes the partition from much of the cluster at once is more likely wrong than right."""
        if len(self.losing) <= _GUARD_NODES or 10 * len(self.losing) <= self.nodes:
            return None
        return (
            f"this would take the partition from {len(self.losing)} of {self.nodes} nodes ({brief(self.losing)}), so "
            "nothing was changed. If that is right, run `topolabel label` with --force"
        )

    def rest(self) -> tuple["LabelPlan", str]:
        """The plan without the losses that the guard objects to, and those in words. Single trays still lose."""
        by_partition = grouped(self.losing, self.losing.__getitem__).values()
        held = {name for names in by_partition if len(names) > FEW_TRAYS for name in names}
        if self._without(held).objection():
            held = set(self.losing)
        return self._without(held), f"the change that would take the partition from {len(held)} nodes ({brief(held)})"

    def _without(self, names: Collection[str]) -> "LabelPlan":
        return replace(
            self,
            changes=[change for change in self.changes if change.node.name not in names],
            losing={name: partition for name, partition in self.losing.items() if name not in names},
        )


def _loses_partition(present: KubeNode, wanted: DesiredKeys) -> bool:
    return any(key in present.labels and wanted.labels.get(key, "") is None for key in (keys.ACCELERATOR, keys.CLIQUE))


def smallest_patch(node: KubeNode, wanted: DesiredKeys) -> NodePatch | None:
    labels = {key: value for key, value in wanted.labels.items() if node.labels.get(key) != value}
    annotations = {key: value for key, value in wanted.annotations.items() if node.annotations.get(key) != value}
    return NodePatch(node=node, labels=labels, annotations=annotations) if labels or annotations else None


def plan(
    snapshot: Snapshot,
    cluster: Mapping[str, KubeNode],
    policy: LabelPolicy,
    now: datetime,
    agent_owned: Collection[str] = (),
) -> LabelPlan:
    """`agent_owned` are the nodes whose NVLink labels a live agent writes."""
    nodes, findings = in_cluster(snapshot, cluster)
    chosen = accelerator.choose(nodes, policy.accelerator_source)
    findings += accelerator.caveats([node for node in nodes if node.name not in agent_owned], chosen)
    selected = {name for name, present in cluster.items() if present.has_labels(policy.node_selector)}
    findings += _stale_outside([node for node in nodes if node.name not in selected], cluster)
    awaited = set() if policy.accelerator_source else accelerator.awaited(nodes)
    if in_doubt := redrawing.in_doubt(nodes, cluster, now) & selected:
        message = f"{brief(in_doubt)}: other nodes left its partition while its agent was not Ready, so it loses it."
        findings.append(warning(codes.PARTITION_REDRAWN, message, in_doubt))
    placeholders = Placeholders()
    changes = []
    holds = []
    losing = {}
    for node in nodes:
        if node.name not in selected:
            continue
        actual = cluster[node.name]
        present = policy.scheme.as_usual(actual)
        wanted = desired.network(node, snapshot.covers)
        if node.name not in agent_owned:
            group, is_in_doubt = chosen.get(node.name), node.name in in_doubt
            wanted.add(desired.nvlink(node, group, present, snapshot.covers, policy, now, is_in_doubt))
            wanted.annotations |= redrawing.annotations(node, present, now)
            if node.name in awaited:
                wanted.labels = {key: value for key, value in wanted.labels.items() if key not in _GROUPING}
            if keys.AGENT in present.annotations and keys.STATE in wanted.labels:
                wanted.annotations[keys.AGENT] = None
        if wanted.hold_ends:
            holds.append(wanted.hold_ends)
        if _loses_partition(present, wanted):
            losing[node.name] = _had_partition(present) or ""
        wanted.labels = policy.scheme.as_chosen(wanted.labels, actual)
        wanted.labels = desired.without_placeholders(actual, policy, placeholders) | wanted.labels
        if change := smallest_patch(actual, wanted):
            changes.append(change)
    labelled = {name for name, present in cluster.items() if policy.scheme.accelerator_keys[0] in present.labels}
    in_snapshot = {node.name for node in nodes if node.name in cluster}
    return LabelPlan(
        changes=changes,
        findings=findings,
        nodes=len(labelled | in_snapshot),
        next_hold_ends=min(holds, default=None),
        losing=losing,
    )


def _stale_outside(unselected: Iterable[Node], cluster: Mapping[str, KubeNode]) -> Iterator[Finding]:
    """Another release may keep such nodes, so their labels are not ours to remove."""
    decided = (node for node in unselected if node.name in cluster and node.state not in UNDECIDED_STATES)
    true = {node.name: node.partition and keys.legal_value(node.partition) for node in decided}
    if stale := [name for name in true if cluster[name].labels.get(keys.CLIQUE) not in (None, true[name])]:
        message = f"{brief(stale)}: outside nodeSelector, with a partition label that is no longer true."
        yield warning(codes.STALE_LABEL, f"{message} Take it off with `topolabel label --remove --nodes`.", stale)


def in_cluster(snapshot: Snapshot, cluster: Mapping[str, KubeNode]) -> tuple[list[Node], list[Finding]]:
    """The snapshot's nodes under the cluster's names, with the last partition that their labels show."""
    nodes = []
    for node in snapshot.spelled_as(cluster.keys()).nodes:
        if not (node.partition or node.last_partition) and (present := cluster.get(node.name)):
            node = node._replace(last_partition=_had_partition(present))
        nodes.append(node)
    missing = [node.name for node in nodes if node.name not in cluster]
    if not missing:
        return nodes, []
    message = (
        f"{brief(missing)}: not nodes of this cluster, or not told apart by these names; nothing is written for them."
    )
    return nodes, [warning(codes.NOT_IN_CLUSTER, message, missing)]


def _had_partition(present: KubeNode) -> str | None:
    if recorded := present.labels.get(keys.CLIQUE) or present.annotations.get(keys.LAST_PARTITION):
        return recorded
    for key in (keys.GPU_CLIQUE, keys.ACCELERATOR):
        if is_clique(present.labels.get(key, "")):
            return present.labels[key]
    return None


def for_new_nodes(
    snapshot: Snapshot, policy: LabelPolicy, known: Iterable[KubeNode] = ()
) -> tuple[dict[str, Mapping[str, str]], list[Finding]]:
    """The labels each node would get if it had none of ours yet. `known` tell which have the domain's source label."""
    source = policy.scheme.domain_source or ""
    theirs = {node.name: {source: node.labels[source]} for node in known if source in node.labels}
    cluster = {node.name: KubeNode(name=node.name, labels=theirs.get(node.name, {})) for node in snapshot.nodes}
    planned = plan(snapshot, cluster, replace(policy, node_selector={}), snapshot.taken_at)
    labels: dict[str, Mapping[str, str]] = {node.name: {} for node in snapshot.nodes}
    for change in planned.changes:
        labels[change.node.name] = {key: value for key, value in sorted(change.labels.items()) if value}
    return labels, planned.findings


def removal(cluster: Mapping[str, KubeNode], policy: LabelPolicy) -> LabelPlan:
    changes = (smallest_patch(node, desired.without_our_keys(node, policy)) for node in cluster.values())
    return LabelPlan(changes=list(filter(None, changes)), findings=[], nodes=len(cluster))
