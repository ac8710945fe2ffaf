import json
from dataclasses import replace

import click

from topolabel import rules
from topolabel.base import clock
from topolabel.base.clock import now
from topolabel.base.errors import InputError, SourceError
from topolabel.cli import output
from topolabel.cli.commands.rules import rules_option
from topolabel.cli.options import job as job_options
from topolabel.cli.options.common import DurationType, pairs
from topolabel.cli.options.evidence import collector_options
from topolabel.cli.options.sources import source_options
from topolabel.cli.reconciling import snapshot_of
from topolabel.model import finding_codes as codes
from topolabel.model.evidence import ConnectorReport
from topolabel.model.findings import warning
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.operations import attribute as operation
from topolabel.operations.config import Config
from topolabel.operations.ledger import Ledger
from topolabel.operations.live_evidence import LiveEvidence, Task
from topolabel.operations.sources import Sources, history_of
from topolabel.views import verdict as view
from topolabel.views.verdict_data import to_data


@click.command("attribute")
@source_options
@click.option(
    "--sacct",
    metavar="FILE",
    help="Judge every job and numeric step in this saved output of `sacct --parsable2` or `sacct --json`.",
)
@click.option(
    "--job",
    metavar="ID",
    help="Ask sacct for this job, and read the job's own output too. With --sacct, pick the job from that file.",
)
@click.option(
    "--since",
    type=DurationType(),
    help="Judge every job that ended badly in this time, such as 24h. The jobs come from sacct or --sacct.",
)
@click.option(
    "--workload",
    metavar="NAMESPACE/[KIND/]NAME",
    help="Judge this Kueue Workload, or any other owner of pods, and read its pods' logs.",
)
@click.option(
    "--job-nodes",
    metavar="HOSTLIST",
    help="Describe a job by hand, by its nodes. It also needs --start, --end and --state.",
)
@click.option("--start", metavar="TIME", help="When the job of --job-nodes started, such as 2026-01-05T06:00:00Z.")
@click.option("--end", metavar="TIME", help="When the job of --job-nodes ended.")
@click.option(
    "--state", metavar="STATE", help="How the job of --job-nodes ended, as a Slurm state such as FAILED or TIMEOUT."
)
@click.option(
    "--logs",
    metavar="PATH",
    multiple=True,
    help="Read logs of any kind from a file, a directory or an archive. HOST=FILE names a file's host.",
)
@click.option(
    "--switch-logs",
    metavar="DOMAIN=FILE",
    multiple=True,
    help="Read a rack's NVLink switch logs: those of NVOS, Fabric Manager and the subnet manager.",
)
@click.option("--timezone", metavar="ZONE", help="The time zone of times that name none. Default: this machine's.")
@click.option(
    "--job-timezone",
    metavar="ZONE",
    help="The time zone of sacct's times, --start and --end, if it is not that of the logs.",
)
@click.option(
    "--boot-time", metavar="HOST=TIME", multiple=True, help="When a host booted. This dates the lines of its raw dmesg."
)
@collector_options
@click.option(
    "--db",
    metavar="FILE",
    help="Store the verdict in this database, and weigh it against earlier verdicts and burn-ins.",
)
@rules_option
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as a JSON list.")
@click.option(
    "--exit-code", is_flag=True, help="Exit 1 if a node should be drained. Without this, every verdict exits 0."
)
@click.option("--html", metavar="FILE", help="Also write a page that shows the origin and its victims in their racks.")
def command(
    sources: Sources,
    config: Config,
    sacct: str | None,
    job: str | None,
    since: float | None,
    workload: str | None,
    job_nodes: str | None,
    start: str | None,
    end: str | None,
    state: str | None,
    logs: tuple[str, ...],
    switch_logs: tuple[str, ...],
    timezone: str | None,
    job_timezone: str | None,
    exit_code: bool,
    boot_time: tuple[str, ...],
    db: str | None,
    folders: tuple[str, ...],
    as_json: bool,
    html: str | None,
) -> None:
    """Say why a job failed: the origin, and its victims. It never drains a node.

    \b
    Example:
      topolabel attribute --from cluster.json --job 4242 --logs /var/log/remote
    """
    local, job_zone = clock.zone(timezone), clock.zone(job_timezone or timezone)
    if bool(sacct or job or since) + bool(workload) + (job_nodes is not None) != 1:
        raise InputError(
            "name the job in one way: --job, --sacct, --since, --workload, "
            "or --job-nodes with --start, --end and --state"
        )
    if not all("=" in item for item in switch_logs):
        raise InputError("--switch-logs takes DOMAIN=FILE, where DOMAIN is the rack's ClusterUUID")
    catalog = rules.load(folders)
    tasks: list[Task] = []
    if workload:
        executions, tasks = job_options.from_kueue(workload)
    elif job_nodes is not None:
        executions = [job_options.by_hand(job_nodes, start, end, state, job_zone)]
    else:
        executions = job_options.from_sacct(sacct, job, job_zone, since)
    if since and not executions:
        output.say(f"No job has ended badly since {clock.stamp(now().timestamp() - since)}.")
        _print([], as_json, html)
        return
    snapshot, reports = _topology(sources)
    evidence = operation.EvidenceRequest(
        logs=logs,
        switch_logs=[(item.partition("=")[0], item.partition("=")[2]) for item in switch_logs],
        timezone=local,
        boot_times={
            host: job_options.moment("--boot-time", text, local)
            for host, text in pairs("--boot-time", boot_time).items()
        },
        live=LiveEvidence(params=config.collector_params(), more=tasks),
        reads_job_output=job is not None or (since is not None and sacct is None),
        reports=reports,
    )
    with Ledger.open(db, config, sources.history) as ledger:
        with output.progress() as progress:
            found = operation.on_their_topologies(
                executions, history_of(sources), snapshot, evidence, catalog, progress, ledger
            )
        _print(found, as_json, html)
    unstored = (report for verdict, _ in found for report in verdict.reports if report.connector == "database")
    if report := next(unstored, None):
        output.report([warning(codes.DATABASE_FAILED, f"The verdict is {report.reason}.")], None)
    if exit_code and any(verdict.to_drain for verdict, _ in found):
        click.get_current_context().exit(1)


def _print(found: list[tuple[Verdict, Snapshot | None]], as_json: bool, html: str | None) -> None:
    if html:
        from topolabel.views.console import saved

        snapshot = (found[-1][1] if found else None) or Snapshot(taken_at=now(), nodes=())
        output.result(saved.page(snapshot, [verdict for verdict, _ in found]), html)
    if as_json:
        output.result(json.dumps([to_data(verdict) for verdict, _ in found], indent=2) + "\n")
    elif html != "-":
        output.result(view.reports(found))


def _topology(sources: Sources) -> tuple[Snapshot | None, list[ConnectorReport]]:
    """A live source that fails costs the rules that need topology, not the verdict."""
    try:
        return snapshot_of(replace(sources, history=None)) if sources else None, []
    except SourceError as error:
        return None, [ConnectorReport(connector="topology", source="topology", status="error", reason=str(error))]
