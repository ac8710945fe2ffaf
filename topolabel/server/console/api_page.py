"""`/docs`, drawn from the OpenAPI description. FastAPI's own page loads its scripts from the internet."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse

from topolabel.server.console.visit import Visit
from topolabel.server.gate import HEALTH_ROUTES
from topolabel.server.state import ServerState


def add(app: FastAPI, server: ServerState, has_token: bool) -> None:
    without_security = app.openapi

    def describe() -> dict[str, Any]:
        return _with_security(without_security(), has_token)

    app.openapi = describe  # type: ignore[method-assign]  # FastAPI's documented way

    @app.get("/docs", include_in_schema=False)
    def docs(request: Request) -> HTMLResponse:
        return Visit(server, request).page("api.j2", api=describe())


def _with_security(api: dict[str, Any], has_token: bool) -> dict[str, Any]:
    description = (
        "Send the token in the server's --token-file as `Authorization: Bearer TOKEN`."
        if has_token
        else "This server was started without --token-file, so it needs no token."
    )
    scheme = {"type": "http", "scheme": "bearer", "description": description}
    api.setdefault("components", {})["securitySchemes"] = {"bearer": scheme}
    api["security"] = [{"bearer": []}] if has_token else [{}, {"bearer": []}]
    for route in api["paths"].keys() & HEALTH_ROUTES:
        for operation in api["paths"][route].values():
            operation["security"] = []
    return api
