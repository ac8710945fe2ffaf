"""Each host's path through the named switch groups."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from topolabel.model.cables import SwitchGroup
from topolabel.model.findings import Finding
from topolabel.topology.fabric import checks, naming, tiers
from topolabel.topology.fabric.graph import Graph
from topolabel.topology.fabric.rack_clues import RackClues
from topolabel.topology.fabric.tiers import Group


@dataclass(frozen=True, slots=True)
class Layout:
    paths: dict[str, tuple[str, ...]]
    groups: list[SwitchGroup]
    findings: list[Finding]
    tiers: dict[str, int]  # by switch, of every switch that is in a group


def lay_out(graph: Graph, nodes: set[str], gpu_nodes: Collection[str], domains: Mapping[str, str]) -> Layout:
    """Groups come from every host on the fabric, so choosing fewer nodes shortens paths but renames nothing."""
    tree = tiers.build(graph, RackClues(domains))
    names = _names(graph, tiers.all_groups(tree.leaves))
    leaves = [leaf for leaf in tree.leaves if not leaf.hosts.isdisjoint(nodes)]
    chains = _up_to_common_tier([_chain(leaf) for leaf in leaves])
    paths: dict[str, tuple[str, ...]] = {}
    for chain in chains:
        paths.update(dict.fromkeys(chain[0].hosts & nodes, tuple(names[group] for group in chain)))
    used = {group: names[group] for chain in chains for group in chain}
    groups = [
        SwitchGroup(name=name, tier=group.tier, members=tuple(sorted(graph.names[switch] for switch in group.switches)))
        for group, name in used.items()
    ]
    findings = checks.inspect(graph, tree, used, nodes, gpu_nodes)
    findings += checks.misplaced_hosts(graph, tree, names, nodes)
    return Layout(
        paths=paths,
        groups=sorted(groups, key=lambda group: (group.tier, group.name)),
        findings=findings,
        tiers={switch: group.tier for group in names for switch in group.switches},
    )


def _chain(leaf: Group) -> list[Group]:
    chain = [leaf]
    while chain[-1].parent:
        chain.append(chain[-1].parent)
    return chain


def _up_to_common_tier(chains: list[list[Group]]) -> list[list[Group]]:
    beneath = Counter(group for chain in chains for group in chain)
    return [
        chain[: 1 + next(tier for tier, group in enumerate(chain) if beneath[group] == beneath[chain[-1]])]
        for chain in chains
    ]


def _names(graph: Graph, groups: list[Group]) -> dict[Group, str]:
    idle_rails = _idle_rails(graph, groups)
    names: dict[Group, str] = {}
    taken: set[str] = set()
    # Where two groups would get one name, the order decides; GUIDs make it independent of the input's.
    for group in sorted(groups, key=lambda g: (g.tier, min(g.switches or g.hosts or [""]))):
        if group.upper_switch:
            name = f"{graph.names[group.upper_switch]}-hosts"
        elif group.switches:
            name = naming.group_name([graph.names[s] for s in group.switches] + idle_rails.get(group, []))
        else:
            name = naming.group_name([names[child] for child in groups if child.parent is group]) + "-fabric"
        while name in taken:
            name += "-b"
        taken.add(name)
        names[group] = name
    return names


def _idle_rails(graph: Graph, groups: list[Group]) -> dict[Group, list[str]]:
    """A leaf whose only named host lost its cable still names its group, if its name completes the set."""
    grouped = {switch for group in groups for switch in group.switches}
    idle = {name for switch, name in graph.names.items() if switch not in grouped and switch not in graph.hosts}
    if not idle:
        return {}
    leaf_of = {
        frozenset(graph.names[switch] for switch in group.switches): group for group in groups if group.tier == 0
    }
    shapes = {naming.name_shape(name) for name in idle}
    rails: dict[Group, list[str]] = {}
    for series in naming.siblings(n for n in graph.names.values() if naming.name_shape(n) in shapes).values():
        rest = frozenset(series - idle)
        if rest and len(rest) == len(series) - 1 and rest in leaf_of:
            leaf = leaf_of[rest]
            # Beside a lone leaf, the next number is as likely to be another rack's.
            if len(rest) > 1 or leaf.weight == 1:
                rails.setdefault(leaf, []).extend(series & idle)
    return rails
