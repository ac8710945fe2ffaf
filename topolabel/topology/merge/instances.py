"""Joins a cloud's instances to the nodes that run on them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, about, warning
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading, Trust
from topolabel.topology.clouds import addresses, own_names
from topolabel.topology.merge import clouds, host_names


def named(readings: Sequence[Reading]) -> tuple[list[Reading], list[Finding]]:
    """A cloud calls each instance by its id. Any source that knows the id, or the address, gives it a node's name."""
    renamed, of_names = _with_node_names(readings)
    reconciled, of_clouds = clouds.reconciled(renamed)
    return reconciled, of_names + of_clouds


def _with_node_names(readings: Sequence[Reading]) -> tuple[list[Reading], list[Finding]]:
    from_clouds = [reading for reading in readings if reading.trust is Trust.API]
    if not from_clouds:
        return list(readings), []
    listed = {node.name for reading in from_clouds for node in reading.nodes if node.name == node.instance_id}
    # A cloud's own names come last. A name outlives its instance, so a stored snapshot may have the wrong one.
    naming = [reading for reading in readings if reading.trust not in (Trust.API, Trust.SNAPSHOT)]
    nodes = [node for reading in naming for node in reading.nodes]
    by_address = addresses.join(nodes, from_clouds)
    candidates = _candidates(naming, by_address.instances)
    own = own_names.join(from_clouds, candidates, {node.name for node in nodes})
    candidates |= own.hosts
    names = {}
    findings = _shared_addresses(nodes, by_address.undecided) + own.findings
    for instance, hosts in candidates.items():
        if len(hosts) == 1:
            names[instance] = hosts[0]
        elif instance in listed:
            message = f"{', '.join(hosts)} all claim instance {instance}, so it was joined to none."
            findings.append(warning(codes.AMBIGUOUS_NAME, message, hosts))
    nameless = listed - candidates.keys()
    if nameless and any(reading.from_scheduler for reading in readings):
        message = (
            f"{brief(nameless)}: no node runs on these instances, so they go by their ids. Leave them out with --nodes."
        )
        findings.append(warning(codes.UNNAMED_INSTANCE, message, nameless))
    return [_renamed(reading, names) for reading in readings], findings


def _renamed(reading: Reading, names: dict[str, str]) -> Reading:
    if not any(node.name in names for node in reading.nodes):
        return reading
    findings = [about(each, (names.get(name, name) for name in each.nodes)) for each in reading.findings]
    return replace(host_names.renamed(reading, names), findings=findings)


def _candidates(readings: Sequence[Reading], at_address: Mapping[str, str]) -> dict[str, list[str]]:
    """Instance id -> the nodes that claim it, in the most trusted sources that name any."""
    claims: dict[str, dict[Trust, set[str]]] = {}
    for reading in readings:
        for node in reading.nodes:
            if claimed := node.instance_id or at_address.get(node.address or ""):
                claims.setdefault(claimed, {}).setdefault(reading.trust, set()).add(node.name)
    return {instance: sorted(by_trust[min(by_trust)]) for instance, by_trust in claims.items()}


def _shared_addresses(nodes: Sequence[Node], undecided: Mapping[str, list[str]]) -> list[Finding]:
    identified = {node.name for node in nodes if node.instance_id}
    return [
        warning(
            codes.SHARED_ADDRESS,
            f"{node.name}: instances in several networks have its address {node.address}, and none that is running "
            f"({', '.join(undecided[node.address])}) is clearly this node, so it was joined to none. "
            "Set its InstanceId in Slurm, or give a nameMap.",
            [node.name],
        )
        for node in nodes
        if node.address and node.address in undecided and node.name not in identified
    ]


def with_cloud_domains(nodes: list[Node]) -> list[Node]:
    """A rack goes by its ClusterUUID if any of its nodes tells it, and else by the cloud's id for it."""
    racks: dict[str, set[str]] = {}
    for node in nodes:
        if node.cloud_domain:
            domains = racks.setdefault(node.cloud_domain, set())
            if node.domain is not None:
                domains.add(node.domain)
    names = {}
    for rack, domains in racks.items():
        if not domains:
            names[rack] = rack
        elif len(domains) == 1:
            names[rack] = domains.pop()
    if not names:
        return nodes
    return [node if node.domain else node._replace(domain=names.get(node.cloud_domain or "")) for node in nodes]
