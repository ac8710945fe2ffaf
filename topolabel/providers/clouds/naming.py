"""Finds out which node runs on which instance, so that a listing can be narrowed to this cluster."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from topolabel.base import document
from topolabel.base.hostlist import brief
from topolabel.base.settings import CommaList
from topolabel.clients import kubernetes, process, slurm
from topolabel.model import finding_codes as codes
from topolabel.model.findings import about, warning
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading, Trust
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.maps import name_map
from topolabel.providers.request import ProviderRequest
from topolabel.providers.schedulers.slurm import records, shown
from topolabel.topology.clouds import addresses, own_names

REGION = "topology.kubernetes.io/region"
_PROVIDER_IDS = "provider ids"
_OTHER_PREFIXES = {"oci": ("ocid1.instance.",), "nscale": ("openstack://",)}  # of provider ids, by scheme


class CloudParams(PathParams):
    SAFE_IN_A_REQUEST = (*PathParams.SAFE_IN_A_REQUEST, "region", "cluster")

    region: CommaList = ()
    cluster: Literal["auto", "kubernetes", "slurm", "none"] = "auto"
    name_map: str | None = None


@dataclass(frozen=True, slots=True)
class KnownNodes:
    readings: Sequence[Reading]
    nodes: Sequence[Node]
    # The cluster could not be asked, now or before, so its instances cannot be told from the account's others.
    is_lost: bool = False

    @property
    def in_kubernetes(self) -> bool:
        return any(reading.source == _PROVIDER_IDS for reading in self.readings)

    @property
    def need_addresses(self) -> bool:
        return any(node.address and not node.instance_id for node in self.nodes)

    def regions(self, request: ProviderRequest) -> set[str]:
        if not self.in_kubernetes:
            return set()
        kube_nodes = request.cluster.nodes()
        regions = (kube_nodes[node.name].labels.get(REGION) for node in self.nodes if node.name in kube_nodes)
        return set(filter(None, regions))

    def narrow(self, listing: Reading) -> Reading:
        """An account holds other clusters' instances too. Where none is known to be ours, all are kept."""
        by_address = addresses.join(self.nodes, [listing])
        ids = {node.instance_id or node.name for node in self.nodes}.union(by_address.instances.values())
        if listing.instance_names:
            names = {own_names.key(node.instance_id or node.host_name or node.name) for node in self.nodes}
            ids.update(instance for instance, name in listing.instance_names.items() if own_names.key(name) in names)
        ours = [node for node in listing.nodes if node.name in ids]
        if not (ours or by_address.undecided):
            return listing
        findings = [about(each, ids.intersection(each.nodes) or each.nodes) for each in listing.findings]
        return replace(listing, nodes=ours, findings=findings)


def find(
    params: CloudParams, request: ProviderRequest, scheme: str, ask_slurm: bool = True, needs_region: bool = True
) -> KnownNodes:
    """Uses the first of these that exists: a name map or a saved node list, Kubernetes, Slurm.

    `scheme` starts this cloud's Kubernetes provider ids, as in `aws://`.
    """
    readings = [name_map.read(document.load(params.name_map))] if params.name_map else []
    nodes = [node for reading in (*readings, *request.known) if reading.from_scheduler for node in reading.nodes]
    automatic = params.cluster == "auto" and not nodes
    asks_kubernetes = params.cluster == "kubernetes" or (automatic and kubernetes.is_configured())
    asks_slurm = params.cluster == "slurm" or bool(automatic and ask_slurm and process.find("scontrol"))
    if not (asks_kubernetes or asks_slurm):
        return KnownNodes(readings=readings, nodes=nodes)

    def ask() -> list[Reading]:
        if asks_kubernetes:
            kube_nodes = request.cluster.nodes().values()
            # A kubeconfig on a Slurm login node may point at an unrelated cluster.
            if not asks_slurm or any(_runs_on_cloud(node, scheme) for node in kube_nodes):
                return [_provider_ids(kube_nodes, scheme, bool(params.region) or not needs_region)]
        listing = document.Document(name="scontrol show nodes", text=slurm.show_nodes())
        return [records.reading(listing.name, shown.read(listing))]

    asked = request.read_part("nodes", ask)
    nodes += [node for reading in asked for node in reading.nodes]
    known = KnownNodes(readings=readings + asked, nodes=nodes, is_lost=not asked)
    if known.in_kubernetes:
        request.cluster.as_source()
    return known


def _runs_on_cloud(node: KubeNode, scheme: str) -> bool:
    return (node.provider_id or "").startswith(
        (f"{scheme}://", *_OTHER_PREFIXES.get(scheme, ()))
    ) and node.instance_id is not None


def _provider_ids(nodes: Collection[KubeNode], scheme: str, region_is_given: bool) -> Reading:
    ours = [node for node in nodes if _runs_on_cloud(node, scheme)]
    findings = []
    if foreign := [node.name for node in nodes if not _runs_on_cloud(node, scheme)]:
        message = f"{brief(foreign)}: no {scheme}:// providerID, so the cloud's topology cannot be joined to them."
        findings.append(warning(codes.NO_INSTANCE_ID, message, foreign))
    without_region = [node.name for node in ours if REGION not in node.labels]
    if without_region and not region_is_given:
        message = f"{brief(without_region)}: no {REGION} label. Give --param region=..."
        findings.append(warning(codes.NO_REGION, message, without_region))
    named = [Node(node.name, instance_id=node.instance_id) for node in ours]
    return Reading(source=_PROVIDER_IDS, trust=Trust.LABEL, nodes=named, findings=findings, from_scheduler=True)
