"""What burn-ins concluded: each node's results, and the faults that they named."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

from topolabel.base import hostnames
from topolabel.base.grouping import grouped
from topolabel.model.burn_in import BurnInFault, NodeResult, Plane, Result
from topolabel.model.burn_in_record import BurnInRecord, nodes_at_fault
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
        """Of one run. It answers each earlier fault whose tray, or else most of whose nodes, passed on that plane."""
        still_open = {row["rowid"]: _fault(row) for row in self.database.select(f"{_FAULTS} WHERE answered IS NULL")}
        answers = list(_answers(still_open, [each for each in results if each.result is Result.PASS]))
        with self.database.transaction() as sql:
            sql.executemany("UPDATE burn_in_faults SET answered = ? WHERE rowid = ?", answers)
            rows = (storable((each._asdict() | {"planes": ",".join(each.planes)}).values()) for each in results)
            sql.executemany(insertion("burn_in_nodes", NodeResult._fields), rows)
            rows = (storable((each._asdict() | {"nodes": json.dumps(each.nodes)}).values()) for each in faults)
            sql.executemany(insertion("burn_in_faults", BurnInFault._fields), rows)
            oldest = max((each.time for each in results), default=0) - REMEMBERED
            sql.execute("DELETE FROM burn_in_nodes WHERE time < ?", [oldest])
            sql.execute("DELETE FROM burn_in_faults WHERE answered < ?", [oldest])

    def dismiss(self, names: Collection[str]) -> list[BurnInFault]:
        """Forgets these nodes' results, and the open faults of which they are most of the nodes. Returns those."""
        still_open = {row["rowid"]: _fault(row) for row in self.database.select(f"{_FAULTS} WHERE answered IS NULL")}
        as_if_passed = [NodeResult(node=name, result=Result.PASS, planes=tuple(Plane), time=inf) for name in names]
        rows = [row for _, row in _answers(still_open, as_if_passed)]
        with self.database.transaction() as sql:
            sql.executemany("DELETE FROM burn_in_faults WHERE rowid = ?", ([row] for row in rows))
            sql.executemany("DELETE FROM burn_in_nodes WHERE node = ?", (storable([name]) for name in names))
        return [still_open[row] for row in rows]

    def latest(self) -> dict[str, NodeResult]:
        """By node."""
        return self._latest("1")

    def last_passes(self) -> dict[str, NodeResult]:
        return self._latest("result = 'pass'")

    def last_passes_of(self, nodes: Collection[str]) -> dict[str, float]:
        among = "node IN (SELECT value FROM json_each(?))"
        query = f"SELECT node, max(time) FROM burn_in_nodes WHERE result = 'pass' AND {among} GROUP BY node"
        return {node: time for node, time in self.database.select(query, json.dumps(list(nodes)))}  # noqa: C416

    def between(self, start: float, end: float) -> list[NodeResult]:
        return self._results("time BETWEEN ? AND ?", start, end)

    def of_node(self, name: str) -> list[NodeResult]:
        """Newest first. One run may give a host's full name and another its short one."""
        short = hostnames.short_name(name)
        return self._results("(node IN (?, ?) OR node BETWEEN ? AND ?)", name, short, f"{short}.", f"{short}/")

    def _results(self, condition: str, *values: object) -> list[NodeResult]:
        query = f"SELECT {', '.join(NodeResult._fields)} FROM burn_in_nodes WHERE {condition} ORDER BY time DESC"
        return list(map(_result, self.database.select(query, *values)))

    def faults(self) -> list[StoredBurnInFault]:
        """Oldest first. A part that several runs named is there once for each."""
        rows = self.database.select(f"{_FAULTS} ORDER BY time")
        return [StoredBurnInFault(fault=_fault(row), answered=row["answered"]) for row in rows]

    def open_faults(self) -> list[BurnInFault]:
        """Of each part and plane, the latest that no pass has answered."""
        still_open = (each.fault for each in self.faults() if each.answered is None)
        return list({(fault.part, fault.plane): fault for fault in still_open}.values())

    def records(self) -> dict[str, BurnInRecord]:
        """Of each node that has ever passed or failed."""
        query = "SELECT node, planes, max(time) FROM burn_in_nodes WHERE result = 'pass' GROUP BY node, planes"
        passes: dict[str, list[tuple[Plane, float]]] = {}
        for node, planes, time in self.database.select(query):
            passes.setdefault(node, []).extend((plane, time) for plane in _planes(planes))
        # Read last, so that a run that is stored meanwhile cannot show its passes without its failures.
        failures = grouped((each.fault for each in self.faults() if each.fault.node), lambda fault: fault.node or "")
        return {node: BurnInRecord.of(failures.get(node, ()), passes.get(node, ())) for node in passes | failures}

    def revision(self) -> tuple[int | None, ...]:
        """It changes with each run that is added, and each fault that is dismissed."""
        query = "SELECT (SELECT max(rowid) FROM burn_in_nodes), max(rowid), count(*) FROM burn_in_faults"
        return tuple(self.database.select(query)[0])

    def _latest(self, condition: str) -> dict[str, NodeResult]:
        query = f"SELECT node, result, reason, detail, planes, max(time) AS time FROM burn_in_nodes WHERE {condition}"
        return {row["node"]: _result(row) for row in self.database.select(f"{query} GROUP BY node")}


def _answers(faults: Mapping[int, BurnInFault], passes: Sequence[NodeResult]) -> Iterator[tuple[float, int]]:
    """When each was answered, and its row. One run may give a host's full name and another its short one."""
    to_pass = {row: nodes_at_fault(fault) for row, fault in faults.items()}
    of_this_run = hostnames.Spellings(rank=0, names={each.node for each in passes})
    earlier = hostnames.Spellings(rank=0, names={node for nodes in to_pass.values() for node in nodes}, distinct=False)
    aliases = hostnames.match([of_this_run, earlier]).aliases
    passed = {(aliases.get(each.node, each.node), plane): each.time for each in passes for plane in each.planes}
    for row, fault in faults.items():
        began = (passed.get((aliases.get(node, node), fault.plane)) for node in to_pass[row])
        times = [time for time in began if time is not None and time >= fault.time]
        if 2 * len(times) > len(to_pass[row]):
            yield max(times), row


def _planes(listed: str) -> tuple[Plane, ...]:
    return tuple(Plane(name) for name in listed.split(",") if name)


def _result(row: Any) -> NodeResult:
    return NodeResult(**{**row, "result": Result(row["result"]), "planes": _planes(row["planes"])})


def _fault(row: Any) -> BurnInFault:
    fields = {name: row[name] for name in BurnInFault._fields}
    return BurnInFault(**{**fields, "plane": Plane(row["plane"]), "nodes": json.loads(row["nodes"])})
