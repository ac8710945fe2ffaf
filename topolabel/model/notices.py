"""Something that a person should be told of."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

WEBHOOK_VARIABLE = "TOPOLABEL_WEBHOOK_URL"


class Notice(NamedTuple):
    kind: Literal["verdict", "quarantine", "release", "withheld"]
    cause: str  # notices of one cause make one message
    text: str
    nodes: Sequence[str] = ()
    details: Mapping[str, Any] = {}
