"""A notice as the body of a webhook's request."""

from html import escape
from typing import Any

from topolabel.base.clock import stamp
from topolabel.base.digest import digest
from topolabel.base.terminal import printable
from topolabel.model.faults import Fault
from topolabel.model.notices import Notice

_LONGEST_TEXT = 3000


def of_fault(fault: Fault) -> Notice:
    lines = [f"Job {fault.job}: a fault of {fault.part} ({fault.confidence} confidence).", fault.action]
    return Notice(
        kind="verdict",
        cause=fault.part,
        text="\n".join(map(printable, [*lines, *filter(None, [fault.evidence])])),
        nodes=[fault.node] if fault.node else [],
        details=fault._asdict() | {"time": stamp(fault.time), "job_start": stamp(fault.job_start)},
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


def for_slack(body: dict[str, Any]) -> dict[str, Any]:
    """A log line can then neither call the channel, nor pose as a link, nor have one fetched."""
    text = escape(f"topolabel: {body['text']}", quote=False)
    return {"text": text, "mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
