"""`--provider infiniband-k8s`: the agents' readings, and one fabric scan that a pod publishes in a ConfigMap."""

import time
from dataclasses import replace

from topolabel.base.settings import Duration
from topolabel.clients import kubernetes
from topolabel.model import finding_codes as codes
from topolabel.model.findings import note, warning
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.request import ProviderRequest
from topolabel.providers.schedulers.cluster_params import ClusterParams
from topolabel.store import fabric_scan

FOLLOWS_CLUSTER = True


class Params(ClusterParams):
    SAFE_IN_A_REQUEST = ("maxAge", "accelerator", "nodeSelector")

    namespace: str | None = None
    config_map: str = "topolabel-fabric"
    max_age: Duration = 3600

    def location(self, client: kubernetes.Kubernetes) -> str:
        namespace = self.namespace or client.own_namespace() or "topolabel"
        return kubernetes.path(kubernetes.namespaced(namespace, "configmaps"), self.config_map)


label_prefixes = Params.label_prefixes


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    cliques = params.clique_sources()
    client = request.cluster.as_source(cliques).client
    source = f"ConfigMap {params.config_map}"
    covers = frozenset({Aspect.NVLINK} if cliques.label else ())
    reading = Reading(source=source, trust=Trust.GPU, covers=covers, chosen=params.chosen(request.cluster))
    scan = fabric_scan.from_config_map(client.get(params.location(client)) or {}, source)
    if not scan:
        message = f"{source} holds no fabric scan, so switch labels are left alone. Turn on fabricScan in the chart."
        return [replace(reading, findings=[note(codes.NO_FABRIC_SCAN, message)])]
    findings = list(scan.findings)
    if time.time() - scan.scanned_at.timestamp() > params.max_age:
        message = f"The fabric was last scanned at {scan.scanned_at}. Check the scan's pod."
        findings.append(warning(codes.IB_STALE_SCAN, message))
    return [
        replace(
            reading, covers=covers | {Aspect.SWITCHES}, findings=findings, fabric=scan.switches, dated=scan.scanned_at
        )
    ]
