"""A would-be origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from topolabel.model.evidence import Event, EvidenceSource, chronology
from topolabel.model.verdict import Cause, Confidence, Kind
from topolabel.rules.schema import Condition, Rule


@dataclass(frozen=True, eq=False)
class Candidate:
    rule: Rule
    kind: Kind
    cause: Cause
    confidence: Confidence
    events: Sequence[Event]
    node: str | None = None
    gpu: str | None = None
    link: int | None = None
    domain: str | None = None
    partition: str | None = None
    switch: str | None = None
    device: str | None = None
    corroboration: Sequence[Event] = ()

    @cached_property
    def first(self) -> Event:
        return min(self.events, key=chronology)

    @cached_property
    def last(self) -> Event:
        return max(self.events, key=chronology)

    @cached_property
    def time(self) -> float | None:
        return min((event.time for event in self.events if event.time is not None), default=None)

    def has(self, *conditions: Condition) -> bool:
        return not self.rule.conditions.isdisjoint(conditions)

    @property
    def is_weak(self) -> bool:
        """Another fault could have caused it."""
        return self.has("unless-explained") or self.rule.tag == "scheduler-node-fail"

    @property
    def is_the_programs(self) -> bool:
        return self.cause == "application"

    @property
    def is_the_schedulers_word(self) -> bool:
        return self.first.source == EvidenceSource.SCHEDULER

    @property
    def is_undated(self) -> bool:
        """A line in the job's own output needs no date to be this job's."""
        return self.time is None and not (self.is_the_schedulers_word or self.first.in_job_output)
