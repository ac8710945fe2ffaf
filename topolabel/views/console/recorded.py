"""The concerns that the database tells of: blamed parts, failed burn-ins and quarantined nodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.model.burn_in import BurnInFault
from topolabel.model.faults import Fault
from topolabel.model.nodes import Availability
from topolabel.model.quarantine import JournalEntry
from topolabel.store.burn_in_runs import BurnInRunRow
from topolabel.views.console.concern import Concern, PageLink, Urgency
from topolabel.views.console.layout import RackLayout
from topolabel.views.report.words import counted, moment

_MOST_JOBS = 5
_BY_CONFIDENCE = {"high": Urgency.BAD, "medium": Urgency.WARN}
_IN_SERVICE = (Availability.IDLE, Availability.BUSY)
_IN_A_RACKS_SWITCHES = ("switch-asic", "switch-tray", "link")


class OpenRecords(NamedTuple):
    faults: Sequence[Fault] = ()  # of recent verdicts
    cleared: Mapping[str, float] = {}  # by node, when it last left the quarantine or passed a burn-in
    taken: Sequence[JournalEntry] = ()
    held: Mapping[str, str] = {}  # by the scheduler's own word, each with its reason
    burn_in_faults: Sequence[BurnInFault] = ()
    runs: Sequence[BurnInRunRow] = ()  # newest first


def concerns(layout: RackLayout, records: OpenRecords) -> list[Concern]:
    return [*_of_blames(layout, records), *_of_burn_ins(layout, records), *_of_the_quarantine(layout, records)]


def _of_blames(layout: RackLayout, records: OpenRecords) -> Iterator[Concern]:
    faults = (
        fault
        for fault in sorted(records.faults, key=lambda fault: -fault.time)
        if fault.cause == "hardware" and not _is_cleared(fault, layout, records.cleared)
    )
    for part, own in grouped(faults, lambda fault: fault.part).items():
        latest, jobs = own[0], {fault.job.partition(".")[0]: fault for fault in reversed(own)}
        newest = sorted(jobs.values(), key=lambda fault: -fault.time)[:_MOST_JOBS]
        urgency = max(_BY_CONFIDENCE.get(fault.confidence, Urgency.NOTE) for fault in own)
        trays = trays_at_stake(latest, layout) if latest.node else []
        who = f"Job {latest.job_name} blames" if len(jobs) == 1 else f"{counted(len(jobs), 'job')} blame"
        yield Concern(
            urgency=urgency,
            mark="blamed",
            message=f"{who} {part}, last at {moment(latest.time)} UTC ({latest.confidence} confidence).",
            trays=trays,
            racks=layout.racks_of(trays) or _rack_of_domain(layout, latest.domain),
            details=[latest.action],
            references=[PageLink(kind="verdicts", name=fault.key, label=f"job {fault.job_name}") for fault in newest],
            is_of_the_switches=not latest.node and latest.kind in _IN_A_RACKS_SWITCHES,
            is_a_blame=True,
        )


def trays_at_stake(fault: Fault, layout: RackLayout) -> list[str]:
    """Its tray, under a new name if its host was renamed; or all the trays of the rack whose switches it blames."""
    if fault.node:
        tray = layout.tray_called(fault.node) or layout.tray_with_gpu(fault.gpu_uuid)
        return [tray.name if tray else fault.node]
    rack = layout.rack_called(fault.domain) if fault.kind in _IN_A_RACKS_SWITCHES else None
    return rack.hosts if rack else []


def _is_cleared(fault: Fault, layout: RackLayout, cleared: Mapping[str, float]) -> bool:
    trays = trays_at_stake(fault, layout)
    since = sum(cleared.get(name, -1) >= fault.time for name in trays)
    return cleared.get(fault.node or "", -1) >= fault.time or 2 * since > len(trays)


def _of_burn_ins(layout: RackLayout, records: OpenRecords) -> Iterator[Concern]:
    for fault in records.burn_in_faults:
        trays, run = layout.spelled([fault.node]), run_at(records.runs, fault.time)
        yield Concern(
            urgency=Urgency.BAD,
            mark="burn-in",
            message=f"The burn-in of {moment(fault.time)} UTC failed {fault.part}: {fault.evidence.rstrip('.')}.",
            trays=trays,
            racks=layout.racks_of(trays)
            or _rack_of_domain(layout, fault.domain)
            or layout.racks_of(layout.spelled(fault.nodes)),
            details=[fault.action],
            references=[PageLink(kind="burn-ins", name=run.id, label="the burn-in")] if run else (),
            is_of_the_switches=fault.kind == "switch-tray",
        )


def _of_the_quarantine(layout: RackLayout, records: OpenRecords) -> Iterator[Concern]:
    told = {name: f"The quarantine holds {name}: {reason}" for name, reason in records.held.items()}
    for entry in records.taken:
        node = layout.tray_called(entry.node)
        is_returned = node and node.scheduling and node.scheduling.availability in _IN_SERVICE
        if not is_returned:
            told[entry.node] = f"The quarantine took {entry.node} at {moment(entry.time)} UTC: {entry.reason}"
    for name, message in told.items():
        trays = layout.spelled([name])
        yield Concern(
            urgency=Urgency.WARN,
            mark="quarantined",
            message=f"{message.rstrip('.')}.",
            trays=trays,
            racks=layout.racks_of(trays),
        )


def run_at(runs: Sequence[BurnInRunRow], time: float) -> BurnInRunRow | None:
    """A result or a fault does not name its run, but only one run goes on at a time."""
    return next((run for run in runs if run.started <= time <= (run.ended or run.started)), None)


def _rack_of_domain(layout: RackLayout, domain: str | None) -> tuple[str, ...]:
    rack = layout.rack_called(domain)
    return (rack.name,) if rack else ()
