"""What the screen and the page say alike."""

import shlex
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.topology.capacity import SEGMENT_SIZES, RackCapacity
from topolabel.views.report.content import Advice, BurnInCoverage, Failures, Loss, Report, Section


def moment(time: float | None) -> str:
    return "-" if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}"


def period(report: Report) -> str:
    return f"{moment(report.since)} to {moment(report.until)} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def hours(loss: Loss) -> str:
    return f"{loss.node_hours:,.1f}"


def commands(advice: Advice) -> list[str]:
    return [shlex.join(words) for words in advice.commands]


def failures_in_all(failures: Failures) -> str:
    lost = f"{counted(len(failures.total.jobs), 'job')} failed, and lost {hours(failures.total)} node-hours."
    stopped = f" {counted(failures.stopped, 'other job')} ended by a cancellation or a time limit."
    return (lost if failures.total.jobs else "No failed job is stored for this time.") + stopped * bool(
        failures.stopped
    )


def coverage(nodes: BurnInCoverage) -> str:
    rest = f"{nodes.inconclusive:,} inconclusive, {nodes.overdue:,} overdue, {nodes.never_tested:,} never tested"
    return f"Burn-in: {counted(nodes.passed, 'node')} passed within four weeks, {nodes.failed:,} failed, {rest}."


def class_name(sub_domain: str) -> str:
    return "no cause found" if sub_domain == "unattributed" else sub_domain.replace("_", " ")


def if_empty(report: Report, section: Section) -> str | None:
    """What a section says where it is known, and has nothing in it."""
    if section is Section.CHANGES and report.changes == [] and report.gaps_of(section):
        return "Nothing is on record, but part of the record is missing."
    items, sentence = {
        Section.TO_DO: (report.to_do if report.summary else None, "Nothing to do"),
        Section.CHANGES: (report.changes, "Nothing changed"),
        Section.OFFENDERS: (report.offenders, "No part keeps failing"),
        Section.FITS: (report.racks, "The sources tell of no NVLink rack"),
    }.get(section, (None, ""))
    if items is None or items:
        return None
    return f"{sentence}, as far as is known." if report.gaps_of(section) else f"{sentence}."


def fits(racks: Sequence[RackCapacity], fold: Callable[[Sequence[str]], str]) -> list[tuple[str, ...]]:
    """Rows of a table: the total of several racks, the commonest kind of rack, and then those that lack most."""
    kinds = grouped(racks, lambda rack: (rack.trays, rack.healthy, tuple(free_trays(rack))))
    commonest, *others = sorted(kinds.values(), key=lambda alike: (-len(alike), hostlist.natural_key(alike[0].rack)))
    others.sort(key=lambda alike: (alike[0].healthy - alike[0].trays, sum(alike[0].free)))
    rows = [_fit(f"(all {len(racks)} together)", racks, [sum(sum(rack.free) for rack in racks)])] * (len(racks) > 1)
    for alike in (commonest, *others):
        title = fold([rack.rack for rack in alike]) + ", each" * (len(alike) > 1)
        rows.append(_fit(title, alike[:1], free_trays(alike[0])))
    return rows


def _fit(title: str, racks: Sequence[RackCapacity], free: Sequence[int]) -> tuple[str, ...]:
    healthy = f"{sum(rack.healthy for rack in racks)} of {sum(rack.trays for rack in racks)}"
    segments = (str(sum(rack.segments(size) for rack in racks)) for size in SEGMENT_SIZES)
    return title, healthy, " + ".join(map(str, free)) or "0", *segments


def free_trays(rack: RackCapacity) -> list[int]:
    """For each partition that has any."""
    return sorted(filter(None, rack.free), reverse=True)
