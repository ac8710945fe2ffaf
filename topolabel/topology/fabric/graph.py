"""The fabric as an operator counts it: boxes rather than chips, hosts rather than adapters."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.cables import Port, Switch
from topolabel.topology.fabric import name_map
from topolabel.topology.fabric.adapters import SHARP_NODE, HostNamer, guid_of, may_name_a_host

_MANAGED = re.compile(r"MF0;(?P<name>.+?):[^:/]*(?P<slot>/.*)?")


@dataclass(frozen=True, slots=True)
class FabricChoice:
    """Which part of a scan is the compute fabric."""

    switches: re.Pattern[str] | None = None  # hosts count only on these
    exclude_switches: re.Pattern[str] | None = None
    adapters: re.Pattern[str] | None = None


@dataclass(slots=True)
class Graph:
    # By box, which goes by the lowest GUID of its chips.
    names: dict[str, str]
    peers: dict[str, list[str]]  # one entry for each cable to another box
    hosts: dict[str, list[str]]  # one entry for each cable to a host
    nameless: dict[str, list[Port]]  # the cables to adapters that name no host
    # By chip.
    chips: dict[str, Switch]
    box_of: dict[str, str]
    adapters: dict[str, list[Port]]  # those that count
    namer: HostNamer
    # The boxes that only their neighbours tell of, so they may have more cables.
    unread: set[str] = field(default_factory=set)
    lldp_owners: frozenset[str] | None = None  # the hosts and switches whose tables were read; None for a scan

    def has_guids(self) -> bool:
        return any(map(guid_of, chain.from_iterable(self.adapters.values())))

    def host_names(self) -> set[str]:
        return set(chain.from_iterable(self.hosts.values()))

    def rename_hosts(self, aliases: Mapping[str, str]) -> None:
        if aliases:
            self.hosts = {box: [aliases.get(host, host) for host in hosts] for box, hosts in self.hosts.items()}


def build(switches: Iterable[Switch], choice: FabricChoice, guid_names: Mapping[str, str]) -> Graph:
    scanned = _distinct(switches)
    chips = name_map.applied(scanned, guid_names) if guid_names else scanned
    if not (choice.switches or choice.adapters):
        chips = {guid: chip for guid, chip in chips.items() if not chip.is_aside}
    if excluded := choice.exclude_switches:
        chips = {guid: chip for guid, chip in chips.items() if not excluded.search(chip.description)}
    box_of = _boxes({guid: scanned[guid] for guid in chips})
    adapters = {guid: _chosen_adapters(chip, chips[box_of[guid]], choice) for guid, chip in chips.items()}
    graph = Graph(
        names=_switch_names([chips[box] for box in dict.fromkeys(box_of.values())], guid_names),
        peers={},
        hosts={},
        nameless={},
        chips=chips,
        box_of=box_of,
        adapters=adapters,
        namer=HostNamer(list(chain.from_iterable(adapters.values())), guid_names),
    )
    for guid, chip in chips.items():
        box = box_of[guid]
        peers = [peer for port in chip.ports if (peer := box_of.get(port.peer)) and peer != box]
        graph.peers.setdefault(box, []).extend(peers)
        hosts = list(map(graph.namer.host_of, adapters[guid]))
        if any(hosts):
            graph.hosts.setdefault(box, []).extend(filter(None, hosts))
        if not all(hosts):
            nameless = (adapter for adapter, host in zip(adapters[guid], hosts, strict=True) if not host)
            graph.nameless.setdefault(box, []).extend(nameless)
    return graph


def _distinct(switches: Iterable[Switch]) -> dict[str, Switch]:
    """Two scans of one subnet give each switch twice; the fuller record is kept."""

    def fullness(switch: Switch) -> tuple[int, str, list[str]]:
        return len(switch.ports), switch.description, sorted(map(repr, switch.ports))

    chips: dict[str, Switch] = {}
    for switch in switches:
        known = chips.get(switch.guid)
        chips[switch.guid] = max(known, switch, key=fullness) if known else switch
    return chips


def _boxes(chips: dict[str, Switch]) -> dict[str, str]:
    """Each chip's box. The chips of a director, or the planes of an XDR switch, share one."""
    by_chassis = grouped((chip for chip in chips.values() if chip.chassis_guid), lambda chip: chip.chassis_guid)
    boxes = [members for members in by_chassis.values() if len(members) > 1]
    boxed = {chip.guid for members in boxes for chip in members}
    managed = (chip for chip in chips.values() if chip.description.startswith("MF0;") and chip.guid not in boxed)
    for members in grouped(managed, lambda chip: chip.description.partition("/")[0]).values():
        # Chips of one box differ in their slot; two boxes that merely share a name do not.
        if len(members) > 1 and len({chip.description for chip in members}) == len(members):
            boxes.append(members)
    box_of = {guid: guid for guid in chips}
    for members in boxes:
        guids = [chip.guid for chip in members]
        box_of.update(dict.fromkeys(guids, min(guids)))
    return box_of


def name_and_slot(description: str) -> tuple[str, str]:
    """`MF0;core-1:MCS8500/L20/U2` is `core-1` and `/L20/U2`."""
    managed = _MANAGED.fullmatch(description.strip())
    return (managed["name"], managed["slot"] or "") if managed else (description.strip(), "")


def _switch_names(boxes: list[Switch], guid_names: Mapping[str, str]) -> dict[str, str]:
    """The name an administrator gave the switch, else its GUID."""
    names = {}
    for box in boxes:
        name = name_and_slot(box.description)[0]
        if box.guid.removeprefix("S-") in guid_names:
            name = name_map.as_one_word(name)
        names[box.guid] = name if hostlist.is_host_name(name) else box.guid
    uses = Counter(names.values())
    return {guid: name if uses[name] == 1 else f"{name}-{guid.removeprefix('S-')}" for guid, name in names.items()}


def chip_names(graph: Graph) -> dict[str, str]:
    """Port numbers repeat on the chips of one box, so each of those is named with its slot: `core-1/L20/U2`."""
    names = {}
    for box, chips in grouped(graph.chips.values(), lambda chip: graph.box_of[chip.guid]).items():
        slots = [name_and_slot(chip.description)[1] for chip in chips]
        if len(chips) == 1:
            slots = [""]
        elif not all(slots) or len(set(slots)) < len(slots):
            slots = [f"/{chip.guid}" for chip in chips]
        names.update({chip.guid: f"{graph.names[box]}{slot}" for chip, slot in zip(chips, slots, strict=True)})
    return names


def _chosen_adapters(chip: Switch, box: Switch, choice: FabricChoice) -> list[Port]:
    if choice.switches and not choice.switches.search(box.description):
        return []
    adapters = [port for port in chip.ports if port.peer[0] == "H" and SHARP_NODE not in port.peer_description]
    if pattern := choice.adapters:
        return [port for port in adapters if _may_match(pattern, port.peer_description)]
    return adapters


def _may_match(pattern: re.Pattern[str], description: str) -> bool:
    """By its device name or its whole description. An adapter with the factory's description cannot be judged."""
    device = description.strip().partition(" ")[2]
    return not may_name_a_host(description) or bool(pattern.search(device) or pattern.search(description))
