"""The stored verdicts as JSON."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from topolabel.base.clock import stamp
from topolabel.server.state import RefusalError, ServerState, as_json
from topolabel.store.verdicts import VerdictStore


def router(server: ServerState) -> APIRouter:
    routes, store = APIRouter(tags=["Stored verdicts"]), VerdictStore(server.database)

    @routes.get("/v2/verdicts")
    def list_verdicts(
        q: Annotated[str, Query(description="Text in the job's id, its user or the verdict's sentence.")] = "",
        failed: Annotated[bool, Query(description="Only the jobs that failed.")] = False,
        limit: Annotated[int, Query(ge=1, le=1000, description="100 unless given, and 1,000 at most.")] = 100,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Response:
        """The stored verdicts, newest first: each one's `key`, its job's `id` and `end`, and a `summary`."""
        rows = store.latest(limit, offset, q, failed_only=failed)
        return as_json([row._asdict() | {"start": stamp(row.start), "end": stamp(row.end)} for row in rows])

    @routes.get("/v2/verdicts/{key:path}")
    def get_stored_verdict(key: str) -> Response:
        """One verdict, as `attribute --json` prints it. A job's id in place of the key gives its latest run's."""
        if found := store.one(key):
            return as_json(found.data)
        raise RefusalError(404, {"message": "no such verdict is stored"})

    return routes
