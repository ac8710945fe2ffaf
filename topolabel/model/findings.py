"""Something irregular that the operator should know."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from topolabel.base import hostlist
from topolabel.model.finding_codes import FindingCode

Severity = Literal["warning", "info"]


@dataclass(frozen=True, slots=True, order=True)
class Finding:
    code: str
    severity: Severity
    nodes: tuple[str, ...]
    message: str


def warning(code: FindingCode, message: str, nodes: Iterable[str] = ()) -> Finding:
    return Finding(code=code.name, severity="warning", nodes=tuple(hostlist.ordered(nodes)), message=message)


def note(code: FindingCode, message: str, nodes: Iterable[str] = ()) -> Finding:
    return Finding(code=code.name, severity="info", nodes=tuple(hostlist.ordered(nodes)), message=message)


def about(finding: Finding, nodes: Iterable[str]) -> Finding:
    """The same finding for fewer nodes, or for the same under other names. A message that starts with them follows."""
    own = tuple(hostlist.ordered(nodes))
    if own == finding.nodes:
        return finding
    rest = finding.message.removeprefix(f"{hostlist.brief(finding.nodes)}: ")
    return replace(finding, nodes=own, message=rest if rest == finding.message else f"{hostlist.brief(own)}: {rest}")
