"""The stored burn-ins as the metrics show them."""

from contextlib import closing

from topolabel.base.errors import TopolabelError
from topolabel.base.logs import log
from topolabel.model.snapshot import Snapshot
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.database import Database
from topolabel.store.read_only import ReadOnlyDatabase
from topolabel.views.burn_in_metrics import BurnInStatus


def of(database: Database, snapshot: Snapshot | None) -> BurnInStatus | None:
    """None if it cannot be read. A node that has left the cluster is not overdue."""
    store = BurnInResults(database)
    try:
        status = BurnInStatus(results=store.latest(), last_passes=store.last_passes(), faults=store.open_faults())
    except TopolabelError as error:
        return _unread(error)
    if not (snapshot and snapshot.nodes and status.last_passes):
        return status
    present = {node.name for node in snapshot.spelled_as(status.last_passes).nodes}
    return status._replace(last_passes={name: each for name, each in status.last_passes.items() if name in present})


def of_file(path: str, snapshot: Snapshot | None) -> BurnInStatus | None:
    try:
        with closing(ReadOnlyDatabase(path)) as database:
            return of(database, snapshot)
    except TopolabelError as error:
        return _unread(error)


def _unread(error: TopolabelError) -> BurnInStatus | None:
    log.warning("there are no metrics of burn-ins: %s", error)
    return None
