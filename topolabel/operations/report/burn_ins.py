"""What the stored burn-ins add to the report. The trays that they failed come through the quarantine's plan."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.burn_in import NO_YARDSTICK, SHARED_FAULT, BurnInFault, NodeResult, Result
from topolabel.model.burn_in_record import USUAL_CYCLE, BurnInRecord, nodes_at_fault
from topolabel.model.snapshot import Snapshot
from topolabel.operations.quarantine.contract import SchedulerState
from topolabel.operations.quarantine.names import by_scheduler_name, scheduler_names, with_scheduler_names
from topolabel.store.burn_in_results import BurnInResults, StoredBurnInFault
from topolabel.store.database import Database
from topolabel.views.report.content import Advice, BurnInCoverage, Chore, DatedChange
from topolabel.views.report.words import moment


@dataclass(frozen=True, slots=True)
class StoredBurnIns:
    latest: Mapping[str, NodeResult]
    records: Mapping[str, BurnInRecord]
    faults: Sequence[StoredBurnInFault]
    open_faults: Sequence[BurnInFault]

    @classmethod
    def of(cls, database: Database) -> Self:
        store = BurnInResults(database)
        return cls(
            latest=store.latest(), records=store.records(), faults=store.faults(), open_faults=store.open_faults()
        )

    def failed_since(self, moment: float | None) -> set[str]:
        return {name for name, record in self.records.items() if record.failure_after(moment)}

    def advice(self) -> Iterator[Advice]:
        """No drain mends a switch or a link, so these come with the fault's own action."""
        for fault in {fault.part: fault for fault in self.open_faults if not fault.node}.values():
            text = f"The burn-in of {moment(fault.time)} found a fault of {fault.part}. {fault.action}"
            yield Advice(kind=Chore.SHARED_PART, text=f"{text} Evidence: {fault.evidence.rstrip('.')}.")

    def doubts(self, since: float) -> Iterator[Advice]:
        """Of nodes that were left inconclusive by a failure, or that cannot be tested again as they are."""
        unsettled = (each for each in self.latest.values() if each.result is Result.INCONCLUSIVE and each.time >= since)
        for reason, own in grouped(unsettled, lambda each: each.reason).items():
            if reason not in (SHARED_FAULT, NO_YARDSTICK):
                names = hostlist.ordered(each.node for each in own)
                text = f"Burn-in was inconclusive for {hostlist.brief(names, 50)} ({reason}). {own[0].detail or ''}"
                yield Advice(kind=Chore.CHECK, text=text.strip(), nodes=names)

    def changes(self, since: float, chosen: set[str] | None) -> Iterator[DatedChange]:
        faults = [each for each in self.faults if chosen is None or not chosen.isdisjoint(nodes_at_fault(each.fault))]
        for fault, _ in faults:
            if fault.time >= since:
                message = f"{fault.part} failed burn-in on {fault.plane}: {fault.evidence}"
                yield DatedChange(time=fault.time, code="burn-in-failed", nodes=nodes_at_fault(fault), message=message)
        for (part, time), own in grouped(faults, lambda each: (each.fault.part, each.answered)).items():
            if time is not None and time >= since:
                failed = own[-1].fault
                message = f"{part} passed burn-in, which answers its failure of {moment(failed.time)}"
                yield DatedChange(time=time, code="burn-in-passed", nodes=nodes_at_fault(failed), message=message)

    def coverage(self, snapshot: Snapshot | None, state: SchedulerState, now: float) -> BurnInCoverage | None:
        """Each of the cluster's GPU nodes counts once. With no snapshot, each node that was ever tested does."""
        if not (self.latest or self.faults):
            return None
        names, records = scheduler_names(self.latest, state), by_scheduler_name(self.records, state)
        latest = {names[each.node]: each for each in sorted(self.latest.values(), key=lambda each: each.time)}
        nodes = latest.keys() | records.keys()
        if snapshot:
            present = with_scheduler_names(snapshot, state)
            nodes = {node.name for node in present if node.name in nodes or not node.is_cpu_only}
        counts = Counter(_standing(latest.get(name), records.get(name), now) for name in nodes)
        return BurnInCoverage(**counts)


def _standing(latest: NodeResult | None, record: BurnInRecord | None, now: float) -> str:
    if (record and record.open_failures) or (latest and latest.result is Result.FAIL):
        return "failed"
    if not latest:
        return "never_tested"
    if latest.result is Result.INCONCLUSIVE:
        return "inconclusive"
    return "passed" if latest.time >= now - USUAL_CYCLE else "overdue"
