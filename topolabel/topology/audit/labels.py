"""Holds a cluster's labels against the hardware."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model import label_keys as keys
from topolabel.model.finding_codes import FindingCode
from topolabel.model.findings import Finding, warning
from topolabel.model.kube_node import KubeNode, NodePatch
from topolabel.topology.audit import membership
from topolabel.topology.audit.slurm import switch_drift

_FIX = "Run `topolabel label`, or check the agent or controller that should."


def audit(
    cluster: Mapping[str, KubeNode],
    known: Collection[str],
    patches: Sequence[NodePatch],
    with_usual_keys: Callable[[KubeNode], KubeNode],
) -> Iterator[Finding]:
    """`patches` would make the labels true, and `known` are the cluster's nodes that the sources name.

    Shared keys may hold another tool's names, so only their grouping counts. topolabel's own must be exact.
    """
    yield from _stale_or_missing(patches)
    cluster = {name: with_usual_keys(node) for name, node in cluster.items()}
    patched = cluster | {change.node.name: with_usual_keys(change.applied()) for change in patches}
    believed = _accelerators(cluster, known)
    actual = _accelerators(patched, known)
    for value, parts in membership.mixed(believed, actual).items():
        message = f"accelerator={value} spans partitions that share no NVLink: {membership.describe(parts)}. {_FIX}"
        yield warning(codes.STALE_LABEL, message, membership.nodes_of(parts))
    for partition, parts in membership.mixed(actual, believed).items():
        message = f"Partition {partition} has several accelerator values: {membership.describe(parts)}. {_FIX}"
        yield warning(codes.STALE_LABEL, message, membership.nodes_of(parts))
    believed_paths = {name: keys.switches_in(cluster[name].labels) for name in known}
    actual_paths = {name: keys.switches_in(patched[name].labels) for name in known}
    yield from switch_drift(believed_paths, actual_paths, "label value", _FIX)


def _stale_or_missing(patches: Sequence[NodePatch]) -> Iterator[Finding]:
    faults: dict[tuple[FindingCode, str], list[str]] = {}
    for change in patches:
        for key, value in change.labels.items():
            must_be_exact = key.startswith(keys.PREFIX) or key == keys.GPU_CLIQUE
            present = key in change.node.labels
            if present and (value is None or must_be_exact):
                faults.setdefault((codes.STALE_LABEL, key), []).append(change.node.name)
            elif not present and not must_be_exact:
                faults.setdefault((codes.MISSING_LABEL, key), []).append(change.node.name)
    for (code, key), names in sorted(faults.items()):
        fault = "no longer true" if code is codes.STALE_LABEL else "missing"
        yield warning(code, f"{brief(names)}: {key} is {fault}. {_FIX}", names)


def _accelerators(nodes: Mapping[str, KubeNode], names: Collection[str]) -> dict[str, str]:
    return {name: nodes[name].labels[keys.ACCELERATOR] for name in names if keys.ACCELERATOR in nodes[name].labels}
