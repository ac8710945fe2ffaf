"""Which host each of a controller's trays is."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from topolabel.base import hostlist, hostnames
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading, Trust
from topolabel.topology.controllers.assembly import WholeTray


class TrayHosts:
    def __init__(self, readings: Sequence[Reading], on_fabric: Collection[str]) -> None:
        present = [node for each in readings if each.trust is not Trust.SNAPSHOT for node in each.nodes]
        earlier = [
            node
            for each in readings
            for node in (*each.earlier_nodes, *(each.nodes if each.trust is Trust.SNAPSHOT else ()))
        ]
        mapped = [(guid, name.partition(" ")[0]) for each in readings for guid, name in each.adapter_hosts.items()]
        self._guids_now = _unambiguous([*_guids(present), *mapped])
        self._guids_earlier = _unambiguous(_guids(earlier))
        self._places_now, self._places_earlier = _unambiguous(_places(present)), _unambiguous(_places(earlier))
        self._known = {_key(name) for name in (*on_fabric, *(node.name for node in (*present, *earlier)))}

    @property
    def by_guid(self) -> dict[str, str]:
        return {str(guid): host for guid, host in (self._guids_earlier | self._guids_now).items()}

    def of(self, trays: Sequence[WholeTray]) -> dict[WholeTray, str]:
        """By the surest clue that there is. No host is two trays."""
        guids = {tray: [gpu.guid for gpu in tray.gpus] for tray in trays}
        places = {tray: _places_of(tray) for tray in trays}
        proposals = (
            _looked_up(guids, self._guids_now),
            _looked_up(places, self._places_now),
            self._by_their_names(trays),
            _looked_up(guids, self._guids_earlier),
            _looked_up(places, self._places_earlier),
        )
        hosts: dict[WholeTray, str] = {}
        for proposed in proposals:
            taken = set(map(_key, hosts.values()))
            new = {tray: host for tray, host in proposed.items() if tray not in hosts and _key(host) not in taken}
            uses = Counter(map(_key, new.values()))
            hosts |= {tray: host for tray, host in new.items() if uses[_key(host)] == 1}
        return hosts

    def _by_their_names(self, trays: Sequence[WholeTray]) -> dict[WholeTray, str]:
        """A name that no other source knows is a host's only where most of the names are."""
        named = {tray: name for tray in trays if (name := tray.listed.name) and hostlist.is_host_name(name)}
        familiar = {tray: name for tray, name in named.items() if _key(name) in self._known}
        are_host_names = not self._known or 2 * len(familiar) > min(len(named), len(self._known))
        return named if are_host_names else familiar


def _key(host: str) -> str:
    return hostnames.short_name(host).casefold()


def _guids(nodes: Iterable[Node]) -> Iterator[tuple[object, str]]:
    return ((gpu.fabric_guid, node.name) for node in nodes for gpu in node.gpus if gpu.fabric_guid)


def _places(nodes: Iterable[Node]) -> Iterator[tuple[object, str]]:
    for node in nodes:
        if node.tray:
            yield from (
                (place, node.name) for place in _ways_to_say(node.tray.chassis, node.tray.slot, node.tray.tray_index)
            )


def _places_of(tray: WholeTray) -> list[object]:
    listed = tray.listed
    return _ways_to_say(listed.serial, listed.slot.slot if listed.slot else None, listed.tray_index)


def _ways_to_say(chassis: str | None, slot: int | None, tray_index: int | None) -> list[object]:
    numbers = {"slot": slot, "tray": tray_index}
    return [(chassis, kind, number) for kind, number in numbers.items() if chassis and number is not None]


def _unambiguous(claims: Iterable[tuple[object, str]]) -> dict[object, str]:
    """Without the clues that several hosts share."""
    hosts: dict[object, str] = {}
    shared = {clue for clue, host in claims if _key(hosts.setdefault(clue, host)) != _key(host)}
    return {clue: host for clue, host in hosts.items() if clue not in shared}


def _looked_up(clues: Mapping[WholeTray, Sequence[object]], hosts: Mapping[object, str]) -> dict[WholeTray, str]:
    """By the first of each tray's clues that is known."""
    return {tray: host for tray, own in clues.items() if (host := next(filter(None, map(hosts.get, own)), None))}
