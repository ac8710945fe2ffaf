"""A notice as the body of a webhook's request."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from topolabel.base.clock import stamp
from topolabel.base.digest import digest
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.base.terminal import printable
from topolabel.model.burn_in import BurnInFault
from topolabel.model.faults import Fault
from topolabel.model.notices import Notice
from topolabel.model.quarantine import JournalEntry

_LONGEST_TEXT = 3000


def of_fault(fault: Fault) -> Notice:
    lines = [f"Job {fault.job_name}: a fault of {fault.part} ({fault.confidence} confidence).", fault.action]
    return Notice(
        kind="verdict",
        cause=fault.part,
        text="\n".join(map(printable, [*lines, *filter(None, [fault.evidence])])),
        nodes=[fault.node] if fault.node else [],
        details=fault._asdict() | {"time": stamp(fault.time), "job_start": stamp(fault.job_start)},
    )


def of_burn_in_fault(fault: BurnInFault) -> Notice:
    lines = [f"Burn-in: a fault of {fault.part}, on the {fault.plane} plane.", fault.action, fault.evidence]
    return Notice(
        kind="burn-in",
        cause=fault.part,
        text="\n".join(map(printable, lines)),
        nodes=[fault.node] if fault.node else [],
        details=fault._asdict() | {"time": stamp(fault.time), "nodes": list(fault.nodes)},
    )


def of_journal(entries: Sequence[JournalEntry]) -> list[Notice]:
    """Nodes that are taken or returned together for one reason are one cause."""
    found = []
    for (action, reason), own in grouped(entries, lambda entry: (entry.action, entry.reason)).items():
        nodes, first = [entry.node for entry in own], own[0]
        what = "Took {} out of service" if action == "take" else "Returned {} to service"
        lines = [
            f"{what.format(brief(nodes))}: {reason}.",
            *([first.evidence] if len(own) == 1 and first.evidence != reason else []),
        ]
        found.append(
            Notice(
                kind="quarantine" if action == "take" else "release",
                cause=f"{first.node} {first.time}",
                text="\n".join(map(printable, lines)),
                nodes=nodes,
                details={"scheduler": first.scheduler, "reason": reason, "evidence": first.evidence},
            )
        )
    return found


def of_withheld(change: str, nodes: Sequence[str] = ()) -> Notice:
    """While a fault spreads, the nodes and the numbers in it change, but it is the same cause.

    Where `nodes` are given, each is one that still takes jobs, and a cause of its own.
    """
    cause = re.sub(r"\S*[0-9]\S*|\(.*?\)", "", change)
    return Notice(
        kind="withheld",
        cause=" ".join(cause.split()),
        text=printable(f"Withheld: {change}."),
        nodes=nodes,
        is_for_each_node=bool(nodes),
    )


def as_json(notice: Notice, now: float) -> dict[str, Any]:
    return {
        "format": 1,
        "id": digest(f"{notice.kind} {notice.cause} {now}", 16),
        "kind": notice.kind,
        "time": stamp(now),
        "text": notice.text[:_LONGEST_TEXT],
        "nodes": list(notice.nodes),
        "details": dict(notice.details),
    }


def for_slack(body: dict[str, Any], is_late: bool = False) -> dict[str, Any]:
    """A log line can then neither call the channel, nor pose as a link, nor have one fetched."""
    when = f", as of {body['time']}" if is_late else ""  # a later message may have overtaken it
    text = escape(f"topolabel{when}: {body['text']}", quote=False)
    return {"text": text, "mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
