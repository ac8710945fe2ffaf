"""Pods' logs, copied at the first sign of a failure, since a controller may delete the pods within a second of it."""

import threading
import zlib
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import NamedTuple

from topolabel.base.errors import SourceError
from topolabel.base.logs import log
from topolabel.collectors.jobs.workloads.pods import JobPod, PodLog

MAX_BYTES = 64 * 1024**2  # of all copies, compressed
_KEPT_CHARACTERS = 512 * 1024  # of each log's end
_MAX_COPIES = 20_000
_MAX_WAITING = 5000
_READERS = 16

Fetch = Callable[[str, JobPod, PodLog], str]  # takes the namespace


class _Copy(NamedTuple):
    occasion: Hashable
    of_a_failed_pod: bool
    is_final: bool  # the pod had ended
    texts: dict[PodLog, bytes]

    @property
    def size(self) -> int:
        return sum(map(len, self.texts.values()))


class _Wanted(NamedTuple):
    namespace: str
    pod: JobPod
    occasion: Hashable


class CapturedLogs:
    def __init__(self, fetch: Fetch, max_bytes: int = MAX_BYTES) -> None:
        """`fetch` raises SourceError for a pod that is gone."""
        self._fetch = fetch
        self._max_bytes = max_bytes
        self._copies: dict[str, _Copy] = {}  # by the pod's uid, the oldest first
        self._size = 0
        self._failed: dict[str, _Wanted] = {}
        self._others: dict[str, _Wanted] = {}
        self._changed = threading.Condition()

    def start(self) -> None:
        for _ in range(_READERS):
            threading.Thread(target=self._keep_copying, daemon=True).start()

    def want(self, namespace: str, pod: JobPod, occasion: Hashable) -> None:
        """Copies its logs soon, unless that was done on the same occasion or after the pod's end."""
        with self._changed:
            known = self._copies.get(pod.uid)
            waiting = self._failed if pod.mishaps else self._others
            if not (known and (known.is_final or known.occasion == occasion)) and len(waiting) < _MAX_WAITING:
                waiting[pod.uid] = _Wanted(namespace=namespace, pod=pod, occasion=occasion)
                self._changed.notify()

    def text(self, namespace: str, pod: JobPod, which: PodLog) -> str:
        """The log as it is now, or else as it was copied."""
        known = self._copies.get(pod.uid)
        copied = known.texts.get(which) if known else None
        if copied is None:
            return self._fetch(namespace, pod, which)
        if known and not known.is_final:
            with suppress(SourceError):
                # A kubelet that is removing the container answers with a sentence in place of its log.
                if (text := self._fetch(namespace, pod, which))[:1].isdigit():
                    return text
        return zlib.decompress(copied).decode()

    def release(self, pods: Iterable[JobPod]) -> None:
        """For pods that have had their verdict."""
        for pod in pods:
            self._keep(pod.uid, _Copy(occasion=None, of_a_failed_pod=False, is_final=True, texts={}))

    def copy(self, namespace: str, pod: JobPod, occasion: Hashable) -> None:
        texts = {}
        for which in pod.logs:
            with suppress(SourceError):  # the verdict asks again, and then says what is missing
                if (text := self._fetch(namespace, pod, which))[:1].isdigit():  # each line starts with its time
                    texts[which] = zlib.compress(text[-_KEPT_CHARACTERS:].encode(), 1)
        is_final = not pod.is_active and len(texts) == len(pod.logs)
        with self._changed:
            known = self._copies.get(pod.uid)
            if not (known and known.is_final):
                texts = (known.texts if known else {}) | texts
                self._keep(
                    pod.uid, _Copy(occasion=occasion, of_a_failed_pod=bool(pod.mishaps), is_final=is_final, texts=texts)
                )

    def _keep_copying(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._failed or self._others)
                waiting = self._failed or self._others
                wanted = waiting.pop(next(iter(waiting)))
            try:
                self.copy(*wanted)
            except Exception:
                log.exception("unexpected error while copying the log of %s", wanted.pod.name)

    def _keep(self, uid: str, copy: _Copy) -> None:
        with self._changed:
            self._drop(uid)
            self._copies[uid] = copy
            self._size += copy.size
            while self._size > self._max_bytes:
                lesser = (uid for uid, each in self._copies.items() if each.texts and not each.of_a_failed_pod)
                self._drop(next(lesser, None) or next(iter(self._copies)))
            if len(self._copies) > _MAX_COPIES:
                self._drop(next(iter(self._copies)))

    def _drop(self, uid: str) -> None:
        if copy := self._copies.pop(uid, None):
            self._size -= copy.size
