"""The health checks. They run on the event loop, so they wait for no worker thread and no lock."""

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from topolabel.base.errors import TopolabelError
from topolabel.base.logs import log
from topolabel.server.picture import PictureKeeper
from topolabel.server.state import RefusalError, ServerState
from topolabel.store.database import Database

_OK = "ok"
_FAILING = "failing; see the server's log"  # anyone may ask, so no path or host is named
_CHECK_LIFE = 1  # seconds; a check is a write, and callers need no token
_PATIENCE = 0.5  # seconds; after that, the last check's result is given
_STUCK = 10  # seconds


class DatabaseCheck:
    """One check at a time, in a thread of its own."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._thread = ThreadPoolExecutor(1)
        self._error: str | None = None
        self._began = 0.0
        self._latest: Future[None] | None = None

    async def state(self) -> str:
        if not self._latest or (self._latest.done() and time.monotonic() - self._began >= _CHECK_LIFE):
            self._began, self._latest = time.monotonic(), self._thread.submit(self._check)
        if not self._latest.done() and time.monotonic() - self._began < _PATIENCE:
            await asyncio.wait([asyncio.wrap_future(self._latest)], timeout=_PATIENCE)
        if not self._latest.done() and time.monotonic() - self._began >= _STUCK:
            return f"no answer for {_STUCK} s"
        return _FAILING if self._error else _OK

    def _check(self) -> None:
        try:
            self.database.check()
        except Exception as failure:
            error = str(failure) if isinstance(failure, TopolabelError) else f"the database: {type(failure).__name__}"
            if error != self._error:
                log.error("not ready: %s", error)
            self._error = error
        else:
            self._error = None


def _state_of_sources(keeper: PictureKeeper) -> str:
    if keeper.is_unread:
        return "not read yet"
    return _FAILING if keeper.last.error or keeper.last.failures else _OK


def router(server: ServerState) -> APIRouter:
    routes, database = APIRouter(tags=["Health"]), DatabaseCheck(server.database)

    async def healthz() -> Response:
        """The process answers."""
        return PlainTextResponse("OK\n")

    async def attribution_healthz() -> None:
        """The same, as NVIDIA Attribution says it."""

    async def readyz() -> Response:
        """503 while the database or a source fails."""
        states = {"database": await database.state(), "sources": _state_of_sources(server.keeper)}
        text = "\n".join(f"{part}: {state}" for part, state in states.items())
        if set(states.values()) != {_OK}:
            raise RefusalError(503, text)
        return PlainTextResponse(f"{text}\n")

    for path, answer in (("/healthz", healthz), ("/readyz", readyz)):
        routes.get(path, response_class=PlainTextResponse)(answer)
        routes.head(path, include_in_schema=False)(answer)
    for prefix in ("/v1", "/v2", "/latest"):
        routes.get(f"{prefix}/healthz", name="healthz", include_in_schema=prefix != "/latest")(attribution_healthz)
        routes.head(f"{prefix}/healthz", include_in_schema=False)(attribution_healthz)
    return routes
