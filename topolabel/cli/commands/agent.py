from pathlib import Path

import click

from topolabel.base.errors import InputError
from topolabel.cli.options.common import DurationType, daemon_options
from topolabel.cli.options.labels import policy_of, policy_options


@click.command("agent")
@click.option("--node", envvar="NODE_NAME", metavar="NAME", help="This node's name in Kubernetes. Default: $NODE_NAME.")
@click.option("--report-only", is_flag=True, help="Write no labels, and only publish the reading for the controller.")
@click.option("--once", is_flag=True, help="Read and label once, then exit.")
@click.option(
    "--interval",
    type=DurationType(),
    default="30s",
    show_default=True,
    help="The longest time between two readings of the GPUs.",
)
@click.option(
    "--timeout", type=DurationType(), default="20s", show_default=True, help="How long to wait for nvidia-smi."
)
@click.option(
    "--sysfs",
    metavar="DIR",
    default="/sys",
    show_default=True,
    help="Where sysfs is mounted. The adapters' GUIDs are read from it.",
)
@click.option(
    "--repair-clique",
    metavar="[UUID.]ID",
    multiple=True,
    help="The partition that trays are moved into for repair. A node in it is out-for-repair.",
)
@click.option(
    "--kernel-log",
    metavar="FILE",
    help="Forward the lines that the rules can use from this kernel log, such as /dev/kmsg.",
)
@click.option("--lldp", metavar="SOCKET", help="Publish this node's LLDP neighbours, which lldpd gives on this socket.")
@policy_options
@daemon_options("127.0.0.1:49022")
def command(
    node: str | None,
    report_only: bool,
    once: bool,
    interval: float,
    timeout: float,
    sysfs: str,
    repair_clique: tuple[str, ...],
    kernel_log: str | None,
    lldp: str | None,
    hold: float | None,
    gpu_clique: str | None,
    label_profile: str | None,
    listen: str,
    log_format: str,
) -> None:
    """Keep this node's labels up to date, from its own GPUs. This is what the DaemonSet runs.

    \b
    Example:
      topolabel agent --node a02-c01 --once
    """
    if not node:
        raise InputError("which node is this? Give --node, or set NODE_NAME")
    from topolabel.daemon import runtime

    runtime.start(log_format)
    from topolabel.base.logs import log
    from topolabel.daemon.agent import Agent
    from topolabel.topology.merge.claims import RepairClique

    policy = None if report_only else policy_of(None, hold, gpu_clique, label_profile)
    repair_cliques = list(map(RepairClique.parse, repair_clique))
    if any(each.name for each in repair_cliques):
        log.warning("an agent knows no partition by name, so only the controller can heed such a --repair-clique")
    neighbours = None
    if lldp:
        from topolabel.daemon.own_neighbours import OwnNeighbours

        neighbours = OwnNeighbours(lldp, timeout)
    agent = Agent(node, policy, timeout, Path(sysfs), repair_cliques, kernel_log, neighbours)
    if once:
        agent.once()
    else:
        agent.run(interval, listen)
