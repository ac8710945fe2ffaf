"""The hosts of a leaf group that have far fewer cables than the rest, by design or by damage."""

from collections import Counter

from topolabel.base.grouping import grouped
from topolabel.topology.fabric.adapters import device_of
from topolabel.topology.fabric.graph import Graph
from topolabel.topology.fabric.naming import name_pattern


def built_with_few(graph: Graph, switches: list[str], hosts: frozenset[str], cables_per_switch: int) -> set[str]:
    """A management host with one cable beside eight-rail hosts has not lost seven. One that is named like them has."""
    cables = Counter(host for switch in switches for host in graph.hosts[switch])
    sparse = {host for host in hosts if 2 * cables[host] < cables_per_switch * len(switches)}
    if not sparse:
        return sparse
    patterns = Counter(map(name_pattern, hosts - sparse))
    ports = (port for chip, own in graph.adapters.items() if graph.box_of[chip] in switches for port in own)
    adapters = grouped(ports, graph.namer.host_of)
    builds = grouped(sparse, lambda host: (name_pattern(host), frozenset(map(device_of, adapters.get(host, ())))))
    # Several with the same few adapters were built that way.
    return {
        host
        for (pattern, _), alike in builds.items()
        if len(alike) > 1 or 2 * patterns[pattern] <= patterns.total()
        for host in alike
    }


def on_their_last_rail(graph: Graph, switches: list[str], hosts: frozenset[str]) -> set[str]:
    """Of three rails or more, since one dead cable must change no group. A nameless adapter may be a second rail."""
    if len(switches) < 3 or any(graph.nameless.get(switch) for switch in switches):
        return set()
    rails = Counter(host for switch in switches for host in set(graph.hosts[switch]))
    last = {host for host in hosts if rails[host] == 1}
    return last and last - built_with_few(graph, switches, hosts, 1)
