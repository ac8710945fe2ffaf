"""`--provider oci-imds`: each node asks its own metadata service, over ssh. It needs no SDK and no credentials.

{"customerHPCIslandId": "a", "customerNetworkBlock": "b", "customerLocalBlock": "c", "customerGpuMemoryFabric": "f"}
"""

import json
from dataclasses import replace

from pydantic import Field

from topolabel.base.errors import SourceError
from topolabel.base.hostlist import brief
from topolabel.base.settings import CommaList, Duration
from topolabel.clients import remote
from topolabel.clients.process import CommandResult
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading
from topolabel.providers.clouds import listing
from topolabel.providers.clouds.oci import replies
from topolabel.providers.clouds.records import CloudRecord, value_at
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.request import ProviderRequest
from topolabel.providers.schedulers.slurm import live as slurm_nodes
from topolabel.providers.schedulers.slurm import reaching

READS_IN_PARTS = True
_ROUTE = "/opc/v2/host/rdmaTopologyData"
_CURL = ("curl", "--silent", "--noproxy", "*", "--retry", "2", "--header", "Authorization: Bearer Oracle")
_AS_THE_API_HAS_THEM = {
    "customerHPCIslandId": "hpcIslandId",
    "customerNetworkBlock": "networkBlockId",
    "customerLocalBlock": "localBlockId",
    "customerGpuMemoryFabric": "gpuMemoryFabricId",
}


class Params(PathParams):
    url: str = Field(default="http://169.254.169.254", pattern=r"^https?://[\w.:\[\]-]+$")
    partition: CommaList = ()
    concurrency: int = Field(default=64, ge=1, le=1024)
    timeout: Duration = 30


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    listings = [] if request.nodes else request.read_part("nodes", lambda: [slurm_nodes.ask(params.partition)])
    nodes = [Node(name) for name in request.nodes or ()]
    nodes += [node for own in listings for node in own.nodes if own.chosen is None or node.name in own.chosen]
    return [*listings, *(request.read_part("places", lambda: [_ask(nodes, params)]) if nodes else ())]


def _ask(nodes: list[Node], params: Params) -> Reading:
    names = {ways[0]: name for name, ways in reaching.ways_to(nodes).items() if ways}
    records: dict[str, CloudRecord] = {}

    def take(host: str, result: CommandResult) -> None:
        if record := _record(names[host], result):
            records[names[host]] = record

    remote.over_ssh(list(names), (*_CURL, params.url + _ROUTE), params.timeout, params.concurrency, take)
    if not records:
        raise SourceError(
            "OCI: no node gave its rdmaTopologyData; check that ssh reaches them, and that they have curl"
        )
    found = listing.reading(replies.OCI, list(records.values()), params, "OCI's metadata")
    findings = list(found.findings)
    if silent := [node.name for node in nodes if node.name not in records and not node.is_cpu_only]:
        message = f"{brief(silent)}: ssh failed, or the metadata service has no rdmaTopologyData there."
        findings.append(warning(codes.NOT_PLACED, message, silent))
    scheduling = {node.name: node.scheduling for node in nodes}  # which marks a name as Slurm's, not the host's
    placed = [node._replace(instance_id=None, scheduling=scheduling[node.name]) for node in found.nodes]
    return replace(found, nodes=placed, findings=findings)


def _record(node: str, result: CommandResult) -> CloudRecord | None:
    try:
        reply = json.loads(result.stdout[result.stdout.index("{") :])  # a login may print a greeting first
    except (ValueError, RecursionError):
        return None
    place = {key: value_at(reply, own) for own, key in _AS_THE_API_HAS_THEM.items()}
    return replies.record(place | {"instanceId": node}) if any(place.values()) else None
