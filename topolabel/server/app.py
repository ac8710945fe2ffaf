"""The application, and the process that serves it."""

import ipaddress
import socket
import time
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest

from topolabel import __version__
from topolabel.base.errors import InputError, TopolabelError, WriteError
from topolabel.base.logs import log
from topolabel.operations import burn_in_status
from topolabel.server import attribution, health, stored_verdicts, topograph
from topolabel.server.access import Access, wants_a_page
from topolabel.server.bodies import excerpt
from topolabel.server.console import api_page, cluster_pages, record_pages
from topolabel.server.console.visit import Visit
from topolabel.server.gate import HEALTH_ROUTES, Gate
from topolabel.server.state import RefusalError, ServerState, as_json, out_of_memory
from topolabel.views.burn_in_metrics import BurnInMetrics
from topolabel.views.link_metrics import LinkMetrics


def build(server: ServerState, token: str | None) -> Access:
    app = FastAPI(title="topolabel", version=__version__, docs_url=None, redoc_url=None)
    app.include_router(health.router(server))
    app.include_router(topograph.router(server))
    for prefix, routes in attribution.routers(server).items():
        app.include_router(routes, prefix=prefix, include_in_schema=prefix != "/latest")
    _add_metrics(app, server)
    for module in (stored_verdicts, cluster_pages, record_pages):
        app.include_router(module.router(server))
    api_page.add(app, server, has_token=bool(token))

    @app.exception_handler(RefusalError)
    async def refused(request: Request, refusal: RefusalError) -> Response:
        return refusal.response()

    @app.exception_handler(TopolabelError)
    def unavailable(request: Request, error: TopolabelError) -> Response:
        log.error("%s", error)
        if wants_a_page(request):
            return Visit(server, request).page("message.j2", 503, title="This cannot be shown", message=str(error))
        return RefusalError(503, str(error)).response()

    @app.exception_handler(MemoryError)
    async def no_memory(request: Request, error: MemoryError) -> Response:
        return out_of_memory().response()

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        errors = [{key: item[key] for key in ("type", "loc", "msg")} for item in error.errors()[:20]]
        return as_json({"errors": errors, "body": excerpt(error.body), "message": "the request is not valid"}, 422)

    return Access(Gate(app, server.config.server), token, HEALTH_ROUTES)


def _add_metrics(app: FastAPI, server: ServerState) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(BurnInMetrics(lambda: burn_in_status.of(server.database, server.last_snapshot)))
    registry.register(LinkMetrics(server.bad_links))
    durations = Histogram("topolabel_http_request_duration_seconds", "Requests.", ["path", "status"], registry=registry)

    @app.middleware("http")
    async def timed(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        began = time.monotonic()
        response = await call_next(request)
        route = getattr(request.scope.get("route"), "path", "other")
        durations.labels(route, response.status_code).observe(time.monotonic() - began)
        return response

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def serve(app: Access, host: str, port: int, certificate: str | None, key: str | None) -> None:
    config = uvicorn.Config(
        app, log_config=None, ssl_certfile=certificate, ssl_keyfile=key, timeout_graceful_shutdown=5
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"cannot use the TLS certificate and key: {error.strerror}") from None
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise WriteError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info("listening on %s://%s:%d", "https" if certificate else "http", host, listener.getsockname()[1])
    uvicorn.Server(config).run([listener])
