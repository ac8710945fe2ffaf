"""The switch ids in nodes' labels, each in its tier."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from topolabel.model.kube_node import KubeNode
from topolabel.model.placeholders import Placeholders
from topolabel.topology.clouds import paths
from topolabel.topology.clouds.gaps import IdPath

_MAX_TIERS = 20
_Parts = tuple[str | None, ...]  # of one tier's id: what qualifies it, and last the id itself


@lru_cache(maxsize=16)
def _numbered_keys(prefix: str) -> dict[str, int]:
    return {f"{prefix}{number}": number for number in range(_MAX_TIERS)}


def nearest_key_is_on(node: KubeNode, tier_keys: Sequence[str], prefix: str | None) -> bool:
    if prefix:
        return f"{prefix}0" in node.labels or f"{prefix}1" in node.labels
    return bool(tier_keys) and tier_keys[0].rpartition("+")[2] in node.labels


class SwitchLabels:
    """Takes the nodes one by one, because what a missing label means depends on whether other nodes have it."""

    def __init__(self, placeholders: Placeholders) -> None:
        self._placeholders = placeholders
        self._listed: dict[str, tuple[_Parts, ...]] = {}
        self._keys_in_use: dict[int, set[str]] = {}  # by tier
        self._numbered: dict[str, dict[int, str | None]] = {}

    def take(self, node: KubeNode, tier_keys: Sequence[str], prefix: str | None) -> None:
        if prefix:
            self._take_numbered(node, prefix)
        else:
            self._take_listed(node, tier_keys)

    def _take_listed(self, node: KubeNode, tier_keys: Sequence[str]) -> None:
        tiers = []
        for tier, joined in enumerate(tier_keys):
            keys = joined.split("+")
            if keys[-1] in node.labels:
                self._keys_in_use.setdefault(tier, set()).add(keys[-1])
                tiers.append(tuple(self._placeholders.id_or_none(node.name, node.labels.get(key)) for key in keys))
            else:
                tiers.append((None,))
        self._listed[node.name] = tuple(tiers)

    def _take_numbered(self, node: KubeNode, prefix: str) -> None:
        numbers = _numbered_keys(prefix)
        present = numbers.keys() & node.labels.keys()
        layers = {numbers[key]: self._placeholders.id_or_none(node.name, node.labels[key]) for key in present}
        if layers:
            self._numbered[node.name] = layers

    def paths(self, local_keys: Collection[str]) -> tuple[dict[str, IdPath], set[int]]:
        """Each node's ids, and the tiers whose keys are among `local_keys`. A key that no node has is no tier."""
        tiers = sorted(self._keys_in_use)
        local_tiers = {place for place, tier in enumerate(tiers) if not self._keys_in_use[tier].isdisjoint(local_keys)}
        distinct = set(self._listed.values())
        qualified = {
            (tier, parts[-1]) for own in distinct for tier, parts in enumerate(own) if len(parts) > 1 and all(parts)
        }

        def id_at(own: tuple[_Parts, ...], tier: int) -> str | None:
            parts = own[tier] if tier < len(own) else (None,)
            # Leaf 3 of an unknown hall is no known leaf, unless no leaf 3 has a hall.
            is_known = all(parts) or (parts[-1] and (tier, parts[-1]) not in qualified)
            return ".".join(filter(None, parts)) if is_known else None

        ids = {own: tuple(id_at(own, tier) for tier in tiers) for own in distinct}
        return {node: ids[own] for node, own in self._listed.items()} | self._numbered_paths(), local_tiers

    def _numbered_paths(self) -> dict[str, IdPath]:
        starts_at_leaf = any(0 in layers for layers in self._numbered.values())
        ids = {
            node: tuple(layers.get(number) for number in range(0 if starts_at_leaf else 1, max(layers) + 1))
            for node, layers in self._numbered.items()
        }
        return ids if starts_at_leaf else paths.from_top(ids)
