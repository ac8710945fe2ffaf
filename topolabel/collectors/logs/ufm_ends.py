"""Which node, adapter and switch port one of UFM's events is about.

NVIDIA documents no event's wording, so each of the ways in which an end is known to be named is looked for.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.collectors.logs.hosts import KnownHosts
from topolabel.model.cables import Cable
from topolabel.topology.fabric.adapters import may_name_a_host
from topolabel.topology.links.leaf_groups import box_of

_LONGEST = 1000  # characters of a line in which ends are looked for
# (Computer:n01 mlx5_0)0c42a10300000001:1 - (Switch:leaf1:7)1070fd0300000002:7
# (Computer:n01 (a1b2)) a1b2:1 - (Switch:leaf1:1/1) c3d4:1/1
_IN_A_LINK = re.compile(
    r"\((?P<type>Computer|Switch): ?(?P<name>[^()]*+)(?:\([^()]*+\))?\)"
    r" ?(?:(?:0x)?(?P<guid>[0-9a-f]{1,16})\b(?::(?P<port>[0-9/]+))?)?"
)
# [default(3) / Switch: leaf1 / NA / 7] [dev_id: 1070fd0300000002]
_IN_A_PATH = re.compile(
    r"(?<=/ )(?P<type>Computer|Switch): (?P<name>(?:(?! / )[^\],])++)(?: / NA\b)*+(?: / (?P<port>[\w/-]+))?"
    r"(?:\] \[dev_id: (?:0x)?(?P<guid>[0-9a-f]{1,16})\])?"
)
_DOWN_NODE = re.compile(r"\((?P<name>[^()]++)\) node is Down")
_GUID_AND_PORT = re.compile(r"\b([0-9a-f]{16})_([0-9]{1,3})\b")
_DEVICE = re.compile(r"(?:mlx[0-9]_|ib[a-z]*|HCA-)[0-9]\w*")


class _NamedEnd(NamedTuple):
    is_a_switch: bool
    name: str | None = None
    guid: str | None = None  # as a cable has it
    port: int | None = None  # of a switch; a label such as 1/7/2 is not its number
    device: str | None = None


class UfmEnds:
    def __init__(self, hosts: KnownHosts, list_cables: Callable[[], Sequence[Cable]]) -> None:
        self._hosts = hosts
        self._list_cables = list_cables

    def fields(self, text: str, is_about_a_port: bool) -> dict[str, str]:
        """Empty if the line names nothing. A port always has a `device`, by which its recovery is found."""
        ends = self._ends(text[:_LONGEST])
        host = next((end for end in ends if not end.is_a_switch), None)
        switches = [end for end in ends if end.is_a_switch]
        if not is_about_a_port:
            return self._whole_device(ends[0]) if ends else {}
        cable = self._host_cable(host, switches[0] if switches else None) if len(switches) < 2 else None
        if host or cable:
            return self._of_a_host(host or _NamedEnd(is_a_switch=False), switches[0] if switches else None, cable)
        return self._between_switches(switches) if switches else {}

    def _ends(self, text: str) -> list[_NamedEnd]:
        ports = {_guid(guid): int(port) for guid, port in _GUID_AND_PORT.findall(text)}
        found = list(_IN_A_LINK.finditer(text)) or list(_IN_A_PATH.finditer(text))
        if found:
            return [_end(match, ports) for match in found[:2]]
        if down := _DOWN_NODE.search(text):
            return [_host(down["name"], None, "")]
        return [_NamedEnd(is_a_switch=False, guid=guid) for guid in ports if guid in self._by_guid][:1]

    def _whole_device(self, end: _NamedEnd) -> dict[str, str]:
        if end.is_a_switch:
            return _known(switch=end.name, device=end.name)
        return _known(node=self._node(end, self._by_guid.get(end.guid)))

    def _node(self, end: _NamedEnd, cable: Cable | None) -> str | None:
        """The line is from the time of the event and the cables may not be, so a node that it names wins."""
        names = [name for name in (end.name, cable and cable.node) if name]
        return next(filter(None, map(self._hosts.node, names)), None) or next(iter(names), None)

    def _of_a_host(self, host: _NamedEnd, switch: _NamedEnd | None, cable: Cable | None) -> dict[str, str]:
        name, port = (switch.name, switch.port) if switch else (None, None)
        if cable:
            name, port = cable.switch, port or cable.port
        device = (cable and cable.adapter) or host.device or host.guid or f"at {name or 'an unknown switch'}"
        return _known(node=self._node(host, cable), device=device, switch=name, port=port)

    def _host_cable(self, host: _NamedEnd | None, switch: _NamedEnd | None) -> Cable | None:
        host = host or _NamedEnd(is_a_switch=False)
        node = self._hosts.node(host.name or "")
        known_switch = switch.name if switch and switch.name in self._switches else None

        def agrees(cable: Cable) -> bool:
            is_its_node = node in (None, self._hosts.node(cable.node or ""))
            return is_its_node and known_switch in (None, box_of(cable.switch))

        return next(filter(agrees, self._likely_cables(host, node, switch)), None)

    def _likely_cables(self, host: _NamedEnd, node: str | None, switch: _NamedEnd | None) -> Iterator[Cable]:
        own = self._by_node.get(node, []) if node else []
        yield from (cable for cable in own if host.device and cable.adapter == host.device)
        in_the_port = self._by_port.get((switch.name, switch.port)) if switch and switch.port else None
        # The port may since have been given to another host than the stranger that the line names.
        if in_the_port and not in_the_port.peer_switch and (node or not (host.name or host.guid)):
            yield in_the_port
        if host.guid and (by_guid := self._by_guid.get(host.guid)):
            yield by_guid
        if switch and len(to_it := [cable for cable in own if box_of(cable.switch) == switch.name]) == 1:
            yield to_it[0]

    def _between_switches(self, ends: list[_NamedEnd]) -> dict[str, str]:
        """Told from the same end, whichever reports it."""
        if cable := next(filter(None, (self._by_port.get((end.name, end.port)) for end in ends if end.port)), None):
            near, far = (cable.switch, cable.port), (cable.peer_switch, cable.peer_port)
        else:
            named = sorted(((end.name, end.port) for end in ends), key=lambda pair: pair[0] or "")
            near, far = named[0], named[1] if len(named) > 1 else (None, None)
        link = Cable(switch=near[0], port=near[1])
        return _known(switch=near[0], port=near[1], peer_switch=far[0], peer_port=far[1], device=link.switch_end)

    @cached_property
    def _cables(self) -> Sequence[Cable]:
        return self._list_cables()

    @cached_property
    def _by_guid(self) -> dict[str | None, Cable]:
        return {cable.adapter_guid: cable for cable in self._cables if cable.adapter_guid}

    @cached_property
    def _by_node(self) -> dict[str | None, list[Cable]]:
        return grouped(self._cables, lambda cable: self._hosts.node(cable.node or ""))

    @cached_property
    def _by_port(self) -> dict[tuple[str | None, int | None], Cable]:
        by_port = {(cable.switch, cable.port): cable for cable in self._cables}
        by_port.update(((cable.peer_switch, cable.peer_port), cable) for cable in self._cables if cable.peer_switch)
        return by_port

    @cached_property
    def _switches(self) -> set[str]:
        return {box_of(switch) for switch, _ in self._by_port}


def _end(found: re.Match[str], ports: dict[str | None, int]) -> _NamedEnd:
    guid, written = _guid(found["guid"]), found["port"] or ""
    if found["type"] == "Computer":
        return _host(found["name"], guid, written)
    name = found["name"].strip().removeprefix("MF0;").partition(":")[0]
    if not name or " " in name:  # every unmanaged switch has its maker's text
        name = f"S-{guid[2:]}" if guid else ""
    port = int(written) if written.isdecimal() and len(written) < 4 else ports.get(guid)
    return _NamedEnd(is_a_switch=True, name=name or None, guid=guid, port=port)


def _host(description: str, guid: str | None, port: str) -> _NamedEnd:
    name, _, rest = description.strip().partition(" ")
    device = _DEVICE.match(rest) or _DEVICE.match(port)
    is_named = may_name_a_host(f"{name} {device[0]}" if device else description.strip())
    return _NamedEnd(
        is_a_switch=False, name=name if is_named else None, guid=guid, device=device[0] if device else None
    )


def _guid(digits: str | None) -> str | None:
    return f"0x{digits:0>16}" if digits else None


def _known(**fields: str | int | None) -> dict[str, str]:
    return {name: str(value) for name, value in fields.items() if value is not None}
