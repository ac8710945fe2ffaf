"""Findings that follow from the merged picture."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.nodes import NOT_READY, SILENT_AGENT, Node, State
from topolabel.model.readings import Aspect
from topolabel.topology.fabric.graph import Graph

ABOUT_OTHER_HOSTS = frozenset({codes.IB_FABRIC_ONLY_HOSTS.name, codes.AMBIGUOUS_NAME.name})

_STATE_CODES = {
    State.PENDING: codes.NODE_PENDING,
    State.FAILED: codes.NODE_FAILED,
    State.SPLIT: codes.NODE_SPLIT,
    State.OUT_FOR_REPAIR: codes.NODE_OUT_FOR_REPAIR,
    State.UNKNOWN: codes.NODE_UNKNOWN,
}
_REMEDIES = {
    NOT_READY: "Check its power and its kubelet.",
    SILENT_AGENT: "Check that agent's pod. If the agents were removed for good, run `topolabel label --remove`.",
}
_FROM_THE_NODES = (
    codes.SHORT_PARTITION,
    codes.SPLIT_DOMAIN,
    codes.CLIQUE_ZERO,
    codes.MISSING_GPU,
    codes.NO_SWITCH,
    codes.NOT_IN_SLURM,
    *_STATE_CODES.values(),
)
_FROM_THE_GPUS = (
    codes.GPU_DEGRADED,
    codes.SOURCES_DISAGREE,
    codes.CONTROLLER_DISAGREES,
    codes.PARTITION_DEGRADED,
    codes.TRAY_WITHOUT_HOST,
)


def is_superseded(stored: Finding, fresh_fabric: bool, fresh_gpus: bool) -> bool:
    """Whether a finding in a stored snapshot is worked out again by this run."""
    if stored.code.startswith(("ib-", "lldp-")):
        return fresh_fabric
    code = codes.DECLARED.get(stored.code)
    return code in _FROM_THE_NODES or (fresh_gpus and code in _FROM_THE_GPUS)


def derive(
    nodes: Sequence[Node], covers: frozenset[Aspect], listed: Container[str], cabled: Container[str], has_guids: bool
) -> list[Finding]:
    """`listed` are the nodes that some source names. One of the `cabled` that has no group has its own finding."""
    partitions: dict[str, list[Node]] = {}
    for node in nodes:
        if node.partition:
            partitions.setdefault(node.partition, []).append(node)
    not_ready = Counter(node.last_partition for node in nodes if node.reason == NOT_READY)
    found = [
        *_partition_sizes(partitions, not_ready),
        *_clique_zero(partitions),
        *_missing_gpus(partitions),
        *_missing_gpus_without_nvlink(nodes),
    ]
    if Aspect.NVLINK in covers:
        found += _states(nodes, listed)
    if Aspect.SWITCHES in covers:
        found += _on_no_switch([node for node in nodes if not node.switches and node.name not in cabled], has_guids)
    if any(node.scheduling for node in nodes):
        found += _not_in_slurm(nodes)
    return found


def _on_no_switch(nodes: Sequence[Node], has_guids: bool) -> Iterator[Finding]:
    excused = {node.name for node in nodes if node.is_cpu_only or node.is_out_of_service}
    fabric = "fabric (see --guid-map)" if has_guids else "fabric"
    if off := [node.name for node in nodes if node.name not in excused]:
        yield warning(
            codes.NO_SWITCH,
            f"{brief(off)}: on no switch that the sources show. Check that they are up, and that the "
            f"{fabric} or the cloud knows them by these names. A new instance can lag.",
            off,
        )
    if excused:
        message = f"{brief(excused)}: on no switch that the sources show. They have no GPUs, or take no jobs."
        yield note(codes.NO_SWITCH, message, excused)


def _not_in_slurm(nodes: Sequence[Node]) -> Iterator[Finding]:
    if names := [node.name for node in nodes if not node.scheduling and not node.unread]:
        message = f"{brief(names)}: not among the nodes that Slurm lists, by NodeName, NodeHostName or NodeAddr."
        yield warning(codes.NOT_IN_SLURM, f"{message} {codes.NOT_IN_SLURM.remedy.replace('`', '')}", names)


def _states(nodes: Sequence[Node], listed: Container[str]) -> Iterator[Finding]:
    alike: dict[tuple[State, str, str | None], list[str]] = {}
    bystanders = []
    for node in nodes:
        if node.state not in _STATE_CODES or (node.state is State.UNKNOWN and node.is_cpu_only):
            continue
        has_gpus = node.scheduling and node.scheduling.has_gpus
        if node.unread and node.name in listed and not has_gpus:  # a cluster lists its CPU nodes too
            bystanders.append(node.name)
        else:
            reason = node.reason or "no source read its GPUs"
            alike.setdefault((node.state, reason, _out_of_service(node)), []).append(node.name)
    for (state, reason, out_of_service), names in alike.items():
        code = _STATE_CODES[state]
        what = f"{brief(names)}: {state}: {reason}."
        if reason in _REMEDIES:
            yield warning(code, f"{what} {_REMEDIES[reason]}", names)
        elif not out_of_service:
            yield warning(code, f"{what} {code.remedy}", names)
        elif state is State.UNKNOWN:  # silence is to be expected of it
            yield note(code, f"{what} {out_of_service}", names)
        else:
            yield warning(code, f"{what} {out_of_service} {code.remedy}", names)
    if bystanders:
        yield note(codes.NODE_UNKNOWN, f"{brief(bystanders)}: no source says whether they have NVLink.", bystanders)


def _out_of_service(node: Node) -> str | None:
    if not (node.scheduling and node.is_out_of_service):
        return None
    reason = f" ({node.scheduling.reason})" if node.scheduling.reason else ""
    return f"Already {node.scheduling.availability} in Slurm{reason}."


def _partition_sizes(partitions: dict[str, list[Node]], not_ready: Counter[str | None]) -> Iterator[Finding]:
    largest = max((len(members) + not_ready[partition] for partition, members in partitions.items()), default=0)
    domains: dict[str, list[str]] = {}
    for partition, members in partitions.items():
        domains.setdefault(members[0].domain or partition, []).append(partition)
        if len(members) < largest:
            names = [node.name for node in members]
            yield warning(
                codes.SHORT_PARTITION,
                f"Partition {partition} has {len(members)} of {largest} nodes ({brief(names)}), so larger jobs "
                f"cannot use it alone. {codes.SHORT_PARTITION.remedy}",
                names,
            )
    for domain, parts in domains.items():
        if len(parts) > 1:
            sizes = " + ".join(map(str, sorted((len(partitions[part]) for part in parts), reverse=True)))
            yield note(
                codes.SPLIT_DOMAIN,
                f"Rack {domain} is split {sizes}; its partitions share no NVLink. If one holds trays that are "
                "out for repair, name it with --repair-clique.",
                (node.name for part in parts for node in partitions[part]),
            )


def _clique_zero(partitions: dict[str, list[Node]]) -> Iterator[Finding]:
    if names := [node.name for name, nodes in partitions.items() if name.endswith(".0") for node in nodes]:
        yield warning(
            codes.CLIQUE_ZERO,
            f"{brief(names)}: clique 0 of a real domain. It is taken as a partition, as the GPU Operator "
            "takes it, but some health checks read it as a fault; check the partitions in NMX-C.",
            names,
        )


def _missing_gpus(partitions: dict[str, list[Node]]) -> Iterator[Finding]:
    for members in partitions.values():
        listed = [len(node.gpus) for node in members if node.gpus]
        if len(set(listed)) > 1:
            counts = Counter(listed)
            usual = max((times, count) for count, times in counts.items())[1]
            if names := [node.name for node in members if 0 < len(node.gpus) < usual]:
                yield warning(
                    codes.MISSING_GPU,
                    f"{brief(names)}: fewer GPUs listed than the {usual} of other nodes in the partition. "
                    "Check for a GPU that has fallen off the bus, or for output that was cut short.",
                    names,
                )


def _missing_gpus_without_nvlink(nodes: Sequence[Node]) -> Iterator[Finding]:
    """Servers of one product are built with 1, 2, 4 or 8 GPUs, so only another number is a sign of a loss."""
    servers = (node for node in nodes if node.state is State.NO_NVLINK and node.gpus)
    for alike in grouped(servers, lambda node: node.product).values():
        usual, times = Counter(len(node.gpus) for node in alike).most_common(1)[0]
        names = [node.name for node in alike if len(node.gpus) < usual and len(node.gpus) not in (1, 2, 4, 8)]
        if names and 2 * times > len(alike):
            message = f"{brief(names)}: fewer GPUs listed than the {usual} of most nodes like it."
            yield warning(codes.MISSING_GPU, f"{message} {codes.MISSING_GPU.remedy}", names)


def ambiguous_names(ambiguous: dict[str, list[str]], nodes: set[str]) -> list[Finding]:
    return [
        warning(
            codes.AMBIGUOUS_NAME,
            f"The name {name} is ambiguous beside {', '.join(sorted(others))}, so what was said of it was "
            "matched to no other node. Spell each host the same way in every source.",
            nodes.intersection([name, *others]) or [name],
        )
        for name, others in ambiguous.items()
    ]


def fabric_only_hosts(graph: Graph, hosts: set[str], nodes: set[str], chosen: bool) -> list[Finding]:
    """A host with as many cables as the nodes have is probably a tray that gave no reading."""
    if not hosts:
        return []
    cables = Counter(host for attached in graph.hosts.values() for host in attached)
    usual = Counter(cables[node] for node in nodes if node in cables).most_common(1)
    trays = {host for host in hosts if usual and 2 * cables[host] > usual[0][0] > 1} if not chosen else set()
    found = []
    if trays:
        message = f"{brief(trays)}: cabled like compute nodes, but no GPU source names them, so they are left out."
        found.append(warning(codes.IB_FABRIC_ONLY_HOSTS, f"{message} Check that nvidia-smi ran there.", trays))
    if others := hosts - trays:
        message = f"{brief(others)}: on the fabric but not among the nodes, so left out."
        found.append(note(codes.IB_FABRIC_ONLY_HOSTS, f"{message} List any that run jobs in --nodes.", others))
    return found
