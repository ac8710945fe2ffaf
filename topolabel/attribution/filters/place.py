"""Whose fault would it be?"""

from collections.abc import Sequence

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.attribution.detectors import hangs
from topolabel.attribution.filters.contract import ROUTINE, Removals
from topolabel.base.grouping import grouped
from topolabel.model.evidence import EvidenceSource

# Signs that any node of a partition can show when one of them fails.
ANY_NEIGHBOURS = ("cites-fault", "link-sympathetic")


def outside_the_job(case: Case, candidates: Sequence[Candidate]) -> Removals:
    for candidate in candidates:
        if candidate.node and candidate.node not in case.nodes:
            could_hurt = any(case.reaches(candidate, node) for node in case.nodes)
            yield candidate, "the job did not run there" if could_hurt else ROUTINE


def names_no_host(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A fault in the job's own output stands without a node, since it is this job's."""
    for candidate in candidates:
        first = candidate.events[0]
        is_a_nodes_part = (
            candidate.cause == "hardware" and candidate.rule.spreads != "domain" and not candidate.rule.signal.inferred
        )
        is_a_nodes_part |= candidate.kind in ("gpu", "compute-tray")
        is_a_nodes_part |= first.source == EvidenceSource.CLOUD
        if is_a_nodes_part and not (candidate.node or first.in_job_output or first.source == EvidenceSource.SWITCH_LOG):
            yield candidate, "the line names no host; give the log as HOST=FILE"


def apart_from_the_stuck_ranks(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A fault that merely came at the right time did not stall a rank on another node."""
    stuck_nodes = set(map(case.ranks.node_of, hangs.stuck_ranks(case)))
    if not stuck_nodes or None in stuck_nodes or case.symptoms_tagged("ib-retry"):
        return
    for candidate in candidates:
        is_indirect = candidate.has("circumstantial", "needs-victims") and candidate.cause == "hardware"
        if is_indirect and candidate.node and candidate.node not in stuck_nodes and not candidate.first.in_job_output:
            yield candidate, "the ranks that the others waited for were on other nodes"


def on_too_many_nodes(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """Hardware does not fail on most nodes at once."""
    weak = (candidate for candidate in candidates if candidate.is_weak and candidate.cause == "hardware")

    def sign(candidate: Candidate) -> tuple[str, str | None]:
        return candidate.rule.id, candidate.domain if candidate.rule.tag in ANY_NEIGHBOURS else None

    for alike in grouped(weak, sign).values():
        first, count = alike[0], len({candidate.node for candidate in alike} - {None})
        spreads_to_peers = first.rule.tag in ANY_NEIGHBOURS or first.has("alone")
        if count > 1 and (spreads_to_peers or (first.kind != "ib-port" and 2 * count > len(case.nodes))):
            yield from ((candidate, f"{count} nodes say the same, so it points at none of them") for candidate in alike)
