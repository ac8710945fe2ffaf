from pathlib import Path

import click

from topolabel.base.errors import InputError
from topolabel.cli import output


@click.group("migrate")
def command() -> None:
    """Turn another tool's settings into topolabel's.

    \b
    Example:
      topolabel migrate topograph topograph-values.yaml
    """


@command.command("topograph")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "-o", "--output", "path", metavar="FILE", help="Save the values to this file, atomically, instead of printing them."
)
def topograph(files: tuple[str, ...], path: str | None) -> None:
    """Convert Topograph's Helm values to topolabel's, with a comment for each key that has no equivalent.

    FILE is a values file, the output of `helm get values`, a topograph-config.yaml, or - for standard input.
    Later files override earlier ones, as in Helm.

    \b
    Example:
      topolabel migrate topograph topograph-values.yaml -o values.yaml
    """
    from topolabel.migration import old_values, rendering
    from topolabel.migration.topograph import migrate

    if path and output.is_file(path) and Path(path).resolve() in [Path(file).resolve() for file in files]:
        raise InputError("-o would replace an input, which is the way back to Topograph", path)
    draft = migrate(old_values.load(files))
    output.result(rendering.text(draft), path)
    output.say(rendering.summary(draft))
