"""What the readers of both controllers share."""

import re
import sys
from collections.abc import Sequence

from topolabel.model import finding_codes as codes
from topolabel.model.controllers import ControllerView
from topolabel.model.findings import Finding, warning
from topolabel.model.readings import Reading, Trust


def reading_of(source: str, view: ControllerView, findings: Sequence[Finding] = ()) -> Reading:
    if not any(view):
        empty = f"{source} lists no tray, GPU or partition, so no node's state is taken from it."
        findings = [*findings, warning(codes.CONTROLLER_EMPTY, empty)]
    return Reading(source=source, trust=Trust.CONTROLLER, controller=view, findings=findings)


def text(value: object) -> str | None:
    """Most of it repeats for each GPU, so it is stored once."""
    return sys.intern(value.strip()) or None if isinstance(value, str) else None


def whole_number(value: object) -> int | None:
    """JSON writers give 64 bits as text. As a float it has lost its last digits, and could name another GPU."""
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,20}|0x[0-9a-fA-F]{1,16}", value):
        return int(value, 16 if "x" in value else 10)
    return value if isinstance(value, int) and not isinstance(value, bool) else None
