"""`--provider infiniband-bm`: ibnetdiscover, and nvidia-smi on every node."""

from collections.abc import Sequence

from pydantic import Field

from topolabel.base.settings import CommaList, Duration
from topolabel.clients import process, remote
from topolabel.clients.process import CommandResult
from topolabel.model.readings import Reading
from topolabel.providers import every_node
from topolabel.providers.every_node import FanoutParams
from topolabel.providers.infiniband import scan
from topolabel.providers.link_health import ibqueryerrors
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True


class Params(FanoutParams):
    SAFE_IN_A_REQUEST = ("accelerator",)

    scan_host: str | None = Field(None, pattern=r"^\w[\w.-]*$")
    ports: CommaList = ()
    scan_timeout: Duration = 300
    link_health: bool = False  # also run ibqueryerrors


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    request = every_node.with_fallback_nodes(params, request)
    if reads_gpus := every_node.reads_gpus(params, request):
        every_node.check_names(request.nodes or ())
    else:
        params = params.model_copy(update={"fanout": "none"})
    listings = request.read_part("nodes", lambda: every_node.ask_slurm(params, request))

    def run(command: Sequence[str]) -> CommandResult:
        if params.scan_host:
            return remote.run_on(params.scan_host, command, params.scan_timeout)
        return process.run(command, params.scan_timeout)

    subnets = list(params.ports or [scan.DEFAULT_PORT])

    def scan_the_fabric() -> list[Reading]:
        done = scan.scan(run, params.ports)
        subnets[:] = done.ports
        return done.readings

    request.progress("Scanning the fabric", 0, 1)
    readings = [*request.read_part("scan", scan_the_fabric), *listings]
    if params.link_health:
        readings += request.read_part("counters", lambda: ibqueryerrors.read_live(run, subnets))
    request.progress("Scanning the fabric", 1, 1)
    if reads_gpus and (listings or request.nodes):
        listing = next(iter(listings), None)
        readings += request.read_part("gpus", lambda: [every_node.read_gpus(listing, params, request)])
    return readings
