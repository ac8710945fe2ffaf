"""Nodes that are taken out of service and returned. Times are seconds since the epoch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from topolabel.model.findings import Finding

SchedulerName = Literal["slurm", "kubernetes"]
# A remark changes only the mark. To leave a node to whoever has drained it changes only the journal.
Action = Literal["take", "release", "remark", "leave"]

BLAME_LIFE = 7 * 86400  # how long after it was reached a verdict can take a node


class Mark(NamedTuple):
    """What is noted on a node. It outlasts a person's return of the node, so that the same evidence is known again."""

    is_for_a_verdict: bool = False  # such a node does not return by reading ok
    state: str | None = None  # the broken state that has been dealt with
    fault_time: float | None = None  # of the latest blame that has been dealt with
    fault_noted: float | None = None  # when that was
    ok_since: float | None = None
    is_for_a_burn_in: bool = False  # such a node does not return by way of the repair partition either
    burn_in_time: float | None = None  # of the latest failed burn-in that has been dealt with


class Standing(NamedTuple):
    """Of one node in its scheduler."""

    our_reason: str | None = None  # if we hold it
    their_reason: str | None = None  # if someone else does, in a way that ours would replace
    mark: Mark | None = None


class Step(NamedTuple):
    action: Action
    node: str
    reason: str
    evidence: str = ""
    mark: Mark | None = None  # as it is afterwards


class HeldNode(NamedTuple):
    node: str
    reason: str
    until: str  # in words
    is_for_a_verdict: bool
    is_for_a_burn_in: bool = False


@dataclass(frozen=True, slots=True)
class QuarantinePlan:
    take: Sequence[Step] = ()
    release: Sequence[Step] = ()
    withheld: Sequence[Step] = ()  # takes for which the budget has no room
    remarks: Sequence[Step] = ()
    left: Sequence[Step] = ()
    held: Sequence[HeldNode] = ()  # before this plan, and after it
    budget: int = 0
    findings: Sequence[Finding] = ()
    next_release: float | None = None

    @property
    def held_afterwards(self) -> set[str]:
        return {each.node for each in self.held} | {step.node for step in self.take}


class JournalEntry(NamedTuple):
    time: float
    scheduler: str
    action: str
    node: str
    reason: str
    evidence: str
    fault_time: float | None
    burn_in_time: float | None = None
