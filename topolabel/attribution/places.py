"""Who can hurt whom, as it was before the fault."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from topolabel.model.nodes import Node, State
from topolabel.model.snapshot import Snapshot
from topolabel.topology.links.matching import host_key


class Place(NamedTuple):
    domain: str | None = None
    partition: str | None = None
    leaf: str | None = None
    known: bool = False  # False where nothing says whether it has multi-node NVLink


NOWHERE = Place()


class Places:
    def __init__(self, snapshot: Snapshot | None) -> None:
        self.snapshot = snapshot
        self.nodes = {node.name: node for node in snapshot.nodes} if snapshot else {}
        self.places = {name: _place(node) for name, node in self.nodes.items()}
        self.by_address = {node.address: name for name, node in self.nodes.items() if node.address}
        self.members: dict[str, list[str]] = {}
        for name, place in self.places.items():
            if place.domain:
                self.members.setdefault(place.domain, []).append(name)

    def gpus_per_node(self, nodes: Collection[str]) -> int | None:
        """What most of them have; one that has lost a GPU still had its rank."""
        counts = Counter(len(self.nodes[name].gpus) for name in nodes if name in self.nodes and self.nodes[name].gpus)
        return counts.most_common(1)[0][0] if counts else None

    def cable_count(self, node: str) -> int:
        return self._cable_counts[host_key(node)]

    @cached_property
    def _cable_counts(self) -> Counter[str | None]:
        return Counter(host_key(cable.node) for cable in (self.snapshot.cables if self.snapshot else ()))

    def switches_between(self, nodes: Collection[str]) -> set[str]:
        """Their leaves, and the switches above those up to the first group that has them all."""
        groups = self.snapshot.switch_groups if self.snapshot and len(nodes) > 1 else ()
        paths = {self.nodes[name].switches for name in nodes if name in self.nodes and self.nodes[name].switches}
        used: set[str] = set()
        for tier in range(max(map(len, paths), default=0)):
            names = {path[tier] for path in paths if tier < len(path)}
            used |= names
            if len(names) == 1:
                break
        return {switch for group in groups if group.name in used for switch in group.members}

    def for_job(self, nodes: Collection[str]) -> dict[str, Place]:
        """The job's nodes and the rest of their racks. A dead tray is placed with its neighbours."""
        places = {name: self.places.get(name, NOWHERE) for name in nodes}
        by_leaf: dict[str | None, set[tuple[str | None, str | None]]] = {}
        for place in places.values():
            if place.partition:
                for leaf in (place.leaf, None):
                    by_leaf.setdefault(leaf, set()).add((place.domain, place.partition))
        for name, place in places.items():
            dead = name in self.nodes and not self.nodes[name].unread and self.nodes[name].state is not State.NO_NVLINK
            near = (
                {pair for pair in by_leaf.get(place.leaf, ()) if place.domain in (None, pair[0])}
                if dead and not place.partition
                else set()
            )
            if len(near) == 1:
                domain, partition = near.pop()
                places[name] = Place(domain=domain, partition=partition, leaf=place.leaf, known=True)
        domains = {place.domain for place in places.values() if place.domain}
        return {name: self.places[name] for domain in domains for name in self.members.get(domain, ())} | places


def _place(node: Node) -> Place:
    partition = node.partition or node.last_partition
    leaf = node.switches[0] if node.switches else None
    return Place(
        domain=node.domain or partition,
        partition=partition,
        leaf=leaf,
        known=bool(partition) or node.state is State.NO_NVLINK,
    )
