"""Which instance a node's private address means. The same address may be in use in each of an account's networks."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading


class AddressJoin(NamedTuple):
    instances: dict[str, str]  # by address
    undecided: dict[str, list[str]]  # by address, the running instances that have it


def join(nodes: Collection[Node], readings: Sequence[Reading]) -> AddressJoin:
    """For those of the cluster's `nodes` that do not know their instance's id."""
    addresses = {instance: address for reading in readings for instance, address in reading.instance_addresses.items()}
    if not addresses:
        return AddressJoin(instances={}, undecided={})
    networks = {instance: network for reading in readings for instance, network in reading.instance_networks.items()}
    stopped = {instance for reading in readings for instance in reading.stopped_instances}
    listed = {node.name for reading in readings for node in reading.nodes if node.name == node.instance_id}
    wanted = {node.address for node in nodes if not node.instance_id}
    holders = grouped(
        (instance for instance in sorted(addresses) if addresses[instance] in wanted), addresses.__getitem__
    )
    running = {address: [each for each in own if each not in stopped] for address, own in holders.items()}

    certain = {node.instance_id for node in nodes if node.instance_id}
    certain.update(own[0] for own in holders.values() if len(own) == 1 and own[0] not in stopped)
    likely = [own[0] for own in running.values() if len(own) == 1]
    # The certain ones count twice, so that they outweigh a stranger that has a stopped node's address.
    votes = Counter(networks[each] for each in (*certain, *certain.union(likely)) if each in networks)

    joined = AddressJoin(instances={}, undecided={})
    for address, own in holders.items():
        most = max(votes[networks.get(each, "")] for each in own)
        candidates = [each for each in running[address] if votes[networks.get(each, "")] == most]
        if len(candidates) > 1:
            candidates = [each for each in candidates if each in listed]
        if len(candidates) == 1:
            joined.instances[address] = candidates[0]
        elif running[address]:
            joined.undecided[address] = running[address]
    return joined
