"""Which of the neighbours in a table are switches at the end of a cable."""

import re
from collections.abc import Container
from functools import lru_cache

from topolabel.base.grouping import grouped
from topolabel.base.hostnames import short_name
from topolabel.model.neighbours import Neighbour, NeighbourTable

_SWITCH_PORT = re.compile(r"(?:swp|etp|Ethernet|Eth(?=[0-9]+/)|et-)[0-9]")
_VIRTUAL = re.compile(r"veth|vnet|tap|cali|lxc|cni|docker|virbr|ovs|flannel|cilium|vxlan")


@lru_cache(maxsize=4096)
def is_a_switch_port(name: str) -> bool:
    return _SWITCH_PORT.match(name) is not None


def is_of_a_switch(table: NeighbourTable) -> bool:
    """Capabilities cannot tell: a host that runs containers calls itself a bridge and a router too."""
    return not table.is_of_a_host and any(is_a_switch_port(each.interface) for each in table.neighbours)


def is_virtual(interface: str) -> bool:
    return _VIRTUAL.match(interface) is not None


def of_a_host(table: NeighbourTable, hosts: Container[str]) -> tuple[list[Neighbour], list[str]]:
    """One for each cable, and the interfaces that see several switches. `hosts` has short names."""
    possible = [
        each
        for each in table.neighbours
        if each.forwards is not False and not is_virtual(each.interface) and short_name(each.name) not in hosts
    ]
    found: dict[tuple[str, str], Neighbour] = {}
    unclear = []
    # A VLAN's interface sees what its parent sees, and has the longer name.
    for interface, seen in sorted(grouped(possible, lambda each: each.interface).items()):
        likeliest = [each for each in seen if each.forwards] or [each for each in seen if each.name] or seen
        if len({each.chassis for each in likeliest}) > 1:
            unclear.append(interface)
        else:
            found.setdefault((likeliest[0].chassis, likeliest[0].port), min(likeliest, key=lambda each: each.port))
    return list(found.values()), unclear
