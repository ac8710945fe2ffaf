"""What the agents have reported on their nodes, and the nodes whose agent or kubelet has fallen silent."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from topolabel.base.errors import InputError
from topolabel.base.hostlist import brief
from topolabel.clients.cluster_view import ClusterView
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.findings import Finding, warning
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import BROKEN_STATES, NOT_READY, SILENT_AGENT, Node
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.store import agent_report
from topolabel.store.agent_report import AgentReport


def read_live(cluster: ClusterView, nodes: Collection[KubeNode]) -> tuple[Reading, Reading]:
    agents, silent = read(nodes, cluster.agent_is_ready)
    unchecked = [
        warning(codes.AGENTS_UNCHECKED, f"Pods may not be listed in {namespace}, so its agents are taken to be Ready.")
        for namespace in sorted(cluster.unlisted_namespaces)
    ]
    return replace(agents, findings=[*agents.findings, *unchecked]), silent


def read(nodes: Collection[KubeNode], is_ready: Callable[[str], bool | None]) -> tuple[Reading, Reading]:
    """The readings that count, and the nodes that are silent. `is_ready` gives None for a pod that is gone."""
    reported = []
    reports: dict[str, AgentReport] = {}
    silent = []
    findings: list[Finding] = []
    unready: list[str] = []
    for node in nodes:
        if keys.REPORT not in node.annotations:
            continue
        try:
            report = reports[node.name] = agent_report.loads(node.annotations[keys.REPORT], node.name)
        except InputError as error:
            reported.append(Node(node.name, reason=f"its agent's reading is unusable: {error.cause}"))
            continue
        if not node.is_ready:
            continue
        if readiness := is_ready(report.pod):
            reported.append(report.node)
            continue
        silent.append(Node(name=node.name, reason=SILENT_AGENT))
        if readiness is not None:
            unready.append(node.name)
            findings += _against_the_clique_label(node, report.node)
    for node in nodes:
        if not node.is_ready:
            last = reports[node.name].node if node.name in reports else Node(node.name)
            silent.append(Node(name=node.name, reason=NOT_READY, domain=last.domain, product=last.product))
    if unready:
        message = f"{brief(unready)}: the agent's pod is not Ready, so its reading does not count."
        findings.append(warning(codes.AGENT_NOT_READY, f"{message} {codes.AGENT_NOT_READY.remedy}", unready))
    agents = Reading(
        source="agents",
        trust=Trust.GPU,
        covers=frozenset({Aspect.NVLINK} if reports else ()),
        nodes=reported,
        findings=findings,
        adapter_hosts=_adapter_hosts(reports, live=[node.name for node in reported]),
    )
    return agents, Reading(source="Kubernetes", trust=Trust.LABEL, nodes=silent, is_incidental=True)


def with_discredited_labels(nodes: Mapping[str, KubeNode], silent: Reading) -> set[str]:
    """The GPU Operator's label stays on a tray that breaks. The silence of the agent that saw it break is no repair."""
    return {node.name for node in silent.nodes if node.reason == SILENT_AGENT and _is_discredited(nodes[node.name])}


def _is_discredited(node: KubeNode) -> bool:
    last_read = agent_report.loads(node.annotations[keys.REPORT], node.name).node
    was_in = last_read.last_partition or node.annotations.get(keys.LAST_PARTITION) or ""
    return last_read.state in BROKEN_STATES and node.labels.get(keys.GPU_CLIQUE, "").lower() == was_in.lower() != ""


def _against_the_clique_label(node: KubeNode, last_read: Node) -> Iterator[Finding]:
    clique = None if node.gpu_clique_is_ours else node.labels.get(keys.GPU_CLIQUE)
    if clique and clique.lower() != (last_read.partition or "").lower() and not _is_discredited(node):
        message = (
            f"{node.name}: {keys.GPU_CLIQUE} says {clique}; its agent, which is not Ready, last said "
            f"{last_read.partition or last_read.state}. The label was used; mend the agent."
        )
        yield warning(codes.SOURCES_DISAGREE, message, [node.name])


def _adapter_hosts(reports: Mapping[str, AgentReport], live: Sequence[str]) -> dict[str, str]:
    """A silent node still has its adapters, unless a live one has them now. One that several report names none."""
    owners: dict[str, list[str]] = {}
    for name, report in reports.items():
        for guid in report.adapters:
            owners.setdefault(guid, []).append(name)
    alive = set(live)
    likeliest = {guid: [name for name in names if name in alive] or names for guid, names in owners.items()}
    return {guid: names[0] for guid, names in likeliest.items() if len(set(names)) == 1}
