"""Each node's switch groups, from the ids that a cloud gives. Strangers never share a group."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.label_keys import legal_value
from topolabel.topology.clouds import gaps, local_ids
from topolabel.topology.clouds.gaps import SKIPPED, IdPath
from topolabel.topology.clouds.local_ids import Lineage

# AWS attaches an instance at its third layer or below, so a shorter path has lost its end.
_FEWEST_LAYERS = 3
_TIER_NAMES = ("leaf", "spine", "core")


class CloudPaths(NamedTuple):
    switches: dict[str, tuple[str, ...]]  # by node, nearest first
    ids: dict[str, IdPath]  # by node, the cloud's own ids, as far as they are certain
    findings: list[Finding]


def from_top(layers: Mapping[str, Sequence[str | None]]) -> dict[str, IdPath]:
    """Paths that are given top first, turned round so that each layer is in one tier for all the nodes."""
    depth = max(map(len, layers.values()), default=0)
    paths = {}
    for node, own in layers.items():
        lost = max(min(depth, _FEWEST_LAYERS) - len(own), 0)
        paths[node] = (*[SKIPPED] * (depth - len(own) - lost), *[None] * lost, *reversed(own))
    return paths


def resolve(given: Mapping[str, IdPath], local_tiers: Collection[int] = (), trim: int = 0) -> CloudPaths:
    """`local_tiers` are known to have ids that are unique only under their parents. `trim` tiers go from the top."""
    given = {node: path for node, path in given.items() if any(path)}
    in_line = gaps.in_line(set(given.values()))
    depth = max(map(len, in_line.values()), default=0)
    padded = {path: (*moved, *[None] * (depth - len(moved))) for path, moved in in_line.items()}
    completed = gaps.completed(Counter(padded[path] for path in given.values()), local_tiers)
    ids = {node: completed[padded[path]] for node, path in given.items()}
    lengths = {path: max(len(moved), gaps.height(completed[padded[path]])) for path, moved in in_line.items()}
    findings = list(_about_gaps({node: (padded[path], ids[node][: lengths[path]]) for node, path in given.items()}))

    groups = _without_gaps(ids)
    names: dict[str, list[str]] = {node: [] for node in ids}
    for tier in range(depth):
        lineages = {
            node: path[tier:]
            for node, path in groups.items()
            if tier < len(path) and path[tier] and (tier < lengths[given[node]] - trim or not names[node])
        }
        named = local_ids.distinct_names(lineages, _tier_name(tier), are_local=tier in local_tiers)
        findings += named.findings
        for node, name in named.by_node.items():
            names[node].append(name)
    return CloudPaths(switches={node: tuple(own) for node, own in names.items()}, ids=ids, findings=findings)


def _tier_name(tier: int) -> str:
    return _TIER_NAMES[tier] if tier < len(_TIER_NAMES) else f"tier-{tier}"


def _without_gaps(ids: Mapping[str, IdPath]) -> dict[str, Lineage]:
    """Each path up to its highest known tier. An unknown tier below that holds only what is known to be under it."""
    heights = {path: gaps.height(path) for path in set(ids.values())}
    highest_root: dict[str | None, int] = {}
    for path, height in heights.items():
        if height:
            highest_root[path[height - 1]] = max(height, highest_root.get(path[height - 1], 0))
    groups = {}
    for node, path in ids.items():
        height = heights[path]
        own = []
        beneath = node
        for tier, group in enumerate(path[:height]):
            own.append(legal_value(f"{_tier_name(tier)}-of-{beneath}") if group is None else group)
            beneath = group or beneath
        if own and highest_root[own[-1]] > height:  # block 1, in no known zone, must not pass for zone 1
            own[-1] = legal_value(f"{_tier_name(height - 1)}-{own[-1]}")
        groups[node] = tuple(own)
    return groups


def _about_gaps(before_and_after: Mapping[str, tuple[IdPath, IdPath]]) -> Iterator[Finding]:
    filled, lacking = [], []
    for node, (before, after) in before_and_after.items():
        if None in after:
            lacking.append(node)
        elif before[: len(after)] != after:
            filled.append(node)
    if filled:
        message = f"{brief(filled)}: a switch tier has no id, so it was taken from the nodes on the same nearer switch."
        yield warning(codes.TIER_MISSING, message, filled)
    if lacking:
        message = (
            f"{brief(lacking)}: a switch tier has no id, and no other node tells it. They are grouped with others "
            "only at the tiers that are certain."
        )
        yield warning(codes.TIER_MISSING, message, lacking)
