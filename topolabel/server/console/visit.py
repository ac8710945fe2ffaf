"""One request for a page: the cluster as it is now, and whatever could not be read for it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from fastapi import Request
from fastapi.responses import HTMLResponse

from topolabel.base.clock import now
from topolabel.base.errors import TopolabelError
from topolabel.model.snapshot import Snapshot
from topolabel.operations.console import records
from topolabel.operations.console.keeper import LaidOut
from topolabel.server import access
from topolabel.server.state import ServerState
from topolabel.store.database import Database
from topolabel.views import pages
from topolabel.views.console import recorded
from topolabel.views.console.addresses import Addresses
from topolabel.views.console.age import DataAge, minute
from topolabel.views.console.board import Board
from topolabel.views.console.layout import RackLayout
from topolabel.views.report.content import DatedChange

PAGE_SIZE = 100
_CATCHING_UP = 0.5  # seconds that a page may spend on snapshots of the history that were not read yet
Stored = TypeVar("Stored")


class ChangeList(NamedTuple):
    changes: Sequence[DatedChange]  # newest first
    gaps: Sequence[str]


class Visit:
    def __init__(self, server: ServerState, request: Request) -> None:
        self._server = server
        self._request = request
        self.picture = server.picture()
        self.failures: list[str] = []
        if self.picture.error and self.picture.read_at:
            self.failures.append(
                f"The sources cannot be read, so this is what they said at {minute(self.picture.read_at)}. "
                f"{self.picture.error}"
            )
        self._laid_out = laid_out = self._lay_out()
        self.layout = laid_out.layout
        self.standings = laid_out.standings
        held = {name: standing.our_reason for name, standing in self.standings.items() if standing.our_reason}
        stored = self.stored(lambda database: records.open_records(database, self.layout, self.standings))
        self.records = (stored or recorded.OpenRecords())._replace(held=held)
        self.board = Board(
            self.layout, [*laid_out.concerns, *recorded.concerns(self.layout, self.records)], is_whole=not self.failures
        )

    @property
    def lacks_its_picture(self) -> bool:
        return bool(self._server.sources) and not self.picture.snapshot

    def _lay_out(self) -> LaidOut:
        if self.picture.snapshot:
            return self._server.layouts.of(self.picture.snapshot, self.picture.findings, self.picture.kube_nodes)
        empty = Snapshot(taken_at=now(), nodes=())
        return LaidOut(snapshot=empty, layout=RackLayout(empty))

    def stored(self, read: Callable[[Database], Stored]) -> Stored | None:
        """A database that fails costs the page only what it holds, and the page says so."""
        try:
            return read(self._server.database)
        except TopolabelError as error:
            self.failures.append(f"Verdicts, burn-ins and the quarantine are not shown: {error}")
            return None

    def timeline(self, is_wanted: Callable[[DatedChange], bool]) -> ChangeList:
        log = self._server.layouts.change_log
        log.catch_up(_CATCHING_UP)
        changes = filter(is_wanted, (*log.changes, *(self.stored(records.recorded_changes) or ())))
        return ChangeList(changes=sorted(changes, key=lambda change: -change.time), gaps=log.gaps)

    def page(self, template: str, status: int = 200, **values: object) -> HTMLResponse:
        snapshot = self._laid_out.snapshot
        text = pages.render(
            template,
            at=Addresses(),
            board=self.board,
            age=DataAge.of(snapshot, now()) if snapshot.nodes else None,
            failures=list(dict.fromkeys(self.failures)),
            path=self._request.url.path,
            shown_at=minute(now()),
            is_signed_in=access.has_signed_in(self._request),
            **values,
        )
        return HTMLResponse(text, status, headers=access.PAGE_HEADERS | ({"Retry-After": "5"} if status == 503 else {}))

    def missing(self, kind: str, name: str, **values: object) -> HTMLResponse:
        if self.lacks_its_picture:
            return self.unread_sources()
        message = f"No source names the {kind} {name} now. It may be off, renamed or gone, or the address mistyped."
        return self.page("message.j2", 404, title=f"No such {kind}", message=message, **values)

    def unread_sources(self) -> HTMLResponse:
        if not self.picture.error:
            message = "The server has just started. This page renews itself."
            return self.page("message.j2", 503, title="The sources are still being read", message=message)
        message = f"{self.picture.error}. Check the server's --from and --provider. It tries again by itself."
        return self.page("message.j2", 503, title="The sources cannot be read", message=message)
