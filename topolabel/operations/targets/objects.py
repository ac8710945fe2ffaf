"""Kueue's, KAI's, Volcano's and NFD's objects. They follow the nodes' labels, and so every hold and guard of those."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from topolabel.base import yaml_text
from topolabel.base.clock import now
from topolabel.base.errors import InputError, SourceError
from topolabel.base.progress import Progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators import labels, levels, nfd, objects
from topolabel.generators.contract import Generated
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.generators.levels import Levels
from topolabel.generators.objects import ObjectKind
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.findings import Finding, warning
from topolabel.model.kube_node import KubeNode, KubeObject
from topolabel.model.snapshot import Snapshot
from topolabel.operations.targets.contract import Plan, Written
from topolabel.writers import objects as writer


@dataclass(frozen=True, slots=True)
class LevelsTarget:
    title: str
    kinds: Sequence[ObjectKind]
    build: Callable[[Levels, str], list[KubeObject]]
    policy: LabelPolicy
    name: str
    cleanup: bool

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        selector = self.policy.node_selector
        if selector and not any(node.has_labels(selector) for node in cluster.nodes().values()):
            raise InputError(f"no node matches nodeSelector, so {self.title}'s objects are left as they are")
        found = levels.of(_labelled(cluster, self.policy), self.policy.scheme, self._levels_in_use(cluster))
        wanted = self.build(found.narrowed(selector), self.name)
        changes = writer.compare(cluster.client, self.kinds, wanted, partial(objects.is_own, instance=self.name))
        return _plan_of(self.title, changes, self.cleanup, cluster, found.findings)

    def _levels_in_use(self, cluster: ClusterView) -> list[str]:
        topologies = [kind for kind in self.kinds if kind.kind == "Topology"]
        stored = (each for kind in topologies for each in writer.stored(cluster.client, kind))
        return [
            level["nodeLabel"]
            for each in stored
            if each["metadata"]["name"] == self.name
            for level in each["spec"]["levels"]
        ]


@dataclass(frozen=True, slots=True)
class NfdTarget:
    policy: LabelPolicy
    namespace: str | None
    cleanup: bool

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        if not self.namespace:
            raise SourceError("engine nfd needs the namespace that NFD runs in: set nfdNamespace, or NFD_NAMESPACE")
        wanted = nfd.build(_labelled(cluster, self.policy), self.policy.scheme, self.namespace)
        changes = writer.compare(cluster.client, nfd.KINDS, wanted, lambda stored: True, self.namespace)
        if changes.deletions and self.cleanup and not wanted:
            raise SourceError("no node has a partition or a switch; NFD's objects are kept rather than all deleted")
        features = sum(each["kind"] == nfd.FEATURE.kind for each in wanted)
        receipt = f"OK nodeFeatures={features} nodeFeatureGroups={len(wanted) - features}"
        plan = _plan_of("NFD", changes, self.cleanup, cluster, findings=())
        return replace(plan, write=lambda progress: replace(plan.write(progress), receipt=receipt))

    def as_yaml(self, snapshot: Snapshot, cluster: ClusterView) -> Generated:
        """A cluster is asked only where a parameter is about the nodes' own labels, and no saved list has them."""
        nodes = {node.name: node for node in cluster.saved_nodes}
        if not nodes and (self.policy.node_selector or self.policy.scheme.domain_source or cluster.clique_sources):
            nodes = dict(cluster.nodes())
        nodes = nodes or {node.name: KubeNode(node.name) for node in snapshot.nodes}
        planned = labels.plan(snapshot, nodes, self.policy, now())
        labelled = _labelled(ClusterView(nodes=nodes).after(planned.changes), self.policy)
        wanted = nfd.build(labelled, self.policy.scheme, self.namespace or "node-feature-discovery")
        if not wanted:
            raise InputError("no node has a partition or a switch, so there is no feature to publish")
        return Generated(text=yaml_text.dump(*wanted), findings=planned.findings)


def _labelled(cluster: ClusterView, policy: LabelPolicy) -> list[KubeNode]:
    """The selected nodes, less those of which nothing is known, such as CPU nodes."""
    scheme = policy.scheme
    signs = [keys.STATE, scheme.tier_keys(0)[0], scheme.accelerator_keys[0], scheme.domain_source]
    selected = (node for node in cluster.nodes().values() if node.has_labels(policy.node_selector))
    return [node for node in selected if any(key in node.labels for key in signs)]


def _plan_of(
    title: str, changes: writer.ObjectChanges, cleanup: bool, cluster: ClusterView, findings: Sequence[Finding]
) -> Plan:
    steps = [*changes.writes, *(changes.deletions if cleanup else ())]
    foreign = [
        warning(
            codes.OBJECT_NOT_OURS, f"{each} is someone else's, so it is left alone. Delete it, or give another name."
        )
        for each in changes.foreign
    ]

    def write(progress: Progress) -> Written:
        failure = writer.apply(cluster.client, steps)
        return Written(
            summary=f"Changed {len(steps)} of {title}'s objects", changed=bool(steps) and not failure, failure=failure
        )

    return Plan(findings=[*findings, *foreign], write=write)
