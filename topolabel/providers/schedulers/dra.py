"""`--provider dra`: the `nvidia.com/gpu.clique` label, held against what the DRA driver's daemons report."""

from collections.abc import Iterator

from pydantic import field_validator

from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.model import finding_codes as codes
from topolabel.model.findings import note, warning
from topolabel.model.label_keys import GPU_CLIQUE
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.request import ProviderRequest
from topolabel.providers.schedulers.cluster_params import AcceleratorParams, ClusterParams

FOLLOWS_CLUSTER = True
_GROUP = "/apis/resource.nvidia.com/v1beta1"


class Params(ClusterParams):
    SAFE_IN_A_REQUEST = ("accelerator", "nodeSelector")

    @field_validator("accelerator")
    @classmethod
    def _is_a_label(cls, accelerator: AcceleratorParams | None) -> AcceleratorParams | None:
        if accelerator and accelerator.source != "kubernetes-label":
            raise ValueError("dra takes only the source kubernetes-label")
        return accelerator


label_prefixes = Params.label_prefixes


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    """The daemons run only under a live workload, so they are a cross-check and never an inventory."""
    cliques = params.clique_sources()
    cluster = request.cluster.as_source(cliques)
    nodes = cluster.nodes()
    findings = []
    try:
        for name, clique, owner in _daemons(cluster.client) if cliques.label == GPU_CLIQUE else ():
            label = nodes[name].labels.get(GPU_CLIQUE) if name in nodes else clique
            if clique and (label or "").lower() != clique.lower():
                message = (
                    f"{name}: {owner} has it in {clique}, but its {GPU_CLIQUE} label is {label or 'missing'}. The "
                    "label was used, though it can be ten minutes old; run the agent to read the GPUs themselves."
                )
                findings.append(warning(codes.COMPUTE_DOMAIN_DIFFERS, message, [name]))
    except HttpError as error:
        if error.status != 403:
            raise
        findings.append(note(codes.COMPUTE_DOMAINS_UNREAD, f"The labels were not cross-checked: {error}"))
    covers, chosen = frozenset({Aspect.NVLINK}), params.chosen(cluster)
    return [Reading(source="ComputeDomains", trust=Trust.LABEL, covers=covers, findings=findings, chosen=chosen)]


def _daemons(client: Kubernetes) -> Iterator[tuple[str, str, str]]:
    """Node, clique, and the object that says so."""
    for kind in ("ComputeDomain", "ComputeDomainClique"):
        try:
            items = list(client.items(f"{_GROUP}/{kind.lower()}s"))
        except HttpError as error:
            if error.status != 404:  # the driver is not installed
                raise
            continue
        for item in items:
            for daemon in item.get("daemons") or (item.get("status") or {}).get("nodes") or ():
                name = daemon.get("nodeName") or daemon.get("name")
                yield name, daemon.get("cliqueID", ""), f"{kind} {item['metadata']['name']}"
