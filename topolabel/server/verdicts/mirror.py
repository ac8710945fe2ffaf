"""The cluster's Jobs, JobSets, Workloads, pods and kernel lines, kept current, and kept for a while after they go."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from topolabel.base.logs import log
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import NODES, Kubernetes
from topolabel.collectors.jobs.workloads import failures, watched
from topolabel.collectors.jobs.workloads.kinds import Kinds, ServedKind
from topolabel.collectors.jobs.workloads.watched import Family, WatchedOwner, WatchedPod
from topolabel.daemon import runtime
from topolabel.daemon.watch import Watch
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode, KubeObject
from topolabel.store import kernel_lines

_LINGER = 1800  # seconds that a deleted object is remembered
_MAX_GONE = 50_000
_LONGEST_RETRY = 10
_PODS = ServedKind(kind="Pod", plural="pods", root="/api/v1")

Watched = WatchedOwner | WatchedPod


class _WatchedNode(NamedTuple):
    node: KubeNode  # with only what the quarantine has noted on it
    lines: str | None


class Mirror:
    def __init__(self, client: Kubernetes, namespaces: Sequence[str], between_looks: float) -> None:
        """With no namespaces it watches all. A kind that the cluster lacks is looked for again and again."""
        self.client = client
        self.namespaces = namespaces
        self.between_looks = between_looks
        self.trouble = threading.Event()  # set when `troubled` has something
        self._items: dict[str, dict[str, Watched]] = {}  # by namespace and uid
        self._lines: dict[str, str] = {}  # by node
        self._gone: dict[tuple[str | None, str], float] = {}  # namespace and uid, or None and a node; the oldest first
        self._troubled: dict[str, set[str]] = {}  # uids by namespace
        self._lock = threading.Lock()
        self._nodes = Watch(client, NODES, _watched_node, self._on_node)

    def start(self) -> None:
        """Returns once everything has been listed, or has turned out to be absent or forbidden."""
        makers: list[Callable[[], Watch[Any] | None]] = [lambda: self._nodes]
        for namespace in self.namespaces or [""]:
            makers += [partial(self._watch_of, kind, namespace) for kind in (_PODS.kind, *watched.GROUPS)]
        listings = [threading.Event() for _ in makers]
        for make, listed in zip(makers, listings, strict=True):
            threading.Thread(target=self._follow, args=(make, listed), daemon=True).start()
        for listed in listings:
            listed.wait()

    def nodes(self) -> dict[str, KubeNode]:
        """None at all while the watch is broken."""
        return {name: each.node for name, each in self._nodes.items().items()} if self._nodes.synced else {}

    def kernel_lines(self) -> dict[str, str]:
        with self._lock:
            return dict(self._lines)

    def is_gone(self, namespace: str, uid: str) -> bool:
        return (namespace, uid) in self._gone or uid not in self._items.get(namespace, ())

    def look_again(self, namespace: str, uid: str) -> None:
        with self._lock:
            self._troubled.setdefault(namespace, set()).add(uid)

    def troubled(self) -> list[Family]:
        """The workloads in which something has gone wrong, or has changed after that, since the last call."""
        with self._lock:
            self.trouble.clear()
            troubled, self._troubled = self._troubled, {}
            items = {namespace: list(self._items.get(namespace, {}).values()) for namespace in troubled}
            self._expire()
        return [
            family
            for namespace, uids in troubled.items()
            for family in watched.families(items[namespace])
            if family.subject.uid in uids
            or any(each.reference.uid in uids for part in (family.owners, family.pods) for each in part)
        ]

    def _watch_of(self, kind: str, namespace: str) -> Watch[Watched | None] | None:
        served = _PODS if kind == _PODS.kind else Kinds(self.client).in_group(watched.GROUPS[kind], kind)
        if not served:
            return None
        url = served.collection(namespace) if namespace else f"{served.root}/{served.plural}"
        return Watch(self.client, url, partial(_read, served), self._on_change, across_namespaces=True)

    def _follow(self, make: Callable[[], Watch[Any] | None], listed: threading.Event) -> None:
        watch, failed = None, 0
        while True:
            pause = 0.1
            try:
                if watch := watch or make():
                    if not watch.synced:
                        watch.list()
                        log.info("watching %s", watch.url)
                    listed.set()
                    watch.follow()
                else:
                    listed.set()
                    pause = self.between_looks
                failed = 0
            except Exception as error:
                status = error.status if isinstance(error, HttpError) else None
                failed += 1
                pause = self.between_looks if status in (403, 404) else runtime.retry_delay(failed, _LONGEST_RETRY)
                if status in (403, 404):
                    listed.set()
                if status == 404 and watch:  # its CRD was removed, or serves another version now
                    watch.forget_all()
                    watch = None
                else:
                    log.error("cannot watch for failed workloads: %s", error)
            time.sleep(pause)

    def _on_change(self, old: Watched | None, new: Watched | None) -> None:
        with self._lock:
            if old and not (new and new.reference.uid == old.reference.uid):
                self._gone[old.reference.namespace, old.reference.uid] = time.monotonic()
            if not new:
                return
            namespace, uid = new.reference.namespace, new.reference.uid
            self._items.setdefault(namespace, {})[uid] = new
            self._gone.pop((namespace, uid), None)
            if (new.pod.mishaps or new.is_leaving) if isinstance(new, WatchedPod) else failures.has_a_failure(new):
                self._troubled.setdefault(namespace, set()).add(uid)
                self.trouble.set()

    def _on_node(self, old: _WatchedNode | None, new: _WatchedNode | None) -> None:
        with self._lock:
            if new and new.lines:
                self._lines[new.node.name] = new.lines
                self._gone.pop((None, new.node.name), None)
            elif old and old.lines:  # a cloud may delete a dead tray's Node before its job has failed
                self._gone[None, old.node.name] = time.monotonic()

    def _expire(self) -> None:
        while self._gone:
            (namespace, key), since = next(iter(self._gone.items()))
            if since > time.monotonic() - _LINGER and len(self._gone) <= _MAX_GONE:
                return
            del self._gone[namespace, key]
            if namespace is None:
                del self._lines[key]
            else:
                del self._items[namespace][key]
                if not self._items[namespace]:
                    del self._items[namespace]


def _read(served: ServedKind, item: KubeObject) -> Watched | None:
    try:
        if served is _PODS:
            return watched.pod_of(item)
        return watched.owner_of(served.root.removeprefix("/apis/"), served.kind, item)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        where = f"{item['metadata']['namespace']}/{item['metadata']['name']}"
        log.warning("%s %s is passed over, as it has an unexpected shape: %r", served.kind, where, error)
        return None


def _watched_node(item: KubeObject) -> _WatchedNode:
    node, text = KubeNode.of(item), kernel_lines.text_on(item)
    noted = {key: node.annotations[key] for key in (keys.QUARANTINE, keys.BLAMED) if key in node.annotations}
    # One character over the limit is enough for it to be refused when it is read.
    lines = text[: kernel_lines.MAX_BYTES + 1] if text else None
    return _WatchedNode(node=node._replace(labels={}, annotations=noted), lines=lines)
