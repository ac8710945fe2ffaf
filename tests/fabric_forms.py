"""A generated cluster as UFM, NetQ and lldpctl would describe it."""

from topolabel.demo import dumps


def system_of(cluster):
    """Each device's system GUID: a host's is its first adapter's, and a director's its first chip's."""
    first = {}

    def box(key, device):
        if device.is_switch:
            return device.description.partition("/")[0]
        return key if key.endswith(" sharp") else key.partition(" ")[0]

    return {
        device: f"{first.setdefault(box(key, device), device.guid):016x}" for key, device in cluster.devices.items()
    }


def name_of(device):
    if "Aggregation" in device.description:
        return device.description
    return device.description.removeprefix("MF0;").partition(":")[0].partition(" ")[0]


def ufm(cluster, descriptions=True, names=True):
    """The items of each route."""
    systems, keys = system_of(cluster), {device: key for key, device in cluster.devices.items()}

    def label(device, port):
        if device.is_switch:
            slot = device.description.partition("/")[2]
            return str(port) if slot == "U1" else f"{slot}/{port}"
        return f"HCA-{int(keys[device][-1]) + 1 if keys[device][-1].isdigit() else 1}/{port}"

    def end(side, device, port):
        text = f"{device.description}:{port}" if device.is_switch else device.description
        told = {f"{side}_port_node_description": text} if descriptions else {}
        return {
            f"{side}_guid": systems[device],
            f"{side}_port": str(port),
            f"{side}_port_dname": label(device, port),
        } | told

    def link(device, port):
        peer, far = device.ports[port]
        name = ":".join(sorted([f"{device.guid:016x}_{port}", f"{peer.guid:016x}_{far}"], reverse=port % 2 == 0))
        ends = end("source", device, port) | end("destination", peer, far)
        return ends | {"width": "IB_4x", "severity": "Info"} | ({"name": name} if names else {})

    devices = dumps.reachable(cluster)
    ports = [
        {
            "guid": f"{device.guid:016x}",
            "name": f"{device.guid:016x}_{port}",
            "systemID": systems[device],
            "system_name": name_of(device),
            "dname": label(device, port),
            "physical_state": "Link Up",
            "logical_state": "Active",
            "active_speed": "NDR",
            "description": f"{'Switch' if device.is_switch else 'Computer'} IB Port",
            "node_description": f"{device.description}:{port}" if device.is_switch else device.description,
        }
        for device in devices
        for port in device.ports
    ]
    return {
        "resources/links": [link(*cable) for cable in cluster.cables()],
        "resources/ports": ports,
        "resources/systems": [
            {"guid": guid, "system_name": name_of(device), "type": "switch" if device.is_switch else "host"}
            for guid, device in {systems[device]: device for device in reversed(devices)}.items()
        ],
    }


def netq(cluster, interfaces=True):
    """The reply for one premises. Its ids are places in a list, so they repeat from one premises to the next."""
    devices = [device for device in dumps.reachable(cluster) if "Aggregation" not in device.description]
    ids = {name: f"node{number}" for number, name in enumerate(dict.fromkeys(map(name_of, devices)))}
    tiers = {"leaf": 1, "spine": 2, "core": 3}
    nodes = {
        name_of(device): tiers[name_of(device).partition("-")[0]] if device.is_switch else -1 for device in devices
    }

    def end(device, port):
        name = f"swp{port}" if device.is_switch else device.description.partition(" ")[2]
        return {"node": ids[name_of(device)], "interface": name}

    links = {}
    for device, port in cluster.cables():
        if name_of(device) in ids and name_of(device.ports[port][0]) in ids:
            ends = [end(device, port), end(*device.ports[port])]
            links.setdefault("-*-".join(each["node"] for each in ends), []).append({"interfaces": ends})
    return [
        {
            "nodes": [
                {"compounded_nodes": [{"id": ids[name], "name": name, "tier": tier}]} for name, tier in nodes.items()
            ],
            "links": [
                {"id": key, "size": len(cables)} | ({"compounded_links": cables} if interfaces else {})
                for key, cables in links.items()
            ],
        }
    ]
