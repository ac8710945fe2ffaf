"""Gives the controllers' readings their nodes, and says what the controllers find wrong."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.base.terminal import printable
from topolabel.model import finding_codes as codes
from topolabel.model.controllers import HEALTHY, ControlledPartition
from topolabel.model.findings import Finding, note, warning
from topolabel.model.nodes import Gpu, Node, State, TrayPosition
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.topology.controllers.assembly import Assembly, WholeTray, assemble
from topolabel.topology.controllers.hosts import TrayHosts

_NO_NVLINK = "no nvlink"
_LONGEST_NAME = 100


def with_nodes(readings: Sequence[Reading], on_fabric: Collection[str]) -> Sequence[Reading]:
    views = {each.source: each.controller for each in readings if each.controller is not None}
    if not views:
        return readings
    tray_hosts = TrayHosts(readings, on_fabric)
    assembly = assemble(views, tray_hosts.by_guid)
    hosts = tray_hosts.of(assembly.trays)
    by_source = grouped(hosts, lambda tray: tray.source)

    def completed(reading: Reading) -> Reading:
        nodes = [_node(hosts[tray], tray, assembly) for tray in by_source.get(reading.source, ())]
        covers = frozenset({Aspect.NVLINK} if any(not node.unread for node in nodes) else ())
        return replace(reading, nodes=nodes, covers=covers)

    findings = [*_on_partitions(assembly, hosts), *_on_trays(hosts), *_on_the_hostless(assembly, hosts)]
    remarks = Reading(source="the NVLink controllers", trust=Trust.CONTROLLER, findings=findings)
    return [*(each if each.controller is None else completed(each) for each in readings), remarks]


def _node(host: str, tray: WholeTray, assembly: Assembly) -> Node:
    listed, numbers = tray.listed, sorted(filter(None, tray.partitions))
    slot = listed.slot.slot if listed.slot else None
    position = TrayPosition(chassis=listed.serial, slot=slot, tray_index=listed.tray_index) if listed.serial else None
    gpus = tuple(Gpu(module=gpu.module, fabric_guid=gpu.guid) for gpu in tray.gpus)
    node = Node(host, domain=listed.domain, tray=position, gpus=gpus)
    partition = f"{listed.domain}.{numbers[0]}" if numbers else None
    if len(numbers) == 1 and (known := assembly.partitions.get((listed.domain, numbers[0]))):
        node = node._replace(partition_name=known.name and printable(known.name)[:_LONGEST_NAME])
    if fault := _fault(tray):
        return node._replace(
            state=State.FAILED, reason=f"its NVLink controller says that {fault}", last_partition=partition
        )
    if not tray.partitions:  # so the domain is all that is known, as with a cloud's id for a rack
        return node._replace(cloud_domain=listed.domain)
    if len(tray.partitions) > 1:
        sides = [*map(str, numbers), *["none"] * (None in tray.partitions)]
        reason = f"its NVLink controller has its GPUs in the partitions {' and '.join(sides)}"
        return node._replace(state=State.SPLIT, reason=reason, last_partition=partition)
    return node._replace(state=State.OK, partition=partition)


def _fault(tray: WholeTray) -> str | None:
    if dead := sum(gpu.health == _NO_NVLINK for gpu in tray.gpus):
        return "none of its GPUs has NVLink" if dead == len(tray.gpus) else "one of its GPUs has no NVLink"
    # A degraded tray has GPUs without NVLink. Where the GPUs are listed, they tell that better.
    if tray.listed.health == "unhealthy" or (tray.listed.health == "degraded" and not tray.gpus):
        return f"it is {tray.listed.health}"
    return "it is in no partition" if tray.partitions == {None} else None


def _on_trays(hosts: Mapping[WholeTray, str]) -> Iterator[Finding]:
    def is_degraded(tray: WholeTray) -> bool:
        healths = [tray.listed.health, *(gpu.health for gpu in tray.gpus)]
        return any("degraded" in (health or "") for health in healths) and not _fault(tray)

    if names := [host for tray, host in hosts.items() if is_degraded(tray)]:
        message = (
            f"{brief(names)}: its NVLink controller says that a GPU has links down or less than its full bandwidth."
        )
        yield warning(codes.GPU_DEGRADED, f"{message} Check `nvidia-smi nvlink -s`.", names)


def _on_partitions(assembly: Assembly, hosts: Mapping[WholeTray, str]) -> Iterator[Finding]:
    members: dict[tuple[str, int | None], list[str]] = {}
    for tray, host in hosts.items():
        for number in tray.partitions:
            members.setdefault((tray.listed.domain, number), []).append(host)
    for key, partition in assembly.partitions.items():
        names, title = members.get(key, ()), f"{_in_words(partition)} of rack {key[0]}"
        if partition.health not in (None, HEALTHY) and (names or partition.members):  # an empty one harms no job
            message = f"{title} {_health_in_words(partition)}{f' ({brief(names)})' if names else ''}."
            yield warning(codes.PARTITION_DEGRADED, f"{message} {codes.PARTITION_DEGRADED.remedy}", names)
        if count := assembly.lost_members.get(key):
            message = f"{title} lists {count} GPUs that the controller does not have, as after a tray was swapped."
            yield warning(codes.PARTITION_LOST_MEMBERS, f"{message} {codes.PARTITION_LOST_MEMBERS.remedy}")
    for partition in (each for each in assembly.unplaced if each.health not in (None, HEALTHY)):
        message = f"{_in_words(partition)} {_health_in_words(partition)}, and NMX-M does not say in which rack."
        yield warning(codes.PARTITION_DEGRADED, message)


def _health_in_words(partition: ControlledPartition) -> str:
    health = printable(partition.health or "")[:_LONGEST_NAME]
    return f"has {health}" if health.endswith("bandwidth") else f"is {health}"


def _in_words(partition: ControlledPartition) -> str:
    name = f" ({printable(partition.name)[:_LONGEST_NAME]})" if partition.name else ""
    return f"NVLink partition {partition.number}{name}"


def _on_the_hostless(assembly: Assembly, hosts: Mapping[WholeTray, str]) -> Iterator[Finding]:
    if assembly.partitions and not assembly.trays:
        message = "The NVLink controller's partitions were joined to no host. Add its list of GPUs."
        yield warning(codes.TRAY_WITHOUT_HOST, f"{message} {codes.TRAY_WITHOUT_HOST.remedy}")
    hostless = (tray for tray in assembly.trays if tray not in hosts)
    joined = {tray.listed.domain for tray in hosts}
    for domain, trays in grouped(hostless, lambda tray: tray.listed.domain).items():
        if domain in joined:
            places = "; ".join(map(_place, trays))
            message = f"Rack {domain} has trays that no source names, so their hosts may be down: {places}."
            yield warning(codes.TRAY_WITHOUT_HOST, f"{message} With --history, such a tray keeps its name.")
        else:
            message = f"None of the {len(trays)} trays of rack {domain} was joined to a host."
            yield (note if hosts else warning)(codes.TRAY_WITHOUT_HOST, f"{message} {codes.TRAY_WITHOUT_HOST.remedy}")


def _place(tray: WholeTray) -> str:
    listed, numbers = tray.listed, sorted(filter(None, tray.partitions))
    where = f"slot {listed.slot.slot}" if listed.slot else printable(listed.name or "a tray")[:_LONGEST_NAME]
    chassis = f" of chassis {printable(listed.serial)[:_LONGEST_NAME]}" if listed.serial else ""
    state = _fault(tray) or (f"partition {', '.join(map(str, numbers))}" if numbers else None)
    return f"{where}{chassis}{f' ({state})' if state else ''}"
