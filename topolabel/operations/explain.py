"""Gathers why a node has its labels and its block."""

from collections.abc import Sequence

from topolabel.base.errors import InputError
from topolabel.generators import labels, slurm
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading
from topolabel.model.snapshot import Snapshot
from topolabel.operations import links
from topolabel.operations.sources import Sources, history_of
from topolabel.topology import merge
from topolabel.topology.links.matching import host_key
from topolabel.topology.slurm.model import Block
from topolabel.views.explain import Explanation


def explain(
    name: str,
    sources: Sources,
    readings: Sequence[Reading],
    snapshot: Snapshot,
    policy: LabelPolicy,
    slurm_options: slurm.SlurmOptions,
) -> Explanation:
    is_a_node = any(host_key(node.name) == host_key(name) for node in snapshot.nodes)
    if not is_a_node and any(host_key(cable.node) == host_key(name) for cable in snapshot.cables):
        raise InputError(f"{name} is on the fabric, but is not one of the nodes; add --nodes {name} to explain it")
    node = snapshot.node_called(name)
    labels_by_node, caveats = labels.for_new_nodes(snapshot, policy)
    expected = links.expected_cabling(None, history_of(sources), snapshot, sources.merging)
    cables = links.check(snapshot, expected, [node.name]) if snapshot.cables else []
    return Explanation(
        node=node,
        claims=merge.claims_about(node.name, readings, sources.merging),
        fabric_sources=[reading.source for reading in readings if reading.fabric or _has_a_table_of(node, reading)],
        cables=[entry for entry in cables if entry.cable.node],
        labels=labels_by_node[node.name],
        block=_block_of(node.name, snapshot, slurm_options),
        findings=[finding for finding in (*snapshot.findings, *caveats) if node.name in finding.nodes],
    )


def _block_of(name: str, snapshot: Snapshot, options: slurm.SlurmOptions) -> Block | None:
    try:
        topologies = slurm.generate(snapshot, options).topologies
    except InputError:  # no node has one
        return None
    return next((block for topology in topologies for block in topology.blocks if name in block.nodes), None)


def _has_a_table_of(node: Node, reading: Reading) -> bool:
    names = {host_key(node.name), host_key(node.host_name or node.name)}
    return any(host_key(table.owner) in names for table in reading.neighbours)
