"""Sets right what only all the clouds' readings together can show."""

from collections.abc import Sequence
from dataclasses import replace

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note
from topolabel.model.nodes import Node, State, is_clique
from topolabel.model.readings import Aspect, Reading, Trust

_CLOUDS = (Trust.API, Trust.CLOUD_LABEL)


def reconciled(readings: Sequence[Reading]) -> tuple[list[Reading], list[Finding]]:
    """The instances must have their nodes' names by now."""
    if not any(reading.trust in _CLOUDS and (reading.nodes or reading.findings) for reading in readings):
        return list(readings), []
    return _of_one_depth(_without_false_waiting(_without_unasked_switches(readings)))


def _without_unasked_switches(readings: Sequence[Reading]) -> list[Reading]:
    """A saved node list is read for EKS's labels unasked. A provider that read its labels had parameters to obey."""
    saved_lists = {reading.source for reading in readings if reading.kube_nodes}
    asked = [
        reading for reading in readings if reading.trust is Trust.CLOUD_LABEL and reading.source not in saved_lists
    ]
    found_placeholders = any(each.code == codes.PLACEHOLDER_ID.name for reading in asked for each in reading.findings)
    if not (found_placeholders or any(Aspect.SWITCHES in reading.covers for reading in asked)):
        return list(readings)
    return [
        replace(reading, nodes=[node._replace(switches=()) for node in reading.nodes], findings=())
        if reading.trust is Trust.CLOUD_LABEL and reading.source in saved_lists
        else reading
        for reading in readings
    ]


def _without_false_waiting(readings: Sequence[Reading]) -> list[Reading]:
    """A node that we labelled with a cloud's partition has no clique label, which looks as if that had vanished."""
    claimed = {
        node.name: reading.trust is Trust.CLOUD_LABEL and is_clique(node.partition)
        for reading in readings
        if reading.trust in _CLOUDS
        for node in reading.nodes
        if node.partition
    }

    listed = {(node.name, node.partition) for each in readings if each.trust is Trust.API for node in each.nodes}

    def corrected(node: Node) -> Node:
        if node.state is not State.PENDING or node.name not in claimed or not node.last_partition:
            return node
        # A clique may be the GPU Operator's. The reader of labels has looked, and claims none where it may be.
        came_from_the_cloud = claimed[node.name] or not is_clique(node.last_partition)
        is_confirmed = (node.name, node.last_partition) in listed
        return node._replace(state=State.UNKNOWN, reason=None) if came_from_the_cloud or is_confirmed else node

    return [
        replace(reading, nodes=list(map(corrected, reading.nodes)))
        if claimed and reading.trust is Trust.LABEL
        else reading
        for reading in readings
    ]


def _of_one_depth(readings: Sequence[Reading]) -> tuple[list[Reading], list[Finding]]:
    """Tiers count from the nearest, so a short path repeats its nearest switch to keep each of the others in one tier.

    Paths under other roots share no switch with it, and stay as they are.
    """
    most_trusted_last = (reading for reading in reversed(readings) if reading.trust in _CLOUDS)
    paths = {node.name: node.switches for reading in most_trusted_last for node in reading.nodes if node.switches}
    depths = {path[-1]: len(path) for path in sorted(set(paths.values()), key=len)}
    short = {name: path for name, path in paths.items() if len(path) < depths[path[-1]]}
    if not short:
        return list(readings), []

    def lengthened(node: Node) -> Node:
        path = short.get(node.name)
        return node._replace(switches=path[:1] * (depths[path[-1]] - len(path)) + path) if path else node

    message = (
        f"{brief(short)}: fewer switch tiers than other nodes under the same top switch, so their nearest switch "
        "stands for the tiers that they lack."
    )
    return [
        replace(reading, nodes=list(map(lengthened, reading.nodes))) if reading.trust in _CLOUDS else reading
        for reading in readings
    ], [note(codes.MIXED_DEPTHS, message, short)]
