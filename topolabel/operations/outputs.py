"""What a pass keeps current besides labels."""

from topolabel.clients import slurm as scontrol
from topolabel.config import Config
from topolabel.errors import InputError
from topolabel.model import Snapshot
from topolabel.operations import slurm
from topolabel.operations.slinky import Slinky
from topolabel.providers.kubernetes.view import ClusterView


def check(config: Config) -> None:
    if config.engine == "slurm" and not config.engine_params.topology_config_path:
        raise InputError("engine slurm needs engineParams.topologyConfigPath")


def keep_current(config: Config, snapshot: Snapshot, cluster: ClusterView, rate: float) -> None:
    engine = config.engine_params
    if config.engine == "slinky":
        Slinky(engine).keep_current(snapshot, cluster, rate)
    elif config.engine == "slurm" and (path := engine.topology_config_path):
        options = engine.slurm_options(path, None if engine.slurm_version else scontrol.version())
        slurm.write(snapshot, options, path, lambda findings: None, force=False, reconfigure=engine.reconfigure)
