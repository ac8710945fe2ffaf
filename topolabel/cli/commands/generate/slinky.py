import click

from topolabel.cli import reconciling
from topolabel.cli.options.common import strict_option
from topolabel.cli.options.sources import source_options
from topolabel.operations.config import Config, EngineParams
from topolabel.operations.sources import Sources
from topolabel.operations.targets.slinky import SlinkyTarget
from topolabel.operations.targets.text import TextTarget


@click.command("slinky")
@source_options
@click.option(
    "-o",
    "--output",
    "path",
    metavar="FILE",
    help="Write to this file instead of standard output. It is replaced atomically, and only if it differs.",
)
@strict_option
def command(sources: Sources, config: Config | None, path: str | None, strict: bool) -> None:
    """Print Slinky's ConfigMap key and node annotations.

    \b
    Example:
      topolabel generate slinky --provider dra --engine-param namespace=slurm | kubectl apply --server-side -f -
    """
    slinky = SlinkyTarget(config.engine_params if config else EngineParams())
    reconciling.run(sources, TextTarget(slinky.as_yaml), strict=strict, path=path)
