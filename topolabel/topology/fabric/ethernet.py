"""Ethernet cables, whose ports have names and whose adapters have no GUIDs, as a scan's switches and ports."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache

from topolabel.base.digest import digest
from topolabel.model.cables import NO_GUID, UNKNOWN_PORT, Port, Switch

_NUMBER = re.compile(r"[0-9]{1,6}")
_MOST_PARTS = 3  # slot, cage and lane
_FIRST_MADE_UP = 9_000_000


class EthernetFabric:
    def __init__(self) -> None:
        self.adapter_hosts: dict[str, str] = {}  # so that no host's name is mistaken for a maker's text
        self._names: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._hosts: dict[str, set[tuple[str, str, str]]] = {}  # port, host and interface
        self._peers: dict[str, set[tuple[str, str, str]]] = {}  # port, far switch and far port

    def add_switch(self, guid: str, name: str) -> str:
        """`guid` is 16 hex digits. Gives the id for its cables. Of several names, the commonest counts."""
        switch = f"S-{guid}"
        self._names[switch][name] += 1
        return switch

    def add_host_cable(self, switch: str, port: str, host: str, interface: str) -> None:
        self._hosts.setdefault(switch, set()).add((port, host, interface))
        self.adapter_hosts[_adapter(host, interface).removeprefix("H-")] = host

    def add_switch_cable(self, switch: str, port: str, far_switch: str, far_port: str) -> None:
        """It may be added from both ends."""
        self._peers.setdefault(switch, set()).add((port, far_switch, far_port))
        self._peers.setdefault(far_switch, set()).add((far_port, switch, port))

    def switches(self) -> list[Switch]:
        names = {switch: min(uses, key=lambda name: (-uses[name], name)) for switch, uses in self._names.items()}
        numbers = {
            switch: _numbered({cable[0] for cable in (*self._hosts.get(switch, ()), *self._peers.get(switch, ()))})
            for switch in self._names
        }

        def ports_of(switch: str) -> list[Port]:
            own = numbers[switch]
            to_hosts = [
                Port(number=own[port], peer=_adapter(host, device), peer_port=1, peer_description=f"{host} {device}")
                for port, host, device in sorted(self._hosts.get(switch, ()))
            ]
            return to_hosts + [
                Port(number=own[port], peer=far, peer_port=numbers[far][far_port], peer_description=names[far])
                for port, far, far_port in sorted(self._peers.get(switch, ()))
            ]

        return [Switch(guid=guid, description=name, ports=ports_of(guid)) for guid, name in sorted(names.items())]


def _adapter(host: str, interface: str) -> str:
    return f"{NO_GUID}{host}:{interface}"


def _numbered(ports: Collection[str]) -> dict[str, int]:
    """A port whose name gives no number of its own gets one that is made from the name, and so stays the same."""
    numbers = {port: port_number(port) for port in ports}
    uses = Counter(numbers.values())
    return {
        port: number if number != UNKNOWN_PORT and uses[number] == 1 else _FIRST_MADE_UP + int(digest(port, 4), 16)
        for port, number in numbers.items()
    }


@lru_cache(maxsize=4096)
def port_number(name: str) -> int:
    """swp7 is 7, swp7s1 is 701, and Ethernet1/7/2 is 10702."""
    parts = _NUMBER.findall(name)
    if len(parts) > _MOST_PARTS or name.count(":") > 1:  # a MAC address, or free text
        return UNKNOWN_PORT
    return int("".join(part.zfill(2) for part in parts) or UNKNOWN_PORT)
