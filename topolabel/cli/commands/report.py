import json

import click

from topolabel.base.errors import InputError, SourceError, TopolabelError
from topolabel.cli import output, reconciling
from topolabel.cli.options.common import DurationType
from topolabel.cli.options.sources import source_options
from topolabel.clients.cluster_view import ClusterView
from topolabel.model import finding_codes as codes
from topolabel.model.quarantine import SchedulerName
from topolabel.model.snapshot import Snapshot
from topolabel.operations.config import Config
from topolabel.operations.quarantine import rules_of
from topolabel.operations.report import gather
from topolabel.operations.report.scheduler import SchedulerQuestion
from topolabel.operations.sources import Sources, history_of
from topolabel.views.report import data, screen


@click.command("report")
@source_options
@click.option(
    "--db",
    metavar="FILE",
    help="Read verdicts, burn-ins and the quarantine's actions from this database. Default: the config's db.",
)
@click.option(
    "--since",
    type=DurationType(),
    default="24h",
    show_default=True,
    help="How far back to list changes and failed jobs.",
)
@click.option(
    "--scheduler",
    type=click.Choice(["slurm", "kubernetes"]),
    help="Ask this scheduler for its nodes' states. Default: the states that the sources give.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
@click.option(
    "--html",
    metavar="FILE",
    help="Write the whole report to this file as one self-contained page, instead of printing it.",
)
def command(
    sources: Sources,
    config: Config | None,
    db: str | None,
    since: float,
    scheduler: SchedulerName | None,
    as_json: bool,
    html: str | None,
) -> None:
    """Print what to do now, what changed, which jobs failed and which job sizes fit. It changes nothing.

    \b
    Example:
      topolabel report --from cluster.json --provider slurm --db topolabel.db --history history
    """
    config = config or Config()
    db = db or config.db
    if not (sources or sources.history or db):
        raise InputError("nothing to report on: give --from FILE, --provider NAME, --history DIR or --db FILE")
    if as_json and html and not output.is_file(html):
        raise InputError("--json and --html cannot both go to standard output")
    cluster = ClusterView()
    snapshot, failed_sources = _what_can_be_read(sources, cluster)
    question = SchedulerQuestion(
        cluster=cluster, providers=sources.providers, given=scheduler, node_selector=config.engine_params.node_selector
    )
    report = gather.report(
        gather.ReportRequest(
            sources=sources,
            snapshot=snapshot,
            failed_sources=failed_sources,
            scheduler=question,
            seconds=since,
            db=db,
            rules=rules_of(config.quarantine),
        )
    )
    if as_json:
        output.result(json.dumps(data.to_data(report), indent=2) + "\n")
    if html:
        from topolabel.views.report import page  # jinja2 is slow to import

        output.result(page.html(report), html)
    elif not as_json:
        output.result(screen.text(report))
    if failures := list(dict.fromkeys(gap.failure for gap in report.gaps if gap.failure)):
        for failure in failures:
            output.error(failure)
        click.get_current_context().exit(SourceError.exit_code)


def _what_can_be_read(sources: Sources, cluster: ClusterView) -> tuple[Snapshot | None, list[str]]:
    history = history_of(sources)
    if not (sources or (history and history.entries())):
        return None, []
    try:
        read = reconciling.read_what_can_be(sources, cluster)
    except TopolabelError as error:
        if isinstance(error, InputError) and not error.file:  # bad usage, and no source's fault
            raise
        return None, [str(error)]
    failures = [finding.message for finding in read.findings if finding.code == codes.SOURCE_FAILED.name]
    return read.snapshot, failures
