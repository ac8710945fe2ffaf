"""What UFM's events and ports say of the health of links.

{"name": "High BER reported", "event_type": "916", "timestamp": "2026-01-02 03:04:05",
 "object_name": "00000000000000a1_7", "object_path": "default / Switch: leaf1 / 7"}
{"name": "Link went down", "timestamp": "2026-01-02 03:04:05.120",
 "description": "Link went down: (Switch:leaf1:7)00000000000000a1:7 - (Computer:n01 mlx5_0)00000000000000b1:1"}
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from topolabel.base import clock
from topolabel.base.clock import now
from topolabel.base.grouping import grouped
from topolabel.model import finding_codes as codes
from topolabel.model.cables import Health
from topolabel.model.findings import warning
from topolabel.model.link_reports import Complaint, LinkReport, PortEnd, PortReport
from topolabel.model.readings import Reading, Trust
from topolabel.providers.managers.ufm.records import Item, text_of

_RECENT = timedelta(hours=6)
_DOWNS_OF_A_FLAP = 2  # a host that restarts takes its links down once
_DOWN, _UP = "Link went down", "Link is up"
_BY_NUMBER = {"915": "a critical bit error rate", "916": "a high bit error rate"}
_END = re.compile(
    r"(?:\((?P<kind>Switch|Computer): ?(?P<name>[^:()]{1,100})(?:[^()]|\([^()]*\)){0,100}\) ?)?"
    r"(?<![0-9a-f])(?P<guid>[0-9a-f]{16})[_:](?P<number>[0-9]{1,3})\b"
)
_PATH = re.compile(r"(?P<kind>Switch|Computer): (?P<name>[^/]{1,100}) /(?:.{0,100}[/ ])?(?P<number>[0-9]{1,3})$")


class _LinkEvent(NamedTuple):
    at: datetime
    what: str
    ends: tuple[PortEnd, ...]


def reading(
    source: str, events: Iterable[Item], ports: Iterable[Item], is_live: bool = False, zone: tzinfo | None = None
) -> Reading:
    """A saved file may be read long after it was saved, so there what is recent goes by its own newest event."""
    dated = [(_time_of(item, zone), item) for item in events]
    newest = now() if is_live else max((at for at, _ in dated if at), default=None)
    placed, unplaced = [], []
    for at, item in dated:
        if not (what := _what_happened(item)) or (at and newest and newest - at > _RECENT):
            continue
        if at and (ends := _ends(item)):
            placed.append(_LinkEvent(at=at, what=what, ends=ends))
        else:
            unplaced.append(item)
    found = [*_of_events(placed, tells_age=not is_live), *filter(None, map(_of_a_port, ports))]
    findings = []
    if unplaced:
        example = f"{text_of(unplaced[0], 'name')[:60]!r} (id {text_of(unplaced[0], 'id')[:20] or 'unknown'})"
        message = f"{source}: {len(unplaced)} of its events about links name no port or no time, such as {example}."
        findings.append(warning(codes.LINKS_UNREAD, message))
    reports = (
        [LinkReport(program="UFM", source=source, device=source, ports=_each_port_once(found))]
        if dated or found or is_live
        else []
    )
    return Reading(source=source, trust=Trust.GPU, findings=findings, link_reports=reports)


def _time_of(item: Item, zone: tzinfo | None) -> datetime | None:
    try:
        return datetime.fromtimestamp(clock.parse(text_of(item, "timestamp"), zone), UTC)
    except (ValueError, OverflowError):
        return None


def _what_happened(item: Item) -> str | None:
    name = text_of(item, "name").lower()
    by_name = next((each for each in (_DOWN, _UP) if each.lower() == name), None)
    return by_name or _BY_NUMBER.get(text_of(item, "event_type")) or _BY_NUMBER.get(text_of(item, "type"))


def _ends(item: Item) -> tuple[PortEnd, ...]:
    """A switch's end first. The event's object counts before a port that its description merely mentions."""
    own, told = (list(map(_end, _END.finditer(text_of(item, key)[:1000]))) for key in ("object_name", "description"))
    path = _PATH.search(text_of(item, "object_path")[:1000])
    named = _end(path) if path else None
    if len(own) == 1 and named:
        own = [named._replace(guid=own[0].guid, number=own[0].number)]
    is_told_better = len(told) > 1 and {end.guid for end in own} <= {end.guid for end in told}
    ends = told if is_told_better else own or told or list(filter(None, [named]))
    return tuple(sorted(set(ends), key=lambda end: (not end.is_switch, end.guid))[:2])


def _end(found: re.Match[str]) -> PortEnd:
    return PortEnd(
        number=int(found["number"]),
        guid=found.groupdict().get("guid", ""),
        description=(found["name"] or "").strip(),
        is_switch=found["kind"] == "Switch" if found["kind"] else None,
    )


def _of_events(events: Sequence[_LinkEvent], tells_age: bool) -> Iterator[PortReport]:
    def link(event: _LinkEvent) -> frozenset[tuple[str, int | None]]:
        return frozenset((end.guid or end.description, end.number) for end in event.ends)

    for own in grouped(sorted(events, key=lambda event: (event.at, event.what == _UP)), link).values():
        if complaints := tuple(_complaints(own, tells_age)):
            near, *far = own[0].ends
            yield PortReport(end=near, peer=far[0] if far else None, complaints=complaints)


def _complaints(events: Sequence[_LinkEvent], tells_age: bool) -> Iterator[Complaint]:
    times = {what: sorted({each.at for each in own}) for what, own in grouped(events, lambda each: each.what).items()}

    def complaint(health: Health, what: str, words: str) -> Complaint:
        first, last = (moment.replace(microsecond=0) for moment in (times[what][0], times[what][-1]))
        reason = f"{words}, last at {last.astimezone():%Y-%m-%d %H:%M}{_age_of(last) if tells_age else ''}."
        return Complaint(health=health, reason=reason, since=first, until=last, is_an_event=True)

    if downs := times.get(_DOWN):
        if _UP not in times or times[_UP][-1] < downs[-1]:
            yield complaint(Health.DOWN, _DOWN, "UFM saw it go down and not come up again")
        if len(downs) >= _DOWNS_OF_A_FLAP:
            yield complaint(Health.ERRORS, _DOWN, f"UFM saw it go down {len(downs)} times")
    for what in _BY_NUMBER.values():
        if what in times:
            yield complaint(Health.ERRORS, what, f"UFM reports {what}")


def _age_of(moment: datetime) -> str:
    age = now() - moment
    if age.days >= 2:
        return f", {age.days} days ago"
    hours = age // timedelta(hours=1)
    return f", {hours} hours ago" if hours >= 2 else ""


def _of_a_port(item: Item) -> PortReport | None:
    """A port with no physical link may be an empty cage."""
    state, named = text_of(item, "logical_state"), _END.fullmatch(text_of(item, "name"))
    if not named or text_of(item, "physical_state").replace(" ", "").lower() != "linkup":
        return None
    if state and state.lower() != "active":
        reason = f"Its link is up, but UFM gives its state as {state[:40]}, so it carries no traffic."
        complaint = Complaint(health=Health.DOWN, reason=reason)
    elif text_of(item, "severity").lower() == "critical":
        complaint = Complaint(health=Health.ERRORS, reason="UFM has a critical alarm on it.")
    else:
        return None
    is_switch = "Computer" not in text_of(item, "description")
    description = ("" if is_switch else text_of(item, "node_description")) or text_of(item, "system_name")
    return PortReport(end=_end(named)._replace(description=description, is_switch=is_switch), complaints=(complaint,))


def _each_port_once(ports: Iterable[PortReport]) -> tuple[PortReport, ...]:
    alike = grouped(ports, lambda port: (port.end.guid or port.end.description, port.end.number)).values()
    return tuple(
        max(own, key=lambda port: bool(port.peer))._replace(complaints=sum((port.complaints for port in own), ()))
        for own in alike
    )
