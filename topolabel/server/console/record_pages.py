"""The pages of stored verdicts and burn-ins."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from topolabel.base.grouping import grouped
from topolabel.burn_in.words import figure_in_words
from topolabel.model.burn_in import Ending, Result, TrialOutcome
from topolabel.operations.console import records
from topolabel.operations.quarantine.contract import SchedulerState
from topolabel.operations.report.burn_ins import StoredBurnIns
from topolabel.server.console.visit import PAGE_SIZE, Visit
from topolabel.server.state import ServerState
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.burn_in_runs import BurnInRunRow, BurnInRuns
from topolabel.store.database import Database
from topolabel.store.verdicts import VerdictStore
from topolabel.views.console import recorded, verdicts
from topolabel.views.report import words

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def router(server: ServerState) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/console/verdicts")
    def verdict_list(request: Request, q: str = "", only: str = "", page: PageNumber = 1) -> HTMLResponse:
        store = VerdictStore(server.database)
        rows = store.latest(PAGE_SIZE + 1, (page - 1) * PAGE_SIZE, q.strip(), failed_only=bool(only))
        values = {"rows": rows[:PAGE_SIZE], "words": q, "only": only, "page": page, "has_more": len(rows) > PAGE_SIZE}
        return Visit(server, request).page("verdicts.j2", 200, **values)

    @routes.get("/console/verdicts/{key:path}")
    def verdict(request: Request, key: str) -> HTMLResponse:
        store, visit = VerdictStore(server.database), Visit(server, request)
        if found := store.one(key):
            blamed = {fault.node for fault in found.faults if fault.node}
            cleared = records.cleared(server.database, blamed, visit.standings)
            return visit.page("verdict.j2", shown=verdicts.shown(found, visit.board, cleared))
        message = f"No verdict of {key} is stored. Verdicts are kept for 180 days."
        return visit.page("message.j2", 404, title="No such verdict", message=message)

    @routes.get("/console/burn-ins")
    def burn_in_list(request: Request, page: PageNumber = 1) -> HTMLResponse:
        return _burn_ins(Visit(server, request), server.database, page)

    @routes.get("/console/burn-ins/{name}")
    def burn_in(request: Request, name: str, page: PageNumber = 1) -> HTMLResponse:
        visit = Visit(server, request)
        if run := next((each for each in BurnInRuns(server.database).rows() if each.id == name), None):
            return _burn_in(visit, server.database, run, page)
        return visit.page("message.j2", 404, title="No such burn-in", message=f"No burn-in {name} is stored.")

    return routes


def _burn_ins(visit: Visit, database: Database, page: int) -> HTMLResponse:
    stored, runs = StoredBurnIns.of(database), visit.records.runs
    faults = grouped((each.fault for each in stored.faults), lambda fault: recorded.run_at(runs, fault.time))
    coverage = stored.coverage(visit.picture.snapshot, SchedulerState(standings={}), time.time())
    return visit.page(
        "burn_ins.j2",
        coverage=coverage and words.coverage(coverage),
        concerns=recorded.concerns(visit.layout, recorded.OpenRecords(burn_in_faults=stored.open_faults, runs=runs)),
        runs=[(run, faults.get(run, ())) for run in runs[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]],
        page=page,
        has_more=len(runs) > page * PAGE_SIZE,
    )


def _burn_in(visit: Visit, database: Database, run: BurnInRunRow, page: int) -> HTMLResponse:
    store = BurnInResults(database)
    results = sorted(
        store.between(run.started, run.started), key=lambda each: (each.result is Result.PASS, each.result)
    )
    doubted = {each.node for each in results if each.result is not Result.PASS}
    outcomes, unfinished = BurnInRuns(database).tests(run)
    tests = [*((each.trial, _in_words(each)) for each in outcomes), *((each, "not ended") for each in unfinished)]
    tests.sort(key=lambda test: doubted.isdisjoint(test[0].nodes))
    return visit.page(
        "burn_in.j2",
        run=run,
        faults=[each for each in store.faults() if recorded.run_at([run], each.fault.time)],
        results=list(grouped(results, lambda each: (each.result, each.reason, each.detail)).values()),
        tests=tests[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        page=page,
        has_more=len(tests) > page * PAGE_SIZE,
    )


def _in_words(outcome: TrialOutcome) -> str:
    if outcome.ending is Ending.FINISHED:
        return figure_in_words(outcome.figures)
    return f"{outcome.ending}: {outcome.cause}" if outcome.cause else outcome.ending
