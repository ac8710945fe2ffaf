"""Cables and their health, as a table or as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model.cables import Cable, CableHealth, Health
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


def listing(entries: Sequence[CableHealth]) -> str:
    return table.columns([_TITLES, *map(_row, entries)])


def faults(entries: Sequence[CableHealth]) -> str:
    """A switch or a rack that is off is one row, not one for each of its cables."""
    return table.columns([_TITLES, *(row for _, row in by_cause(entries))])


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


def summary(entries: Sequence[CableHealth], expected: ExpectedCabling) -> str:
    counts = Counter(entry.health for entry in entries)
    listed = ", ".join(f"{counts[health]} {health}" for health in Health if counts[health])
    source = expected.source
    if expected.is_a_plan and not any(cable.rate for cable in expected.cables):
        source += " (which gives no rates)"
    judged_by = f"{source} and their neighbours" if source else "their neighbours"
    return f"Cables: {len(entries)} ({listed or 'none'}), judged by {judged_by}.\n"
