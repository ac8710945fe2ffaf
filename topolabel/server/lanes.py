"""How much work the server does at once. A request waits its turn before its body is read, so waiting costs little."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from topolabel.operations.config import ServerSettings
from topolabel.server.state import RefusalError

LARGE_BODY = 1024**2  # bytes
# Python runs one thread at a time, so more would finish nothing sooner, and would slow the health checks.
_OTHERS_AT_ONCE = 8
_PAGES_AT_ONCE = 4


class Lane:
    def __init__(self, work: str, at_once: int, limits: ServerSettings) -> None:
        self.work = work
        self.limits = limits
        self.waiting = 0
        self._places = asyncio.Semaphore(at_once)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._places.locked() and self.waiting >= self.limits.max_waiting:
            raise RefusalError(503, f"the server is busy with {self.work}, and {self.waiting} more are waiting")
        self.waiting += 1
        try:
            async with asyncio.timeout(self.limits.max_wait):
                await self._places.acquire()
        except TimeoutError:
            raise RefusalError(503, f"the server was busy with {self.work} for {self.limits.max_wait:g} s") from None
        finally:
            self.waiting -= 1
        try:
            yield
        finally:
            self._places.release()


class Lanes:
    """Each kind of work has its own places, so that a flood of one kind holds up no other."""

    def __init__(self, limits: ServerSettings) -> None:
        self.large_bodies = Lane("large bodies", 1, limits)
        self.verdicts = Lane("verdicts", limits.max_verdicts, limits)
        self.pages = Lane("pages", _PAGES_AT_ONCE, limits)  # they wait for the first reading of the sources
        self.others = Lane("other requests", _OTHERS_AT_ONCE, limits)

    def of(self, path: str, body_size: int | None) -> Lane:
        """A body of unknown size may be a large one."""
        if body_size is None or body_size > LARGE_BODY:
            return self.large_bodies
        if path == "/" or path.startswith("/console"):
            return self.pages
        return self.verdicts if path.endswith("/attribution") else self.others
