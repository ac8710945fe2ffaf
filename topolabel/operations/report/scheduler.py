"""Which scheduler is in use, and how the nodes stand in it: by its own word, or else by the sources'."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from topolabel.base.errors import TopolabelError
from topolabel.clients.cluster_view import ClusterView
from topolabel.model.nodes import Availability, Node
from topolabel.model.quarantine import SchedulerName, Standing
from topolabel.model.snapshot import Snapshot
from topolabel.operations.quarantine.contract import SchedulerState
from topolabel.operations.quarantine.slurm import standing_of
from topolabel.operations.quarantine.target import scheduler_of
from topolabel.providers.schedulers.slurm.records import NodeRecord
from topolabel.views.report.content import Gap, Section

_TITLES = {"slurm": "Slurm", "kubernetes": "Kubernetes"}
_SLURM_STATES = {Availability.DRAINED: frozenset({"DRAIN"}), Availability.DOWN: frozenset({"DOWN"})}


@dataclass(frozen=True, slots=True)
class SchedulerQuestion:
    cluster: ClusterView  # as the sources have left it
    providers: Collection[str] = ()
    given: SchedulerName | None = None  # by the operator
    node_selector: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class SchedulerAnswer:
    name: SchedulerName
    state: SchedulerState
    cordoned: Collection[str] = ()
    gap: Gap | None = None


def consult(question: SchedulerQuestion, snapshot: Snapshot, blamed: Collection[str]) -> SchedulerAnswer:
    """It is asked only if the operator named it, or a source has asked it already."""
    live = _live(question, snapshot)
    in_a_pod: SchedulerName | None = "kubernetes" if "KUBERNETES_SERVICE_HOST" in os.environ else None
    told = question.given or live or _in_saved_files(question.cluster, snapshot) or in_a_pod
    name = told or "slurm"
    why, failure = f"{_TITLES[name]} was not asked (give --scheduler {name})", None
    if question.given or live:
        try:
            return _answer(name, question.cluster, question.node_selector)
        except TopolabelError as error:
            why, failure = f"{_TITLES[name]} could not be asked", str(error)
    if not told:
        why = "No source names the scheduler, so Slurm is assumed (give --scheduler)"
    listed = _from_a_listing(name, question, snapshot)
    effect = "its nodes' states are as the sources give them" if listed else "what is out of service is not known"
    gap = Gap(section=Section.TO_DO, message=f"{why}; {effect}. {failure or ''}".rstrip(), failure=failure)
    if listed:
        return replace(listed, gap=gap)
    # A job's nodes are spelled as the scheduler spells them.
    names = [*(node.name for node in snapshot.spelled_as(blamed).nodes), *blamed]
    return SchedulerAnswer(name=name, state=SchedulerState(dict.fromkeys(names, Standing())), gap=gap)


def _live(question: SchedulerQuestion, snapshot: Snapshot) -> SchedulerName | None:
    if "slurm" in question.providers or ("infiniband-bm" in question.providers and _lists_slurms_nodes(snapshot)):
        return "slurm"
    return "kubernetes" if question.cluster.clique_sources else None


def _in_saved_files(cluster: ClusterView, snapshot: Snapshot) -> SchedulerName | None:
    if _lists_slurms_nodes(snapshot):
        return "slurm"
    return "kubernetes" if cluster.saved_nodes else None


def _lists_slurms_nodes(snapshot: Snapshot) -> bool:
    return any(node.scheduling for node in snapshot.nodes)


def _answer(name: SchedulerName, cluster: ClusterView, selector: Mapping[str, str] | None) -> SchedulerAnswer:
    state = scheduler_of(name, cluster, selector).state()
    nodes = cluster.nodes().values() if name == "kubernetes" else ()
    return SchedulerAnswer(name=name, state=state, cordoned={node.name for node in nodes if node.is_cordoned})


def _from_a_listing(name: SchedulerName, question: SchedulerQuestion, snapshot: Snapshot) -> SchedulerAnswer | None:
    if name == "kubernetes":
        saved = {node.name: node for node in question.cluster.saved_nodes}
        return _answer(name, ClusterView(nodes=saved), question.node_selector) if saved else None
    if not any(node.scheduling and node.scheduling.availability for node in snapshot.nodes):
        return None
    standings = {node.name: _standing(node) for node in snapshot.nodes if node.scheduling}
    hosts = {node.host_name: node.name for node in snapshot.nodes if node.host_name}
    return SchedulerAnswer(name=name, state=SchedulerState(standings=standings, names=hosts))


def _standing(node: Node) -> Standing:
    if not (node.scheduling and node.scheduling.availability and node.is_out_of_service):
        return Standing()
    state = _SLURM_STATES[node.scheduling.availability]
    return standing_of(NodeRecord(name=node.name, state=state, reason=node.scheduling.reason))
