"""Slurm's topology.conf and topology.yaml, from a snapshot and the file they replace."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from topolabel.base import hostlist
from topolabel.base.errors import InputError
from topolabel.base.hostlist import brief
from topolabel.generators.slurm import block_places, blocks, render, takeover, tree
from topolabel.generators.slurm.carry_over import CarryOver, OldFile
from topolabel.generators.slurm.options import SlurmOptions
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.topology.slurm.model import SlurmTopology

_NO_OLD_FILE = OldFile()


@dataclass(frozen=True, slots=True)
class SlurmFile:
    text: str
    topologies: Sequence[SlurmTopology]  # the default first
    findings: Sequence[Finding]
    withheld: Sequence[str] = ()  # changes of size that were called for, but need `--force` and are not in the text


@dataclass(slots=True)
class _Built:
    topologies: list[SlurmTopology] = field(default_factory=list)  # the default first
    findings: list[Finding] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)


def generate(snapshot: Snapshot, options: SlurmOptions, old: OldFile = _NO_OLD_FILE) -> SlurmFile:
    options.check()
    built = (
        _named(snapshot, options, old)
        if options.named
        else _by_kind(snapshot, options, old, every_kind=options.format == "yaml")
    )
    if options.format == "conf":
        topologies, text = built.topologies, render.conf(built.topologies[0])
    else:
        chosen = options.named[0].is_default if options.named else options.plugin is not None
        topologies = takeover.with_the_others(built.topologies, old.topologies, default_is_chosen=chosen)
        if not options.named and not old.is_named:
            topologies.append(SlurmTopology("flat", name="flat"))
        text = render.yaml(topologies)
        built.findings += takeover.about_the_others(topologies)
        if options.version is None and not options.named:
            built.findings.append(note(codes.NEEDS_SLURM_25_05, "Slurm 24.11 and older ignore topology.yaml."))
    return SlurmFile(text=text, topologies=topologies, findings=built.findings, withheld=built.withheld)


def _by_kind(snapshot: Snapshot, options: SlurmOptions, old: OldFile, every_kind: bool) -> _Built:
    nodes = {node.name: node for node in snapshot.nodes}
    if not hostlist.are_host_names(nodes):  # one check of all the names is faster than one for each
        nodes = {name: node for name, node in nodes.items() if hostlist.is_host_name(name)}
    built = _Built(findings=list(_unwritable_names(snapshot, nodes)))
    names = {}

    def carry_over(kind: str) -> CarryOver:
        heir = takeover.heir(old.topologies, kind, nodes)
        names[kind] = heir.topology.name if options.format == "yaml" else "default"
        return old.carry_over(heir.topology, heir.nodes, keeps_absent=not options.nodes_are_chosen)

    of_blocks = carry_over("block")
    places = block_places.places(of_blocks, snapshot.racks, options, built.findings)
    has_blocks = bool(places.current or places.kept)
    wants_blocks = has_blocks or options.block_sizes or options.block_by != "partition"
    plugin = options.plugin or ("block" if wants_blocks else "tree")
    if has_blocks and (plugin == "block" or every_kind):
        outcome = blocks.build(places, of_blocks, options)
        built.topologies.append(outcome.topology)
        built.findings += outcome.findings
        built.withheld += outcome.withheld
    if plugin == "tree" or every_kind:
        built.topologies += filter(None, [tree.of(snapshot, carry_over("tree"), options.catch_all, built.findings)])
    if all(topology.kind != plugin for topology in built.topologies):
        raise InputError(_why_nothing(plugin, options, snapshot.nodes))
    default_first = sorted(built.topologies, key=lambda topology: topology.kind != plugin)
    built.topologies = [replace(topology, name=names[topology.kind]) for topology in default_first]
    return built


def _named(snapshot: Snapshot, options: SlurmOptions, old: OldFile) -> _Built:
    built = _Built()
    for each in options.named:
        topology = SlurmTopology("flat")
        if each.options.plugin != "flat" and each.nodes == frozenset():
            message = f"The topology {each.name} has no members, so it is flat."
            built.findings.append(note(codes.NO_MEMBERS, message))
        elif each.options.plugin != "flat":
            nodes = tuple(node for node in snapshot.nodes if not each.nodes or node.name in each.nodes)
            are_chosen = bool(each.nodes) and not each.pod_selector  # a pod that restarts is still a member
            own = replace(each.options, format="yaml", nodes_are_chosen=are_chosen or options.nodes_are_chosen)
            own.check()
            same_name = [previous for previous in old.topologies if previous.name == each.name]
            part = _by_kind(replace(snapshot, nodes=nodes), own, replace(old, topologies=same_name), every_kind=False)
            topology = part.topologies[0]
            built.findings += part.findings
            built.withheld += part.withheld
        built.topologies.append(replace(topology, name=each.name))
    return built


def _unwritable_names(snapshot: Snapshot, nodes: Mapping[str, Node]) -> Iterator[Finding]:
    if len(nodes) < len(snapshot.nodes):
        left_out = [node.name for node in snapshot.nodes if node.name not in nodes]
        listed = ", ".join(map(repr, left_out[:5]))
        yield warning(codes.BAD_NODE_NAME, f"Left out, since no Slurm node can be called {listed}.", left_out)


def _status(node: Node) -> str:
    if node.partition:
        return "ok"
    if node.unread:
        return "no GPU reading"
    return f"{node.state}: {node.reason}" if node.reason else str(node.state)


def _why_nothing(plugin: str, options: SlurmOptions, nodes: Sequence[Node]) -> str:
    by_status: dict[str, list[str]] = {}
    for node in nodes:
        by_status.setdefault(_status(node), []).append(node.name)
    counts = "; ".join(f"{len(names)} {status} ({brief(names, 60)})" for status, names in sorted(by_status.items())[:8])
    seen = f"Of {len(nodes)} nodes: {counts}" if nodes else "The sources name no host (see --guid-map and --nodes)"
    if plugin == "block" and options.block_by != "leaf":
        return (
            f"nothing to make a block of: no node is in an NVLink partition. {seen}. Add nvidia-smi output to the "
            "sources; without multi-node NVLink, use --plugin tree or --block-by leaf"
        )
    also = "in an NVLink partition or " if not options.plugin and plugin == "tree" else ""
    return f"nothing to write: no node is {also}on a known switch. {seen}. Add ibnetdiscover output to the sources"
