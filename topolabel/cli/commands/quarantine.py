from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click

from topolabel.base import hostlist
from topolabel.base.clock import now
from topolabel.cli import output, reconciling
from topolabel.cli.options.common import DurationType, keep_going_option
from topolabel.cli.options.sources import source_options
from topolabel.clients.cluster_view import ClusterView
from topolabel.model.quarantine import SchedulerName
from topolabel.model.snapshot import Snapshot
from topolabel.operations.config import Config
from topolabel.operations.ledger import Ledger
from topolabel.operations.quarantine import QuarantineTarget, rules_of
from topolabel.operations.reconcile import PassOptions, carry_out
from topolabel.operations.sources import Sources
from topolabel.views import quarantine as view


@click.command("quarantine")
@source_options
@click.option(
    "--scheduler",
    type=click.Choice(["slurm", "kubernetes"]),
    required=True,
    help="The scheduler whose nodes to take and return.",
)
@click.option("--apply", is_flag=True, help="Carry the plan out. Without this, nothing is changed.")
@click.option(
    "--db", metavar="FILE", help="Also act on the verdicts and burn-ins in this database, and record each action there."
)
@click.option(
    "--max-nodes",
    metavar="N",
    type=click.IntRange(min=0),
    help="The most nodes to hold at once. Default: 18, or 5% of the nodes if that is more.",
)
@click.option(
    "--settle", type=DurationType(zero=True), help="How long a node must read ok before it returns. Default: 10m."
)
@click.option(
    "--release",
    metavar="NODE",
    multiple=True,
    help="Return these nodes, whatever they were taken for. This needs no source.",
)
@keep_going_option
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print the plan as a JSON object with the keys take, release, withheld, held and budget.",
)
def command(
    sources: Sources,
    config: Config | None,
    scheduler: SchedulerName,
    apply: bool,
    db: str | None,
    max_nodes: int | None,
    settle: float | None,
    release: tuple[str, ...],
    keep_going: bool,
    as_json: bool,
) -> None:
    """Say which nodes to take out of service and which to return, and with --apply do it.

    \b
    Example:
      topolabel quarantine --provider infiniband-bm --scheduler slurm --db topolabel.db
    """
    config = config or Config()
    rules = rules_of(config.quarantine)
    rules = replace(
        rules,
        max_nodes=rules.max_nodes if max_nodes is None else max_nodes,
        settle=rules.settle if settle is None else settle,
        release=frozenset(hostlist.expand(",".join(release))),
    )
    db = db or config.db
    if db and not apply and not Path(db).exists():
        output.say(f"{db} does not exist yet, so no verdict is known.")
        db = None
    with Ledger.open(db, config, sources.history) if apply else Ledger.to_read(db) as ledger:
        target = QuarantineTarget(
            scheduler=scheduler,
            rules=rules,
            ledger=ledger,
            render=view.as_json if as_json else view.as_text,
            nodes_are_chosen=sources.merging.nodes is not None,
            node_selector=config.engine_params.node_selector if scheduler == "kubernetes" else None,
        )
        options = PassOptions(dry_run=not apply, keep_going=keep_going, tell=ledger.tell)
        if release and not (sources or sources.history):
            _release_alone(replace(target, nodes_are_chosen=True), options)
        else:
            reconciling.carry_through(sources, [target], reconciling.Terminal(), options)


def _release_alone(target: QuarantineTarget, options: PassOptions) -> None:
    """With no source nothing is known of any node, so no other is taken or returned."""
    unknown = Snapshot(taken_at=now(), nodes=(), has_old_gpu_readings=True)
    with ExitStack() as held:
        plan = target.plan(unknown, ClusterView(), held)
        output.report(plan.findings, None)
        carry_out(plan, reconciling.Terminal(), options)
