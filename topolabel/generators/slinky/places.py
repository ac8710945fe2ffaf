"""A node's annotation, such as `block:rack1,tree:core:spine1:leaf3`, and the memory that the annotations are.

A place belongs to a Kubernetes node, but the file has it under the name of a pod, which may move.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from topolabel.base.grouping import grouped
from topolabel.model.kube_node import KubeNode
from topolabel.topology.slurm.model import SlurmTopology

ANNOTATION = "topology.slinky.slurm.net/spec"


def annotations(hosts: Mapping[str, KubeNode], topologies: Sequence[SlurmTopology]) -> dict[str, str]:
    """By Kubernetes node. A tree's path is whole, top first, or slurmctld refuses a leaf that it has not loaded."""
    entries: dict[str, dict[str, str]] = {}
    for topology in sorted(topologies, key=lambda topology: topology.name):
        paths = topology.paths() or {node: (block,) for node, block in topology.places().items()}
        for worker in sorted(paths.keys() & hosts.keys()):
            entry = ":".join([topology.name, *reversed(paths[worker])])
            entries.setdefault(hosts[worker].name, {}).setdefault(topology.name, entry)
    return {host: ",".join(by_topology.values()) for host, by_topology in sorted(entries.items())}


def remembered(
    topology: SlurmTopology, hosts: Mapping[str, KubeNode], cluster: Collection[KubeNode], leaving_out: Collection[str]
) -> SlurmTopology:
    """The stored topology, with each worker where its present node was last put.

    A worker that has no pod just now stays for as long as its block or leaf has a node for it to return to.
    """
    noted = {node.name: unit for node in cluster if (unit := _unit_of(node, topology.name))}
    places = topology.places()
    if noted:
        busy = {host.name for host in hosts.values()}
        with_room = {unit for host, unit in noted.items() if host not in busy}
        places = {worker: unit for worker, unit in places.items() if worker not in hosts and unit in with_room}
        places |= {worker: noted[host.name] for worker, host in hosts.items() if host.name in noted}
    return with_places(topology, {worker: unit for worker, unit in places.items() if worker not in leaving_out})


def with_places(topology: SlurmTopology, places: Mapping[str, str]) -> SlurmTopology:
    members = grouped(places, places.__getitem__)
    return replace(
        topology,
        blocks=tuple(block._replace(nodes=tuple(members.get(block.name, ()))) for block in topology.blocks),
        switches=tuple(switch._replace(nodes=tuple(members.get(switch.name, ()))) for switch in topology.switches),
    )


def _unit_of(node: KubeNode, topology: str) -> str | None:
    entries = (entry.split(":") for entry in node.annotations.get(ANNOTATION, "").split(","))
    return next((path[-1] for name, *path in entries if name == topology and path), None)
