"""The cluster as it is drawn: each tray in its rack, and each cable by its ends."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.cables import CableHealth, Health
from topolabel.model.nodes import Node, State
from topolabel.model.snapshot import Snapshot
from topolabel.topology.links.matching import host_key
from topolabel.topology.racks import Racks
from topolabel.views import table
from topolabel.views.console.addresses import cable_name

_ELSEWHERE = "other-nodes"


class DrawnRack(NamedTuple):
    """Nodes of no NVLink domain are drawn as one too, by their leaf group."""

    name: str
    domain: str | None
    trays: Sequence[Node]
    path: tuple[str, ...]  # most of its trays' switch groups, nearest first
    partitions: dict[str, int]  # the size of each, largest first

    @property
    def title(self) -> str:
        if self.domain:
            return self.name
        return f"Under {self.path[0]}" if self.path else "Other nodes"

    @property
    def hosts(self) -> list[str]:
        return [node.name for node in self.trays]

    @property
    def above(self) -> str:
        return " / ".join(reversed(self.path[1:]))


class RackLayout:
    """It depends on the snapshot alone, so a server makes it once for each reading."""

    def __init__(self, snapshot: Snapshot, cables: Sequence[CableHealth] = (), silent: Collection[str] = ()) -> None:
        self.snapshot = snapshot
        self.cables = cables
        self.silent = frozenset(silent)
        self.names = Racks.of(snapshot)
        self.trays = {node.name: node for node in snapshot.nodes}
        places = grouped(snapshot.nodes, self._place_of)
        racks = [_rack(name, domain, trays) for (name, domain), trays in places.items()]
        racks.sort(key=lambda rack: (not rack.domain, hostlist.natural_key(rack.name)))
        self.racks = {rack.name: rack for rack in _with_unique_names(racks)}
        self.rack_of = {node.name: rack.name for rack in self.racks.values() for node in rack.trays}
        are_gpus_read = not all(node.unread or node.name in self.silent for node in snapshot.nodes)
        unknown = (node.name for node in snapshot.nodes if node.state is State.UNKNOWN and not node.is_cpu_only)
        self.unheard = self.silent.union(unknown if are_gpus_read else ())
        self.dark_racks = {
            rack.name for rack in self.racks.values() if rack.domain and rack.trays[1:] and self._is_dark(rack)
        }
        self.summary = table.summary(snapshot)
        self.bad_cables = [entry for entry in cables if entry.health is not Health.OK]

    def _is_dark(self, rack: DrawnRack) -> bool:
        """A cloud can name a rack whose GPUs no source has ever read."""
        was_heard = any(node.last_partition or not node.unread for node in rack.trays)
        return was_heard and self.unheard.issuperset(rack.hosts)

    def _place_of(self, node: Node) -> tuple[str, str | None]:
        if not node.is_cpu_only and (domain := self.names.likely_domain(node.name) or node.partition):
            return self.names.name(domain), domain
        return f"under-{node.switches[0]}" if node.switches else _ELSEWHERE, None

    def index(self) -> None:
        """Does ahead what the first page would otherwise wait for."""
        _ = self.search_words, self.cables_at

    def rack_called(self, name: str | None) -> DrawnRack | None:
        return self.racks.get(name or "") or self._by_domain.get(name or "")

    def tray_called(self, name: str | None) -> Node | None:
        """A scheduler or a log may spell it with its domain or without, or by the host's own name."""
        if name in self.trays:
            return self.trays[name or ""]
        alike = self._by_host_key.get(host_key(name), ())
        if len(alike) != 1 or ("." in (name or "") and "." in alike[0].name and alike[0].host_name != name):
            return None
        return alike[0]

    def tray_with_gpu(self, uuid: str | None) -> Node | None:
        return self._by_gpu.get(uuid) if uuid else None

    def spelled(self, names: Iterable[str | None]) -> list[str]:
        return list(dict.fromkeys((self.tray_called(name) or Node(name)).name for name in names if name))

    def racks_of(self, trays: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.rack_of[name] for name in trays if name in self.rack_of))

    def racks_under(self, switch: str | None) -> tuple[str, ...]:
        return self.racks_of(entry.cable.node or "" for entry in self.cables_at.get(switch, ()))

    @cached_property
    def _by_domain(self) -> dict[str, DrawnRack]:
        return {rack.domain: rack for rack in self.racks.values() if rack.domain}

    @cached_property
    def _by_gpu(self) -> dict[str | None, Node]:
        return {gpu.uuid: node for node in self.trays.values() for gpu in node.gpus}

    @cached_property
    def _by_host_key(self) -> dict[str | None, list[Node]]:
        keys = ((key, node) for node in self.trays.values() for key in {host_key(node.name), host_key(node.host_name)})
        return {key: [node for _, node in own] for key, own in grouped(keys, lambda pair: pair[0]).items() if key}

    @cached_property
    def cables_of(self) -> dict[str | None, list[CableHealth]]:
        """By node."""
        return grouped((entry for entry in self.cables if entry.cable.node), lambda entry: entry.cable.node)

    @cached_property
    def cables_at(self) -> dict[str | None, list[CableHealth]]:
        """By switch, at either end."""
        found: dict[str | None, list[CableHealth]] = {}
        for entry in self.cables:
            for switch in filter(None, (entry.cable.switch, entry.cable.peer_switch)):
                found.setdefault(switch, []).append(entry)
        return found

    def cables_called(self, name: str) -> list[CableHealth]:
        """A port can have two: the cable that belongs there, and the one that is there."""
        starts = {name[:position] for position, character in enumerate(name) if character == ":"}
        near = (entry for start in starts for entry in (*self.cables_of.get(start, ()), *self.cables_at.get(start, ())))
        return [entry for entry in dict.fromkeys([*near, *self.bad_cables]) if cable_name(entry.cable) == name]

    @cached_property
    def leaves(self) -> dict[str, list[str]]:
        """By rack, every physical switch that one of its trays is cabled to."""
        members = {group.name: group.members for group in self.snapshot.switch_groups}
        found = {}
        for rack in self.racks.values():
            cabled = {entry.cable.switch for node in rack.trays for entry in self.cables_of.get(node.name, ())}
            groups = {node.switches[0] for node in rack.trays if node.switches}
            listed = (name for group in groups for name in members.get(group, ()))
            found[rack.name] = hostlist.ordered(filter(None, cabled) if cabled else listed)
        return found

    @cached_property
    def search_words(self) -> dict[str, str]:
        """By rack, all that is searched but its trays' names and its troubles."""
        return {name: " ".join([*_words_of(rack), *self.leaves[name]]) for name, rack in self.racks.items()}


def _rack(name: str, domain: str | None, trays: list[Node]) -> DrawnRack:
    if all(node.tray and node.tray.tray_index is not None for node in trays):
        trays.sort(key=lambda node: (node.tray and node.tray.tray_index) or 0)
    paths = Counter(node.switches for node in trays if node.switches).most_common(1)
    partitions = dict(Counter(node.partition for node in trays if node.partition).most_common())
    return DrawnRack(name=name, domain=domain, trays=trays, path=paths[0][0] if paths else (), partitions=partitions)


def _with_unique_names(racks: Sequence[DrawnRack]) -> list[DrawnRack]:
    uses = Counter(rack.name for rack in racks)
    return [rack._replace(name=rack.domain) if rack.domain and uses[rack.name] > 1 else rack for rack in racks]


def _words_of(rack: DrawnRack) -> Iterable[str]:
    words = [rack.title, *(rack.partitions or [rack.domain])]
    for node in rack.trays:
        words += [node.partition_name, node.host_name, node.instance_id, node.tray and node.tray.chassis]
        words += node.switches
    return filter(None, dict.fromkeys(words))
