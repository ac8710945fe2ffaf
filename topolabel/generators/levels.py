"""The label levels that Kueue, KAI and Volcano can use. They must nest, and exist on all but a few nodes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from topolabel.base.errors import InputError
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.generators.labels.key_scheme import KeyScheme
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.findings import Finding, warning
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import UNDECIDED_STATES, State
from topolabel.topology.slurm.model import FEW_TRAYS

_MAX_LEVELS = 15  # Kueue takes 16, and the host name is one of them


class Level(NamedTuple):
    key: str  # of the label
    name: str  # for people
    values: dict[str, str]  # by node; a few may have none


@dataclass(frozen=True, slots=True)
class Levels:
    levels: list[Level]  # nearest first
    node_labels: dict[str, str]  # what the nodes have in common
    findings: list[Finding]

    def narrowed(self, selector: Mapping[str, str]) -> "Levels":
        return replace(self, node_labels=self.node_labels | dict(selector))

    def widest_first(self) -> list[dict[str, str]]:
        nearest_first = [keys.HOSTNAME] + [level.key for level in self.levels[:_MAX_LEVELS]]
        return [{"nodeLabel": key} for key in reversed(nearest_first)]


def of(labelled: Sequence[KubeNode], scheme: KeyScheme, in_use: Collection[str] = ()) -> Levels:
    """If any node has an accelerator, only such nodes count. Otherwise one waiting tray would cost all that level.

    A level that is `in_use` stays while it fits most nodes, since jobs may ask for it.
    """
    accelerator_key = scheme.accelerator_keys[0]
    if any(scheme.domain_source in node.labels for node in labelled):
        accelerator_key = scheme.domain_source or accelerator_key
    accelerators = _values(labelled, accelerator_key)
    levels = [Level(key=accelerator_key, name="nvlink", values=accelerators)] if accelerators else []
    lowest_key = accelerator_key if accelerators else scheme.tier_keys(0)[0]
    nodes = [node for node in labelled if lowest_key in node.labels]
    if not nodes:
        raise InputError("no node has a partition or a switch, so there is no level above the host name")
    findings = []
    if left_out := [node.name for node in labelled if lowest_key not in node.labels]:
        findings.append(_outside(left_out, lowest_key))
    scanned = _values(nodes, scheme.tier_keys(0)[0]).keys()
    outside: set[str] = set()
    for tier in range(_MAX_LEVELS):
        key = next(iter(scheme.tier_keys(tier)), "")
        if not (values := _values(nodes, key)):
            break
        level = Level(key=key, name=keys.tier_key(tier).rpartition("/")[2], values=values)
        lacking = [node.name for node in nodes if node.name not in values]
        strays = _strays(levels[-1].values, values) if levels else []
        are_many = _are_half if key in in_use else _are_many
        if 2 * len(lacking) > len(nodes) or are_many(scanned - values.keys(), len(scanned)):
            message = f"The level {key} is dropped, because {brief(lacking)} lack it. --nodes can leave them out."
            findings.append(warning(codes.LEVEL_DROPPED, message, lacking))
        elif are_many(strays, len(values)):
            message = f"The level {key} is dropped: it would cut {brief(strays)} from their {levels[-1].key} group."
            findings.append(warning(codes.LEVEL_DROPPED, message, strays))
        else:
            if strays:
                message = f"{brief(strays)}: under another {key} than the rest of their {levels[-1].key} group."
                findings.append(warning(codes.APART_FROM_GROUP, f"{message} {codes.APART_FROM_GROUP.remedy}", strays))
            if newly_outside := set(lacking) - outside:
                findings.append(_outside(newly_outside, key))
            outside |= newly_outside
            levels.append(level)
    return Levels(levels=levels, node_labels=_common_labels(nodes), findings=findings)


def parents(nearer: Mapping[str, str], wider: Mapping[str, str]) -> dict[str, str]:
    """Each nearer group's wider one: that of most of its nodes."""
    members = grouped(sorted(nearer.keys() & wider.keys()), nearer.__getitem__)
    return {group: Counter(wider[node] for node in nodes).most_common(1)[0][0] for group, nodes in members.items()}


def _values(nodes: Sequence[KubeNode], key: str) -> dict[str, str]:
    return {node.name: node.labels[key] for node in nodes if node.labels.get(key)}


def _outside(names: Collection[str], key: str) -> Finding:
    return warning(
        codes.OUTSIDE_TOPOLOGY, f"{brief(names)}: outside this topology, since they have no {key} label.", names
    )


def _are_half(odd: Collection[str], total: int) -> bool:
    return bool(odd) and 2 * len(odd) >= total


def _are_many(odd: Collection[str], total: int) -> bool:
    return _are_half(odd, total) or len(odd) > max(FEW_TRAYS, total // 10)


def _strays(nearer: Mapping[str, str], wider: Mapping[str, str]) -> list[str]:
    parent = parents(nearer, wider)
    return [node for node, group in nearer.items() if node in wider and wider[node] != parent[group]]


def _common_labels(nodes: Sequence[KubeNode]) -> dict[str, str]:
    """A node that is silent for a while, or a few that are grouped otherwise, do not change them."""
    ((scope, _),) = Counter(node.labels.get(keys.SCOPE) for node in nodes).most_common(1)
    if scope and not _are_many([node.name for node in nodes if node.labels.get(keys.SCOPE) != scope], len(nodes)):
        return {keys.SCOPE: scope}
    if {node.labels.get(keys.STATE) for node in nodes} - UNDECIDED_STATES == {State.NO_NVLINK}:
        return {keys.STATE: State.NO_NVLINK.value}
    return {"kubernetes.io/os": "linux"}
