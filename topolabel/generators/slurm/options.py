"""What the operator asked of Slurm's file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from topolabel.base.errors import InputError
from topolabel.generators.slurm.block_naming import BlockNaming
from topolabel.topology.slurm import sizes
from topolabel.topology.slurm.model import MAX_SWITCH_NAME, SHORT_BLOCKS, Plugin, Version, legal_name

BlockBy = Literal["partition", "leaf", "rack"]


@dataclass(frozen=True, slots=True)
class SlurmOptions:
    plugin: Plugin | None = None
    format: Literal["conf", "yaml"] = "conf"
    block_sizes: Sequence[int] | None = None
    block_by: BlockBy = "partition"
    catch_all: str | None = None
    version: Version | None = None
    nodes_are_chosen: bool = False
    rack_names: bool = False
    block_naming: BlockNaming | None = None
    named: Sequence["NamedOptions"] = ()  # replaces the usual block, tree and flat; the default comes first
    accelerator_source: Sequence[str] = ()

    def with_members(self, look_up: Callable[["NamedOptions"], Iterable[str]]) -> "SlurmOptions":
        named = [
            replace(each, nodes=frozenset(look_up(each))) if each.pod_selector or each.partition else each
            for each in self.named
        ]
        return replace(self, named=named)

    @property
    def short_blocks_load(self) -> bool:
        return self.version is None or self.version >= SHORT_BLOCKS

    def check(self) -> None:
        if self.format == "yaml" and not self.short_blocks_load:
            raise InputError("Slurm 24.11 and older ignore topology.yaml; use --format conf")
        if self.plugin == "flat":
            raise InputError("a flat topology can only be one of several `topologies`")
        if self.catch_all is not None and legal_name(self.catch_all, MAX_SWITCH_NAME) != self.catch_all:
            raise InputError(f"--catch-all (catchAll): no switch can be called {self.catch_all!r}; try `other`")
        if self.block_sizes is None:
            return
        why = sizes.objection(self.block_sizes)
        if not why and not sizes.ascending(self.block_sizes):
            why = "they must rise"
        if why:
            raise InputError(f"--block-sizes (blockSizes): Slurm would reject {sizes.listed(self.block_sizes)}: {why}")


@dataclass(frozen=True, slots=True)
class NamedOptions:
    name: str
    options: SlurmOptions
    nodes: frozenset[str] | None  # None means every node
    is_default: bool = False
    # Where the nodes are still to be looked up: Slinky's worker pods, or a Slurm partition.
    pod_selector: str | None = None
    partition: str | None = None
