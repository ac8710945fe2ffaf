"""The launcher that the settings ask for."""

from collections.abc import Sequence

from topolabel.operations.burn_in.launchers.command import CommandLauncher
from topolabel.operations.burn_in.launchers.contract import Launcher, LaunchRequest
from topolabel.operations.burn_in.settings import BurnInSettings


def launcher(settings: BurnInSettings, command: Sequence[str], request: LaunchRequest) -> Launcher:
    if command or not settings.launcher:
        return CommandLauncher(command, request)
    if settings.launcher == "slurm":
        from topolabel.operations.burn_in.launchers.slurm.launcher import SlurmLauncher

        return SlurmLauncher(settings.slurm, request)
    from topolabel.operations.burn_in.launchers.kubernetes.launcher import KubernetesLauncher  # slow to import

    return KubernetesLauncher(settings.kubernetes, request)
