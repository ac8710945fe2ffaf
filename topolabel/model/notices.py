"""Something that a person should be told of."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from topolabel.base.digest import digest

WEBHOOK_VARIABLE = "TOPOLABEL_WEBHOOK_URL"


class Notice(NamedTuple):
    kind: Literal["verdict", "burn-in", "quarantine", "release", "withheld"]
    cause: str  # notices of one cause make one message
    text: str
    nodes: Sequence[str] = ()
    details: Mapping[str, Any] = {}
    is_for_each_node: bool = False  # so that it is news again when another node joins it

    @property
    def causes(self) -> list[str]:
        parts = self.nodes if self.is_for_each_node else [""]
        return [digest(f"{self.kind} {self.cause} {part}", 32) for part in parts]
