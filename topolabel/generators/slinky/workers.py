"""Slurm's nodes are worker pods. Each stands where the Kubernetes node that it runs on stands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from topolabel.base.errors import SourceError
from topolabel.base.hostlist import brief
from topolabel.generators import labels
from topolabel.generators.slinky.params import SlinkyParams
from topolabel.model.kube_node import KubeNode
from topolabel.model.kube_pod import KubePod
from topolabel.model.nodes import BROKEN_STATES, Node, State
from topolabel.model.snapshot import Snapshot

NO_POD = "without a worker pod"


@dataclass(frozen=True, slots=True)
class Workers:
    snapshot: Snapshot  # under Slurm's names
    hosts: Mapping[str, KubeNode]  # by Slurm's name
    passed_over: Mapping[str, Sequence[str]]  # reason -> Kubernetes nodes

    def why_passed_over(self) -> str:
        return "; ".join(f"{len(names)} {why} ({brief(names, 60)})" for why, names in self.passed_over.items())


def running(pods: Iterable[KubePod]) -> dict[str, str]:
    """Slurm's name -> the Kubernetes node. A pod that is not Ready counts, until another takes its name."""
    leaving_first = sorted(pods, key=lambda pod: not pod.is_leaving)
    return {pod.slurm_name: pod.node for pod in leaving_first if pod.node and not pod.has_ended}


def of(snapshot: Snapshot, cluster: Mapping[str, KubeNode], placed: Mapping[str, str], params: SlinkyParams) -> Workers:
    """`placed` is the Kubernetes node of each of Slurm's."""
    known = {node.name: node for node in labels.in_cluster(snapshot, cluster)[0]}
    label, with_pods = params.accelerator_domain_source_label, set(placed.values())
    passed_over: dict[str, list[str]] = {}
    usable = {}
    for name, host in cluster.items():
        if not host.has_labels(params.node_selector):
            why = "not matching nodeSelector"
        elif name not in with_pods:
            why = NO_POD
        elif label and params.plugin not in ("tree", "topology/tree"):
            usable[name] = _grouped_by(known.get(name) or Node(name), host.labels.get(label))
            why = "" if host.labels.get(label) else f"without the label {label}"
        elif name in known:
            usable[name], why = known[name], ""
        else:
            why = "named by no source"
        if why:
            passed_over.setdefault(why, []).append(name)
    nodes = tuple(usable[host]._replace(name=name) for name, host in sorted(placed.items()) if host in usable)
    hosts = {name: cluster[host] for name, host in placed.items() if host in cluster}
    workers = Workers(snapshot=replace(snapshot, nodes=nodes), hosts=hosts, passed_over=passed_over)
    if usable and len(passed_over.get(f"without the label {label}", ())) == len(usable):
        raise SourceError(
            f"no worker's node has acceleratorDomainSourceLabel. Passed over: {workers.why_passed_over()}"
        )
    return workers


def _grouped_by(node: Node, value: str | None) -> Node:
    """A broken tray stays out whatever its label says, and a pending one keeps its place without it."""
    bare = node._replace(reservation=None, cloud_domain=None)
    if node.state in BROKEN_STATES or (node.state is State.PENDING and not value):
        return bare
    state = State.OK if value else State.NO_NVLINK
    return bare._replace(state=state, reason=None, partition=value or None, last_partition=None)
