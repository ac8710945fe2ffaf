"""What burn-ins concluded: each node's results, and the faults that they named."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from topolabel.model.burn_in import BurnInFault, NodeResult, Plane, Result
from topolabel.store.database import Database, insertion, storable

REMEMBERED = 400 * 86400  # seconds; but a fault that no pass has answered is never forgotten
_FAULTS = f"SELECT rowid, answered, {', '.join(BurnInFault._fields)} FROM burn_in_faults"


class StoredBurnInFault(NamedTuple):
    fault: BurnInFault
    answered: float | None  # the start of the run that its nodes then passed


class BurnInResults:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, results: Sequence[NodeResult], faults: Sequence[BurnInFault]) -> None:
        """Of one run. It answers each earlier fault of which most nodes have now passed on that plane."""
        passed = {
            (each.node, plane): each.time for each in results if each.result is Result.PASS for plane in each.planes
        }
        answers = []
        for row in self.database.select(f"{_FAULTS} WHERE answered IS NULL"):
            old = _fault(row)
            times = [time for node in old.nodes if (time := passed.get((node, old.plane), 0)) >= old.time]
            answers += [(max(times), row["rowid"])] if 2 * len(times) > len(old.nodes) else []
        with self.database.transaction() as sql:
            sql.executemany("UPDATE burn_in_faults SET answered = ? WHERE rowid = ?", answers)
            rows = (storable((each._asdict() | {"planes": ",".join(each.planes)}).values()) for each in results)
            sql.executemany(insertion("burn_in_nodes", NodeResult._fields), rows)
            rows = (storable((each._asdict() | {"nodes": json.dumps(each.nodes)}).values()) for each in faults)
            sql.executemany(insertion("burn_in_faults", BurnInFault._fields), rows)
            oldest = max((each.time for each in results), default=0) - REMEMBERED
            sql.execute("DELETE FROM burn_in_nodes WHERE time < ?", [oldest])
            sql.execute("DELETE FROM burn_in_faults WHERE answered < ?", [oldest])

    def latest(self) -> dict[str, NodeResult]:
        """By node."""
        return self._latest("1")

    def last_passes(self) -> dict[str, NodeResult]:
        return self._latest("result = 'pass'")

    def faults(self) -> list[StoredBurnInFault]:
        """Oldest first. A part that several runs named is there once for each."""
        rows = self.database.select(f"{_FAULTS} ORDER BY time")
        return [StoredBurnInFault(fault=_fault(row), answered=row["answered"]) for row in rows]

    def open_faults(self) -> list[BurnInFault]:
        """Of each part and plane, the latest that no pass has answered."""
        still_open = (each.fault for each in self.faults() if each.answered is None)
        return list({(fault.part, fault.plane): fault for fault in still_open}.values())

    def _latest(self, condition: str) -> dict[str, NodeResult]:
        query = f"SELECT node, result, reason, detail, planes, max(time) AS time FROM burn_in_nodes WHERE {condition}"
        return {row["node"]: _result(row) for row in self.database.select(f"{query} GROUP BY node")}


def _result(row: Any) -> NodeResult:
    planes = tuple(Plane(name) for name in row["planes"].split(",") if name)
    return NodeResult(**{**row, "result": Result(row["result"]), "planes": planes})


def _fault(row: Any) -> BurnInFault:
    fields = {name: row[name] for name in BurnInFault._fields}
    return BurnInFault(**{**fields, "plane": Plane(row["plane"]), "nodes": json.loads(row["nodes"])})
