"""What every route shares."""

import json
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NoReturn

from fastapi import Response

from topolabel.base.errors import SourceError, WriteError
from topolabel.model.snapshot import Snapshot
from topolabel.operations import links
from topolabel.operations.config import Config
from topolabel.operations.ledger import Ledger
from topolabel.operations.logging_observer import LoggingObserver
from topolabel.operations.reconcile import PassOptions, reconcile
from topolabel.operations.sources import Reader, Sources, history_of, reader_that_keeps_going
from topolabel.rules import Catalog
from topolabel.store.database import Database
from topolabel.views.link_metrics import LinkCounts

_SNAPSHOT_LIFE = 60  # seconds
_LINK_COUNTS_LIFE = 3600  # an idle server reads nothing, and must not keep an alert firing on what was mended


class RefusalError(Exception):
    """An answer other than success. Text is sent as Topograph sends it, anything else as JSON."""

    def __init__(self, status: int, body: Any) -> None:
        self.status = status
        self.body = body

    def response(self) -> Response:
        if isinstance(self.body, str):
            return Response(f"{self.body}\n".encode(errors="backslashreplace"), self.status, media_type="text/plain")
        return as_json(self.body, self.status)


def as_json(body: Any, status: int = 200) -> Response:
    return Response(json.dumps(body, default=str), status, media_type="application/json")


class UnusableDatabase(Database):
    """Stands for a file that could not be opened, so that only what needs it fails."""

    def __init__(self, error: str) -> None:
        self.error = error

    def transaction(self) -> NoReturn:
        raise WriteError(self.error)

    def select(self, query: str, *values: object) -> NoReturn:
        raise SourceError(self.error)


@dataclass(slots=True)
class ServerState:
    sources: Sources
    config: Config
    catalog: Catalog
    database: Database
    ledger: Ledger
    _snapshot: tuple[float, Snapshot] | None = None
    _bad_links: tuple[Snapshot, LinkCounts] | None = None
    _reader: Reader | None = None
    _observer: LoggingObserver = field(default_factory=LoggingObserver)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def last_snapshot(self) -> Snapshot | None:
        """It reads no source, and waits for no one who does."""
        return self._snapshot[1] if self._snapshot else None

    def bad_links(self) -> LinkCounts:
        """Of the last snapshot, counted once."""
        read_at, snapshot = self._snapshot or (0, None)
        if not snapshot or time.monotonic() - read_at > _LINK_COUNTS_LIFE:
            return {}
        if not self._bad_links or self._bad_links[0] is not snapshot:
            self._bad_links = snapshot, links.count_bad(snapshot, history_of(self.sources))
        return self._bad_links[1]

    def snapshot(self, max_age: float = _SNAPSHOT_LIFE) -> Snapshot | None:
        """Of the server's own sources. Reading them records the history too."""
        with self._lock:
            if self.sources and (not self._snapshot or time.monotonic() - self._snapshot[0] >= max_age):
                self._reader = self._reader or reader_that_keeps_going(self.sources)
                snapshot = reconcile(self._reader, [], self._observer, PassOptions()).snapshot
                self._snapshot = time.monotonic(), snapshot
            return self.last_snapshot
