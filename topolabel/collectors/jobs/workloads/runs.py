"""Tells a workload's runs apart, from what its owner says and from when its pods lived."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from topolabel.collectors.jobs.workloads.owners import RunSpan
from topolabel.collectors.jobs.workloads.pods import JobPod, PodMishap

# The other ranks wait for a dead one this long before they fail too. Seconds.
_ONE_FAILURE = 1800


class PodRun(NamedTuple):
    span: RunSpan  # with its state
    pods: Sequence[JobPod]
    mishaps: Sequence[PodMishap]  # those that ended it


def split(spans: Sequence[RunSpan], pods: Sequence[JobPod]) -> list[PodRun]:
    """In order of time. Only the last span can be without a state."""
    *evicted, present = spans
    runs = []
    for span in evicted:
        own = [pod for pod in pods if _start(pod) < (present.start or span.end or 0)]
        runs.append(whole(span, own))
        pods = [pod for pod in pods if _start(pod) >= (present.start or span.end or 0)]
    *retried, last = _attempts(pods)
    for own in retried:
        span = RunSpan(state="FAILED", end=max(pod.end or 0 for pod in own))
        runs.append(whole(span, own))
    if retried:
        present = present._replace(start=min(map(_start, last)))
    return [*runs, *_present_runs(present, last)]


def whole(span: RunSpan, pods: Sequence[JobPod]) -> PodRun:
    """For pods that are known to be one run, which has ended."""
    return PodRun(span=span, pods=pods, mishaps=_last_mishaps(pods, span.end))


def _start(pod: JobPod) -> float:
    return pod.start or pod.created


def _attempts(pods: Sequence[JobPod]) -> list[list[JobPod]]:
    """A pod that starts after all before it have ended, one of them badly, begins a retry."""
    attempts: list[list[JobPod]] = [[]]
    end, failed = -math.inf, False
    for pod in sorted(pods, key=_start):
        if failed and pod.start and pod.start > end:
            attempts.append([])
            failed = False
        attempts[-1].append(pod)
        end, failed = max(end, pod.end or math.inf), failed or pod.phase == "Failed"
    return attempts


def _present_runs(span: RunSpan, pods: Sequence[JobPod]) -> Iterator[PodRun]:
    """A workload that goes on, or that passed, may have had a run that died and was started again in place."""
    state = span.state or _state_of_pods(pods, span)
    end = span.end or (None if state in ("RUNNING", "PENDING") else max((p.end for p in pods if p.end), default=None))
    span = span._replace(state=state, end=end)
    if state not in ("RUNNING", "COMPLETED"):
        yield whole(span, pods)
        return
    mishaps = _last_mishaps(pods, None)
    died = max((mishap.time for mishap in mishaps if mishap.time), default=None)
    first = min((mishap.time for mishap in mishaps if mishap.time), default=math.inf)
    restart = min((pod.last_start for pod in pods if pod.last_start and pod.last_start >= first), default=None)
    if mishaps and (restart or state == "RUNNING"):
        began = min((mishap.began for mishap in mishaps if mishap.began), default=span.start)
        own = [pod for pod in pods if not died or (pod.start or 0) < died or pod.mishaps]
        yield PodRun(span=span._replace(state="FAILED", start=began, end=died), pods=own, mishaps=mishaps)
        if not restart:
            return
        span = span._replace(start=max(restart, died or 0), unhealthy=())
        pods = [pod for pod in pods if pod.phase != "Failed"]
    yield PodRun(span=span, pods=pods, mishaps=())


def _state_of_pods(pods: Sequence[JobPod], span: RunSpan) -> str:
    if not pods:
        return "RUNNING" if span.start else "PENDING"
    if any(pod.is_active for pod in pods):
        return "RUNNING"
    return "FAILED" if any(pod.phase == "Failed" for pod in pods) else "COMPLETED"


def _last_mishaps(pods: Sequence[JobPod], end: float | None) -> list[PodMishap]:
    """Leaves out those that the run recovered from: long before its end, and with a container started since."""
    mishaps = [mishap for pod in pods for mishap in pod.mishaps]
    end = end or max((mishap.time for mishap in mishaps if mishap.time), default=0)
    last_start = max((pod.last_start for pod in pods if pod.last_start), default=0)
    return [m for m in mishaps if m.time is None or m.time > last_start or m.time >= end - _ONE_FAILURE]
