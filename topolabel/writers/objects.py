"""Brings a set of Kubernetes objects to what is wanted, with no write where they already are."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from topolabel.base.errors import WriteError
from topolabel.clients import kubernetes
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.generators.objects import ObjectKind
from topolabel.model.kube_node import KubeObject

_FAILURES_BEFORE_GIVING_UP = 16


class ObjectChange(NamedTuple):
    verb: Literal["create", "update", "replace", "delete"]
    collection: str
    body: KubeObject

    @property
    def title(self) -> str:
        return f"{self.body['kind']} {self.body['metadata']['name']}"


@dataclass(slots=True)
class ObjectChanges:
    writes: list[ObjectChange] = field(default_factory=list)
    deletions: list[ObjectChange] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)  # someone else's objects that have a name of ours


def _collection(kind: ObjectKind, namespace: str | None) -> str:
    group = f"/apis/{kind.api_version}"
    return kubernetes.namespaced(namespace, kind.plural, group) if namespace else f"{group}/{kind.plural}"


def stored(client: Kubernetes, kind: ObjectKind, namespace: str | None = None) -> Iterator[KubeObject]:
    try:
        yield from client.items(_collection(kind, namespace), query={"labelSelector": kind.selector})
    except HttpError as error:
        if error.status != 404:
            raise
        raise WriteError(f"the cluster has no {kind.kind} in {kind.api_version}; install or upgrade its CRD") from None


def compare(
    client: Kubernetes,
    kinds: Sequence[ObjectKind],
    wanted: Sequence[KubeObject],
    is_own: Callable[[KubeObject], bool],
    namespace: str | None = None,
) -> ObjectChanges:
    changes = ObjectChanges()
    for kind in kinds:
        collection = _collection(kind, namespace)
        missing = {each["metadata"]["name"]: each for each in wanted if each["kind"] == kind.kind}
        for each in stored(client, kind, namespace):
            _compare_one(kind, collection, each, missing.pop(each["metadata"]["name"], None), is_own, changes)
        changes.writes += [ObjectChange(verb="create", collection=collection, body=each) for each in missing.values()]
    return changes


def _compare_one(
    kind: ObjectKind,
    collection: str,
    stored: KubeObject,
    wanted: KubeObject | None,
    is_own: Callable[[KubeObject], bool],
    changes: ObjectChanges,
) -> None:
    if not is_own(stored):
        changes.foreign += [f"{kind.kind} {wanted['metadata']['name']}"] if wanted else []
    elif not wanted:
        if kind.is_one_of_many and "deletionTimestamp" not in stored["metadata"]:
            changes.deletions.append(ObjectChange(verb="delete", collection=collection, body=stored))
    elif (updated := _updated(kind, stored, wanted)) != stored:
        if kind.is_immutable and updated["spec"] != stored["spec"]:
            changes.writes.append(ObjectChange(verb="replace", collection=collection, body=wanted))
        else:
            changes.writes.append(ObjectChange(verb="update", collection=collection, body=updated))


def _updated(kind: ObjectKind, stored: KubeObject, wanted: KubeObject) -> KubeObject:
    """Other people's labels stay. So do their additions to a lone object's spec, such as a flavor's tolerations."""
    metadata = stored["metadata"].copy()
    for part in wanted["metadata"].keys() & {"labels", "annotations"}:
        metadata[part] = (metadata.get(part) or {}) | wanted["metadata"][part]
    spec = wanted["spec"]
    if not kind.is_one_of_many:
        old = stored.get("spec") or {}
        spec = old | {key: value for key, value in spec.items() if not _holds(old.get(key), value)}
    return stored | {"metadata": metadata, "spec": spec}


def _holds(stored: object, wanted: object) -> bool:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return all(_holds(stored.get(key), value) for key, value in wanted.items())
    if isinstance(stored, list) and isinstance(wanted, list):
        return len(stored) == len(wanted) and all(map(_holds, stored, wanted))
    return stored == wanted


def apply(client: Kubernetes, changes: Sequence[ObjectChange]) -> str | None:
    """Returns what failed. One object's failure does not stop the rest."""
    failures: list[str] = []
    for change in changes:
        url = kubernetes.path(change.collection, change.body["metadata"]["name"])
        try:
            if change.verb == "update":
                client.call("PUT", url, change.body)
            if change.verb in ("delete", "replace"):
                client.delete(url)
            if change.verb in ("create", "replace"):
                client.call("POST", change.collection, change.body)
        except HttpError as error:
            failures.append(f"could not {change.verb} {change.title}: {error}")
            if error.status is None or len(failures) == _FAILURES_BEFORE_GIVING_UP:
                break
    more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
    return failures[0] + more if failures else None
