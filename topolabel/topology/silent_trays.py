"""Trays that no source reads, but that something shows to belong to a rack. It is for showing them, and no more."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model import finding_codes as codes
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.topology.racks import Racks

_NUMBER = re.compile(r"([0-9]+)")


def with_silent_trays(snapshot: Snapshot) -> Snapshot:
    """Each has the reason why it is believed to exist."""
    snapshot = _with(snapshot, _on_the_fabric(snapshot))
    return _with(snapshot, _by_numbering(snapshot))


def _with(snapshot: Snapshot, more: Iterable[Node]) -> Snapshot:
    if not (added := {node.name: node for node in more}):
        return snapshot
    nodes = added | {node.name: node for node in snapshot.nodes}
    return replace(snapshot, nodes=tuple(nodes[name] for name in hostlist.ordered(nodes)))


def _on_the_fabric(snapshot: Snapshot) -> Iterator[Node]:
    found = (each for each in snapshot.findings if each.code == codes.IB_FABRIC_ONLY_HOSTS.name)
    if not (names := {name for each in found if each.severity == "warning" for name in each.nodes}):
        return
    group_of = {switch: group.name for group in snapshot.switch_groups for switch in group.members}
    paths = {node.switches[0]: node.switches for node in snapshot.nodes if node.switches}
    leaves = {cable.node: group_of.get(cable.switch or "", "") for cable in snapshot.cables if cable.node in names}
    for name in names:
        reason = "it is on the fabric, but no source reads its GPUs"
        yield Node(name, reason=reason, switches=paths.get(leaves.get(name, ""), ()))


def _by_numbering(snapshot: Snapshot) -> Iterator[Node]:
    """Where a rack has fewer trays than most, and its names leave just so many numbers out."""
    racks = Racks.of(snapshot)
    trays = (node for node in snapshot.nodes if not node.is_cpu_only)
    by_domain = grouped(trays, lambda node: racks.likely_domain(node.name))
    by_domain.pop(None, None)
    sizes = Counter(map(len, by_domain.values()))
    usual_size = max(sizes, key=lambda size: (sizes[size], size), default=0)
    short = {domain: own for domain, own in by_domain.items() if usual_size / 2 < len(own) < usual_size}
    full = next((own for own in by_domain.values() if len(own) == usual_size), ())
    for domain, own in short.items():
        if len(names := _left_out(own, full)) == usual_size - len(own):
            reason = "no source names it, but its rack's numbering has a place for it"
            yield from (Node(name, reason=reason, domain=domain, switches=own[0].switches) for name in names)


def _left_out(trays: Sequence[Node], of_a_full_rack: Sequence[Node]) -> list[str]:
    before, numbers, after = _numbering(trays)
    usual = _numbering(of_a_full_rack)[1]
    if numbers and not numbers < usual:  # the nodes are numbered straight through the racks
        first, last = min(numbers, key=int), max(numbers, key=int)
        is_one_racks = int(last) - int(first) < len(of_a_full_rack)
        usual = {str(number).zfill(len(first)) for number in range(int(first), int(last))} if is_one_racks else set()
    return [f"{before}{number}{after}" for number in usual - numbers] if numbers else []


def _numbering(trays: Sequence[Node]) -> tuple[str, set[str], str]:
    """The one number in which the names differ, between what stands before and after it."""
    parts = [_NUMBER.split(node.name) for node in trays]
    columns = list(map(set, zip(*parts, strict=True))) if len(set(map(len, parts))) == 1 else []
    varying = [position for position, column in enumerate(columns) if len(column) > 1]
    if len(varying) != 1 or not all(part.isdecimal() and len(part) < 10 for part in columns[varying[0]]):
        return "", set(), ""
    return "".join(parts[0][: varying[0]]), columns[varying[0]], "".join(parts[0][varying[0] + 1 :])
