"""Folds the switches of one tier into groups by what they serve.

"Children" are hosts for leaves, and groups of the tier below for every other switch. A switch joins
another only when they share a strict majority of each one's children. A missing cable cannot undo
that, and no switch has a majority in two separate sets, so none can bridge them.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

Weigh = Callable[[Collection[str]], int]
Choose = Callable[[str, Sequence[Collection[str]]], int | None]  # a child's group among several, by position
_MEMBER_SHARE = 0.75  # of its children that a switch must have in a group to be one of its switches


@dataclass(slots=True)
class SwitchSet:
    switches: list[str]
    children: frozenset[str]


@dataclass(slots=True)
class Folded:
    groups: list[SwitchSet]  # every child is in exactly one, unless it is undecided
    bridges: list[str]  # switches that cut across the groups
    undecided: list[str] = field(default_factory=list)  # children with as many cables in each of two groups


def fold(
    children_of: Mapping[str, Collection[str]],
    weigh: Weigh,
    ports_used: Callable[[str], int],
    choose: Choose | None = None,
) -> Folded:
    """`children_of` has one entry per cable. `ports_used` also counts cables whose far end has no name."""
    twins: dict[frozenset[str], list[str]] = {}
    for switch, children in children_of.items():
        twins.setdefault(frozenset(children), []).append(switch)
    sets = [SwitchSet(switches=switches, children=children) for children, switches in twins.items()]
    if sum(map(len, twins)) == len(frozenset[str]().union(*twins)):
        return Folded(groups=sets, bridges=[])
    # Together, two rails know more hosts than either, which can show that a third belongs with them.
    while len(joined := _join_majorities(sets, weigh)) < len(sets):
        sets = joined

    def has_nameless(switch: str) -> bool:
        return ports_used(switch) > len(children_of[switch])

    elected = _elect(sets, children_of, ports_used)
    homes = {child: numbers[0] for child, numbers in elected.items()}
    _adopt_half_named(sets, homes, has_nameless)
    settled = _settle_ties(sets, elected, homes, has_nameless, choose) if choose else {}
    homes = {child: home for child, home in (homes | settled).items() if home is not None}
    won: dict[int, list[str]] = {}
    for child, home in homes.items():
        won.setdefault(home, []).append(child)
    groups = {home: SwitchSet(switches=[], children=frozenset(children)) for home, children in won.items()}
    bridges: list[str] = []
    for children, switches in twins.items():
        clear = _clear_home(children.difference(settled) or children.intersection(homes), homes, groups, weigh)
        if clear is None:
            bridges += switches
        else:
            groups[clear].switches += switches
    for home, group in groups.items():
        group.switches = group.switches or sets[home].switches
    members = set(chain.from_iterable(group.switches for group in groups.values()))
    return Folded(
        groups=list(groups.values()),
        bridges=[switch for switch in bridges if switch not in members],
        undecided=[child for child in settled if child not in homes],
    )


def _settle_ties(
    sets: list[SwitchSet],
    elected: dict[str, list[int]],
    homes: dict[str, int],
    has_nameless: Callable[[str], bool],
    choose: Choose,
) -> dict[str, int | None]:
    """For the children that are torn between real groups, each of which has most of its children to itself."""
    tied = {child: numbers for child, numbers in elected.items() if len(numbers) > 1}
    own = {
        number: [child for child in sets[number].children if child not in tied and homes[child] == number]
        for number in set(chain.from_iterable(tied.values()))
    }
    settled: dict[str, int | None] = {}
    for child, numbers in tied.items():
        rivals = [number for number in numbers if 2 * len(own[number]) >= len(sets[number].children)]
        if len(rivals) < 2:
            continue
        if (chosen := choose(child, [own[number] for number in rivals])) is not None:
            settled[child] = rivals[chosen]
        # Two rails that each name only a few of one rack's hosts look like two groups.
        elif not all(any(map(has_nameless, sets[number].switches)) for number in rivals):
            settled[child] = None
    return settled


def _clear_home(
    children: frozenset[str], homes: dict[str, int], groups: dict[int, SwitchSet], weigh: Weigh
) -> int | None:
    needed = _MEMBER_SHARE * weigh(children)
    for home in set(map(homes.__getitem__, children)):
        if weigh(children & groups[home].children) > needed:
            return home
    return None


def _join_majorities(sets: list[SwitchSet], weigh: Weigh) -> list[SwitchSet]:
    serving = _index(sets)
    weights = [weigh(switch_set.children) for switch_set in sets]
    unvisited = set(range(len(sets)))
    joined = []
    while unvisited:
        family = [unvisited.pop()]
        for one in family:  # grows as it is walked
            children = sets[one].children
            for other in unvisited.intersection(chain.from_iterable(map(serving.__getitem__, children))):
                if 2 * weigh(children & sets[other].children) > max(weights[one], weights[other]):
                    unvisited.remove(other)
                    family.append(other)
        joined.append(
            SwitchSet(
                switches=[switch for one in family for switch in sets[one].switches],
                children=frozenset[str]().union(*(sets[one].children for one in family)),
            )
        )
    return joined


def _index(sets: list[SwitchSet]) -> dict[str, list[int]]:
    serving: dict[str, list[int]] = {}
    for number, switch_set in enumerate(sets):
        for child in switch_set.children:
            serving.setdefault(child, []).append(number)
    return serving


def _elect(
    sets: list[SwitchSet], children_of: Mapping[str, Collection[str]], ports_used: Callable[[str], int]
) -> dict[str, list[int]]:
    """For each child, the sets that have most of its cables, the widest first. A bridge loses a tie."""
    serving = _index(sets)
    standing: dict[int, tuple[Counter[str], tuple[bool, int, str]]] = {}

    def rank(child: str, number: int) -> tuple[int, bool, int, str]:
        if number not in standing:
            switch_set = sets[number]
            cables = Counter(chain.from_iterable(children_of[switch] for switch in switch_set.switches))
            others = {other for member in switch_set.children for other in serving[member]} - {number}
            bridge = _is_bridge(switch_set, [sets[other] for other in others], ports_used)
            standing[number] = cables, (bridge, -len(switch_set.children), min(switch_set.switches))
        cables, tie_break = standing[number]
        return -cables[child], *tie_break

    def best(child: str, numbers: list[int]) -> list[int]:
        ranked = sorted((rank(child, number), number) for number in numbers)
        return [number for own, number in ranked if own[:2] == ranked[0][0][:2]]

    return {child: numbers if len(numbers) == 1 else best(child, numbers) for child, numbers in serving.items()}


def _adopt_half_named(sets: list[SwitchSet], homes: dict[str, int], has_nameless: Callable[[str], bool]) -> None:
    """A rail with many nameless adapters joins no majority, yet may be the only one to name a few hosts."""
    suspects = [number for number, switch_set in enumerate(sets) if any(map(has_nameless, switch_set.switches))]
    for number in sorted(suspects, key=lambda n: (len(sets[n].children), min(sets[n].switches))):
        children = sets[number].children
        elsewhere = Counter(homes[child] for child in children if homes[child] != number)
        if len(elsewhere) == 1 and elsewhere.total() > 1 and 3 * elsewhere.total() > len(children):
            homes.update({child: next(iter(elsewhere)) for child in children})


def _is_bridge(switch_set: SwitchSet, others: list[SwitchSet], ports_used: Callable[[str], int]) -> bool:
    """Whether it spans two real, smaller switches, as opposed to rails that have lost a cable or a name."""
    ports = max(map(ports_used, switch_set.switches))
    inside = [
        other.children
        for other in others
        if len(other.children & switch_set.children) > 1
        and max(map(ports_used, other.switches)) <= _MEMBER_SHARE * ports
    ]
    return any(one.isdisjoint(other) for one in inside for other in inside)
