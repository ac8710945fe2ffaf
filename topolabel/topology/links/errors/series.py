"""Which readings are of the same counters, and by how much those rose from one to the next."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from topolabel.base.grouping import grouped
from topolabel.model.link_reports import LinkReport, PortReport, ReportAge

PortKey = tuple[str, int | None]
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def key_of(port: PortReport) -> PortKey:
    return port.end.guid or port.end.description, port.end.number


@dataclass(slots=True)
class PortChange:
    port: PortReport  # as it was last read
    before: PortReport | None = None  # as it was first read, if it was listed then
    rises: Counter[str] = field(default_factory=Counter)
    is_compared: bool = False  # not if it was read once, or if its counters were reset


def in_series(reports: Sequence[LinkReport]) -> Iterator[list[LinkReport]]:
    """Each oldest first: what is stored, by its time, and then what is fresh, in the order given."""
    ordered = sorted(reports, key=_age)
    for alike in grouped(ordered, lambda report: (report.program, report.host, report.device)).values():
        for own in [alike] if alike[0].host or alike[0].device else _by_subnet(alike):
            fresh = [report for report in own if report.age is ReportAge.FRESH]
            yield fresh if len(fresh) > 1 else own[-2:]


def _age(report: LinkReport) -> tuple[bool, datetime, bool]:
    is_fresh = report.age is ReportAge.FRESH
    return is_fresh, _LONG_AGO if is_fresh else report.read_at or _LONG_AGO, report.age is ReportAge.STORED


def _by_subnet(reports: Sequence[LinkReport]) -> list[list[LinkReport]]:
    """A saved file does not name its subnet. Two that list ports, and no device in common, are taken for two."""
    subnets: list[list[LinkReport]] = []
    for report in reports:
        devices = _devices([report])
        sharing = (own for own in subnets if not devices.isdisjoint(_devices(own)))
        possible = (own for own in subnets if not (devices and _devices(own)))
        if same := next(sharing, None) or next(possible, None):
            same.append(report)
        else:
            subnets.append([report])
    return subnets


def _devices(reports: Sequence[LinkReport]) -> set[str]:
    return {key_of(port)[0] for report in reports for port in report.ports}


def changes(series: Sequence[LinkReport]) -> dict[PortKey, PortChange]:
    """Of each port that any of the readings lists, since one that is absent for a while may come back as it was."""
    known: dict[PortKey, PortChange] = {}
    most_devices = 0  # in any whole reading so far
    for report in series:
        absent_was_zero = 2 * most_devices > report.devices_read  # a reading of one switch says nothing of the rest
        for port in report.ports:
            if change := known.get(key_of(port)):
                _advance(change, port)
            elif absent_was_zero:
                known[key_of(port)] = PortChange(port=port, rises=Counter(dict(port.counts)), is_compared=True)
            else:
                known[key_of(port)] = PortChange(port=port, before=port)
        if not report.is_partial:
            most_devices = max(most_devices, report.devices_read)
    return known


def _advance(change: PortChange, port: PortReport) -> None:
    if not (port.counts or change.port.counts):  # as on nearly every port
        change.port, change.is_compared = port, True
        return
    was, now = Counter(dict(change.port.counts)), Counter(dict(port.counts))
    last = change.port
    change.port = port._replace(
        peer=port.peer or last.peer, tolerated=last.tolerated, tolerated_since=last.tolerated_since
    )
    # A reset comes with a restart or a reseating, and the errors of a link that trains are not the cable's.
    change.is_compared = not was - now
    if change.is_compared:
        change.rises += now - was
    else:
        change.before = None
