"""The `topolabel` command. Each command imports what it needs when it runs, so that start-up stays short."""

import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from topolabel import __version__
from topolabel.base.errors import TopolabelError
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


class _Root(LazyGroup):
    """Turns what an operator can act on into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TopolabelError as error:
            from topolabel.cli import output

            output.error(str(error))
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            click.echo("\ninterrupted", err=True)
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # Python would otherwise complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(128 + signal.SIGPIPE)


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
    cli(prog_name="topolabel")
