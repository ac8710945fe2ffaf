import click

from topolabel.cli import reconciling
from topolabel.cli.options.common import strict_option
from topolabel.cli.options.sources import source_options
from topolabel.operations.config import Config, EngineParams
from topolabel.operations.sources import Sources
from topolabel.operations.targets.objects import NfdTarget
from topolabel.operations.targets.text import TextTarget


@click.command("nfd")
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
    """Print Topograph's NodeFeature and NodeFeatureGroup objects.

    \b
    Example:
      topolabel generate nfd --provider dra | kubectl apply -f -
    """
    params = config.engine_params if config else EngineParams()
    nfd = NfdTarget(policy=params.label_policy(), namespace=params.namespace_of_nfd(), cleanup=params.cleanup)
    reconciling.run(sources, TextTarget(nfd.as_yaml), strict=strict, path=path)
