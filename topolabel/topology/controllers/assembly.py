"""A controller's separate lists of GPUs, trays and partitions, as whole trays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from topolabel.base.grouping import grouped
from topolabel.model.controllers import ControlledGpu, ControlledPartition, ControlledTray, ControllerView

PartitionKey = tuple[str, int]  # a domain, and the controller's number


@dataclass(slots=True, eq=False)
class WholeTray:
    source: str
    listed: ControlledTray
    gpus: list[ControlledGpu] = field(default_factory=list)

    @property
    def partitions(self) -> set[int | None]:
        """None stands for a GPU that is in none. It is empty if the controller has not said."""
        return {gpu.partition for gpu in self.gpus} or set(self.listed.partitions)


@dataclass(frozen=True, slots=True)
class Assembly:
    trays: Sequence[WholeTray]
    partitions: Mapping[PartitionKey, ControlledPartition]
    unplaced: Sequence[ControlledPartition]  # whose domain cannot be told
    lost_members: Mapping[PartitionKey, int]  # how many of its GUIDs are no GPU's


def assemble(views: Mapping[str, ControllerView], host_of_guid: Mapping[str, str]) -> Assembly:
    """`views` are by source. The hosts serve to group GPUs of which only the GUID is known."""
    gpus = {
        _identities(gpu)[0]: (source, gpu) for source, view in views.items() for gpu in view.gpus if _identities(gpu)
    }
    known = {identity: gpu for _, gpu in gpus.values() for identity in _identities(gpu)}
    placer = _PartitionPlacer([gpu for _, gpu in gpus.values()], known)
    partitions, unplaced, lost = {}, [], {}
    listed_in: dict[object, int] = {}
    for source, partition in ((source, each) for source, view in views.items() for each in view.partitions):
        if not (domain := placer.domain_of(partition, views[source].partitions)):
            unplaced.append(partition)
            continue
        partitions[domain, partition.number] = partition
        if domain not in placer.domains:  # there is no list of its GPUs, so the members stand in for one
            members = [each for each in partition.members if each.guid] or partition.members
            gpus |= {
                _identities(it)[0]: (source, it._replace(partition=partition.number))
                for it in members
                if _identities(it)
            }
        elif count := sum(bool(each.guid) and each.guid not in known for each in partition.members):
            lost[domain, partition.number] = count
        listed_in |= {identity: partition.number for each in partition.members for identity in _identities(each)}

    def with_its_partition(gpu: ControlledGpu) -> ControlledGpu:
        return (
            gpu
            if gpu.partition
            else gpu._replace(partition=next(filter(None, map(listed_in.get, _identities(gpu))), None))
        )

    placed = [(source, with_its_partition(gpu)) for source, gpu in gpus.values()]
    return Assembly(
        trays=list(_trays(views, placed, host_of_guid)), partitions=partitions, unplaced=unplaced, lost_members=lost
    )


def _identities(gpu: ControlledGpu) -> list[object]:
    """Each way in which another list can name it."""
    return list(filter(None, [gpu.key, gpu.guid, gpu.slot and gpu.domain and (gpu.domain, gpu.slot, gpu.module)]))


class _PartitionPlacer:
    def __init__(self, gpus: Sequence[ControlledGpu], known: Mapping[object, ControlledGpu]) -> None:
        self.known = known
        self.domains = {gpu.domain for gpu in gpus}
        self.with_number = grouped({(gpu.domain, gpu.partition): gpu for gpu in gpus}.values(), lambda it: it.partition)

    def domain_of(self, partition: ControlledPartition, siblings: Sequence[ControlledPartition]) -> str | None:
        """Every domain has its own numbers, so a number tells the domain only if it occurs once."""
        members = (self.known.get(it, each) for each in partition.members for it in _identities(each))
        if domain := partition.domain or next((each.domain for each in members if each.domain), None):
            return domain
        candidates = self.with_number.get(partition.number, [])
        is_the_only_one = len(candidates) == 1 == sum(each.number == partition.number for each in siblings)
        return candidates[0].domain if is_the_only_one else None


def _trays(
    views: Mapping[str, ControllerView], gpus: Sequence[tuple[str, ControlledGpu]], host_of_guid: Mapping[str, str]
) -> Iterator[WholeTray]:
    trays: dict[object, WholeTray] = {}
    for source, view in views.items():
        for listed in view.trays:
            place = (listed.domain, listed.slot or (listed.name, tuple(listed.gpu_keys)))
            if place not in trays or listed.name:
                trays[place] = WholeTray(source=source, listed=listed)
    by_gpu_key = {key: tray for tray in trays.values() for key in tray.listed.gpu_keys}
    for source, gpu in gpus:
        where = gpu.slot or host_of_guid.get(gpu.guid or "")
        if gpu.key in by_gpu_key:
            by_gpu_key[gpu.key].gpus.append(gpu)
        elif gpu.domain and where:
            if (gpu.domain, where) not in trays:
                listed = ControlledTray(domain=gpu.domain, slot=gpu.slot, serial=gpu.serial, tray_index=gpu.tray_index)
                trays[gpu.domain, where] = WholeTray(source=source, listed=listed)
            trays[gpu.domain, where].gpus.append(gpu)
    yield from trays.values()
