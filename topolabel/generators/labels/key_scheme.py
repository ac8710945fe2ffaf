"""Which keys hold the accelerator and the switches. The plan is made in the usual ones, and then put into these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode


@dataclass(frozen=True, slots=True)
class KeyScheme:
    with_topograph: bool = False  # Topograph 1.x's keys beside the usual ones
    fabric: Sequence[str] = ()  # in place of the tiers' keys, nearest first
    accelerator: str | None = None  # in place of the accelerator's key
    domain_source: str | None = None  # someone else's key; a node that has it gets no accelerator

    @property
    def own_keys(self) -> list[str]:
        """Those that the user named for topolabel to write."""
        return [*self.fabric, *filter(None, [self.accelerator])]

    def tier_keys(self, tier: int) -> Sequence[str]:
        if self.fabric:
            return self.fabric[tier : tier + 1]
        return [keys.tier_key(tier), *([keys.topograph_tier_key(tier)] if self.with_topograph else [])]

    @property
    def accelerator_keys(self) -> Sequence[str]:
        if self.accelerator:
            return [self.accelerator]
        return [keys.ACCELERATOR, *([keys.TOPOGRAPH_DOMAIN] if self.with_topograph else [])]

    def as_usual(self, node: KubeNode) -> KubeNode:
        """With the values of the user's keys under the usual ones."""
        usual = {key: keys.tier_key(tier) for tier, key in enumerate(self.fabric)}
        if self.accelerator:
            usual[self.accelerator] = keys.ACCELERATOR
        return (
            node._replace(labels={usual.get(key, key): value for key, value in node.labels.items()}) if usual else node
        )

    def as_chosen(self, wanted: Mapping[str, str | None], present: KubeNode) -> dict[str, str | None]:
        labels = dict(wanted)
        if switches := keys.switches_in({key: value for key, value in wanted.items() if value}):
            for tier in range(len(switches)):
                del labels[keys.tier_key(tier)]
            labels |= dict.fromkeys(self._present_tier_keys(present))
            labels |= {key: group for tier, group in enumerate(switches) for key in self.tier_keys(tier)}
        if self.domain_source in present.labels:
            labels |= dict.fromkeys({keys.SCOPE, *self._every_accelerator_key()} - {self.domain_source})
        elif keys.ACCELERATOR in wanted:
            labels |= dict.fromkeys(self._every_accelerator_key())
            labels |= dict.fromkeys(self.accelerator_keys, wanted[keys.ACCELERATOR])
        return labels

    def every_key(self, present: KubeNode) -> list[str]:
        return [*self._every_accelerator_key(), *self._present_tier_keys(present)]

    def _present_tier_keys(self, present: KubeNode) -> list[str]:
        """A key that the user has replaced is stale, so it is ours to remove."""
        topographs_too = self.with_topograph or bool(self.fabric)
        return [key for key in present.labels if key in self.fabric or keys.is_tier_key(key, topographs_too)]

    def _every_accelerator_key(self) -> list[str]:
        topographs_too = self.with_topograph or self.accelerator or self.domain_source
        return [keys.ACCELERATOR, *([keys.TOPOGRAPH_DOMAIN] if topographs_too else []), *self.accelerator_keys]
