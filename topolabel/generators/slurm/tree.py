"""The tree topology. Each node goes under one leaf, because Slurm refuses large jobs if it is under several."""

from collections import Counter
from collections.abc import Mapping

from topolabel.base.errors import InputError
from topolabel.base.hostlist import brief, natural_key
from topolabel.generators.slurm import unplaced
from topolabel.generators.slurm.carry_over import CarryOver
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.snapshot import Snapshot
from topolabel.topology.slurm.model import MAX_SWITCH_NAME, SlurmTopology, SwitchPath, TreeSwitch, legal_name, with_hash

_MAX_DEPTH = 20  # slurmctld gives up on deeper trees
_UNSEEN_ROOT = "fabric"  # without it, no job could span two leaf groups


def of(
    snapshot: Snapshot, carry_over: CarryOver, catch_all: str | None, findings: list[Finding]
) -> SlurmTopology | None:
    nodes = carry_over.nodes
    seen = {name: node.switches for name, node in nodes.items() if node.switches}
    if not seen:
        return None
    if snapshot.has_unseen_tiers:
        seen = {name: (*path, _UNSEEN_ROOT) for name, path in seen.items()}
    if catch_all and any(catch_all in path for path in seen.values()):
        raise InputError(f"--catch-all (catchAll): a switch is called {catch_all} already; choose another name")
    paths, kept = carry_over.tree_paths(seen)
    findings += unplaced.kept([name for name in kept if paths[name][0] != catch_all], "leaf", nodes, others=())
    roots = {path[-1] for path in paths.values()} - {catch_all}
    loose = sorted(nodes.keys() - paths.keys())
    if catch_all:
        # It is a root of its own: under the fabric's, a job could span nodes that the fabric does not join.
        paths |= dict.fromkeys(loose, (catch_all,))
    elif loose:
        message = (
            f"{brief(loose)}: under no switch of the tree. Slurm gives such nodes one-node jobs at most; "
            "--catch-all NAME gives them a leaf."
        )
        findings.append(warning(codes.NO_LEAF, message, loose))
    if len(roots) > 1 and all(finding.code != codes.IB_SEPARATE_FABRICS.name for finding in snapshot.findings):
        message = f"The tree has {len(roots)} roots. No job can span them without TopologyParam=TopoOptional."
        findings.append(note(codes.SEPARATE_ROOTS, message))
    return build(paths)


def build(paths: Mapping[str, SwitchPath]) -> SlurmTopology:
    """A switch is identified by its whole path to the root, so no input can make a cycle or a repeat."""
    hosts: dict[SwitchPath, list[str]] = {}
    for node, path in paths.items():
        if len(path) >= _MAX_DEPTH:
            path = (*path[: _MAX_DEPTH - 2], path[-1])  # the nearest switches and the root
        hosts.setdefault(path, []).append(node)
    parents = {path[depth:] for path in hosts for depth in range(1, len(path))}
    # Slurm refuses a switch with both nodes and switches beneath it, so such nodes get a leaf of their own.
    for path in parents.intersection(hosts):
        hosts.setdefault((f"{path[0]}-hosts", *path), []).extend(hosts.pop(path))
    nodes_beneath: Counter[SwitchPath] = Counter()
    for path, nodes in hosts.items():
        for depth in range(len(path)):
            nodes_beneath[path[depth:]] += len(nodes)
    names = _names(nodes_beneath)
    children: dict[SwitchPath, list[str]] = {}
    for path in nodes_beneath:
        children.setdefault(path[1:], []).append(names[path])
    deepest_first = sorted(nodes_beneath, key=lambda path: (-len(path), natural_key(names[path])))
    switches = tuple(
        TreeSwitch(name=names[path], nodes=tuple(hosts.get(path, ())), children=tuple(children.get(path, ())))
        for path in deepest_first
    )
    return SlurmTopology("tree", switches=switches)


def _names(nodes_beneath: Counter[SwitchPath]) -> dict[SwitchPath, str]:
    """If two switches have one name, the one with more nodes keeps it, so that a miscabled node renames nothing."""
    names: dict[SwitchPath, str] = {}
    taken: set[str] = set()
    for path in sorted(nodes_beneath, key=lambda path: (-nodes_beneath[path], -len(path), path)):
        name = legal_name(path[0], MAX_SWITCH_NAME)
        names[path] = with_hash(path[0], repr(path)) if name in taken else name
        taken.add(names[path])
    return names
