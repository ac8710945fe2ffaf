"""What every admitted request passes: the limits on rate, size and work in flight."""

import asyncio
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from topolabel.operations.config import ServerSettings
from topolabel.server.lanes import Lanes
from topolabel.server.state import RefusalError, out_of_memory

HEALTH_ROUTES = frozenset({"/healthz", "/v1/healthz", "/v2/healthz", "/latest/healthz", "/readyz"})
_MOST_VALUES = 2_000_000  # in a body that is parsed whole; only an observation is read piece by piece
# A caller who stalls must not keep a place in a lane.
_TIME_FOR_ANY_BODY = 10  # seconds
_SLOWEST_BODY = 256 * 1024  # bytes a second, after that


class Gate:
    def __init__(self, app: ASGIApp, limits: ServerSettings) -> None:
        self.app = app
        self.limits = limits
        self.lanes = Lanes(limits)
        self._second = 0
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["path"] in HEALTH_ROUTES and scope["method"] in ("GET", "HEAD")):
            return await self.app(scope, receive, send)
        try:
            self._check_rate()
            await self._serve_in_turn(scope, receive, send)
        except RefusalError as refusal:
            return await refusal.response()(scope, receive, send)

    def _check_rate(self) -> None:
        second = int(time.monotonic())
        self._second, self._requests = second, self._requests + 1 if second == self._second else 1
        if self._requests > self.limits.max_requests_per_second:
            raise RefusalError(429, f"over the limit of {self.limits.max_requests_per_second} requests a second")

    async def _serve_in_turn(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, limit = Headers(scope=scope), self.limits.max_body_bytes
        size = None if "transfer-encoding" in headers else int(headers.get("content-length") or 0)
        _check_size(size or 0, limit)
        async with self.lanes.of(scope["path"], size).turn():
            try:
                waiting = [await _whole_body(receive, limit)]
            except MemoryError:
                raise out_of_memory() from None
            if not scope["path"].endswith("/observation"):
                _check_values(waiting[0]["body"])

            async def replay() -> Message:
                return waiting.pop() if waiting else await receive()

            if waiting[0]["type"] != "http.disconnect":  # no work is done for a caller who gave up
                await self.app(scope, replay, send)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RefusalError(413, f"the body is over the limit of {limit} bytes; send it in parts")


def _check_values(body: bytes) -> None:
    """A parsed value takes up to thirty times its bytes, so the size alone does not bound the memory."""
    if sum(map(body.count, (b",", b"[", b"{"))) > _MOST_VALUES:
        raise RefusalError(413, f"the body holds over {_MOST_VALUES} values")


async def _whole_body(receive: Receive, limit: int) -> Message:
    body, began = bytearray(), asyncio.get_running_loop().time()
    while True:
        try:
            async with asyncio.timeout_at(began + _TIME_FOR_ANY_BODY + len(body) / _SLOWEST_BODY):
                message = await receive()
        except TimeoutError:
            raise RefusalError(408, f"the body came too slowly: {len(body)} bytes so far") from None
        body += message.get("body", b"")
        _check_size(len(body), limit)
        if not message.get("more_body"):
            return {**message, "body": bytes(body)}
