"""Volcano's HyperNodes."""

import re
from itertools import zip_longest

from topolabel.base.digest import digest
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import natural_key
from topolabel.generators import objects
from topolabel.generators.contract import Generated, GeneratorRequest
from topolabel.generators.levels import Levels, parents
from topolabel.generators.objects import ObjectKind, own_labels
from topolabel.model.kube_node import KubeObject
from topolabel.model.snapshot import Snapshot

OPTIONS = (objects.NAME_OPTION,)
_HYPERNODE = ObjectKind(
    api_version="topology.volcano.sh/v1alpha1", kind="HyperNode", plural="hypernodes", is_one_of_many=True
)
KINDS = (_HYPERNODE,)


def generate(snapshot: Snapshot, request: GeneratorRequest) -> Generated:
    return objects.as_yaml(build, snapshot, request)


def build(levels: Levels, name: str) -> list[KubeObject]:
    """A group goes under the switch that most of its nodes are under, so an odd node stays with its partition."""
    hypernodes = []
    # What goes into the tier being built, and its group there: the nodes at first, then the HyperNodes one tier down.
    group_of = {_dns_name(node.lower()): value for node, value in levels.levels[0].values.items()}
    for tier, (level, wider) in enumerate(zip_longest(levels.levels, levels.levels[1:]), 1):
        members = grouped(sorted(group_of), group_of.__getitem__)
        names = {value: _dns_name(f"{name}-{level.name}-{value}") for value in members}
        kind = "Node" if tier == 1 else "HyperNode"
        for value in sorted(members, key=lambda value: natural_key(names[value])):
            listed = [{"type": kind, "selector": {"exactMatch": {"name": member}}} for member in members[value]]
            spec = {"tier": tier, "tierName": level.name, "members": listed}
            hypernodes.append(_HYPERNODE.of(names[value], own_labels(name), spec))
        above = parents(level.values, wider.values) if wider else {}
        group_of = {names[value]: above[value] for value in members if value in above}
    return hypernodes


def _dns_name(text: str) -> str:
    """The text itself if it is one; else a readable part and a hash, so that S-a and s_a stay apart."""
    if len(text) <= 253 and all(re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", part) for part in text.split(".")):
        return text
    readable = re.sub(r"[^a-z0-9]+", "-", text.lower())[:200].strip("-")
    return f"{readable}-{digest(text, 10)}".lstrip("-")
