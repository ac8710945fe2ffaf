"""What each node is grouped by. Equal values should mean that the GPUs can reach each other."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.nodes import Node, State, rack_scale_product


class Accelerator(NamedTuple):
    value: str
    scope: str


class AcceleratorSource(NamedTuple):
    scope: str
    value_of: Callable[[Node], str | None]


# The choices for acceleratorSource, finest first.
SOURCES = {
    "clique": AcceleratorSource(scope="partition", value_of=lambda node: node.partition),
    "ultraserver": AcceleratorSource(scope="domain", value_of=lambda node: node.cloud_domain),
    "capacity-block": AcceleratorSource(scope="reservation", value_of=lambda node: node.reservation),
}
_RISKS = {
    "domain": "the cloud's id for their rack, which may be split into partitions that share no NVLink",
    "reservation": "their capacity block, which may hold several NVLink partitions or none",
}


def choose(nodes: Collection[Node], sources: Sequence[str] = ()) -> dict[str, Accelerator]:
    """With no `sources`, a node falls back to something coarser only if its group shows no sign of cliques."""
    if sources:
        return {node.name: first for node in nodes if (first := _first(node, sources))}
    with_cliques = _groups_with_cliques(nodes)
    chosen = {}
    for node in nodes:
        first = _first(node, list(SOURCES))
        if first and (node.partition or (_may_fall_back(node) and first.value not in with_cliques)):
            chosen[node.name] = first
    return chosen


def awaited(nodes: Collection[Node]) -> set[str]:
    """Nodes whose clique is due, in a group that has none yet. Nothing speaks against what they are grouped by now."""
    with_cliques = _groups_with_cliques(nodes) - {None}
    return {
        node.name for node in nodes if _is_due(node) and with_cliques.isdisjoint((node.cloud_domain, node.reservation))
    }


def _groups_with_cliques(nodes: Collection[Node]) -> set[str | None]:
    known = (node for node in nodes if node.partition or node.last_partition)
    return {group for node in known for group in (node.cloud_domain, node.reservation)}


def _is_due(node: Node) -> bool:
    """A node that is `unknown` for a reason is still to be read, and a rack-scale one will then have a clique."""
    return (
        node.state is State.UNKNOWN
        and not (node.unread or node.last_partition)
        and bool(rack_scale_product(node.product))
    )


def _may_fall_back(node: Node) -> bool:
    return node.state in (State.UNKNOWN, State.NO_NVLINK) and not (node.last_partition or _is_due(node))


def _first(node: Node, sources: Sequence[str]) -> Accelerator | None:
    for name in sources:
        source = SOURCES[name]
        if value := source.value_of(node):
            return Accelerator(value=value, scope=source.scope)
    return None


def caveats(nodes: Collection[Node], chosen: Mapping[str, Accelerator]) -> Iterator[Finding]:
    for scope, risk in _RISKS.items():
        if names := [name for name, accelerator in chosen.items() if accelerator.scope == scope]:
            yield warning(
                codes.COARSE_ACCELERATOR,
                f"{brief(names)}: grouped by {risk}. Only the GPUs can tell: add nvidia-smi readings to the sources "
                "and leave acceleratorSource at auto.",
                names,
            )
    idle = (node for node in nodes if node.name not in chosen and node.state in (State.UNKNOWN, State.NO_NVLINK))
    if waiting := [node.name for node in idle if (node.reservation or node.cloud_domain) and not node.last_partition]:
        message = f"{brief(waiting)}: no clique, and not grouped by anything coarser, since a clique may yet come."
        yield warning(codes.WAITING_FOR_CLIQUE, f"{message} Check Fabric Manager there.", waiting)
