"""The report on one screen, however large the cluster. Every line under "To do now" can be pasted into a shell."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from itertools import chain

from rich.cells import cell_len, set_cell_size

from topolabel.base import hostlist
from topolabel.base.terminal import printable
from topolabel.topology.capacity import SEGMENT_SIZES
from topolabel.views import table
from topolabel.views.report import words
from topolabel.views.report.content import TITLES, Advice, Chore, Loss, Report, Section

HEIGHT = 50
WIDTH = 120
_INDENT = "  "
_ROOM = WIDTH - len(_INDENT)
_MOST_GAPS = 3  # of one section
_MOST_TEXT_LINES = 3  # of one piece of advice
_WIDEST_NAME = 60
_THE_REST = "--json and --html list all."
_CHORES = {
    Chore.TAKE: "to take",
    Chore.WITHHELD: "over the budget",
    Chore.CHECK: "to check",
    Chore.SHARED_PART: "to check",
    Chore.RELEASE: "to return",
    Chore.HELD: "held",
    Chore.CABLE: "to recable",
}


@dataclass(slots=True)
class _ScreenPart:
    """Lines that are always shown, and then as many whole items as there is room for."""

    lead: Sequence[str]
    items: Sequence[Sequence[str]] = ()
    tell_the_rest: Callable[[int], str | None] = lambda shown: None  # `items` need hold only those that could fit
    share: int = 1  # of the room, in lines for each line that another listing gets
    shown: int = 0

    def lines(self) -> list[str]:
        rest = self.tell_the_rest(self.shown)
        return [*self.lead, *chain.from_iterable(self.items[: self.shown]), *([_indented(rest)] if rest else [])]


def _more(items: Sized, noun: str) -> Callable[[int], str | None]:
    def tell(shown: int) -> str | None:
        left = len(items) - shown
        return f"... and {words.counted(left, f'more {noun}')}; {_THE_REST}" if left else None

    return tell


def text(report: Report) -> str:
    heading = _cut(f"{words.period(report)}. {report.summary or ''}".rstrip(), WIDTH)
    top = [heading, words.coverage(report.burn_in)] if report.burn_in else [heading]
    listings = [_ScreenPart(top), _to_do(report), _changes(report), *_failures(report), _offenders(report)]
    listings.append(_fits(report))
    _share_out(listings)
    return "".join(line + "\n" for listing in listings for line in listing.lines())


def _share_out(listings: Sequence[_ScreenPart]) -> None:
    """The listing that has had least for its share gets the next item, until no item fits."""
    growing = [listing for listing in listings if listing.items]
    while growing:
        listing = min(growing, key=lambda each: sum(map(len, each.items[: each.shown])) / each.share)
        listing.shown += 1
        is_too_long = sum(len(each.lines()) for each in listings) > HEIGHT
        listing.shown -= is_too_long
        if is_too_long or listing.shown == len(listing.items):
            growing = [each for each in growing if each is not listing]


def _cut(line: str, width: int) -> str:
    line = printable(line).replace("\t", " ")
    return line if cell_len(line) <= width else set_cell_size(line, width - 3).rstrip() + "..."


def _indented(line: str) -> str:
    return _INDENT + _cut(line, _ROOM)


def _opening(report: Report, section: Section, remark: str = "") -> list[str]:
    gaps = [gap.message for gap in report.gaps_of(section)]
    if len(gaps) > _MOST_GAPS:
        gaps[_MOST_GAPS - 1 :] = [
            f"{len(gaps) - _MOST_GAPS + 1} more things are not known; --json and --html say which."
        ]
    said = [*filter(None, [words.if_empty(report, section)]), *gaps]
    return ["", TITLES[section].upper(), *(_indented(remark + line) for line in said)]


def _to_do(report: Report) -> _ScreenPart:
    lead = _opening(report, Section.TO_DO, "# ")
    items = list(map(_advice, report.to_do[:HEIGHT]))

    def tell_the_rest(shown: int) -> str | None:
        counts: Counter[str] = Counter()
        for advice in report.to_do[shown:]:
            counts[_CHORES[advice.kind]] += len(advice.nodes) or 1
        listed = ", ".join(f"{count:,} {chore}" for chore, count in counts.items())
        return f"# ... and {listed}; {_THE_REST}" if counts else None

    return _ScreenPart(lead=lead, items=items, tell_the_rest=tell_the_rest, share=5)


def _advice(advice: Advice) -> list[str]:
    said = textwrap.wrap(printable(advice.text), _ROOM - 2, break_on_hyphens=False)
    said[_MOST_TEXT_LINES - 1 :] = [" ".join(said[_MOST_TEXT_LINES - 1 :])] if len(said) >= _MOST_TEXT_LINES else []
    return [*(_indented(f"# {line}") for line in said), *chain.from_iterable(map(_command, advice.commands))]


def _command(command: Sequence[str]) -> list[str]:
    """Never cut, but continued: between its words, or else inside one, where an indent would part it."""
    lines = [_INDENT + command[0]]
    for word in command[1:]:
        first, *rest = _quoted_pieces(word)
        if cell_len(f"{lines[-1]} {first} \\") <= WIDTH:
            lines[-1] += f" {first}"
        else:
            lines[-1] += " \\"
            lines.append(2 * _INDENT + first)
        for piece in rest:
            lines[-1] += "\\"
            lines.append(piece)
    return lines


def _quoted_pieces(word: str) -> list[str]:
    pieces = [""]
    for character in word:
        if cell_len(f"{2 * _INDENT}{shlex.quote(pieces[-1] + character)} \\") > WIDTH:
            pieces.append("")
        pieces[-1] += character
    return list(map(shlex.quote, pieces))


def _changes(report: Report) -> _ScreenPart:
    items = [[_indented(f"{words.moment(change.time)}  {change.message}")] for change in report.changes or ()]
    return _ScreenPart(lead=_opening(report, Section.CHANGES), items=items, tell_the_rest=_more(items, "change"))


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    return list(map(_indented, table.columns(rows).split("\n")[:-1]))


def _failures(report: Report) -> list[_ScreenPart]:
    lead = _opening(report, Section.FAILURES)
    if not (failures := report.failures):
        return [_ScreenPart(lead)]
    lead.append(_indented(words.failures_in_all(failures)))
    if not failures.total.jobs:
        return [_ScreenPart(lead)]
    parts = [_loss_row(part.part, part.confidence, part.loss) for part in failures.parts[:HEIGHT]]
    classes = [_loss_row(f"({words.class_name(name)})", "-", loss) for name, loss in failures.classes]
    titles, *lines = _table([("CAUSE", "CONFIDENCE", "JOBS", "NODE-HOURS", "LATEST"), *parts, *classes])
    items = [[line] for line in lines[: len(parts)]]
    return [
        _ScreenPart(lead=[*lead, titles], items=items, tell_the_rest=_more(failures.parts, "part")),
        _ScreenPart(lines[len(parts) :]),
    ]


def _loss_row(cause: str, confidence: str, loss: Loss) -> tuple[str, ...]:
    return _cut(cause, _WIDEST_NAME), confidence, f"{len(loss.jobs):,}", words.hours(loss), ", ".join(loss.jobs[:3])


def _offenders(report: Report) -> _ScreenPart:
    items = [[_indented(offender.message)] for offender in report.offenders or ()]
    return _ScreenPart(lead=_opening(report, Section.OFFENDERS), items=items, tell_the_rest=_more(items, "offender"))


def _fits(report: Report) -> _ScreenPart:
    lead = _opening(report, Section.FITS)
    if not (racks := report.racks):
        return _ScreenPart(lead)
    titles = ("RACKS", "HEALTHY", "FREE", *(f"{size}-NODE SEGMENTS" for size in SEGMENT_SIZES))
    rows = words.fits(racks, lambda names: hostlist.brief(names, 40))
    lines = _table(
        [titles, *((_cut(title, 46), healthy, _cut(free, 16), *rest) for title, healthy, free, *rest in rows)]
    )
    return _ScreenPart(
        lead=[*lead, *lines[:2]], items=[[line] for line in lines[2:]], tell_the_rest=_more(lines[2:], "row")
    )
