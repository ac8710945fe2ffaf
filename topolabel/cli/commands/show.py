import click

from topolabel.cli import output
from topolabel.cli.options.common import strict_option
from topolabel.cli.options.sources import source_options
from topolabel.cli.reconciling import snapshot_of
from topolabel.operations.sources import Sources
from topolabel.views import table


@click.command("show")
@source_options
@click.option("--json", "as_json", is_flag=True, help="Print the snapshot as JSON instead of the tables.")
@click.option(
    "--html", metavar="FILE", help="Write the racks to this file as one self-contained page, instead of printing them."
)
@strict_option
def command(sources: Sources, as_json: bool, html: str | None, strict: bool) -> None:
    """Show racks, partitions, what fits in them, and findings.

    \b
    Example:
      topolabel show --from ibnetdiscover.txt --from nvidia-smi.txt
    """
    snapshot = snapshot_of(sources)
    if strict:
        output.report(snapshot.findings, snapshot, strict)
    if html:
        from topolabel.views.console import saved

        output.result(saved.page(snapshot, is_whole=sources.merging.nodes is None), html)
    if as_json:
        from topolabel.store import snapshot as stored

        output.result(stored.dumps(snapshot))
    elif not html:
        output.result(table.cluster(snapshot))
    if not strict:
        output.report(snapshot.findings, snapshot)
