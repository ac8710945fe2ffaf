"""Whether a node's partition was redrawn while its agent was silent. Nothing then tells which side the node is on.

Both times are kept on the nodes, since the agents and the controller each see only a part of it.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from topolabel.generators.labels.desired import moment_of, stamp_of
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import NOT_READY, SILENT_AGENT, Node

# An agent's last reading is older than the moment at which its silence is noticed.
_UNNOTICED = timedelta(minutes=10)


def annotations(node: Node, present: KubeNode, now: datetime) -> dict[str, str | None]:
    if node.unread:
        return {}
    is_silent = node.reason in (SILENT_AGENT, NOT_READY) and keys.REPORT in present.annotations
    wanted = {keys.SILENT_SINCE: stamp_of(_silent_since(present, now)) if is_silent else None}
    if left := _partition_left(node, present):
        wanted[keys.LEFT_PARTITION] = f"{stamp_of(now)} {left}"
    return wanted


def in_doubt(nodes: Iterable[Node], cluster: Mapping[str, KubeNode], now: datetime) -> set[str]:
    present = [(node, cluster[node.name]) for node in nodes if node.name in cluster]
    silent = [own for node, own in present if node.reason == SILENT_AGENT and keys.CLIQUE in own.labels]
    if not silent:
        return set()
    last_left = _recorded_moves(cluster.values(), now)
    last_left |= {left: now for node, own in present if (left := _partition_left(node, own))}
    return {
        own.name
        for own in silent
        if (moved := last_left.get(own.labels[keys.CLIQUE])) and moved > _silent_since(own, now) - _UNNOTICED
    }


def _silent_since(present: KubeNode, now: datetime) -> datetime:
    return moment_of(present.annotations.get(keys.SILENT_SINCE, ""), now) or now


def _partition_left(node: Node, present: KubeNode) -> str | None:
    had = present.labels.get(keys.CLIQUE) or present.annotations.get(keys.LAST_PARTITION)
    if not (had and node.partition) or had in (node.partition, keys.legal_value(node.partition)):
        return None
    return keys.legal_value(had)


def _recorded_moves(nodes: Iterable[KubeNode], now: datetime) -> dict[str, datetime]:
    """Partition -> when a node last left it."""
    last_left: dict[str, datetime] = {}
    for node in nodes:
        stamp, _, partition = node.annotations.get(keys.LEFT_PARTITION, "").partition(" ")
        if partition and (moved := moment_of(stamp, now)):
            last_left[partition] = max(moved, last_left.get(partition, moved))
    return last_left
