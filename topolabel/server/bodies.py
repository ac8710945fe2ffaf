"""Bodies of tens of megabytes. FastAPI would parse them on the event loop, where the health checks are answered."""

import json
import reprlib
import time
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from topolabel.server.json_reader import JsonReader
from topolabel.server.observations import Observation

_EXCERPT = 2000  # characters
_SLOW_TO_DECODE = 16 * 1024**2  # bytes
_BREATH = 0.05  # seconds


class _ParsedRequest(Request):
    parsed: Any

    async def json(self) -> Any:
        return self.parsed


class ObservationRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def parse_first(request: Request) -> Response:
            request = _ParsedRequest(request.scope, request.receive)
            request.parsed = await run_in_threadpool(_observation, await request.body())
            return await handler(request)

        return parse_first


def _observation(data: bytes) -> dict[str, Any]:
    try:
        reader = JsonReader(data.decode(json.detect_encoding(data), "surrogatepass"))
        if len(data) > _SLOW_TO_DECODE:
            time.sleep(_BREATH)  # decoding and unquoting each hold the interpreter, so health checks go in between
        members = ((key, reader.value()) for key in reader.keys())  # noqa: SIM118
        known = {key: value for key, value in members if key in Observation.model_fields}
        reader.end()
    except (ValueError, RecursionError):
        error = {"type": "json_invalid", "loc": ["body"], "msg": "the body is not a JSON object"}
        raise RequestValidationError([error], body=data) from None
    return known


def excerpt(body: Any) -> str:
    """The start of a body that was refused, made without spelling out the rest."""
    if isinstance(body, bytes | str):
        start = body[:_EXCERPT]
        return start.decode(errors="replace") if isinstance(start, bytes) else start
    short = reprlib.Repr()
    short.maxstring, short.maxdict, short.maxlist, short.maxlevel = _EXCERPT, 20, 20, 4
    return short.repr(body)[:_EXCERPT]
