"""sruns as child processes, and how far the job of each has come."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from topolabel.clients import slurm
from topolabel.clients.slurm import QueuedJob
from topolabel.model.burn_in import Trial
from topolabel.operations.burn_in.launchers.children import Children
from topolabel.operations.burn_in.launchers.contract import Phase, Remains
from topolabel.operations.burn_in.launchers.slurm import endings

_SOONEST, _LATEST = 1, 5  # seconds between two squeues
_TIME_TO_SUBMIT = 3  # after which an srun that neither squeue nor its output tells of is taken to run
_TIME_TO_END_ITSELF = 4
_NOT_BEGUN = ("PENDING", "CONFIGURING")
_PAUSED = ("SUSPENDED", "STOPPED")


class JobQueue:
    """One run's jobs. Slurm is asked soon after a job is submitted, and then ever less often."""

    def __init__(self, name_prefix: str) -> None:
        self.name_prefix = name_prefix
        self.by_name: dict[str, QueuedJob] = {}
        self._submitted_at = self._asked_at = time.monotonic()

    def note_a_new_job(self) -> None:
        self._submitted_at = time.monotonic()

    def refresh_if_due(self) -> None:
        now = time.monotonic()
        if now - self._asked_at >= min(max(_SOONEST, (now - self._submitted_at) / 4), _LATEST):
            self.ask()

    def ask(self) -> list[QueuedJob]:
        jobs = slurm.own_jobs(self.name_prefix)
        # A resumed run uses a name again while the job that had it may still be completing.
        self.by_name = {job.name: job for job in jobs if job.state != "COMPLETING"}
        self._asked_at = time.monotonic()
        return jobs

    def cancel(self, name: str | None = None) -> None:
        slurm.cancel(job for job in self.ask() if job.state != "COMPLETING" and name in (None, job.name))
        self.by_name = {other: job for other, job in self.by_name.items() if name not in (None, other)}


@dataclass(slots=True)
class _Srun:
    name: str  # empty if it has no job
    started_at: float
    ends_with_its_input: bool
    input: int | None = None  # our end of the pipe, which closes however this process ends
    has_begun: bool = False
    was_paused: bool = False


class Sruns:
    def __init__(self, queue: JobQueue) -> None:
        self.queue = queue
        self._children = Children()
        self._sruns: dict[Trial, _Srun] = {}

    def __contains__(self, trial: Trial) -> bool:
        return trial in self._sruns

    def start(
        self,
        trial: Trial,
        name: str | None,
        command: Sequence[str],
        env: Mapping[str, str],
        ends_with_its_input: bool = False,
    ) -> None:
        """`name` is that of its job, if it has one."""
        srun = _Srun(
            name=name or "", started_at=time.monotonic(), ends_with_its_input=ends_with_its_input, has_begun=not name
        )
        self._sruns[trial] = srun
        if ends_with_its_input:
            theirs, srun.input = os.pipe()
            try:
                self._children.start(trial, command, env, stdin=theirs)
            finally:
                os.close(theirs)
        else:
            self._children.start(trial, command, env)
        self.queue.note_a_new_job()

    def phases(self) -> dict[Trial, Phase]:
        """Asks Slurm nothing."""
        ended = self._children.have_ended()
        return {trial: Phase.ENDED if ended[trial] else self._phase(trial) for trial in ended}

    def has_begun(self, trial: Trial) -> bool:
        """For certain."""
        return self._sruns[trial].has_begun

    def collect(self, trial: Trial) -> Remains:
        srun = self._sruns[trial]
        unfinished = None if self._children.have_ended()[trial] else self._unfinished(trial)
        self._let_end([trial])
        output, status = self._children.collect(trial)[:2]
        del self._sruns[trial]
        if srun.name and (status is None or status < 0):  # the signal may have missed the real srun, or left it no time
            self.queue.cancel(srun.name)
        remains = unfinished or endings.of_a_job(output, status or 0)
        return remains._replace(not_run="its job was suspended") if srun.was_paused else remains

    def clear(self) -> None:
        self._let_end(self._sruns)
        self._children.clear()
        self._sruns.clear()

    def _phase(self, trial: Trial) -> Phase:
        srun = self._sruns[trial]
        job = self.queue.by_name.get(srun.name)
        srun.was_paused |= bool(job and job.state in _PAUSED)
        if srun.input is not None and endings.TASK_ENDED_BADLY.search(self._children.output(trial)):
            self._close_input(srun)  # in place of --kill-on-bad-exit
        if srun.has_begun:
            return Phase.RUNNING
        output = self._children.output(trial)
        srun.has_begun = job.state not in _NOT_BEGUN if job else endings.was_allocated(output)
        srun.has_begun |= endings.tasks_have_spoken(output)
        if srun.has_begun:
            return Phase.RUNNING
        is_young = time.monotonic() - srun.started_at < _TIME_TO_SUBMIT
        return Phase.QUEUED if job or is_young or endings.says_it_waits(output) else Phase.RUNNING

    def _unfinished(self, trial: Trial) -> Remains:
        """Taken before srun is signalled, since it then tells of a cancellation."""
        output = self._children.output(trial)
        if self._phase(trial) is Phase.RUNNING:
            return Remains(output=output, not_run=endings.of_a_job(output, 0).not_run)
        job = self.queue.by_name.get(self._sruns[trial].name)
        why = f" ({job.reason})" if job and job.reason not in ("", "None") else ""
        return Remains(output=output, not_run=f"its job was still waiting in Slurm's queue{why}")

    def _let_end(self, trials: Iterable[Trial]) -> None:
        """srun must live long enough to pass the end of its input on."""
        willing = [trial for trial in trials if self._sruns[trial].ends_with_its_input]
        for trial in willing:
            self._close_input(self._sruns[trial])
        deadline = time.monotonic() + _TIME_TO_END_ITSELF
        while willing and time.monotonic() < deadline:
            phases = self.phases()
            willing = [trial for trial in willing if self._may_have_tasks(trial, phases.get(trial, Phase.ENDED))]
            time.sleep(0.02 if willing else 0)

    def _may_have_tasks(self, trial: Trial, phase: Phase) -> bool:
        return phase is Phase.RUNNING or (
            phase is Phase.QUEUED and not endings.says_it_waits(self._children.output(trial))
        )

    def _close_input(self, srun: _Srun) -> None:
        if srun.input is not None:
            pipe, srun.input = srun.input, None
            os.close(pipe)
