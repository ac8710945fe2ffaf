"""Whose line is it? Picks out the events that can concern one job, and gives each its node."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from topolabel.attribution.places import Place
from topolabel.attribution.ranks import Ranks
from topolabel.model.evidence import (
    GRACE,
    WIDEST_ZONE_ERROR,
    Event,
    EvidenceSource,
    Execution,
    chronology,
)

_ATTEMPT = re.compile(r"\battempt_([0-9]{1,6})/")
_JOB_IN_CGROUP = re.compile(r"\bjob_([0-9]+)")


class Owned(NamedTuple):
    during: list[Event]  # in time order
    outside: list[Event]  # before or after the job
    ranks: Ranks


def without_earlier_attempts(events: Sequence[Event]) -> list[Event]:
    """torchrun keeps each restart's output in a folder of its own, and the job outlived all but the last."""
    attempts = {
        event.log: int(found[1]) for event in events if event.in_job_output and (found := _ATTEMPT.search(event.at))
    }
    last: dict[str | None, int] = {}
    for event in events:
        last[event.job] = max(last.get(event.job, 0), attempts.get(event.log, 0))
    return [e for e in events if not e.has_no_time_at_all or attempts.get(e.log, last[e.job]) == last[e.job]]


def sort_out(
    job: Execution, events: Sequence[Event], places: Mapping[str, Place], gpus_per_node: int | None, only_job: bool
) -> Owned:
    """Unless it is the `only_job`, a line with neither host nor job id cannot be taken for this one's."""
    nodes = set(job.nodes)
    domains = {domain for node in nodes if (domain := places[node].domain)}
    own = []
    for event in events:
        if event.source == EvidenceSource.SWITCH_LOG:
            own += _in_its_racks(event, domains)
        elif not _is_another_jobs(event, job) and _is_from_nearby(event, nodes, places, only_job):
            own.append(event)
    during, outside = _by_time(job, own)
    ranks = Ranks(job, during, gpus_per_node)
    # The first node runs the job's script, so output that lies only under its name may be from any node.
    path_hosts = {event.path_host for event in during if event.path_host}
    trusts_paths = path_hosts != set(job.nodes[:1])
    during = [_placed(event, job, ranks, trusts_paths) for event in during]
    outside = [_placed(event, job, ranks, trusts_paths) for event in outside]
    return Owned(during=sorted(during, key=chronology), outside=outside, ranks=ranks)


def _in_its_racks(event: Event, domains: set[str]) -> list[Event]:
    if event.domain:
        return [event] if event.domain in domains or not domains else []
    return [event._replace(domain=min(domains)) if len(domains) == 1 else event]


def _is_another_jobs(event: Event, job: Execution) -> bool:
    if "cgroup" in event.fields:
        return _is_another_cgroup(event.fields["cgroup"], job)
    if not (event.job and job.is_numbered) or event.job in job.job_ids:
        return False
    # A line names a task of an array by an id of its own, which sacct need not have given.
    may_be_its_raw_id = not job.raw_id and not job.id.partition(".")[0].isdigit() and not event.in_job_output
    return not may_be_its_raw_id


def _is_another_cgroup(cgroup: str, job: Execution) -> bool:
    if named := _JOB_IN_CGROUP.search(cgroup):
        knows_its_id = job.raw_id or job.id.partition(".")[0].isdigit()
        return bool(job.pod_uids or (knows_its_id and named[1] not in job.job_ids))
    if job.pod_uids:
        return not any(uid in cgroup.replace("_", "-") for uid in job.pod_uids)
    if "slurm" in cgroup or cgroup == "/":
        return False
    return job.is_numbered or ".service" in cgroup.rpartition("/")[2]


def _is_from_nearby(event: Event, nodes: set[str], places: Mapping[str, Place], only_job: bool) -> bool:
    if event.node:
        return event.node in (nodes if event.in_job_output else places)
    if event.job or event.source == EvidenceSource.UFM:  # the topology tells whose switch it is
        return True
    return event.path_host in nodes if event.path_host else only_job


def _by_time(job: Execution, events: Sequence[Event]) -> tuple[list[Event], list[Event]]:
    start, end = job.start, float("inf") if job.end is None else job.end + GRACE
    if start is None:
        return [], list(events)

    def is_inside(moment: float | None) -> bool:
        return moment is not None and start <= moment <= end

    dated_logs = {event.log for event in events if is_inside(event.earliest) or is_inside(event.latest)}

    def is_during(event: Event) -> bool:
        if event.time is not None:
            return is_inside(event.time)
        if event.age is not None:
            return event.age <= end - start  # else its log went on for longer after it than the job lasted
        moments = [moment for moment in (event.not_before, event.not_after) if moment is not None]
        if not moments or (min(moments) <= end and max(moments) >= start):
            return True
        # Containers often print times in another zone. That does not disown a file that bears the job's id.
        may_be_the_zone = start - WIDEST_ZONE_ERROR <= moments[0] <= end + WIDEST_ZONE_ERROR
        return may_be_the_zone and event.job in job.job_ids and event.log not in dated_logs

    during: list[Event] = []
    outside: list[Event] = []
    for event in events:
        # In the hour that a clock change repeats, a time has two meanings.
        meant = event._replace(time=event.other_time) if is_inside(event.other_time) else event
        (during if is_during(meant) else outside).append(meant)
    return during, outside


def _placed(event: Event, job: Execution, ranks: Ranks, trusts_paths: bool) -> Event:
    if event.source in (EvidenceSource.SWITCH_LOG, EvidenceSource.UFM, EvidenceSource.CLOUD):
        return event
    if event.in_job_output:
        event = event._replace(rank=ranks.rank_of(event))
    if event.node:
        return event
    if len(job.nodes) == 1 and not job.problems:
        return event._replace(node=job.nodes[0])
    if node := ranks.told_node(event) or (event.path_host if trusts_paths else None):
        return event._replace(node=node)
    node = ranks.node_of(event.rank)
    return event._replace(node=node, node_is_inferred=True) if node else event


def jobs_by_node(executions: Iterable[Execution]) -> dict[str, list[Execution]]:
    """Whole jobs that did not pass, in the order of their starts."""
    jobs_on: dict[str, list[Execution]] = {}
    for job in sorted(executions, key=lambda job: job.start or 0):
        if "." not in job.id and job.state != "COMPLETED" and job.start and job.end:
            for node in job.nodes:
                jobs_on.setdefault(node, []).append(job)
    return jobs_on


def ended_a_later_job(event: Event, job: Execution, jobs_on: Mapping[str, Sequence[Execution]]) -> bool:
    """A line from just after a job's end counts for it, unless the node's next job ran then, and ended nearer to it."""
    if not (event.time and job.end and job.end < event.time <= job.end + GRACE):
        return False
    jobs = jobs_on.get(event.node or "", ())
    begun = bisect_right(jobs, event.time, key=lambda other: other.start or 0)
    later = jobs[begun - 1] if begun else job
    return (later.start or 0) >= job.end and 0 <= (later.end or 0) - event.time < event.time - job.end
