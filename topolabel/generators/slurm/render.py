"""Topologies as text. It holds no date, so an unchanged cluster gives an unchanged file."""

from collections.abc import Sequence
from textwrap import indent
from typing import Any

from topolabel.base.hostlist import fold
from topolabel.topology.slurm.model import KEPT_PLACE, Block, SlurmTopology, TreeSwitch

_NOTICE = "# Written by topolabel. Edits are lost when it next runs."


def conf(topology: SlurmTopology) -> str:
    lines = [_NOTICE, f"# slurm.conf needs: TopologyPlugin topology/{topology.kind}"]
    kept = {place.position for place in topology.kept_places}
    for position, block in enumerate(topology.slots()):
        start, separator = (f"{KEPT_PLACE} ", ": ") if position in kept else ("BlockName=", " Nodes=")
        listed = separator + fold(block.nodes) if block.nodes else ""  # a bare `Nodes=` is fatal
        lines.append(start + block.name + listed)
    if topology.sizes:
        lines.append(f"BlockSizes={','.join(map(str, topology.sizes))}")
    for switch in topology.switches:
        members = f" Nodes={fold(switch.nodes)}" if switch.nodes else f" Switches={fold(switch.children)}"
        lines.append(f"SwitchName={switch.name}{members if switch.nodes or switch.children else ''}")
    return "\n".join(lines) + "\n"


def yaml(topologies: Sequence[SlurmTopology]) -> str:
    from topolabel.base import yaml_text

    entries = []
    for position, topology in enumerate(topologies):
        title = {"topology": topology.name} if topology.name else {}
        body = topology.as_written or yaml_text.dump({topology.kind: _body(topology)})
        entries.append(yaml_text.dump([{**title, "cluster_default": position == 0}]) + indent(body, "  "))
    return f"{_NOTICE}\n---\n{''.join(entries)}"


def _body(topology: SlurmTopology) -> Any:
    if topology.kind == "block":
        return {"block_sizes": list(topology.sizes), "blocks": [_block_entry(block) for block in topology.blocks]}
    if topology.kind == "tree":
        return {"switches": [_switch_entry(switch) for switch in topology.switches]}
    return True  # `flat: true`


def _block_entry(block: Block) -> dict[str, str]:
    if block.nodes:
        return {"block": block.name, "nodes": fold(block.nodes)}
    return {"block": block.name}


def _switch_entry(switch: TreeSwitch) -> dict[str, str]:
    if switch.nodes:
        return {"switch": switch.name, "nodes": fold(switch.nodes)}
    if switch.children:
        return {"switch": switch.name, "children": fold(switch.children)}
    return {"switch": switch.name}
