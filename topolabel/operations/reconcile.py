"""The one pass behind the CLI, the controller and the service: read, merge, record, plan, guard, write."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from topolabel.base.clock import now
from topolabel.base.errors import SourceError, StrictError, TopolabelError, WriteError
from topolabel.base.progress import Progress, no_progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.model.findings import Finding
from topolabel.model.notices import Notice
from topolabel.model.readings import Reading
from topolabel.model.snapshot import Snapshot
from topolabel.operations.sources import Reader
from topolabel.operations.targets.contract import Plan, Target, Written
from topolabel.topology.merge import merge
from topolabel.topology.racks import Racks
from topolabel.views import notices

Stage = Literal["read", "guard", "write"]


class Observer:
    """How a front end hears of a pass as it goes, so that a pass that fails has still told its findings."""

    def progress(self) -> AbstractContextManager[Progress]:
        return nullcontext(no_progress)

    def found(self, snapshot: Snapshot, findings: Sequence[Finding]) -> None:
        """Called once, with the snapshot's findings and every target's, before anything is written."""

    def would_write(self, plan: Plan) -> None:
        """Called in a dry run, in place of writing."""

    def wrote(self, written: Written) -> None:
        pass

    def history_failed(self, error: TopolabelError) -> None:
        """The pass goes on without its history."""

    def failed(self, stage: Stage) -> None:
        """The pass is about to raise."""


@dataclass(frozen=True, slots=True)
class PassOptions:
    force: bool = False  # write although a guard objects
    strict: bool = False  # write nothing if there is a warning
    dry_run: bool = False
    keep_going: bool = False  # withhold only the changes that a guard objects to
    afresh: bool = True  # if not, the files, scans and cloud listings are those of the reader's last `refresh`
    cluster: ClusterView | None = None
    tell: Callable[[Sequence[Notice]], None] = lambda news: None


@dataclass(frozen=True, slots=True)
class Reconciled:
    readings: Sequence[Reading]
    snapshot: Snapshot
    findings: Sequence[Finding]
    written: Sequence[Written]
    revisit_at: datetime | None  # when a target next changes by itself, as labels do at the end of a hold
    failed_sources: Sequence[TopolabelError] = ()
    withheld: Sequence[str] = ()

    def shortfall(self) -> TopolabelError | None:
        """What a pass that kept going has left undone."""
        unread = [f"a source could not be read ({str(error)[:200]})" for error in self.failed_sources]
        if not (causes := [*unread, *(f"withheld: {change}" for change in self.withheld)]):
            return None
        return (SourceError if unread else WriteError)(f"{'; '.join(causes)}. All else is up to date")


def reconcile(reader: Reader, targets: Sequence[Target], observer: Observer, options: PassOptions) -> Reconciled:
    """Targets are written in order. One that fails does not stop the others; the pass raises when all were tried."""
    cluster = options.cluster or ClusterView()
    with _stage("read", observer), observer.progress() as progress:
        if options.afresh:
            reader.refresh(cluster, progress)
        readings = reader.read(cluster, progress)
        snapshot = merge(readings, reader.sources.merging, now())
    if failed_sources := [failure.error for failure in reader.failures]:
        observer.failed("read")
    if not options.dry_run:
        _record(reader, readings, snapshot, observer, options)
    if reader.has_old_gpu_readings:
        snapshot = replace(snapshot, has_old_gpu_readings=True)
    with ExitStack() as held:
        plans, planning_errors = _plan(targets, snapshot, cluster, held, options)
        withheld = [change for plan in plans for change in plan.withheld]
        planned = dict.fromkeys(finding for plan in plans for finding in plan.findings)
        findings = [*snapshot.findings, *Racks.of(snapshot).findings_in_words(planned)]
        findings += [failure.finding() for failure in reader.failures]
        findings += [finding for plan in plans for finding in plan.withheld_findings()]
        observer.found(snapshot, findings)
        if withheld:
            observer.failed("guard")
        if not options.dry_run:
            objections = [plan.objection for plan in plans if plan.objection and not options.force]
            options.tell(
                [*(each for plan in plans for each in plan.withheld_notices()), *map(notices.of_withheld, objections)]
            )
        if (
            options.strict
            and not planning_errors
            and (warnings := sum(each.severity == "warning" for each in findings))
        ):
            raise StrictError(warnings)
        written, errors = _carry_out_each(plans, observer, options)
    for error in planning_errors:
        observer.failed("write")
        errors.append(SourceError(f"{failed_sources[0]}; and without it, {error}") if failed_sources else error)
    if errors:
        raise errors[0] if len(errors) == 1 else WriteError(". Also: ".join(map(str, errors)))
    revisit_at = min((plan.revisit_at for plan in plans if plan.revisit_at), default=None)
    return Reconciled(
        readings=readings,
        snapshot=snapshot,
        findings=findings,
        written=written,
        revisit_at=revisit_at,
        failed_sources=failed_sources,
        withheld=withheld,
    )


@contextmanager
def _stage(stage: Stage, observer: Observer) -> Iterator[None]:
    try:
        yield
    except Exception:
        observer.failed(stage)
        raise


def _record(
    reader: Reader, readings: Sequence[Reading], snapshot: Snapshot, observer: Observer, options: PassOptions
) -> None:
    try:
        if reader.history:
            reader.history.record(snapshot, keeps_absent=reader.sources.merging.nodes is None and not options.force)
        reader.link_memory.remember(readings, snapshot.link_reports)
        if reader.stand_ins:
            reader.stand_ins.save()
    except WriteError as error:
        observer.history_failed(error)


def _plan(
    targets: Sequence[Target], snapshot: Snapshot, cluster: ClusterView, held: ExitStack, options: PassOptions
) -> tuple[list[Plan], list[TopolabelError]]:
    """Each target sees the nodes as those before it will leave them."""
    plans: list[Plan] = []
    errors = []
    for target in targets:
        if plans and plans[-1].patches:
            cluster = cluster.after(plans[-1].patches)
        if plans and plans[-1].drained:
            snapshot = snapshot.with_drained(plans[-1].drained)
        try:
            plan = target.plan(snapshot, cluster, held)
            if plan.objection and plan.rest and options.keep_going and not options.force:
                plan = plan.rest()
            plans.append(plan)
        except TopolabelError as error:
            errors.append(error)
    return plans, errors


def _carry_out_each(
    plans: Sequence[Plan], observer: Observer, options: PassOptions
) -> tuple[list[Written], list[TopolabelError]]:
    written = []
    errors = []
    for plan in plans:
        try:
            if outcome := carry_out(plan, observer, options):
                written.append(outcome)
        except TopolabelError as error:
            errors.append(error)
    return written, errors


def carry_out(plan: Plan, observer: Observer, options: PassOptions) -> Written | None:
    if options.dry_run:
        observer.would_write(plan)
    if plan.objection and not options.force:
        observer.failed("guard")
        raise WriteError(plan.objection)
    if options.dry_run:
        return None
    with _stage("write", observer):
        with observer.progress() as progress:
            written = plan.write(progress)
        observer.wrote(written)
        if written.failure:
            raise WriteError(written.failure)
    return written
