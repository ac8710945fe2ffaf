"""A change is data first, so that a dry run, the guards and the real write share one path."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Protocol

from topolabel.base.progress import Progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.kube_node import NodePatch
from topolabel.model.notices import Notice
from topolabel.model.snapshot import Snapshot
from topolabel.views import notices


@dataclass(frozen=True, slots=True)
class Written:
    summary: str | None = None  # a sentence for the operator
    changed: bool = False
    text: str | None = None  # for a target that only makes text
    receipt: str = "OK"  # what Topograph's API answers where there is no text
    findings: Sequence[Finding] = ()
    failure: str | None = None  # why part of it could not be written


@dataclass(frozen=True, slots=True)
class Plan:
    write: Callable[[Progress], Written]
    findings: Sequence[Finding] = ()
    objection: str | None = None  # a guard's reason not to write
    rest: "Callable[[], Plan] | None" = None  # the plan without the changes that the guard objects to
    withheld: Sequence[str] = ()  # in such a rest, those changes in words
    withheld_nodes: Sequence[str] = ()  # where each is worth a message
    override: str = "give --force"  # how a person lets them through
    preview: Callable[[], Written] = Written  # what a dry run shows
    patches: Sequence[NodePatch] = ()  # of the nodes' labels, for the targets that follow them
    drained: Collection[str] = ()  # once it is written, so that the targets after it advise no drain of them
    revisit_at: datetime | None = None

    def withheld_findings(self) -> list[Finding]:
        return [
            warning(codes.CHANGE_WITHHELD, f"Withheld: {each}. If it is right, {self.override}.")
            for each in self.withheld
        ]

    def withheld_notices(self) -> list[Notice]:
        return [notices.of_withheld(change, self.withheld_nodes) for change in self.withheld]

    def only_if(self, may_write: Callable[[], bool]) -> "Plan":
        """It is asked at the moment of writing."""
        rest = self.rest
        return replace(
            self,
            write=lambda progress: self.write(progress) if may_write() else Written(),
            rest=(lambda: rest().only_if(may_write)) if rest else None,
        )


class Target(Protocol):
    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        """Changes nothing. A lock that is entered into `held` lasts until the plan has been written."""
