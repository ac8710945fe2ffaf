from dataclasses import replace
from typing import TYPE_CHECKING

import click

from topolabel.cli import reconciling
from topolabel.cli.options.common import keep_going_option, strict_option
from topolabel.cli.options.labels import policy_of, policy_options, rate_option
from topolabel.cli.options.sources import source_options
from topolabel.clients.cluster_view import ClusterView
from topolabel.operations.reconcile import PassOptions, carry_out
from topolabel.operations.sources import Sources

if TYPE_CHECKING:
    from topolabel.operations.config import Config


@click.command("label")
@source_options
@click.option("--dry-run", is_flag=True, help="List each node's changes, and write nothing.")
@click.option(
    "--remove",
    is_flag=True,
    help="Remove all of topolabel's labels and annotations from the nodes. This needs no source.",
)
@click.option(
    "--force", is_flag=True, help="Override the guard that stops many nodes from losing their partition at once."
)
@keep_going_option
@policy_options
@rate_option
@strict_option
def command(
    sources: Sources,
    config: "Config | None",
    dry_run: bool,
    remove: bool,
    force: bool,
    keep_going: bool,
    hold: float | None,
    gpu_clique: str | None,
    label_profile: str | None,
    rate: float,
    strict: bool,
) -> None:
    """Bring Kubernetes node labels up to date, once.

    \b
    Example:
      topolabel label --provider dra --dry-run
    """
    from topolabel.operations.targets.labels import LabelsTarget  # kubernetes is slow to import

    target = LabelsTarget(policy=policy_of(config, hold, gpu_clique, label_profile), rate=rate)
    if remove:
        from topolabel.operations.targets.condition import ConditionTarget

        cluster, only = ClusterView(), sources.merging.nodes
        for plan in (target.plan_removal(cluster, only), ConditionTarget(rate).plan_removal(cluster, only)):
            carry_out(plan, reconciling.Terminal(), PassOptions(dry_run=dry_run))
    else:
        options = PassOptions(strict=strict, force=force, dry_run=dry_run, keep_going=keep_going)
        with reconciling.ledger_if_needed(config, sources) as ledger:
            options = replace(options, tell=ledger.tell) if ledger else options
            reconciling.carry_through(sources, [target], reconciling.Terminal(), options)
