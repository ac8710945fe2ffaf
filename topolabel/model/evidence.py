"""Jobs, and what was observed while they ran."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from types import MappingProxyType
from typing import Literal, NamedTuple

from topolabel.model.flight import FlightDump
from topolabel.model.link_faults import LinkFault

# Clocks differ and logs lag, so evidence counts for this long after a job's end. Seconds.
GRACE = 120
# How far off a time can be that was read in the wrong zone. Seconds.
WIDEST_ZONE_ERROR = 15 * 3600

Fields = Mapping[str, str]


class EvidenceSource(StrEnum):
    """A kind of evidence. Its value is what JSON and rule files call it."""

    SYSLOG = "syslog"
    APPLOG = "applog"
    SWITCH_LOG = "switch_log"
    METRICS = "metrics"
    CERTIFICATION = "certification"
    UFM = "ufmlog"
    CLOUD = "csp_event"
    LINKS = "links"
    SCHEDULER = "scheduler"
    TOPOLOGY = "topology"
    HISTORY = "history"

    @property
    def in_words(self) -> str:
        return _SOURCES_IN_WORDS.get(self, self.value)


_SOURCES_IN_WORDS = {EvidenceSource.APPLOG: "application logs", EvidenceSource.SWITCH_LOG: "switch logs"}


@dataclass(frozen=True, slots=True)
class Execution:
    """A job, one run of a requeued job, or a step. Times are seconds since the epoch."""

    id: str
    state: str  # as Slurm spells it, such as `CANCELLED by 1234`
    nodes: tuple[str, ...]
    start: float | None
    end: float | None
    sluid: str | None = None
    raw_id: str | None = None
    failed_node: str | None = None
    user: str | None = None
    job_state: str | None = None  # for a step that its job's end took down
    output_files: tuple[str, ...] = ()  # its standard output and error, with any pattern filled in
    ranks_per_node: int | None = None  # from its GPUs or tasks, where every node has the same number
    rank_nodes: tuple[str, ...] = ()  # each rank's node, where the scheduler or the caller knows it
    pod_uids: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()  # what could not be learnt of it, in sentences for the top of its verdict
    remarks: tuple[str, ...] = ()  # what the scheduler says of its end, in sentences that become leads

    @property
    def key(self) -> str:
        """One Slurm release reused a SLUID across requeues, so the start is part of it."""
        job, dot, step = self.id.partition(".")
        return f"{self.sluid or job}{dot}{step}@{self.start or 0:.0f}"

    @property
    def is_numbered(self) -> bool:
        """Whether it has a Slurm id, against which files and lines can be held."""
        return self.id[:1].isdigit()

    @property
    def job_ids(self) -> set[str]:
        return {name.partition(".")[0] for name in (self.id, self.raw_id) if name}


class Event(NamedTuple):
    rule: str
    source: str
    at: str  # where it was read: file:line
    text: str
    time: float | None = None
    node: str | None = None
    gpu: str | None = None
    link: int | None = None
    fields: Fields = MappingProxyType({})
    domain: str | None = None  # for a switch's log
    job: str | None = None  # where the line or its file names one
    age: float | None = None  # for a line with only an uptime: how long before its log's last line
    zoneless: bool = False
    order: int = 0  # of reading
    log: int = 0  # the same for all events of one file; 0 where the order of lines means nothing
    line: int = 0
    in_job_output: bool = False
    rank: int | None = None
    task: int | None = None  # srun's label
    path_host: str | None = None  # the host in a job output's path, which may only be where the job's script ran
    not_before: float | None = None  # for an undated line: the time of the dated line above it
    not_after: float | None = None  # and of the one below it
    other_time: float | None = None  # its second meaning, in the hour that a clock change repeats
    time_unreadable: bool = False
    node_is_inferred: bool = False  # from its rank and the job's layout

    @property
    def earliest(self) -> float | None:
        return self.not_before if self.time is None else self.time

    @property
    def latest(self) -> float | None:
        return self.not_after if self.time is None else self.time

    @property
    def has_no_time_at_all(self) -> bool:
        return self.earliest is None and self.latest is None

    @property
    def was_fatal(self) -> bool:
        """It is an exception that ended its process, or that led straight to another."""
        return "uncaught" in self.fields or "chained" in self.fields

    def shares_a_log_with(self, other: "Event") -> bool:
        return self.log == other.log != 0

    def surely_precedes(self, other: "Event", by: float = 0) -> bool:
        """With `by`, by at least that many seconds."""
        if self.shares_a_log_with(other) and not by:
            return self.line < other.line
        return self.latest is not None and other.earliest is not None and self.latest + by < other.earliest


def chronology(event: Event) -> tuple[bool, float, int]:
    """By time, or that of the dated lines around it. The rest come last, by uptime or as they were read."""
    moment = event.earliest or event.latest
    return moment is None, -(event.age or 0) if moment is None else moment, event.order


@dataclass(frozen=True, slots=True)
class ConnectorReport:
    connector: str
    source: str
    status: Literal["ok", "error"] = "ok"
    reason: str | None = None
    observation_count: int = 0
    unreadable_count: int = 0
    location: str | None = None


@dataclass(frozen=True, slots=True)
class Evidence:
    events: Sequence[Event] = ()
    reports: Sequence[ConnectorReport] = ()
    sources: frozenset[str] = frozenset()  # the kinds that were there to be read
    # For nodes that were looked for: the time of the last line of any kind that each logged.
    last_lines: Mapping[str, Event] = field(default_factory=dict)
    flight_dumps: Mapping[str | None, Sequence[FlightDump]] = field(default_factory=dict)  # by the job in their path
    link_faults: Mapping[Execution, Sequence[LinkFault]] = field(default_factory=dict)
