"""`/docs`, drawn from the OpenAPI description. FastAPI's own page loads its scripts from the internet."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse

from topolabel.server import api_description
from topolabel.server.console.visit import Visit
from topolabel.server.state import ServerState


def add(app: FastAPI, server: ServerState, has_token: bool) -> None:
    of_the_routes = app.openapi

    def describe() -> dict[str, Any]:
        return api_description.completed(of_the_routes(), has_token)

    app.openapi = describe  # type: ignore[method-assign]  # FastAPI's documented way

    @app.get("/docs", include_in_schema=False)
    def docs(request: Request) -> HTMLResponse:
        return Visit(server, request).page("api.j2", api=describe())
