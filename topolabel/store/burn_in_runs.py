"""A burn-in's tests as they end, so that a killed run can go on; and the speeds that later runs are held against."""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate
from statistics import median
from typing import Any, NamedTuple

from topolabel.base.errors import SourceError
from topolabel.base.grouping import grouped
from topolabel.burn_in.yardsticks import Likeness
from topolabel.model.burn_in import Subject, Trial, TrialOutcome
from topolabel.store import records
from topolabel.store.burn_in_results import REMEMBERED
from topolabel.store.database import Database, insertion


class BurnInRun(NamedTuple):
    id: str
    recipe: str  # a digest of all that must be the same for it to be resumed
    workload: str  # a digest of what must be the same for its speeds to compare
    subjects: Sequence[Subject]
    started: float


class BurnInRunRow(NamedTuple):
    id: str
    started: float
    ended: float | None
    rounds: int | None
    nodes: int


class BurnInRuns:
    def __init__(self, database: Database) -> None:
        self.database = database

    def unfinished(self) -> BurnInRun | None:
        rows = self.database.select(f"SELECT {', '.join(BurnInRun._fields)} FROM burn_in_runs WHERE ended IS NULL")
        if not rows:
            return None
        return BurnInRun(**{**rows[0], "subjects": self._records(Subject, rows[0]["subjects"])})

    def rows(self) -> list[BurnInRunRow]:
        """Newest first."""
        columns = "id, started, ended, rounds, json_array_length(subjects) AS nodes"
        return self.database.records(BurnInRunRow, f"SELECT {columns} FROM burn_in_runs ORDER BY started DESC")

    def begin(self, run: BurnInRun) -> None:
        """It replaces any other that is unfinished."""
        subjects = json.dumps(list(map(records.to_data, run.subjects)))
        with self.database.transaction() as sql:
            sql.execute("DELETE FROM burn_in_runs WHERE ended IS NULL OR ended < ?", [run.started - REMEMBERED])
            sql.execute("DELETE FROM burn_in_yardsticks WHERE time < ?", [run.started - REMEMBERED])
            sql.execute(
                insertion("burn_in_runs", BurnInRun._fields), [*(run._asdict() | {"subjects": subjects}).values()]
            )

    def plan(self, run: BurnInRun, trials: Sequence[Trial]) -> None:
        rows = ((run.id, each.round, each.number, json.dumps(records.to_data(each))) for each in trials)
        with self.database.transaction() as sql:
            sql.executemany(insertion("burn_in_tests", ("run", "round", "number", "trial")), rows)

    def record(self, run: BurnInRun, outcome: TrialOutcome) -> None:
        text = json.dumps(records.to_data(outcome._replace(figures=dict(outcome.figures))))
        query = "UPDATE burn_in_tests SET outcome = ? WHERE (run, round, number) = (?, ?, ?)"
        with self.database.transaction() as sql:
            sql.execute(query, [text, run.id, outcome.trial.round, outcome.trial.number])

    def tests(self, run: BurnInRun | BurnInRunRow) -> tuple[list[TrialOutcome], list[Trial]]:
        """Those that ended, and those that did not."""
        rows = self.database.select("SELECT * FROM burn_in_tests WHERE run = ? ORDER BY round, number", run.id)
        ended = ",".join(row["outcome"] for row in rows if row["outcome"])
        left = ",".join(row["trial"] for row in rows if not row["outcome"])
        return self._records(TrialOutcome, f"[{ended}]"), self._records(Trial, f"[{left}]")

    def end(self, run: BurnInRun, ended: float, rounds: int, speeds: Mapping[Likeness, Sequence[float]]) -> None:
        rows = (
            (run.workload, json.dumps(records.to_data(like)), median(own), len(own), ended)
            for like, own in speeds.items()
        )
        with self.database.transaction() as sql:
            sql.execute("UPDATE burn_in_runs SET ended = ?, rounds = ? WHERE id = ?", [ended, rounds, run.id])
            sql.executemany(insertion("burn_in_yardsticks", ("workload", "likeness", "speed", "tests", "time")), rows)

    def forget_speeds(self, workload: str) -> None:
        with self.database.transaction() as sql:
            sql.execute("DELETE FROM burn_in_yardsticks WHERE workload = ?", [workload])

    def healthy_speeds(self, workload: str) -> dict[Likeness, float]:
        """The median of all tests, so that small runs on an empty fabric do not outvote the large ones."""
        rows = self.database.select("SELECT * FROM burn_in_yardsticks WHERE workload = ? ORDER BY speed", workload)
        speeds = {}
        for like, own in grouped(rows, lambda row: row["likeness"]).items():
            counts = list(accumulate(row["tests"] for row in own))
            middle = next(row for row, count in zip(own, counts, strict=True) if 2 * count > counts[-1])
            speeds[self._records(Likeness, f"[{like}]")[0]] = middle["speed"]
        return speeds

    def _records(self, kind: Any, text: str) -> list[Any]:
        try:
            return records.from_data(kind, json.loads(text))
        except ValueError:
            raise SourceError(f"the database {self.database.path} holds a damaged burn-in; move it aside") from None
