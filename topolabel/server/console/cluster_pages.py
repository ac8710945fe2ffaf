"""The pages of the hardware."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from topolabel.model.cables import Cable, Health
from topolabel.operations import links
from topolabel.server.console.visit import PAGE_SIZE, Visit
from topolabel.server.state import ServerState
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.verdicts import VerdictStore
from topolabel.topology.links.matching import host_key
from topolabel.views.console.addresses import cable_name
from topolabel.views.console.recorded import run_at
from topolabel.views.links import summary_of_reports

_MOST_JOBS = 30


def router(server: ServerState) -> APIRouter:
    routes, pages = APIRouter(tags=["Console"]), APIRouter(include_in_schema=False)

    @routes.get("/", response_class=HTMLResponse)
    @pages.get("/console")
    def overview(request: Request) -> HTMLResponse:
        """The console's first page."""
        return _overview(Visit(server, request), has_sources=bool(server.sources))

    @pages.get("/console/racks/{name:path}")
    def rack(request: Request, name: str) -> HTMLResponse:
        return _rack(Visit(server, request), name)

    @pages.get("/console/trays/{name:path}")
    def tray(request: Request, name: str) -> HTMLResponse:
        return _tray(Visit(server, request), name)

    @pages.get("/console/switches/{name:path}")
    def switch(request: Request, name: str) -> HTMLResponse:
        return _switch(Visit(server, request), name)

    @pages.get("/console/cables")
    def bad_links(request: Request) -> HTMLResponse:
        return _bad_links(Visit(server, request))

    @pages.get("/console/cables/{name:path}")
    def cable(request: Request, name: str) -> HTMLResponse:
        return _cable(Visit(server, request), name)

    @pages.get("/console/history")
    def history(request: Request, page: Annotated[int, Query(ge=1)] = 1) -> HTMLResponse:
        visit = Visit(server, request)
        whole = visit.timeline(lambda change: True)
        shown = whole._replace(changes=whole.changes[(page - 1) * PAGE_SIZE : page * PAGE_SIZE])
        return visit.page("history.j2", timeline=shown, page=page, has_more=len(whole.changes) > page * PAGE_SIZE)

    routes.include_router(pages)
    return routes


def _overview(visit: Visit, has_sources: bool) -> HTMLResponse:
    if not has_sources and not visit.board.concerns:
        message = "Start it with --from FILE or --provider NAME to see the cluster here."
        return visit.page("message.j2", title="This server has no sources", message=message)
    if visit.lacks_its_picture:
        return visit.unread_sources()
    return visit.page("overview.j2")


def _rack(visit: Visit, name: str) -> HTMLResponse:
    layout = visit.layout
    if not (rack := layout.rack_called(name)):
        return visit.missing("rack", name)
    trays, leaves = rack.hosts, set(layout.leaves[rack.name])
    hosts = set(map(host_key, trays))
    return visit.page(
        "rack.j2",
        rack=rack,
        bad_cables=[entry for entry in layout.bad_cables if _is_of(entry.cable, hosts, leaves)],
        rows=visit.stored(lambda database: VerdictStore(database).blaming(trays, rack.domain, _MOST_JOBS)),
        timeline=visit.timeline(
            lambda change: (
                any(host_key(node) in hosts for node in change.nodes)
                or any(_is_of(cable, hosts, leaves) for cable in change.cables)
            )
        ),
    )


def _is_of(cable: Cable, hosts: set[str | None], leaves: set[str]) -> bool:
    return cable.switch in leaves if cable.peer_switch else host_key(cable.node) in hosts


def _tray(visit: Visit, name: str) -> HTMLResponse:
    layout = visit.layout
    node = layout.tray_called(name)
    host = host_key(node.name if node else name) or ""
    rows = visit.stored(lambda database: VerdictStore(database).naming(host, _MOST_JOBS))
    timeline = visit.timeline(lambda change: any(host_key(each) == host for each in change.nodes))
    if not node:
        return visit.missing("tray", name, rows=rows, timeline=timeline)
    results = visit.stored(lambda database: BurnInResults(database).of_node(node.name)) or ()
    return visit.page(
        "tray.j2",
        node=node,
        rack=layout.racks[layout.rack_of[node.name]],
        cables=layout.cables_of.get(node.name, ()),
        nvlinks=links.bad_nvlinks(layout.snapshot, [node.name]),
        rows=rows,
        burn_ins=[(result, run_at(visit.records.runs, result.time)) for result in results[:_MOST_JOBS]],
        timeline=timeline,
    )


def _switch(visit: Visit, name: str) -> HTMLResponse:
    timeline = visit.timeline(lambda change: any(name in (each.switch, each.peer_switch) for each in change.cables))
    if not (cables := visit.layout.cables_at.get(name)):
        return visit.missing("switch", name, timeline=timeline)
    return visit.page(
        "switch.j2",
        name=name,
        racks=visit.layout.racks_under(name),
        cables=sorted(cables, key=lambda entry: entry.health is Health.OK),
        timeline=timeline,
    )


def _bad_links(visit: Visit) -> HTMLResponse:
    snapshot = visit.layout.snapshot
    if visit.lacks_its_picture:
        return visit.unread_sources()
    nvlinks = links.bad_nvlinks(snapshot)
    return visit.page(
        "cables.j2",
        nvlinks=nvlinks,
        counters_read=summary_of_reports(links.reports_read(snapshot), nvlinks),
        timeline=visit.timeline(lambda change: bool(change.cables)),
    )


def _cable(visit: Visit, name: str) -> HTMLResponse:
    timeline = visit.timeline(lambda change: any(cable_name(each) == name for each in change.cables))
    if not (cables := visit.layout.cables_called(name)):
        return visit.missing("cable", name, timeline=timeline)
    faults = [fault for fault in visit.layout.snapshot.link_faults if fault.cable and cable_name(fault.cable) == name]
    return visit.page("cable.j2", name=name, cables=cables, faults=faults, timeline=timeline)
