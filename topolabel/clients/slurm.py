"""Slurm's own commands."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.base.errors import InputError, SourceError, WriteError
from topolabel.clients import process
from topolabel.clients.process import CommandResult

_TIMEOUT = 60
_RECONFIGURE_TIMEOUT = 300
_OPTIONAL_TIMEOUT = 20
_NOT_FOUND = 127


class QueuedJob(NamedTuple):
    id: str
    name: str
    state: str
    nodes: str  # a host list
    reason: str


def version() -> tuple[int, int] | None:
    """From a line such as `slurm 25.05.3`."""
    match = re.search(r"(?P<year>[0-9]{2})\.(?P<month>[0-9]{2})", process.run(["scontrol", "--version"], 10).stdout)
    return (int(match["year"]), int(match["month"])) if match else None


def _output(*command: str) -> str:
    result = process.run(command, _TIMEOUT)
    if not result.ok:
        raise SourceError(f"`{' '.join(command)}` failed: {result.problem}")
    return result.stdout


def node_names() -> list[str]:
    if process.find("sinfo"):
        names = hostlist.expand(_output("sinfo", "--all", "-h", "-N", "-o", "%N"))
    elif process.find("scontrol"):
        names = re.findall(r"^NodeName=(\S+)", show_nodes(), re.MULTILINE)
    else:
        raise InputError("no node list: give --nodes, or run this where Slurm's sinfo is on the PATH")
    if not names:
        raise SourceError("Slurm lists no nodes; give --nodes")
    return hostlist.ordered(names)


def show_nodes() -> str:
    return _output("scontrol", "show", "nodes")


def show_all_nodes() -> str:
    """Those of hidden partitions too."""
    return _output("scontrol", "show", "nodes", "--all")


def show_node(name: str) -> str:
    return _output("scontrol", "--all", "show", "node", name)


def update_node(name: str, *settings: str) -> None:
    _change("update", f"NodeName={name}", *settings)


def change_reservation(verb: str, name: str, *settings: str) -> None:
    """The verb is create, update or delete."""
    _change(verb, f"ReservationName={name}", *settings)


def _change(verb: str, subject: str, *settings: str) -> None:
    result = process.run(["scontrol", verb, subject, *settings], _TIMEOUT)
    if not result.ok:
        raise WriteError(f"`scontrol {verb} {subject}` failed: {result.problem}")


def partition_nodes(name: str, run: Callable[[Sequence[str]], str] = lambda command: _output(*command)) -> list[str]:
    """`run` gives a command's output, for a scontrol that is somewhere else."""
    shown = run(["scontrol", "show", "partition", name])
    if not (listed := re.search(r"(?<!\S)Nodes=(\S*)", shown)):
        raise SourceError(f"`scontrol show partition {name}` lists no Nodes=: {shown.strip()[:100]!r}")
    return [] if listed[1] in ("", "(null)") else hostlist.expand(listed[1])


def has_scontrol() -> bool:
    """A site's wrapper exits as a shell does where the real command is missing."""
    return process.find("scontrol") is not None and process.run(["scontrol", "--version"], 10).status != _NOT_FOUND


def out_of_service(names: Iterable[str]) -> set[str]:
    """Of these nodes, those that Slurm gives no job: drained, down, or unknown to it."""
    records = re.findall(r"^NodeName=(\S+).*?\sState=(\S+)", show_nodes(), re.MULTILINE | re.DOTALL)
    unusable = {"DRAIN", "DRAINED", "DRAINING", "DOWN", "FAIL", "FUTURE"}
    return set(names) - {name for name, state in records if unusable.isdisjoint(re.split(r"[+*]", state))}


def self_placed() -> set[str]:
    """Nodes with a `Topology=` of their own, from slurm.conf, slurmd or `scontrol update`."""
    records = re.split(r"^NodeName=", show_nodes(), flags=re.MULTILINE)[1:]
    return {record.split()[0] for record in records if re.search(r"\sTopology=[^\s(]", record)}


def known_nodes() -> set[str]:
    return set(re.findall(r"^NodeName=(\S+)", show_all_nodes(), re.MULTILINE))


def is_down() -> bool:
    """From lines such as `Slurmctld(primary) at head1 is DOWN`. Any other command takes ten seconds to find out."""
    said = process.run(["scontrol", "ping"], _TIMEOUT).stdout
    return " is DOWN" in said and " is UP" not in said


def config_folder() -> str | None:
    """From a line such as `SLURM_CONF              = /etc/slurm/slurm.conf`."""
    match = re.search(r"^SLURM_CONF += (?P<folder>.+)/", show_config(), re.MULTILINE)
    return match["folder"] if match else None


def show_config() -> str:
    """Empty if Slurm does not say."""
    return process.run(["scontrol", "show", "config"], _TIMEOUT).stdout


def show_topology(name: str | None = None) -> str:
    if name:
        return _output("scontrol", "show", "topology", name)
    return _output("scontrol", "show", "topology")


def reconfigure() -> CommandResult:
    return process.run(["scontrol", "reconfigure"], _RECONFIGURE_TIMEOUT)


def _if_told(*command: str) -> str:
    """For a question that one can do without, since a site's wrapper may not know it."""
    result = process.run(command, _OPTIONAL_TIMEOUT)
    return result.stdout if result.ok else ""


def _listed(kind: str, title: str) -> dict[str, dict[str, str]]:
    """Each record's fields, by its name."""
    records = re.split(rf"^{title}=", _if_told("scontrol", "--all", "show", kind), flags=re.MULTILINE)[1:]
    return {
        words[0]: dict(word.split("=", 1) for word in reversed(words) if "=" in word)
        for words in map(str.split, records)
        if words
    }


def partitions() -> dict[str, dict[str, str]]:
    return _listed("partition", "PartitionName")


def reservations() -> dict[str, dict[str, str]]:
    return _listed("reservation", "ReservationName")


def blocks(topology: str | None) -> dict[str, str]:
    """Each block's host list. There are none in a topology of another kind."""
    shown = _if_told("scontrol", "show", "topology", *([topology] if topology else []))
    return dict(re.findall(r"^BlockName=(\S+).*?\sNodes=([^\s(]\S*)", shown, re.MULTILINE))


def has_pmix() -> bool:
    listed = process.run(["srun", "--mpi=list"], _OPTIONAL_TIMEOUT)  # older releases answer on standard error
    return bool(re.search(r"^(?:srun:)?\s*pmix\s*$", f"{listed.stdout}\n{listed.stderr}", re.MULTILINE))


def own_jobs(name_prefix: str) -> list[QueuedJob]:
    """This user's jobs that wait, run or are completing. None are listed if Slurm does not say."""
    listed = _if_told("squeue", "--all", "-h", "-u", str(os.getuid()), "-o", "%i|%j|%T|%N|%r")
    rows = [line.strip().split("|") for line in listed.splitlines()]
    jobs = [QueuedJob(**dict(zip(QueuedJob._fields, row, strict=True))) for row in rows if len(row) == 5]
    return [job for job in jobs if job.name.startswith(name_prefix)]


def cancel(jobs: Iterable[QueuedJob]) -> None:
    """It is no error that a job has ended meanwhile."""
    if ids := [job.id for job in jobs]:
        process.run(["scancel", *ids], _TIMEOUT)
