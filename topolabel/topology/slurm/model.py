"""What a Slurm topology file says, in either format."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from topolabel.base import hostlist
from topolabel.base.digest import digest
from topolabel.base.errors import InputError
from topolabel.model.nodes import Node

Version = tuple[int, int]
Plugin = Literal["block", "tree", "flat"]
SwitchPath = tuple[str, ...]  # nearest first
# The release that brought short and empty blocks, and topology.yaml.
SHORT_BLOCKS: Version = (25, 5)
ADVISED_REASON_PREFIX = "topolabel-"  # of a drain that a finding advises and a person types
FOR_A_SHORT_BLOCK = "short-block"
MAX_SWITCH_NAME = 64
MAX_BLOCK_NAME = 2000
MAX_HOSTS = 4 * hostlist.MAX_HOSTS  # in all of a file's lists
FEW_TRAYS = 2  # that a rack may lack and still count as whole
KEPT_PLACE = "# Place kept for"


class Block(NamedTuple):
    name: str
    nodes: tuple[str, ...]


class KeptPlace(NamedTuple):
    """A block that is only a comment, because Slurm would refuse it or lose by it. It returns to this position."""

    position: int  # among the blocks and the other kept places
    block: Block


class TreeSwitch(NamedTuple):
    name: str
    nodes: tuple[str, ...] = ()
    children: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SlurmTopology:
    kind: str  # block, tree or flat; a file written by others may hold more
    name: str = "default"
    blocks: tuple[Block, ...] = ()
    sizes: tuple[int, ...] = ()
    switches: tuple[TreeSwitch, ...] = ()
    rings: tuple[Block, ...] = ()
    kept_places: tuple[KeptPlace, ...] = ()
    as_written: str | None = None  # its YAML, but for its name and whether it is the default

    @property
    def units(self) -> Sequence[Block | TreeSwitch]:
        return self.blocks or self.switches or self.rings

    def slots(self) -> list[Block]:
        """The blocks in their order, with those whose place is kept."""
        slots = list(self.blocks)
        for position, block in self.kept_places:
            slots.insert(position, block)
        return slots

    def places(self) -> dict[str, str]:
        """Each node's block or leaf."""
        return {node: unit.name for unit in self.units for node in unit.nodes}

    def paths(self) -> dict[str, SwitchPath]:
        """Each node's switches, nearest first."""
        parents = {child: switch.name for switch in self.switches for child in switch.children}
        paths: dict[str, SwitchPath] = {}
        for switch in self.switches:
            path = [switch.name]
            while switch.nodes and (parent := parents.get(path[-1])) and parent not in path:
                path.append(parent)
            paths.update(dict.fromkeys(switch.nodes, tuple(path)))
        return paths


@dataclass(slots=True)
class TopologyFile:
    topologies: list[SlurmTopology] = field(default_factory=list)  # the default first
    defects: list[InputError] = field(default_factory=list)  # syntax that slurmctld would not take
    included: list[str] = field(default_factory=list)
    unread_includes: list[InputError] = field(default_factory=list)  # Slurm's own host may have them
    bare_switches: list[str] = field(default_factory=list)  # with neither `Nodes=` nor `Switches=`, even empty
    is_yaml: bool = False
    is_shown: bool = False  # it is what `scontrol show topology` printed, not a file for Slurm to load
    managed_by_bcm: bool = False


def by_kind(
    blocks: Sequence[Block], sizes: Sequence[int], switches: Sequence[TreeSwitch], rings: Sequence[Block]
) -> list[SlurmTopology]:
    """A topology for each kind of line that was found."""
    topologies = []
    if blocks or sizes:
        topologies.append(SlurmTopology("block", blocks=tuple(blocks), sizes=tuple(sizes)))
    if switches:
        topologies.append(SlurmTopology("tree", switches=tuple(switches)))
    if rings:
        topologies.append(SlurmTopology("ring", rings=tuple(rings)))
    return topologies


def of_kind(topologies: Sequence[SlurmTopology], kind: str) -> SlurmTopology:
    """The first of that kind, or an empty one."""
    return next((topology for topology in topologies if topology.kind == kind), SlurmTopology(kind))


def is_partition_name(block: str) -> bool:
    """Such as `<ClusterUUID>.32766` or `A02.32766`, and those with a rack after them."""
    return re.fullmatch(r".+\.[0-9]+(?:_.+)?", block) is not None


def legal_name(name: str, limit: int) -> str:
    """The name itself if Slurm can take it; else a readable part and a hash, so that no two collide."""
    if len(name) <= limit and re.fullmatch(r"[A-Za-z0-9_.-]+", name) and not re.search(r"[0-9]{20}$", name):
        return name
    return with_hash(name, name)


def with_hash(name: str, identity: str) -> str:
    suffix = f"-x{digest(identity, 12)}"
    readable = re.sub(r"[^A-Za-z0-9_.-]+", "_", name)
    return readable[: MAX_SWITCH_NAME - len(suffix)] + suffix


def drain_command(nodes: Sequence[str], why: str) -> str:
    return f"scontrol update NodeName={hostlist.fold(nodes)} State=DRAIN Reason={ADVISED_REASON_PREFIX}{why}"


def drain_advice(lead: str, names: Iterable[str], nodes: Mapping[str, Node], why: str) -> str:
    """`lead` and the command, for those of the nodes that have GPUs and can still be given a job."""
    names = [name for name in names if name not in nodes or not nodes[name].is_cpu_only]
    if undrained := [name for name in names if name not in nodes or not nodes[name].is_out_of_service]:
        return f" {lead}: {drain_command(undrained, why)}"
    return " Slurm already has them out of service." if names else ""


def parse_version(text: str) -> Version:
    match = re.fullmatch(r"(?:slurm\S* |v)?(?P<year>[0-9]{2})\.(?P<month>[0-9]{1,2})(?:\.\S*)?", text.strip())
    if not match:
        raise InputError(f"--slurm-version takes a release such as 24.11, not {text!r}")
    return int(match["year"]), int(match["month"])


def parse_sizes(text: str) -> list[int]:
    if not re.fullmatch(r"\s*[0-9]{1,10}(\s*,\s*[0-9]{1,10})*\s*", text):
        raise InputError(f"--block-sizes takes numbers such as 18,36, not {text!r}")
    return [int(size) for size in text.split(",")]


def parse_plugin(name: str | None) -> Plugin | None:
    """Takes `block` and `topology/block` alike."""
    if name is None:
        return None
    if name.endswith("block"):
        return "block"
    if name.endswith("flat"):
        return "flat"
    return "tree"


def format_of(file_name: str | None) -> Literal["conf", "yaml"]:
    return "yaml" if file_name and file_name.lower().endswith((".yaml", ".yml")) else "conf"
