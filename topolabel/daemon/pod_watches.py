"""The pods that passes ask for: the agents', and Slinky's workers. A watch starts when they are first asked for."""

import threading
import time
from collections.abc import Callable, Mapping

from topolabel.base.logs import log
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes, namespaced
from topolabel.daemon import runtime
from topolabel.daemon.watch import Watch
from topolabel.model.kube_pod import KubePod

_LONGEST_RETRY = 10  # seconds


class PodWatches:
    def __init__(self, client: Kubernetes, changed: threading.Event, on_error: Callable[[], None]) -> None:
        self.client = client
        self.changed = changed
        self.on_error = on_error
        self._watches: dict[tuple[str, str], Watch[KubePod]] = {}
        self._of_interest: set[tuple[str, str]] = set()

    def wake_for(self, namespace: str, name: str) -> None:
        self._of_interest.add((namespace, name))

    def current(self, namespace: str, selector: str) -> Mapping[str, KubePod]:
        """Without a selector, only the pods given to `wake_for` start a pass, since a namespace may hold any others."""
        watch = self._watches.get((namespace, selector))
        if watch and watch.synced:
            return watch.items()

        def notice(old: KubePod | None, new: KubePod | None) -> None:
            if selector or any((namespace, pod.name) in self._of_interest for pod in (old, new) if pod):
                self.changed.set()
            if old and not new:
                self._of_interest.discard((namespace, old.name))

        fresh = Watch(self.client, namespaced(namespace, "pods"), KubePod.of, lambda old, new: None, selector)
        fresh.list()
        pods = fresh.items()
        if not watch:
            fresh.on_change = notice
            self._watches[namespace, selector] = fresh
            threading.Thread(target=self._follow, args=(fresh,), daemon=True).start()
        return pods

    def _follow(self, watch: Watch[KubePod]) -> None:
        failures = 0
        while True:
            try:
                watch.follow()
                failures = 0
            except HttpError as error:
                if error.status == 403:
                    log.warning("pods are listed in each pass, and their changes are seen late: %s", error)
                    return
                failures += 1
                self.on_error()
                log.error("%s", error)
            time.sleep(runtime.retry_delay(failures, _LONGEST_RETRY) if failures else 0.1)
