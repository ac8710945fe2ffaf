"""Each node that the quarantine took or returned. An entry is begun before the act, so a crash loses none."""

from collections.abc import Sequence

from topolabel.model.quarantine import JournalEntry
from topolabel.store.database import Database, insertion, storable

_ENTRIES = f"SELECT {', '.join(JournalEntry._fields)} FROM journal"


class Journal:
    def __init__(self, database: Database) -> None:
        self.database = database

    def entries(self, since: float = 0) -> list[JournalEntry]:
        query = f"{_ENTRIES} WHERE is_done AND action != 'leave' AND time >= ? ORDER BY rowid"
        return self.database.records(JournalEntry, query, since)

    def dealt_with(self, scheduler: str) -> dict[str, float]:
        """By node, the time of the latest fault for which it was taken, or left to someone else."""
        return self._latest("fault_time", scheduler)

    def burn_ins_dealt_with(self, scheduler: str) -> dict[str, float]:
        """The same for the burn-ins that it failed."""
        return self._latest("burn_in_time", scheduler)

    def _latest(self, column: str, scheduler: str) -> dict[str, float]:
        query = f"SELECT node, max({column}) FROM journal WHERE is_done AND scheduler = ? AND {column} GROUP BY node"
        return {node: time for node, time in self.database.select(query, scheduler)}  # noqa: C416

    def still_taken(self, scheduler: str) -> dict[str, JournalEntry]:
        """By node, the take that no release has followed."""
        last = "SELECT max(rowid) FROM journal WHERE is_done AND scheduler = ? AND action != 'leave' GROUP BY node"
        entries = self.database.records(
            JournalEntry, f"{_ENTRIES} WHERE action = 'take' AND rowid IN ({last})", scheduler
        )
        return {entry.node: entry for entry in entries}

    def take_back(self, take: JournalEntry) -> None:
        """Its fault counts as not dealt with."""
        query = "UPDATE journal SET fault_time = NULL, burn_in_time = NULL WHERE (scheduler, node, time) = (?, ?, ?)"
        with self.database.transaction() as sql:
            sql.execute(query, [take.scheduler, take.node, take.time])

    def begun(self, scheduler: str) -> list[JournalEntry]:
        return self.database.records(JournalEntry, f"{_ENTRIES} WHERE NOT is_done AND scheduler = ?", scheduler)

    def add(self, entries: Sequence[JournalEntry], are_done: bool = True) -> None:
        if not entries:
            return
        with self.database.transaction() as sql:
            rows = (storable([*entry, are_done]) for entry in entries)
            sql.executemany(insertion("journal", (*JournalEntry._fields, "is_done")), rows)

    def end(self, scheduler: str, done: Sequence[JournalEntry]) -> None:
        """The other begun entries did not happen."""
        rows = ((scheduler, entry.node, entry.action) for entry in done)
        with self.database.transaction() as sql:
            sql.executemany(
                "UPDATE journal SET is_done = 1 WHERE NOT is_done AND (scheduler, node, action) = (?, ?, ?)", rows
            )
            sql.execute("DELETE FROM journal WHERE NOT is_done AND scheduler = ?", [scheduler])
