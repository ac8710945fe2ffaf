"""The quarantine as one target of a pass: plan, journal, act, tell."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from topolabel.base.clock import now
from topolabel.base.errors import TopolabelError
from topolabel.base.hostlist import brief
from topolabel.base.progress import no_progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators import quarantine
from topolabel.generators.quarantine import Blames, QuarantineRules
from topolabel.model import finding_codes as codes
from topolabel.model.faults import Fault
from topolabel.model.findings import warning
from topolabel.model.quarantine import BLAME_LIFE, JournalEntry, QuarantinePlan, SchedulerName, Step
from topolabel.model.snapshot import Snapshot
from topolabel.operations.config import QuarantineSettings
from topolabel.operations.ledger import Ledger
from topolabel.operations.quarantine.contract import Scheduler, SchedulerState
from topolabel.operations.quarantine.names import by_scheduler_name, scheduler_names, with_scheduler_names
from topolabel.operations.quarantine.slurm import SlurmScheduler
from topolabel.operations.targets.contract import Plan, Written
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.journal import Journal
from topolabel.store.verdicts import VerdictStore
from topolabel.views import notices
from topolabel.writers import files

_NOT_APPLIED = "Nothing was changed. Give --apply to carry this out."
_FAILURES_BEFORE_GIVING_UP = 3  # in a row, since each can take a timeout


def rules_of(settings: QuarantineSettings) -> QuarantineRules:
    return QuarantineRules(max_nodes=settings.max_nodes, settle=settings.settle)


def scheduler_of(
    name: SchedulerName, cluster: ClusterView, node_selector: Mapping[str, str] | None = None
) -> Scheduler:
    if name == "slurm":
        return SlurmScheduler()
    from topolabel.operations.quarantine.kubernetes import KubernetesScheduler  # kubernetes is slow to import

    return KubernetesScheduler(cluster, node_selector or {})


@dataclass(frozen=True, slots=True)
class QuarantineTarget:
    scheduler: SchedulerName
    rules: QuarantineRules
    ledger: Ledger
    render: Callable[[QuarantinePlan], str] | None = None
    nodes_are_chosen: bool = False  # so a verdict or a burn-in takes none but the snapshot's
    faults: Sequence[Fault] = ()  # just found, which count even if the database could not take them
    node_selector: Mapping[str, str] | None = None  # in Kubernetes, the only nodes to look at

    def decide(self, snapshot: Snapshot, state: SchedulerState) -> QuarantinePlan:
        """Changes nothing. Without the database, the nodes' states still count."""
        blames, error = self._blames()
        faults = [*blames.faults, *state.blames, *(fault for fault in self.faults if fault.blames_its_node)]
        names = scheduler_names((fault.node or "" for fault in faults), state)
        faults = [fault._replace(node=names[fault.node or ""]) for fault in faults]
        burn_ins = {**state.burn_ins, **by_scheduler_name(blames.burn_ins, state)}  # the database knows best
        nodes = [
            node
            for node in with_scheduler_names(snapshot, state)
            if not self.node_selector or node.name in state.standings
        ]
        if self.nodes_are_chosen:
            chosen = {node.name for node in nodes}
            faults = [fault for fault in faults if fault.node in chosen]
            burn_ins = {name: record for name, record in burn_ins.items() if name in chosen}
        rules = replace(self.rules, states_are_current=False) if snapshot.has_old_gpu_readings else self.rules
        blames = replace(blames, faults=faults, burn_ins=burn_ins)
        planned = quarantine.plan(nodes, state.standings, blames, rules, time.time())
        unread = (
            [warning(codes.DATABASE_FAILED, f"No verdict or burn-in is known, and nothing is journalled: {error}")]
            if error
            else []
        )
        return replace(planned, findings=[*planned.findings, *state.findings, *unread])

    def _blames(self) -> tuple[Blames, str | None]:
        if not (database := self.ledger.database):
            return Blames(), self.ledger.error
        try:
            journal = Journal(database)
            blames = Blames(
                faults=VerdictStore(database).blames(time.time() - BLAME_LIFE),
                dealt_with=journal.dealt_with(self.scheduler),
                burn_ins=BurnInResults(database).records(),
                burn_ins_dealt_with=journal.burn_ins_dealt_with(self.scheduler),
            )
            return blames, None
        except TopolabelError as error:
            return Blames(), str(error)

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        if self.ledger.database:  # the timer and the worker would each spend the same budget
            held.enter_context(files.locked(Path(self.ledger.database.path).resolve()))
        scheduler = scheduler_of(self.scheduler, cluster, self.node_selector)
        state = scheduler.state()
        planned = self.decide(snapshot, state)
        text = self.render(planned) if self.render else None
        names = [step.node for step in planned.withheld]
        withheld = (
            [f"the quarantine of {brief(names)}, since at most {planned.budget} are held at once"] if names else []
        )
        return Plan(
            findings=planned.findings,
            withheld=withheld,
            withheld_nodes=names,
            drained=planned.held_afterwards if self.scheduler == "slurm" else (),
            override="raise --max-nodes (quarantine.maxNodes)",
            preview=lambda: Written(
                text=text,
                summary=_NOT_APPLIED if planned.take or planned.release else None,
                failure=_database_failure(planned),
            ),
            write=lambda progress: replace(self.apply(planned, state, scheduler), text=text),
            revisit_at=datetime.fromtimestamp(planned.next_release, UTC) if planned.next_release else None,
        )

    def apply(self, planned: QuarantinePlan, state: SchedulerState, scheduler: Scheduler) -> Written:
        failures = list(filter(None, [_database_failure(planned)]))
        journal = _SafeJournal(self.ledger, self.scheduler, failures)
        if begun := journal.begun():  # by a run that was killed
            held = {name for name, standing in state.standings.items() if standing.our_reason is not None}
            journal.end([entry for entry in begun if (entry.node in held) == (entry.action == "take")])
        entries = {step.node: self._entry(step) for step in (*planned.release, *planned.take, *planned.left)}
        journal.begin(list(entries.values()))
        released = _carry_out(scheduler, planned.release, failures)
        room = planned.budget - len(planned.held) - (len(planned.release) - len(released))
        taken = _carry_out(scheduler, planned.take[: max(0, room)], failures)
        if entries:
            journal.end([entries[name] for name in (*released, *taken, *(step.node for step in planned.left))])
        _carry_out(scheduler, planned.remarks, failures)
        said = [f"{verb} {brief(names)}" for verb, names in (("took", taken), ("returned", released)) if names]
        return Written(
            summary=f"The quarantine {' and '.join(said) or 'took and returned no node'}",
            changed=bool(said),
            failure="; ".join(list(dict.fromkeys(failures))[:3]) or None,
        )

    def _entry(self, step: Step) -> JournalEntry:
        return JournalEntry(
            time=time.time(),
            scheduler=self.scheduler,
            action=step.action,
            node=step.node,
            reason=step.reason,
            evidence=step.evidence,
            fault_time=step.mark.fault_time if step.mark else None,
            burn_in_time=step.mark.burn_in_time if step.mark else None,
        )


class _SafeJournal:
    """A journal that cannot be written stops no drain. Its errors are added to `failures`."""

    def __init__(self, ledger: Ledger, scheduler: str, failures: list[str]) -> None:
        self.ledger = ledger
        self.scheduler = scheduler
        self.failures = failures
        self.journal = Journal(ledger.database) if ledger.database and not failures else None

    def begun(self) -> list[JournalEntry]:
        with self._noting_failure():
            return self.journal.begun(self.scheduler) if self.journal else []
        return []

    def begin(self, entries: Sequence[JournalEntry]) -> None:
        with self._noting_failure():
            if self.journal:
                self.journal.add(entries, are_done=False)

    def end(self, done: Sequence[JournalEntry]) -> None:
        self.ledger.tell(notices.of_journal([entry for entry in done if entry.action != "leave"]))
        with self._noting_failure():
            if self.journal:
                self.journal.end(self.scheduler, done)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except TopolabelError as error:
            self.failures.append(f"the journal was not kept: {error}")


def _database_failure(planned: QuarantinePlan) -> str | None:
    failed = any(finding.code == codes.DATABASE_FAILED.name for finding in planned.findings)
    return "the database could not be read, so its verdicts and burn-ins were not acted on" if failed else None


def _carry_out(scheduler: Scheduler, steps: Sequence[Step], failures: list[str]) -> list[str]:
    """The nodes for which it was done. One node's failure does not stop the rest."""
    done = []
    in_a_row = 0
    for step in steps:
        try:
            done += [step.node] if scheduler.carry_out(step) else []
            in_a_row = 0
        except TopolabelError as error:
            failures.append(str(error))
            if (in_a_row := in_a_row + 1) == _FAILURES_BEFORE_GIVING_UP:
                break
    return done


def after_verdicts(
    snapshot: Snapshot | None, ledger: Ledger, settings: QuarantineSettings, faults: Sequence[Fault]
) -> Written:
    """Drains in Slurm what verdicts and burn-ins blame. The snapshot may be old, so its states take and return none."""
    rules = replace(rules_of(settings), states_are_current=False, takes_for_states=False)
    target = QuarantineTarget(scheduler="slurm", rules=rules, ledger=ledger, faults=faults)
    with ExitStack() as held:
        plan = target.plan(snapshot or Snapshot(taken_at=now(), nodes=()), ClusterView(), held)
        ledger.tell(plan.withheld_notices())
        return replace(plan.write(no_progress), findings=[*plan.findings, *plan.withheld_findings()])
