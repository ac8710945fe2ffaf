"""What the other nodes' paths prove about a path that lacks a tier."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

# Nearest first. None is a tier whose id is not known.
IdPath = tuple[str | None, ...]
# A tier that does not exist for this node, which is attached higher up. Only the nearest tiers can be skipped.
SKIPPED = ""


def height(path: IdPath) -> int:
    """The number of tiers up to the highest one that is known."""
    return max((tier + 1 for tier, group in enumerate(path) if group), default=0)


def in_line(paths: Collection[IdPath]) -> dict[IdPath, IdPath]:
    """Moves the ids of a short path up to the tiers that they have in longer paths."""
    if len(set(map(height, paths))) == 1:
        return {path: path for path in paths}
    tiers: dict[str, set[int]] = {}
    moved = {}
    for path in sorted(paths, key=lambda path: (-height(path), repr(path))):
        moved[path] = _lifted(path, tiers)
        for tier, group in enumerate(moved[path]):
            if group and not group.isdigit():  # rack 1 is not block 1
                tiers.setdefault(group, set()).add(tier)
    return moved


def _lifted(path: IdPath, tiers: Mapping[str, set[int]]) -> IdPath:
    top = height(path) - 1
    seen_at = tiers.get(path[top] or "")
    if not seen_at or min(seen_at) <= top:
        return path
    placed: dict[int, str | None] = {}
    above = max(seen_at) + 1
    for tier in range(top, -1, -1):
        above = max((seen for seen in tiers.get(path[tier] or "", ()) if tier <= seen < above), default=above - 1)
        placed[above] = path[tier]
    length = max(len(path), max(placed) + 1)
    return tuple(placed.get(tier, SKIPPED if tier < above else None) for tier in range(length))


def completed(sizes: Mapping[IdPath, int], local_tiers: Collection[int]) -> dict[IdPath, IdPath]:
    """Fills in what is certain, and takes out each id that could then be any of several groups.

    `sizes` counts the nodes on each path. The paths are all of one length.
    """
    paths = {path: path for path in sizes}
    if not any(None in path for path in sizes):
        return paths
    parents = _parents(sizes)
    ambiguous = {(tier, group) for (tier, group, _), above in parents.items() if len(above) > 1}
    # A lone node under another parent may only be mislabelled.
    local = {tier for (tier, _, _), above in parents.items() if sum(size > 1 for size in above.values()) > 1}
    local.update(local_tiers)
    for tier in range(1, max(map(len, sizes))):
        donors = _Donors(set(paths.values()), tier, local)
        paths = {given: donors.filled(path) for given, path in paths.items()}
    return {given: _without_ambiguous_ids(path, local, ambiguous) for given, path in paths.items()}


def _parents(sizes: Mapping[IdPath, int]) -> dict[tuple[int, str, int], Counter[str]]:
    """(A tier, an id in it, a higher tier) -> the ids above it there, each with its number of nodes."""
    parents: dict[tuple[int, str, int], Counter[str]] = {}
    for path, size in sizes.items():
        known = [(tier, group) for tier, group in enumerate(path) if group]
        for (tier, group), (higher, parent) in combinations(known, 2):
            parents.setdefault((tier, group, higher), Counter())[parent] += size
    return parents


class _Donors:
    """The paths that have an id for one tier."""

    def __init__(self, paths: Iterable[IdPath], tier: int, local: Collection[int]) -> None:
        self._tier = tier
        self._local = local
        self._through: dict[tuple[int, str], set[IdPath]] = {}
        self._tops: set[IdPath] = set()
        for path in paths:
            if path[tier]:
                self._tops.add(path[tier:])
                for nearer, group in enumerate(path[:tier]):
                    self._through.setdefault((nearer, group or SKIPPED), set()).add(path[nearer:])

    def filled(self, path: IdPath) -> IdPath:
        tier = self._tier
        if path[tier] is not None:
            return path
        offered = set()
        for nearer, group in enumerate(path[:tier]):
            tails = self._through.get((nearer, group), ()) if group else ()
            ids = {tail[tier - nearer] for tail in tails if _agree(tail, path[nearer:])}
            if ids and nearer in self._local:  # the same id may be under any parent, so there must be only one
                ids = {top[0] for top in self._tops if _agree(top, path[tier:])}
            if len(ids) == 1:
                offered |= ids
        return (*path[:tier], *offered, *path[tier + 1 :]) if len(offered) == 1 else path


def _agree(one: IdPath, other: IdPath) -> bool:
    return all(ours == theirs for ours, theirs in zip(one, other, strict=True) if ours and theirs)


def _without_ambiguous_ids(path: IdPath, local: Collection[int], ambiguous: set[tuple[int, str]]) -> IdPath:
    kept = list(path)
    for tier in reversed(range(len(path) - 1)):
        if kept[tier] and kept[tier + 1] is None and (tier in local or (tier, kept[tier]) in ambiguous):
            kept[tier] = None
    return tuple(kept)
