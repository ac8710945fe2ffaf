"""The server's picture of the cluster: the last reading of its own sources, and the making of the next."""

import threading
import time
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from topolabel.base.clock import now
from topolabel.base.errors import SourceError, TopolabelError
from topolabel.clients.cluster_view import ClusterView
from topolabel.daemon import runtime
from topolabel.model.findings import Finding
from topolabel.model.kube_node import KubeNode
from topolabel.model.snapshot import Snapshot
from topolabel.operations.logging_observer import LoggingObserver
from topolabel.operations.reconcile import PassOptions, reconcile
from topolabel.operations.sources import Reader, Sources, reader_that_keeps_going

_LIFE = 60  # seconds
_PATIENCE = 20  # seconds


class Picture(NamedTuple):
    """A server with no sources has the empty one."""

    snapshot: Snapshot | None = None  # the last that could be made
    findings: Sequence[Finding] = ()  # of that snapshot's pass, with one for each failed source
    failures: Sequence[str] = ()  # a sentence for each source that failed in that pass
    error: str | None = None  # why the latest pass made no snapshot
    kube_nodes: Sequence[KubeNode] = ()  # if they are among the sources
    read_at: datetime | None = None  # when the snapshot was made


class PictureKeeper:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.last = Picture()  # replaced whole, so it is read without a lock
        self._tried_at: float | None = None
        self._reader: Reader | None = None
        self._observer = LoggingObserver()
        self._reading = threading.Lock()
        self._refreshing = threading.Lock()
        self._has_tried = threading.Event()

    @property
    def is_unread(self) -> bool:
        return bool(self.sources) and self._tried_at is None

    @property
    def _is_old(self) -> bool:
        return bool(self.sources) and (self._tried_at is None or time.monotonic() - self._tried_at >= _LIFE)

    def read(self) -> None:
        """Reading the sources records the history too."""
        with self._reading:
            self._read()

    def current(self) -> Snapshot | None:
        """At most a minute old. It waits for a reading if need be, and raises that reading's error."""
        if self._is_old or self.last.error:
            with self._reading:
                if self._is_old or self.last.error:
                    self._read()
        return self.last.snapshot

    def at_once(self) -> Picture:
        """It waits for the very first reading only, and not for long."""
        if self._is_old and self._refreshing.acquire(blocking=False):
            threading.Thread(target=self._refresh, daemon=True).start()
        if self.is_unread:
            self._has_tried.wait(_PATIENCE)
        return self.last

    def _refresh(self) -> None:
        try:
            runtime.attempt(self._read_if_old)
        finally:
            self._refreshing.release()

    def _read_if_old(self) -> None:
        with self._reading:
            if self._is_old:
                self._read()

    def _read(self) -> None:
        try:
            self.last = self._new_picture()
        except Exception as error:
            cause = str(error) if isinstance(error, TopolabelError) else "unexpected error; see the server's log"
            self.last = self.last._replace(error=cause)
            raise
        finally:
            self._tried_at = time.monotonic()
            self._has_tried.set()

    def _new_picture(self) -> Picture:
        self._reader = self._reader or reader_that_keeps_going(self.sources)
        cluster = ClusterView()
        try:
            done = reconcile(self._reader, [], self._observer, PassOptions(cluster=cluster))
        except MemoryError:
            raise SourceError("ran out of memory while reading the sources") from None
        failures = [failure.finding().message for failure in self._reader.failures]
        nodes = cluster.listed_nodes
        if nodes is None:  # unless they were saved, they could not be listed this time
            nodes = cluster.saved_nodes or self.last.kube_nodes
        return Picture(
            snapshot=done.snapshot, findings=done.findings, failures=failures, kube_nodes=nodes, read_at=now()
        )
