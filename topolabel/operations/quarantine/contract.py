"""What the quarantine needs of a scheduler. A step is one write, so a crash never leaves half of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from topolabel.model.burn_in_record import BurnInRecord
from topolabel.model.faults import Fault
from topolabel.model.findings import Finding
from topolabel.model.quarantine import Standing, Step


@dataclass(frozen=True, slots=True)
class SchedulerState:
    standings: Mapping[str, Standing]  # of every node
    names: Mapping[str, str] = field(default_factory=dict)  # a host's own name -> the scheduler's, where they differ
    blames: Sequence[Fault] = ()  # that are noted on the nodes
    burn_ins: Mapping[str, BurnInRecord] = field(default_factory=dict)  # likewise
    comments: Mapping[str, str] = field(default_factory=dict)  # in Slurm, where the marks stand beside other text
    findings: Sequence[Finding] = ()


class Scheduler(Protocol):
    def state(self) -> SchedulerState: ...

    def carry_out(self, step: Step) -> bool:
        """False if the node is no longer as the step expects, and was left alone."""


def still_fits(step: Step, standing: Standing) -> bool:
    is_held = standing.our_reason is not None
    if step.action == "take":
        return not (is_held or standing.their_reason)
    return is_held or step.action == "remark"
