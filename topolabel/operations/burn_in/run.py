"""A burn-in from its first round to its conclusion."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

from topolabel.base.digest import digest
from topolabel.base.errors import InputError, TopolabelError
from topolabel.base.progress import Progress, no_progress
from topolabel.burn_in import grading, planner
from topolabel.burn_in.conclusion import BurnInConclusion, conclude
from topolabel.burn_in.grading import Graded, Standards
from topolabel.burn_in.layout import ClusterLayout, Shape
from topolabel.burn_in.thresholds import Threshold
from topolabel.model.burn_in import NO_YARDSTICK, Ending, Result, Subject, Trial, TrialOutcome
from topolabel.model.findings import Finding
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in import one_round, remarks, selection, stopping
from topolabel.operations.burn_in.diagnosis import Diagnoser
from topolabel.operations.burn_in.launchers.contract import Launcher, LaunchRequest, Survey
from topolabel.operations.burn_in.memory import Memory
from topolabel.operations.burn_in.settings import BurnInSettings
from topolabel.operations.burn_in.workload import BurnInWorkload
from topolabel.store.burn_in_runs import BurnInRun
from topolabel.topology.racks import Racks
from topolabel.views.burn_in import BurnInAccount

_RESUMED_WITHIN = 86400  # seconds from its start


@dataclass(frozen=True, slots=True)
class BurnInRequest:
    snapshot: Snapshot
    settings: BurnInSettings
    workload: BurnInWorkload
    launcher: Callable[[LaunchRequest], Launcher]
    thresholds: Sequence[Threshold] = ()
    command: Sequence[str] = ()  # of --run
    chosen: Sequence[str] = ()  # by --nodes
    is_fresh: bool = False  # resume nothing
    is_new_baseline: bool = False


class BurnInObserver:
    def progress(self) -> AbstractContextManager[Progress]:
        return nullcontext(no_progress)

    def began(self, findings: Sequence[Finding], resumed: BurnInRun | None) -> None:
        pass

    def round_begins(self, trials: Sequence[Trial]) -> None:
        pass

    def round_ended(self, graded: Sequence[Graded]) -> None:
        """With that round's tests."""


class BurnIn:
    def __init__(self, request: BurnInRequest, memory: Memory, observer: BurnInObserver) -> None:
        self.request = request
        self.memory = memory
        self.observer = observer
        self.settings, workload = request.settings, request.workload
        self.shape = Shape(
            size=workload.nodes or 2, is_fixed=bool(workload.nodes), whole_partitions=self.settings.whole_partitions
        )
        if self.shape.is_fixed and self.shape.whole_partitions:
            raise InputError("a workload with a fixed number of nodes cannot run on whole partitions")
        self.unfinished = memory.runs.unfinished() if memory.runs else None
        # With the id of a run that was killed, the launcher finds what that one left.
        self.run_id = self.unfinished.id if self.unfinished else os.urandom(4).hex()
        self.launcher = request.launcher(
            LaunchRequest(run_id=self.run_id, workload=workload, timeout=self.settings.timeout)
        )
        self.diagnoser = Diagnoser(workload, self.settings.timeout)
        self.outcomes: list[TrialOutcome] = []

    def first_round(self) -> BurnInAccount:
        """Starts and keeps nothing."""
        run, account = self._prepare()
        if not run:
            return account
        _, left = self.memory.runs.tests(run) if self.memory.runs and run is self.unfinished else ((), [])
        return replace(account, planned=left or planner.next_round(self._layout(run.subjects), []))

    def run(self) -> tuple[BurnInAccount, TopolabelError | None]:
        """With the error that stopped it early, if one did."""
        with _cleared(self.launcher):
            run, account = self._prepare()
            if not run:
                return account, None
            trials = self._begin(run)
            layout, standards = self._layout(run.subjects), self._standards(run)
            graded, error = self._rounds(run, layout, standards, trials)
        conclusion = self._keep(
            run, graded, conclude(layout, graded, standards, Racks.of(self.request.snapshot).name), error
        )
        findings = [*account.findings, *remarks.on_the_tests(graded, conclusion.unrepeated)]
        findings += remarks.on_the_uplinks(layout, graded, standards)
        return replace(account, tests=graded, conclusion=conclusion, findings=findings), error

    def _layout(self, subjects: Sequence[Subject]) -> ClusterLayout:
        """A lone tier from a cloud or a label need not be the top of its fabric."""
        tells_fabrics_apart = bool(self.request.snapshot.switch_groups) or any(len(it.switches) > 1 for it in subjects)
        return ClusterLayout(subjects, self.shape, tells_fabrics_apart and not self.request.snapshot.has_unseen_tiers)

    def _prepare(self) -> tuple[BurnInRun | None, BurnInAccount]:
        """No run, if no node is due."""
        survey = self.launcher.survey(self.request.snapshot)
        found = selection.candidates(survey, self.shape.size)
        subjects = selection.with_doubts(
            found.subjects, self.memory.results.open_faults() if self.memory.results else ()
        )
        run = self._new_run(self._due_with_partners(subjects, survey))
        old = self.unfinished
        if (
            old
            and old.recipe == run.recipe
            and run.started < old.started + _RESUMED_WITHIN
            and not self.request.is_fresh
        ):
            run = old
        tested = {subject.name for subject in run.subjects}
        left_out = {name: why for name, why in found.left_out.items() if name not in tested}
        gpus_were_read = not all(node.unread for node in survey.nodes)
        findings = [*survey.findings, *remarks.on_the_nodes(run.subjects, left_out, gpus_were_read)]
        self.observer.began(findings, old if run is old else None)
        if len(found.subjects) < self.shape.size and self.settings.older_than is None and run is not old:
            raise InputError(
                f"a test needs {self.shape.size} nodes, and {len(found.subjects)} can be tested. "
                "To test a node again beside good ones, give --older-than with --db, and no --nodes"
            )
        not_due = sum(subject.name not in tested for subject in found.subjects)
        return run if run.subjects else None, BurnInAccount(left_out=left_out, not_due=not_due, findings=findings)

    def _due_with_partners(self, subjects: Sequence[Subject], survey: Survey) -> Sequence[Subject]:
        if self.settings.older_than is None or not self.memory.results:
            return subjects
        latest = self.memory.results.latest()
        cycle = selection.Cycle(
            now=time.time(), older_than=self.settings.older_than, retry_after=self.settings.retry_after
        )
        due = {each.name for each in subjects if cycle.is_due(each, latest.get(each.name), each.name in survey.held)}
        return selection.with_partners(due, self._layout(subjects), {name: each.time for name, each in latest.items()})

    def _new_run(self, subjects: Sequence[Subject]) -> BurnInRun:
        request = self.request
        workload = request.workload.model_dump_json(exclude_defaults=True)
        recipe = (
            workload,
            request.command,
            request.chosen,
            self.settings.launcher,
            self.settings.older_than,
            self.shape,
        )
        return BurnInRun(
            id=self.run_id,
            recipe=digest(repr(recipe), 16),
            workload=digest(workload, 16),
            subjects=subjects,
            started=time.time(),
        )

    def _begin(self, run: BurnInRun) -> list[Trial]:
        """The tests that a killed run had begun and not ended."""
        if not (runs := self.memory.runs):
            return []
        if run is not self.unfinished:
            runs.begin(run)
        if self.request.is_new_baseline:
            runs.forget_speeds(run.workload)
        self.outcomes, left = runs.tests(run)
        return left

    def _standards(self, run: BurnInRun) -> Standards:
        earlier = self.memory.runs.healthy_speeds(run.workload) if self.memory.runs else {}
        return Standards(thresholds=self.request.thresholds, earlier=earlier, tolerance=self.settings.tolerance / 100)

    def _rounds(
        self, run: BurnInRun, layout: ClusterLayout, standards: Standards, trials: Sequence[Trial]
    ) -> tuple[list[Graded], TopolabelError | None]:
        graded = grading.grade(layout, self.outcomes, standards)
        while True:
            unavailable = self._unavailable(layout)
            if not trials:
                if not (trials := planner.next_round(layout, graded, unavailable)):
                    return graded, None
                self.memory.plan(run, trials)
            self.observer.round_begins(trials)
            for outcome in self._outcomes_of(trials, layout, unavailable):
                self.outcomes.append(outcome)
                self.memory.record(run, outcome)
            self.outcomes.sort(key=lambda each: (each.trial.round, each.trial.number))
            graded = grading.grade(layout, self.outcomes, standards)
            self.observer.round_ended([each for each in graded if each.round == trials[0].round])
            if error := stopping.reason_to_stop(self.outcomes, standards.thresholds):
                return graded, error
            trials = ()

    def _unavailable(self, layout: ClusterLayout) -> set[str]:
        """Jobs can take nodes between two rounds, and a resumed run may find some in another partition."""
        now = selection.candidates(self.launcher.survey(self.request.snapshot), self.shape.size).subjects
        same = (
            each
            for each in now
            if each.name in layout.subjects and each.partition == layout.subjects[each.name].partition
        )
        return layout.subjects.keys() - {each.name for each in same}

    def _outcomes_of(
        self, trials: Sequence[Trial], layout: ClusterLayout, unavailable: set[str]
    ) -> Iterator[TrialOutcome]:
        possible = [trial for trial in trials if unavailable.isdisjoint(trial.nodes)]
        for trial in set(trials).difference(possible):
            yield TrialOutcome(
                trial=trial, ending=Ending.NOT_RUN, cause="its nodes were no longer free", time=time.time()
            )
        name, done = f"Round {trials[0].round}", 0
        with self.observer.progress() as progress:

            def show(running: int) -> None:
                progress(f"{name}: tests started", done + running, len(possible))
                progress(f"{name}: tests ended", done, len(possible))

            for trial, remains in one_round.run(self.launcher, possible, layout.subjects, self.settings, show):
                done += 1
                yield self.diagnoser.outcome(trial, remains)

    def _keep(
        self, run: BurnInRun, graded: Sequence[Graded], conclusion: BurnInConclusion, error: TopolabelError | None
    ) -> BurnInConclusion:
        """A run that was stopped says nothing of its nodes, and is not resumed."""
        ended = time.time()
        conclusion = replace(
            conclusion,
            nodes=[each._replace(time=run.started) for each in conclusion.nodes],
            faults=[each._replace(time=ended) for each in conclusion.faults],
        )
        doubted = {each.name for each in run.subjects if each.doubts}
        unjudged = {each.node for each in conclusion.nodes if each.reason == NO_YARDSTICK} - doubted
        well = set() if error else unjudged.union(each.node for each in conclusion.nodes if each.result is Result.PASS)
        if not error:
            self.memory.add_results(conclusion.nodes, conclusion.faults)
        speeds = grading.healthy_speeds([each for each in graded if well.issuperset(each.nodes)])
        self.memory.end(run, ended, max((each.round for each in graded), default=0), speeds)
        return conclusion


@contextmanager
def _cleared(launcher: Launcher) -> Iterator[None]:
    launcher.clear()
    try:
        yield
    finally:
        # A second interrupt must not leave tests running.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        try:
            launcher.clear()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
