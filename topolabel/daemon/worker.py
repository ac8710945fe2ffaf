"""The Slurm worker's loop: which spooled jobs are due, and what becomes of those that cannot be finished."""

import time
from collections.abc import Sequence
from typing import NoReturn

from prometheus_client import Counter, Gauge

from topolabel.base.clock import now
from topolabel.base.errors import SourceError, TopolabelError, WriteError
from topolabel.base.grouping import grouped
from topolabel.base.logs import log
from topolabel.daemon import metrics, runtime
from topolabel.model.snapshot import Snapshot
from topolabel.operations.worker.batch import Batches, BatchOutcome
from topolabel.operations.worker.settings import WorkerSettings
from topolabel.store.spool import Spool, SpooledRun

MAX_TRIES = 32  # about a day, with the pauses below
_FIRST_PAUSE, _LONGEST_PAUSE = 10, 3600  # seconds
_POLL = 2  # seconds
_GATHERING = 30  # seconds that a due job waits for others, such as the rest of its array
_SUSPECT = 2  # interruptions after which a job may be their cause, and is taken alone
_PATIENCE = 1800  # seconds for one batch


class Worker:
    def __init__(self, spool: Spool, batches: Batches, settings: WorkerSettings) -> None:
        self._spool = spool
        self._batches = batches
        self._settings = settings
        self._metrics = metrics.Metrics(_PATIENCE, whole_cluster=False)
        registry = self._metrics.registry
        self._verdicts = Counter("topolabel_worker_verdicts", "Verdicts stored and delivered.", registry=registry)
        self._waiting = Gauge("topolabel_worker_waiting_jobs", "Jobs in the spool.", registry=registry)
        self._given_up = Gauge("topolabel_worker_given_up_jobs", "Jobs that are tried no more.", registry=registry)

    def run(self) -> NoReturn:
        if self._settings.listen:
            metrics.serve(self._metrics, self._settings.listen)
        log.info("watching %s", self._spool.folder)
        runtime.repeat(self.step, _POLL, self._metrics.beat)

    def once(self) -> None:
        """Each job whose wait is over gets one try, whenever its last one was."""
        due = [entry for entry in self._spool.waiting() if entry.tries or self._overdue(entry) >= 0]
        if unfinished := sum(map(self._work_on, self._in_batches(due))):
            raise WriteError(f"{unfinished} of {len(due)} jobs could not be finished; see {self._spool.folder}")

    def step(self) -> None:
        waiting = self._spool.waiting()
        self._waiting.set(len(waiting))
        self._given_up.set(self._spool.count_given_up())
        self._metrics.observe(Snapshot(taken_at=now(), nodes=()))
        self._metrics.ready = True
        lateness = {entry: self._overdue(entry) for entry in waiting}
        due = [entry for entry, late in lateness.items() if late >= 0]
        more_are_coming = any(-_GATHERING < late < 0 for late in lateness.values())
        if due and (not more_are_coming or max(lateness.values()) >= _GATHERING or len(due) >= self._settings.batch):
            self._work_on(self._in_batches(due)[0])
        self._metrics.passes.inc()

    def _overdue(self, entry: SpooledRun) -> float:
        """In seconds; negative until it is due. A clock that was set back must not hold a job for that long."""
        pause = min(_FIRST_PAUSE * 2.0 ** min(entry.tries - 1, 20), _LONGEST_PAUSE)
        return abs(time.time() - entry.touched) - (pause if entry.tries else self._settings.wait)

    def _in_batches(self, due: Sequence[SpooledRun]) -> list[list[SpooledRun]]:
        suspects = sorted((e for e in due if e.interruptions >= _SUSPECT), key=lambda entry: entry.interruptions)
        others = [entry for entry in due if entry.interruptions < _SUSPECT]
        size = self._settings.batch
        return [others[at : at + size] for at in range(0, len(others), size)] + [[entry] for entry in suspects]

    def _work_on(self, batch: Sequence[SpooledRun]) -> int:
        """Returns how many are unfinished."""
        taken = [self._spool.take(entry) for entry in batch]
        if taken[0].interruptions > MAX_TRIES:  # such a job is alone in its batch
            self._give_up(taken[0], "the worker died each time that it had this job in hand")
            return 1
        verdicts, unfinished = self._process(taken)
        self._verdicts.inc(verdicts)
        for entry in taken:
            if entry not in unfinished:
                self._spool.finish(entry)
            elif entry.tries + 1 < MAX_TRIES:
                self._spool.put_off(entry)
            else:
                self._give_up(entry, unfinished[entry])
        for reason, entries in grouped(unfinished, unfinished.__getitem__).items():
            self._metrics.errors.labels("write").inc()
            more = f" and {len(entries) - 1} more" if len(entries) > 1 else ""
            log.warning("job %s%s could not be finished: %s", entries[0].job, more, reason)
        return len(unfinished)

    def _process(self, entries: Sequence[SpooledRun]) -> BatchOutcome:
        """A batch that fails is halved until the job at fault stands alone. An outage is no job's fault."""
        self._metrics.beat()
        try:
            return self._batches.process(entries)
        except Exception as error:
            if len(entries) == 1 or isinstance(error, SourceError):
                self._metrics.errors.labels("read").inc()
                if not isinstance(error, TopolabelError):
                    log.exception("unexpected error on job %s", entries[0].job)
                return BatchOutcome(verdicts=0, unfinished=dict.fromkeys(entries, str(error) or repr(error)))
        half = len(entries) // 2
        first, second = self._process(entries[:half]), self._process(entries[half:])
        return BatchOutcome(
            verdicts=first.verdicts + second.verdicts, unfinished={**first.unfinished, **second.unfinished}
        )

    def _give_up(self, entry: SpooledRun, reason: str) -> None:
        log.error("job %s is given up: %s", entry.job, reason)
        self._spool.give_up(entry)
