"""A generated cluster's neighbours, and what lldpctl would print of them."""

import json
from typing import NamedTuple

from tests.fabric_forms import name_of
from topolabel.demo import dumps

RULE = "-" * 79


class Seen(NamedTuple):
    interface: str
    name: str | None
    chassis: str
    port: str
    role: str | None = "Router"
    medium: str = "unknown"
    via: str = "LLDP"


def mac(number):
    return (number % 2**48).to_bytes(6).hex(":")


def tables(cluster, switches=False):
    """By machine. Its hosts call themselves routers, as those that run containers do."""

    def port_name(device, port):
        return f"swp{port}" if device.is_switch else device.description.partition(" ")[2]

    found = {}
    for device in dumps.reachable(cluster):
        if "Aggregation" not in device.description and (switches or not device.is_switch):
            found.setdefault(name_of(device), []).extend(
                Seen(port_name(device, port), name_of(peer), mac(peer.guid), port_name(peer, far))
                for port, (peer, far) in device.ports.items()
                if "Aggregation" not in peer.description
            )
    return found


def _capabilities(seen):
    return {role: role == seen.role for role in ("Bridge", "Router", "Station")} if seen.role else {}


def json0(table):
    def text(value):
        return [{"value": value}]

    def interface(seen):
        chassis = {"id": [{"type": "mac", "value": seen.chassis}], "descr": text("A switch, release 5")}
        chassis |= {"name": text(seen.name)} if seen.name else {}
        if seen.role:
            chassis["capability"] = [{"type": role, "enabled": on} for role, on in _capabilities(seen).items()]
        port = {
            "id": [{"type": "ifname", "value": seen.port}],
            "descr": text("to a host"),
            "auto-negotiation": [{"supported": True, "enabled": True, "current": text(seen.medium)}],
        }
        return {"name": seen.interface, "via": seen.via, "age": "0 day, 00:00:04", "chassis": [chassis], "port": [port]}

    return json.dumps({"lldp": [{"interface": list(map(interface, table))} if table else {}]}, indent=2) + "\n"


def collapsed(value):
    """What `-f json` makes of `-f json0`."""
    if isinstance(value, list):
        return collapsed(value[0]) if len(value) == 1 else list(map(collapsed, value))
    if not isinstance(value, dict):
        return value
    fields = {key: collapsed(own) for key, own in value.items()}
    if "name" in fields:
        return {fields.pop("name"): fields}
    return fields["value"] if list(fields) == ["value"] else fields


def changing_json(table):
    return json.dumps(collapsed(json.loads(json0(table))), indent=2) + "\n"


def keyvalue(table):
    def fields(seen):
        yield from (f"via={seen.via}", f"chassis.mac={seen.chassis}")
        yield from [f"chassis.name={seen.name}"] if seen.name else []
        yield from (f"chassis.{role}.enabled={'on' if on else 'off'}" for role, on in _capabilities(seen).items())
        yield from (f"port.ifname={seen.port}", f"port.auto-negotiation.current={seen.medium}")

    return "".join(f"lldp.{seen.interface}.{field}\n" for seen in table for field in fields(seen))


def plain(table):
    def lines(seen):
        yield f"Interface:    {seen.interface}, via: {seen.via}, RID: 1, Time: 0 day, 00:00:04"
        yield from ("  Chassis:     ", f"    ChassisID:    mac {seen.chassis}")
        yield from [f"    SysName:      {seen.name}"] if seen.name else []
        yield from (f"    Capability:   {role}, {'on' if on else 'off'}" for role, on in _capabilities(seen).items())
        yield from (
            "  Port:        ",
            f"    PortID:       ifname {seen.port}",
            f"      MAU oper type: {seen.medium}",
            RULE,
        )

    return "\n".join([RULE, "LLDP neighbors:", RULE, *(line for seen in table for line in lines(seen))]) + "\n"


FORMS = {"json": changing_json, "json0": json0, "keyvalue": keyvalue, "plain": plain}


def behind_pdsh(by_machine, form=json0):
    return dumps.behind_pdsh((name, form(table)) for name, table in by_machine.items())
