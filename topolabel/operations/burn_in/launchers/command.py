"""`--run COMMAND`: the operator's own program starts each test."""

from collections.abc import Mapping, Sequence

from topolabel.model.burn_in import Subject, Trial
from topolabel.model.nodes import Availability
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.launchers.children import Children
from topolabel.operations.burn_in.launchers.contract import LaunchRequest, Phase, Remains, Survey
from topolabel.operations.quarantine.slurm import REASON_PREFIX


class CommandLauncher:
    def __init__(self, command: Sequence[str], request: LaunchRequest) -> None:
        self.command = command
        self.request = request
        self.children = Children()

    def survey(self, snapshot: Snapshot) -> Survey:
        """No scheduler is asked, but a source may have told what one says."""
        unavailable, held = {}, set()
        for node in snapshot.nodes:
            if not node.scheduling or node.scheduling.availability in (None, Availability.IDLE):
                continue
            availability, reason, _ = node.scheduling
            if availability is Availability.DRAINED and (reason or "").startswith(REASON_PREFIX):
                held.add(node.name)
            else:
                unavailable[node.name] = f"{availability} ({reason})" if reason else str(availability)
        return Survey(nodes=snapshot.nodes, unavailable=unavailable, held=frozenset(held))

    def start(self, trial: Trial, subjects: Sequence[Subject]) -> None:
        self.children.start(trial, self.command, self.request.workload.environment(trial))

    def poll(self) -> Mapping[Trial, Phase]:
        return {trial: Phase.ENDED if ended else Phase.RUNNING for trial, ended in self.children.have_ended().items()}

    def collect(self, trial: Trial) -> Remains:
        return self.children.collect(trial)

    def clear(self) -> None:
        self.children.clear()
