"""The failed runs that a workload's objects show. One failure shows in several of them, and is one run here."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.collectors.jobs.workloads import runs
from topolabel.collectors.jobs.workloads.owners import RunSpan
from topolabel.collectors.jobs.workloads.runs import PodRun
from topolabel.collectors.jobs.workloads.watched import JOB, JOB_SET, WORKLOAD, Family, Reference, WatchedOwner
from topolabel.model.evidence import GRACE

_BAD_ENDS = ("FAILED", "TIMEOUT")
_MAX_REMARKS = 4
_EVICTION = "_eviction-"


class FailedRun(NamedTuple):
    # The owner's uid, and which restart or eviction this is. It is the same whenever and in whatever the run is seen.
    id: str
    subject: Reference
    created: float  # the subject
    end: float
    admitted: float | None
    run: PodRun

    def is_echo_of(self, other_id: str, other_end: float) -> bool:
        """A node that dies can both fail a Job and have Kueue evict it, in either order."""
        is_one_of_each = (_EVICTION in self.id) != (_EVICTION in other_id)
        return is_one_of_each and abs(self.end - other_end) <= GRACE and (self.admitted or 0) < other_end


def ids_in(key: str) -> tuple[str, str]:
    """The subject's uid and the run's id, from that id or from the key of a stored verdict."""
    run_id = re.split("[.@]", key)[0]
    return run_id.partition("_")[0], run_id


def has_a_failure(owner: WatchedOwner) -> bool:
    """Whether it is worth a look at its family."""
    has_restarted = owner.reference.kind == JOB_SET and owner.attempt > 0
    return has_restarted or owner.evictions > 0 or any(span.state in _BAD_ENDS for span in owner.spans)


def failed_runs(family: Family, now: float) -> list[FailedRun]:
    workload = max(_of_kind(family, WORKLOAD), key=lambda owner: owner.created, default=None)
    admissions = workload.spans if workload else (RunSpan(),)
    found = []
    for attempt, signs in grouped(_signs(family, workload, now), lambda sign: sign[0]).items():
        spans = [span for _, span in signs]
        end = min((span.end for span in spans if span.end), default=now)
        admission = admissions[-1] if (admissions[-1].start or math.inf) <= end else admissions[0]
        span = admission._replace(
            state="TIMEOUT" if any(span.state == "TIMEOUT" for span in spans) else "FAILED",
            end=end,
            remarks=tuple(dict.fromkeys(remark for span in spans for remark in span.remarks))[:_MAX_REMARKS],
        )
        found.append(_run(family, f"_restart-{attempt}" if attempt else "", attempt, span))
    if workload and workload.evictions and admissions[0].state and (evicted := admissions[0].end):
        attempt = max((job.attempt for job in _of_kind(family, JOB) if _start(job) < evicted), default=0)
        failure = _run(family, f"{_EVICTION}{workload.evictions}", attempt, admissions[0])
        # The pods of a run that is preempted die too, but only afterwards.
        if admissions[0].state in _BAD_ENDS or any((each.time or evicted) < evicted for each in failure.run.mishaps):
            found.append(failure)
    return found


def _of_kind(family: Family, kind: str) -> Sequence[WatchedOwner]:
    return [owner for owner in family.owners if owner.reference.kind == kind]


def _start(job: WatchedOwner) -> float:
    return job.spans[0].start or job.created


def _signs(family: Family, workload: WatchedOwner | None, now: float) -> Iterator[tuple[int, RunSpan]]:
    """Each thing that says that an attempt failed, with the number of that attempt."""
    jobs, job_sets = _of_kind(family, JOB), _of_kind(family, JOB_SET)
    yield from ((owner.attempt, owner.spans[0]) for owner in (*job_sets, *jobs) if owner.spans[0].state in _BAD_ENDS)
    restarts = max((owner.attempt for owner in (*job_sets, *jobs)), default=0)
    if restarts:
        restarted = min((job.created for job in jobs if job.attempt == restarts), default=now)
        yield restarts - 1, RunSpan(end=restarted)
    if workload and (last := workload.spans[-1]).state in _BAD_ENDS:
        is_the_evicted_run = workload.evictions and len(workload.spans) == 1
        if not is_the_evicted_run:
            yield restarts, last


def _run(family: Family, name: str, attempt: int, span: RunSpan) -> FailedRun:
    """`span` starts with the admission, if Kueue says when that was."""
    end, admitted = span.end or 0, span.start
    jobs = [job for job in _of_kind(family, JOB) if job.attempt == attempt]
    pods = [
        each.pod
        for each in family.pods
        if each.attempt == attempt and (admitted or 0) <= (each.pod.start or each.pod.created) <= end
    ]
    # A Job that Kueue resumes gets a new start time, which is that of a later run.
    began = min((_start(job) for job in jobs if _start(job) <= end), default=None)
    start = max(filter(None, (admitted, began if attempt or not admitted else None)), default=None)
    return FailedRun(
        id=family.subject.uid + name,
        subject=family.subject,
        created=min(owner.created for owner in family.owners),
        end=end,
        admitted=admitted,
        run=runs.whole(span._replace(start=start), pods),
    )
