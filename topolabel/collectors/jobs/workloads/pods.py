"""The little that is kept of each pod, since a job can have thousands."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from topolabel.base import clock
from topolabel.model.kube_node import KubeObject
from topolabel.model.kube_pod import COMPLETION_INDEX, gpus_in


class PodMishap(NamedTuple):
    """A container that died, or something done to its pod."""

    pod: str
    node: str
    reason: str  # as Kubernetes gives it, such as OOMKilled or DeletionByTaintManager
    time: float | None
    message: str = ""
    began: float | None = None  # of the container that died


class PodLog(NamedTuple):
    container: str
    previous: bool


class JobPod(NamedTuple):
    name: str
    uid: str
    node: str
    phase: str
    created: float
    start: float | None
    last_start: float | None  # of its youngest container
    end: float | None
    mishaps: tuple[PodMishap, ...]
    logs: tuple[PodLog, ...]
    node_rank: int | None
    ranks: int

    @property
    def is_active(self) -> bool:
        return self.phase not in ("Succeeded", "Failed")


def time_of(text: str | None) -> float | None:
    return clock.parse(text, None) if text else None


def summary(pod: KubeObject) -> JobPod:
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status") or {}
    statuses = status.get("containerStatuses") or []
    # A sidecar that dies is not the job failing.
    main = [container for container in spec["containers"] if _gpus(container)] or spec["containers"]
    watched = [s for s in statuses if s["name"] in {container["name"] for container in main}] or statuses
    failed_inits = [s for s in status.get("initContainerStatuses") or () if _is_stuck_init(s, spec)]
    states = [state for s in watched for key in ("state", "lastState") for state in (s.get(key) or {}).values()]
    starts = [moment for state in states if (moment := time_of(state.get("startedAt")))]
    ends = [moment for state in states if (moment := time_of(state.get("finishedAt")))]
    phase = status.get("phase", "Pending")
    mishaps = [*_disruptions(pod), *_deaths(pod, [*failed_inits, *watched])]
    ends += [mishap.time for mishap in mishaps if mishap.time]
    if phase == "Failed" and not mishaps:
        mishaps = [PodMishap(pod=metadata["name"], node=spec["nodeName"], reason="Error", time=max(ends, default=None))]
    node_rank, ranks = _rank_layout(metadata, main[0])
    return JobPod(
        name=metadata["name"],
        uid=metadata["uid"],
        node=spec["nodeName"],
        phase=phase,
        created=clock.parse(metadata["creationTimestamp"], None),
        start=time_of(status.get("startTime")) or min(starts, default=None),
        last_start=max(starts, default=time_of(status.get("startTime"))),
        end=max(ends, default=None) if phase in ("Succeeded", "Failed") else None,
        mishaps=tuple(mishaps),
        logs=tuple(_logs([*failed_inits, *spec["containers"]], [*failed_inits, *statuses])),
        node_rank=node_rank,
        ranks=ranks,
    )


def rank_nodes(pods: Sequence[JobPod]) -> tuple[str, ...]:
    """Empty unless every pod with ranks says which it has: a guess could blame the wrong node."""
    workers = sorted((pod for pod in pods if pod.ranks), key=lambda pod: pod.node_rank or 0)
    if [pod.node_rank for pod in workers] != list(range(len(workers))):
        return ()
    return tuple(pod.node for pod in workers for _ in range(pod.ranks))


def _gpus(container: KubeObject) -> int:
    return gpus_in((container.get("resources") or {}).get("limits"))


def _is_stuck_init(status: KubeObject, spec: KubeObject) -> bool:
    """An init container that failed for good, rather than one that passed at last, or a sidecar."""
    sidecars = {c["name"] for c in spec.get("initContainers") or () if c.get("restartPolicy") == "Always"}
    last = (status.get("state") or {}).get("terminated") or (status.get("lastState") or {}).get("terminated") or {}
    return bool(last.get("exitCode")) and status["name"] not in sidecars


def _disruptions(pod: KubeObject) -> Iterator[PodMishap]:
    status = pod.get("status") or {}
    said = [c for c in status.get("conditions") or () if c["type"] == "DisruptionTarget" and c["status"] == "True"]
    for entry in [*said, status]:
        if entry.get("reason") and status.get("phase") != "Succeeded":
            yield PodMishap(
                pod=pod["metadata"]["name"],
                node=pod["spec"]["nodeName"],
                reason=entry["reason"],
                time=time_of(entry.get("lastTransitionTime")),
                message=entry.get("message", "")[:200],
            )


def _deaths(pod: KubeObject, statuses: Sequence[KubeObject]) -> Iterator[PodMishap]:
    for status in statuses:
        for key in ("lastState", "state"):
            ended = (status.get(key) or {}).get("terminated") or {}
            if ended.get("exitCode") or ended.get("reason") == "OOMKilled":
                yield PodMishap(
                    pod=pod["metadata"]["name"],
                    node=pod["spec"]["nodeName"],
                    reason="OOMKilled" if ended.get("reason") == "OOMKilled" else "Error",
                    time=time_of(ended.get("finishedAt")),
                    began=time_of(ended.get("startedAt")),
                )


def _logs(containers: Sequence[KubeObject], statuses: Sequence[KubeObject]) -> Iterator[PodLog]:
    by_name = {status["name"]: status for status in statuses}
    for name in (container["name"] for container in containers):
        status = by_name.get(name, {})
        if (status.get("lastState") or {}).get("terminated") or status.get("restartCount"):
            yield PodLog(container=name, previous=True)
        # A container that waits has no log yet, or only the previous one.
        if "waiting" not in (status.get("state") or {}):
            yield PodLog(container=name, previous=False)


def _rank_layout(metadata: KubeObject, container: KubeObject) -> tuple[int | None, int]:
    """The pod's place among torchrun's nodes, and its number of ranks."""
    index = ((metadata.get("annotations") or {}) | (metadata.get("labels") or {})).get(COMPLETION_INDEX, "")
    env = {
        entry["name"]: index if COMPLETION_INDEX in str(entry.get("valueFrom")) else entry.get("value", "")
        for entry in container.get("env") or ()
    }
    command = " ".join([*(container.get("command") or ()), *(container.get("args") or ())])
    given = re.search(r"--nproc[-_]per[-_]node[= ]([0-9]{1,3})\b", command)
    count = given[1] if given else env.get("PET_NPROC_PER_NODE", "")
    ranks = int(count) if re.fullmatch(r"[0-9]{1,3}", count) else _gpus(container)
    place = env.get("PET_NODE_RANK") or env.get("NODE_RANK") or (env.get("RANK", "") if ranks == 1 else "")
    # A rendezvous gives out the places itself, whatever the pod was told.
    is_dynamic = "rdzv" in f"{command} {' '.join(env)}".lower()
    return (int(place) if place.isdecimal() and not is_dynamic else None), ranks
