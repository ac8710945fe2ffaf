"""Every node, kept current, and which of their changes call for a pass."""

import threading
from collections import deque
from collections.abc import Sequence

from topolabel.clients.kubernetes import NODES, Kubernetes
from topolabel.daemon.watch import Watch
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode, KubeObject, NodePatch

_MAX_TRANSITIONS = 10_000


class NodeWatch(Watch[KubeNode]):
    def __init__(
        self, client: Kubernetes, changed: threading.Event, prefixes: Sequence[str], slow_prefixes: Sequence[str]
    ) -> None:
        """A pass reads the labels that start with `prefixes`, and a slow source those with `slow_prefixes`."""
        super().__init__(client, NODES, KubeNode.of, self._notice)
        self.changed = changed
        self.sources_are_outdated = threading.Event()
        self.transitions: deque[tuple[KubeNode, KubeNode]] = deque(maxlen=_MAX_TRANSITIONS)
        self._prefixes = (*keys.PREFIXES_IN_USE, *prefixes)
        self._slow_prefixes = tuple(slow_prefixes)
        self._expected: dict[str, NodePatch] = {}

    def expect(self, changes: Sequence[NodePatch]) -> None:
        """Our own writes come back through the watch, and must not start another pass."""
        self._expected = {change.node.name: change for change in changes}

    def written(self, answer: KubeObject) -> None:
        """The metadata that answers our own patch, so that the next pass need not wait for the watch to see it."""
        said = KubeNode.of(answer)
        if known := self.item(said.name):
            self.take(answer, known._replace(labels=said.labels, annotations=said.annotations), is_an_answer=True)

    def _notice(self, old: KubeNode | None, new: KubeNode | None) -> None:
        if new and (not old or _machine(old) != _machine(new) or _differ(old, new, self._slow_prefixes)):
            self.sources_are_outdated.set()
        if not (old and new):
            self.changed.set()
            return
        if keys.STATE in old.labels and _differ(old, new, (keys.STATE, keys.CLIQUE)):
            self.transitions.append((old, new))
        if self._matters(old, new):
            expected = self._expected.pop(new.name, None)
            if not expected or self._matters(expected.applied(), new):
                self.changed.set()

    def _matters(self, old: KubeNode, new: KubeNode) -> bool:
        return old._replace(labels=new.labels) != new or _differ(old, new, self._prefixes)


def _machine(node: KubeNode) -> tuple[str | None, ...]:
    return node.uid, node.provider_id, node.address


def _differ(old: KubeNode, new: KubeNode, prefixes: tuple[str, ...]) -> bool:
    return any(key.startswith(prefixes) for key, _ in set(old.labels.items() ^ new.labels.items()))
