"""What changed about the nodes."""

from collections import Counter
from collections.abc import Iterable, Iterator

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief, fold, ordered
from topolabel.model.nodes import Node, State
from topolabel.model.readings import Aspect
from topolabel.model.snapshot import Snapshot
from topolabel.topology.diff.difference import Changed, Difference
from topolabel.topology.fabric.naming import remembered_names
from topolabel.topology.racks import Racks

NodePair = tuple[Node, Node]  # as it was, and as it is
_BECAME = {
    State.OK: "reads ok again",
    State.NO_NVLINK: "has no multi-node NVLink now",
    State.PENDING: "is waiting for Fabric Manager",
    State.FAILED: "failed",
    State.SPLIT: "has GPUs in different partitions",
    State.OUT_FOR_REPAIR: "left for repair",
    State.UNKNOWN: "can no longer be read",
}
_TIERS = ("leaf", "spine", "core")


def differences(old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    """Only what both snapshots speak of is compared."""
    before = {node.name: node for node in old.nodes}
    after = {node.name: node for node in new.nodes}
    pairs = [(before[name], node) for name, node in after.items() if name in before]
    yield from _one_for_each_text(Changed.NODE_REMOVED, ((name, "is gone") for name in before if name not in after))
    old_host_of = {gpu.uuid: node.name for node in old.nodes for gpu in node.gpus if gpu.uuid}
    arrivals = ((name, _arrival(node, old_host_of)) for name, node in after.items() if name not in before)
    yield from _one_for_each_text(Changed.NODE_ADDED, arrivals)
    both_cover = old.covers & new.covers
    if Aspect.NVLINK in both_cover:
        yield from _partitions(pairs, Racks.of(old), Racks.of(new))
        yield from _states(pairs, Racks.of(new))
    if Aspect.SWITCHES in both_cover:
        yield from _switch_groups(pairs)
    if Aspect.RESERVATION in both_cover:
        moves = (
            (now.name, f"moved from reservation {was.reservation} to {now.reservation}")
            for was, now in pairs
            if was.reservation != now.reservation
        )
        yield from _one_for_each_text(Changed.RESERVATION, moves)


def _arrival(node: Node, old_host_of: dict[str, str]) -> str:
    old_hosts = {old_host_of.get(gpu.uuid or "") for gpu in node.gpus}
    old_name = old_hosts.pop() if len(old_hosts) == 1 else None
    return f"is new, and has the GPUs that {old_name} had" if old_name else "is new"


def _one_for_each_text(code: Changed, said: Iterable[tuple[str, str]], noun: str = "") -> Iterator[Difference]:
    """`said` holds a node's name and what happened to it."""
    for text, alike in grouped(said, lambda item: item[1]).items():
        names = ordered(name for name, _ in alike)
        yield Difference(code=code, message=f"{noun}{brief(names)} {text}", nodes=names)


def _partitions(pairs: list[NodePair], old_racks: Racks, racks: Racks) -> Iterator[Difference]:
    placed = [(was, now) for was, now in pairs if was.partition and now.partition]
    moves = [(now.name, _between_racks(was, now, old_racks, racks)) for was, now in placed if was.domain != now.domain]
    stayed = ((was, now) for was, now in placed if was.domain == now.domain)
    for rack, trays in grouped(stayed, lambda pair: pair[1].domain or pair[0].partition or "").items():
        changed = [(was, now) for was, now in trays if was.partition != now.partition]
        old_partitions = {was.partition for was, _ in trays}
        sizes = Counter(now.partition for _, now in trays)
        if len(sizes) == len(old_partitions):
            texts = (f"moved from partition {was.partition} to {now.partition}" for was, now in changed)
            moves += [(now.name, racks.in_words(text)) for (_, now), text in zip(changed, texts, strict=True)]
            continue
        is_split = len(sizes) > len(old_partitions)
        shape = " + ".join(str(size) for _, size in sizes.most_common())
        arrivals = grouped((now for _, now in changed), lambda node: node.partition)
        movers = ", ".join(f"{fold(node.name for node in nodes)} moved to {to}" for to, nodes in arrivals.items())
        yield Difference(
            code=Changed.RACK_SPLIT if is_split else Changed.RACK_JOINED,
            message=racks.in_words(f"rack {rack} {'split' if is_split else 'joined into'} {shape}: {movers}"),
            nodes=ordered(now.name for _, now in trays),
        )
    yield from _one_for_each_text(Changed.PARTITION, moves, "tray ")


def _between_racks(was: Node, now: Node, old_racks: Racks, racks: Racks) -> str:
    old_name, name = old_racks.name(was.domain or "unknown"), racks.name(now.domain or "unknown")
    if old_name == name:
        return f"is still in rack {name}, whose ClusterUUID changed from {was.domain} to {now.domain}"
    return f"moved from rack {old_name} to rack {name}"


def _states(pairs: list[NodePair], racks: Racks) -> Iterator[Difference]:
    def became(was: Node, now: Node) -> str:
        if was.state is State.OUT_FOR_REPAIR and now.state is State.OK:
            return "came back from repair"
        if now.reason and now.state in (State.FAILED, State.UNKNOWN):
            return racks.in_words(f"{_BECAME[now.state]} ({now.reason})")
        return _BECAME[now.state]

    changes = ((now.name, became(was, now)) for was, now in pairs if was.state != now.state)
    yield from _one_for_each_text(Changed.STATE, changes, "tray ")
    swaps = ((now.name, "has different GPUs") for was, now in pairs if _gpus_were_swapped(was, now))
    yield from _one_for_each_text(Changed.GPUS, swaps, "tray ")


def _gpus_were_swapped(was: Node, now: Node) -> bool:
    old_ids = {gpu.uuid for gpu in was.gpus if gpu.uuid}
    new_ids = {gpu.uuid for gpu in now.gpus if gpu.uuid}
    return bool(old_ids - new_ids and new_ids - old_ids)


def _switch_groups(pairs: list[NodePair]) -> Iterator[Difference]:
    old_paths = {was.name: was.switches for was, _ in pairs if was.switches}
    paths = {now.name: now.switches for _, now in pairs if now.switches}
    old_names = remembered_names(paths, old_paths)
    for name, old_name in sorted(old_names.items()):
        members = ordered(node for node, path in paths.items() if name in path)
        yield Difference(
            code=Changed.GROUP_NAME, message=f"switch group {old_name} is now called {name}", nodes=members
        )
    moves = ((now.name, text) for was, now in pairs if (text := _move(was.switches, now.switches, old_names)))
    yield from _one_for_each_text(Changed.SWITCH_GROUP, moves)


def _move(old_path: tuple[str, ...], path: tuple[str, ...], old_names: dict[str, str]) -> str | None:
    if old_path and not path:
        return "is no longer on the fabric under its name"
    if path and not old_path:
        return "joined the fabric"
    for tier, (old_group, group) in enumerate(zip(old_path, path, strict=False)):
        if old_group != old_names.get(group, group):
            return f"moved to another {_TIERS[min(tier, len(_TIERS) - 1)]}: from {old_group} to {group}"
    return None
