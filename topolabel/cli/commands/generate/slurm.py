from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import click

from topolabel.base.errors import InputError
from topolabel.cli import output, reconciling
from topolabel.cli.options.common import keep_going_option, strict_option
from topolabel.cli.options.sources import source_options
from topolabel.clients import slurm as scontrol
from topolabel.generators.slurm import SlurmOptions
from topolabel.generators.slurm.options import BlockBy
from topolabel.operations.reconcile import PassOptions
from topolabel.operations.sources import Sources, history_of
from topolabel.operations.targets.contract import Target
from topolabel.operations.targets.slurm import SlurmFileTarget, as_text
from topolabel.topology.slurm.model import format_of, parse_plugin, parse_sizes, parse_version

if TYPE_CHECKING:
    from topolabel.operations.config import Config


@click.command("slurm")
@source_options
@click.option(
    "--plugin",
    type=click.Choice(["block", "tree", "topology/block", "topology/tree"]),
    metavar="block|tree",
    help="The topology plugin to write for. Default: block if any node is in a partition, else tree.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["conf", "yaml"]),
    help="Write topology.conf or topology.yaml. Default: as the name given to -o suggests, else conf.",
)
@click.option(
    "--block-sizes",
    metavar="18,36",
    help="Use these block sizes instead of the computed ones. Sizes that Slurm would reject are refused.",
)
@click.option(
    "--block-by",
    type=click.Choice(["partition", "leaf", "rack"]),
    help="What makes a block. Use leaf without multi-node NVLink, and rack for a domain of several racks. Default:"
    " partition.",
)
@click.option(
    "--catch-all", metavar="NAME", help="In a tree, put the nodes that are on no fabric under a leaf of this name."
)
@click.option(
    "--block-names",
    type=click.Choice(["partition", "rack"]),
    help="Name each block by its partition's id, or by its rack's name, as in A02.32766. Default: partition.",
)
@click.option(
    "--slurm-version",
    metavar="24.11",
    help="The Slurm release to write for. Default: that of scontrol, else 25.05 or later.",
)
@click.option(
    "-o",
    "--output",
    "path",
    metavar="FILE",
    help="Replace this file, atomically, if it differs. The old file becomes FILE.previous.",
)
@click.option(
    "--reconfigure", is_flag=True, help="Have Slurm load the file, and put the old file back if Slurm does not take it."
)
@click.option("--force", is_flag=True, help="Override the guards, and keep nothing from the old file.")
@click.option("--dry-run", is_flag=True, help="Show how the file and the job sizes would change, and write nothing.")
@keep_going_option
@click.option("--textfile", metavar="FILE", help="Write the run's metrics to this file, for node_exporter.")
@strict_option
def command(
    sources: Sources,
    config: "Config | None",
    plugin: str | None,
    form: Literal["conf", "yaml"] | None,
    block_sizes: str | None,
    block_by: BlockBy | None,
    catch_all: str | None,
    block_names: str | None,
    slurm_version: str | None,
    path: str | None,
    reconfigure: bool,
    force: bool,
    dry_run: bool,
    keep_going: bool,
    textfile: str | None,
    strict: bool,
) -> None:
    """Write Slurm's topology.conf or topology.yaml.

    \b
    Example:
      topolabel generate slurm --provider infiniband-bm -o /etc/slurm/topology.conf --reconfigure
    """
    options = SlurmOptions(format=format_of(path))
    if config:
        engine = config.engine_params
        path, reconfigure = path or engine.topology_config_path, reconfigure or engine.reconfigure
        options = engine.slurm_options(path or "")
    if reconfigure and not output.is_file(path):
        raise InputError("--reconfigure needs -o FILE, the file that slurmctld reads")
    if dry_run and not output.is_file(path):
        raise InputError("--dry-run needs -o FILE, the file to compare with")
    options = replace(
        options,
        plugin=parse_plugin(plugin) or options.plugin,
        format=form or options.format,
        block_sizes=options.block_sizes if block_sizes is None else parse_sizes(block_sizes),
        block_by=block_by or options.block_by,
        catch_all=options.catch_all if catch_all is None else catch_all,
        version=parse_version(slurm_version) if slurm_version else options.version or scontrol.version(),
        rack_names=block_names == "rack" if block_names else options.rack_names,
        nodes_are_chosen=sources.merging.nodes is not None,
    )
    options.check()
    target: Target = as_text(options)
    if path and output.is_file(path):
        target = SlurmFileTarget(
            options=options, path=path, reconfigure=reconfigure and not dry_run, keeps_old_places=not force
        )
    terminal = reconciling.Terminal()
    with ExitStack() as stack:
        if textfile and not dry_run:
            from topolabel.cli.textfile import reported  # prometheus_client is slow to import

            stack.enter_context(reported(textfile, terminal, history_of(sources), config.db if config else None))
        how = PassOptions(strict=strict, force=force, dry_run=dry_run, keep_going=keep_going)
        # The timer's run is the one that keeps going, into a file.
        quarantine = config.quarantine if config and keep_going and output.is_file(path) and not dry_run else None
        targets = [target]
        if ledger := stack.enter_context(
            reconciling.ledger_if_needed(config, sources, bool(quarantine and quarantine.enabled))
        ):
            how = replace(how, tell=ledger.tell)
        if ledger and quarantine and quarantine.enabled:
            from topolabel.operations.quarantine import QuarantineTarget, rules_of

            rules, are_chosen = rules_of(quarantine), options.nodes_are_chosen
            targets.insert(
                0, QuarantineTarget(scheduler="slurm", rules=rules, ledger=ledger, nodes_are_chosen=are_chosen)
            )
        reconciling.carry_through(sources, targets, terminal, how)
