"""A cloud's records as a reading. They go through the reader of labels, so that API and labels cannot differ."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.kube_node import KubeNode
from topolabel.model.nodes import Node
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.clouds import label_scheme
from topolabel.providers.clouds.records import (
    Cloud,
    CloudInstance,
    CloudRecord,
    InstanceName,
    RackHealth,
    SpareHost,
    UnreadableItem,
)
from topolabel.providers.clouds.switch_ids import PathParams


def reading(cloud: Cloud, records: Sequence[CloudRecord], params: PathParams, source: str) -> Reading:
    """A stopped instance is on no host, so it is no node, and its name is free for a running one."""
    # Of an instance that is listed twice, a running and untroubled entry is the current one.
    entries = sorted((each for each in records if isinstance(each, CloudInstance)), key=_currency)
    instances = {each.id: each for each in entries}
    running = [each for each in instances.values() if each.is_running]
    scheme = cloud.scheme().model_copy(update={key: getattr(params, key) for key in PathParams.model_fields})
    placed = label_scheme.read([scheme], [KubeNode(each.id, labels=each.labels) for each in running], source)
    by_id = {node.name: node for node in placed.nodes}
    nodes = [
        by_id.get(each.id, Node(each.id))._replace(instance_id=each.id, lacks_gpus=each.lacks_gpus) for each in running
    ]
    given = {each.id: each.name for each in records if isinstance(each, InstanceName)}
    names = {each.id: each.name or given.get(each.id) or "" for each in running}
    findings = [*placed.findings, *_about_gaps(cloud, nodes, records), *_about_health(cloud, running, records)]
    if given:
        findings += _about_uneven_lists(cloud, names, given.keys() - instances.keys())
    return Reading(
        source=source,
        trust=Trust.API,
        # A listing that places nothing must not take the switch labels from every node.
        covers=frozenset({Aspect.SWITCHES}) & placed.covers,
        nodes=nodes,
        findings=findings,
        instance_names={instance: name for instance, name in names.items() if hostlist.is_host_name(name)},
        instance_addresses={each.id: each.address for each in instances.values() if each.address},
        instance_networks={each.id: each.network for each in instances.values() if each.network},
        stopped_instances=[each.id for each in instances.values() if each.address and not each.is_running],
    )


def _currency(instance: CloudInstance) -> tuple[bool, bool, list[str]]:
    return instance.is_running, not instance.trouble, list(instance.labels.values())


def _about_gaps(cloud: Cloud, nodes: Sequence[Node], records: Sequence[CloudRecord]) -> Iterator[Finding]:
    if not any(node.switches for node in nodes):  # otherwise the merge names those that are on no switch
        yield warning(codes.NOT_PLACED, f"{cloud.title} tells of no switch for any instance.")
    if count := sum(isinstance(each, UnreadableItem) for each in records):
        yield warning(codes.ITEM_SKIPPED, f"{cloud.title}: items without an id were passed over ({count}).")


def _about_uneven_lists(cloud: Cloud, names: Mapping[str, str], only_named: Collection[str]) -> Iterator[Finding]:
    """Where the places and the names are two lists, only the one can show that the other is short."""
    if unnamed := [instance for instance, name in names.items() if not hostlist.is_host_name(name)]:
        message = f"{brief(unnamed)}: {cloud.title} lists no name for them. One that no node claims goes by its id."
        yield warning(codes.PARTIAL_LISTING, message, unnamed)
    if only_named:
        message = f"{cloud.title} lists names but no place for {brief(only_named)}, so they are left out."
        yield note(codes.PARTIAL_LISTING, message)


def _about_health(cloud: Cloud, running: Sequence[CloudInstance], records: Sequence[CloudRecord]) -> Iterator[Finding]:
    for trouble, own in grouped(running, lambda each: each.trouble).items():
        if trouble:
            ids = [each.id for each in own]
            yield warning(codes.CLOUD_HOST_UNHEALTHY, f"{brief(ids)}: {cloud.title} says the host is {trouble}.", ids)
    members = grouped(running, lambda each: each.rack)
    for rack in {each for each in records if isinstance(each, RackHealth) and each.trouble}:
        if ids := [each.id for each in members.get(rack.rack, ())]:
            yield warning(codes.CLOUD_RACK_DEGRADED, f"{brief(ids)}: {cloud.title} says {rack.trouble}.", ids)
        else:
            yield note(codes.CLOUD_RACK_DEGRADED, f"{cloud.title} says {rack.trouble}. No listed instance runs there.")
    spares = {each for each in records if isinstance(each, SpareHost) and each.trouble}
    for trouble, hosts in grouped(spares, lambda each: each.trouble).items():
        named = brief(each.id for each in hosts)
        yield note(codes.CLOUD_HOST_UNHEALTHY, f"{cloud.title} says hosts with no instance are {trouble}: {named}.")
