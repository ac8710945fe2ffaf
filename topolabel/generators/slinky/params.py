"""The engine parameters of Slinky's ConfigMap."""

from typing import Literal

from pydantic import Field

from topolabel.generators.params import Selector
from topolabel.generators.slurm.params import SlurmParams


class SlinkyParams(SlurmParams):
    namespace: str | None = Field(default=None, pattern=r"^[a-z0-9][-a-z0-9]*$")
    topology_configmap_name: str = Field(default="slurm-topology", pattern=r"^[a-z0-9][-a-z0-9.]*$")
    pod_selector: Selector | None = None
    use_dynamic_nodes: bool | None = None
    config_update_mode: Literal["", "none", "skeleton-only"] = ""

    @property
    def annotates(self) -> bool:
        """Unlike Topograph, also where nothing is said: a worker on a node with no annotation can be invalid."""
        return self.use_dynamic_nodes is not False
