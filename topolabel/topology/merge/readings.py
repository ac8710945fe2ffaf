"""Several readings into one snapshot. Their order matters only to error counters, where it tells which is later."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial

from topolabel.base import hostlist
from topolabel.model import finding_codes as codes
from topolabel.model.cables import Cable, Switch, SwitchGroup
from topolabel.model.findings import Finding, note
from topolabel.model.nodes import Node, rack_scale_product
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.model.snapshot import Snapshot
from topolabel.topology.controllers import nodes as controllers
from topolabel.topology.fabric import cabling
from topolabel.topology.fabric import graph as fabric_graph
from topolabel.topology.fabric.graph import FabricChoice, Graph
from topolabel.topology.fabric.layout import Layout, lay_out
from topolabel.topology.fabric.naming import remembered_names
from topolabel.topology.merge import alignment, findings, instances, rack_names, spelling
from topolabel.topology.merge.claims import Claim, RepairClique, doubt_the_nameless, resolve
from topolabel.topology.racks import Racks


@dataclass(frozen=True, slots=True)
class MergeOptions:
    nodes: Sequence[str] | None = None
    repair_cliques: Sequence[RepairClique] = ()
    fabric: FabricChoice = field(default_factory=FabricChoice)
    racks: rack_names.RackNaming = field(default_factory=rack_names.RackNaming)


def merge(readings: Sequence[Reading], options: MergeOptions, now: datetime) -> Snapshot:
    link_reports = [report for reading in readings for report in reading.link_reports]
    readings = sorted(readings, key=_precedence)
    graph, of_lldp = _graph(readings, options.fabric)
    fabric_hosts = graph.host_names() if graph else set()
    readings += of_lldp
    named = spelling.unify(_with_controllers_nodes(readings, fabric_hosts), options.nodes, fabric_hosts)
    readings, matches, found = named.readings, named.matches, named.findings
    claims = _claims_by_node(readings, matches.aliases)
    of_controllers = alignment.align(claims)
    on_fabric: set[str] = set()
    if graph:
        graph.rename_hosts(named.fabric_aliases)
        on_fabric = graph.host_names()
    listed = _listed(claims, readings)
    ordered = hostlist.ordered(
        named.chosen if named.chosen is not None else claims if listed else {*claims, *on_fabric}
    )
    names = set(ordered)
    covers = frozenset[Aspect]().union(*(reading.covers for reading in readings))

    found += findings.ambiguous_names(matches.ambiguous, names)
    nodes = [resolve(claims[name], options.repair_cliques, found) if name in claims else Node(name) for name in ordered]
    if any(each.name for each in options.repair_cliques):
        nodes = doubt_the_nameless(nodes)
    nodes = instances.with_cloud_domains(nodes)
    if any(reading.awaits_cliques for reading in readings):
        nodes = list(map(_awaiting_its_clique, nodes))
    groups = {group.name: group for reading in reversed(readings) for group in reading.switch_groups}
    stored_cables = next((reading.cables for reading in readings if reading.cables), ())
    list_cables: Callable[[], Sequence[Cable]] = partial(_respelled, stored_cables, matches.aliases)
    if graph:
        # Of every node that a source tells of, so that choosing fewer moves no host.
        domains = {name: node.domain for name, own in claims.items() for _, node in reversed(own) if node.domain}
        layout = _with_known_names(lay_out(graph, names, _gpu_nodes(listed, nodes), domains), nodes)
        nodes = [node._replace(switches=layout.paths.get(node.name, node.switches)) for node in nodes]
        list_cables = partial(cabling.list_cables, graph, named.fabric_aliases, layout.tiers)
        groups.update((group.name, group) for group in layout.groups)
        found += layout.findings
        found += findings.fabric_only_hosts(graph, on_fabric - names, names, named.chosen is not None)
    found += _source_findings(readings, matches.aliases, names, fresh_fabric=graph is not None)
    found += [each for each in of_controllers if not names.isdisjoint(each.nodes)]
    found += findings.derive(nodes, covers, claims, on_fabric, has_guids=bool(graph and graph.has_guids()))
    list_cables = cache(list_cables)
    link_faults = tuple(next((reading.link_faults for reading in readings if reading.link_faults), ()))
    if link_reports or link_faults:
        from topolabel.topology.links.errors.judge import judge  # most runs read no counters
        from topolabel.topology.links.errors.places import CableFinder, HostSpeller

        finder = CableFinder(list_cables(), graph, HostSpeller(nodes), is_narrowed=options.fabric != FabricChoice())
        scanned_at = next((each.taken_at for each in readings if (each.fabric if graph else each.cables)), None)
        link_faults, doubts, link_reports = judge(link_reports, link_faults, nodes, finder, now, scanned_at)
        found += doubts
    known_racks = {domain: name for reading in reversed(readings) for domain, name in reading.racks.items()}
    racks, clashes = rack_names.names(nodes, options.racks, known_racks)
    stored = [reading.taken_at for reading in readings if reading.taken_at]
    return Snapshot(
        taken_at=max(stored) if stored and len(stored) == len(readings) else now,
        nodes=tuple(nodes),
        findings=tuple(sorted(set(Racks(nodes, racks).findings_in_words(found + clashes)))),
        racks=racks,
        covers=covers,
        switch_groups=_groups_in_use(groups, nodes),
        list_cables=list_cables,
        lldp_owners=graph.lldp_owners if graph else None,
        link_faults=link_faults,
        source_dates=_source_dates(readings, now),
        link_reports=tuple(link_reports),
    )


def claims_about(name: str, readings: Sequence[Reading], options: MergeOptions) -> list[Claim]:
    """What each source said of one node, most trusted first."""
    named = spelling.unify(_with_controllers_nodes(sorted(readings, key=_precedence), ()), options.nodes, set())
    claims = _claims_by_node(named.readings, named.matches.aliases)
    alignment.align(claims)
    return claims.get(name, [])


def _with_controllers_nodes(readings: Sequence[Reading], fabric_hosts: Collection[str]) -> list[Reading]:
    return sorted(controllers.with_nodes(readings, fabric_hosts), key=_precedence)


def _source_dates(readings: Sequence[Reading], now: datetime) -> dict[str, datetime]:
    """A map of names may be old and still true. So may a snapshot whose every aspect was read again."""
    fresh = frozenset[Aspect]().union(*(each.covers for each in readings if not each.taken_at))
    told = (each for each in readings if each.covers - (fresh if each.taken_at else frozenset()) or each.controller)
    return {each.source: each.dated or each.taken_at or now for each in told}


def _precedence(reading: Reading) -> tuple[Trust, float, bool, str]:
    age = -reading.taken_at.timestamp() if reading.taken_at else 0
    return reading.trust, age, reading.is_configuration, reading.source


def _graph(readings: Sequence[Reading], choice: FabricChoice) -> tuple[Graph | None, list[Reading]]:
    """Also gives a reading with what is irregular about the LLDP neighbours, if there are any."""
    adapter_hosts: dict[str, str] = {}
    for reading in reversed(readings):
        adapter_hosts.update(reading.adapter_hosts)
    switches = [switch for reading in readings for switch in reading.fabric]
    scanned = fabric_graph.build(switches, choice, adapter_hosts) if switches else None
    if not (tables := [table for reading in readings for table in reading.neighbours]):
        return scanned, _left_on_management_switches(switches, scanned, readings) if scanned else []
    if scanned:
        unused = note(codes.LLDP_OTHER_NETWORK, "Another source shows the whole fabric, so LLDP was not used.")
        return scanned, [Reading(source="LLDP", trust=Trust.LABEL, findings=[unused])]
    from topolabel.topology.lldp import wiring  # the agent has no use for it

    wired = wiring.of(tables, choice, adapter_hosts)
    nodes = _if_unlisted(wired.hosts_on_no_switch, readings)
    return wired.graph, [
        Reading(source="LLDP", trust=Trust.LABEL, nodes=nodes, findings=wired.findings, is_incidental=True)
    ]


def _left_on_management_switches(switches: list[Switch], graph: Graph, readings: Sequence[Reading]) -> list[Reading]:
    ports = (port for switch in switches if switch.is_aside for port in switch.ports if port.peer.startswith("H-"))
    hosts = set(filter(None, map(graph.namer.host_of, ports)))
    nodes = _if_unlisted(hosts - graph.host_names(), readings) if hosts else []
    return [Reading(source="the fabric", trust=Trust.LABEL, nodes=nodes, is_incidental=True)] if nodes else []


def _if_unlisted(hosts_on_no_switch: Collection[str], readings: Sequence[Reading]) -> list[Node]:
    """Where no source lists the nodes, these would vanish without a word."""
    is_listed = any(reading.nodes and not reading.is_incidental for reading in readings)
    return [] if is_listed else list(map(Node, hosts_on_no_switch))


def _listed(claims: dict[str, list[Claim]], readings: Sequence[Reading]) -> Collection[str]:
    """The nodes that a source lists, as opposed to mentioning them."""
    if not any(reading.is_incidental and reading.nodes for reading in readings):
        return claims
    return {name for name, own in claims.items() if not all(reading.is_incidental for reading, _ in own)}


def _awaiting_its_clique(node: Node) -> Node:
    if node.unread and not node.last_partition and rack_scale_product(node.product):
        return node._replace(reason="neither the GPU Operator nor an agent has reported its clique yet")
    return node


def _gpu_nodes(listed: Collection[str], nodes: list[Node]) -> Collection[str]:
    cpu_only = [node.name for node in nodes if node.is_cpu_only]
    return set(listed).difference(cpu_only) if cpu_only else listed


def _claims_by_node(readings: Sequence[Reading], aliases: dict[str, str]) -> dict[str, list[Claim]]:
    claims: dict[str, list[Claim]] = {}
    for reading in readings:
        for node in reading.nodes:
            if node.name in aliases:
                node = node._replace(name=aliases[node.name])
            claims.setdefault(node.name, []).append((reading, node))
    return claims


def _with_known_names(layout: Layout, nodes: list[Node]) -> Layout:
    """A group keeps the name it has in an earlier snapshot, even if the switch that lent it is gone."""
    known = {node.name: node.switches for node in nodes if node.switches}
    if not known or not (renames := remembered_names(layout.paths, known)):
        return layout
    return replace(
        layout,
        paths={node: tuple(renames.get(name, name) for name in path) for node, path in layout.paths.items()},
        groups=[group._replace(name=renames.get(group.name, group.name)) for group in layout.groups],
    )


def _respelled(cables: Sequence[Cable], aliases: dict[str, str]) -> list[Cable]:
    return [cable._replace(node=aliases[cable.node]) if cable.node in aliases else cable for cable in cables]


def _source_findings(
    readings: Sequence[Reading], aliases: dict[str, str], names: set[str], fresh_fabric: bool
) -> list[Finding]:
    """What the sources themselves reported, as far as it concerns these nodes and still holds."""
    kept = []
    fresh_gpus = any(Aspect.NVLINK in reading.covers and not reading.taken_at for reading in readings)
    fresh_links = any(reading.link_reports and not reading.taken_at for reading in readings)
    for reading in readings:
        for finding in reading.findings:
            if reading.taken_at and fresh_links and finding.code in (codes.LINK_IN_DOUBT.name, codes.LINKS_UNREAD.name):
                continue
            if reading.taken_at and findings.is_superseded(finding, fresh_fabric, fresh_gpus):
                continue
            concerned = names.intersection(aliases.get(node, node) for node in finding.nodes)
            if not finding.nodes or finding.code in findings.ABOUT_OTHER_HOSTS:
                kept.append(finding)
            elif concerned:
                kept.append(replace(finding, nodes=tuple(hostlist.ordered(concerned))))
    return kept


def _groups_in_use(groups: dict[str, SwitchGroup], nodes: list[Node]) -> tuple[SwitchGroup, ...]:
    in_use = {name for path in {node.switches for node in nodes} for name in path}
    return tuple(sorted((groups[name] for name in in_use & groups.keys()), key=lambda g: (g.tier, g.name)))
