"""One pass's look at the cluster. Nothing is asked for until it is needed, and nothing twice."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from topolabel.model.kube_node import KubeNode, NodePatch
from topolabel.model.kube_pod import KubePod
from topolabel.model.label_keys import GPU_CLIQUE, NO_POD

if TYPE_CHECKING:
    from topolabel.clients.kubernetes import Kubernetes


class CliqueSources(NamedTuple):
    """What in the cluster is believed about partitions."""

    label: str | None = GPU_CLIQUE
    agents: bool = True


_EVERY_CLIQUE_SOURCE = CliqueSources()


class WatchedPods(Protocol):
    def current(self, namespace: str, selector: str) -> Mapping[str, KubePod]: ...

    def wake_for(self, namespace: str, name: str) -> None:
        """A change of that pod calls for another pass."""


class ClusterView:
    def __init__(
        self,
        client: "Kubernetes | None" = None,
        nodes: Mapping[str, KubeNode] | None = None,
        watched_pods: WatchedPods | None = None,
        has_agents: bool = False,
    ) -> None:
        """The controller passes in what it has been watching, and whether agents are known to be installed."""
        self._client = client
        self._nodes = nodes
        self._watched_pods = watched_pods
        self._pods: dict[tuple[str, str], Mapping[str, KubePod]] = {}
        self.has_agents = has_agents
        self.unlisted_namespaces: set[str] = set()  # where the agents' pods may not be listed
        self.clique_sources: CliqueSources | None = None  # None unless the cluster is a source
        self.saved_nodes: Sequence[KubeNode] = ()  # of a saved list among the sources

    @cached_property
    def client(self) -> "Kubernetes":
        from topolabel.clients.kubernetes import Kubernetes

        return self._client or Kubernetes()

    def as_source(self, cliques: CliqueSources = _EVERY_CLIQUE_SOURCE) -> "ClusterView":
        """For a provider: the nodes' cliques and their agents' readings then join whatever it reads."""
        if self.clique_sources in (None, _EVERY_CLIQUE_SOURCE):
            self.clique_sources = cliques
        return self

    def nodes(self) -> Mapping[str, KubeNode]:
        from topolabel.clients.kubernetes import NODES

        if self._nodes is None:
            self._nodes = {node.name: node for node in map(KubeNode.of, self.client.items(NODES))}
        return self._nodes

    @property
    def listed_nodes(self) -> Sequence[KubeNode] | None:
        """It asks for nothing, and gives None if no one has."""
        return None if self._nodes is None else list(self._nodes.values())

    def after(self, patches: Iterable[NodePatch]) -> "ClusterView":
        """The cluster as it will be."""
        later = copy(self)
        later._nodes = dict(self.nodes()) | {patch.node.name: patch.applied() for patch in patches}
        return later

    def pods(self, namespace: str, selector: str = "") -> Mapping[str, KubePod]:
        from topolabel.clients.kubernetes import namespaced

        if (namespace, selector) not in self._pods:
            if self._watched_pods:
                pods = self._watched_pods.current(namespace, selector)
            else:
                items = self.client.items(namespaced(namespace, "pods"), query={"labelSelector": selector})
                pods = {pod.name: pod for pod in map(KubePod.of, items)}
            self._pods[namespace, selector] = pods
        return self._pods[namespace, selector]

    def agent_is_ready(self, mark: str) -> bool | None:
        """`mark` is a pod's `namespace/name/uid`. None if it is gone. One that may not be looked for is believed."""
        from topolabel.clients.http import HttpError

        namespace, name, uid, *_ = (*mark.split("/"), "", "")
        if mark == NO_POD or namespace in self.unlisted_namespaces:
            return True
        if not (namespace.replace("-", "").isalnum() and name):
            return None
        if self._watched_pods:
            self._watched_pods.wake_for(namespace, name)
        try:
            pod = self.pods(namespace).get(name)
        except HttpError as error:
            if error.status != 403:
                raise
            self.unlisted_namespaces.add(namespace)
            return True
        return pod.is_ready if pod and uid in ("", pod.uid) else None
