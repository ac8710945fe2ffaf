import click

from topolabel.cli import LazyGroup

OUTPUTS = {
    "slurm": "Slurm's topology.conf or topology.yaml.",
    "labels": "The labels each node would get.",
}


@click.group("generate", cls=LazyGroup, package=__name__, summaries=OUTPUTS)
def command() -> None:
    """Write a scheduler's config.

    \b
    Example:
      topolabel generate slurm --from cluster.json -o topology.conf
    """
