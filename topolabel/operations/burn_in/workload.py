"""What a test runs: nccl-tests' all-reduce, or what `--workload FILE` describes."""

import re
import shlex
from typing import Literal

from pydantic import Field, field_validator

from topolabel.base.settings import Pairs, Settings
from topolabel.burn_in.outputs.training_log import GROUPS
from topolabel.model.burn_in import Plane, Trial

ALL_REDUCE = ("all_reduce_perf", "-b", "512M", "-e", "8G", "-f", "2", "-g", "1")
# With 1, NCCL fails where NVLink is missing, and does not fall back to the network.
_MULTI_NODE_NVLINK = {Plane.NVLINK: "1", Plane.NETWORK: "0"}


class BurnInWorkload(Settings):
    command: tuple[str, ...] = Field(default=ALL_REDUCE, min_length=1)
    image: str | None = None
    env: Pairs = Field(default_factory=dict, repr=False)
    nodes: int | None = Field(default=None, ge=2, le=1024)  # for a job that runs at one size only
    gpus_per_node: int | None = Field(default=None, ge=0, le=64)  # by default, all that a node has
    # mpi starts a rank for each GPU. per-node starts the command once on each node, as torchrun wants.
    start: Literal["mpi", "per-node"] = "mpi"
    log_pattern: re.Pattern[str] | None = None

    @field_validator("command", mode="before")
    @classmethod
    def _as_words(cls, command: object) -> object:
        return shlex.split(command) if isinstance(command, str) else command

    @field_validator("log_pattern")
    @classmethod
    def _known_groups(cls, pattern: re.Pattern[str] | None) -> re.Pattern[str] | None:
        if pattern and (pattern.groupindex.keys() - GROUPS or pattern.groupindex.keys().isdisjoint(GROUPS[:2])):
            raise ValueError(f"it needs the group {' or '.join(GROUPS[:2])}, and may have {', '.join(GROUPS[2:])}")
        return pattern

    @field_validator("env")
    @classmethod
    def _legal_variables(cls, env: dict[str, str]) -> dict[str, str]:
        if any(not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "\0" in value for name, value in env.items()):
            raise ValueError("a name or a value holds a character that the environment cannot")
        return env

    def environment(self, trial: Trial) -> dict[str, str]:
        return self.env | {
            "NCCL_MNNVL_ENABLE": _MULTI_NODE_NVLINK[trial.plane],
            "TOPOLABEL_NODES": ",".join(trial.nodes),
            "TOPOLABEL_PLANE": trial.plane.value,
            "TOPOLABEL_ROUND": str(trial.round),
        }
