"""Topology from labels that a cloud, or another tool, has put on the nodes."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pydantic import Field

from topolabel.base.settings import CommaList
from topolabel.model import label_keys as keys
from topolabel.model.findings import Finding
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import Node, is_clique
from topolabel.model.placeholders import Placeholders
from topolabel.model.readings import Reading, Trust, evident_aspects
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.clouds.switch_labels import SwitchLabels, nearest_key_is_on
from topolabel.providers.gpu import gpu_state
from topolabel.providers.request import ProviderRequest
from topolabel.topology.clouds import paths, racks
from topolabel.topology.clouds.paths import CloudPaths

_TOPOGRAPHS_TIERS = 3
_SIGNS_OF_OUR_COPY = (keys.CLIQUE, keys.ACCELERATOR, "nvidia.com/gpu.deploy.", "nvidia.com/gpu.product")


class Scheme(PathParams):
    switch_keys: CommaList = ()  # nearest first; `hall+leaf` is one id that two labels make together
    # For keys that end in a tier number. Numbers from 0 start at the leaf; numbers from 1 start at the top.
    switch_prefix: str | None = None
    partition_key: str | None = None
    domain_key: CommaList = ()  # the first that the node has
    reservation_key: str | None = None
    # A key that holds any of those three, told apart by the value's shape.
    accelerator_key: str | None = None
    # The domain key counts only where one of these labels matches its pattern.
    domain_when: dict[str, re.Pattern[str]] = Field(default_factory=dict)
    local_keys: CommaList = ()  # whose ids are unique only under their parents
    unique_keys: CommaList = ()  # of racks and partitions, where one id is one group under any switch

    def label_prefixes(self) -> list[str]:
        """Every key, or start of a key, that it reads."""
        switches = [key for tier in self.switch_keys for key in tier.split("+")]
        others = (self.switch_prefix, self.partition_key, self.reservation_key, self.accelerator_key)
        return [*switches, *self.domain_key, *self.domain_when, *filter(None, others)]


EKS = Scheme.of(
    {
        "switchPrefix": "topology.k8s.aws/network-node-layer-",
        "domainKey": "topology.k8s.aws/ultraserver-id",
        "reservationKey": "topology.k8s.aws/capacity-block-id",
        "uniqueKeys": "topology.k8s.aws/ultraserver-id",
    },
    "aws",
)


class _RackIds(NamedTuple):
    partition: str | None
    domain: str | None
    reservation: str | None


def label_prefixes(schemes: Sequence[Scheme]) -> list[str]:
    """Every label key, or start of one, that `read` looks at."""
    prefixes = {prefix for scheme in schemes for prefix in scheme.label_prefixes()}
    if any(scheme.partition_key or scheme.accelerator_key for scheme in schemes):
        prefixes.update(_SIGNS_OF_OUR_COPY)
    return sorted(prefixes)


def saved_nodes(request: ProviderRequest) -> list[KubeNode]:
    return [node for file in request.known for node in file.kube_nodes]


def read(schemes: Sequence[Scheme], nodes: Collection[KubeNode], source: str) -> Reading:
    """The schemes are other keys for the same tiers. What concerns all nodes at once is set by the first."""
    placeholders = Placeholders(schemes[0].placeholders)
    switch_labels = SwitchLabels(placeholders)
    rack_ids = {}
    for kube_node in nodes:
        scheme = _scheme_for(kube_node, schemes)
        switch_labels.take(kube_node, scheme.switch_keys, scheme.switch_prefix)
        rack_ids[kube_node.name] = _rack_ids(scheme, kube_node, placeholders)
    resolved = _switches(switch_labels, schemes)
    domains, partitions, findings = _rack_names(rack_ids, resolved, schemes[0])
    found = []
    for name, ids in rack_ids.items():
        switches = resolved.switches.get(name, ())
        if switches or ids.reservation or name in domains or name in partitions:
            node = gpu_state.from_partition_id(name, partitions[name]) if name in partitions else Node(name)
            found.append(node._replace(switches=switches, cloud_domain=domains.get(name), reservation=ids.reservation))
    return Reading(
        source=source,
        trust=Trust.CLOUD_LABEL,
        covers=evident_aspects(found),
        nodes=found,
        findings=[*placeholders.findings(), *resolved.findings, *findings],
    )


def _scheme_for(node: KubeNode, schemes: Sequence[Scheme]) -> Scheme:
    """The first whose nearest switch key the node has, or else the first of those that fit it best."""
    if len(schemes) == 1:
        return schemes[0]
    for scheme in schemes:
        if nearest_key_is_on(node, scheme.switch_keys, scheme.switch_prefix):
            return scheme
    return max(schemes, key=lambda scheme: sum(key in node.labels for key in scheme.label_prefixes()))


def _switches(labels: SwitchLabels, schemes: Sequence[Scheme]) -> CloudPaths:
    ids, local_tiers = labels.paths([key for scheme in schemes for key in scheme.local_keys])
    trim = schemes[0].trim_tiers
    if not (trim and any(map(_reads_our_switch_keys, schemes))):
        return paths.resolve(ids, local_tiers, trim)
    # These labels may be what the last pass wrote, so they are cut at a fixed tier, or each pass would cut more.
    resolved = paths.resolve(ids, local_tiers)
    return resolved._replace(
        switches={node: own[: _TOPOGRAPHS_TIERS - trim] for node, own in resolved.switches.items()}
    )


def _reads_our_switch_keys(scheme: Scheme) -> bool:
    return any(keys.is_tier_key(key, topograph=True) for key in (*scheme.switch_keys, f"{scheme.switch_prefix}0"))


def _rack_ids(scheme: Scheme, node: KubeNode, placeholders: Placeholders) -> _RackIds:
    def first_id(*label_keys: str | None) -> str | None:
        for key in label_keys:
            if key and (found := placeholders.id_or_none(node.name, node.labels.get(key))):
                return found
        return None

    partition, reservation = first_id(scheme.partition_key), first_id(scheme.reservation_key)
    rules = scheme.domain_when.items()
    has_domain = not rules or any(rule.search(node.labels.get(key, "")) for key, rule in rules)
    domain = first_id(*scheme.domain_key) if has_domain else None
    accelerator = first_id(scheme.accelerator_key)
    if accelerator and is_clique(accelerator):
        partition = partition or accelerator
    elif accelerator and accelerator.startswith(("cr-", "cb-")):
        reservation = reservation or accelerator
    else:
        domain = domain or accelerator
    if partition and is_clique(partition) and _may_be_our_copy(node):
        partition = None
    return _RackIds(partition=partition, domain=domain, reservation=reservation)


def _may_be_our_copy(node: KubeNode) -> bool:
    """A clique that was copied from the GPU Operator's label must not outlive that label."""
    was_written = keys.CLIQUE in node.labels or keys.LAST_PARTITION in node.annotations
    return node.has_gpu_operator and (was_written or is_clique(node.labels.get(keys.ACCELERATOR, "")))


def _rack_names(
    rack_ids: Mapping[str, _RackIds], resolved: CloudPaths, scheme: Scheme
) -> tuple[dict[str, str], dict[str, str], list[Finding]]:
    """Each node's domain and partition, under names that no other domain or partition has."""
    findings: list[Finding] = []
    domains = {node: ids.domain for node, ids in rack_ids.items() if ids.domain}
    if not set(scheme.domain_key) <= set(scheme.unique_keys):
        are_local = not set(scheme.domain_key).isdisjoint(scheme.local_keys)
        # A rack that is also the leaf is told apart by the tiers above that, as the leaf is.
        is_a_switch = not set(scheme.domain_key).isdisjoint(scheme.switch_keys)
        parents = racks.parents_by_switch(domains, resolved.ids, are_local and not is_a_switch)
        domains, findings = racks.names(domains, parents, "rack", are_local)
    partitions = {node: ids.partition for node, ids in rack_ids.items() if ids.partition}
    doubtful = {node: own for node, own in partitions.items() if not is_clique(own)}
    if doubtful and scheme.partition_key not in scheme.unique_keys:
        are_local = scheme.partition_key in scheme.local_keys
        if domains:
            parents = {node: (domains[node],) for node in doubtful.keys() & domains.keys()}
        else:
            parents = racks.parents_by_switch(doubtful, resolved.ids, are_local)
        named = racks.names(doubtful, parents, "partition", are_local)
        partitions = {node: own for node, own in partitions.items() if node not in doubtful} | named.by_node
        findings += named.findings
    return domains, partitions, findings
