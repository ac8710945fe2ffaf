"""The example's own scheduler, which lives in memory and runs no job."""

from collections.abc import Iterable

from topolabel.model.quarantine import Standing, Step
from topolabel.operations.quarantine.contract import SchedulerState
from topolabel.operations.quarantine.slurm import REASON_PREFIX


class ExampleScheduler:
    def __init__(self, names: Iterable[str]) -> None:
        self._standings = dict.fromkeys(names, Standing())

    def state(self) -> SchedulerState:
        return SchedulerState(dict(self._standings))

    def carry_out(self, step: Step) -> bool:
        reason = {"take": step.reason, "release": None, "remark": self._standings[step.node].our_reason}[step.action]
        self._standings[step.node] = Standing(our_reason=reason, mark=step.mark)
        return True

    def listing(self) -> str:
        """As `scontrol show nodes` would print it."""
        records = []
        for name, standing in self._standings.items():
            hold = f"+DRAIN\n   Reason={REASON_PREFIX} {standing.our_reason}" if standing.our_reason else ""
            records.append(f"NodeName={name} CoresPerSocket=72\n   Gres=gpu:4\n   State=IDLE{hold}\n")
        return "\n".join(records)
