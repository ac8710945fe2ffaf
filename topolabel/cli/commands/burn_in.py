import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from topolabel.base import hostlist
from topolabel.base.clock import stamp
from topolabel.base.errors import InputError, SourceError
from topolabel.base.progress import Progress
from topolabel.burn_in import thresholds
from topolabel.burn_in.grading import Graded
from topolabel.cli import output
from topolabel.cli.options.common import DurationType, pairs
from topolabel.cli.options.sources import source_options
from topolabel.cli.reconciling import snapshot_of
from topolabel.model.burn_in import Trial
from topolabel.model.findings import Finding
from topolabel.operations.burn_in.launchers import registry
from topolabel.operations.burn_in.memory import Memory, only_run_of
from topolabel.operations.burn_in.run import BurnIn, BurnInObserver, BurnInRequest
from topolabel.operations.config import Config
from topolabel.operations.ledger import Ledger
from topolabel.operations.sources import Sources
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.burn_in_runs import BurnInRun
from topolabel.store.database import Database
from topolabel.views import burn_in as view
from topolabel.views import burn_in_metrics, notices
from topolabel.writers import files


@click.command("burn-in")
@source_options
@click.option(
    "--launcher", type=click.Choice(["slurm", "kubernetes"]), help="Start each test with srun, or as a Kubernetes Job."
)
@click.option(
    "--run",
    metavar="COMMAND",
    help="Run this command for each test instead of a launcher. It gets no shell, and finds its nodes in "
    "$TOPOLABEL_NODES.",
)
@click.option(
    "--workload", metavar="FILE", help="A YAML file that says what a test runs. Default: the all-reduce of nccl-tests."
)
@click.option(
    "--threshold",
    metavar="KEY=VALUE",
    multiple=True,
    help="Judge tests by this fixed limit instead of comparing them with similar tests.",
)
@click.option(
    "--tolerance",
    metavar="PERCENT",
    type=click.FloatRange(1, 90),
    help="How much slower than similar tests a test may be and still pass. Default: 10.",
)
@click.option("--timeout", type=DurationType(), help="How long a test may take once it has started. Default: 10m.")
@click.option(
    "--queue-timeout",
    type=DurationType(),
    help="How long a test may wait in the queue. It is then dropped, and blames no node. Default: 30m.",
)
@click.option(
    "--parallel", metavar="N", type=click.IntRange(min=1), help="The most tests to run at once. Default: 512."
)
@click.option(
    "--whole-partitions",
    is_flag=True,
    default=None,
    help="Begin by testing each partition as a whole instead of in pairs.",
)
@click.option("--db", metavar="FILE", help="Store the results in this database, and resume a run that was killed.")
@click.option(
    "--older-than",
    type=DurationType(zero=True),
    help="Test only the nodes whose last pass is older than this, with the partners that they need.",
)
@click.option(
    "--retry-after",
    type=DurationType(zero=True),
    help="With --older-than, how long to leave a node alone after it did not pass. Default: 0.",
)
@click.option("--fresh", is_flag=True, help="Start a new run instead of resuming one that was killed.")
@click.option(
    "--new-baseline",
    is_flag=True,
    help="Forget the speeds of earlier runs. Use this after a change that was meant to alter them.",
)
@click.option(
    "--dismiss",
    metavar="HOSTLIST",
    help="Run no test, and forget the results and faults of these nodes, as when they are retired.",
)
@click.option("--textfile", metavar="FILE", help="Write the stored results to this file as metrics, for node_exporter.")
@click.option("--dry-run", is_flag=True, help="Print the tests of the first round, and run none.")
@click.option(
    "--json/--text",
    "as_json",
    default=None,
    help="Print the result as JSON or as text. Default: text on a terminal, and JSON otherwise.",
)
def command(
    sources: Sources,
    config: Config | None,
    run: str | None,
    threshold: tuple[str, ...],
    db: str | None,
    fresh: bool,
    new_baseline: bool,
    dismiss: str | None,
    textfile: str | None,
    dry_run: bool,
    as_json: bool | None,
    **overrides: Any,
) -> None:
    """Test the cluster in rounds, and name the slow or broken parts. It changes no node. Exit 1 if it finds any.

    \b
    Example:
      topolabel burn-in --provider infiniband-bm --launcher slurm --db topolabel.db
    """
    config = config or Config()
    settings = config.burn_in.model_copy(update={key: value for key, value in overrides.items() if value is not None})
    db = db or config.db
    if dismiss is not None:
        _dismiss(hostlist.expand(dismiss), db, dry_run)
        return
    if run is not None and overrides["launcher"]:
        raise InputError("give --launcher or --run, and not both")
    if run is None and not (settings.launcher or dry_run):
        raise InputError("give --launcher slurm, --launcher kubernetes or --run COMMAND")
    if settings.older_than is not None and not db:
        raise InputError("--older-than needs --db FILE, which knows when each node last passed")
    if textfile and not db:
        raise InputError("--textfile needs --db FILE")
    if textfile and not Path(textfile).parent.is_dir():
        raise InputError("its folder does not exist", textfile)
    words = () if run is None else _words(run)
    typed = thresholds.parse(settings.thresholds, "burnIn.thresholds")
    request = BurnInRequest(
        settings=settings,
        workload=settings.loaded_workload(),
        thresholds=thresholds.parse(pairs("--threshold", threshold), "--threshold") or typed,
        launcher=partial(registry.launcher, settings, words),
        command=words,
        chosen=sources.merging.nodes or (),
        is_fresh=fresh,
        is_new_baseline=new_baseline,
        snapshot=snapshot_of(sources),
    )
    output.report(request.snapshot.findings, request.snapshot)
    render = view.as_json if as_json or (as_json is None and not sys.stdout.isatty()) else view.as_text
    if dry_run:
        memory = _memory(Ledger.to_read(db if db and Path(db).exists() else None))
        output.result(render(BurnIn(request, memory, _BurnInTerminal()).first_round()))
        return
    with Ledger.open(db, config, sources.history) as ledger:
        found_something = _carry_out(request, ledger, render, textfile)
    click.get_current_context().exit(int(found_something))


def _dismiss(names: Sequence[str], db: str | None, dry_run: bool) -> None:
    if dry_run or not (db and Path(db).exists()):
        raise InputError("--dismiss needs the --db FILE of earlier runs, and has no dry run")
    parts = dict.fromkeys(fault.part for fault in BurnInResults(Database(db)).dismiss(names))
    output.say(f"Forgot the results of {hostlist.brief(names)}, and the faults of: {', '.join(parts) or 'nothing'}.")


def _memory(ledger: Ledger) -> Memory:
    if ledger.error:  # better now than after the tests
        raise SourceError(ledger.error)
    return Memory(ledger.database)


def _carry_out(
    request: BurnInRequest, ledger: Ledger, render: Callable[[view.BurnInAccount], str], textfile: str | None
) -> bool:
    memory, terminal = _memory(ledger), _BurnInTerminal()
    with ExitStack() as stack:
        if ledger.database:
            stack.enter_context(only_run_of(ledger.database))
        if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # a lost terminal must cancel the tests too
            signal.signal(signal.SIGHUP, lambda number, frame: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGHUP, signal.SIG_DFL)
        account, stopped_by = BurnIn(request, memory, terminal).run()
    ledger.tell(list(map(notices.of_burn_in_fault, account.conclusion.faults)))
    output.report([each for each in account.findings if each not in terminal.findings], None)
    output.result(render(account))
    if stopped_by:
        raise stopped_by
    if textfile and (results := memory.results):
        files.write(textfile, burn_in_metrics.text(results.latest(), results.last_passes(), results.open_faults()))
    if memory.error:
        raise memory.error
    return account.conclusion.found_something


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--run: {str(error).lower()}") from None
    if not words:
        raise InputError("--run names no command")
    return words


class _BurnInTerminal(BurnInObserver):
    findings: Sequence[Finding] = ()

    def progress(self) -> AbstractContextManager[Progress]:
        return output.progress()

    def began(self, findings: Sequence[Finding], resumed: BurnInRun | None) -> None:
        self.findings = findings
        output.report(findings, None)
        if resumed:
            output.say(f"Resuming the burn-in that began at {stamp(resumed.started)}. --fresh would start anew.")

    def round_begins(self, trials: Sequence[Trial]) -> None:
        output.say(view.round_begins(trials))

    def round_ended(self, graded: Sequence[Graded]) -> None:
        output.say(view.round_ended(graded))
