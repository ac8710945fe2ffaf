"""Why a node has its labels and its block."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from topolabel.base.hostlist import fold
from topolabel.base.terminal import printable
from topolabel.model.cables import CableHealth
from topolabel.model.findings import Finding
from topolabel.model.nodes import Node
from topolabel.model.readings import Trust
from topolabel.topology.merge.claims import Claim, winner
from topolabel.topology.racks import Racks
from topolabel.topology.slurm.model import Block
from topolabel.views import links, text

_KINDS = {
    Trust.GPU: "the GPUs",
    Trust.CONTROLLER: "the NVLink controller",
    Trust.MANAGER: "the cluster manager",
    Trust.MAP: "a map",
    Trust.LABEL: "the scheduler",
    Trust.API: "the cloud's API",
    Trust.CLOUD_LABEL: "the cloud's labels",
    Trust.SNAPSHOT: "a snapshot",
}


@dataclass(frozen=True, slots=True)
class Explanation:
    node: Node
    claims: Sequence[Claim]  # most trusted first
    fabric_sources: Sequence[str]
    cables: Sequence[CableHealth]
    labels: Mapping[str, str]
    block: Block | None
    findings: Sequence[Finding]


def _said(node: Node) -> str:
    details = {
        "last in": node.last_partition,
        "reservation": node.reservation,
        "instance": node.instance_id,
        "switches": " > ".join(node.switches),
    }
    parts = [f"{key} {value}" for key, value in details.items() if value]
    if not node.unread:
        parts.insert(0, node.partition or (f"{node.state} ({node.reason})" if node.reason else node.state))
    return ", ".join(parts) or "only its name"


def _sources(explanation: Explanation) -> Iterator[str]:
    """With the ids that the sources give, not the racks' names."""
    winning = winner(list(explanation.claims)) if explanation.claims else None
    for claim in explanation.claims:
        reading, said = claim
        won = "  <- wins" if claim is winning and not said.unread else ""
        yield f"{reading.source} ({_KINDS[reading.trust]}): {_said(said)}{won}"
        if len({gpu.partition for gpu in said.gpus}) > 1:
            yield from (f"  GPU {gpu.pci or number}: {gpu.partition or 'none'}" for number, gpu in enumerate(said.gpus))
    if explanation.fabric_sources:
        path = " > ".join(explanation.node.switches) or "does not show it"
        yield f"{', '.join(explanation.fabric_sources)} (the fabric): {path}"


def report(explanation: Explanation, racks: Racks) -> str:
    node, block = explanation.node, explanation.block
    domain = racks.likely_domain(node.name)
    title = f"{node.name}, in rack {racks.name(domain)}" if domain else node.name
    sections = [
        printable(racks.in_words(f"{title}: {_said(node)}")) + "\n",
        _section("Sources, most trusted first", _sources(explanation)),
    ]
    if explanation.cables:
        sections.append(_section("Cables", links.listing(explanation.cables).splitlines()))
    sections.append(_section("Labels", (f"{key}={value}" for key, value in explanation.labels.items())))
    sections.append(
        printable(f"Slurm: block {block.name} ({fold(block.nodes)})" if block else "Slurm: no block") + "\n"
    )
    if explanation.findings:
        sections.append(_section("Findings", text.listing(explanation.findings, racks).splitlines()))
    return "\n".join(sections)


def _section(title: str, lines: Iterable[str]) -> str:
    return f"{title}:\n" + ("".join(f"  {printable(line)}\n" for line in lines) or "  none\n")
