"""What a cloud writes in place of an id that it does not know."""

import re
from collections.abc import Iterable

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning

_WORDS = (
    *("", "empty", "error", "invalid", "missing", "n-a", "nan", "nil", "none", "null", "pending", "placeholder", "tbd"),
    *("no-data", "no-imds-data", "no-topology", "no-value"),
    *("not-applicable", "not-assigned", "not-available", "not-found", "not-known", "not-set", "not-supported"),
    *("unassigned", "unavailable", "undefined", "unknown", "unset", "unspecified", "unsupported"),
)
_ALL_ZEROS = re.compile(r"(?:0x)?0{8}[0-]*")  # a UUID or a GUID; rack 0 and rack 000 are real
_VALUES_SHOWN = 5


def _spelling(value: str) -> str:
    """Separators count in a value with digits, where -1 is not 1."""
    value = value.strip().lower()
    return value if re.search(r"[0-9]", value) else re.sub(r"[\W_]+", "", value)


class Placeholders:
    """Tells ids from placeholders, and remembers the nodes that had one."""

    def __init__(self, extra: Iterable[str] = ()) -> None:
        self._spellings = set(map(_spelling, (*_WORDS, *extra)))
        self._verdicts: dict[str, bool] = {}  # the same few values are on thousands of nodes
        self._seen: dict[str, set[str]] = {}

    def id_or_none(self, node: str, value: str | None) -> str | None:
        if value is None:
            return None
        if value not in self._verdicts:
            spelling = _spelling(value)
            self._verdicts[value] = spelling in self._spellings or bool(_ALL_ZEROS.fullmatch(spelling))
        if not self._verdicts[value]:
            return value
        self._seen.setdefault(node, set()).add(value)
        return None

    def findings(self) -> list[Finding]:
        if not self._seen:
            return []
        values = ", ".join(map(repr, sorted(set[str]().union(*self._seen.values()))[:_VALUES_SHOWN]))
        message = (
            f"{brief(self._seen)}: a placeholder ({values}) stands for a switch or a rack, and is taken for no id."
        )
        return [warning(codes.PLACEHOLDER_ID, message, self._seen)]
