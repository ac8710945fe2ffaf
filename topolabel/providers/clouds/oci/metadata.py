"""`--provider oci-imds`: each node asks its own metadata service, over ssh or srun. It needs no credentials.

{"customerHPCIslandId": "a", "customerNetworkBlock": "b", "customerLocalBlock": "c", "customerGpuMemoryFabric": "f"}
"""

import json
from dataclasses import replace

from pydantic import Field

from topolabel.base.errors import InputError, SourceError
from topolabel.base.hostlist import brief
from topolabel.clients.process import CommandResult
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading
from topolabel.providers import every_node
from topolabel.providers.clouds import listing
from topolabel.providers.clouds.oci import replies
from topolabel.providers.clouds.records import CloudRecord, value_at
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.every_node import ReachParams
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_ROUTE = "/opc/v2/host/rdmaTopologyData"
_CURL = ("curl", "--silent", "--noproxy", "*", "--retry", "2", "--header", "Authorization: Bearer Oracle")
_AS_THE_API_HAS_THEM = {
    "customerHPCIslandId": "hpcIslandId",
    "customerNetworkBlock": "networkBlockId",
    "customerLocalBlock": "localBlockId",
    "customerGpuMemoryFabric": "gpuMemoryFabricId",
}


class Params(PathParams, ReachParams):
    url: str = Field(default="http://169.254.169.254", pattern=r"^https?://[\w.:\[\]-]+$")


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    if params.fanout == "none":
        raise InputError("oci-imds: with fanout=none no node is asked; use clush or srun")
    request = every_node.with_fallback_nodes(params, request)
    every_node.check_names(request.nodes or ())
    listings = request.read_part("nodes", lambda: every_node.ask_slurm(params, request))
    if not (listings or request.nodes):
        return []
    return [*listings, *request.read_part("places", lambda: [_ask(next(iter(listings), None), params, request)])]


def _ask(from_slurm: Reading | None, params: Params, request: ProviderRequest) -> Reading:
    records: dict[str, CloudRecord] = {}

    def take(node: Node, host: str, result: CommandResult) -> None:
        if record := _record(node.name, result):
            records[node.name] = record

    nodes = every_node.run((*_CURL, params.url + _ROUTE), "Reading OCI's metadata", from_slurm, params, request, take)
    tool = "srun" if params.fanout == "srun" else "ssh"
    if not records:
        hint = ". Where ssh is closed, use --param fanout=srun" if tool == "ssh" else ""
        raise SourceError(
            f"OCI: no node gave its rdmaTopologyData; check that {tool} reaches them, and that they have curl{hint}"
        )
    found = listing.reading(replies.OCI, list(records.values()), params, "OCI's metadata")
    findings = list(found.findings)
    if silent := [node.name for node in nodes if node.name not in records and not node.is_cpu_only]:
        message = f"{brief(silent)}: {tool} failed, or the metadata service has no rdmaTopologyData there."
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
