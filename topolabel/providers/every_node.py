"""Runs a command on every node of a bare-metal cluster, whose names and addresses Slurm may give."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from pydantic import Field

from topolabel.base import hostlist
from topolabel.base.errors import InputError, SourceError
from topolabel.base.settings import CommaList, Duration, Settings
from topolabel.clients import process, remote, slurm
from topolabel.clients.process import CommandResult
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading, Trust
from topolabel.providers.gpu import gpu_state, nvidia_smi
from topolabel.providers.gpu.gpu_state import NodeReport
from topolabel.providers.request import ProviderRequest
from topolabel.providers.schedulers.cluster_params import AcceleratorParams
from topolabel.providers.schedulers.slurm import live as slurm_nodes
from topolabel.providers.schedulers.slurm import reaching

_SSH_FAILED = 255  # its own exit status, as opposed to the far command's
_Take = Callable[[Node, str, CommandResult], None]  # with the name by which the node was reached


class ReachParams(Settings):
    fanout: Literal["clush", "srun", "none"] = "clush"
    srun_args: str = ""
    concurrency: int = Field(64, ge=1, le=1024)
    timeout: Duration = 30
    partition: CommaList = ()


class FanoutParams(ReachParams):
    accelerator: AcceleratorParams | None = None


def reads_gpus(params: FanoutParams, request: ProviderRequest) -> bool:
    """Where the partitions come from a label instead, this makes the cluster a source."""
    if params.accelerator and params.accelerator.source == "kubernetes-label":
        request.cluster.as_source(params.accelerator.clique_sources())
    return params.fanout != "none" and not (params.accelerator and params.accelerator.source != "nvidia-smi")


def with_fallback_nodes(params: ReachParams, request: ProviderRequest) -> ProviderRequest:
    if request.nodes or not request.fallback_nodes or params.partition or params.fanout == "none":
        return request
    with suppress(InputError, SourceError):
        if not set(request.fallback_nodes).isdisjoint(slurm.node_names()):
            return request
    return replace(request, nodes=request.fallback_nodes)


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if not hostlist.is_host_name(name):
            raise InputError(f"{name!r} is not a host name")


def ask_slurm(params: ReachParams, request: ProviderRequest) -> list[Reading]:
    return list(filter(None, [_ask_slurm(params, request)]))


def _ask_slurm(params: ReachParams, request: ProviderRequest) -> Reading | None:
    if params.partition:
        return slurm_nodes.ask(params.partition)
    if params.fanout == "none":
        return None
    if not request.nodes:
        return _all_nodes()
    return None if any(file.from_scheduler for file in request.known) else _about(request.nodes)


def _all_nodes() -> Reading:
    """Where scontrol is of no use, sinfo can still give the names."""
    try:
        return slurm_nodes.ask()
    except SourceError as error:
        nodes = [Node(name) for name in slurm.node_names()]
        return Reading(source="sinfo", trust=Trust.LABEL, nodes=nodes, findings=_unread(error), from_scheduler=True)


def _about(names: Sequence[str]) -> Reading | None:
    """The nodes were given, so Slurm only adds their host names and states. They need not be Slurm's at all."""
    try:
        listing = slurm_nodes.ask()
    except SourceError as error:
        findings = _unread(error)
        return Reading(source="scontrol", trust=Trust.LABEL, findings=findings) if findings else None
    return None if set(names).isdisjoint(node.name for node in listing.nodes) else listing


def _unread(error: SourceError) -> list[Finding]:
    if not slurm.has_scontrol():
        return []
    return [warning(codes.SLURM_STATE_UNREAD, f"{error}. The nodes' host names and states in Slurm are not known.")]


def _known_nodes(listing: Reading | None, request: ProviderRequest) -> dict[str, Node]:
    """The nodes to read and all of Slurm's, with what it says of each: now, or in a file among the sources."""
    if listing:
        listed = list(listing.nodes)
    else:
        files = sorted(request.known, key=lambda reading: not reading.is_configuration)
        listed = [node for file in files if file.from_scheduler for node in file.nodes if node.scheduling]
    return {name: Node(name) for name in request.nodes or ()} | {node.name: node for node in listed}


def read_gpus(listing: Reading | None, params: ReachParams, request: ProviderRequest) -> Reading:
    reports: dict[str, NodeReport] = {}

    def take(node: Node, host: str, result: CommandResult) -> None:
        reports[node.name] = nvidia_smi.from_result(host, result)

    nodes = run(nvidia_smi.COMMAND, "Reading GPUs", listing, params, request, take)
    return nvidia_smi.reading("nvidia-smi", [_under_slurms_name(node, reports.get(node.name)) for node in nodes])


def run(
    command: Sequence[str],
    title: str,
    listing: Reading | None,
    params: ReachParams,
    request: ProviderRequest,
    take: _Take,
) -> list[Node]:
    """Gives the nodes that it was meant for, of which some may have no name to reach them by."""
    known = _known_nodes(listing, request)
    chosen = known if not listing or listing.chosen is None else listing.chosen
    nodes = [known[name] for name in dict.fromkeys(request.nodes or known) if name in chosen]
    if params.fanout == "srun":  # a job on a CPU node would only wait in its queue
        nodes = [node for node in nodes if not node.is_cpu_only]
    done = set()

    def take_and_count(node: Node, host: str, result: CommandResult) -> None:
        take(node, host, result)
        done.add(node.name)
        request.progress(title, len(done), len(nodes))

    request.progress(title, 0, len(nodes))
    if params.fanout == "srun":
        _over_srun(command, nodes, params, take_and_count)
    else:
        _over_ssh(command, nodes, reaching.ways_to(known.values()), params, take_and_count)
    return nodes


def _over_srun(command: Sequence[str], nodes: Sequence[Node], params: ReachParams, take: _Take) -> None:
    try:
        extra = shlex.split(params.srun_args)
    except ValueError as error:
        raise InputError(f"srunArgs: {error}") from None
    by_name = {node.name: node for node in nodes if hostlist.is_host_name(node.name)}

    def take_by_name(name: str, result: CommandResult) -> None:
        take(by_name[name], name, result)

    remote.over_srun(list(by_name), command, params.timeout, params.concurrency, take_by_name, extra)


def _over_ssh(
    command: Sequence[str], nodes: Sequence[Node], ways: Mapping[str, Sequence[str]], params: ReachParams, take: _Take
) -> None:
    """A node that ssh cannot reach by its name is tried again by its address."""
    if not process.find("ssh"):
        raise SourceError("ssh is not installed; install it, or use --param fanout=srun")
    hosts = {ways[node.name][0]: node for node in nodes if ways[node.name]}
    addresses: dict[str, Node] = {}

    def take_by_name(host: str, result: CommandResult) -> None:
        take(hosts[host], host, result)
        if result.status == _SSH_FAILED:
            addresses.update(dict.fromkeys(ways[hosts[host].name][1:], hosts[host]))

    def take_by_address(address: str, result: CommandResult) -> None:
        take(addresses[address], address, result)

    for targets, taker in ((hosts, take_by_name), (addresses, take_by_address)):
        if targets:
            remote.over_ssh(list(targets), command, params.timeout, params.concurrency, taker)


def _under_slurms_name(node: Node, report: NodeReport | None) -> NodeReport:
    """A node that comes with `scheduling` is known to the merge to be named by Slurm, not by its host."""
    report = report or gpu_state.unknown(node.name, "it has no host name of its own to reach it by")
    return report._replace(node=report.node._replace(name=node.name, scheduling=node.scheduling))
