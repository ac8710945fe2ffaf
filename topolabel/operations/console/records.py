"""What the database holds against the cluster's parts."""

import time
from collections.abc import Mapping
from typing import get_args

from topolabel.model.quarantine import BLAME_LIFE, SchedulerName, Standing
from topolabel.operations.report import changes
from topolabel.operations.report.burn_ins import StoredBurnIns
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.burn_in_runs import BurnInRuns
from topolabel.store.database import Database
from topolabel.store.journal import Journal
from topolabel.store.verdicts import VerdictStore
from topolabel.views.console.layout import RackLayout
from topolabel.views.console.recorded import OpenRecords, trays_at_stake
from topolabel.views.report.content import DatedChange


def open_records(database: Database, layout: RackLayout, standings: Mapping[str, Standing]) -> OpenRecords:
    """A blame counts for as long as the quarantine would act on it."""
    journal, burn_ins = Journal(database), BurnInResults(database)
    faults = VerdictStore(database).faults(time.time() - BLAME_LIFE)
    of_hardware = {fault.part: fault for fault in faults if fault.cause == "hardware"}.values()
    at_stake = {name for fault in of_hardware for name in (fault.node, *trays_at_stake(fault, layout)) if name}
    taken = (entry for name in get_args(SchedulerName) for entry in journal.still_taken(name).values())
    return OpenRecords(
        faults=faults,
        cleared=cleared(database, at_stake, standings),
        taken=[entry for entry in taken if entry.scheduler != "kubernetes" or entry.node not in standings],
        burn_in_faults=burn_ins.open_faults(),
        runs=BurnInRuns(database).rows(),
    )


def cleared(database: Database, nodes: set[str], standings: Mapping[str, Standing]) -> dict[str, float]:
    """When each last left the quarantine, or began a burn-in that it passed."""
    released = [(entry.time, entry.node) for entry in Journal(database).entries() if entry.action == "release"]
    returned = (each for each in nodes & standings.keys() if not standings[each].our_reason)
    released += [(mark.fault_time, node) for node in returned if (mark := standings[node].mark) and mark.fault_time]
    passed = [(time, node) for node, time in BurnInResults(database).last_passes_of(nodes).items()]
    return {node: time for time, node in sorted([*released, *passed]) if node in nodes}


def recorded_changes(database: Database) -> list[DatedChange]:
    burn_ins = StoredBurnIns(latest={}, records={}, faults=BurnInResults(database).faults(), open_faults=())
    return [*changes.from_journal(Journal(database).entries()), *burn_ins.changes(0, None)]
