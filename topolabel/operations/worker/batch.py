"""One batch of ended jobs: one sacct call, one pass over the logs, and then each verdict to where people look."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from typing import NamedTuple

from topolabel import rules
from topolabel.base import clock
from topolabel.base.errors import SourceError, TopolabelError, WriteError
from topolabel.base.grouping import grouped
from topolabel.base.logs import log
from topolabel.collectors.jobs import owners_output, sacct
from topolabel.collectors.jobs.sacct import JobRun
from topolabel.collectors.logs.gatherer import Gatherer
from topolabel.model.evidence import ConnectorReport, Execution
from topolabel.model.faults import Fault
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.operations import attribute
from topolabel.operations.config import Config
from topolabel.operations.ledger import Ledger
from topolabel.operations.live_evidence import LiveEvidence
from topolabel.operations.quarantine import after_verdicts
from topolabel.operations.targets.contract import Written
from topolabel.store.history import History
from topolabel.store.spool import SpooledRun
from topolabel.topology.racks import Racks
from topolabel.views import verdict as view
from topolabel.views.verdict_data import to_faults
from topolabel.writers import admin_comment, files

_Judged = Mapping[Execution, tuple[Verdict, Snapshot | None]]


class BatchOutcome(NamedTuple):
    verdicts: int
    unfinished: Mapping[SpooledRun, str]  # each with the reason


class _FailedRun(NamedTuple):
    run: JobRun
    all_runs: Sequence[JobRun]  # of its job


class Batches:
    def __init__(self, config: Config, history: History | None) -> None:
        self._config = config
        self._settings = config.worker
        self._history = history
        self._catalog = rules.load(self._settings.rules)
        self._ledger = self._open_ledger()
        self._database_failed = bool(self._ledger.error)

    def close(self) -> None:
        self._ledger.close()

    def process(self, entries: Sequence[SpooledRun]) -> BatchOutcome:
        """Every part of it can be repeated, since a worker may be killed at any point."""
        by_job = grouped(sacct.runs(list(dict.fromkeys(entry.job for entry in entries))), _raw_id)
        unfinished, failed = {}, {}
        for entry in entries:
            run = _run_of(entry, by_job.get(entry.job, ()))
            if not (run and run.job.end):
                unfinished[entry] = "slurmdbd does not have the end of this run"
            elif sacct.ended_badly(run.job):
                failed[entry] = _FailedRun(run=run, all_runs=by_job[entry.job])
        if not failed:
            return BatchOutcome(verdicts=0, unfinished=unfinished)
        judged = self._judge([each.run for each in failed.values()])
        if self._config.quarantine.enabled:
            self._drain([fault for verdict, then in judged.values() for fault in to_faults(verdict, Racks.of(then))])
        undelivered = self._deliver(failed, judged)
        return BatchOutcome(verdicts=len(failed) - len(undelivered), unfinished=unfinished | undelivered)

    def _open_ledger(self) -> Ledger:
        return Ledger.open(None, self._config, str(self._history.folder) if self._history else None)

    def _judge(self, runs: Sequence[JobRun]) -> _Judged:
        if self._database_failed:  # someone may have replaced the file
            self.close()
            self._ledger = self._open_ledger()
        evidence = attribute.EvidenceRequest(
            logs=self._settings.logs,
            switch_logs=list(self._settings.switch_logs.items()),
            timezone=clock.zone(self._settings.timezone),
            live=self._live_evidence,
        )
        executions = list(dict.fromkeys(execution for run in runs for execution in (run.job, *run.steps)))
        found = attribute.on_their_topologies(
            executions, self._history, None, evidence, self._catalog, ledger=self._ledger
        )
        self._database_failed = any(_unstored(verdict) for verdict, _ in found)
        reports = dict.fromkeys(report for verdict, _ in found for report in verdict.reports)
        for report in reports:
            if report.status == "error":
                log.warning("%s: %s", report.location or report.connector, report.reason)
        return dict(zip(executions, found, strict=True))

    def _live_evidence(
        self, gatherer: Gatherer, executions: Sequence[Execution], snapshot: Snapshot | None
    ) -> list[ConnectorReport]:
        """The jobs' output is read last, so that a flood of it cannot crowd out the system's logs."""
        reports = LiveEvidence(params=self._config.collector_params())(gatherer, executions, snapshot)
        return reports + (owners_output.collect(gatherer, executions) if self._settings.job_output else [])

    def _drain(self, faults: Sequence[Fault]) -> None:
        """A drain that fails is not tried again here: the timer's next run finds the stored verdict."""
        latest = self._history.latest(clock.now()) if self._history else None
        try:
            written = after_verdicts(latest.snapshot if latest else None, self._ledger, self._config.quarantine, faults)
        except TopolabelError as error:
            written = Written(failure=str(error))
        for finding in written.findings:
            log.warning("%s", finding.message)
        if written.changed:
            log.info("%s", written.summary)
        if written.failure:
            log.error("the drain failed: %s", written.failure)

    def _deliver(self, failed: Mapping[SpooledRun, _FailedRun], judged: _Judged) -> dict[SpooledRun, str]:
        """The comment, the file and the database each fail alone."""
        undelivered = {}
        no_answer = None
        for entry, failure in failed.items():
            verdict, snapshot = judged[failure.run.job]
            sentence = view.sentence(verdict, Racks.of(snapshot))
            log.info("%s", sentence)
            problems = [_unstored(verdict), no_answer]
            try:
                if self._settings.admin_comment and not no_answer:
                    _comment(failure, sentence)
            except TopolabelError as error:
                problems.append(str(error))
                no_answer = str(error) if isinstance(error, SourceError) else None  # each call would wait as long
            try:
                if self._settings.verdicts:
                    _write_text(Path(self._settings.verdicts), failure, judged)
            except WriteError as error:
                problems.append(str(error))
            if any(problems):
                undelivered[entry] = "; ".join(filter(None, problems))
        return undelivered


def _raw_id(run: JobRun) -> str:
    return run.job.raw_id or run.job.id


def _run_of(entry: SpooledRun, runs: Sequence[JobRun]) -> JobRun | None:
    """A job that changes its size gets a new record, and the last of them says how it ended."""
    if not entry.start:
        return next(reversed(runs), None)
    ongoing = (run for run in runs if entry.start <= (run.job.end or inf) and run.job.state != "RESIZING")
    exact = (run for run in runs if run.job.start == entry.start and run.job.state != "RESIZING")
    was_resized = any(run.job.state == "RESIZING" for run in runs)
    return next(exact, None) or (next(ongoing, None) if was_resized else None)


def _unstored(verdict: Verdict) -> str | None:
    return next((report.reason for report in verdict.reports if report.connector == "database"), None)


def _comment(failure: _FailedRun, sentence: str) -> None:
    job, old = failure.run.job, failure.run.admin_comment
    # A SLUID names one run. An id names the latest, and the raw id of an array's last task names the whole array.
    has_its_own_sluid = job.sluid and Counter(run.job.sluid for run in failure.all_runs)[job.sluid] == 1
    names = [job.sluid] if job.sluid and has_its_own_sluid else []
    names += [job.id] if failure.run is failure.all_runs[-1] else []
    text = admin_comment.merged(old, sentence)
    if text is None:
        log.warning("job %s keeps its AdminComment, which sacctmgr could not write back unchanged", job.id)
    elif not names:
        log.warning("job %s was requeued, and this Slurm can set the AdminComment only of its latest run", job.id)
    elif text != old:
        admin_comment.write(names, text)


def _write_text(folder: Path, failure: _FailedRun, judged: _Judged) -> None:
    run = failure.run
    found = [judged[execution] for execution in (run.job, *run.steps)]
    number = failure.all_runs.index(run) + 1
    try:
        folder.mkdir(mode=0o750, parents=True, exist_ok=True)  # the files quote the logs of all users
    except OSError as error:
        raise WriteError(f"cannot make {folder}: {error.strerror}") from None
    file = folder / (f"{_raw_id(run)}.txt" if number == 1 else f"{_raw_id(run)}-run{number}.txt")
    files.replace(file, view.reports(found).encode(errors="backslashreplace"))
