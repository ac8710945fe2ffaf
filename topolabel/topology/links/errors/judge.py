"""Every report on links into one fault for each bad link, and the counters that the next reading is held against."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import natural_key
from topolabel.model import finding_codes as codes
from topolabel.model.cables import WORST_FIRST, Health
from topolabel.model.findings import Finding, warning
from topolabel.model.link_faults import LinkFault, NvLink, Rise
from topolabel.model.link_reports import Complaint, LinkReport, PortReport, ReportAge
from topolabel.model.nodes import Node
from topolabel.topology.links.errors import adapter_rates, nvlinks, series, thresholds
from topolabel.topology.links.errors.places import CableFinder, HostSpeller
from topolabel.topology.links.errors.series import PortChange, PortKey
from topolabel.topology.links.errors.thresholds import CounterKind

_MOST_NAMED = 5
_ONE_READING = "they have errors on record, but no earlier reading since their last reset shows if those are rising"
_FULL = "a counter is at its largest value, and cannot rise until it is cleared"
_ONE_END = "they went down, but only a fabric scan or --report-port can tell that from a restart of the far end"
_BACK = "UFM saw them go down and not come up, but a list of links or mlxlink, which is taken to be later, has them"
_MILD = "they had to recover, and did"


class LinkVerdicts(NamedTuple):
    faults: tuple[LinkFault, ...]
    findings: Sequence[Finding]
    remembered: list[LinkReport]


class _Doubt(NamedTuple):
    why: str
    link: LinkFault
    counts: Sequence[tuple[str, int]] = ()


def judge(
    reports: Sequence[LinkReport],
    stored: Sequence[LinkFault],
    nodes: Sequence[Node],
    finder: CableFinder,
    now: datetime,
    scanned_at: datetime | None = None,
) -> LinkVerdicts:
    """A `stored` fault stands unless its link was read again. `scanned_at` is None for a scan of this run."""
    case = _Links(finder=finder, spell=HostSpeller(nodes), now=now, scanned_at=scanned_at)
    case.gpus = {gpu.uuid: (node.name, gpu.pci) for node in nodes for gpu in node.gpus if gpu.uuid}
    reports = nvlinks.without_outdated_losses(list(map(case.under_its_nodes_name, reports)))
    case.active = {
        (each.host, each.device) for each in reports if each.age is ReportAge.FRESH for port in each.ports if port.rate
    }
    all_series = list(series.in_series(reports))
    remembered = [case.take(own) for own in all_series]
    fresh = [own[-1] for own in all_series if own[-1].age is ReportAge.FRESH]
    states = [(each, each.gpu, case.gpu_of(each)) for each in fresh if each.gpu and each.gpu.rates is not None]
    read_again = {(bool(report.gpu), report.host) for report in fresh}
    standing = [each for each in stored if read_again.isdisjoint((bool(each.nvlink), at) for at in (each.node, None))]
    if not scanned_at:  # a snapshot's faults have already been held against its own cables
        standing = [each for each in standing if not finder.outdates(each, scanned_at)]
    compared = [*nvlinks.faults(states), *nvlinks.missing_gpus(reports), *adapter_rates.faults(fresh, finder)]
    faults = _one_for_each_link([*case.faults, *compared, *standing])
    bad = {_link(fault) for fault in faults}
    doubts = grouped((doubt for doubt in case.doubts if _link(doubt.link) not in bad), lambda doubt: doubt.why)
    return LinkVerdicts(faults=faults, findings=list(map(_finding, doubts.values())), remembered=remembered)


@dataclass(slots=True)
class _Links:
    finder: CableFinder
    spell: HostSpeller
    now: datetime
    scanned_at: datetime | None
    gpus: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # UUID -> node and PCI id
    active: set[tuple[str | None, str | None]] = field(default_factory=set)  # hosts' adapters, by mlxlink's word
    faults: list[LinkFault] = field(default_factory=list)
    doubts: list[_Doubt] = field(default_factory=list)

    def under_its_nodes_name(self, report: LinkReport) -> LinkReport:
        """A GPU's UUID tells its node better than the name of a file does."""
        if not report.host:
            return report
        host = self.spell(report.host)
        if report.device in self.gpus and not self.spell.knows(host):
            host = self.gpus[report.device or ""][0]
        return report._replace(host=host)

    def gpu_of(self, report: LinkReport) -> NvLink:
        node, pci = self.gpus.get(report.device or "", (None, None))
        number = report.gpu.number if report.gpu else None
        return NvLink(node=report.host or "", gpu=pci if node == report.host else None, gpu_index=number)

    def take(self, reports: Sequence[LinkReport]) -> LinkReport:
        """Judges one series of readings, and gives what is to be remembered of it."""
        last = reports[-1]
        if last.age is ReportAge.BASELINE or (last.age is ReportAge.STORED and len(reports) == 1):
            return last
        changes = series.changes(reports)
        since = reports[0].read_at if len(reports) > 1 else None
        until = last.read_at or (self.now if since else None)
        listed = {series.key_of(port) for port in last.ports}
        by_link: dict[LinkFault, list[PortChange]] = {}
        for key, change in changes.items():
            if key not in listed:  # only what rose before still counts
                change.port = change.port._replace(complaints=())
            is_news = change.rises or (key in listed and (change.port.counts or change.port.complaints))
            if is_news and (link := self._link_of(last, change.port)):
                by_link.setdefault(link._replace(since=since, until=until), []).append(change)
        for link, ends in by_link.items():
            self._judge(link, ends)
        return self._to_remember(reports, changes)

    def _link_of(self, report: LinkReport, port: PortReport) -> LinkFault | None:
        link = LinkFault(health=Health.ERRORS, reason="", source=report.source)
        if report.gpu:
            return link._replace(nvlink=self.gpu_of(report)._replace(link=port.end.number))
        cable = self.finder.cable_of(report, port)
        return link._replace(cable=cable) if cable else None

    def _judge(self, link: LinkFault, ends: Sequence[PortChange]) -> None:
        kinds = thresholds.OF_NVLINKS if link.nvlink else thresholds.OF_CABLES
        downed = [end for end in ends if any(kinds.get(name) is CounterKind.DOWNED for name in end.rises)]
        rises: dict[str, int] = {}
        for end in ends:
            for complaint in end.port.complaints:
                self._hear(link, complaint)
            for name, by in end.rises.items():
                kind = kinds.get(name)
                if kind is CounterKind.DOWNED and len(downed) > 1:
                    rises[name] = max(by, rises.get(name, 0))
                elif too_many := _too_many(kind, by, end, link):
                    rises[name] = too_many + rises.get(name, 0)
                elif why := _doubt_about(kind, link):
                    self.doubts.append(_Doubt(why=why, link=link, counts=[(name, by)]))
            if not end.is_compared and end.port.counts:
                self.doubts.append(_Doubt(why=_ONE_READING, link=link, counts=end.port.counts))
            elif full := list(filter(thresholds.is_full, end.port.counts)):
                self.doubts.append(_Doubt(why=_FULL, link=link, counts=full))
        if rises:
            largest_first = sorted(rises, key=lambda name: (-rises[name], name))
            found = tuple(Rise(counter=name, by=rises[name]) for name in largest_first)
            self.faults.append(link._replace(reason=_in_words(found, kinds), rises=found))

    def _hear(self, link: LinkFault, complaint: Complaint) -> None:
        health, reason, since, until, is_an_event = complaint
        fault = link._replace(
            health=health, reason=reason, since=since, until=until or link.until, is_an_event=is_an_event
        )
        is_active = bool(link.cable and (link.cable.node, link.cable.adapter) in self.active)
        if self.finder.outdates(fault, self.scanned_at) or (is_an_event and health is Health.DOWN and is_active):
            self.doubts.append(_Doubt(why=_BACK, link=link))
        else:
            self.faults.append(fault)

    def _to_remember(self, reports: Sequence[LinkReport], changes: dict[PortKey, PortChange]) -> LinkReport:
        last = reports[-1]
        is_partial = all(report.is_partial for report in reports)
        ports = (change.port for change in changes.values())
        return last._replace(
            gpu=last.gpu and last.gpu._replace(rates=None),
            ports=tuple(port._replace(complaints=()) for port in ports if port.counts or is_partial),
            devices_read=max(report.devices_read for report in reports if is_partial or not report.is_partial),
            is_partial=is_partial,
            read_at=last.read_at or self.now,
            age=ReportAge.STORED,
        )


def _too_many(kind: CounterKind | None, by: int, end: PortChange, link: LinkFault) -> int:
    """The rise if it is a fault, else 0."""
    if kind is CounterKind.SYMBOL:
        return _symbol_errors(by, end, link)
    if kind is CounterKind.DROPPED:
        was, now = end.before and end.before.packets, end.port.packets
        return by if thresholds.are_many_drops(by, now - was if was and now else None) else 0
    return by if kind is CounterKind.STRICT else 0


def _symbol_errors(by: int, end: PortChange, link: LinkFault) -> int:
    """Those that were too few are carried on in `end`, or frequent readings would never see enough."""
    since, until = link.since, link.until
    if thresholds.are_many_symbol_errors(by, until - since if since and until else None):
        end.port = end.port._replace(tolerated=0, tolerated_since=None)
        return by
    first = end.port.tolerated_since
    if first and until and until - first <= thresholds.SYMBOL_WINDOW:
        by, since = by + end.port.tolerated, first
        if thresholds.are_many_symbol_errors(by, until - first):
            return by
    end.port = end.port._replace(tolerated=by, tolerated_since=since)
    return 0


def _doubt_about(kind: CounterKind | None, link: LinkFault) -> str | None:
    if kind is CounterKind.DOWNED and link.cable and not (link.cable.switch and link.cable.has_far_end):
        return _ONE_END
    return _MILD if kind is CounterKind.MILD else None


def _in_words(rises: Sequence[Rise], kinds: dict[str, CounterKind]) -> str:
    def amount(rise: Rise) -> str:
        return f"by {rise.by}" + (" at both ends" if kinds[rise.counter] is CounterKind.DOWNED else "")

    first, *others = rises
    return ", ".join([f"{first.counter} rose {amount(first)}", *(f"{r.counter} {amount(r)}" for r in others)]) + "."


def _link(fault: LinkFault) -> tuple[object, ...]:
    return fault.cable, fault.nvlink and fault.nvlink._replace(rate=None, gpu=None)


def _one_for_each_link(faults: Iterable[LinkFault]) -> tuple[LinkFault, ...]:
    def merged() -> Iterator[LinkFault]:
        for alike in grouped(faults, _link).values():
            alike.sort(key=lambda fault: (WORST_FIRST.index(fault.health), not fault.rises, fault.is_an_event))
            yield _with_its_times(alike)._replace(
                reason=" ".join(dict.fromkeys(fault.reason for fault in alike)),
                rises=tuple(dict.fromkeys(rise for fault in alike for rise in fault.rises)),
            )

    return tuple(sorted(merged(), key=lambda fault: (bool(fault.nvlink), natural_key(fault.name))))


def _with_its_times(worst_first: Sequence[LinkFault]) -> LinkFault:
    """The worst. Events that are as bad as each other span from the first of them to the last."""
    worst = worst_first[0]
    if not worst.is_an_event:
        return worst
    times = [at for each in worst_first if each.health is worst.health for at in (each.since, each.until) if at]
    return worst._replace(since=min(times, default=None), until=max(times, default=None))


def _finding(doubts: Sequence[_Doubt]) -> Finding:
    largest: dict[str, tuple[str, int]] = {}
    for doubt in doubts:
        counts = [*doubt.counts, *filter(None, [largest.get(doubt.link.name)])]
        largest[doubt.link.name] = max(counts, key=lambda count: count[1], default=("", 0))
    worst = sorted(largest.items(), key=lambda item: (-item[1][1], item[0]))
    named = [f"{name} ({counter} {value})" if counter else name for name, (counter, value) in worst[:_MOST_NAMED]]
    more = f" and {len(worst) - len(named)} more" if len(worst) > len(named) else ""
    return warning(codes.LINK_IN_DOUBT, f"Some links are in doubt: {doubts[0].why}. See {', '.join(named)}{more}.")
