"""What the switches' own tables add: the cables between them, and the hosts that were not read themselves."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.base.hostnames import short_name
from topolabel.model.neighbours import Neighbour, NeighbourTable
from topolabel.topology.lldp.uplinks import is_a_switch_port


class SwitchTable(NamedTuple):
    chassis: str
    name: str
    neighbours: Sequence[Neighbour]  # on its front panel


def identified(
    own: Collection[NeighbourTable], tables: Collection[NeighbourTable]
) -> tuple[list[SwitchTable], list[str]]:
    """A table lacks its owner's chassis id, which others have seen. Also gives the names of several chassis."""
    seen = grouped({(each.name, each.chassis) for table in tables for each in table.neighbours}, _by_short_name)
    found, ambiguous = [], []
    for table in own:
        chassis = {chassis for _, chassis in seen.get(short_name(table.owner), ())} or {table.owner}
        if len(chassis) > 1:
            ambiguous.append(table.owner)
            continue
        front = [each for each in table.neighbours if is_a_switch_port(each.interface)]
        found.append(SwitchTable(chassis=chassis.pop(), name=table.owner, neighbours=front))
    return found, ambiguous


def _by_short_name(seen: tuple[str, str]) -> str:
    return short_name(seen[0])


def to_switches(tables: Sequence[SwitchTable]) -> Iterator[tuple[SwitchTable, Neighbour]]:
    """A cable to a switch's own management port is no part of the fabric."""
    return ((table, each) for table in tables for each in table.neighbours if is_a_switch_port(each.port))


def hosts_seen(tables: Sequence[SwitchTable], known: Collection[str]) -> Mapping[str, list[Neighbour]]:
    """The tables that the hosts would have had. `known` has the short names of the machines that were read."""
    switches = {each.chassis for _, each in to_switches(tables)}
    found: dict[str, list[Neighbour]] = {}
    for table in tables:
        for each in table.neighbours:
            if each.chassis not in switches and hostlist.is_host_name(each.name) and short_name(each.name) not in known:
                turned = Neighbour(
                    interface=each.port,
                    chassis=table.chassis,
                    name=table.name,
                    port=each.interface,
                    forwards=True,
                    is_slow=each.is_slow,
                )
                found.setdefault(each.name, []).append(turned)
    return found
