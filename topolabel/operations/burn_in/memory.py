"""What a burn-in keeps in the database. Once the tests have begun, no failure to keep it stops them."""

import fcntl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from topolabel.base.errors import TopolabelError, WriteError
from topolabel.burn_in.yardsticks import Likeness
from topolabel.model.burn_in import NOT_TESTED, BurnInFault, NodeResult, Trial, TrialOutcome
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.burn_in_runs import BurnInRun, BurnInRuns
from topolabel.store.database import Database


class Memory:
    def __init__(self, database: Database | None) -> None:
        self.runs = BurnInRuns(database) if database else None
        self.results = BurnInResults(database) if database else None
        self.error: TopolabelError | None = None  # the first

    def plan(self, run: BurnInRun, trials: Sequence[Trial]) -> None:
        with self._noting_failure():
            if self.runs:
                self.runs.plan(run, trials)

    def record(self, run: BurnInRun, outcome: TrialOutcome) -> None:
        with self._noting_failure():
            if self.runs and not self.error:  # each try could wait for half a minute
                self.runs.record(run, outcome)

    def add_results(self, results: Sequence[NodeResult], faults: Sequence[BurnInFault]) -> None:
        """A node that was not tested keeps the result that it had."""
        with self._noting_failure():
            if self.results:
                self.results.add([each for each in results if each.reason != NOT_TESTED], faults)

    def end(self, run: BurnInRun, ended: float, rounds: int, speeds: Mapping[Likeness, Sequence[float]]) -> None:
        with self._noting_failure():
            if self.runs:
                self.runs.end(run, ended, rounds, speeds)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except TopolabelError as error:
            self.error = self.error or error


@contextmanager
def only_run_of(database: Database) -> Iterator[None]:
    """A second burn-in would take the first for one that was killed, and cancel its tests."""
    path = Path(f"{Path(database.path).resolve()}.burn-in.lock")
    try:
        file = path.open("a")
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WriteError(f"another burn-in is running with the database {database.path}") from None
        except OSError:
            pass  # a file system without locks
        yield
