"""The `topolabel` command. Each command imports what it needs when it runs, so that start-up stays short."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from topolabel import __version__
from topolabel.base.errors import TopolabelError
from topolabel.cli import crashes
from topolabel.cli.lazy_group import LazyGroup

# Name -> the line that `--help` shows.
COMMANDS = {
    "demo": "Show what topolabel does, on an example cluster. It needs no set-up.",
    "discover": "Print or save a snapshot of the cluster.",
    "show": "Show racks, partitions and findings.",
    "generate": "Write a scheduler's configuration.",
    "label": "Bring Kubernetes node labels up to date, once.",
    "agent": "Keep this node's labels up to date (the DaemonSet).",
    "controller": "Keep every node's labels up to date.",
    "audit": "Compare the scheduler's topology with the hardware.",
    "diff": "Say what changed between two snapshots.",
    "links": "List the links that are down, slow, erring or miswired.",
    "explain": "Say why a node has its labels and its block.",
    "attribute": "Say why a job failed: the origin, and its victims.",
    "burn-in": "Test the cluster in rounds, and name the slow or broken parts.",
    "quarantine": "Take bad nodes out of service, and return repaired ones.",
    "worker": "Give every failed Slurm job a verdict.",
    "report": "Print what to do now, what changed and which jobs failed.",
    "rules": "List or test the attribution rules.",
    "verdicts": "List the stored verdicts.",
    "offenders": "List the parts that keep appearing in stored verdicts.",
    "serve": "Serve Topograph's and NVIDIA Attribution's HTTP APIs.",
    "scan-fabric": "Publish an InfiniBand scan for --provider infiniband-k8s.",
    "migrate": "Convert Topograph's Helm values to topolabel's.",
}


def _load(name: str) -> click.Command:
    command: click.Command = import_module(f"topolabel.cli.commands.{name.replace('-', '_')}").command
    return command


@contextmanager
def _as_an_exit_status() -> Iterator[None]:
    """Turns what an operator can act on into a message and an exit status. click would exit with 1 for most."""
    try:
        yield
    except TopolabelError as error:
        from topolabel.cli import output

        output.error(str(error))
        raise click.exceptions.Exit(error.exit_code) from None
    except KeyboardInterrupt:
        click.echo("\ninterrupted", err=True)
        raise click.exceptions.Exit(128 + signal.SIGINT) from None
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise click.exceptions.Exit(128 + signal.SIGPIPE) from None
    except EOFError as error:  # click takes it for the user's wish to stop
        raise RuntimeError("unexpected end of input") from error


class _Root(LazyGroup):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _as_an_exit_status():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _as_an_exit_status():
            return super().invoke(ctx)


@click.group(
    cls=_Root,
    names=COMMANDS,
    load=_load,
    summary=COMMANDS.__getitem__,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="topolabel")
def cli() -> None:
    """Find a GPU cluster's NVLink partitions and switches, and tell its scheduler.

    \b
    Example:
      topolabel generate slurm --from ibnetdiscover.txt --from nvidia-smi.txt
    """


def main() -> None:
    # So that a stopped run cleans up, and puts back a file that Slurm has not yet taken.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    threading.excepthook = lambda thread: crashes.report(thread.exc_value)
    try:
        cli(prog_name="topolabel")
    except SystemExit:
        raise
    except BaseException as error:  # a panic in a compiled library is no Exception
        crashes.report(error)
        sys.exit(TopolabelError.exit_code)  # Python's own 1 would mean that something was found
