import click

from topolabel.cli.generate import slurm


@click.group("generate", commands=[slurm.command])
def command() -> None:
    """Write a scheduler's config.

    \b
    Example:
      topolabel generate slurm --from cluster.json -o topology.conf
    """
