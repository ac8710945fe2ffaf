"""Puts all the tables together, as the fabric that a scan would have found."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from topolabel.base.digest import digest
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.base.hostnames import short_name
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.neighbours import Neighbour, NeighbourTable
from topolabel.topology.fabric import graph
from topolabel.topology.fabric.ethernet import EthernetFabric
from topolabel.topology.fabric.graph import FabricChoice, Graph
from topolabel.topology.lldp import management, switch_tables, uplinks
from topolabel.topology.lldp.switch_tables import SwitchTable

_MAC = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}")
_Uplinks = dict[str, list[Neighbour]]


class Wiring(NamedTuple):
    graph: Graph | None
    hosts_on_no_switch: list[str]
    findings: list[Finding]


def of(tables: Collection[NeighbourTable], choice: FabricChoice, guid_names: Mapping[str, str]) -> Wiring:
    # Of two tables of one owner the fuller is taken, whichever came first.
    tables = list({table.owner: table for table in sorted(tables, key=_fullness)}.values())
    by_role = grouped(tables, uplinks.is_of_a_switch)
    switches, ambiguous = switch_tables.identified(by_role[True], tables) if True in by_role else ([], [])
    cabled, findings = _hosts_uplinks(by_role.get(False, []))
    seen = switch_tables.hosts_seen(switches, {short_name(table.owner) for table in tables if table.neighbours})
    spelled = {short_name(host): host for host in cabled}
    cabled |= {spelled.get(short_name(host), host): own for host, own in seen.items()}
    is_chosen = choice.adapters or choice.switches or any(table.is_chosen for table in tables)
    left_out = set() if is_chosen else management.other_networks(cabled)
    if left_out:
        findings.append(_left_out(cabled, left_out))
    if ambiguous:
        message = f"{brief(ambiguous)}: several switches have this name, so the table that goes by it was not used."
        findings.append(warning(codes.LLDP_UNCLEAR, message))
    fabric = _fabric(cabled, switches, left_out)
    findings += _unread(tables)
    if not (found := fabric.switches()):
        return Wiring(graph=None, hosts_on_no_switch=list(cabled), findings=findings)
    built = graph.build(found, choice, {**fabric.adapter_hosts, **guid_names})
    built.unread = built.names.keys() - {f"S-{_guid_of(table.chassis)}" for table in switches}
    read_switches = (name for switch, name in built.names.items() if switch not in built.unread)
    built.lldp_owners = frozenset((*read_switches, *(table.owner for table in tables if not table.problem)))
    return Wiring(graph=built, hosts_on_no_switch=sorted(cabled.keys() - built.host_names()), findings=findings)


def _fullness(table: NeighbourTable) -> tuple[int, bool, str]:
    return len(table.neighbours), not table.problem, table.owner


def _hosts_uplinks(tables: Sequence[NeighbourTable]) -> tuple[_Uplinks, list[Finding]]:
    # An empty table may be a switch's, and does not make that switch a host.
    hosts = {short_name(table.owner) for table in tables if table.neighbours}
    cabled, unclear = {}, {}
    for table in tables:
        cabled[table.owner], interfaces = uplinks.of_a_host(table, hosts)
        if interfaces:
            unclear[table.owner] = interfaces
    if not unclear:
        return cabled, []
    ports = brief({name for names in unclear.values() for name in names})
    message = f"{brief(unclear)}: several switches are seen on one port ({ports}), so that port was left out."
    return cabled, [warning(codes.LLDP_UNCLEAR, f"{message} {codes.LLDP_UNCLEAR.remedy}", unclear)]


def _left_out(cabled: _Uplinks, left_out: Collection[str]) -> Finding:
    seen = [each for own in cabled.values() for each in own if each.chassis in left_out]
    return note(
        codes.LLDP_OTHER_NETWORK,
        f"{brief({each.name or each.chassis for each in seen})}, seen on {brief({each.interface for each in seen})}: "
        "taken for a management or front-end network, and left out. If that is wrong, choose the compute fabric "
        "with --ib-adapters.",
    )


def _unread(tables: Collection[NeighbourTable]) -> Iterator[Finding]:
    for problem, own in grouped((table for table in tables if table.problem), lambda table: table.problem).items():
        names = [table.owner for table in own]
        yield warning(codes.LLDP_UNREAD, f"{brief(names)}: the LLDP neighbours could not be read: {problem}.", names)


def _fabric(
    cabled: Mapping[str, Sequence[Neighbour]], tables: Sequence[SwitchTable], left_out: Collection[str]
) -> EthernetFabric:
    fabric = EthernetFabric()
    guids: dict[str, str] = {}

    def switch(chassis: str, name: str) -> str:
        if chassis not in guids:
            guids[chassis] = _guid_of(chassis)
        return fabric.add_switch(guids[chassis], short_name(name) or f"lldp-{guids[chassis][4:]}")

    for host, own in cabled.items():
        for each in own:
            if each.chassis not in left_out:
                fabric.add_host_cable(switch(each.chassis, each.name), each.port, host, each.interface)
    for table, far in switch_tables.to_switches(tables):
        if table.chassis not in left_out and far.chassis not in left_out:
            near = switch(table.chassis, table.name)
            fabric.add_switch_cable(near, far.interface, switch(far.chassis, far.name), far.port)
    return fabric


def _guid_of(chassis: str) -> str:
    return (chassis.replace(":", "") if _MAC.fullmatch(chassis) else digest(chassis, 12)).zfill(16)
