"""What UFM's links, ports and systems say of the cabling.

    {"source_guid": "00000000000000a1", "source_port": "7", "source_port_dname": "7",
     "source_port_node_description": "leaf1:7", "width": "IB_4x", "name": "00000000000000a1_7:00000000000000b2_1",
     "destination_guid": "00000000000000b1", "destination_port": "1", "destination_port_dname": "HCA-2/1",
     "destination_port_node_description": "n01 mlx5_1"}

A link's GUIDs are those of systems: a whole host, or a whole director. Only a port's name, `<GUID>_<number>`, has the
GUID of the adapter or the chip. Older releases give no descriptions in a link.
"""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

Item = Mapping[str, Any]
_GUID = re.compile(r"(?:0x)?([0-9a-f]{1,16})")
_NUMBER = re.compile(r"[0-9]{1,4}")
_LINK_NAME = re.compile(r"([0-9a-f]{16})_([0-9]{1,4}):([0-9a-f]{16})_([0-9]{1,4})")


class LinkEnd(NamedTuple):
    system: str
    number: int
    label: str  # what UFM shows for the port, such as HCA-2/1
    description: str
    guid: str = ""  # of the adapter's port or the chip


class UfmLink(NamedTuple):
    ends: tuple[LinkEnd, LinkEnd]
    lanes: str  # such as 4x


class UfmPort(NamedTuple):
    guid: str
    description: str
    system_name: str
    is_of_a_host: bool
    speed: str  # such as NDR


class UfmSystem(NamedTuple):
    name: str
    kind: str  # host, switch, router or gateway


def items_of(reply: Any) -> list[dict[str, Any]] | None:
    """Of a bare array, or of a page. None if it is neither."""
    items = reply.get("data") if isinstance(reply, dict) else reply
    return items if isinstance(items, list) and all(isinstance(item, dict) for item in items) else None


def link_of(item: Item) -> UfmLink:
    """Raises ValueError."""
    ends = _with_guids(_end(item, "source"), _end(item, "destination"), text_of(item, "name"))
    lanes = re.search(r"[0-9]{1,2}x", text_of(item, "width").lower())
    return UfmLink(ends=ends, lanes=sys.intern(lanes[0]) if lanes else "")


def _with_guids(one: LinkEnd, other: LinkEnd, link_name: str) -> tuple[LinkEnd, LinkEnd]:
    """A link's name need not have its source first, so it is used only where it fits one way better than the other."""
    if not (named := _LINK_NAME.fullmatch(link_name)):
        return one, other
    first, second = (named[1], int(named[2])), (named[3], int(named[4]))
    straight, crossed = _misfit(one, *first) + _misfit(other, *second), _misfit(one, *second) + _misfit(other, *first)
    if straight == crossed:
        return one, other
    if crossed < straight:
        first, second = second, first
    return one._replace(guid=sys.intern(first[0])), other._replace(guid=sys.intern(second[0]))


def _misfit(end: LinkEnd, guid: str, number: int) -> int:
    """The port's number tells more than the GUID does."""
    return 3 * (number != end.number) + (guid != end.system)


def _end(item: Item, side: str) -> LinkEnd:
    system, number = _guid(item, f"{side}_guid"), text_of(item, f"{side}_port")
    if not system or not _NUMBER.fullmatch(number):
        raise ValueError(f"its {side}_guid is no GUID" if not system else f"its {side}_port is no port number")
    return LinkEnd(
        system=system,
        number=int(number),
        label=sys.intern(text_of(item, f"{side}_port_dname") or number),
        description=text_of(item, f"{side}_port_node_description"),
    )


def ports_of(items: Iterable[Item]) -> dict[tuple[str, str], UfmPort]:
    """By system and label, as a link names them."""
    return {
        (_guid(item, "systemID"), sys.intern(text_of(item, "dname"))): UfmPort(
            guid=_guid(item, "guid"),
            description=text_of(item, "node_description"),
            system_name=sys.intern(text_of(item, "system_name")),
            is_of_a_host="Computer" in text_of(item, "description"),
            speed=sys.intern(text_of(item, "active_speed")),
        )
        for item in items
    }


def systems_of(items: Iterable[Item]) -> dict[str, UfmSystem]:
    return {
        _guid(item, "guid"): UfmSystem(name=text_of(item, "system_name"), kind=text_of(item, "type").lower())
        for item in items
    }


def _guid(item: Item, key: str) -> str:
    found = _GUID.fullmatch(text_of(item, key).lower())
    return sys.intern(found[1].zfill(16)) if found else ""


def text_of(item: Item, key: str) -> str:
    value = item.get(key)
    return str(value).strip() if isinstance(value, str | int) and value != "N/A" else ""
