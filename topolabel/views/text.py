"""Findings and other outside text, made safe for a terminal."""

import re

from topolabel.model import Finding

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def finding_line(finding: Finding) -> tuple[str, str]:
    """The tag and the message."""
    return f"{'warning' if finding.severity == 'warning' else 'note'}[{printable(finding.code)}]:", printable(
        finding.message
    )
