"""When a topology file is not replaced unasked, and what part of the change can still be made."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from topolabel.base.hostlist import brief
from topolabel.generators.slurm import OldFile, SlurmFile
from topolabel.topology.slurm.model import FEW_TRAYS, SlurmTopology, TopologyFile

# Which of a block's lost nodes are held, given how many it loses of how many. A sick rack comes before a sick tray.
_WHICH_TO_HOLD: tuple[Callable[[int, int], bool], ...] = (
    lambda lost, size: 2 * lost > size,
    lambda lost, size: lost > FEW_TRAYS,
    lambda lost, size: True,
)


@dataclass(frozen=True, slots=True)
class Guards:
    old: TopologyFile
    name: str
    may_lose: int = 0  # this many nodes, even if they are over a tenth

    def objection(self, new: SlurmFile) -> str | None:
        if objection := self.against_any_change(new):
            return objection
        if changes := [*new.withheld, *self._losses(new)]:
            return f"{self.name} would {' and '.join(changes)}; it is unchanged. If that is right, give --force"
        return None

    def against_any_change(self, new: SlurmFile) -> str | None:
        old = self.old
        if old.managed_by_bcm:
            return (
                f"{self.name} is managed by Base Command Manager, which would overwrite it again; it is unchanged. "
                "Set BCM's topology source to none, then give --force"
            )
        if old.defects and not old.topologies and old.defects[0].cause.startswith("unknown key"):
            return f"{old.defects[0]}: this is some other config file, so it is unchanged; check -o, or give --force"
        if old.unread_includes:
            return (
                f"{old.unread_includes[0]}; what that holds would be lost, so {self.name} is unchanged. Or give --force"
            )
        if old.is_yaml and (gone := dropped_names(old, new)):
            return f"{self.name} would lose the topologies {gone}; it is unchanged. If that is right, give --force"
        if not old.is_yaml and any(topology.rings for topology in old.topologies):
            return f"{self.name} holds rings, which would be lost; it is unchanged. If that is right, give --force"
        return None

    def rest(
        self, new: SlurmFile, kept: OldFile, generate: Callable[[OldFile], SlurmFile]
    ) -> tuple[OldFile, list[str]]:
        """What to keep of the old file so that no guard objects, and the changes that this withholds, in words.

        A node that is known to be in another partition is never held, since its block would then span two.
        """
        lost = {
            node for before in self.old.topologies if self._loses_too_many(before, new) for node in _lost(before, new)
        }
        units = [unit.nodes for topology in self.old.topologies for unit in topology.units]
        rest = new
        for is_held in _WHICH_TO_HOLD if lost else ():
            held = {
                node for nodes in units if is_held(len(own := lost.intersection(nodes)), len(nodes)) for node in own
            }
            kept = replace(kept, held=held)
            rest = generate(kept)
            if not self._losses(rest):
                break
        stayed = lost.difference(*(_lost(before, rest) for before in self.old.topologies))
        changes = [*rest.withheld, *([f"take {brief(stayed)} out"] if stayed else [])]
        return kept, [f"{self.name}: the change that would {change}" for change in changes]

    def _losses(self, new: SlurmFile) -> list[str]:
        for before in self.old.topologies:
            if self._loses_too_many(before, new):
                lost = _lost(before, new)
                return [f"lose {len(lost)} of its {len(before.places())} nodes ({brief(lost)}), which is over a tenth"]
        return []

    def _loses_too_many(self, before: SlurmTopology, new: SlurmFile) -> bool:
        return len(_lost(before, new)) > max(self.may_lose, len(before.places()) // 10)


def dropped_names(old: TopologyFile, new: SlurmFile) -> str:
    return ", ".join(sorted({each.name for each in old.topologies} - {each.name for each in new.topologies}))


def _lost(before: SlurmTopology, new: SlurmFile) -> set[str]:
    alike = [topology for topology in new.topologies if topology.kind == before.kind]
    heirs = [topology for topology in alike if topology.name == before.name] or alike or new.topologies
    return before.places().keys() - heirs[0].places().keys()
