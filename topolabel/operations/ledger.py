"""Where a run keeps what it concluded, and whom it tells. Neither's failure costs the conclusion."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from topolabel.attribution import burn_in_leads, offenders
from topolabel.base.errors import TopolabelError
from topolabel.base.grouping import grouped
from topolabel.model.evidence import ConnectorReport
from topolabel.model.notices import Notice
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.operations.config import Config
from topolabel.operations.webhook import Webhook
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.database import Database
from topolabel.store.read_only import ReadOnlyDatabase
from topolabel.store.verdicts import VerdictStore
from topolabel.topology.racks import Racks
from topolabel.views import notices, verdict_data

_OUTBOX_IN_THE_HISTORY = ".notices.db"


@dataclass(frozen=True, slots=True)
class Ledger:
    database: Database | None = None
    error: str | None = None  # why the database that was asked for could not be opened
    webhook: Webhook | None = None

    @classmethod
    def open(cls, path: str | None, config: Config | None, history: str | None = None) -> Self:
        """With no database, the history's directory keeps the webhook from repeating itself."""
        config = config or Config()
        url = config.webhook.address()
        ledger = cls._with(Database, path or config.db)
        if not url:
            return ledger
        outbox = ledger.database
        if history and not outbox:
            with suppress(OSError, TopolabelError):
                Path(history).mkdir(parents=True, exist_ok=True)
                outbox = Database(str(Path(history, _OUTBOX_IN_THE_HISTORY)))
        return replace(ledger, webhook=Webhook(url, config.webhook.format, outbox))

    @classmethod
    def to_read(cls, path: str | None) -> Self:
        """It changes nothing and sends nothing."""
        return cls._with(ReadOnlyDatabase, path)

    @classmethod
    def _with(cls, kind: type[Database], path: str | None) -> Self:
        try:
            return cls(database=kind(path) if path else None)
        except TopolabelError as error:
            return cls(error=str(error))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self.webhook:
            self.webhook.close()

    def tell(self, news: Sequence[Notice]) -> None:
        if self.webhook and news:
            self.webhook.tell(news)

    def remember(
        self, verdicts: Sequence[Verdict], drivers: Sequence[Mapping[str, str]], snapshot: Snapshot | None
    ) -> list[Verdict]:
        """Stores them, and returns them in the light of other jobs and burn-ins. `drivers` has each one's by node."""
        verdicts, error, racks = list(verdicts), self.error, Racks.of(snapshot)
        try:
            if self.database:
                store = VerdictStore(self.database)
                verdicts = burn_in_leads.added(verdicts, BurnInResults(self.database).faults(), snapshot)
                verdicts = _recalled(store, verdicts, drivers)
                store.add([verdict_data.to_whole(verdict, racks) for verdict in verdicts])
        except TopolabelError as failure:
            error = str(failure)
        if self.webhook:
            faults = (fault for verdict in verdicts for fault in verdict_data.to_faults(verdict, racks))
            self.tell([notices.of_fault(fault) for fault in faults if fault.cause == "hardware"])
        if not error:
            return verdicts
        unstored = ConnectorReport(
            connector="database", source="history", status="error", reason=f"not stored: {error}"
        )
        return [replace(verdict, reports=[*verdict.reports, unstored]) for verdict in verdicts]


def _recalled(store: VerdictStore, verdicts: Sequence[Verdict], drivers: Sequence[Mapping[str, str]]) -> list[Verdict]:
    sightings = list(map(offenders.sightings, verdicts, drivers))
    known = store.sight({verdict.execution.key: own for verdict, own in zip(verdicts, sightings, strict=True)})
    by_node = grouped(known, lambda offender: offender.node)
    recalled = []
    for verdict, own in zip(verdicts, sightings, strict=True):
        nodes = dict.fromkeys([*(sighting.node for sighting in own), None])  # a driver has no node
        recalled.append(offenders.recalled(verdict, own, [each for node in nodes for each in by_node.get(node, ())]))
    return recalled
