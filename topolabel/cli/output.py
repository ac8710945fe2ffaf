"""Results go to standard output; findings, progress and errors to standard error."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence

import click

from topolabel.base.errors import StrictError, WriteError
from topolabel.base.progress import Progress, no_progress
from topolabel.base.terminal import printable
from topolabel.model.findings import Finding
from topolabel.model.snapshot import Snapshot
from topolabel.topology.causes import by_cause
from topolabel.topology.racks import Racks
from topolabel.views import text as findings_text

_COLOURS = {"warning": "yellow", "info": "cyan"}


def _coloured(text: str, colour: str) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=colour, bold=True)


def error(message: str) -> None:
    click.echo(f"{_coloured('error:', 'red')} {printable(message)}", err=True)


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def report(findings: Sequence[Finding], snapshot: Snapshot | None, strict: bool = False) -> None:
    for trouble in by_cause(findings, Racks.of(snapshot)):
        click.echo(
            f"{_coloured(findings_text.tag(trouble), _COLOURS[trouble.severity])} {findings_text.body(trouble)}",
            err=True,
        )
    if strict and (warnings := sum(finding.severity == "warning" for finding in findings)):
        raise StrictError(warnings)


def is_file(path: str | None) -> bool:
    return path not in (None, "-", "/dev/stdout")


def result(text: str, path: str | None = None) -> None:
    if path and is_file(path):
        from topolabel.writers import files

        say(f"Wrote {path}" if files.write(path, text) else f"{path} is up to date")
        return
    try:
        click.echo(text.encode(errors="backslashreplace"), nl=False)
    except BrokenPipeError:
        raise
    except OSError as failure:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        raise WriteError(f"cannot write to standard output: {failure.strerror}") from None


@contextlib.contextmanager
def progress() -> Iterator[Progress]:
    """A bar for each task, on a terminal only."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.SpinnerColumn(), "{task.description}", bars.BarColumn(), bars.MofNCompleteColumn())
    with bars.Progress(*columns, bars.TimeElapsedColumn(), console=Console(stderr=True), transient=True) as display:
        tasks: dict[str, bars.TaskID] = {}

        def advance(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = display.add_task(task, total=total, markup=False)
            display.update(tasks[task], completed=done, total=total)

        yield advance
