"""Holds a controller's partitions against the other sources' by their members.

That a controller's number is the CliqueId, and its domain the ClusterUUID, is not confirmed. So a controller's
partition takes the id that its members' GPUs give, and a label never changes because a controller was added.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.nodes import Node, State
from topolabel.model.readings import Trust
from topolabel.topology.merge.claims import Claim


def align(claims: dict[str, list[Claim]]) -> list[Finding]:
    """Changes the claims, which are by node and most trusted first. Returns where the GPUs say otherwise."""
    controlled = {
        name: node for name, own in claims.items() for source, node in own if source.trust is Trust.CONTROLLER
    }
    if not controlled:
        return []
    others = {name: claim for name in controlled if (claim := _best_other(claims[name]))}
    pairs = [(controlled[name], other) for name, (_, other) in others.items()]
    domains = _matched((ours.domain, theirs.domain) for ours, theirs in pairs)
    renamed = {name: _in_domain(node, domains.get(node.domain or "")) for name, node in controlled.items()}
    partitions = _matched((renamed[name].partition, other.partition) for name, (_, other) in others.items())
    taken = set(partitions.values())
    controlled = {name: _in_partition(node, partitions, taken) for name, node in renamed.items()}
    for name, ours in controlled.items():
        claims[name] = [
            (source, ours if source.trust is Trust.CONTROLLER else _with_its_name(node, ours))
            for source, node in claims[name]
        ]
    by_gpus = {name: node for name, (source, node) in others.items() if source.trust is Trust.GPU}
    return list(_disagreements(controlled, by_gpus))


def _best_other(claims: list[Claim]) -> Claim | None:
    others = [claim for claim in claims if claim[0].trust is not Trust.CONTROLLER and claim[1].domain]
    return next((claim for claim in others if claim[1].partition), others[0] if others else None)


def _matched(pairs: Iterable[tuple[str | None, str | None]]) -> dict[str, str]:
    """One to one: equal ids first, and then those of which each holds most of the other's nodes."""
    shared = Counter((ours, theirs) for ours, theirs in pairs if ours and theirs)
    of_ours, of_theirs = Counter[str](), Counter[str]()
    for (ours, theirs), count in shared.items():
        of_ours[ours] += count
        of_theirs[theirs] += count
    matches = {ours: theirs for ours, theirs in shared if ours == theirs}
    return matches | {
        ours: theirs
        for (ours, theirs), count in shared.items()
        if 2 * count > max(of_ours[ours], of_theirs[theirs]) and ours not in matches and theirs not in matches
    }


def _in_domain(node: Node, domain: str | None) -> Node:
    if domain in (None, node.domain):
        return node

    def moved(partition: str | None) -> str | None:
        return partition and f"{domain}.{partition.rpartition('.')[2]}"

    return node._replace(domain=domain, partition=moved(node.partition), last_partition=moved(node.last_partition))


def _in_partition(node: Node, partitions: Mapping[str, str], taken: set[str]) -> Node:
    if node.partition in taken and node.partition not in partitions:
        reason = "its NVLink controller's number for its partition is the clique of other trays"
        return node._replace(state=State.UNKNOWN, reason=reason, partition=None)
    return node._replace(
        partition=partitions.get(node.partition or "", node.partition),
        last_partition=partitions.get(node.last_partition or "", node.last_partition),
    )


def _with_its_name(node: Node, ours: Node) -> Node:
    """A node that is in no partition just now still has its place in the controller's."""
    agrees = node.partition in (None, ours.partition or ours.last_partition)
    return node._replace(partition_name=ours.partition_name if agrees else None)


def _disagreements(controlled: Mapping[str, Node], by_gpus: Mapping[str, Node]) -> Iterator[Finding]:
    def sides(name: str) -> tuple[str, str | None]:
        ours = controlled[name]
        named = f" ({ours.partition_name})" if ours.partition_name else ""
        said = f"its NVLink controller has it in {ours.partition}{named}" if ours.partition else ours.reason
        return said or "", by_gpus[name].partition

    differing = (
        name
        for name, node in by_gpus.items()
        if node.partition not in (None, controlled[name].partition) and not controlled[name].unread
    )
    for (said, theirs), names in grouped(differing, sides).items():
        message = f"{brief(names)}: {said}, but its GPUs are in {theirs}."
        yield warning(codes.CONTROLLER_DISAGREES, f"{message} {codes.CONTROLLER_DISAGREES.remedy}", names)
