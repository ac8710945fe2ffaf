"""What a burn-in needs of whatever starts its tests. One thread calls it, and no call waits for a test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol

from topolabel.model.burn_in import Subject, Trial
from topolabel.model.findings import Finding
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.workload import BurnInWorkload

LONGEST_OUTPUT = 8 * 1024**2  # bytes; of more, only the end is kept


@dataclass(frozen=True, slots=True)
class LaunchRequest:
    run_id: str  # eight hexadecimal digits, and the same again in a run that is resumed
    workload: BurnInWorkload
    timeout: float  # of one test. The caller keeps to it; a scheduler's own limit is for when the caller is killed


@dataclass(frozen=True, slots=True)
class Survey:
    nodes: Sequence[Node]  # the snapshot's, under the scheduler's names
    unavailable: Mapping[str, str] = field(default_factory=dict)  # with why, as words that follow "it is"
    held: frozenset[str] = frozenset()  # by the quarantine, but free to be tested
    findings: Sequence[Finding] = ()


class Phase(StrEnum):
    QUEUED = "queued"  # which counts against no timeout of the test
    RUNNING = "running"
    ENDED = "ended"


class Remains(NamedTuple):
    """What a test left."""

    output: str = ""  # standard output and error
    status: int | None = None  # None if it had not ended
    not_run: str | None = None  # why the scheduler never ran it, or took it away, through no fault of its nodes
    set_up_error: str | None = None  # why it cannot start as it is set up, such as an image that does not exist


class Launcher(Protocol):
    def survey(self, snapshot: Snapshot) -> Survey:
        """Asked before each round, when none of this run's tests is left. Changes nothing."""

    def start(self, trial: Trial, subjects: Sequence[Subject]) -> None:
        """Raises only if no test could be started. One test's trouble is told by `collect`."""

    def poll(self) -> Mapping[Trial, Phase]:
        """Of every test that was started and not yet collected."""

    def collect(self, trial: Trial) -> Remains:
        """Cancels the test if it has not ended, and removes what was made for it."""

    def clear(self) -> None:
        """Cancels every test with this run's id, also those of a process that was killed."""
