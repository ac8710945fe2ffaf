"""What a test's Job, its pods and their logs say of it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from topolabel.model.kube_node import KubeObject
from topolabel.model.kube_pod import COMPLETION_INDEX
from topolabel.operations.burn_in.launchers.contract import LONGEST_OUTPUT, Phase, Remains
from topolabel.operations.burn_in.launchers.kubernetes.manifests import CONTAINER

_STUCK = ("ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError")
# A container also fails to start where a GPU is broken, and that is no fault of the set-up.
_NO_PROGRAM = re.compile(r"executable file .*not found|exec: .*(no such file or directory|permission denied)")
_RUNTIME_ERRORS = ("StartError", "ContainerCannotRun", "CreateContainerError", "RunContainerError")
# The Job controller also fails to create pods for reasons that pass, such as a webhook that is slow.
_REFUSED = re.compile(r"is forbidden|is invalid|denied the request")
# These three are the words of start.sh.
_SAID = re.compile(r"^topolabel: (.*)\n?", re.MULTILINE)
_CANNOT_START = "cannot start: "
_WAITING = "waiting for "


class TrialPod(NamedTuple):
    name: str
    uid: str
    job: str
    rank: int  # its index in the Job
    node: str | None
    has_started: bool
    status: int | None = None
    finished: str = ""  # in a form that sorts
    last_words: str = ""  # Kubernetes' own, on an end that the log does not show
    taken_away: str | None = None
    cannot_start: str | None = None  # on any node
    stuck: str | None = None  # perhaps on this node only
    waits_for: str = ""


class TrialState(NamedTuple):
    phase: Phase = Phase.QUEUED
    remains: Remains = Remains()  # if it were collected now, but for the output
    pods: Sequence[TrialPod] = ()


def ended(remains: Remains, pods: Sequence[TrialPod] = ()) -> TrialState:
    return TrialState(phase=Phase.ENDED, remains=remains, pods=pods)


def pod_of(item: KubeObject) -> TrialPod:
    metadata, status = item["metadata"], item.get("status") or {}
    states = {
        each["name"]: each.get("state") or {}
        for key in ("initContainerStatuses", "containerStatuses")
        for each in status.get(key) or ()
    }
    own = states.get(CONTAINER, {})
    end = own.get("terminated") or {}
    waits = [state["waiting"] for state in states.values() if "waiting" in state]
    unscheduled = [each for each in _conditions(item, "PodScheduled") if each["status"] != "True"]
    return TrialPod(
        name=metadata["name"],
        uid=metadata["uid"],
        job=metadata["labels"].get("batch.kubernetes.io/job-name", ""),
        rank=int((metadata.get("annotations") or {}).get(COMPLETION_INDEX, 0)),
        node=item["spec"].get("nodeName"),
        has_started="running" in own or bool(end),
        status=end.get("exitCode"),
        finished=end.get("finishedAt") or "",
        last_words=_words(end) if end.get("reason") in (*_RUNTIME_ERRORS, "OOMKilled") else "",
        taken_away=_taken_away(item, end),
        cannot_start=_cannot_start([end, *waits]),
        stuck=next((_words(wait) for wait in waits if wait.get("reason") in _STUCK), None),
        waits_for=next(map(_words, [*unscheduled, *waits]), ""),
    )


def refusal_in(event: KubeObject) -> str | None:
    message = event.get("message", "")
    return message if _REFUSED.search(message) else None


def state_of(
    job: KubeObject | None, pods: Sequence[TrialPod], refusal: str | None, *, is_mpi: bool, set_up_works: bool
) -> TrialState:
    """`set_up_works` once any pod of the run has started: one that is stuck then tells only of its own node."""
    if job is None:
        return ended(Remains(not_run="its Job was deleted"))
    pods = sorted(pods, key=lambda pod: pod.rank)
    size = job["spec"]["completions"]
    if error := next((pod.cannot_start for pod in pods if pod.cannot_start), refusal if len(pods) < size else None):
        return ended(Remains(set_up_error=error), pods)
    if loss := _loss(job, pods):
        return ended(Remains(not_run=loss), pods)
    if stuck := [pod for pod in pods if pod.stuck]:
        if set_up_works:
            return ended(Remains(not_run=f"its pod could not start on {stuck[0].node}: {stuck[0].stuck}"), pods)
        phase = Phase.ENDED if len(stuck) == size else Phase.QUEUED
        return TrialState(phase=phase, remains=Remains(set_up_error=stuck[0].stuck), pods=pods)
    if (status := _exit_status(pods, size, is_mpi)) is not None:
        return ended(Remains(status=status), pods)
    if sum(pod.has_started for pod in pods) == size:
        return TrialState(phase=Phase.RUNNING, pods=pods)
    why = next((f": {pod.waits_for}" for pod in pods if pod.waits_for), "")
    return TrialState(remains=Remains(not_run=f"its pods did not all start{why}"), pods=pods)


def with_logs(state: TrialState, logs: Mapping[str, str], unread: Mapping[str, str], *, is_mpi: bool) -> Remains:
    """`logs` and the reasons in `unread` are by pod. A pod's host name becomes that of its node."""
    texts = [f"{_SAID.sub('', logs.get(pod.name, '')).rstrip()}\n{pod.last_words}".strip("\n") for pod in state.pods]
    output = "".join(f"{text}\n" for text in texts if text)
    for pod in (pod for pod in state.pods if pod.node):
        output = re.sub(rf"\b{pod.job}-{pod.rank}\b(\.{pod.job}\b[\w.-]*)?", pod.node or "", output)
    remains = state.remains._replace(output=output[-LONGEST_OUTPUT:])
    if remains.status or remains.not_run or remains.set_up_error:
        return remains
    for pod in state.pods[:1] if is_mpi else state.pods:
        if pod.name in unread:
            return remains._replace(not_run=f"the log of its pod on {pod.node} could not be read: {unread[pod.name]}")
        if (said := _SAID.findall(logs.get(pod.name, ""))) and said[-1].startswith(_WAITING):
            return remains._replace(not_run=f"its pod on {pod.node} was still {said[-1]}")
    return remains


def _exit_status(pods: Sequence[TrialPod], size: int, is_mpi: bool) -> int | None:
    if is_mpi and pods and pods[0].rank == 0 and pods[0].status is not None:
        return pods[0].status
    if failed := [pod for pod in pods if pod.status]:
        return min(failed, key=lambda pod: pod.finished).status
    return 0 if sum(pod.status == 0 for pod in pods) == size else None


def _loss(job: KubeObject, pods: Sequence[TrialPod]) -> str | None:
    """Why a pod is gone or going, which makes the others fail through no fault of theirs."""
    if taken := next((pod for pod in pods if pod.taken_away), None):
        return f"its pod{f' on {taken.node}' if taken.node else ''} was taken away: {taken.taken_away}"
    if len(pods) >= job["spec"]["completions"]:
        return None
    if (job.get("status") or {}).get("failed") or any(pod.status is not None for pod in pods):
        return "one of its pods was deleted"
    return next((f"its Job failed: {_words(each)}" for each in _conditions(job, "Failed")), None)


def _taken_away(item: KubeObject, end: KubeObject) -> str | None:
    status = item.get("status") or {}
    if disruptions := [each for each in _conditions(item, "DisruptionTarget") if each["status"] == "True"]:
        return _words(disruptions[0])
    if "deletionTimestamp" in item["metadata"]:
        return "it was deleted"
    # The kubelet gives a pod a reason of its own only when it evicts or rejects it, or ends it at its deadline.
    if status.get("phase") == "Failed" and (status.get("reason") or not end):
        return _words(status) or "it failed before the test's container started"
    return None


def _cannot_start(states: Sequence[KubeObject]) -> str | None:
    for state in states:
        message = state.get("message") or ""
        if state.get("reason") in _RUNTIME_ERRORS and _NO_PROGRAM.search(message):
            return _words(state)
        for said in _SAID.findall(message):
            if said.startswith(_CANNOT_START):
                return str(said.removeprefix(_CANNOT_START))
    return None


def _conditions(item: KubeObject, kind: str) -> list[KubeObject]:
    return [each for each in (item.get("status") or {}).get("conditions") or () if each["type"] == kind]


def _words(said: KubeObject) -> str:
    return ": ".join(filter(None, (said.get("reason"), said.get("message"))))
