"""Attribution sessions in the database. Whatever a method here has returned from is on the disk."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import ValidationError

from topolabel.base.errors import SourceError
from topolabel.operations.config import ServerSettings
from topolabel.server.observations import Observation, ObservedEntry
from topolabel.server.state import RefusalError
from topolabel.server.workloads import Workload
from topolabel.store import records
from topolabel.store.database import Database

_PART = 512 * 1024  # characters; an observation is hashed, stored and read in parts of about this size


class StoredObservation(NamedTuple):
    id: int
    source: str
    size: int


class StoredSession(NamedTuple):
    id: str
    workload: Workload
    observations: list[StoredObservation]


class Sessions:
    def __init__(self, database: Database, limits: ServerSettings) -> None:
        self.database = database
        self.limits = limits

    def create(self, session: str, workload: Workload) -> None:
        stored = json.dumps(workload.model_dump(), default=str)
        with self.database.transaction() as sql:
            sql.execute("DELETE FROM sessions WHERE touched < ?", [time.time() - self.limits.session_life])
            if sql.execute("SELECT 1 FROM sessions WHERE id = ?", [session]).fetchone():
                raise RefusalError(409, {"model_type": "DuplicateAttributorError", "att_id": session})
            if sql.execute("SELECT count(*) FROM sessions").fetchone()[0] >= self.limits.max_sessions:
                message = f"at the limit of {self.limits.max_sessions} sessions; delete some"
                raise RefusalError(429, {"model_type": "TooManySessionsError", "message": message})
            sql.execute("INSERT INTO sessions (id, workload, touched) VALUES (?, ?, ?)", [session, stored, time.time()])

    def add(self, session: str, observation: Observation, entries: Iterable[ObservedEntry]) -> int:
        """`entries` is read outside any transaction, and only as far as the session has room."""
        identity = _identity(observation)
        with self.database.transaction() as sql:
            room = self._room(sql, session, identity)
        parts, size = [], 0
        for part in _as_parts(entries):
            parts.append(part)
            if (size := size + len(part)) > room:
                raise _full()
        first, *later = parts
        row = [session, identity, observation.context.source, size, len(later)]
        with self.database.transaction() as sql:
            if size > self._room(sql, session, identity):  # another request may have taken it meanwhile
                raise _full()
            number = sql.execute(
                "INSERT INTO observations (session, digest, source, size, later_parts, entries) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                [*row, f"[{json.dumps(observation.context.domain)}, {first}]"],
            ).lastrowid
            sql.executemany("INSERT INTO later_parts VALUES (?, ?, ?)", ((number, *each) for each in enumerate(later)))
            sql.execute(
                "UPDATE sessions SET touched = ?, observation_count = observation_count + 1, size = size + ? "
                "WHERE id = ?",
                [time.time(), size, session],
            )
        return number or 0

    def _room(self, sql: sqlite3.Connection, session: str, identity: str) -> int:
        """In bytes, if the session can take this observation at all."""
        if not (used := sql.execute("SELECT observation_count, size FROM sessions WHERE id = ?", [session]).fetchone()):
            raise _unknown(session)
        if twin := sql.execute(
            "SELECT id FROM observations WHERE session = ? AND digest = ?", [session, identity]
        ).fetchone():
            raise RefusalError(409, {"model_type": "DuplicateObservationError", "obs_id": twin[0]})
        if used["observation_count"] >= self.limits.max_observations:
            raise _full()
        return self.limits.max_session_bytes - int(used["size"])

    def read(self, session: str) -> StoredSession:
        with self.database.transaction() as sql:
            if not sql.execute("UPDATE sessions SET touched = ? WHERE id = ?", [time.time(), session]).rowcount:
                raise _unknown(session)
            (stored,) = sql.execute("SELECT workload FROM sessions WHERE id = ?", [session]).fetchone()
            rows = sql.execute("SELECT id, source, size FROM observations WHERE session = ? ORDER BY id", [session])
            observations = [StoredObservation(**row) for row in rows]
        try:
            return StoredSession(
                id=session, workload=Workload.model_validate(json.loads(stored)), observations=observations
            )
        except ValidationError as error:
            message = "an earlier release took this session, but its workload is not valid; open a new one"
            errors = error.errors(include_url=False, include_context=False, include_input=False)
            raise RefusalError(422, {"errors": errors[:20], "body": "", "message": message}) from None

    def entries(self, session: str, observation: int) -> tuple[str | None, Iterator[ObservedEntry]]:
        """Its `context.domain`, and its entries, of which one part is in memory at a time."""
        first, count = self._row(session, "SELECT entries, later_parts FROM observations WHERE id = ?", observation)
        domain, own = json.loads(first)

        def in_order() -> Iterator[ObservedEntry]:
            yield from records.from_data(ObservedEntry, own)
            for number in range(count):
                query = "SELECT entries FROM later_parts WHERE observation = ? AND number = ?"
                (part,) = self._row(session, query, observation, number)
                yield from records.from_data(ObservedEntry, json.loads(part))

        return domain, in_order()

    def _row(self, session: str, query: str, *values: object) -> sqlite3.Row:
        """A refusal ends the verdict, which must not rest on a part of what was acknowledged."""
        try:
            rows: list[sqlite3.Row] = self.database.select(query, *values)
        except SourceError as error:
            raise RefusalError(503, str(error)) from None
        if not rows:  # it was deleted meanwhile
            raise _unknown(session)
        return rows[0]

    def delete(self, session: str) -> None:
        with self.database.transaction() as sql:
            if not sql.execute("DELETE FROM sessions WHERE id = ?", [session]).rowcount:
                raise _unknown(session)


def _unknown(session: str) -> RefusalError:
    return RefusalError(404, {"model_type": "UnknownAttributorIdError", "att_id": session})


def _full() -> RefusalError:
    message = "the session is at the server's maxObservations or maxSessionBytes"
    return RefusalError(413, {"model_type": "SessionFullError", "message": message})


def _identity(observation: Observation) -> str:
    hashed, body = hashlib.sha256(repr(observation.context).encode(errors="backslashreplace")), observation.body
    for start in range(0, len(body), _PART):
        hashed.update(body[start : start + _PART].encode(errors="backslashreplace"))
    return hashed.hexdigest()[:32]


def _as_parts(entries: Iterable[ObservedEntry]) -> Iterator[str]:
    """JSON lists, at least one."""
    texts: list[str] = []
    size = 0
    for text in map(json.dumps, entries):
        if size >= _PART:
            yield f"[{','.join(texts)}]"
            texts, size = [], 0
        texts.append(text)
        size += len(text)
    yield f"[{','.join(texts)}]"
