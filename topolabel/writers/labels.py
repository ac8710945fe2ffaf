"""Applies a label plan: merge patches, side by side, under a rate."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from topolabel.base.hostlist import brief
from topolabel.clients import kubernetes
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.model.kube_node import KubeObject, NodePatch

DEFAULT_RATE = 1000
# With no answer at all, or bad credentials, every other node would fail too.
_HOPELESS = (None, 401)


@dataclass(slots=True)
class PatchResults:
    written: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # node -> why

    @property
    def failure(self) -> str | None:
        if not self.failed:
            return None
        return f"{len(self.failed)} nodes keep their old labels ({brief(self.failed)}): {self.failed[min(self.failed)]}"


class Pacer:
    def __init__(self, rate: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._gap = 1 / rate if rate else 0
        self._clock = clock
        self._next = 0.0
        self._lock = threading.Lock()

    def delay(self) -> float:
        """Takes the next free turn, and says how long it is until then."""
        with self._lock:
            now = self._clock()
            turn = max(now, self._next)
            self._next = turn + self._gap
        return turn - now


def patch(client: Kubernetes, change: NodePatch) -> KubeObject:
    body = {"metadata": {"labels": dict(change.labels), "annotations": dict(change.annotations)}}
    return client.call("PATCH", kubernetes.path(kubernetes.NODES, change.node.name), body, metadata=True)


def apply(
    client: Kubernetes,
    changes: Sequence[NodePatch],
    rate: float,
    on_written: Callable[[KubeObject], None] = lambda node: None,
    may_go_on: Callable[[], bool] = lambda: True,
    send: Callable[[Kubernetes, NodePatch], KubeObject] = patch,
) -> PatchResults:
    """One node's failure does not stop the rest."""
    applied = PatchResults()
    pacer = Pacer(rate)
    halted: list[str] = []  # the errors that stopped all writing

    def write(change: NodePatch) -> None:
        name = change.node.name
        if not halted and (delay := pacer.delay()):
            time.sleep(delay)
        if halted or not may_go_on():
            applied.failed[name] = halted[0] if halted else "stopped before its turn"
            return
        try:
            on_written(send(client, change))
            applied.written.append(name)
        except HttpError as error:
            if error.status == 404:
                applied.gone.append(name)
                return
            applied.failed[name] = str(error)
            mostly_failing = len(applied.failed) > 2 * len(applied.written) + 16
            # A 422 rejects only this node's patch, so it says nothing about the server.
            if error.status in _HOPELESS or (mostly_failing and error.status != 422):
                halted.append(str(error))

    with ThreadPoolExecutor(kubernetes.CONNECTIONS) as pool:
        list(pool.map(write, changes))
    return applied
