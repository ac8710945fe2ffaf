"""What every route shares."""

import json
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NoReturn

from fastapi import Response

from topolabel.base.clock import now
from topolabel.base.errors import SourceError, WriteError
from topolabel.base.logs import log
from topolabel.model.snapshot import Snapshot
from topolabel.operations import links
from topolabel.operations.config import Config
from topolabel.operations.console.keeper import LayoutKeeper
from topolabel.operations.ledger import Ledger
from topolabel.operations.sources import Sources, history_of
from topolabel.rules import Catalog
from topolabel.server.picture import Picture, PictureKeeper
from topolabel.store.database import Database
from topolabel.views.link_metrics import LinkCounts

_RETRY_AFTER = {429: 1, 503: 5}  # seconds, by status
_CATCHING_UP = 10  # seconds that each reading may spend on older snapshots of the history
_LINK_COUNTS_LIFE = timedelta(hours=1)  # sources that cannot be read must not keep an alert firing on what was mended


class RefusalError(Exception):
    """An answer other than success. Text is sent as Topograph sends it, anything else as JSON."""

    def __init__(self, status: int, body: Any) -> None:
        self.status = status
        self.body = body

    def response(self) -> Response:
        if isinstance(self.body, str):
            text = f"{self.body}\n".encode(errors="backslashreplace")
            response = Response(text, self.status, media_type="text/plain")
        else:
            response = as_json(self.body, self.status)
        if self.status in _RETRY_AFTER:
            response.headers["Retry-After"] = str(_RETRY_AFTER[self.status])
        return response


def out_of_memory() -> RefusalError:
    log.error("ran out of memory while serving a request")
    return RefusalError(503, "the server ran out of memory")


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

    def check(self) -> NoReturn:
        raise WriteError(self.error)


@dataclass(slots=True)
class ServerState:
    sources: Sources
    config: Config
    catalog: Catalog
    database: Database
    ledger: Ledger
    keeper: PictureKeeper = field(init=False)
    layouts: LayoutKeeper = field(init=False)
    _bad_links: tuple[Snapshot, LinkCounts] | None = None

    def __post_init__(self) -> None:
        self.keeper = PictureKeeper(self.sources)
        self.layouts = LayoutKeeper(self.sources)

    def read_sources(self) -> None:
        """The console is made ready too, so that its pages wait for nothing."""
        self.keeper.read()
        if (last := self.keeper.last).snapshot:
            self.layouts.of(last.snapshot, last.findings, last.kube_nodes)
            self.layouts.change_log.catch_up(_CATCHING_UP)

    def picture(self) -> Picture:
        """It waits only for the very first reading. One over a minute old is renewed in the background."""
        return self.keeper.at_once()

    def snapshot(self) -> Snapshot | None:
        """For a verdict, which waits for a fresh one."""
        return self.keeper.current()

    @property
    def last_snapshot(self) -> Snapshot | None:
        """It reads no source, and waits for no one who does."""
        return self.keeper.last.snapshot

    def bad_links(self) -> LinkCounts:
        """Of the last snapshot, counted once."""
        last = self.keeper.last
        if not (last.snapshot and last.read_at) or now() - last.read_at > _LINK_COUNTS_LIFE:
            return {}
        if not self._bad_links or self._bad_links[0] is not last.snapshot:
            self._bad_links = last.snapshot, links.count_bad(last.snapshot, history_of(self.sources))
        return self._bad_links[1]
