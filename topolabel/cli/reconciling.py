"""`reconcile` for a command that runs once and exits."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from topolabel.base.clock import now
from topolabel.base.errors import InputError, SourceError, TopolabelError
from topolabel.base.progress import Progress
from topolabel.cli import output
from topolabel.clients.cluster_view import ClusterView
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.notices import WEBHOOK_VARIABLE
from topolabel.model.snapshot import Snapshot
from topolabel.operations.reconcile import Observer, PassOptions, Reconciled, reconcile
from topolabel.operations.sources import Reader, Sources, history_of, reader_that_keeps_going
from topolabel.operations.targets.contract import Plan, Target, Written

if TYPE_CHECKING:
    from topolabel.operations.config import Config
    from topolabel.operations.ledger import Ledger
    from topolabel.store.history import History


class QuietTerminal(Observer):
    """For a command that tells of the findings itself."""

    def progress(self) -> AbstractContextManager[Progress]:
        return output.progress()

    def history_failed(self, error: TopolabelError) -> None:
        def fail() -> None:
            raise error

        # The command does the rest of its work, and then exits as after any write that failed.
        click.get_current_context().call_on_close(fail)


class Terminal(QuietTerminal):
    def __init__(self, path: str | None = None) -> None:
        """A target's text goes to `path`, or else to standard output."""
        self.path = path
        self.snapshot: Snapshot | None = None
        self.findings: Sequence[Finding] = ()

    def found(self, snapshot: Snapshot, findings: Sequence[Finding]) -> None:
        self.snapshot, self.findings = snapshot, findings
        output.report(findings, snapshot)

    def would_write(self, plan: Plan) -> None:
        self.wrote(preview := plan.preview())
        if preview.failure:
            raise SourceError(preview.failure)

    def wrote(self, written: Written) -> None:
        output.report(written.findings, None)
        if written.text is not None:
            output.result(written.text, self.path)
        if written.summary:
            output.say(written.summary)


def run(
    sources: Sources,
    target: Target,
    *,
    strict: bool,
    path: str | None = None,
) -> None:
    carry_through(sources, [target], Terminal(path), PassOptions(strict=strict))


def carry_through(sources: Sources, targets: Sequence[Target], terminal: Terminal, options: PassOptions) -> None:
    if shortfall := _reconcile(sources, targets, terminal, options).shortfall():
        raise shortfall


@contextmanager
def ledger_if_needed(
    config: "Config | None", sources: Sources, for_quarantine: bool = False
) -> "Iterator[Ledger | None]":
    """Most runs need none, and it is slow to import."""
    if not (for_quarantine or WEBHOOK_VARIABLE in os.environ or (config and config.webhook.model_fields_set)):
        yield None
        return
    from topolabel.operations.ledger import Ledger

    with Ledger.open(None, config, sources.history) as ledger:
        yield ledger


def read(sources: Sources, cluster: ClusterView | None = None) -> Reconciled:
    return _reconcile(sources, [], QuietTerminal(), PassOptions(cluster=cluster))


def read_what_can_be(sources: Sources, cluster: ClusterView) -> Reconciled:
    """A source that fails does not stop the others, and the history is left as it is."""
    return _reconcile(sources, [], QuietTerminal(), PassOptions(cluster=cluster, keep_going=True, dry_run=True))


def snapshot_of(sources: Sources, cluster: ClusterView | None = None) -> Snapshot:
    return read(sources, cluster).snapshot


def _reconcile(sources: Sources, targets: Sequence[Target], observer: Observer, options: PassOptions) -> Reconciled:
    if not sources and (history := history_of(sources)):
        sources = replace(sources, files=[_last_entry(history)] if history.entries() else [], history=None)
    reader = reader_that_keeps_going(sources) if options.keep_going else Reader(sources)
    # A large cluster is millions of objects and no cycles; searching them for garbage only takes time.
    gc.disable()
    try:
        return reconcile(reader, targets, observer, options)
    finally:
        gc.freeze()
        gc.enable()


def _last_entry(history: "History") -> str:
    if not (latest := history.latest(now())):
        raise InputError("every entry is damaged or dated in the future", str(history.folder))
    message = "it is damaged or dated in the future, so it is passed over."
    later = [file for file in history.entries() if file > latest.file]
    output.report([warning(codes.HISTORY_ENTRY_SKIPPED, f"{file}: {message}") for file in later], None)
    return str(latest.file)
