"""What the programs that run on each host share: whose output a text is, and how a failure is told."""

import re
from collections.abc import Mapping

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.readings import Reading
from topolabel.providers.gpu import fanout
from topolabel.providers.saved_file import SavedFile


def outputs(file: SavedFile, sign: re.Pattern[str], host: str | None) -> dict[str, str]:
    """By host. `sign` is in every good output, and `host` is whose the text is if it has no prefixes."""
    by_host = fanout.by_host(file.document.text)
    if any(map(sign.search, by_host.values())):
        # Without a digit, a name before a colon is more likely a title.
        return {name: text for name, text in by_host.items() if sign.search(text) or re.search(r"[0-9]", name)}
    if not host:
        raise file.document.error("this is one node's output; say which node's, as HOST=FILE")
    return {host: file.document.text}


def unread(program: str, problems: Mapping[str, str]) -> list[Finding]:
    """One host that failed costs the others nothing."""
    said = {
        place: " ".join(text.replace(place, "").split())[:160].rstrip(".") or "it printed nothing"
        for place, text in problems.items()
    }
    return [
        warning(codes.LINKS_UNREAD, f"{program} told nothing of {brief(places)}: {problem}.")
        for problem, places in grouped(said, said.__getitem__).items()
    ]


def tells_of_a_hosts_links(reading: Reading) -> bool:
    return any(report.host for report in reading.link_reports) and not reading.taken_at


def rate_in(text: object) -> float:
    """A bit error rate such as 15E-255. What is none, such as N/A, is 0."""
    found = re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]{1,9})?[eE]-[0-9]{1,3}", str(text).strip())
    return float(found[0]) if found else 0
