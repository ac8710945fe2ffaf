import click

from topolabel.cli import output
from topolabel.cli.options.common import strict_option
from topolabel.cli.options.sources import source_options
from topolabel.cli.reconciling import snapshot_of
from topolabel.operations.sources import Sources
from topolabel.store import snapshot as stored


@click.command("discover")
@source_options
@click.option(
    "-o", "--output", "path", metavar="FILE", help="Save the snapshot to this file, atomically, instead of printing it."
)
@strict_option
def command(sources: Sources, path: str | None, strict: bool) -> None:
    """Print or save a snapshot of the cluster, which --from reads back.

    \b
    Example:
      topolabel discover --provider infiniband-bm -o cluster.json
    """
    snapshot = snapshot_of(sources)
    output.report(snapshot.findings, snapshot, strict)
    output.result(stored.dumps(snapshot), path)
