"""A verdict as JSON, and as the rows by which it is found again."""

from collections.abc import Sequence
from typing import Any

from topolabel.base.clock import stamp
from topolabel.model.evidence import Event, chronology
from topolabel.model.faults import Fault, VerdictRow
from topolabel.model.verdict import Origin, Verdict, quoted
from topolabel.store.verdicts import WholeVerdict
from topolabel.topology.racks import Racks
from topolabel.views.verdict import part, sentence

_LONGEST_LINE = 300
_OF_A_REPORT = "connector source status reason observation_count unreadable_count location"


def to_data(verdict: Verdict) -> dict[str, Any]:
    job, first = verdict.execution, verdict.first_error
    return {
        "execution": _pick(job, "id state nodes sluid key") | {"start": stamp(job.start), "end": stamp(job.end)},
        "problems": list(job.problems),
        "terminal_state": verdict.terminal_state,
        "sub_domain": verdict.sub_domain,
        "origins": list(map(_origin, verdict.origins)),
        "victims": list(verdict.victims),
        "leads": [
            _pick(lead, "rule message node gpu link domain rank") | {"evidence": _evidence(lead.events)}
            for lead in verdict.leads
        ],
        "first_error": _pick(first, "at node rank text") if first else None,
        "restart": verdict.restart,
        "hung": verdict.hung,
        "stuck_ranks": list(verdict.stuck_ranks),
        "connector_reports": [_pick(report, _OF_A_REPORT) for report in verdict.reports],
        "rules_skipped": [{"rule": rule, "needs": needs} for rule, needs in verdict.rules_skipped.items()],
    }


def to_whole(verdict: Verdict, racks: Racks) -> WholeVerdict:
    return WholeVerdict(row=to_row(verdict, racks), faults=to_faults(verdict, racks), data=to_data(verdict))


def to_row(verdict: Verdict, racks: Racks) -> VerdictRow:
    job = verdict.execution
    return VerdictRow(
        key=job.key,
        id=job.id,
        state=job.state,
        user=job.user,
        start=job.start,
        end=job.end,
        node_count=len(job.nodes),
        terminal_state=verdict.terminal_state,
        sub_domain=verdict.sub_domain,
        summary=sentence(verdict, racks),
    )


def to_faults(verdict: Verdict, racks: Racks) -> list[Fault]:
    job, faults = verdict.execution, []
    for origin in verdict.origins:
        first = min(origin.events, key=chronology, default=None)
        faults.append(
            Fault(
                key=job.key,
                job=job.id,
                job_start=job.start,
                time=(first and first.time) or job.end or job.start or 0,
                part=part(origin, racks),
                action=racks.in_words(origin.action),
                gpu_uuid=origin.ticket.gpu_uuid,
                evidence=f"{first.at}: {first.text[:_LONGEST_LINE]}" if first else None,
                **_pick(origin, "kind cause confidence rule node gpu link domain"),
            )
        )
    return faults


def _origin(origin: Origin) -> dict[str, Any]:
    data = _pick(origin, "kind node gpu link domain partition switch device confidence cause action victims rule")
    ticket = origin.ticket._asdict() if origin.cause == "hardware" else None
    return data | {"ticket": ticket, "evidence": _evidence(origin.events) + _evidence(origin.corroboration)}


def _evidence(events: Sequence[Event]) -> list[dict[str, Any]]:
    return [_pick(event, "source at node text") | {"time": stamp(event.time)} for event in quoted(events)]


def _pick(subject: object, names: str) -> dict[str, Any]:
    return {name: getattr(subject, name) for name in names.split()}
