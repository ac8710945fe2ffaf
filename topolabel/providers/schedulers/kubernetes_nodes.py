"""Readings from Node objects, live or saved: the GPU Operator's clique label, and what goes with it."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from topolabel.base.errors import InputError
from topolabel.clients.cluster_view import CliqueSources, ClusterView
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import NOT_READY, Node, State, is_clique, rack_scale_product
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.clouds import label_scheme
from topolabel.providers.clouds.label_scheme import EKS
from topolabel.providers.gpu import gpu_state
from topolabel.providers.saved_file import SavedFile
from topolabel.providers.schedulers import agents_on_nodes

# Products that have no NVLink beyond their own host. Any other may be waiting for its clique.
_SINGLE_HOST = re.compile(r"(?<![A-Z0-9])([AHB][1-8]00|A[134]0G?|L4|L40S?|T4|V100|RTX)(?![0-9])", re.IGNORECASE)


def read_live(cluster: ClusterView, cliques: CliqueSources) -> list[Reading]:
    nodes = cluster.nodes().values()
    labels = from_labels(nodes, "node labels", cliques.label)
    if cliques.label:
        labels = replace(labels, awaits_cliques=labels.awaits_cliques or cluster.has_agents)
    agents, silent = agents_on_nodes.read_live(cluster, nodes)
    if cliques.agents:
        discredited = agents_on_nodes.with_discredited_labels(cluster.nodes(), silent)
        believed = [_without_its_partition(node) if node.name in discredited else node for node in labels.nodes]
        return [replace(labels, nodes=believed), agents, silent]
    not_ready = [node for node in silent.nodes if node.reason == NOT_READY]
    return [labels, replace(agents, nodes=(), covers=frozenset(), findings=()), replace(silent, nodes=not_ready)]


def _without_its_partition(node: Node) -> Node:
    return node._replace(state=State.UNKNOWN, partition=None, last_partition=node.partition)


def recognises(file: SavedFile) -> bool:
    return "kind" in file.first_object or "items" in file.first_object


def read_saved(file: SavedFile) -> list[Reading]:
    return _read_list(file.values or [], file.document.name)


def _read_list(values: list[Any], file: str) -> list[Reading]:
    """`kubectl get nodes -o json|yaml`. It cannot show whether an agent's pod still exists."""
    try:
        # Each value is a List of nodes, or a single Node.
        items = [item for value in values for item in value.get("items", [value])]
        nodes = [KubeNode.of(item) for item in items if item.get("kind", "Node") == "Node"]
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            "not whole `kubectl get nodes` output: each item needs metadata.name and text labels", file
        ) from None
    if not nodes:
        raise InputError("it holds no Node; save `kubectl get nodes -o json`", file)
    if any("items" in value and "kind" not in value and "apiVersion" in value for value in values):
        raise InputError("the list is cut short: it has no closing `kind: List`", file)
    return from_saved(nodes, file)


def from_saved(nodes: Collection[KubeNode], file: str) -> list[Reading]:
    listed = replace(from_labels(nodes, file), kube_nodes=tuple(nodes))
    return [listed, *agents_on_nodes.read(nodes, lambda pod: True), label_scheme.read([EKS], nodes, file)]


def from_labels(nodes: Collection[KubeNode], source: str, clique_key: str | None = keys.GPU_CLIQUE) -> Reading:
    found = [
        (_from_labels(node, clique_key) if clique_key else Node(node.name))._replace(
            address=node.address, instance_id=node.instance_id, product=_product(node)
        )
        for node in nodes
    ]
    return Reading(
        source=source,
        trust=Trust.LABEL,
        covers=frozenset({Aspect.NVLINK} if any(not node.unread for node in found) else ()),
        nodes=found,
        from_scheduler=True,
        # Either is installed for the whole cluster, and takes a while to reach a new node.
        awaits_cliques=bool(clique_key) and any(keys.REPORT in n.annotations or n.has_gpu_operator for n in nodes),
    )


def _product(node: KubeNode) -> str | None:
    return rack_scale_product(node.labels.get(keys.GPU_PRODUCT) or node.labels.get(keys.INSTANCE_TYPE))


def _from_labels(node: KubeNode, clique_key: str) -> Node:
    clique = node.labels.get(clique_key)
    if clique and not (clique_key == keys.GPU_CLIQUE and node.gpu_clique_is_ours):
        return gpu_state.from_partition_id(node.name, clique)
    last_partition = _last_partition(node)
    if not last_partition:
        single_host = _SINGLE_HOST.search(node.labels.get(keys.GPU_PRODUCT, ""))
        return Node(name=node.name, state=State.NO_NVLINK if single_host else State.UNKNOWN)
    domain = gpu_state.from_partition_id(node.name, last_partition).domain
    remembered = Node(node.name, domain=domain, last_partition=last_partition)
    # Where topolabel read the GPUs itself, the label was never the source, so a missing label means nothing.
    if clique or (keys.REPORT in node.annotations and not node.has_gpu_operator):
        return remembered
    return remembered._replace(state=State.PENDING, reason=f"its {clique_key} label has vanished")


def _last_partition(node: KubeNode) -> str | None:
    if recorded := node.labels.get(keys.CLIQUE) or node.annotations.get(keys.LAST_PARTITION):
        return recorded
    accelerator = node.labels.get(keys.ACCELERATOR, "")
    return accelerator if is_clique(accelerator) else None


def as_last_labelled(nodes: Collection[KubeNode]) -> Reading:
    """What a scan or a cloud last said, as far as the labels that were written from it tell."""
    found = [
        Node(
            name=node.name,
            switches=keys.switches_in(node.labels),
            reservation=node.labels.get(keys.RESERVATION),
            cloud_domain=node.labels.get(keys.ACCELERATOR) if node.labels.get(keys.SCOPE) == "domain" else None,
        )
        for node in nodes
    ]
    found = [node for node in found if node != Node(node.name)]
    return Reading(source="the nodes' present labels", trust=Trust.SNAPSHOT, nodes=found, is_incidental=True)
