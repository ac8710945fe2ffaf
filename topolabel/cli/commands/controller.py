from typing import TYPE_CHECKING

import click

from topolabel.base.errors import InputError
from topolabel.cli.options.common import DurationType, daemon_options
from topolabel.cli.options.labels import policy_of, policy_options, rate_option
from topolabel.cli.options.sources import source_options
from topolabel.generators.registry import ENGINES
from topolabel.operations.sources import Sources, reader_that_keeps_going

if TYPE_CHECKING:
    from topolabel.operations.config import Config


@click.command("controller")
@source_options
@click.option(
    "--engine",
    "engines",
    type=click.Choice(ENGINES),
    multiple=True,
    help="Keep this output up to date as well as the labels.",
)
@click.option(
    "--interval",
    type=DurationType(),
    default="1m",
    show_default=True,
    help="The time between two readings of the sources.",
)
@click.option(
    "--debounce", type=DurationType(zero=True), help="How long to gather changes before acting on them. Default: 1s."
)
@click.option(
    "--lease",
    metavar="[NAMESPACE/]NAME",
    default="topolabel-controller",
    show_default=True,
    help="The Lease with which the replicas elect their leader.",
)
@click.option(
    "--lease-duration",
    type=DurationType(),
    default="15s",
    show_default=True,
    help="How long the Lease lasts if the leader stops renewing it.",
)
@click.option(
    "--agents", "has_agents", is_flag=True, help="Expect an agent on every GPU node, and wait for a new node's reading."
)
@click.option("--no-condition", is_flag=True, help="Do not keep the node condition NVLinkHealthy.")
@click.option(
    "--force", is_flag=True, help="Override the guard that stops many nodes from losing their partition at once."
)
@policy_options
@rate_option
@daemon_options("127.0.0.1:49023")
def command(
    sources: Sources,
    config: "Config | None",
    engines: tuple[str, ...],
    interval: float,
    debounce: float | None,
    lease: str,
    lease_duration: float,
    has_agents: bool,
    no_condition: bool,
    force: bool,
    hold: float | None,
    gpu_clique: str | None,
    label_profile: str | None,
    rate: float,
    listen: str,
    log_format: str,
) -> None:
    """Keep every node's labels up to date. Replicas elect one leader.

    \b
    Example:
      topolabel controller --provider dra
    """
    if "-" in sources.files:
        raise InputError("the controller reads its sources again and again, so it cannot use standard input")
    from topolabel.daemon import runtime

    runtime.start(log_format)
    from topolabel.daemon.controller import Controller, Outputs, Timing
    from topolabel.operations.config import Config
    from topolabel.operations.ledger import Ledger
    from topolabel.operations.quarantine import QuarantineTarget, rules_of
    from topolabel.operations.targets.condition import ConditionTarget
    from topolabel.operations.targets.engines import kept_current

    config = config or Config()
    if debounce is None:
        debounce = 1 if config.request_aggregation_delay is None else config.request_aggregation_delay
    policy = policy_of(config, hold, gpu_clique, label_profile)
    others = kept_current(engines or config.engine, config.engine_params, policy, rate)
    ledger = Ledger.open(None, config, sources.history)
    runtime.on_exit.append(ledger.close)
    if config.quarantine.enabled:
        rules, selector = rules_of(config.quarantine), policy.node_selector
        others.insert(0, QuarantineTarget(scheduler="kubernetes", rules=rules, ledger=ledger, node_selector=selector))
    if not no_condition:
        others.append(ConditionTarget(rate, policy.node_selector))
    Controller(
        reader_that_keeps_going(sources, hears_agents=True),
        Outputs(policy=policy, others=others, force=force, ledger=ledger),
        Timing(interval=interval, debounce=debounce, rate=rate),
        has_agents,
    ).run(lease, lease_duration, listen)
