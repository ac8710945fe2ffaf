"""What a report holds. Times are seconds since the epoch, and None is "not known"."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from topolabel.attribution.offenders import Offender
from topolabel.model.cables import Cable
from topolabel.topology.capacity import RackCapacity


class Section(StrEnum):
    TO_DO = "to_do"
    CHANGES = "changes"
    FAILURES = "failures"
    OFFENDERS = "offenders"
    FITS = "fits"


TITLES = {
    Section.TO_DO: "To do now",
    Section.CHANGES: "What changed",
    Section.FAILURES: "Failed jobs",
    Section.OFFENDERS: "Repeat offenders",
    Section.FITS: "What fits",
}


class Gap(NamedTuple):
    """Something that a section does not know."""

    section: Section
    message: str
    failure: str | None = None  # the error, if it was asked for and could not be read


class Chore(StrEnum):
    """Most urgent first."""

    TAKE = "take"
    WITHHELD = "withheld"
    CHECK = "check"
    SHARED_PART = "shared-part"
    RELEASE = "release"
    HELD = "held"
    CABLE = "cable"


class Advice(NamedTuple):
    kind: Chore
    text: str
    nodes: Sequence[str] = ()
    commands: Sequence[Sequence[str]] = ()  # each as its words, unquoted


class DatedChange(NamedTuple):
    time: float
    code: str
    nodes: Sequence[str]
    message: str
    cables: Sequence[Cable] = ()  # as they were, and as they are


class Loss(NamedTuple):
    jobs: Sequence[str]  # a requeued job is there once for each run
    node_hours: float
    last_ended: float | None


class FaultyPart(NamedTuple):
    part: str
    node: str | None
    confidence: str  # the highest of any verdict
    action: str
    evidence: str | None
    loss: Loss


class Failures(NamedTuple):
    total: Loss
    parts: Sequence[FaultyPart]
    classes: Sequence[tuple[str, Loss]]  # of the jobs with no hardware cause
    stopped: int  # jobs that were cancelled or ran out of time, with no fault found


class BurnInCoverage(NamedTuple):
    """Numbers of nodes."""

    passed: int = 0  # within the usual cycle
    failed: int = 0
    inconclusive: int = 0
    overdue: int = 0
    never_tested: int = 0


@dataclass(frozen=True, slots=True)
class Report:
    since: float
    until: float
    summary: str | None  # of the cluster
    scheduler: str
    to_do: Sequence[Advice]
    changes: Sequence[DatedChange] | None  # newest first
    failures: Failures | None
    offenders: Sequence[Offender] | None
    racks: Sequence[RackCapacity] | None
    gaps: Sequence[Gap]
    burn_in: BurnInCoverage | None = None  # None too where there has been no burn-in

    def gaps_of(self, section: Section) -> list[Gap]:
        return sorted((gap for gap in self.gaps if gap.section is section), key=lambda gap: not gap.failure)
