"""One machine's neighbours, as lldpctl prints them in four of its formats.

{"lldp": {"interface": {"eth2": {"via": "LLDP", "chassis": {"leaf1": {"id": {"type": "mac", "value": "02:..."}}}, ...

{"lldp": [{"interface": [{"name": "eth2", "via": "LLDP", "chassis": [{"id": [...], "name": [{"value": "leaf1"}]}], ...

lldp.eth2.via=LLDP
lldp.eth2.chassis.mac=02:00:00:00:00:01

Interface:    eth2, via: LLDP, RID: 1, Time: 0 day, 00:00:04
  Chassis:
    ChassisID:    mac 02:00:00:00:00:01

`json` changes with its content: a list of one is its item, and whatever has a name is wrapped in that key.
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from topolabel.clients.process import CommandResult
from topolabel.model.neighbours import Neighbour, NeighbourTable

_JSON = re.compile(r'\{\s*"lldp"\s*:')
_KEY_VALUE = re.compile(r"^lldp\.(\S+)\.via=(.*)", re.MULTILINE)
_PLAIN = re.compile(r"^Interface: +(\S+), via: (\w+)", re.MULTILINE)
_PLAIN_TITLE = "LLDP neighbors:"
_PLAIN_FIELD = re.compile(r"^ +(ChassisID|SysName|Capability|PortID|PortDescr|MAU oper type): *(.*)", re.MULTILINE)
_ID_KINDS = ("mac", "ifname", "ifalias", "local", "ip", "unhandled")
_SLOW = re.compile(r"10{1,3}Base", re.IGNORECASE)
_LOG_PREFIX = re.compile(r"[0-9-]{10}T[0-9:]{8} \[[A-Z]+/\w+\] ")
_LONGEST = 255  # of any of LLDP's texts


class _Said(NamedTuple):
    """Of one neighbour, in any format."""

    interface: str
    via: str
    chassis: str
    name: str
    port_kind: str
    port: str
    port_description: str
    capabilities: dict[str, bool]
    medium: str


def command(socket: str | None = None) -> list[str]:
    return ["lldpctl", *(["-u", socket] if socket else []), "-f", "json0"]


def from_result(owner: str, result: CommandResult) -> NeighbourTable:
    return table_of(owner, result.stdout) if result.ok else _failed(owner, result.problem)


def table_of(owner: str, text: str) -> NeighbourTable:
    """Text that is cut short or is no table gives one with a problem."""
    try:
        found = {_neighbour(said) for said in _parse(text) if said.via == "LLDP"}  # CDP tells of the same switch again
    except ValueError as error:
        return _failed(owner, str(error))
    return NeighbourTable(owner, neighbours=tuple(sorted(found, key=repr)))


def _failed(owner: str, problem: str) -> NeighbourTable:
    """Without the time in lldpctl's complaint, hosts with one problem share a finding, and an agent writes it once."""
    return NeighbourTable(owner, problem=_LOG_PREFIX.sub("", problem).rstrip("."))


def is_a_table(text: str) -> bool:
    return _PLAIN_TITLE in text or any(pattern.search(text) for pattern in (_JSON, _KEY_VALUE, _PLAIN))


def count_tables(text: str) -> int:
    return max(len(_JSON.findall(text)), text.count(_PLAIN_TITLE))


def _parse(text: str) -> Sequence[_Said]:
    if start := _JSON.search(text):
        return _from_json(text, start.start())
    if _KEY_VALUE.search(text):
        return [_from_key_values(*record) for record in _records(_KEY_VALUE, text)]
    if is_a_table(text):
        if not text.rpartition("Interface:")[2].count("\n-----"):
            raise ValueError("lldpctl's output is cut short")
        return [_from_plain(*record) for record in _records(_PLAIN, text)]
    raise ValueError(" ".join(text.split())[:200] or "lldpctl printed nothing")


def _neighbour(said: _Said) -> Neighbour:
    if not (said.interface and said.chassis and said.port):
        raise ValueError("a neighbour has no chassis id or no port id; lldpctl's output may be cut short")
    # Many switches give a MAC address or an index as the id, and the port's name as its description.
    is_a_name = said.port_kind != "mac" and not said.port.isdecimal()
    has_a_name = said.port_description and " " not in said.port_description
    capabilities = said.capabilities
    return Neighbour(
        interface=_kept(said.interface),
        chassis=_kept(said.chassis.lower()),
        name=_kept(said.name),
        port=_kept(said.port_description if has_a_name and not is_a_name else said.port),
        forwards=bool(capabilities.get("Bridge") or capabilities.get("Router")) if capabilities else None,
        is_slow=_SLOW.match(said.medium) is not None,
    )


def _kept(text: str) -> str:
    """A cluster's tables repeat the same few names."""
    text = text.strip()[:_LONGEST]
    return sys.intern(text if text.isprintable() else "".join(filter(str.isprintable, text)))


def _from_json(text: str, start: int) -> list[_Said]:
    try:
        top = json.JSONDecoder().raw_decode(text, start)[0]
    except (ValueError, RecursionError):
        raise ValueError("lldpctl's JSON is cut short or damaged") from None
    return [_from_object(*named) for each in _items(top["lldp"]) for named in _named(each.get("interface"), "via")]


def _from_object(interface: str, fields: dict[str, Any]) -> _Said:
    name, chassis = next(_named(fields.get("chassis"), "id"), ("", {}))
    port = _first(fields.get("port"))
    return _Said(
        interface=interface,
        via=_text(fields.get("via")),
        chassis=_text(chassis.get("id")),
        name=name,
        port_kind=_text(_first(port.get("id")).get("type")),
        port=_text(port.get("id")),
        port_description=_text(port.get("descr")),
        capabilities={
            str(each.get("type")): each.get("enabled") in (True, "on") for each in _items(chassis.get("capability"))
        },
        medium=_text(_first(port.get("auto-negotiation")).get("current")),
    )


def _named(value: Any, own_key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object with its name, whether that is inside it or around it. `own_key` is one that the object has."""
    for item in _items(value):
        if own_key in item and own_key not in _first(item[own_key]):
            yield _text(item.get("name")), item
        else:
            yield from ((name, _first(inner)) for name, inner in item.items())


def _items(value: Any) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _first(value: Any) -> dict[str, Any]:
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, dict) else {}


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else _first(value).get("value")
    return text if isinstance(text, str) else ""


def _records(start: re.Pattern[str], text: str) -> Iterator[tuple[str, str, str]]:
    """Each neighbour's interface, protocol and lines."""
    parts = start.split(text)
    return zip(parts[1::3], parts[2::3], parts[3::3], strict=True)


def _from_key_values(interface: str, via: str, lines: str) -> _Said:
    start = f"lldp.{interface}."
    pairs = (line.removeprefix(start).partition("=") for line in lines.splitlines() if line.startswith(start))
    fields = {key: value for key, _, value in pairs}
    port_kind = next((kind for kind in _ID_KINDS if f"port.{kind}" in fields), "")
    return _Said(
        interface=interface,
        via=via.strip(),
        chassis=next(filter(None, (fields.get(f"chassis.{kind}") for kind in _ID_KINDS)), ""),
        name=fields.get("chassis.name", ""),
        port_kind=port_kind,
        port=fields.get(f"port.{port_kind}", ""),
        port_description=fields.get("port.descr", ""),
        capabilities={
            key.split(".")[1]: value == "on"
            for key, value in fields.items()
            if key.startswith("chassis.") and key.endswith(".enabled")
        },
        medium=fields.get("port.auto-negotiation.current", ""),
    )


def _from_plain(interface: str, via: str, lines: str) -> _Said:
    pairs = [(key, value.strip()) for key, value in _PLAIN_FIELD.findall(lines)]
    fields = dict(pairs)
    port_kind, _, port = fields.get("PortID", "").partition(" ")
    return _Said(
        interface=interface,
        via=via,
        chassis=fields.get("ChassisID", "").partition(" ")[2],
        name=fields.get("SysName", ""),
        port_kind=port_kind,
        port=port,
        port_description=fields.get("PortDescr", ""),
        capabilities={value.partition(",")[0]: value.endswith("on") for key, value in pairs if key == "Capability"},
        medium=fields.get("MAU oper type", ""),
    )
