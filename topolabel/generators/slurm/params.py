"""The engine parameters of Slurm's file."""

import re
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from topolabel.base import hostlist
from topolabel.base.settings import CommaList, Settings, TextList
from topolabel.generators.params import Selector, SharedParams
from topolabel.generators.slurm import NamedOptions, SlurmOptions
from topolabel.generators.slurm.block_naming import BlockNaming
from topolabel.generators.slurm.options import BlockBy
from topolabel.topology.slurm.model import Version, format_of, parse_plugin, parse_sizes, parse_version


class BlockName(Settings):
    node_name_regexp: re.Pattern[str]
    format: str


class _SlurmShape(Settings):
    plugin: Literal["block", "tree", "flat", "topology/block", "topology/tree", "topology/flat"] | None = None
    block_sizes: CommaList = ()
    block_name: BlockName | None = None
    block_by: BlockBy = "partition"
    catch_all: str | None = None

    def shaped(self, options: SlurmOptions) -> SlurmOptions:
        naming = None
        if self.block_name:
            naming = BlockNaming(pattern=self.block_name.node_name_regexp, format=self.block_name.format)
        return replace(
            options,
            plugin=parse_plugin(self.plugin),
            block_sizes=parse_sizes(",".join(self.block_sizes)) if self.block_sizes else None,
            block_naming=naming,
            block_by=self.block_by,
            catch_all=self.catch_all,
        )


class NamedTopology(_SlurmShape):
    nodes: TextList = ()
    pod_selector: Selector | None = None
    partition: str | None = Field(default=None, pattern=r"^(\w[\w.+-]*)?$")
    cluster_default: bool = False

    @model_validator(mode="after")
    def _one_list_of_members(self) -> Self:
        if self.nodes and self.pod_selector:
            raise ValueError("give nodes or podSelector, not both")
        return self

    def as_options(self, name: str, common: SlurmOptions) -> NamedOptions:
        options = self.shaped(common)
        looks_up = not self.nodes and options.plugin != "flat"
        return NamedOptions(
            name=name,
            options=options,
            nodes=frozenset(hostlist.expand(",".join(self.nodes))) or None,
            is_default=self.cluster_default,
            pod_selector=self.pod_selector if looks_up else None,
            partition=self.partition if looks_up else None,
        )


class SlurmParams(_SlurmShape, SharedParams):
    topologies: dict[Annotated[str, Field(pattern=r"^[\w.-]+$")], NamedTopology] = Field(default_factory=dict)
    slurm_version: str | None = None
    topology_config_path: str | None = None
    reconfigure: bool = False
    block_names: Literal["partition", "rack"] = "partition"

    def slurm_options(self, file_name: str, version: Version | None = None) -> SlurmOptions:
        common = SlurmOptions(
            version=parse_version(self.slurm_version) if self.slurm_version else version,
            accelerator_source=self.accelerator_source,
            rack_names=self.block_names == "rack",
        )
        default_first = sorted(self.topologies, key=lambda name: not self.topologies[name].cluster_default)
        named = [self.topologies[name].as_options(name, common) for name in default_first]
        return replace(self.shaped(common), format="yaml" if named else format_of(file_name), named=named)
