"""The controller's slow sources are read beside its passes, so that a cloud that hangs holds up no label."""

import threading
import time
from collections.abc import Callable
from typing import NoReturn

from topolabel.clients.cluster_view import ClusterView
from topolabel.daemon import runtime
from topolabel.operations.sources import Reader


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
        self._term: object | None = None  # each time of leading is another
        self._term_read: object | None = None

    @property
    def is_current(self) -> bool:
        """What was read in an earlier time of leading may be hours old."""
        return self._term is not None and self._term_read is self._term

    def pause(self) -> None:
        self._term = None

    def resume(self) -> None:
        if not self._term:
            self._term = object()
            self.is_outdated.set()

    def run(self, interval: float, debounce: float) -> NoReturn:
        failures = 0
        while True:
            pause = runtime.retry_delay(failures, interval) if failures else interval
            if self.is_outdated.wait(pause) and self.is_current:
                time.sleep(debounce)  # nodes join by the rack
            self.is_outdated.clear()
            if not (term := self._term):
                continue
            if is_read := runtime.attempt(lambda: self.reader.refresh(self.cluster())):
                self._term_read = term
            else:
                self.on_error()
            failures = 0 if is_read and not self.reader.failures else failures + 1
            self.has_news.set()
