"""Which nodes a burn-in tests."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from topolabel.base import hostlist, hostnames
from topolabel.base.grouping import grouped
from topolabel.burn_in.layout import ClusterLayout
from topolabel.model.burn_in import BurnInFault, Doubt, NodeResult, Plane, Result, Subject
from topolabel.model.nodes import Node, State
from topolabel.operations.burn_in.launchers.contract import Survey

_RACKS_THAT_TELL_UPLINKS_APART = 3


@dataclass(frozen=True, slots=True)
class Candidates:
    subjects: Sequence[Subject]
    left_out: Mapping[str, str]  # with why, as words that follow "it is"


def candidates(survey: Survey, test_size: int) -> Candidates:
    nodes = {node.name: node for node in survey.nodes if not node.is_cpu_only}
    gpus_were_read = not all(node.unread for node in nodes.values())
    partitions = Counter(node.partition for node in nodes.values())
    racks = Counter(map(_rack, nodes.values()))
    subjects, left_out = [], {}
    for node in map(nodes.__getitem__, hostlist.ordered(nodes)):
        if why := _why_unfit(node, gpus_were_read) or survey.unavailable.get(node.name):
            left_out[node.name] = why
            continue
        subject = Subject(
            name=node.name,
            partition=node.partition if partitions[node.partition] >= test_size else None,
            domain=node.domain or node.partition,
            switches=node.switches,
            product=node.product,
            gpus=len(node.gpus) or None,
            has_rack_mates=racks[_rack(node)] > 1,
        )
        subjects.append(subject)
    return Candidates(subjects=subjects, left_out=left_out)


def _rack(node: Node) -> object:
    return node.domain or node.partition or node.switches[:1]


def _why_unfit(node: Node, gpus_were_read: bool) -> str | None:
    if node.unread:
        return "in no source that tells of GPUs" if gpus_were_read else None
    if node.state in (State.OK, State.NO_NVLINK):
        return None
    return f"{node.state} ({node.reason})" if node.reason else str(node.state)


def with_doubts(subjects: Sequence[Subject], open_faults: Sequence[BurnInFault]) -> list[Subject]:
    """One run may give a host's full name and another its short one."""
    earlier = hostnames.Spellings(rank=1, names={name for each in open_faults for name in each.nodes}, distinct=False)
    aliases = hostnames.match([hostnames.Spellings(rank=0, names=[each.name for each in subjects]), earlier]).aliases
    doubts: dict[str, tuple[Doubt, ...]] = {}
    for fault in open_faults:
        was_slow = fault.reason == "ThresholdViolation"
        doubt = Doubt(plane=fault.plane, was_slow=was_slow, is_its_own=bool(fault.node), shown_by=fault.shown_by)
        for name in (aliases.get(each, each) for each in fault.nodes):
            doubts[name] = (*doubts.get(name, ()), doubt)
    return [each._replace(doubts=doubts.get(each.name, ())) for each in subjects]


class Cycle(NamedTuple):
    now: float
    older_than: float
    retry_after: float  # so that a timer does not spend good nodes on a bad one every hour

    def is_due(self, subject: Subject, latest: NodeResult | None, is_held: bool) -> bool:
        if not latest:
            return True
        lacks_a_plane = subject.partition and Plane.NVLINK not in latest.planes
        is_in_doubt = is_held or lacks_a_plane or latest.result is not Result.PASS
        return self.now - latest.time >= (min(self.retry_after, self.older_than) if is_in_doubt else self.older_than)


def with_partners(due: set[str], everyone: ClusterLayout, last_tested: Mapping[str, float]) -> list[Subject]:
    """The nodes that are due, and the fewest others that give them good partners and a yardstick."""
    size, subjects = everyone.shape.size, everyone.subjects
    chosen = set(due)
    for circle in everyone.circles[Plane.NETWORK]:
        longest_untested_first = sorted(circle, key=lambda name: last_tested.get(name, 0))
        homes = everyone.homes[Plane.NETWORK]
        groups = list(grouped(longest_untested_first, lambda name: subjects[name].partition or homes[name]).values())  # noqa: B023 (used at once)
        for group in groups:
            if count := len(due.intersection(group)):
                wanted = max(size, 2 * size - count)
                chosen.update([name for name in group if name not in due][: wanted + -(count + wanted) % size])
        if not due.isdisjoint(circle):
            chosen.update(
                _from_other_racks(groups, {everyone.side(name) for name in due.intersection(circle)}, everyone)
            )
    return [subject for name, subject in subjects.items() if name in chosen]


def _from_other_racks(
    groups: Sequence[Sequence[str]], sides: set[tuple[str, ...]], everyone: ClusterLayout
) -> Iterator[str]:
    size = everyone.shape.size
    enough = max(_RACKS_THAT_TELL_UPLINKS_APART, len(sides) + 2 * (len(sides) > 1))
    for group in groups:
        if len(sides) < enough and len(group) >= size and everyone.side(group[0]) not in sides:
            sides.add(everyone.side(group[0]))
            yield from group[:size]
