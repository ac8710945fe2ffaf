"""The runs of a Kueue Workload. Eviction clears its admission, and readmission overwrites most of the rest."""

import re
from collections.abc import Iterator, Mapping

from topolabel.base import hostlist
from topolabel.collectors.jobs.workloads.owners import RunSpan
from topolabel.collectors.jobs.workloads.pods import time_of
from topolabel.model.kube_node import KubeObject
from topolabel.model.label_keys import HOSTNAME

GROUP = "kueue.x-k8s.io"
_NODE_FAILURES = "NodeFailures"
_EVICTIONS = {
    _NODE_FAILURES: "FAILED",  # NODE_FAIL once a look at the node bears it out
    "PodsReadyTimeout": "FAILED",
    "Deactivated": "CANCELLED",
    "DeactivatedDueToMaximumExecutionTimeExceeded": "TIMEOUT",
    "DeactivatedDueToRequeuingLimitExceeded": "FAILED",
}
# Readmission replaces an eviction's reason, and keeps its message behind "Previously: ".
_REASONS_BY_MESSAGE = {
    r"node failure|failed node|unhealthy node": _NODE_FAILURES,
    r"PodsReady timeout": "PodsReadyTimeout",
    r"maximum execution time": "DeactivatedDueToMaximumExecutionTimeExceeded",
    r"^Preempted": "Preempted",
    r"deactivated": "Deactivated",
}

_Conditions = Mapping[str, KubeObject]


def spans(workload: KubeObject) -> list[RunSpan]:
    """The last run that was evicted, if there is one, and then the present one, if there is one."""
    status = workload.get("status") or {}
    conditions = {condition["type"]: condition for condition in status.get("conditions") or ()}
    holding = {kind: condition for kind, condition in conditions.items() if condition["status"] == "True"}
    began = holding.get("Admitted") or holding.get("QuotaReserved")
    finished = holding.get("Finished")
    present = RunSpan(
        state=("COMPLETED" if finished["reason"] == "Succeeded" else "FAILED") if finished else None,
        start=_since(began),
        end=_since(finished),
        nodes=tuple(hostlist.ordered(_assigned_hosts(status))),
        unhealthy=tuple(node["name"] for node in status.get("unhealthyNodes") or ()),
    )
    if "Evicted" in holding and present.state != "COMPLETED":
        evicted = holding["Evicted"]
        run = _evicted(evicted["reason"], evicted.get("message", ""), _since(evicted), present.unhealthy)
        start = present.start or _start_from_past_time(status, _since(conditions.get("Admitted")))
        return [run._replace(start=start, nodes=present.nodes)]
    if conditions.get("Evicted", {}).get("status") == "False":
        return [_before_readmission(status, conditions), present]
    return [present]


def eviction_count(workload: KubeObject) -> int:
    """A Kueue that keeps no statistics shows only whether there has been one."""
    status = workload.get("status") or {}
    was_evicted = any(condition["type"] == "Evicted" for condition in status.get("conditions") or ())
    return max(int(sum(entry["count"] for entry in _evictions(status))), int(was_evicted))


def was_set_aside(workload: KubeObject) -> bool:
    """Kueue also finishes a Workload that it replaces, or whose owner has gone."""
    conditions = (workload.get("status") or {}).get("conditions") or ()
    return any(
        (each["type"], each["status"]) == ("Finished", "True") and each["reason"] not in ("Succeeded", "Failed")
        for each in conditions
    )


def _since(condition: KubeObject | None) -> float | None:
    return time_of(condition.get("lastTransitionTime")) if condition else None


def _evictions(status: KubeObject) -> list[KubeObject]:
    return list((status.get("schedulingStats") or {}).get("evictions") or ())


def _was_evicted_once(status: KubeObject) -> bool:
    return sum(entry["count"] for entry in _evictions(status)) <= 1


def _start_from_past_time(status: KubeObject, end: float | None) -> float | None:
    """Kueue adds up the time of past runs, and v1beta1 misspells the key."""
    past = status.get("accumulatedPastExecutionTimeSeconds") or status.get("accumulatedPastExexcutionTimeSeconds")
    return end - past if past and end and _was_evicted_once(status) else None


def _before_readmission(status: KubeObject, conditions: _Conditions) -> RunSpan:
    message = conditions["Evicted"].get("message", "").removeprefix("Previously: ")
    requeued = conditions.get("Requeued", {})
    counted = {entry["reason"] for entry in _evictions(status)}
    reasons = [
        *(reason for pattern, reason in _REASONS_BY_MESSAGE.items() if re.search(pattern, message, re.IGNORECASE)),
        *(counted if len(counted) == 1 else ()),
        requeued.get("reason", ""),
    ]
    # Requeued keeps the time of the first eviction, so after several only the readmission bounds the last.
    ends = [_since(conditions["Evicted"]), _since(requeued) if _was_evicted_once(status) else None]
    end = min(filter(None, ends), default=None)
    return _evicted(reasons[0], message, end, ())._replace(start=_start_from_past_time(status, end))


def _evicted(reason: str, message: str, end: float | None, unhealthy: tuple[str, ...]) -> RunSpan:
    named = _named_nodes(message) if reason == _NODE_FAILURES else []
    return RunSpan(
        state=_EVICTIONS.get(reason, "PREEMPTED"),
        end=end,
        unhealthy=tuple(dict.fromkeys([*named, *unhealthy])),
        remarks=(f"Kueue evicted it ({reason or 'reason unknown'}): {message[:300].rstrip('.') or 'no message'}.",),
    )


# Workload was evicted as there was no replacement for unhealthy node(s): gpu-1,gpu-2
# Workload eviction triggered due to multiple TAS assigned node failures, including: gpu-1, gpu-2
def _named_nodes(message: str) -> list[str]:
    _, colon, listed = message.rpartition(": ")
    names = [name.strip(" .[]\"'") for name in listed.split(",")]
    return names if colon and all(map(hostlist.is_host_name, names)) else []


def _assigned_hosts(status: KubeObject) -> Iterator[str]:
    """v1beta1 lists each domain; v1beta2 compresses the names."""
    for pod_set in (status.get("admission") or {}).get("podSetAssignments") or ():
        assignment = pod_set.get("topologyAssignment") or {}
        if assignment.get("levels", [None])[-1] == HOSTNAME:
            yield from (domain["values"][-1] for domain in assignment.get("domains") or ())
            for values in (piece["valuesPerLevel"][-1] for piece in assignment.get("slices") or ()):
                each = values.get("individual") or {"roots": [values["universal"]]}
                yield from (each.get("prefix", "") + root + each.get("suffix", "") for root in each["roots"])
