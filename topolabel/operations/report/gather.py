"""Puts the report together. What cannot be read costs only the sections that need it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TypeVar

from topolabel.base.clock import now
from topolabel.base.errors import TopolabelError
from topolabel.generators.quarantine import Blames, QuarantineRules
from topolabel.model.cables import CableHealth, Health
from topolabel.model.faults import Fault
from topolabel.model.nodes import Availability, Node, Scheduling
from topolabel.model.quarantine import BLAME_LIFE, QuarantinePlan
from topolabel.model.readings import Aspect
from topolabel.model.snapshot import Snapshot
from topolabel.operations import links
from topolabel.operations.ledger import Ledger
from topolabel.operations.quarantine.names import with_scheduler_names
from topolabel.operations.quarantine.target import QuarantineTarget
from topolabel.operations.report import advice, changes, failures
from topolabel.operations.report.burn_ins import StoredBurnIns
from topolabel.operations.report.scheduler import SchedulerAnswer, SchedulerQuestion, consult
from topolabel.operations.sources import Sources, history_of
from topolabel.store.database import Database
from topolabel.store.journal import Journal
from topolabel.store.read_only import ReadOnlyDatabase
from topolabel.store.verdicts import VerdictStore
from topolabel.topology import capacity
from topolabel.topology.capacity import RackCapacity
from topolabel.views import table
from topolabel.views.report.content import Advice, Chore, DatedChange, Failures, Gap, Report, Section

Found = TypeVar("Found")
_FIRST_FORMAT_WITH_VERDICTS = 2


@dataclass(frozen=True, slots=True)
class ReportRequest:
    sources: Sources
    snapshot: Snapshot | None  # of those sources, if any could be read
    scheduler: SchedulerQuestion
    seconds: float  # how far back to look
    db: str | None = None
    failed_sources: Sequence[str] = ()  # each in a sentence
    rules: QuarantineRules = field(default_factory=QuarantineRules)


def report(request: ReportRequest) -> Report:
    gatherer = _ReportGatherer(request, now())
    try:
        return gatherer.report()
    finally:
        if gatherer.database:
            gatherer.database.close()


class _ReportGatherer:
    def __init__(self, request: ReportRequest, until: datetime) -> None:
        self.request = request
        self.until = until
        self.since = until - timedelta(seconds=request.seconds)
        self.lately = until.timestamp() - BLAME_LIFE
        self.snapshot = request.snapshot or Snapshot(taken_at=until, nodes=())
        self.history = history_of(request.sources)
        self.gaps: list[Gap] = []
        self.database: ReadOnlyDatabase | None = None
        self.database_error: str | None = None
        try:
            self.database = ReadOnlyDatabase(request.db) if request.db else None
        except TopolabelError as error:
            self.database_error = str(error)

    def report(self) -> Report:
        for message in self.request.failed_sources:
            self._note(Section.TO_DO, f"A source failed: {message}", message)
        if not self.request.snapshot:
            cause = "no source could be read" if self.request.failed_sources else "give --from or --provider"
            self._note(Section.TO_DO, f"Broken trays and cables are not known: {cause}.")
            self._note(Section.FITS, f"Not known: {cause}.")
        elif Aspect.NVLINK not in self.snapshot.covers:
            self._note(Section.TO_DO, "Broken trays are not known: no source reads the GPUs.")
        failed = self._failures()
        blames, burn_ins = self._blames_and_burn_ins() or (None, None)
        scheduler, plan, to_do = self._trays(blames, burn_ins)
        to_do += [*burn_ins.advice(), *burn_ins.doubts(self.lately)] if burn_ins else []
        until = self.until.timestamp()
        coverage = burn_ins.coverage(self.request.snapshot, scheduler.state, until) if burn_ins else None
        to_do += [*advice.about_shared_parts(failed.parts if failed else ()), *advice.about_cables(self._bad_cables())]
        return Report(
            since=self.since.timestamp(),
            until=until,
            summary=table.summary(self.snapshot) if self.request.snapshot else None,
            scheduler=scheduler.name,
            to_do=sorted(to_do, key=lambda each: list(Chore).index(each.kind)),
            changes=self._changes(burn_ins),
            failures=failed,
            offenders=self._stored(Section.OFFENDERS, "Not known", lambda db: VerdictStore(db).offenders()),
            racks=self._fits(scheduler, plan) if self.request.snapshot else None,
            gaps=self.gaps,
            burn_in=coverage,
        )

    def _note(self, section: Section, message: str, failure: str | None = None) -> None:
        self.gaps.append(Gap(section=section, message=message, failure=failure))

    def _stored(self, section: Section, what: str, read: Callable[[Database], Found]) -> Found | None:
        """`what` begins the sentence that says why there is nothing."""
        error = self.database_error
        try:
            if self.database:
                return read(self.database)
        except TopolabelError as failure:
            error = str(failure)
        self._note(section, f"{what}: {error or 'give --db.'}", error)
        return None

    def _failures(self) -> Failures | None:
        if self.database and self.database.stored_format < _FIRST_FORMAT_WITH_VERDICTS:
            self._note(Section.FAILURES, f"Not known: no verdict has been kept whole in {self.database.path} yet.")
            return None
        since = self.since.timestamp()

        def read(database: Database) -> Failures:
            return failures.tally(VerdictStore(database).rows(since), VerdictStore(database).faults(since))

        return self._stored(Section.FAILURES, "Not known", read)

    def _blames_and_burn_ins(self) -> tuple[list[Fault], StoredBurnIns] | None:
        what = "What stored verdicts and burn-ins blame is not known"
        return self._stored(
            Section.TO_DO, what, lambda db: (VerdictStore(db).blames(self.lately), StoredBurnIns.of(db))
        )

    def _trays(
        self, blames: Sequence[Fault] | None, burn_ins: StoredBurnIns | None
    ) -> tuple[SchedulerAnswer, QuarantinePlan, list[Advice]]:
        request, named = self.request, {fault.node for fault in blames or () if fault.node}
        # A tray that failed long ago, and that no source names now, has left the cluster.
        named |= burn_ins.failed_since(self.lately if request.snapshot else None) if burn_ins else set()
        scheduler = consult(request.scheduler, self.snapshot, named)
        self.gaps += [scheduler.gap] if scheduler.gap else []
        target = QuarantineTarget(
            scheduler=scheduler.name,
            rules=request.rules,
            ledger=Ledger(database=None if blames is None else self.database),
            nodes_are_chosen=request.sources.merging.nodes is not None,
            node_selector=request.scheduler.node_selector if scheduler.name == "kubernetes" else None,
        )
        plan = target.decide(self.snapshot, scheduler.state)
        to_do = list(advice.about_trays(plan, scheduler, request.db))
        stored = Blames(faults=blames or (), burn_ins=burn_ins.records if burn_ins else {})
        to_do += advice.about_advised_drains(target, self.snapshot, scheduler, stored)
        # A verdict that cannot be read may stand against a tray, and a drain in an old listing may be another's now.
        if (request.db and blames is None) or (request.failed_sources and scheduler.gap and scheduler.gap.failure):
            to_do = [each for each in to_do if each.kind is not Chore.RELEASE]
        return scheduler, plan, to_do

    def _bad_cables(self) -> list[CableHealth]:
        if not self.snapshot.cables:
            return []
        merging = self.request.sources.merging
        expected = links.expected_cabling(None, self.history, self.snapshot, merging)
        return [each for each in links.check(self.snapshot, expected, merging.nodes) if each.health is not Health.OK]

    def _changes(self, burn_ins: StoredBurnIns | None) -> list[DatedChange] | None:
        found, chosen = None, self.request.sources.merging.nodes
        if self.history:
            # What stands in for a failed source is no news.
            present = None if self.request.failed_sources else self.request.snapshot
            found, gaps = changes.from_history(self.history, self.since, self.until, present, chosen)
            self.gaps += gaps
        else:
            self._note(Section.CHANGES, "Changes of the topology are not known: give --history.")
        what = "What the quarantine did is not known"
        entries = self._stored(Section.CHANGES, what, lambda db: Journal(db).entries(self.since.timestamp()))
        if found is None and entries is None:
            return None
        tested = burn_ins.changes(self.since.timestamp(), None if chosen is None else set(chosen)) if burn_ins else ()
        journaled = changes.from_journal(entries or ())
        return sorted([*(found or ()), *tested, *journaled], key=lambda change: change.time)[::-1]

    def _fits(self, scheduler: SchedulerAnswer, plan: QuarantinePlan) -> list[RackCapacity]:
        standings = scheduler.state.standings
        out = {name for name, each in standings.items() if each.our_reason is not None or each.their_reason}
        out |= {*scheduler.cordoned, *(step.node for step in (*plan.take, *plan.withheld))}
        nodes = [_drained_if_in(out, node) for node in with_scheduler_names(self.snapshot, scheduler.state)]
        racks = capacity.by_rack(replace(self.snapshot, nodes=tuple(nodes)))
        if any(rack.idle is None for rack in racks):
            hint = " For Slurm's word, add --provider slurm." if scheduler.name == "slurm" else ""
            self._note(Section.FITS, f"Which trays are busy is not known, so they count as free.{hint}")
        return racks


def _drained_if_in(names: Collection[str], node: Node) -> Node:
    if node.name not in names:
        return node
    return node._replace(scheduling=(node.scheduling or Scheduling())._replace(availability=Availability.DRAINED))
