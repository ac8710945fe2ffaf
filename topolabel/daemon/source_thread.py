"""The controller's slow sources are read beside its passes, so that a cloud that hangs holds up no label."""

import math
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from topolabel.clients.cluster_view import ClusterView
from topolabel.daemon import runtime
from topolabel.operations.sources import Reader

_PATIENCE = 10  # seconds


class SourceThread:
    def __init__(
        self,
        reader: Reader,
        cluster: Callable[[], ClusterView],
        is_outdated: threading.Event,
        on_error: Callable[[], None],
    ) -> None:
        self.reader = reader
        self.cluster = cluster
        self.is_outdated = is_outdated
        self.on_error = on_error
        self.has_news = threading.Event()
        self._resumed_at: float | None = None

    @property
    def was_waited_for(self) -> bool:
        """Until the first reading a pass knows little, but after a while that is better than no pass."""
        return self.reader.is_refreshed or time.monotonic() > (self._resumed_at or math.inf) + _PATIENCE

    def pause(self) -> None:
        self._resumed_at = None

    def resume(self) -> None:
        if self._resumed_at is None:
            self.reader.forget()  # what was read in an earlier time of leading may be hours old
            self._resumed_at = time.monotonic()
            self.is_outdated.set()
            self.has_news.set()

    def run(self, interval: float, debounce: float) -> NoReturn:
        failures = 0
        while True:
            pause = runtime.retry_delay(failures, interval) if failures else interval
            if self.is_outdated.wait(pause) and self.reader.is_refreshed:
                time.sleep(debounce)  # nodes join by the rack
            self.is_outdated.clear()
            if self._resumed_at is None:
                continue
            if not (is_read := runtime.attempt(lambda: self.reader.refresh(self.cluster()))):
                self.on_error()
            failures = 0 if is_read and not self.reader.failures else failures + 1
            self.has_news.set()
