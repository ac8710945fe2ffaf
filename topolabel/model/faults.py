"""What is looked up in stored verdicts, without reading them whole. Times are seconds since the epoch."""

from typing import NamedTuple

from topolabel.model.evidence import GRACE


class VerdictRow(NamedTuple):
    key: str  # of its execution
    id: str
    state: str
    user: str | None
    start: float | None
    end: float | None
    node_count: int
    terminal_state: str
    sub_domain: str
    summary: str  # one sentence


class Fault(NamedTuple):
    """One origin of one verdict."""

    key: str  # of the execution
    job: str
    job_start: float | None
    time: float  # of its first evidence, or else of the job's end
    part: str  # in words, and the same for the same part
    kind: str
    cause: str
    confidence: str
    rule: str
    action: str
    node: str | None = None
    gpu: str | None = None
    link: int | None = None
    domain: str | None = None
    gpu_uuid: str | None = None
    evidence: str | None = None  # its first line, and where that was read

    def is_later_than(self, known: float) -> bool:
        """One fault shows in every job and step that ran then, so a line just after it is no other."""
        return self.time > known + (0 if (self.job_start or 0) > known else GRACE)

    @property
    def job_name(self) -> str:
        """After the word "job". One that was described by hand has that word for its id."""
        return "(no id)" if self.job == "job" else self.job

    @property
    def blames_its_node(self) -> bool:
        return bool(self.node) and self.cause == "hardware" and self.confidence == "high"
