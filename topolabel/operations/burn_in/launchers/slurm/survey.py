"""Which nodes Slurm lets a burn-in test."""

from collections.abc import Collection

from topolabel.model.nodes import Availability
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.launchers.contract import Survey
from topolabel.operations.burn_in.launchers.slurm.settings import SlurmLaunchSettings
from topolabel.operations.burn_in.launchers.slurm.site import SlurmSite
from topolabel.operations.burn_in.workload import BurnInWorkload
from topolabel.operations.quarantine.names import with_scheduler_names
from topolabel.operations.quarantine.slurm import standing_of, state_of
from topolabel.providers.schedulers.slurm.records import NodeRecord, availability_of, gpu_count

_DRAINED = {"DRAIN", "DRAINED"}
_RESERVED = {"RESERVED", "MAINT", "MAINTENANCE"}
_HAS_A_JOB = {"ALLOC", "ALLOCATED", "MIX", "MIXED", "COMPLETING", "DRAINING"}
_HELD = "held by the quarantine"


def is_held(record: NodeRecord) -> bool:
    return standing_of(record).our_reason is not None


def is_held_and_idle(record: NodeRecord) -> bool:
    return is_held(record) and record.state.isdisjoint(_HAS_A_JOB - {"COMPLETING"})


def survey(
    snapshot: Snapshot, site: SlurmSite, settings: SlurmLaunchSettings, workload: BurnInWorkload, ours: Collection[str]
) -> Survey:
    """`ours` are the nodes that this run's earlier jobs are still leaving."""
    nodes = with_scheduler_names(snapshot, state_of(site.nodes.values()))
    obstacles = _Obstacles(site, settings, workload, ours)
    unavailable = {node.name: why for node in nodes if (why := obstacles.of(node.name))}
    held = (node.name for node in nodes if node.name not in unavailable and is_held(site.nodes[node.name]))
    return Survey(nodes=nodes, unavailable=unavailable, held=frozenset(held))


class _Obstacles:
    def __init__(
        self, site: SlurmSite, settings: SlurmLaunchSettings, workload: BurnInWorkload, ours: Collection[str]
    ) -> None:
        self.site = site
        self.settings = settings
        self.workload = workload
        self.ours = ours
        # A partition or a reservation that does not exist leaves no node out, so that srun names the mistake.
        named = set((settings.partition or "").split(","))
        self.partitions = named & {name for record in site.nodes.values() for name in record.partitions}

    def of(self, name: str) -> str | None:
        if not (record := self.site.nodes.get(name)):
            return "unknown to Slurm"
        return (
            self._of_its_state(record)
            or self._of_reservations(record)
            or self._of_partitions(record)
            or self._of_its_gpus(record)
            or (self._of_its_hold(record) if is_held(record) else None)
        )

    def _of_its_state(self, record: NodeRecord) -> str | None:
        state = record.state - _RESERVED - (_HAS_A_JOB if record.name in self.ours else set())
        if is_held(record):
            state = state - _DRAINED - {"DRAINING"} | ({"ALLOCATED"} if "DRAINING" in state else set())
        availability = availability_of(state)
        if availability in (None, Availability.IDLE):
            return None
        if is_held(record):
            return f"{_HELD}, and {availability}"
        if availability is Availability.BUSY:
            others = sorted(state - _HAS_A_JOB - {"IDLE", "CLOUD", "DYNAMIC_NORM"})
            return "busy" if state & _HAS_A_JOB else f"busy ({', '.join(others).lower().replace('_', ' ')})"
        reason = record.reason or ("not responding" if "NOT_RESPONDING" in state else None)
        return f"{availability} ({reason})" if reason else str(availability)

    def _of_reservations(self, record: NodeRecord) -> str | None:
        if own := self.settings.reservation:
            is_outside = own in self.site.reservations and record.name not in self.site.reservations[own]
            return f"not in the reservation {own}" if is_outside else None
        # A node's state tells of a new reservation only after a while.
        if names := [name for name, nodes in self.site.reservations.items() if record.name in nodes]:
            return f"reserved ({', '.join(names)})"
        return "reserved" if record.state & _RESERVED else None

    def _of_partitions(self, record: NodeRecord) -> str | None:
        if self.partitions and self.partitions.isdisjoint(record.partitions):
            return f"not in the Slurm partition {self.settings.partition}"
        usable = self.partitions.intersection(record.partitions) or record.partitions
        is_shut_out = self.site.partitions and not any(map(self.site.is_open, usable))
        return "in no Slurm partition that is up" if is_shut_out else None

    def _of_its_gpus(self, record: NodeRecord) -> str | None:
        gpus, needed = gpu_count(record.gres or ""), self.workload.gpus_per_node or 0
        return f"short of GPUs (Slurm counts {gpus}, and the test needs {needed})" if 0 < gpus < needed else None

    def _of_its_hold(self, record: NodeRecord) -> str | None:
        if self.settings.lend_held_nodes:
            return None
        if not self.site.may_skip_allocation:
            return f"{_HELD}; run burn-in as root or SlurmUser to test it"
        if "POWERED_DOWN" in record.state:
            return f"{_HELD}, and powered down; set burnIn.slurm.lendHeldNodes to test it"
        if gpu_count(record.gres or "") and (setting := self.site.withholds_gpus):
            return f"{_HELD}, and under {setting} only a job gets its GPUs; set burnIn.slurm.lendHeldNodes to test it"
        return None
