"""The config's `burnIn.slurm`."""

from topolabel.base.settings import Settings, TextList


class SlurmLaunchSettings(Settings):
    options: TextList = ()  # more for srun
