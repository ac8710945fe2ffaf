"""What is kept of each watched Job, JobSet, Workload and pod, and which of them make up one workload."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from topolabel.base import clock
from topolabel.collectors.jobs.workloads import kueue, owners, pods
from topolabel.collectors.jobs.workloads.members import WORKLOAD_MARKS
from topolabel.collectors.jobs.workloads.owners import RunSpan
from topolabel.collectors.jobs.workloads.pods import JobPod
from topolabel.model.kube_node import KubeObject
from topolabel.model.label_keys import BURN_IN

JOB, JOB_SET, WORKLOAD = "Job", "JobSet", "Workload"
GROUPS = {JOB: "batch", JOB_SET: "jobset.x-k8s.io", WORKLOAD: kueue.GROUP}
_ATTEMPT = "jobset.sigs.k8s.io/restart-attempt"
_KUEUE_MANAGES = "kueue.x-k8s.io/managed"
# Their Jobs are the parts of one run. Those of any other owner, such as a CronJob, have nothing to do with each other.
_OWNERS_OF_ONE_RUN = (JOB_SET, "TrainJob", "MPIJob", "RayJob", "AppWrapper")
_OWNERS_OF_SEVERAL_WORKLOADS = ("Pod", "LeaderWorkerSet")
_OWNERS_OF_SERVICES = ("DaemonSet", "ReplicaSet", "Node")
_MAX_DEPTH = 8  # references can form a loop


class Reference(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str


class WatchedOwner(NamedTuple):
    reference: Reference
    whole: Reference | None  # the owner whose run it is a part of
    created: float
    spans: tuple[RunSpan, ...]  # a Workload can show an evicted run and the present one
    attempt: int  # the number of its JobSet's restarts so far, or when it was made
    evictions: int = 0
    pod_uids: tuple[str, ...] = ()  # of the plain pods that own a Workload


class WatchedPod(NamedTuple):
    reference: Reference
    pod: JobPod
    owner: Reference | None
    workload: str | None  # the name of its Kueue Workload, where it says
    attempt: int
    is_leaving: bool


class Family(NamedTuple):
    """The outermost owner, and all that belongs to it."""

    subject: Reference
    owners: list[WatchedOwner]
    pods: list[WatchedPod]


def owner_of(api_version: str, kind: str, item: KubeObject) -> WatchedOwner | None:
    """The items of a listing need not say their kind."""
    if _is_of_a_burn_in(item):
        return None
    metadata, above = item["metadata"], _controller(item["metadata"])
    owner = WatchedOwner(
        reference=_reference(metadata | {"apiVersion": api_version, "kind": kind}, metadata["namespace"]),
        whole=above if above and above.kind in _OWNERS_OF_ONE_RUN else None,
        created=clock.parse(metadata["creationTimestamp"], None),
        spans=tuple(kueue.spans(item)) if kind == WORKLOAD else (owners.span(item | {"kind": kind}),),
        attempt=int((item.get("status") or {}).get("restarts", 0)) if kind == JOB_SET else _attempt(metadata),
    )
    if kind != WORKLOAD:
        return owner
    *earlier, last = owner.spans
    return owner._replace(
        whole=above if above and above.kind not in _OWNERS_OF_SEVERAL_WORKLOADS else None,
        spans=(*earlier, last._replace(state="CANCELLED") if kueue.was_set_aside(item) else last),
        evictions=kueue.eviction_count(item),
        pod_uids=tuple(each["uid"] for each in metadata.get("ownerReferences") or () if each["kind"] == "Pod"),
    )


def pod_of(item: KubeObject) -> WatchedPod | None:
    """None for a pod that is on no node, or that no watched kind can own."""
    metadata, owner = item["metadata"], _controller(item["metadata"])
    marks = (metadata.get("annotations") or {}) | (metadata.get("labels") or {})
    workload = next((marks[key] for key in WORKLOAD_MARKS if key in marks), None)
    is_of_interest = workload or _KUEUE_MANAGES in marks or (owner and owner.kind not in _OWNERS_OF_SERVICES)
    if not (is_of_interest and item["spec"].get("nodeName")) or _is_of_a_burn_in(item):
        return None
    return WatchedPod(
        reference=_reference(metadata | {"apiVersion": "v1", "kind": "Pod"}, metadata["namespace"]),
        pod=pods.summary(item),
        owner=owner,
        workload=workload,
        attempt=_attempt(metadata),
        is_leaving="deletionTimestamp" in metadata,
    )


def families(items: Iterable[WatchedOwner | WatchedPod]) -> list[Family]:
    """Of one namespace. A pod that no Job, JobSet or Workload stands for is in none."""
    items = list(items)
    by_uid = {item.reference.uid: item for item in items if isinstance(item, WatchedOwner)}
    found: dict[str, Family] = {}
    family_of: dict[str, Family] = {}  # by the uid of an owner or of a plain pod
    by_workload: dict[str | None, Family] = {}
    for owner in by_uid.values():
        subject = _outermost(owner.reference, by_uid)
        family = found.setdefault(subject.uid, Family(subject=subject, owners=[], pods=[]))
        family.owners.append(owner)
        family_of |= dict.fromkeys((subject.uid, owner.reference.uid, *owner.pod_uids), family)
        if owner.reference.kind == WORKLOAD:
            by_workload[owner.reference.name] = family
    for pod in (item for item in items if isinstance(item, WatchedPod)):
        by_owner = family_of.get(pod.owner.uid) if pod.owner else None
        if own := by_owner or family_of.get(pod.reference.uid) or by_workload.get(pod.workload):
            own.pods.append(pod)
    return list(found.values())


def _is_of_a_burn_in(item: KubeObject) -> bool:
    """Its tests fail beside healthy partners, and it judges them itself. A Workload has only its pods' labels."""
    templates = [each.get("template") or {} for each in (item.get("spec") or {}).get("podSets") or ()]
    return any(BURN_IN in ((each.get("metadata") or {}).get("labels") or {}) for each in (item, *templates))


def _outermost(reference: Reference, by_uid: Mapping[str, WatchedOwner]) -> Reference:
    for _ in range(_MAX_DEPTH):
        if not ((owner := by_uid.get(reference.uid)) and owner.whole):
            break
        reference = owner.whole
    return reference


def _reference(said: KubeObject, namespace: str) -> Reference:
    return Reference(
        api_version=said["apiVersion"], kind=said["kind"], namespace=namespace, name=said["name"], uid=said["uid"]
    )


def _controller(metadata: KubeObject) -> Reference | None:
    listed = sorted(metadata.get("ownerReferences") or (), key=lambda each: not each.get("controller"))
    return _reference(listed[0], metadata["namespace"]) if listed else None


def _attempt(metadata: KubeObject) -> int:
    said = str(((metadata.get("annotations") or {}) | (metadata.get("labels") or {})).get(_ATTEMPT, ""))
    return int(said) if said.isdecimal() and len(said) < 10 else 0
