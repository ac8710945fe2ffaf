"""Climbs from the hosts to the top of each fabric, one tier of switch groups at a time."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

from topolabel.topology.fabric import few_cables, overlap
from topolabel.topology.fabric.graph import Graph
from topolabel.topology.fabric.naming import name_shape
from topolabel.topology.fabric.rack_clues import RackClues

_SMALL = 4  # "far fewer hosts" means a quarter or less


@dataclass(slots=True, eq=False)
class Group:
    tier: int
    switches: list[str]  # empty for a root that only joins directly cabled groups
    weight: int  # hosts beneath
    hosts: frozenset[str] = frozenset()
    parent: "Group | None" = None
    upper_switch: str | None = None  # set where the hosts hang straight off a spine or a core


@dataclass(slots=True)
class Tree:
    leaves: list[Group]
    bridges: list[str] = field(default_factory=list)  # leaves that group the same hosts another way
    undecided: list[str] = field(default_factory=list)  # hosts that are torn between two groups
    unconfirmed: list[str] = field(default_factory=list)  # hosts whose last rail is all that tells their group
    # Hosts that are wholly cabled to another rack's group, each with that group and its own rack's.
    strays: list[tuple[str, Group, Group]] = field(default_factory=list)


def build(graph: Graph, clues: RackClues) -> Tree:
    carrying = {switch: len(hosts) for switch, hosts in graph.hosts.items()}
    upper = _outweighed(graph, carrying)
    tree = _build(graph, upper, clues)
    if cores := _cores_with_hosts(graph, tree):
        tree = _build(graph, upper | cores, clues)
    return tree


def _build(graph: Graph, upper: set[str], clues: RackClues) -> Tree:
    leaf_hosts = {switch: hosts for switch, hosts in graph.hosts.items() if switch not in upper}
    folded = overlap.fold(leaf_hosts, len, lambda s: len(graph.hosts[s]) + len(graph.nameless.get(s, ())), clues.choose)
    leaves = [
        Group(tier=0, switches=group.switches, weight=len(group.children), hosts=group.children)
        for group in folded.groups
    ]
    misplaced = _send_home(graph, leaves, clues)
    unconfirmed = _drop_the_unconfirmed(graph, leaves, clues) if len(leaves) > 1 else []
    homed = set(chain.from_iterable(leaf.hosts for leaf in leaves)) if upper else set()
    for switch in sorted(upper):
        if strays := frozenset(graph.hosts[switch]) - homed - {*folded.undecided, *unconfirmed}:
            leaves.append(Group(tier=0, switches=[], weight=len(strays), hosts=strays, upper_switch=switch))
            homed |= strays
    placed = set(leaf_hosts)
    tops = leaves
    tier = 1
    while len(tops) > 1 and (candidates := _candidates(graph, tops, placed, tier)):
        placed.update(candidates)
        tops = _add_tier(tops, candidates, tier)
        tier += 1
    if len(tops) > 1:
        _join_connected(graph, tops, leaves)
    return Tree(
        leaves=leaves, bridges=folded.bridges, undecided=folded.undecided, unconfirmed=unconfirmed, strays=misplaced
    )


def _send_home(graph: Graph, leaves: list[Group], clues: RackClues) -> list[tuple[str, Group, Group]]:
    """The few rails that a host has left may be miswired, so its rack counts for more. Gives the strays that stay."""
    staying = []
    for strays in list(clues.strays([leaf.hosts for leaf in leaves])):
        here, home = leaves[strays.here], leaves[strays.home]
        rails = max(sum(host in graph.hosts[switch] for switch in here.switches) for host in strays.hosts)
        if 2 * rails <= len(here.switches):
            here.hosts, home.hosts = here.hosts.difference(strays.hosts), home.hosts.union(strays.hosts)
            here.weight, home.weight = len(here.hosts), len(home.hosts)
        elif len(strays.hosts) == 1:  # several may be there by design
            staying.append((strays.hosts[0], here, home))
    return staying


def _drop_the_unconfirmed(graph: Graph, leaves: list[Group], clues: RackClues) -> list[str]:
    dropped = []
    for position, leaf in enumerate(leaves):
        if last := few_cables.on_their_last_rail(graph, leaf.switches, leaf.hosts):
            others = [each.hosts - last if each is leaf else each.hosts for each in leaves]
            unconfirmed = [host for host in last if clues.home_of(host, others) != position]
            leaf.hosts = leaf.hosts.difference(unconfirmed)
            leaf.weight = len(leaf.hosts)
            dropped += unconfirmed
    return dropped


def _outweighed(graph: Graph, weights: dict[str, int]) -> set[str]:
    """Of switches that all look like one tier, those that belong higher up.

    Switches of one tier are not cabled to each other. Where they seem to be, the one that carries
    little beside its neighbours is a spine with a management host, or a core with a management leaf.
    """
    seeming = set(weights)
    neighbours = {
        switch: near
        for switch in weights
        if not seeming.isdisjoint(graph.peers[switch])
        if (near := seeming.intersection(graph.peers[switch]) - {switch})
    }
    around = {switch: sum(weights[other] for other in near) for switch, near in neighbours.items()}
    higher: set[str] = set()
    settled: set[str] = set()
    for switch in sorted(neighbours, key=lambda s: (around[s] / weights[s], s)):
        below = neighbours[switch] & settled
        beneath = sum(weights[other] for other in below)
        if beneath >= _SMALL * weights[switch] or (len(below) > 1 and beneath > weights[switch]):
            higher.add(switch)
        else:
            settled.add(switch)
    return higher


def _uplinks(graph: Graph, group: Group) -> Iterable[str]:
    if group.upper_switch:
        return [group.upper_switch]
    return chain.from_iterable(map(graph.peers.__getitem__, group.switches))


def _candidates(graph: Graph, tops: list[Group], placed: set[str], tier: int) -> dict[str, list[str]]:
    """The switches of the next tier, each with the groups it reaches (by position in `tops`)."""
    reach: dict[str, list[str]] = {}
    weights: dict[str, int] = {}
    twins: dict[frozenset[str], list[int]] = {}
    for position, group in enumerate(tops):
        if not group.upper_switch:
            twins.setdefault(frozenset(_uplinks(graph, group)), []).append(position)
    for uplinks, positions in twins.items():
        children = list(map(str, positions))
        weight = sum(tops[position].weight for position in positions)
        for switch in uplinks - placed:
            reach.setdefault(switch, []).extend(children)
            weights[switch] = weights.get(switch, 0) + weight
    left_out = _outweighed(graph, weights)
    if tier > 1:
        left_out |= {s for s, children in reach.items() if len(children) == 1 and _is_idle(graph, s, placed)}
    candidates = {switch: children for switch, children in reach.items() if switch not in left_out}
    for position, group in enumerate(tops):
        if group.upper_switch and group.upper_switch in candidates:
            candidates[group.upper_switch].append(str(position))
    return candidates


def _is_idle(graph: Graph, switch: str, placed: set[str]) -> bool:
    """Whether it is cabled like a switch of a lower tier: the leaf of a rack that is off is no core."""
    if switch in graph.hosts:
        return False
    peers = set(graph.peers[switch])
    for twin in placed.intersection(chain.from_iterable(graph.peers[peer] for peer in peers)):
        if 2 * len(peers.intersection(graph.peers[twin])) > max(len(peers), len(set(graph.peers[twin]))):
            # One shared neighbour is what a core with a dead cable has too; then the names decide.
            return len(peers) > 1 or name_shape(graph.names[switch]) == name_shape(graph.names[twin])
    return False


def _add_tier(tops: list[Group], candidates: dict[str, list[str]], tier: int) -> list[Group]:
    weights = {str(position): group.weight for position, group in enumerate(tops)}

    def weigh(children: Collection[str]) -> int:
        return sum(map(weights.__getitem__, children))

    new = []
    for cluster in overlap.fold(candidates, weigh, lambda switch: len(candidates[switch])).groups:
        children = [tops[int(child)] for child in cluster.children]
        weight = weigh(cluster.children)
        main = max(children, key=lambda child: child.weight)
        rest = [child for child in children if child is not main]
        if rest and all(child.tier < main.tier for child in rest) and _SMALL * (weight - main.weight) <= weight:
            # Management switches that hang off the top of the fabric are no tier above it.
            main.weight = weight
            parent, children = main, rest
        else:
            parent = Group(tier=tier, switches=cluster.switches, weight=weight)
            new.append(parent)
        for child in children:
            child.parent = parent
    return new + [group for group in tops if group.parent is None]


def _cores_with_hosts(graph: Graph, tree: Tree) -> set[str]:
    """A core with a management host passes for a tiny leaf until it is seen to reach several pods."""
    largest = max((leaf.weight for leaf in tree.leaves), default=0)
    small = [leaf for leaf in tree.leaves if _SMALL * leaf.weight <= largest and leaf.switches]
    if not small:
        return set()
    pods = {leaf.parent for leaf in tree.leaves if leaf.parent and leaf.parent.tier == 1}
    pod_of = {switch: pod for pod in pods for switch in pod.switches}
    cores = set()
    for switch in chain.from_iterable(leaf.switches for leaf in small):
        reached = Counter(pod_of[peer] for peer in graph.peers[switch] if peer in pod_of)
        if len(reached) > 1 and 3 * max(reached.values()) <= 2 * reached.total():
            cores.add(switch)
    return cores


def _join_connected(graph: Graph, tops: list[Group], leaves: list[Group]) -> None:
    """Gives one root to groups that can reach each other although no switch stands above them all."""
    island_of = _islands(graph)
    fabrics: dict[str, list[Group]] = {}
    for group in tops:
        fabrics.setdefault(min(island_of[s] for s in group.switches or [group.upper_switch or ""]), []).append(group)
    for groups in fabrics.values():
        if len(groups) == 1:
            continue
        tier = max(group.tier for group in groups)
        switches = list(chain.from_iterable(group.switches for group in groups if group.tier == tier))
        cabled_together = not set(switches).isdisjoint(chain.from_iterable(graph.peers[s] for s in switches))
        weight = sum(group.weight for group in groups)
        if tier == 0 or cabled_together:
            root, replaced = Group(tier=tier + 1, switches=[], weight=weight), set()
        else:  # spines whose leaves only partly overlap are still one tier
            root, replaced = (
                Group(tier=tier, switches=switches, weight=weight),
                {group for group in groups if group.tier == tier},
            )
        for group in all_groups(leaves):
            if group.parent in replaced or (group in groups and group not in replaced):
                group.parent = root


def _islands(graph: Graph) -> dict[str, str]:
    island_of: dict[str, str] = {}
    for start in sorted(graph.peers):
        edge = set() if start in island_of else {start}
        while edge:
            island_of.update(dict.fromkeys(edge, start))
            edge = set(chain.from_iterable(map(graph.peers.__getitem__, edge))).difference(island_of)
    return island_of


def all_groups(leaves: list[Group]) -> list[Group]:
    """The leaves and all above them, lowest tier first."""
    found = dict.fromkeys(leaves)
    for leaf in leaves:
        group = leaf.parent
        while group and group not in found:
            found[group] = None
            group = group.parent
    return sorted(found, key=lambda group: group.tier)
