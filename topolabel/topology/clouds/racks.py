"""Names for racks and partitions whose ids may be unique only under the switches above them."""

from collections import Counter
from collections.abc import Mapping

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.topology.clouds import local_ids
from topolabel.topology.clouds.gaps import IdPath
from topolabel.topology.clouds.local_ids import GroupNames, Lineage


def parents_by_switch(ids: Mapping[str, str], paths: Mapping[str, IdPath], are_local: bool) -> dict[str, Lineage]:
    """One rack may be cabled to several leaves, so the tier above them is what usually tells two racks apart."""
    leaves: dict[str, set[IdPath]] = {}
    for node, group in ids.items():
        if node in paths and paths[node][0]:
            leaves.setdefault(group, set()).add(paths[node])
    spans = Counter(frozenset(own) for own in leaves.values() if len(own) > 1)
    each_leaf_counts_anew = are_local or any(racks > 1 for racks in spans.values())
    parents = {}
    for node in ids.keys() & paths.keys():
        path = paths[node]
        above = path if each_leaf_counts_anew or len(path) == 1 else path[1:]
        if above[0] is not None:
            parents[node] = tuple(filter(None, above))
    return parents


def names(ids: Mapping[str, str], parents: Mapping[str, Lineage], what: str, are_local: bool) -> GroupNames:
    """All are by node. A node whose parent is not known joins a group only if no other group could be meant."""
    named = local_ids.distinct_names({node: (ids[node], *above) for node, above in parents.items()}, what, are_local)
    meanings: dict[str, set[str]] = {}
    for node, name in named.by_node.items():
        meanings.setdefault(ids[node], set()).add(name)
    by_node = dict(named.by_node)
    unplaced = []
    for node in ids.keys() - parents.keys():
        candidates = meanings.get(ids[node], {ids[node]})
        if len(candidates) == 1 and not (are_local and parents):
            (by_node[node],) = candidates
        else:
            unplaced.append(node)
    findings = list(named.findings)
    if unplaced:
        message = f"{brief(unplaced)}: their {what} id is unique only under its parent, which is not known for them."
        findings.append(warning(codes.REPEATED_ID, f"{message} They are in no {what}.", unplaced))
    return GroupNames(by_node=by_node, findings=findings)
