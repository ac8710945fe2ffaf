"""Which cable a port's report is about, so that both ends and every program name it alike."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.cables import Cable, Health
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport, PortEnd, PortReport
from topolabel.model.nodes import Node
from topolabel.topology.fabric import graph as fabric_graph
from topolabel.topology.fabric.adapters import SHARP_NODE, host_and_device
from topolabel.topology.fabric.graph import Graph
from topolabel.topology.links.matching import host_key


class HostSpeller:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._names = {node.name for node in nodes}
        self._by_key = grouped(nodes, lambda node: host_key(node.host_name or node.name))

    def knows(self, name: str) -> bool:
        return name in self._names

    def __call__(self, host: str) -> str:
        alike = self._by_key.get(host_key(host), ())
        return alike[0].name if len(alike) == 1 and host not in self._names else host


class CableFinder:
    def __init__(self, cables: Sequence[Cable], graph: Graph | None, spell: HostSpeller, is_narrowed: bool) -> None:
        """`is_narrowed` says that the operator left out part of the fabric, whose errors are then of no interest."""
        self._spell = spell
        self._is_narrowed = is_narrowed and bool(cables)
        self._at = {(cable.peer_switch, cable.peer_port): cable for cable in cables if cable.peer_switch}
        self._at.update(((cable.switch, cable.port), cable) for cable in cables if cable.switch)
        self._switches = {switch for switch, _ in self._at}
        self._of_host = grouped((cable for cable in cables if cable.node), lambda cable: host_key(cable.node))
        self._of_adapter = {(cable.adapter_guid, cable.adapter_port): cable for cable in cables if cable.adapter_guid}
        self._chip_names: Mapping[str, str] = fabric_graph.chip_names(graph) if graph else {}
        self._sharp_ends: set[tuple[str, int | None]] = set()
        for guid, chip in graph.chips.items() if graph else ():
            for port in chip.ports:
                if SHARP_NODE in port.peer_description:
                    self._sharp_ends.add((guid.removeprefix("S-"), port.number))
                elif port.peer_port_guid and (cable := self._at.get((self._chip_names[guid], port.number))):
                    self._of_adapter[f"0x{port.peer_port_guid.lower().zfill(16)}", port.peer_port] = cable

    def cable_of(self, report: LinkReport, port: PortReport) -> Cable | None:
        """One that no scan has is known only as far as the report tells. None for what is no cable."""
        if report.host:
            return self._of_a_host(report.host, report.device, None) or self._unscanned(report.host, report.device)
        ends = [port.end, *filter(None, [port.peer])]
        if any(self._is_inside_a_switch(end) for end in ends):
            return None
        if scanned := next(filter(None, map(self._scanned, ends)), None):
            return scanned
        return None if self._is_narrowed else self._as_told(ends)

    def is_scanned(self, cable: Cable | None) -> bool:
        """An earlier run that had no scan may have named the cable's switch in another way."""
        if not cable:
            return False
        if cable.node and cable.adapter and self._of_a_host(cable.node, cable.adapter, cable.adapter_port):
            return True
        return bool(cable.switch and self._at.get((cable.switch, cable.port)) == cable)

    def outdates(self, fault: LinkFault, scanned_at: datetime | None) -> bool:
        """Whether the scan has a link that an event says went down. `scanned_at` is None for a scan of this run."""
        is_scan_older = bool(scanned_at and fault.until and scanned_at < fault.until)
        return fault.is_an_event and fault.health is Health.DOWN and self.is_scanned(fault.cable) and not is_scan_older

    def _is_inside_a_switch(self, end: PortEnd) -> bool:
        return end.number == 0 or SHARP_NODE in end.description or (end.guid, end.number) in self._sharp_ends

    def _scanned(self, end: PortEnd) -> Cable | None:
        if cable := self._of_adapter.get((f"0x{end.guid}", end.number)):
            return cable
        if _is_a_switch(end) or f"S-{end.guid}" in self._chip_names:
            return self._at.get((self._switch_name(end), end.number))
        host, device = host_and_device(end.description)
        return self._of_a_host(host, device, end.number) if host else None

    def _of_a_host(self, host: str, device: str | None, number: int | None) -> Cable | None:
        own = self._of_host.get(host_key(self._spell(host)), ())
        fitting = [cable for cable in own if device in (None, cable.adapter) and number in (None, cable.adapter_port)]
        return fitting[0] if len(fitting) == 1 else None

    def _unscanned(self, host: str, device: str | None) -> Cable:
        return Cable(node=self._spell(host), adapter=device)

    def _switch_name(self, end: PortEnd) -> str:
        if name := self._chip_names.get(f"S-{end.guid}"):
            return name
        name, slot = fabric_graph.name_and_slot(end.description)
        plain = name if hostlist.is_host_name(name) else f"S-{end.guid}"
        boxed = plain + slot if slot != "/U1" else plain
        return next((each for each in (f"{name}-{end.guid}", plain + slot, plain) if each in self._switches), boxed)

    def _as_told(self, ends: Sequence[PortEnd]) -> Cable:
        switches = sorted((self._switch_name(end), end.number) for end in ends if _is_a_switch(end))
        cable = Cable()
        if adapter := next((end for end in ends if not _is_a_switch(end)), None):
            host, device = host_and_device(adapter.description)
            cable = Cable(
                node=host and self._spell(host),
                adapter=device or (f"0x{adapter.guid}" if adapter.guid else None),
                adapter_port=adapter.number if adapter.number != 1 else None,
            )
        if switches:
            cable = cable._replace(switch=switches[0][0], port=switches[0][1])
        return cable._replace(peer_switch=switches[1][0], peer_port=switches[1][1]) if switches[1:] else cable


def _is_a_switch(end: PortEnd) -> bool:
    return not host_and_device(end.description)[1] if end.is_switch is None else end.is_switch
