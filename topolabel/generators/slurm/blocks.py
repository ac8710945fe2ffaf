"""The block topology: one block for each NVLink partition."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.base.errors import InputError, WriteError
from topolabel.base.hostlist import brief
from topolabel.generators.slurm import block_order, block_sizes, rack_blocks, unplaced
from topolabel.generators.slurm.block_layout import BlockLayout
from topolabel.generators.slurm.block_places import BlockPlaces
from topolabel.generators.slurm.block_sizes import ChosenSizes
from topolabel.generators.slurm.carry_over import CarryOver
from topolabel.generators.slurm.options import SlurmOptions
from topolabel.generators.slurm.seating import Roles
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.nodes import Node
from topolabel.topology.slurm import sizes
from topolabel.topology.slurm.model import FOR_A_SHORT_BLOCK, Block, SlurmTopology, drain_advice


class Outcome(NamedTuple):
    topology: SlurmTopology
    findings: list[Finding]
    withheld: list[str]


def build(places: BlockPlaces, carry_over: CarryOver, options: SlurmOptions) -> Outcome:
    nodes = carry_over.nodes
    members: dict[str, list[str]] = {}
    for node, name in (places.current | places.kept).items():
        members.setdefault(name, []).append(node)
    blocks = [Block(name=name, nodes=tuple(hosts)) for name, hosts in members.items()]
    chosen = block_sizes.choose(blocks, places.current, carry_over, options)
    base = chosen.sizes[0]
    roles = Roles(base=base, current=places.current, nodes=nodes)
    findings = list(_cost_of_a_small_base(blocks, chosen, options))
    left_out: set[str] = set()
    if not options.short_blocks_load:
        left_out = {node for block in blocks if len(block.nodes) < base for node in block.nodes}
        blocks = _without_short_blocks(blocks, chosen)
        findings += _about_left_out(left_out, base, nodes)
    if options.block_by == "rack":
        topology = rack_blocks.arranged(blocks, chosen, options.short_blocks_load, findings)
    else:
        paths = {block.name: _path(block, nodes) for block in blocks}
        topology = BlockLayout(chosen=chosen, roles=roles, paths=paths, carry_over=carry_over, options=options).of(
            blocks
        )
    # Jobs for the GPUs are not sent to a site's other machines.
    foreign = {block.name: block for block in blocks if roles.is_foreign(block)}
    counted = [block._replace(nodes=()) if block.name in foreign else block for block in topology.blocks]
    findings += _refused_job_sizes(counted, topology.sizes)
    if options.version is None:
        findings += _about_short_blocks(topology)
    others = {node for block in foreign.values() for node in block.nodes}
    findings += unplaced.without_a_block(nodes, places.current.keys() | left_out, places.kept.keys() - left_out, others)
    return Outcome(topology=topology, findings=findings, withheld=[chosen.withheld] if chosen.withheld else [])


def _path(block: Block, nodes: Mapping[str, Node]) -> block_order.PathFromRoot:
    """The switches that most of the block's nodes are under."""
    paths = [path for name in block.nodes if name in nodes and (path := nodes[name].switches)]
    if not paths:
        return ()
    commonest = paths[0]
    if len(set(paths)) > 1:  # the nodes nearly always agree, and a Counter for every block is slow
        counts = Counter(paths)
        commonest = min(counts, key=lambda path: (-counts[path], path))
    return tuple(reversed(commonest))


def _without_short_blocks(blocks: Sequence[Block], chosen: ChosenSizes) -> list[Block]:
    base = chosen.sizes[0]
    if whole := [block for block in blocks if len(block.nodes) >= base]:
        return whole
    cause = f"no block has {base} nodes, and Slurm 24.11 and older refuse a short block"
    if chosen.are_fixed and not chosen.withheld:
        raise InputError(f"--block-sizes: {cause}")
    raise WriteError(f"{cause}, so the file is unchanged. To lower the base size, give --force")


def _about_left_out(names: set[str], base: int, nodes: Mapping[str, Node]) -> Iterator[Finding]:
    if names:
        lead = (
            "Slurm can still give them jobs, with no regard to NVLink. Put them in a Slurm partition of their own, "
            "or drain them"
        )
        yield warning(
            codes.BLOCK_LEFT_OUT,
            f"{brief(names)}: in no block, because Slurm 24.11 and older refuse one of under {base} nodes."
            + drain_advice(lead, names, nodes, FOR_A_SHORT_BLOCK),
            names,
        )


def _cost_of_a_small_base(blocks: Sequence[Block], chosen: ChosenSizes, options: SlurmOptions) -> Iterator[Finding]:
    base, largest = chosen.sizes[0], chosen.largest
    if base < largest and chosen.are_fixed:
        yield warning(
            codes.BASE_SIZE_LOWERED,
            f"The base size is {base} but blocks have up to {largest} nodes, so Slurm may split a job of more "
            f"than {base} nodes across blocks even though one could hold it.",
        )
    elif base < largest and options.short_blocks_load:
        yield warning(
            codes.BASE_SIZE_LOWERED,
            f"The base size stays {base}, since most racks are no larger, so Slurm may split a job of {base + 1} to "
            f"{largest} nodes that one block could hold. To raise it, try --block-sizes {largest} with --dry-run.",
            (node for block in blocks if len(block.nodes) == largest for node in block.nodes),
        )
    elif base < largest:
        yield warning(
            codes.BASE_SIZE_LOWERED,
            f"The base size is {base}, not {largest}, because Slurm 24.11 and older refuse a short block. "
            f"A job of more than {base} nodes may now be split across partitions even though one could hold it. "
            "Slurm 25.05 and later need no such change.",
            (node for block in blocks if base <= len(block.nodes) < largest for node in block.nodes),
        )


def _about_short_blocks(topology: SlurmTopology) -> Iterator[Finding]:
    base = topology.sizes[0]
    if short := [block for block in topology.blocks if len(block.nodes) < base]:
        yield warning(
            codes.NEEDS_SLURM_25_05,
            f"{len(short)} {'block is' if len(short) == 1 else 'blocks are'} smaller than the base size of {base}, "
            "which stops Slurm 24.11 and older from starting. No scontrol is on the PATH to ask; "
            "give --slurm-version.",
            (node for block in short for node in block.nodes),
        )


def _refused_job_sizes(blocks: Sequence[Block], planned: Sequence[int]) -> Iterator[Finding]:
    if spans := sizes.refused([len(block.nodes) for block in blocks], planned):
        short = hostlist.ordered(node for block in blocks if len(block.nodes) < planned[0] for node in block.nodes)
        yield warning(
            codes.JOB_SIZES_REFUSED,
            f"Even on an idle cluster, Slurm will refuse jobs of {sizes.describe(spans)} nodes, because it counts "
            f"every block as a full {planned[0]} nodes. Such jobs need a smaller --segment.",
            short,
        )
