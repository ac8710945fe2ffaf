"""NetQ's topology graph as switches and ports. Tier -1 is a host, 1 a leaf and 2 a spine.

[{"nodes": [{"compounded_nodes": [{"id": "node1", "name": "n01", "tier": -1}]}, …],
  "links": [{"id": "node1-*-node2", "compounded_links": [{"interfaces": [
                {"node": "node1", "interface": "eth2"}, {"node": "node2", "interface": "swp1"}]}]}]}]
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from topolabel.base import hostlist
from topolabel.base.digest import digest
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.neighbours import Neighbour
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.topology.fabric.ethernet import EthernetFabric
from topolabel.topology.lldp import management


class _Machine(NamedTuple):
    tier: int
    name: str


class _Socket(NamedTuple):
    device: _Machine
    interface: str


class NetqGraph(NamedTuple):
    links: list[tuple[_Socket, _Socket]]  # the lower end first
    problems: list[str]


def graph_of(reply: Any) -> NetqGraph:
    """Raises ValueError. Ids mean something only inside one reply."""
    graphs = reply if isinstance(reply, list) else [reply]
    if not all(isinstance(graph, dict) and "nodes" in graph for graph in graphs):
        raise ValueError("the topology is not a list of graphs with nodes and links")
    found = NetqGraph(links=[], problems=[])
    for graph in graphs:
        devices = _devices(graph)
        for link in _objects(graph, "links"):
            for (one, near), (other, far) in _cables(link):
                if one not in devices or other not in devices:
                    found.problems.append(str(link.get("id"))[:80])
                elif devices[one].tier != devices[other].tier:  # a pair of leaves' peer link makes no tier
                    lower, upper = sorted(
                        [_Socket(device=devices[one], interface=near), _Socket(device=devices[other], interface=far)]
                    )
                    found.links.append((lower, upper))
    return found


def _objects(parent: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"the topology's {key} are not a list of objects")
    return items


def _devices(graph: Mapping[str, Any]) -> dict[str, _Machine]:
    nodes = (node for outer in _objects(graph, "nodes") for node in _objects(outer, "compounded_nodes") or [outer])
    return {
        str(node.get("id")): _Machine(tier=node["tier"], name=node["name"])
        for node in nodes
        if isinstance(node.get("tier"), int) and isinstance(node.get("name"), str)
        if node["tier"] >= 0 or hostlist.is_host_name(node["name"])
    }


def _cables(link: Mapping[str, Any]) -> Iterator[list[tuple[str, str]]]:
    """Each end's node id and interface. A link that lists no cable is one cable, between the nodes of its id."""
    listed = [_objects(cable, "interfaces") for cable in _objects(link, "compounded_links")]
    if cables := [ends for ends in listed if len(ends) == 2]:
        for ends in cables:
            yield [(str(end.get("node")), str(end.get("interface") or "")) for end in ends]
    else:
        one, _, other = str(link.get("id")).partition("-*-")
        yield [(one, ""), (other, "")]


def reading(source: str, graphs: Mapping[str, NetqGraph]) -> Reading:
    """`graphs` are by premises. Two sites may each have a `leaf01`, and those are two switches."""
    uses = Counter(
        name for graph in graphs.values() for name in {end.device.name for link in graph.links for end in link}
    )
    fabric = EthernetFabric()
    uplinks: dict[str, list[Neighbour]] = {}
    for premises, graph in graphs.items():
        names = {end.device.name for link in graph.links for end in link if end.device.tier >= 0}
        ids = {
            name: fabric.add_switch(digest(name if uses[name] == 1 else f"{premises} {name}", 16), name)
            for name in names
        }
        for lower, upper in graph.links:
            low, high = lower.device.name, upper.device.name
            # A port with no name is called after its far end, so that it differs from the others.
            near, far = lower.interface or f"to-{high}", upper.interface or f"to-{low}"
            if lower.device.tier >= 0:
                fabric.add_switch_cable(ids[low], near, ids[high], far)
            elif upper.device.tier >= 0:
                fabric.add_host_cable(ids[high], far, low, near)
                uplinks.setdefault(low, []).append(Neighbour(interface=near, chassis=ids[high], name=high))
    aside = management.other_networks(uplinks)
    switches = [switch._replace(is_aside=switch.guid in aside) for switch in fabric.switches()]
    return Reading(
        source=source,
        trust=Trust.GPU,
        covers=frozenset({Aspect.SWITCHES}),
        fabric=switches if uplinks else (),
        adapter_hosts=fabric.adapter_hosts,
        findings=list(_findings(source, graphs, [switch.description for switch in switches if switch.is_aside])),
    )


def _findings(source: str, graphs: Mapping[str, NetqGraph], aside: list[str]) -> Iterator[Finding]:
    if problems := [problem for graph in graphs.values() for problem in graph.problems]:
        message = (
            f"{source}: {len(problems)} links were passed over, such as {problems[0]!r}. "
            "One end is not among the nodes, or has no usable name or tier."
        )
        yield warning(codes.IB_PARTIAL_SCAN, message)
    if aside:
        message = (
            f"{hostlist.brief(aside)}: taken for a management or front-end network, and left out unless "
            "--ib-adapters or --ib-switches chooses the compute fabric."
        )
        yield note(codes.LLDP_OTHER_NETWORK, message)
