"""What is irregular about a fabric's cabling. None of it changes the groups."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief, natural_key
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.topology.fabric import few_cables
from topolabel.topology.fabric.adapters import device_of, guid_of
from topolabel.topology.fabric.graph import Graph
from topolabel.topology.fabric.tiers import Group, Tree

_CHOOSE = "choose the compute fabric with --ib-switches, --ib-exclude-switches or --ib-adapters"
_MAX_LISTED = 8


def inspect(
    graph: Graph, tree: Tree, names: dict[Group, str], nodes: set[str], gpu_nodes: Collection[str]
) -> list[Finding]:
    """`names` holds the groups that have one of `nodes` beneath them."""
    leaves = [group for group in names if group.tier == 0]
    placed = nodes.difference(tree.undecided, tree.unconfirmed)
    return [
        *_nameless_adapters(graph),
        *_duplicate_names(graph),
        *_bridges(graph, tree, nodes),
        *_hosts_on_upper_switches(graph, leaves, nodes),
        *_separate_fabrics(graph, names),
        *_missing_leaves(graph, leaves, names, nodes, gpu_nodes),
        *(found for leaf in leaves for found in _host_cables(graph, leaf, names[leaf], placed, gpu_nodes)),
        *_switch_cables(graph, names),
    ]


def misplaced_hosts(graph: Graph, tree: Tree, names: dict[Group, str], nodes: set[str]) -> Iterator[Finding]:
    for host in nodes.intersection(tree.undecided):
        switches = _listed(graph.names[switch] for switch, hosts in graph.hosts.items() if host in hosts)
        yield warning(
            codes.IB_MISCABLED,
            f"{host}: cabled to {switches}, which are in different leaf groups. Neither its NVLink domain nor its "
            "name tells which is right, so it is in none. Check the cabling.",
            [host],
        )
    for host in nodes.intersection(tree.unconfirmed):
        switches = _listed(graph.names[switch] for switch, hosts in graph.hosts.items() if host in hosts)
        yield warning(
            codes.IB_MISSING_CABLE,
            f"{host}: every rail but that to {switches} is down or missing. Neither its NVLink domain nor its name "
            "confirms that leaf group, so it is in none. `topolabel links` names the adapters and the ports.",
            [host],
        )
    for host, here, home in tree.strays:
        if host in nodes:
            yield warning(
                codes.IB_MISCABLED,
                f"{host}: its cables put it in leaf group {names[here]}, but the rest of its rack is in "
                f"{names[home]}. Check the cabling.",
                [host],
            )


def _listed(items: Iterable[str]) -> str:
    ordered = sorted(items, key=natural_key)
    more = f" and {len(ordered) - _MAX_LISTED} more" if len(ordered) > _MAX_LISTED else ""
    return ", ".join(ordered[:_MAX_LISTED]) + more


def _usual(counts: Iterable[int]) -> int:
    """The commonest count; the larger on a tie, since cables go missing more often than they appear."""
    return max((times, count) for count, times in Counter(counts).items())[1]


def _nameless_adapters(graph: Graph) -> Iterator[Finding]:
    adapters = {
        port.peer: f"{guid_of(port) or f'port {port.number}'} on {graph.names[switch]}"
        for switch, ports in sorted(graph.nameless.items())
        for port in ports
    }
    if adapters:
        listed = _listed(adapters.values())
        subject = "1 adapter names" if len(adapters) == 1 else f"{len(adapters)} adapters name"
        advice = "Run rdma-ndd on their hosts, or give --guid-map." if graph.has_guids() else "Check their host names."
        yield warning(codes.IB_NAMELESS_ADAPTERS, f"{subject} no host: {listed}. {advice}")


def _duplicate_names(graph: Graph) -> Iterator[Finding]:
    hosts = set()
    for ports in graph.adapters.values():
        if len({port.peer_description for port in ports}) == len(ports):
            continue
        named = (port for port in ports if graph.namer.host_of(port) and device_of(port))
        alike = grouped(named, lambda port: (graph.namer.host_of(port), port.peer_description)).values()
        twins = [own for own in alike if len({port.peer for port in own}) > 1]
        # Where most hosts have it, the site gives all of a host's adapters one description.
        if 2 * len(twins) < len(alike):
            hosts |= {graph.namer.host_of(own[0]) or "" for own in twins}
    if hosts:
        message = f"{brief(hosts)}: two adapters have one description. Another host may be using this name."
        yield warning(codes.IB_DUPLICATE_NAME, message, hosts)


def _bridges(graph: Graph, tree: Tree, nodes: set[str]) -> Iterator[Finding]:
    if bridges := [switch for switch in tree.bridges if not nodes.isdisjoint(graph.hosts[switch])]:
        group, were = ("groups", "was") if len(bridges) == 1 else ("group", "were")
        yield warning(
            codes.IB_MIXED_FABRICS,
            f"{_listed(graph.names[switch] for switch in bridges)} {group} the same hosts another way, as a "
            f"storage fabric does, and {were} left out. If that is wrong, {_CHOOSE}.",
            nodes.intersection(host for switch in bridges for host in graph.hosts[switch]),
        )


def _hosts_on_upper_switches(graph: Graph, leaves: list[Group], nodes: set[str]) -> Iterator[Finding]:
    for leaf in leaves:
        if leaf.upper_switch:
            hosts = leaf.hosts & nodes
            yield note(
                codes.IB_HOST_ON_SPINE,
                f"{brief(hosts)}: cabled straight to {graph.names[leaf.upper_switch]}, which is not a leaf. "
                "Such hosts get a leaf group of their own; leave them out with --nodes if they run no jobs.",
                hosts,
            )


def _separate_fabrics(graph: Graph, names: dict[Group, str]) -> Iterator[Finding]:
    tops = [group for group in names if group.parent not in names]
    roots = [names[group] for group in tops]
    if len(roots) > 1 and any(not graph.unread.isdisjoint(group.switches) for group in tops):
        yield note(
            codes.UPPER_TIERS_UNSEEN,
            f"LLDP does not show what joins {_listed(roots)}, so they are taken to be one fabric. "
            f"{codes.UPPER_TIERS_UNSEEN.remedy}",
        )
    elif len(roots) > 1:
        yield note(
            codes.IB_SEPARATE_FABRICS,
            f"There are {len(roots)} fabrics with no cable between them, under {_listed(roots)}. "
            f"A job cannot span them. If one is for storage, {_CHOOSE}.",
        )


def _missing_leaves(
    graph: Graph, leaves: list[Group], names: dict[Group, str], nodes: set[str], gpu_nodes: Collection[str]
) -> Iterator[Finding]:
    cabled = [leaf for leaf in leaves if leaf.switches]
    usual = _usual(len(leaf.switches) for leaf in cabled) if cabled else 0
    largest = max((leaf.weight for leaf in cabled), default=0)
    for leaf in cabled:
        if len(leaf.switches) < usual and (2 * leaf.weight > largest or any(h in gpu_nodes for h in leaf.hosts)):
            yield warning(
                codes.IB_MISSING_LEAF,
                f"Leaf group {names[leaf]} has hosts on {len(leaf.switches)} switches "
                f"({_listed(graph.names[switch] for switch in leaf.switches)}) where most have {usual}. "
                "Look for a leaf that is off, unresponsive or uncabled.",
                leaf.hosts & nodes,
            )


def _host_cables(
    graph: Graph, leaf: Group, name: str, nodes: set[str], gpu_nodes: Collection[str]
) -> Iterator[Finding]:
    for switch in leaf.switches:
        hosts = graph.hosts[switch]
        if len(hosts) == len(leaf.hosts) and leaf.hosts == set(hosts):
            continue
        cables = Counter(hosts)
        if foreign := nodes.intersection(cables) - leaf.hosts:
            yield warning(
                codes.IB_MISCABLED,
                f"{brief(foreign)}: cabled to {graph.names[switch]} of leaf group {name}, but placed in "
                "another group. Check the cabling, and that no two hosts share a name.",
                foreign,
            )
        usual = _usual(cables.values())
        short = {host for host in leaf.hosts & nodes if cables[host] < usual}
        if others := {host for host in short if host not in gpu_nodes}:
            short -= others & few_cables.built_with_few(graph, leaf.switches, leaf.hosts, usual)
        nameless = len(graph.nameless.get(switch, ()))
        if sum(usual - cables[host] for host in short) > nameless:
            doubt = f" ({nameless} nameless adapters on it may be theirs)" if nameless else ""
            yield warning(
                codes.IB_MISSING_CABLE,
                f"{brief(short)}: a link to {graph.names[switch]} is down or missing{doubt}. The switch group "
                "is unaffected; `topolabel links` names the adapter and the port.",
                short,
            )


def _switch_cables(graph: Graph, names: dict[Group, str]) -> Iterator[Finding]:
    """Compares each switch's uplinks with those of its group; a lone switch's, with its siblings'."""
    alike: dict[tuple[Group, Group | None], list[str]] = {}
    for group in names:
        if group.parent and group.parent in names and group.switches:
            key = (group.parent, group if len(group.switches) > 1 else None)
            alike.setdefault(key, []).extend(switch for switch in group.switches if switch not in graph.unread)
    short = []
    for (parent, _), switches in alike.items():
        if len({len(graph.peers[switch]) for switch in switches}) <= 1:
            continue
        above = set(parent.switches)
        uplinks = {switch: sum(map(above.__contains__, graph.peers[switch])) for switch in switches}
        usual = _usual(uplinks.values())
        short += [f"{graph.names[switch]} ({n} of {usual})" for switch, n in uplinks.items() if n < usual]
    if short:
        yield warning(
            codes.IB_MISSING_UPLINK,
            f"Switches with fewer uplinks than their peers: {_listed(short)}. `topolabel links` names the ports.",
        )
