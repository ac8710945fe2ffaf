"""What one round needs to know of Slurm. Only the list of nodes must be had, and the rest is asked when needed."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from topolabel.base import hostlist
from topolabel.base.errors import InputError, SourceError
from topolabel.clients import slurm
from topolabel.operations.quarantine.slurm import records_in
from topolabel.providers.schedulers.slurm.records import NodeRecord

_CONSTRAINS_DEVICES = re.compile(r"^\s*ConstrainDevices\s*=\s*(\w+)", re.MULTILINE | re.IGNORECASE)


def read_nodes(text: str) -> dict[str, NodeRecord]:
    return {record.name: record for record in records_in(text)}


def read_again(names: Collection[str]) -> dict[str, NodeRecord]:
    return read_nodes(slurm.show_node(",".join(names)))


def listed_nodes(text: str) -> list[str]:
    """Of a host list in Slurm's answer to a question that one can do without."""
    try:
        return [] if text == "(null)" else hostlist.expand(text)
    except InputError:
        return []


class SlurmSite:
    def __init__(self) -> None:
        self._blocks: dict[str | None, dict[str, str]] = {}

    @cached_property
    def nodes(self) -> dict[str, NodeRecord]:
        try:
            return read_nodes(slurm.show_all_nodes())
        except SourceError:  # a wrapper may not know --all
            return read_nodes(slurm.show_nodes())

    @cached_property
    def partitions(self) -> dict[str, dict[str, str]]:
        return slurm.partitions()

    @cached_property
    def reservations(self) -> dict[str, set[str]]:
        """The nodes of each that has begun."""
        return {
            name: set(listed_nodes(fields.get("Nodes", "")))
            for name, fields in slurm.reservations().items()
            if fields.get("State") != "INACTIVE"
        }

    @cached_property
    def version(self) -> tuple[int, int] | None:
        return slurm.version()

    @cached_property
    def has_pmix(self) -> bool:
        return slurm.has_pmix()

    def is_open(self, partition: str) -> bool:
        return self.partitions.get(partition, {}).get("State", "UP") == "UP"

    def is_default(self, partition: str) -> bool:
        return self.partitions.get(partition, {}).get("Default") == "YES"

    def block_maps(self, partitions: Sequence[str]) -> list[dict[str, str]]:
        """Each node's block, in each topology that these partitions use."""
        topologies = {self.partitions.get(name, {}).get("Topology") for name in partitions} or {None}
        for topology in topologies - self._blocks.keys():
            blocks = slurm.blocks(None if topology == "(null)" else topology)
            self._blocks[topology] = {node: name for name, nodes in blocks.items() for node in listed_nodes(nodes)}
        return [self._blocks[topology] for topology in topologies]

    @cached_property
    def _config(self) -> str:
        return slurm.show_config()

    @cached_property
    def may_skip_allocation(self) -> bool:
        slurm_user = re.search(r"^SlurmUser += .*\(([0-9]+)\)", self._config, re.MULTILINE)
        return os.getuid() in (0, int(slurm_user[1]) if slurm_user else 0)

    @cached_property
    def withholds_gpus(self) -> str | None:
        """The setting under which only a job with an allocation can use them."""
        if re.search(r"^SwitchType += .*nvidia_imex", self._config, re.MULTILINE):
            return "switch/nvidia_imex"
        text = self._config
        if not _CONSTRAINS_DEVICES.search(text):  # not every release shows it
            try:
                text = Path(slurm.config_folder() or "/etc/slurm", "cgroup.conf").read_text(errors="replace")
            except OSError:
                return "task/cgroup" if re.search(r"^TaskPlugin += .*cgroup", self._config, re.MULTILINE) else None
        values = _CONSTRAINS_DEVICES.findall(text)
        return "ConstrainDevices" if values and values[-1].lower() not in ("no", "false", "0", "down") else None
