"""What burn-ins found in a job's nodes and racks. A burn-in runs at another time than the job, so these are leads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from topolabel.base import hostnames
from topolabel.base.clock import stamp
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model.burn_in import BurnInFault
from topolabel.model.burn_in_record import nodes_at_fault
from topolabel.model.evidence import Event, Execution
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Lead, Verdict

_RULE = "failed-burn-in"
_SHORTLY = 86400  # seconds after a job within which a fault that is found was likely there already
_MOST_LEADS = 10

_Answered = tuple[BurnInFault, float | None]  # with the start of the run that answered it


def added(verdicts: Sequence[Verdict], faults: Sequence[_Answered], snapshot: Snapshot | None) -> list[Verdict]:
    if not faults:
        return list(verdicts)
    index = _FaultsByPlace(faults, {node for verdict in verdicts for node in verdict.execution.nodes}, snapshot)
    return [replace(each, leads=[*_leads(each, index.under(each.execution)), *each.leads]) for each in verdicts]


class _FaultsByPlace:
    def __init__(self, faults: Sequence[_Answered], job_nodes: set[str], snapshot: Snapshot | None) -> None:
        names = _as_jobs_spell({node for fault, _ in faults for node in nodes_at_fault(fault)}, job_nodes, snapshot)
        self._domains = {node.name: node.domain for node in (snapshot.nodes if snapshot else ()) if node.domain}
        self._by_node: dict[str, list[_Answered]] = {}
        self._by_domain: dict[str | None, list[_Answered]] = {}
        for stored, answered in faults:
            nodes = tuple(names[node] for node in nodes_at_fault(stored))
            fault = stored._replace(nodes=nodes, node=nodes[0] if stored.node else None)
            for node in nodes:
                self._by_node.setdefault(node, []).append((fault, answered))
            if fault.domain and fault.kind in ("switch-tray", "ib-switch"):
                self._by_domain.setdefault(fault.domain, []).append((fault, answered))

    def under(self, job: Execution) -> list[BurnInFault]:
        """For each part, the last finding before the job's end, or else the first after it."""
        start, end = job.start or job.end or math.inf, job.end or math.inf
        near = {each for node in job.nodes for each in self._by_node.get(node, ())}
        near.update(*(self._by_domain.get(domain, ()) for domain in set(map(self._domains.get, job.nodes))))
        current = [fault for fault, answered in near if fault.time <= end + _SHORTLY and not _by(answered, start)]
        # A link matters only to a job that has both of its ends.
        used = [fault for fault in current if fault.kind != "link" or len(set(fault.nodes) & set(job.nodes)) > 1]
        used.sort(key=lambda fault: (fault.part, fault.plane))
        used.sort(key=lambda fault: fault.time if fault.time > end else -fault.time)
        return [own[0] for own in grouped(used, lambda fault: fault.node or fault.part).values()]


def _by(answered: float | None, moment: float) -> bool:
    return answered is not None and answered <= moment


def _as_jobs_spell(spellings: set[str], job_nodes: set[str], snapshot: Snapshot | None) -> Mapping[str, str]:
    by_host = {host: node for node, host in (snapshot.host_names() if snapshot else {}).items()}
    known = {*job_nodes, *by_host, *(node.name for node in (snapshot.nodes if snapshot else ()))}
    sources = [hostnames.Spellings(rank=0, names=known), hostnames.Spellings(rank=1, names=spellings - known)]
    aliases = hostnames.match(sources).aliases
    matched = {name: aliases.get(name, name) for name in spellings}
    return {name: match if match in job_nodes else by_host.get(match, match) for name, match in matched.items()}


def _leads(verdict: Verdict, faults: Sequence[BurnInFault]) -> Iterator[Lead]:
    effect = "have been slowed by it" if verdict.terminal_state != "fail" else "have suffered from it"
    for fault in faults[:_MOST_LEADS]:
        after = ", after the job," if fault.time > (verdict.execution.end or math.inf) else ""
        found = f"The burn-in of {stamp(fault.time)}{after} found a fault of {fault.part} on the {fault.plane} plane"
        event = Event(rule=_RULE, source="burn-in", at="burn-in", text=fault.evidence, time=fault.time, node=fault.node)
        yield Lead(
            rule=_RULE,
            message=f"{found}: {fault.evidence.rstrip('.')}. The job may {effect}.",
            events=[event],
            node=fault.node,
            domain=fault.domain,
        )
    if rest := faults[_MOST_LEADS:]:
        trays = [fault.node for fault in rest if fault.node]
        among = f", among them {brief(trays)}" if trays else ""
        yield Lead(rule=_RULE, message=f"Burn-ins found faults of {len(rest)} more of the job's parts{among}.")
