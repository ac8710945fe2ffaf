"""`mlxlink -d DEVICE -c --json`, from one adapter or from many.

    mlx5_0
    {"status": {"code": 0, "message": "success"}, "result": {"output": {"Operational Info": {"State": "Active"},
     "Physical Counters and BER Info": {"Symbol BER": "15E-255", "Link Down Counter": "0"}}}}

The JSON does not name its adapter, so that comes from a line above it or from the file's name.
"""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from topolabel.base import hostlist
from topolabel.model.cables import Health
from topolabel.model.link_reports import Complaint, Count, LinkReport, PortEnd, PortReport
from topolabel.model.readings import Reading, Trust
from topolabel.providers.link_health import of_hosts
from topolabel.providers.saved_file import SavedFile
from topolabel.topology.links.errors import thresholds
from topolabel.topology.links.rates import gigabits

_SECTION = re.compile(r'"(?:Operational Info|Physical Counters and BER Info)"')
_START = re.compile(r'\{\s*"(?:result|status)"')
_FAILURE = re.compile(r"-E- Failed to open device")
_ANY_OUTPUT = re.compile(f"{_START.pattern}|{_FAILURE.pattern}")
_DEVICE = re.compile(r"mlx[0-9]_(?:bond_)?[0-9]+")
_DEVICE_OPTION = re.compile(r"mlxlink .{0,80}?(?:-d|--device)[ =]+([\w/:.]+)")
_DEVICE_IN_A_NAME = re.compile(rf"[-_.]?(?:mlxlink[-_.])?{_DEVICE.pattern}.*")
_UNUSED = re.compile(r"unplugged|not plugged|closed by command", re.IGNORECASE)


def recognises(file: SavedFile) -> bool:
    failure = file.first_object.keys() - {"result"} == {"status"} and _part(file.first_object, "status").get("code")
    return bool(_SECTION.search(file.head)) or failure == 1


def resembles(file: SavedFile) -> bool:
    """What it prints when it fails before it has read its options."""
    return bool(_FAILURE.search(file.head))


def read_saved(file: SavedFile) -> list[Reading]:
    source = file.document.name
    named = _DEVICE.search(PurePath(source).name)
    reports = []
    problems = {}
    for host, text in of_hosts.outputs(file, _ANY_OUTPUT, _host_of(file)).items():
        replies = list(_replies(text))
        if not replies:
            problems[host] = text
        for number, (above, reply) in enumerate(replies, 1):
            unnamed = f"adapter {number} of {len(replies)}" if len(replies) > 1 else named and named[0]
            device = _device_in(above) or unnamed
            sections = _part(_part(reply, "result"), "output")
            if port := _port(sections):
                has_counters = "Physical Counters and BER Info" in sections
                report = LinkReport(program="mlxlink", source=source, host=host, device=device)
                # With no counters read, nothing says that they were zero.
                reports.append(report._replace(ports=(port,), program="mlxlink -c" if has_counters else "mlxlink"))
            else:
                said = _part(reply, "status").get("message") or "its JSON is cut short or damaged"
                problems[f"{host} {device or ''}".strip()] = str(said)
    return [
        Reading(source=source, trust=Trust.GPU, findings=of_hosts.unread("mlxlink", problems), link_reports=reports)
    ]


def _host_of(file: SavedFile) -> str | None:
    """`n01-mlx5_0.json` and `n01/mlx5_0.json` are both from n01."""
    if not file.host:
        return None
    host = _DEVICE_IN_A_NAME.sub("", file.host) or PurePath(file.document.name).parent.name
    return host if hostlist.is_host_name(host) and not host.startswith("mlxlink") else None


def _replies(text: str) -> Iterator[tuple[str, Any]]:
    """Each after the text above it. One that cannot be parsed is None."""
    end = 0
    while start := _START.search(text, end):
        above = text[end : start.start()]
        try:
            reply, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            yield above, None
            return
        yield above, reply


def _device_in(text: str) -> str | None:
    found: list[str] = _DEVICE.findall(text) or _DEVICE_OPTION.findall(text)
    return found[-1] if found else None


def _part(value: Any, key: str) -> dict[str, Any]:
    part = value.get(key) if isinstance(value, dict) else None
    return part if isinstance(part, dict) else {}


def _port(sections: dict[str, Any]) -> PortReport | None:
    counters, state = (
        _part(sections, "Physical Counters and BER Info"),
        _part(sections, "Operational Info").get("State"),
    )
    if not counters and not state:
        return None
    advice = str(_part(sections, "Troubleshooting Info").get("Recommendation") or "").strip().rstrip(".")[:160]
    values = {name: str(counters.get(name)) for name in thresholds.OF_CABLES}
    counts = {name: int(text) for name, text in values.items() if re.fullmatch(r"[0-9]{1,20}", text)}
    complaints: tuple[Complaint, ...] = ()
    if state in (None, "Active"):
        symbol, effective, raw = (
            of_hosts.rate_in(counters.get(f"{kind} BER")) for kind in ("Symbol", "Effective Physical", "Raw Physical")
        )
        complaints = thresholds.of_a_cables_rates(symbol, effective, counts.get("Symbol Errors"))
        complaints += thresholds.of_a_bad_signal(raw) if "bad signal integrity" in advice.lower() else ()
    elif not _UNUSED.search(advice):
        reason = f"mlxlink gives its state as {str(state)[:40]}{f': {advice}' if advice else ''}."
        complaints = (Complaint(health=Health.DOWN, reason=reason),)
    listed = tuple(Count(counter=name, value=value) for name, value in counts.items() if value)
    rate = _rate(_part(sections, "Operational Info")) if state == "Active" else None
    return PortReport(end=PortEnd(), counts=listed, complaints=complaints, rate=rate)


def _rate(operational: dict[str, Any]) -> str | None:
    if not (lanes := re.fullmatch(r"[0-9]{1,2}x", str(operational.get("Width")).strip().lower())):
        return None
    rate = lanes[0] + str(operational.get("Speed")).strip().upper().removeprefix("IB-")
    return rate if gigabits(rate) else lanes[0]
