"""`--provider lldp`, which Topograph calls `lldp-bm`: lldpctl and nvidia-smi on every node."""

from topolabel.base import hostlist
from topolabel.base.errors import InputError, SourceError
from topolabel.clients import remote
from topolabel.clients.process import CommandResult
from topolabel.model.neighbours import NeighbourTable
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading
from topolabel.providers import every_node
from topolabel.providers.every_node import FanoutParams
from topolabel.providers.lldp import lldpctl, tables
from topolabel.providers.lldp.params import InterfaceParams
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True


class Params(FanoutParams, InterfaceParams):
    SAFE_IN_A_REQUEST = ("accelerator", "interfaces")

    switches: str = ""  # a host list
    sudo: bool = False

    @property
    def command(self) -> list[str]:
        return [*(["sudo", "-n"] if self.sudo else []), *lldpctl.command()]


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    request = every_node.with_fallback_nodes(params, request)
    switches = hostlist.expand(params.switches) if params.switches else []
    every_node.check_names([*switches, *(request.nodes or ())])
    if params.fanout == "none" and not switches:
        raise InputError("lldp: with fanout=none no node is asked, so name the switches to ask in `switches`")
    reads_gpus = every_node.reads_gpus(params, request)
    listings = request.read_part("nodes", lambda: every_node.ask_slurm(params, request))
    listing = next(iter(listings), None)
    readings = [*listings, *request.read_part("lldp", lambda: [_read_tables(listing, switches, params, request)])]
    if reads_gpus and (listings or request.nodes):
        readings += request.read_part("gpus", lambda: [every_node.read_gpus(listing, params, request)])
    return readings


def _read_tables(listing: Reading | None, switches: list[str], params: Params, request: ProviderRequest) -> Reading:
    found: dict[str, NeighbourTable] = {}
    of_switches: list[NeighbourTable] = []

    def take(node: Node, host: str, result: CommandResult) -> None:
        found[node.name] = lldpctl.from_result(node.host_name or node.name, result)._replace(is_of_a_host=True)

    def take_a_switch(name: str, result: CommandResult) -> None:
        of_switches.append(lldpctl.from_result(name, result))

    if params.fanout != "none":
        every_node.run(params.command, "Reading LLDP neighbours", listing, params, request, take)
    if switches:
        remote.over_ssh(switches, params.command, params.timeout, params.concurrency, take_a_switch)
    # Without one of them the tiers could be wrong for all.
    if failed := next((table for table in of_switches if table.problem), None):
        raise SourceError(f"lldpctl on the switch {failed.owner}: {failed.problem}")
    every = [*map(params.narrowed, found.values()), *(table for table in of_switches if table.neighbours)]
    if not any(table.neighbours for table in every):
        causes = (f"{table.owner}: {table.problem}" for table in every if table.problem)
        raise SourceError(f"lldpctl shows no neighbour on any node. {next(causes, 'Check lldpd, and `interfaces`.')}")
    return tables.reading("lldpctl", every)
