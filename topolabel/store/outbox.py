"""Messages on their way to the webhook, and the causes that have had theirs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from topolabel.store.database import Database

_QUIET_FOR = 86400  # seconds without a sign of a cause, after which it is news again
_RETRY_AFTER = (15, 60, 300, 1800, 7200)  # seconds


class Outgoing(NamedTuple):
    cause: str
    body: dict[str, Any]
    is_a_retry: bool
    is_the_last_try: bool


class Outbox:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, messages: Sequence[tuple[Sequence[str], Mapping[str, Any]]], now: float) -> None:
        """Each is its causes and its body. One whose causes are all known is only noted as seen again."""
        with self.database.transaction() as sql:
            sql.execute("DELETE FROM notices WHERE seen < ?", [now - _QUIET_FOR])
            for causes, body in messages:
                seen_again = "UPDATE notices SET seen = ? WHERE cause = ?"
                new = [cause for cause in causes if not sql.execute(seen_again, [now, cause]).rowcount]
                rows: list[tuple[object, ...]] = [(cause, now, "", None) for cause in new[1:]]
                rows += [(cause, now, json.dumps(body), now) for cause in new[:1]]
                sql.executemany("INSERT INTO notices VALUES (?, ?, ?, 0, ?)", rows)

    def next_due(self) -> float | None:
        due: float | None = self.database.select("SELECT min(due) FROM notices")[0][0]
        return due

    def claim(self, now: float) -> Outgoing | None:
        """The try is counted before it is made, so no other process makes it too, and a crash loses nothing."""
        with self.database.transaction() as sql:
            query = "SELECT cause, body, attempts FROM notices WHERE due <= ? ORDER BY due, rowid"
            if not (found := sql.execute(query, [now]).fetchone()):
                return None
            cause, body, attempts = found
            due = now + _RETRY_AFTER[attempts] if attempts < len(_RETRY_AFTER) else None
            sql.execute("UPDATE notices SET attempts = attempts + 1, due = ? WHERE cause = ?", [due, cause])
        return Outgoing(cause=cause, body=json.loads(body), is_a_retry=attempts > 0, is_the_last_try=due is None)

    def settle(self, cause: str) -> None:
        with self.database.transaction() as sql:
            sql.execute("UPDATE notices SET due = NULL WHERE cause = ?", [cause])
