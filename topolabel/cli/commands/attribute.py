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
@click.option("--sacct", metavar="FILE", help="Saved sacct output: every job and numeric step in it.")
@click.option("--job", metavar="ID", help="Ask sacct for this job, and read its own output.")
@click.option("--since", type=DurationType(), help="Every job that ended badly in that time, from sacct or --sacct.")
@click.option(
    "--workload", metavar="NAMESPACE/[KIND/]NAME", help="A Kueue Workload or any owner of pods, with their logs."
)
@click.option("--job-nodes", metavar="HOSTLIST", help="A job given by hand, with --start, --end and --state.")
@click.option("--start", metavar="TIME")
@click.option("--end", metavar="TIME")
@click.option("--state", metavar="STATE", help="A Slurm state, such as FAILED.")
@click.option("--logs", metavar="PATH", multiple=True, help="A file, a directory or HOST=FILE, of any kind of log.")
@click.option("--switch-logs", metavar="DOMAIN=FILE", multiple=True, help="A rack's NVLink switch logs.")
@click.option("--timezone", metavar="ZONE", help="For times that carry none. Default: this machine's.")
@click.option("--job-timezone", metavar="ZONE", help="For the job's own times, if sacct's zone is not the logs'.")
@click.option("--boot-time", metavar="HOST=TIME", multiple=True, help="Dates that host's raw dmesg.")
@collector_options
@click.option("--db", metavar="FILE", help="Remember the verdict there, and weigh it against earlier ones.")
@rules_option
@click.option("--json", "as_json", is_flag=True, help="Print a list of verdicts.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if a node should be drained.")
@click.option("--html", metavar="FILE", help="Also draw the origin and its victims on the rack map.")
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
    """Say why a job failed: the origin, and its victims. It recommends, and never drains.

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
        from topolabel.views import rack_map

        snapshot = (found[-1][1] if found else None) or Snapshot(taken_at=now(), nodes=())
        output.result(rack_map.page(snapshot, [verdict for verdict, _ in found]), html)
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
