"""Cables, NVLinks and their health, as a table or as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model.cables import Cable, CableHealth, Health
from topolabel.model.link_faults import LinkFault, NvLink
from topolabel.model.link_reports import LinkReport
from topolabel.topology.links.health import ExpectedCabling
from topolabel.views import table

_TITLES = ("HEALTH", "FROM", "TO", "RATE", "WHY")
_MOST_ROWS_FOR_ONE_CAUSE = 8


def cable_to_data(cable: Cable) -> dict[str, object]:
    if cable.peer_switch:
        far_end: dict[str, object] = {"peer_switch": cable.peer_switch, "peer_port": cable.peer_port}
    else:
        far_end = {"node": cable.node, "adapter": cable.adapter}
    return far_end | {"switch": cable.switch, "port": cable.port, "rate": cable.rate}


def to_data(entry: CableHealth) -> dict[str, object]:
    return cable_to_data(entry.cable) | {"health": entry.health, "reason": entry.reason}


def nvlink_to_data(fault: LinkFault) -> dict[str, object]:
    """It has a cable's keys too, so that one loop can read the whole list."""
    nvlink = fault.nvlink or NvLink("")
    of_a_cable = cable_to_data(Cable(node=nvlink.node, rate=nvlink.rate))
    own = {"gpu": nvlink.gpu, "gpu_index": nvlink.gpu_index, "link": nvlink.link}
    return of_a_cable | own | {"health": fault.health, "reason": fault.reason}


def listing(entries: Sequence[CableHealth], nvlinks: Sequence[LinkFault] = ()) -> str:
    return table.columns([_TITLES, *map(_row, entries), *map(_nvlink_row, nvlinks)])


def faults(entries: Sequence[CableHealth], nvlinks: Sequence[LinkFault] = ()) -> str:
    """A switch or a rack that is off is one row, not one for each of its cables."""
    return table.columns([_TITLES, *(row for _, row in by_cause(entries)), *_nvlink_rows(nvlinks)])


def _nvlink_rows(nvlinks: Sequence[LinkFault]) -> Iterator[tuple[str, ...]]:
    """A switch tray that is off takes the same link from every GPU of its rack."""
    for alike in grouped(nvlinks, lambda fault: (fault.ends[1], fault.health, fault.reason)).values():
        if len(alike) <= _MOST_ROWS_FOR_ONE_CAUSE:
            yield from map(_nvlink_row, alike)
            continue
        health, _, link, rate, reason = _nvlink_row(alike[0])
        yield health, brief({fault.node or "" for fault in alike}, 60), link, rate, f"{len(alike)} GPUs. {reason}"


def _nvlink_row(fault: LinkFault) -> tuple[str, ...]:
    return fault.health, *fault.ends, (fault.nvlink and fault.nvlink.rate) or "-", fault.reason


def by_cause(entries: Sequence[CableHealth]) -> Iterator[tuple[Sequence[CableHealth], tuple[str, ...]]]:
    """Each row, after the cables that it stands for."""
    for cause, alike in grouped(entries, lambda entry: entry.shared_cause).items():
        if cause is None or len(alike) <= _MOST_ROWS_FOR_ONE_CAUSE:
            yield from (([entry], _row(entry)) for entry in alike)
            continue
        far_ends = brief((entry.cable.node or entry.cable.peer_switch or "unnamed" for entry in alike), 60)
        if len(adapters := {entry.cable.adapter for entry in alike}) == 1 and (adapter := adapters.pop()):
            far_ends += f" {adapter}"
        switches = brief((entry.cable.switch or "(switch unknown)" for entry in alike), 60)
        yield alike, (alike[0].health, far_ends, switches, "-", f"{len(alike)} cables. {alike[0].reason}")


def _row(entry: CableHealth) -> tuple[str, ...]:
    return entry.health, *entry.cable.ends, entry.cable.rate or "-", entry.reason or ""


def _counted(healths: Iterable[Health]) -> str:
    counts = Counter(healths)
    return ", ".join(f"{counts[health]} {health}" for health in Health if counts[health])


def summary_of_reports(reports: Sequence[LinkReport], nvlinks: Sequence[LinkFault]) -> str:
    """What was read, so that no fault among none read does not look like health."""
    lines = []
    if programs := sorted({report.program for report in reports if not report.gpu}):
        lines.append(f"The cables' errors were read from {', '.join(programs)}.\n")
    gpus = {(report.host, report.gpu.number) for report in reports if report.gpu}
    if gpus or nvlinks:
        read = f", on the {len(gpus)} GPU{'s' * (len(gpus) > 1)} read" if gpus else ""
        lines.append(f"NVLinks: {_counted(fault.health for fault in nvlinks) or 'no fault'}{read}.\n")
    return "".join(lines)


def summary(entries: Sequence[CableHealth], expected: ExpectedCabling) -> str:
    listed = _counted(entry.health for entry in entries)
    source = expected.source
    if expected.is_a_plan and not any(cable.rate for cable in expected.cables):
        source += " (which gives no rates)"
    judged_by = f"{source} and their neighbours" if source else "their neighbours"
    return f"Cables: {len(entries)} ({listed or 'none'}), judged by {judged_by}.\n"
