"""`--launcher slurm`: each test is one srun.

Slurm gives a drained node no job. So a test with a node that the quarantine holds runs with no allocation, while a
placeholder job keeps others off its partners. Where that cannot work, a site can have the node lent to a job instead.
"""

import contextlib
from collections.abc import Mapping, Sequence

from topolabel.base.errors import InputError, SourceError, TopolabelError, WriteError
from topolabel.clients import process
from topolabel.model.burn_in import Subject, Trial
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.launchers.contract import LaunchRequest, Phase, Remains, Survey
from topolabel.operations.burn_in.launchers.slurm import endings, loans, survey
from topolabel.operations.burn_in.launchers.slurm.commands import SrunCommands
from topolabel.operations.burn_in.launchers.slurm.loans import Loan
from topolabel.operations.burn_in.launchers.slurm.settings import SlurmLaunchSettings
from topolabel.operations.burn_in.launchers.slurm.site import SlurmSite, listed_nodes, read_again
from topolabel.operations.burn_in.launchers.slurm.sruns import JobQueue, Sruns
from topolabel.providers.schedulers.slurm.records import NodeRecord

_NAME_PREFIX = "topolabel-burn-in-"


class SlurmLauncher:
    def __init__(self, settings: SlurmLaunchSettings, request: LaunchRequest) -> None:
        self.settings = settings
        self.request = request
        self._site = SlurmSite()
        self._queue = JobQueue(f"{_NAME_PREFIX}{request.run_id}-")
        self._tests = Sruns(self._queue)
        self._placeholders = Sruns(self._queue)
        self._without_a_job: dict[Trial, Sequence[Subject]] = {}
        self._loans: dict[Trial, Loan] = {}
        self._given_up: dict[Trial, str] = {}  # with why

    def survey(self, snapshot: Snapshot) -> Survey:
        # The jobs come first, so that one which ends between the two questions leaves no node looking busy.
        ours = {node for job in self._queue.ask() for node in listed_nodes(job.nodes)}
        self._site = SlurmSite()
        return survey.survey(snapshot, self._site, self.settings, self.request.workload, ours)

    def start(self, trial: Trial, subjects: Sequence[Subject]) -> None:
        if not process.find("srun"):
            raise InputError("srun is not on the PATH; run this on a host of the Slurm cluster")
        held = self._held(trial)
        partners = [subject for subject in subjects if subject.name not in held]
        if not held:
            self._start_a_job(trial, subjects)
        elif self.settings.lend_held_nodes:
            self._start_with_a_loan(trial, subjects)
        else:
            self._without_a_job[trial] = subjects
            if partners:
                name = f"{self._name(trial)}-partners"
                command = self._commands().placeholder(name, partners)
                self._placeholders.start(trial, name, command, {}, ends_with_its_input=True)
            else:
                self._start_without_a_job(trial)

    def poll(self) -> Mapping[Trial, Phase]:
        self._queue.refresh_if_due()
        placeholders = self._placeholders.phases()
        for trial, phase in placeholders.items():
            is_due = trial not in self._tests and trial not in self._given_up
            if is_due and phase is Phase.RUNNING and self._placeholders.has_begun(trial):
                self._start_without_a_job(trial)
        phases = dict.fromkeys(placeholders, Phase.QUEUED) | self._tests.phases()
        for trial, loan in self._loans.items():
            if trial in self._tests and self._tests.has_begun(trial):
                with contextlib.suppress(TopolabelError):  # the next poll tries again
                    loan.restore()
        lost = [trial for trial, phase in placeholders.items() if phase is Phase.ENDED]
        return phases | dict.fromkeys([*lost, *self._given_up], Phase.ENDED)

    def collect(self, trial: Trial) -> Remains:
        remains = self._tests.collect(trial) if trial in self._tests else None
        if self._without_a_job.pop(trial, None):
            remains = remains and endings.of_a_step_without_a_job(remains)
        if trial in self._placeholders:
            has_lost_them = self._placeholders.phases()[trial] is Phase.ENDED
            theirs = self._placeholders.collect(trial)
            if not remains or (has_lost_them and remains.status != 0):
                not_run = theirs.not_run or "the job that kept its other nodes free ended early"
                remains = Remains(set_up_error=theirs.set_up_error, not_run=None if theirs.set_up_error else not_run)
        if trial in self._loans:
            with contextlib.suppress(TopolabelError):  # `clear` tries again, and tells
                self._loans[trial].end()
                del self._loans[trial]
        why = self._given_up.pop(trial, None)
        return remains if remains and not why else Remains(not_run=why)

    def clear(self) -> None:
        self._tests.clear()
        self._placeholders.clear()
        self._queue.cancel()
        self._without_a_job.clear()
        self._given_up.clear()
        loans.end_all(self._queue.name_prefix, _NAME_PREFIX, self._loans.values())
        self._loans.clear()

    def _start_a_job(self, trial: Trial, subjects: Sequence[Subject], reservation: str | None = None) -> None:
        name, commands = self._name(trial), self._commands()
        self._tests.start(trial, name, commands.job(name, subjects, reservation), commands.environment(trial, subjects))

    def _start_without_a_job(self, trial: Trial) -> None:
        if self._still_held(trial):
            name, commands, subjects = self._name(trial), self._commands(), self._without_a_job[trial]
            command = commands.step_without_a_job(name, subjects)
            self._tests.start(trial, None, command, commands.environment(trial, subjects), ends_with_its_input=True)

    def _start_with_a_loan(self, trial: Trial, subjects: Sequence[Subject]) -> None:
        if not (records := self._still_held(trial)):
            return
        loan = self._loans[trial] = Loan.of(self._name(trial), records)
        try:
            loan.begin()
        except WriteError as error:
            self._given_up[trial] = f"the quarantine's node could not be lent: {error}"
        else:
            self._start_a_job(trial, subjects, loan.reservation)

    def _still_held(self, trial: Trial) -> list[NodeRecord]:
        """As they are now. If one has been returned since the survey, it may have a job, and the test is given up."""
        try:
            records = list(read_again(self._held(trial)).values())
        except SourceError as error:
            self._given_up[trial] = str(error)
            return []
        if changed := [record.name for record in records if not survey.is_held_and_idle(record)]:
            self._given_up[trial] = f"{', '.join(changed)} left the quarantine's hold meanwhile"
            return []
        return records

    def _held(self, trial: Trial) -> list[str]:
        records = self._site.nodes
        return [name for name in trial.nodes if name in records and survey.is_held(records[name])]

    def _name(self, trial: Trial) -> str:
        return f"{self._queue.name_prefix}{trial.round}-{trial.number}"

    def _commands(self) -> SrunCommands:
        return SrunCommands(self.settings, self.request, self._site)
