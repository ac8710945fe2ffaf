"""Detectors propose origins, filters remove them, and what stands is the verdict. Nothing here reads or writes."""

from collections.abc import Sequence
from dataclasses import replace

from topolabel.attribution import conclusion, erring_links, merging, ownership
from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case, Context
from topolabel.attribution.detectors import fabric_events, hangs, hosts, infiniband, nvlink, silent_trays
from topolabel.attribution.filters import place, rivals, time
from topolabel.attribution.filters.contract import ROUTINE, Filter
from topolabel.attribution.places import Places
from topolabel.base.grouping import grouped
from topolabel.model.evidence import GRACE, Evidence, Execution
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.rules import Catalog

DETECTORS = (
    hosts.named_by_a_rule,
    hosts.named_by_the_scheduler,
    nvlink.detect,
    infiniband.ports,
    infiniband.paths,
    fabric_events.detect,
    hangs.mismatches,
)
# In this order. Each sees only what those before it have left.
FILTERS: tuple[Filter, ...] = (
    time.time_not_understood,
    time.part_of_the_start_or_the_end,
    place.outside_the_job,
    place.names_no_host,
    time.clouds_word_is_untimely,
    time.cloud_took_it_back,
    time.after_the_stop,
    time.healed,
    time.outlived,
    time.before_the_work_began,
    time.long_before_the_failure,
    time.after_the_failure,
    time.unnoticed,
    time.undated_beside_dated,
    time.from_any_run,
    place.apart_from_the_stuck_ranks,
    rivals.node_lost_for_another_reason,
    rivals.not_alone,
    rivals.after_signs_of_trouble,
    rivals.caught,
    rivals.the_program_failed_by_itself,
    rivals.placed_better_by_ufm,
    place.on_too_many_nodes,
    rivals.explained,
    rivals.not_the_first_program_error,
)


def attribute(
    executions: Sequence[Execution], snapshot: Snapshot | None, evidence: Evidence, catalog: Catalog
) -> list[Verdict]:
    places = Places(snapshot)
    only_job = len({execution.id.partition(".")[0] for execution in executions}) == 1
    last_steps = {step.id.partition(".")[0]: step for step in executions if "." in step.id}
    last_runs = {job.id: job for job in sorted(executions, key=lambda job: job.start or 0)}
    events = ownership.without_earlier_attempts(evidence.events)
    by_node = grouped(events, lambda event: event.node)
    hostless_by_job = grouped(by_node.get(None, ()), lambda event: event.job)
    lost_ports = [event for event in events if catalog[event.rule].tag == "ib-port"]
    lost_links = [event for event in events if catalog[event.rule].tag == "fabric-link-down"]
    jobs_on = ownership.jobs_by_node(executions)

    def verdict_on(job: Execution) -> Verdict:
        job_ids = [None, *job.job_ids] if job.is_numbered and not only_job else list(hostless_by_job)
        own = [event for job_id in job_ids for event in hostless_by_job.get(job_id, ())]
        own += [event for node in places.for_job(job.nodes) for event in by_node.get(node, ())]
        own = [event for event in own if not ownership.ended_a_later_job(event, job, jobs_on)]
        if last_runs[job.id] is not job:  # a requeued job writes its output anew
            own = [event for event in own if not (event.in_job_output and event.has_no_time_at_all)]
        context = Context(
            only_job=only_job, state=_state_of(job, last_steps), lost_ports=lost_ports, lost_links=lost_links
        )
        case = Case(job, places, replace(evidence, events=own), catalog, context)
        standing, links = _origins(case), erring_links.of_the_job(case)
        if case.terminal_state != "pass":
            standing = erring_links.weighed(case, links, standing)
        return conclusion.verdict(case, standing, links)

    return list(map(verdict_on, executions))


def _state_of(job: Execution, last_steps: dict[str, Execution]) -> str:
    """A job and the step that it ended with are one failure, so each knows what the other's state says."""
    step = last_steps.get(job.id)
    ended_with_it = step and step.end and job.end and 0 <= job.end - step.end <= GRACE
    if job.state == "FAILED" and step and ended_with_it and step.state.startswith("OUT_OF_ME"):
        return step.state
    return job.job_state if job.job_state and job.job_state != "COMPLETED" else job.state


def _origins(case: Case) -> list[Candidate]:
    standing = _filtered(case, [candidate for detect in DETECTORS for candidate in detect(case)])
    if case.terminal_state == "pass":
        _leave_leads(case, dict.fromkeys(standing, "the job passed"))
        return []
    if case.terminal_state == "fail":
        standing = _with_what_logged_nothing(case, standing)
    return merging.merged(case, standing)


def _filtered(case: Case, candidates: list[Candidate]) -> list[Candidate]:
    for remove in FILTERS:
        reasons = dict(remove(case, candidates))
        _leave_leads(case, reasons)
        candidates = [candidate for candidate in candidates if candidate not in reasons]
    return candidates


def _leave_leads(case: Case, reasons: dict[Candidate, str]) -> None:
    for (_, reason), alike in grouped(reasons, lambda candidate: (candidate.rule.id, reasons[candidate])).items():
        if reason != ROUTINE:
            case.doubt(alike, reason)


def _with_what_logged_nothing(case: Case, standing: list[Candidate]) -> list[Candidate]:
    """Silence and old faults are the weakest evidence, so they count only where nothing else explains the failure."""
    if any(each.rule.tag == "bug" or (each.is_the_programs and not each.is_weak and each.node) for each in standing):
        return standing
    of_the_cluster = [candidate for candidate in standing if not candidate.is_the_programs]
    one_of_each = {case.place(node).partition: node for node in case.nodes}
    explained = {
        partition for partition, node in one_of_each.items() if any(case.reaches(c, node) for c in of_the_cluster)
    }
    if silent := list(silent_trays.detect(case, explained)):
        return standing + silent
    # A GPU that awaits its reset looks to the program like one that is busy or missing.
    gpus_were_missing = any(each.rule.tag == "not-ready" or (each.kind == "gpu" and not each.node) for each in standing)
    if gpus_were_missing or all(each.rule.tag == "traceback" for each in standing):
        return list(hosts.never_reset(case, gpus_were_missing)) or standing
    return standing
