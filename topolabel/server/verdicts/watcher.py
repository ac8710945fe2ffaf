"""Decides when a failed run's logs are copied and when it is judged, and that it is judged once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from topolabel.base.errors import SourceError, TopolabelError
from topolabel.base.logs import log
from topolabel.clients.kubernetes import Kubernetes
from topolabel.collectors.jobs.workloads import failures, logs
from topolabel.collectors.jobs.workloads.captured_logs import CapturedLogs
from topolabel.collectors.jobs.workloads.failures import FailedRun
from topolabel.collectors.jobs.workloads.pods import JobPod, PodLog
from topolabel.collectors.jobs.workloads.watched import Family
from topolabel.daemon import runtime
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.server.state import ServerState
from topolabel.server.verdicts.holds import Holds
from topolabel.server.verdicts.judge import Judge
from topolabel.server.verdicts.mirror import Mirror
from topolabel.store.verdicts import VerdictStore
from topolabel.writers import events

_JUDGES = 4
_MAX_CASES = 1000  # a failure beyond these stays in the mirror until there is room
_MAX_PODS_COPIED = 256  # of one workload, at the first sign; the rest are read when it is judged
_FRESH = 600  # seconds for which a pod's failure is a reason to copy logs
_BETWEEN_COPIES = 60  # of a running pod beside which others keep failing
_EVENT_LIFE = 3000  # a little less than the hour for which the API server keeps an Event
_MAX_TRIES = 12
_LONGEST_RETRY = 120
_TICK = 0.25
_TO_FINISH = 20  # seconds, of the 30 that a pod has after SIGTERM
_BETWEEN_LOOKS_AT_HOLDS = 3


@dataclass(slots=True)
class _Case:
    failure: FailedRun
    due: float
    is_taken: bool = False
    tries: int = 0
    found: tuple[Verdict, Snapshot | None] | None = None


class Watcher:
    def __init__(self, server: ServerState) -> None:
        self.server = server
        self.settings = server.config.verdicts
        self.client = Kubernetes()
        # Each watch holds a connection, so they have a pool of their own.
        self.mirror = Mirror(Kubernetes(), self.settings.namespaces, self.settings.discovery_interval)
        self.captured = CapturedLogs(self._live_log)
        self.judge = Judge(server, self.client, self.mirror, self.captured)
        self.holds = Holds(server.database, self.client)
        self._catch_up = self.settings.catch_up
        self._ends: dict[str, dict[str, float]] = {}  # of the runs that are dealt with, by their subject and their id
        self._unannounced: dict[str, str] = {}  # the keys of stored verdicts that may lack their Event, by run
        self._cases: dict[str, _Case] = {}
        self._lock = threading.Lock()
        self._judges = ThreadPoolExecutor(_JUDGES)
        self._next_pruning = 0.0
        self._is_stopping = False

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()
        runtime.on_exit.append(self._finish)

    def _finish(self) -> None:
        """What is known of deleted pods is only in memory, so the failures that wait are judged now."""
        self._is_stopping = True
        deadline = time.monotonic() + _TO_FINISH
        while self._cases and time.monotonic() < deadline:
            time.sleep(_TICK)
        if self._cases:
            log.warning("stopping with %d failed workloads unjudged", len(self._cases))

    def _run(self) -> None:
        self._recall_stored()
        self.captured.start()
        self.mirror.start()
        runtime.attempt(self._recall_announced)
        if self.server.ledger.database:
            threading.Thread(
                target=runtime.repeat, args=(self._follow_holds, _BETWEEN_LOOKS_AT_HOLDS), daemon=True
            ).start()
        log.info("each failed workload gets a verdict from now on")
        while True:
            began = time.monotonic()
            runtime.attempt(self._step)
            time.sleep(min(1, time.monotonic() - began))  # half the time is left for the watches and the judges
            self.mirror.trouble.wait(_TICK)

    def _recall_stored(self) -> None:
        try:
            rows = VerdictStore(self.server.database).rows(time.time() - self._catch_up - _EVENT_LIFE)
        except TopolabelError as error:
            # Only an Event then shows that a failure was judged, so none is judged whose Event may have expired.
            self._catch_up = min(self._catch_up, _EVENT_LIFE)
            log.error("%s; verdicts are still written as Events", error)
            return
        for row in rows:
            uid, run_id = failures.ids_in(row.key)
            self._ends.setdefault(uid, {})[run_id] = row.end or 0
            if (row.end or 0) > time.time() - _EVENT_LIFE:
                self._unannounced[run_id] = row.key

    def _recall_announced(self) -> None:
        """The Events know what a database that is damaged, or new, does not."""
        for run_id, end in events.announced_runs(self.client, self.settings.namespaces).items():
            self._ends.setdefault(failures.ids_in(run_id)[0], {})[run_id] = end
            self._unannounced.pop(run_id, None)

    def _step(self) -> None:
        with self._lock:
            due = [case for case in self._cases.values() if not case.is_taken and self._is_due(case)]
        for case in due:
            self.mirror.look_again(case.failure.subject.namespace, case.failure.subject.uid)
        for family in self.mirror.troubled():
            runtime.attempt(partial(self._look_at, family))
        for case in due:
            case.is_taken = True
            self._judges.submit(self._close, case)
        if (now := time.time()) > self._next_pruning:
            oldest = now - self._catch_up - _EVENT_LIFE
            self._ends = {uid: ends for uid, ends in self._ends.items() if max(ends.values(), default=0) > oldest}
            self._next_pruning = now + _EVENT_LIFE

    def _is_due(self, case: _Case) -> bool:
        return case.due <= time.monotonic() or (self._is_stopping and not case.tries)

    def _follow_holds(self) -> None:
        self.holds.keep_up(self.mirror.nodes())

    def _look_at(self, family: Family) -> None:
        now = time.time()
        recent = [each for each in failures.failed_runs(family, now) if each.end > now - self._catch_up]
        cases = list(filter(None, map(self._case_of, recent)))
        deaths = [mishap.time or now for each in family.pods for mishap in each.pod.mishaps]
        if not cases and max(deaths, default=0) < now - _FRESH:
            return
        present = [each for each in family.pods if not self.mirror.is_gone(family.subject.namespace, each.pod.uid)]
        present.sort(key=lambda each: (not each.pod.mishaps, not each.pod.is_active))
        for each in present[:_MAX_PODS_COPIED]:
            occasion = each.pod.phase, len(each.pod.mishaps), each.is_leaving, bool(cases), now // _BETWEEN_COPIES
            self.captured.want(family.subject.namespace, each.pod, occasion)

    def _case_of(self, failure: FailedRun) -> _Case | None:
        """Opens one for a run that is new. An open one takes what has been learnt since."""
        with self._lock:
            if case := self._cases.get(failure.id):
                if not case.is_taken and len(failure.run.pods) >= len(case.failure.run.pods):
                    case.failure = failure
                return case
            ends = self._ends.setdefault(failure.subject.uid, {})
            if key := self._unannounced.pop(failure.id, None):
                self._judges.submit(runtime.attempt, partial(self.judge.announce_stored, failure, key))
            if failure.id in ends or any(failure.is_echo_of(*other) for other in ends.items()):
                return None
            if len(self._cases) >= _MAX_CASES:
                self.mirror.look_again(failure.subject.namespace, failure.subject.uid)
                return None
            ends[failure.id] = failure.end
            case = self._cases[failure.id] = _Case(failure=failure, due=time.monotonic() + self.settings.wait)
            return case

    def _close(self, case: _Case) -> None:
        """A verdict is reached once. What could not be written is tried again."""

        def judge_and_announce() -> None:
            case.found = case.found or self.judge.verdict(case.failure)
            self.captured.release(case.failure.run.pods)
            self.judge.announce(case.failure, *case.found)

        is_done = runtime.attempt(judge_and_announce)
        with self._lock:
            case.tries += 1
            case.due, case.is_taken = time.monotonic() + runtime.retry_delay(case.tries, _LONGEST_RETRY), False
            if is_done or case.tries >= _MAX_TRIES:
                del self._cases[case.failure.id]

    def _live_log(self, namespace: str, pod: JobPod, which: PodLog) -> str:
        if self.mirror.is_gone(namespace, pod.uid):  # another pod may have its name by now
            raise SourceError(f"pod {pod.name} was deleted before its log could be read")
        return logs.fetch(self.client, namespace, pod, which)
