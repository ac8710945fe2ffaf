"""Adapters that say that their link is narrower or slower than the scan has it, or than their like."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.model.cables import Cable, Health
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport
from topolabel.topology.fabric.naming import name_shape
from topolabel.topology.links.errors.places import CableFinder
from topolabel.topology.links.rates import gigabits, is_slower, usual_rate


class _RatedPort(NamedTuple):
    report: LinkReport
    cable: Cable
    rate: str


def faults(reports: Sequence[LinkReport], finder: CableFinder) -> Iterator[LinkFault]:
    ports = [
        _RatedPort(report=report, cable=cable, rate=port.rate)
        for report in reports
        if report.host
        for port in report.ports
        if port.rate and (cable := finder.cable_of(report, port))
    ]
    of_host = grouped(ports, lambda port: port.report.host)
    for alike in grouped(ports, lambda port: (name_shape(port.report.host or ""), port.report.device)).values():
        usual, sharing = usual_rate(port.rate for port in alike), Counter(port.rate for port in alike)
        for port in alike:
            scanned = port.cable.rate
            is_judged_by_the_scan = gigabits(scanned) or is_slower(scanned, usual)
            # Several hosts that are as slow on every adapter may be of an older generation.
            stands_out = sharing[port.rate] == 1 or any(other.rate == usual for other in of_host[port.report.host])
            if is_slower(port.rate, scanned):
                yield _degraded(port, f"the scan has {scanned}")
            elif is_slower(port.rate, usual) and stands_out and not is_judged_by_the_scan:
                yield _degraded(port, f"the same adapter of other hosts runs at {usual}")


def _degraded(port: _RatedPort, instead: str) -> LinkFault:
    report, reason = port.report, f"mlxlink gives its rate as {port.rate}; {instead}."
    return LinkFault(
        health=Health.DEGRADED, reason=reason, source=report.source, cable=port.cable, until=report.read_at
    )
