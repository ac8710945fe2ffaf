"""Origins that a rule or the scheduler names outright, and GPUs that were broken before the job began."""

from collections.abc import Iterator
from dataclasses import replace

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case, bursts
from topolabel.attribution.detectors.fabric_events import FABRIC_TAGS
from topolabel.attribution.detectors.nvlink import LINK_TAGS
from topolabel.base.grouping import grouped
from topolabel.model.evidence import Event, EvidenceSource, chronology

_START_UP = 120  # seconds in which a job counts as having died at its start
_LONGEST_UNNOTICED = 86400  # seconds for which a broken GPU is taken to have stayed in service
_NEEDS_A_RESET = ("1", "2", "4")  # of Xid 154's recovery actions


def named_by_a_rule(case: Case) -> Iterator[Candidate]:
    """One for each part and each time that it failed."""
    events = (
        event
        for event in case.events
        if case.catalog[event.rule].role == "origin" and event.source != EvidenceSource.SWITCH_LOG
        if case.tag_of(event) not in (*LINK_TAGS, *FABRIC_TAGS, "ib-port")
    )

    def story(event: Event) -> tuple[object, ...]:
        # The order of a program's errors matters, so each stands alone.
        line = event.order if event.in_job_output else None
        return event.rule, event.node, event.gpu, event.fields.get("device"), event.time_unreadable, line

    for own in grouped(events, story).values():
        for burst in bursts(own):
            candidate = case.proposed_by(burst)
            yield replace(candidate, link=None) if candidate.kind == "gpu" else candidate


def named_by_the_scheduler(case: Case) -> Iterator[Candidate]:
    job = case.job
    text = f"State={case.state}" + (f" FailedNode={job.failed_node}" if job.failed_node else "")
    said = Event(rule="", source=EvidenceSource.SCHEDULER, at=f"job {job.id}", text=text)
    if job.failed_node in case.nodes and case.state.startswith(("NODE_FAIL", "REQUEUED", "BOOT_FAIL", "FAILED")):
        yield case.inferred("scheduler-node-fail", [said._replace(node=job.failed_node)])
    if case.state.startswith("OUT_OF_ME"):
        yield case.inferred("scheduler-out-of-memory", [said])


def awaiting_recovery(case: Case, events: list[Event]) -> list[Event]:
    """For each GPU that still needed a reset or a reboot after these events, the line that says so."""
    waiting = []
    for own in grouped(sorted(events, key=chronology), lambda event: event.node).values():
        latest: dict[str | None, Event] = {}
        for event in own:
            if case.tag_of(event) == "boot":
                latest.clear()
            elif "recovery" in event.fields:
                latest[event.gpu] = event
        waiting += [event for event in latest.values() if event.fields["recovery"] in _NEEDS_A_RESET]
    return waiting


def never_reset(case: Case, gpus_were_missing: bool) -> Iterator[Candidate]:
    """Without the driver's word that a reset is due, an earlier fault counts only if the job could not use a GPU."""
    start, end = case.job.start, case.job.end
    if start is None or end is None or end - start > _START_UP:
        return
    before = [event for event in case.outside if event.time and event.time < start and event.node in case.nodes]
    broken = awaiting_recovery(case, before)
    if gpus_were_missing and not broken:
        boots = {
            event.node: event.time or 0 for event in sorted(before, key=chronology) if case.tag_of(event) == "boot"
        }
        faults = (event for event in before if case.catalog[event.rule].breaks_a_gpu)
        broken = [e for e in faults if (e.time or 0) > max(boots.get(e.node, 0), start - _LONGEST_UNNOTICED)]
    yield from (case.inferred("gpu-never-reset", [event]) for event in broken)
