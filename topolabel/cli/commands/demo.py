import contextlib
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

from topolabel.cli import output
from topolabel.demo import keeping
from topolabel.demo.story import Scene, Story, console_arguments
from topolabel.operations.config import Config

_SUGGESTED_FOLDER = "example"


@click.command("demo")
@click.option("--save", metavar="DIR", help="Keep the example's files in this directory, to try other commands on.")
def command(save: str | None) -> None:
    """Show what topolabel does, on an example cluster. It needs no set-up.

    \b
    Example:
      topolabel demo --save example
    """
    # Inside the folder, evidence is cited by the short names that the printed commands use.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        story = Story()
        scenes = list(story.until_the_morning())
        as_in_the_morning = story.files()
        scenes += story.repair()
        contents = story.files() | as_in_the_morning
    if save:
        keeping.keep(Path(save), contents)
    for number, scene in enumerate(scenes):
        output.result("\n" * bool(number) + _text(scene))
        output.report(scene.findings, scene.snapshot)
    output.result(_invitation(save))


def _invitation(save: str | None) -> str:
    # `make demo` runs it from a virtual environment that is not on the PATH.
    program = sys.argv[0] if Path(sys.argv[0]).name == "topolabel" and not shutil.which("topolabel") else "topolabel"
    commands = [] if save else [["demo", "--save", _SUGGESTED_FOLDER]]
    commands.append(console_arguments(Path(save or _SUGGESTED_FOLDER)))
    lines = [f"# To see this cluster in the web console, run this and open http://127.0.0.1:{Config().http.port}/"]
    return "\n".join(["", *lines, *(shlex.join([program, *words]) for words in commands), ""])


def _text(scene: Scene) -> str:
    lines = [f"# {line}" for line in scene.narration.splitlines()]
    lines += [f"$ topolabel {scene.command}"] if scene.command else []
    return "\n".join([*lines, scene.result])
