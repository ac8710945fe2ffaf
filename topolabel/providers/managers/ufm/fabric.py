"""UFM's links as the switches and ports that ibnetdiscover would have found."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from topolabel.base.digest import digest
from topolabel.base.grouping import grouped
from topolabel.model import finding_codes as codes
from topolabel.model.cables import NO_GUID, Port, Switch
from topolabel.model.findings import warning
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.managers.ufm import records
from topolabel.providers.managers.ufm.records import Item, LinkEnd, UfmLink, UfmPort, UfmSystem
from topolabel.topology.fabric.adapters import SHARP_NODE, may_name_a_host

_KINDS = {"switch": "S", "host": "H", "router": "R", "gateway": "R"}  # no job runs on a gateway
_MOST_ADAPTER_PORTS = 4
_NO_PORT = UfmPort(guid="", description="", system_name="", is_of_a_host=False, speed="")
_NO_SYSTEM = UfmSystem(name="", kind="")
_PORT_SUFFIX = re.compile(r":[0-9][0-9/]*$")  # UFM adds it to a switch's description
_A_GUID = re.compile(r"(?:0x)?[0-9a-f]{16}")


class _Device(NamedTuple):
    """What ibnetdiscover says of the far end of a cable."""

    id: str
    description: str
    port_guid: str = ""


def reading(source: str, links: Iterable[Item], ports: Iterable[Item], systems: Iterable[Item]) -> Reading:
    """Its `fabric` is empty if no link leads to a switch."""
    usable, problems = [], []
    for number, item in enumerate(links, 1):
        try:
            usable.append(records.link_of(item))
        except ValueError as error:
            problems.append(f"link {number}: {error}")
    findings = []
    if problems:
        message = f"{source}: {len(problems)} links were passed over, such as {problems[0]}."
        findings.append(warning(codes.IB_PARTIAL_SCAN, message))
    switches = _switches(usable, records.ports_of(ports), records.systems_of(systems))
    return Reading(
        source=source, trust=Trust.GPU, covers=frozenset({Aspect.SWITCHES}), findings=findings, fabric=switches
    )


def _switches(
    links: list[UfmLink], ports: Mapping[tuple[str, str], UfmPort], systems: Mapping[str, UfmSystem]
) -> list[Switch]:
    def port_of(end: LinkEnd) -> UfmPort:
        return ports.get((end.system, end.label), _NO_PORT)

    devices: dict[LinkEnd, _Device] = {}
    for guid, ends in grouped({end: None for link in links for end in link.ends}, lambda end: end.system).items():
        devices.update(_devices({end: port_of(end) for end in ends}, systems.get(guid, _NO_SYSTEM)))
    switches: dict[str, Switch] = {}
    cabled: dict[str, dict[int, Port]] = {}
    for link in links:
        speed = port_of(link.ends[0]).speed or port_of(link.ends[1]).speed
        for near, far in (link.ends, link.ends[::-1]):
            chip, peer = devices[near], devices[far]
            if not chip.id.startswith("S-"):
                continue
            if chip.id not in switches:
                switches[chip.id] = Switch(
                    guid=chip.id, description=chip.description, ports=(), chassis_guid=f"0x{near.system.lstrip('0')}"
                )
            cabled.setdefault(chip.id, {})[near.number] = Port(
                number=near.number,
                peer=peer.id,
                peer_port=far.number,
                peer_description=peer.description,
                peer_port_guid=peer.port_guid,
                rate=f"{link.lanes}{speed}" if link.lanes and speed else "",
            )
    return [switch._replace(ports=list(cabled[guid].values())) for guid, switch in switches.items()]


def _devices(ports: dict[LinkEnd, UfmPort], system: UfmSystem) -> Iterator[tuple[LinkEnd, _Device]]:
    """The adapters or chips of one system. A switch's SHARP node may count as part of it."""
    name = system.name or max(port.system_name for port in ports.values())
    name = "" if _A_GUID.fullmatch(name) else name
    ends: dict[LinkEnd, LinkEnd] = {}  # each with what its port adds to it
    for end, port in ports.items():
        known = end._replace(description=end.description or port.description, guid=port.guid or end.guid)
        if SHARP_NODE in f"{known.description} {known.label} {name}":
            yield end, _Device(id=f"H-{known.guid or end.system}", description=SHARP_NODE)
        else:
            ends[end] = known
    kind = _KINDS.get(system.kind) or _kind(list(ends.values()), list(ports.values()))
    if kind == "S":
        yield from zip(ends, _chips(list(ends.values()), name), strict=True)
    elif kind == "H":
        yield from zip(ends, _adapters(list(ends.values()), name), strict=True)
    else:
        yield from ((end, _Device(id=f"R-{own.guid or own.system}", description=name)) for end, own in ends.items())


def _kind(ends: list[LinkEnd], ports: list[UfmPort]) -> str:
    """Of a system whose type is not told."""
    if any(port.is_of_a_host for port in ports):
        return "H"
    descriptions = {_PORT_SUFFIX.sub("", end.description) for end in ends}
    if any(text.startswith("MF0;") and text.endswith("/RT") for text in descriptions):
        return "R"
    is_a_switch = any(
        end.number > _MOST_ADAPTER_PORTS or end.description.startswith("MF0;") or _PORT_SUFFIX.search(end.description)
        for end in ends
    )
    return "S" if is_a_switch else "H"


def _chips(ends: list[LinkEnd], name: str) -> Iterator[_Device]:
    """Without their GUIDs, a director's chips are told apart by their descriptions, else by their ports' labels."""
    descriptions = [_PORT_SUFFIX.sub("", end.description) or name for end in ends]
    places = {(text, end.number, end.label) for text, end in zip(descriptions, ends, strict=True)}
    numbers_repeat = len({place[:2] for place in places}) < len(places)
    slots = [end.label.rpartition("/")[0] if numbers_repeat else "" for end in ends]
    chips = list(zip(descriptions, slots, strict=True))
    guids = {chip: end.guid for chip, end in zip(chips, ends, strict=True) if end.guid}
    has_one_chip = len(set(chips)) == 1
    for end, chip in zip(ends, chips, strict=True):
        guid = end.guid or guids.get(chip) or (end.system if has_one_chip else digest(f"{end.system} {chip}", 16))
        yield _Device(id=f"S-{guid}", description=chip[0])


def _adapters(ends: list[LinkEnd], name: str) -> Iterator[_Device]:
    """UFM knows a host by any of its adapters, so it names those that still have their maker's text too."""
    is_alone = len({end.label for end in ends}) == 1
    for end in ends:
        card = end.label.rpartition("/")[0]
        description = end.description
        if not may_name_a_host(description) and may_name_a_host(name):
            description = f"{name.partition(' ')[0]} {card or 'HCA-1'}"
        # The ports of one card have a GUID each, and the card goes by the first.
        same_card = (other.guid for other in ends if card and other.label.rpartition("/")[0] == card)
        guid = min(filter(None, same_card), default=end.guid) or (end.system if is_alone else "")
        adapter = f"H-{guid}" if guid else f"{NO_GUID}{end.system}:{card or end.description}"
        yield _Device(id=adapter, description=description, port_guid=end.guid or end.system)
