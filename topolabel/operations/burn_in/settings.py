"""The config's `burnIn`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from topolabel.base import settings_file
from topolabel.base.settings import Delay, Duration, Pairs, Settings
from topolabel.operations.burn_in.launchers.kubernetes.settings import KubernetesLaunchSettings
from topolabel.operations.burn_in.launchers.slurm.settings import SlurmLaunchSettings
from topolabel.operations.burn_in.workload import BurnInWorkload


class BurnInSettings(Settings):
    launcher: Literal["slurm", "kubernetes"] | None = None
    # A file's path, or its keys.
    workload: Annotated[
        str | BurnInWorkload,
        BeforeValidator(lambda it: BurnInWorkload.model_validate(it) if isinstance(it, dict) else it),
    ] = Field(default_factory=BurnInWorkload)
    thresholds: Pairs = Field(default_factory=dict)
    tolerance: float = Field(default=10, ge=1, le=90)  # percent
    timeout: Duration = 600
    queue_timeout: Duration = 1800
    older_than: Delay | None = None
    retry_after: Delay = 0
    parallel: int = Field(default=512, ge=1)
    whole_partitions: bool = False
    slurm: SlurmLaunchSettings = Field(default_factory=SlurmLaunchSettings)
    kubernetes: KubernetesLaunchSettings = Field(default_factory=KubernetesLaunchSettings)

    def loaded_workload(self) -> BurnInWorkload:
        if isinstance(self.workload, BurnInWorkload):
            return self.workload
        return BurnInWorkload.model_validate(settings_file.read(BurnInWorkload, self.workload, "command"))
