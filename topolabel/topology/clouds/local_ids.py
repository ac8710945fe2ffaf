"""Names for groups whose ids are unique only under their parents, such as rack 1 of each block."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from topolabel.base.digest import digest
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.label_keys import legal_value

Lineage = tuple[str, ...]  # a group's own id, then those of the groups above it
_IDS_SHOWN = 5


class GroupNames(NamedTuple):
    by_node: dict[str, str]
    findings: list[Finding]


def distinct_names(lineages: Mapping[str, Lineage], what: str, are_local: bool = False) -> GroupNames:
    """`lineages` is by node, for one tier. A longer name is made of its own lineage alone, so others cannot move it."""
    sizes = Counter(lineages.values())
    namesakes = grouped(sizes, lambda lineage: lineage[0])
    repeated = [groups for groups in namesakes.values() if len(groups) > 1]
    qualified = {group for groups in repeated for group in groups}
    strays: set[Lineage] = set()
    if are_local:
        qualified = set(sizes)
    elif all(sum(sizes[group] > 1 for group in groups) < 2 for groups in repeated):
        # Only lone nodes reuse an id. They are likely to be mislabelled, and must not rename a whole group.
        contested = {group[0] for group in qualified if sizes[group] > 1}
        qualified = {group for group in qualified if sizes[group] == 1}
        strays = {group for group in qualified if group[0] in contested}
    names = {group: group[0] for group in sizes.keys() - qualified}
    names |= _qualified_names(qualified, taken=names.values())
    findings = [] if are_local else _findings(lineages, qualified - strays, strays, what)
    return GroupNames(by_node={node: names[lineage] for node, lineage in lineages.items()}, findings=findings)


def _qualified_names(groups: Collection[Lineage], taken: Collection[str]) -> dict[Lineage, str]:
    joined = {group: ".".join(reversed(group)) for group in groups}
    uses = Counter([*joined.values(), *taken])
    # An id may itself hold a dot.
    return {
        group: legal_value(name if uses[name] == 1 else f"{name}-{digest(repr(group), 8)}")
        for group, name in joined.items()
    }


def _findings(lineages: Mapping[str, Lineage], reused: set[Lineage], strays: set[Lineage], what: str) -> list[Finding]:
    findings = []
    if nodes := [node for node, lineage in lineages.items() if lineage in reused]:
        message = (
            f"{brief(nodes)}: their {what} id ({_listed(reused)}) is used under several parents, so each such group "
            "is named after its parents too."
        )
        findings.append(note(codes.REPEATED_ID, message, nodes))
    if nodes := [node for node, lineage in lineages.items() if lineage in strays]:
        message = (
            f"{brief(nodes)}: their {what} id ({_listed(strays)}) has another parent on other nodes, so each is in "
            "a group of its own. Check what the cloud says of them."
        )
        findings.append(warning(codes.REPEATED_ID, message, nodes))
    return findings


def _listed(groups: set[Lineage]) -> str:
    ids = sorted({group[0] for group in groups})
    return ", ".join(ids[:_IDS_SHOWN]) + (", ..." if len(ids) > _IDS_SHOWN else "")
