"""The words of each srun, and its environment."""

import math
import os
import re
from collections.abc import Collection, Sequence

from topolabel.base import hostlist
from topolabel.model.burn_in import Subject, Trial
from topolabel.operations.burn_in.launchers.contract import LaunchRequest
from topolabel.operations.burn_in.launchers.slurm.endings import CALLED_OFF, OUT_OF_TIME
from topolabel.operations.burn_in.launchers.slurm.settings import SlurmLaunchSettings
from topolabel.operations.burn_in.launchers.slurm.site import SlurmSite
from topolabel.providers.schedulers.slurm.records import NodeRecord, gpu_count

_MASTER_PORT = "29500"  # torchrun's own
_LONGEST_ARGUMENT = 100_000  # Linux takes 128 KiB
_HAS_SEGMENTS = (24, 5)
_HAS_SEGMENTS_OF_NAMED_NODES = (26, 5)  # 24.11 refuses them, and the releases between were not tried

# What a job's environment says of that job. srun would take it for options, or start a step there.
_OF_A_JOB = re.compile(r"(SLURM|SLURMD|SRUN|PMI|PMIX)_\w+|(CUDA|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL")
_OF_THE_CLUSTER = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}

# Slurm numbers a job's nodes in its own order, which need not begin with MASTER_ADDR.
_FIND_THE_RANK = (
    'export NODE_RANK=0; IFS=,; for node in $TOPOLABEL_NODES; do [ "$node" = "$SLURMD_NODENAME" ] && break; '
    "NODE_RANK=$((NODE_RANK + 1)); done; unset IFS; export PET_NODE_RANK=$NODE_RANK; "
)
# Signals and time limits reach a step through slurmctld, which knows nothing of a step with no allocation. So each
# task ends itself once its standard input closes. The shell gives a background process no input, unless by way of fd 2.
_END_BY_ITSELF = (
    'end() {{ trap "" TERM; echo "$1"; kill -TERM 0; sleep 2; kill -KILL 0; }}; '
    f'{{{{ (read -r _; end "{CALLED_OFF}") <&2 2>&1 & }}}} 2<&0; '
    f'(sleep {{seconds}} && end "{OUT_OF_TIME}") & exec </dev/null; '
)
_RUN = 'command -v "$1" >/dev/null || { echo "$1: command not found" >&2; exit 127; }; exec "$@"'


class SrunCommands:
    def __init__(self, settings: SlurmLaunchSettings, request: LaunchRequest, site: SlurmSite) -> None:
        self.settings = settings
        self.workload = request.workload
        self.minutes = math.ceil(request.timeout / 60) + 1
        self.site = site

    def job(self, name: str, subjects: Sequence[Subject], reservation: str | None = None) -> list[str]:
        each_part = [f"--time={self.minutes}", "--kill-on-bad-exit=1", *self._step_options()]
        return [*self._allocation(name, subjects, each_part, reservation), *self._test()]

    def step_without_a_job(self, name: str, subjects: Sequence[Subject]) -> list[str]:
        return [
            *_srun(self.workload.env),
            "--no-allocate",
            f"--job-name={name}",
            f"--nodes={len(subjects)}",
            f"--nodelist={','.join(subject.name for subject in subjects)}",
            f"--ntasks-per-node={self._tasks(subjects)}",
            *self._step_options(),
            *self.settings.options,
            *self._test(_END_BY_ITSELF.format(seconds=self.minutes * 60)),
        ]

    def placeholder(self, name: str, subjects: Sequence[Subject]) -> list[str]:
        """A job that keeps others off its nodes until its standard input closes."""
        each_part = [f"--time={self.minutes + 1}", "--label"]
        return [*self._allocation(name, subjects, each_part), "sh", "-c", "echo ready; read -r _; true"]

    def environment(self, trial: Trial, subjects: Sequence[Subject]) -> dict[str, str]:
        if self.workload.start == "mpi":
            return self.workload.environment(trial)
        first = self._record(trial.nodes[0])
        shape = {
            "MASTER_ADDR": first.address or first.host_name or first.name,
            "MASTER_PORT": _MASTER_PORT,
            "NNODES": str(len(subjects)),
            "NPROC_PER_NODE": str(self._ranks(subjects)),
        }
        shape = {name: self.workload.env.get(name, value) for name, value in shape.items()}
        return shape | {f"PET_{name}": value for name, value in shape.items()} | self.workload.environment(trial)

    def _test(self, preamble: str = "") -> list[str]:
        preamble += _FIND_THE_RANK if self.workload.start == "per-node" else ""
        return [*(["sh", "-c", preamble + _RUN, "sh"] if preamble else []), *self.workload.command]

    def _step_options(self) -> list[str]:
        mpi = self.settings.mpi or ("pmix" if self.workload.start == "mpi" and self.site.has_pmix else None)
        return ["--label", *_given(mpi=mpi), *_given(container_image=self.workload.image)]

    def _allocation(
        self, name: str, subjects: Sequence[Subject], more: Sequence[str], reservation: str | None = None
    ) -> list[str]:
        nodes = [subject.name for subject in subjects]
        common = [
            f"--job-name={name}",
            "--exclusive",
            *self._resources(subjects),
            *_given(account=self.settings.account, reservation=reservation or self.settings.reservation),
            *more,
            *self.settings.options,
        ]
        if placement := self._placement(nodes):
            return [*_srun(self.workload.env), *placement, *common]
        # What no one job may span, a heterogeneous job can. Its parts share one MPI_COMM_WORLD.
        parts = [[":", *(self._placement([node]) or ()), *common] for node in nodes]
        return [*_srun(self.workload.env), *[word for part in parts for word in part][1:]]

    def _placement(self, nodes: Sequence[str]) -> list[str] | None:
        """None if no plain job can have these nodes."""
        if (partitions := self._shared_partitions(nodes)) is None:
            return None
        is_implied = not self.settings.partition and any(map(self.site.is_default, partitions))
        words = [f"--nodes={len(nodes)}", *_given(partition=None if is_implied else ",".join(partitions))]
        named = f"--nodelist={','.join(nodes)}"
        spans = [{blocks.get(node) for node in nodes} for blocks in self.site.block_maps(partitions)]
        if all(len(span) == 1 for span in spans):
            return [*words, named]
        version = self.site.version or _HAS_SEGMENTS_OF_NAMED_NODES
        if version < _HAS_SEGMENTS or any(None in span and len(span) > 1 for span in spans):
            return None
        if version >= _HAS_SEGMENTS_OF_NAMED_NODES:
            return [*words, named, "--segment=1"]
        others = hostlist.fold(self.site.nodes.keys() - set(nodes))
        return [*words, *_given(exclude=others), "--segment=1"] if len(others) < _LONGEST_ARGUMENT else None

    def _shared_partitions(self, nodes: Sequence[str]) -> list[str] | None:
        """Those to submit to. None if the nodes share none, and empty if Slurm does not say."""
        chosen = self.settings.partition.split(",") if self.settings.partition else []
        usable = [
            [name for name in self._record(node).partitions if self.site.is_open(name) and name in (chosen or [name])]
            for node in nodes
        ]
        if not all(usable):
            return chosen
        shared = [name for name in usable[0] if all(name in each for each in usable)]
        return (shared if chosen else list(filter(self.site.is_default, shared)) or shared) or None

    def _resources(self, subjects: Sequence[Subject]) -> list[str]:
        tasks = self._tasks(subjects)
        words = [f"--ntasks-per-node={tasks}"]
        if self._gres(subjects) and self.workload.gpus_per_node != 0 and not self._is_given("-G", "--gpus", "--gres="):
            words.append(f"--gpus-per-node={self._ranks(subjects)}")
        # For srun, --exclusive implies --exact, which would leave each task one CPU.
        cpus = (self._cpus(subjects) or 0) // tasks
        if cpus > 1 and not self._is_given("-c", "--cpus-per-", "--hint", "--threads-per-core"):
            words.append(f"--cpus-per-task={cpus}")
        return words

    def _is_given(self, *beginnings: str) -> bool:
        return any(option.startswith(beginnings) for option in self.settings.options)

    def _tasks(self, subjects: Sequence[Subject]) -> int:
        return 1 if self.workload.start == "per-node" else self._ranks(subjects)

    def _ranks(self, subjects: Sequence[Subject]) -> int:
        """On each node. Where Slurm was not told of the GPUs, the snapshot may have counted them."""
        if self.workload.gpus_per_node is not None:
            return max(1, self.workload.gpus_per_node)
        counted = min((subject.gpus for subject in subjects if subject.gpus), default=1)
        return self._gres(subjects) or min(counted, self._cpus(subjects) or counted)

    def _gres(self, subjects: Sequence[Subject]) -> int:
        return min(gpu_count(self._record(subject.name).gres or "") for subject in subjects)

    def _cpus(self, subjects: Sequence[Subject]) -> int | None:
        return min(self._record(subject.name).cpus or 0 for subject in subjects) or None

    def _record(self, name: str) -> NodeRecord:
        return self.site.nodes.get(name) or NodeRecord(name)


def _given(**options: str | None) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value]


def _srun(own: Collection[str]) -> list[str]:
    """`own` are the variables that the workload sets."""
    if not {"SLURM_JOB_ID", "SLURM_JOBID"} & os.environ.keys():
        return ["srun"]
    inherited = [name for name in os.environ if _OF_A_JOB.fullmatch(name) and name not in {*_OF_THE_CLUSTER, *own}]
    return ["env", *(word for name in inherited for word in ("-u", name)), "srun"]
