"""Whole verdicts in the database, and the sightings from which repeat offenders are told."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from topolabel.attribution import offenders
from topolabel.attribution.offenders import Offender, Sighting
from topolabel.model.faults import Fault, VerdictRow
from topolabel.store.database import Database, insertion, storable

_REMEMBERED = 180 * 86400  # seconds
_SIGHTINGS = f"SELECT {', '.join(Sighting._fields)} FROM sightings"
_FAULTS = f"SELECT {', '.join(f'faults.{name}' for name in Fault._fields)} FROM faults JOIN verdicts USING (key)"
_ROWS = f"SELECT {', '.join(VerdictRow._fields)} FROM"
_SEARCHED_WHOLE = 2000  # verdicts; no index tells which nodes a job had
_LISTED = "(SELECT value FROM json_each(?))"


class WholeVerdict(NamedTuple):
    row: VerdictRow
    faults: Sequence[Fault]
    data: Mapping[str, Any]  # as `attribute --json` prints it


class VerdictStore:
    """A verdict replaces an earlier one of the same execution, unless it lacks that one's evidence.

    `since` is held against a job's end.
    """

    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, verdicts: Sequence[WholeVerdict]) -> None:
        stored = time.time()
        by_key = {verdict.row.key: verdict for verdict in verdicts}
        earlier = self.database.select(f"SELECT key, rule FROM faults WHERE key IN {_LISTED}", json.dumps(list(by_key)))
        outranked = {key for key, rule in earlier if key in by_key and _could_not_find(by_key[key], rule)}
        verdicts = [verdict for key, verdict in by_key.items() if key not in outranked]
        rows = (
            storable([*row, row.end or row.start or stored, stored, json.dumps(data, separators=(",", ":"))])
            for row, _, data in verdicts
        )
        with self.database.transaction() as sql:
            sql.execute("DELETE FROM verdicts WHERE stored < ?", [stored - _REMEMBERED])
            sql.executemany("DELETE FROM verdicts WHERE key = ?", (storable([each.row.key]) for each in verdicts))
            sql.executemany(insertion("verdicts", (*VerdictRow._fields, "time", "stored", "data")), rows)
            sql.executemany(insertion("faults", Fault._fields), (storable(f) for each in verdicts for f in each.faults))

    def has(self, key: str) -> bool:
        return bool(self.database.select("SELECT 1 FROM verdicts WHERE key = ?", key))

    def rows(self, since: float = 0) -> list[VerdictRow]:
        return self.database.records(VerdictRow, f"{_ROWS} verdicts WHERE time >= ? ORDER BY time", since)

    def whole(self, keys: Sequence[str]) -> list[dict[str, Any]]:
        query = f"SELECT data FROM verdicts WHERE key IN {_LISTED} ORDER BY time"
        return [json.loads(data) for (data,) in self.database.select(query, json.dumps(keys))]

    def one(self, name: str) -> WholeVerdict | None:
        """By its key, or else the latest run of the job with that id."""
        rows = self.database.records(VerdictRow, f"{_ROWS} verdicts WHERE key = ?", name)
        rows = rows or self.database.records(
            VerdictRow, f"{_ROWS} verdicts WHERE id = ? ORDER BY time DESC LIMIT 1", name
        )
        if not (rows and (data := self.whole([rows[0].key]))):
            return None
        faults = self.database.records(Fault, f"{_FAULTS} WHERE key = ? ORDER BY faults.rowid", rows[0].key)
        return WholeVerdict(row=rows[0], faults=faults, data=data[0])

    def latest(self, limit: int, offset: int = 0, words: str = "", failed_only: bool = False) -> list[VerdictRow]:
        """Newest first. `words` are looked for in the job's id, its user and the verdict's sentence."""
        wanted = "instr(lower(id || ' ' || ifnull(user, '') || ' ' || summary), lower(?))"
        failed = "AND terminal_state = 'fail'" if failed_only else ""
        query = f"{_ROWS} verdicts WHERE {wanted} {failed} ORDER BY time DESC LIMIT ? OFFSET ?"
        return self.database.records(VerdictRow, query, words, limit, offset)

    def naming(self, node: str, limit: int) -> list[VerdictRow]:
        """Those that blame the node, and of the latest jobs those that it ran. A name may be short or full."""
        blamed = "SELECT key FROM faults WHERE lower(node) = ? OR instr(lower(node), ?) = 1"
        recent = f"SELECT key, lower(data) AS text FROM verdicts ORDER BY time DESC LIMIT {_SEARCHED_WHOLE}"
        ran = f"SELECT key FROM ({recent}) WHERE instr(text, ?) OR instr(text, ?)"
        query = f"{_ROWS} verdicts WHERE key IN ({blamed} UNION {ran}) ORDER BY time DESC LIMIT ?"
        node = node.lower()
        return self.database.records(VerdictRow, query, node, f"{node}.", f'"{node}"', f'"{node}.', limit)

    def blaming(self, nodes: Sequence[str], domain: str | None, limit: int) -> list[VerdictRow]:
        """Those that blame the hardware of one of these nodes, or of this rack."""
        blamed = f"SELECT key FROM faults WHERE cause = 'hardware' AND (node IN {_LISTED} OR domain = ?)"
        query = f"{_ROWS} verdicts WHERE key IN ({blamed}) ORDER BY time DESC LIMIT ?"
        return self.database.records(VerdictRow, query, json.dumps(nodes), domain, limit)

    def faults(self, since: float = 0) -> list[Fault]:
        return self.database.records(Fault, f"{_FAULTS} WHERE verdicts.time >= ?", since)

    def blames(self, stored_since: float) -> list[Fault]:
        """The faults that blame a node, of the verdicts that were reached since then."""
        found = self.database.records(Fault, f"{_FAULTS} WHERE cause = 'hardware' AND stored >= ?", stored_since)
        return [fault for fault in found if fault.blames_its_node]

    def sight(self, by_key: Mapping[str, Sequence[Sighting]]) -> list[Offender]:
        """Stores these executions' sightings, and returns the offenders that they could be about."""
        rows = (storable([key, *sighting]) for key, own in by_key.items() for sighting in own)
        with self.database.transaction() as sql:
            sql.executemany("DELETE FROM sightings WHERE execution = ?", (storable([key]) for key in by_key))
            sql.executemany(insertion("sightings", ("execution", *Sighting._fields)), rows)
        faults = [sighting for own in by_key.values() for sighting in own if sighting.role != "ran"]
        return [*self._offenders_on({each.node for each in faults}), *self._drivers({each.rule for each in faults})]

    def offenders(self) -> list[Offender]:
        return offenders.offenders(self._recent("1"))

    def _offenders_on(self, nodes: Iterable[str | None]) -> list[Offender]:
        """A program's fault counts only if no other GPU of its job had it, so those jobs are read whole."""
        listed = json.dumps(storable(nodes))
        jobs = f"SELECT job FROM sightings WHERE role = 'application' AND node IN {_LISTED}"
        found = self._recent(f"node IN {_LISTED}", listed)
        found += self._recent(f"role = 'application' AND job IN ({jobs}) AND node NOT IN {_LISTED}", listed, listed)
        return offenders.of_parts(found)

    def _drivers(self, rules: Iterable[str | None]) -> list[Offender]:
        """With one driver there is nothing to compare, and that is the usual case."""
        query = "SELECT (SELECT min(driver) FROM sightings) < (SELECT max(driver) FROM sightings)"
        if not self.database.select(query)[0][0]:
            return []
        return offenders.of_drivers(self._recent(f"(role = 'ran' OR rule IN {_LISTED})", json.dumps(storable(rules))))

    def _recent(self, condition: str, *values: object) -> list[Sighting]:
        """Counted back from the latest job. The `+` keeps SQLite from preferring the index of times."""
        (latest,) = self.database.select("SELECT max(time) FROM sightings WHERE time <= ?", time.time() + 86400)[0]
        query = f"{_SIGHTINGS} WHERE {condition} AND +time > ?"
        return self.database.records(Sighting, query, *values, (latest or 0) - _REMEMBERED)


def _could_not_find(verdict: WholeVerdict, rule: str) -> bool:
    """It was not given what that rule reads, or it names nothing and could not read all that it was given."""
    if any(each["rule"] == rule for each in verdict.data.get("rules_skipped", ())):
        return True
    return not verdict.faults and any(each["status"] == "error" for each in verdict.data.get("connector_reports", ()))
