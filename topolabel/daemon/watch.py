"""A copy of a collection's objects, kept current by a watch."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.model.kube_node import KubeObject

Item = TypeVar("Item")


class Watch(Generic[Item]):
    def __init__(
        self,
        client: Kubernetes,
        url: str,
        read: Callable[[KubeObject], Item],
        on_change: Callable[[Item | None, Item | None], None],
        selector: str = "",
        across_namespaces: bool = False,
    ) -> None:
        """`read` keeps what matters of an object, and `on_change` is given the old and the new where those differ.

        Items are known by name, or with `across_namespaces` as `namespace/name`.
        """
        self.client = client
        self.url = url
        self.read = read
        self.on_change = on_change
        self.selector = selector
        self.across_namespaces = across_namespaces
        self.synced = False  # while False, the copy may have gaps, and nothing may be written from it
        self._items: dict[str, tuple[int, Item]] = {}
        self._version = ""
        self._lock = threading.Lock()

    def items(self) -> dict[str, Item]:
        with self._lock:
            return {name: item for name, (_, item) in self._items.items()}

    def item(self, name: str) -> Item | None:
        return self._items.get(name, (0, None))[1]

    def follow(self) -> None:
        """Runs one watch to its end, after a new listing if the last one broke."""
        try:
            if not self.synced:
                self.list()
            for kind, event in self.client.watch(self.url, self._version, self.selector):
                if kind == "DELETED":
                    self._forget(self._name(event))
                elif kind != "BOOKMARK":
                    self.take(event, self.read(event))
                self._version = event["metadata"]["resourceVersion"]
        except Exception as error:
            self.synced = False
            # 410 means that the version is too old to watch from, which a new listing cures.
            if not (isinstance(error, HttpError) and error.status == 410):
                raise

    def list(self) -> None:
        listed = set()
        for page in self.client.pages(self.url, query={"labelSelector": self.selector}):
            self._version = page["metadata"]["resourceVersion"]
            for entry in page["items"]:
                # A listing is taken even if it is older than the copy, as it is after etcd was restored.
                self.take(entry, self.read(entry), even_if_older=True)
                listed.add(self._name(entry))
        for name in self.items().keys() - listed:
            self._forget(name)
        self.synced = True

    def take(self, source: KubeObject, item: Item, even_if_older: bool = False, is_an_answer: bool = False) -> None:
        """The answer to a write may come before the watch's event of it, or after that or a later one."""
        name, version = self._name(source), int(source["metadata"]["resourceVersion"])
        with self._lock:
            known_version, old = self._items.get(name, (0, None))
            is_stale = (old is None or version <= known_version) if is_an_answer else version < known_version
            if is_stale and not even_if_older:
                return
            self._items[name] = version, item
        if item != old:
            self.on_change(old, item)

    def forget_all(self) -> None:
        for name in self.items():
            self._forget(name)

    def _name(self, source: KubeObject) -> str:
        metadata = source["metadata"]
        return f"{metadata['namespace']}/{metadata['name']}" if self.across_namespaces else str(metadata["name"])

    def _forget(self, name: str) -> None:
        with self._lock:
            _, old = self._items.pop(name, (0, None))
        if old is not None:
            self.on_change(old, None)
