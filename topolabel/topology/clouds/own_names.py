"""The names that a cloud itself gives its instances. They count only where no id or address tells the node."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from topolabel.base import hostnames
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.readings import Reading


class OwnNames(NamedTuple):
    hosts: dict[str, list[str]]  # by instance id
    findings: list[Finding]


def key(name: str) -> str:
    return hostnames.short_name(name).casefold()


def join(readings: Sequence[Reading], claims: Mapping[str, list[str]], node_names: Collection[str]) -> OwnNames:
    """`claims` has the nodes that claim each instance. On GKE a node claims its instance by that one's name."""
    names = {instance: name for reading in readings for instance, name in reading.instance_names.items()}
    listed = {node.name for reading in readings for node in reading.nodes}
    unclaimed = [each for each in names if each in listed and each not in claims and each not in node_names]
    taken = {key(host) for hosts in claims.values() for host in hosts} if unclaimed else set()
    found = OwnNames(hosts={}, findings=[])
    for name, instances in grouped(unclaimed, names.__getitem__).items():
        if len(instances) > 1:
            message = f"The instances {brief(instances)} are all called {name}, so they go by their ids."
            found.findings.append(warning(codes.AMBIGUOUS_NAME, message, [*instances, *claims.get(name, ())]))
        elif name in claims:
            found.hosts[instances[0]] = claims[name]
        elif key(name) not in taken and name not in listed:
            found.hosts[instances[0]] = [name]
    return found
