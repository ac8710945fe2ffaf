"""A burn-in as text and as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.base.terminal import printable
from topolabel.burn_in import words
from topolabel.burn_in.conclusion import BurnInConclusion
from topolabel.burn_in.grading import Grade, Graded
from topolabel.burn_in.thresholds import BUS_BANDWIDTH
from topolabel.model.burn_in import SET_UP_FAILED, BurnInFault, NodeResult, Purpose, Result, Trial
from topolabel.model.findings import Finding
from topolabel.views.report.words import counted
from topolabel.views.table import columns

_RESULTS = {Grade.SLOW: "fail", Grade.BROKEN: "fail", Grade.UNJUDGED: "inconclusive"}
_PURPOSES = {
    Purpose.PARTNER: "of suspects beside good nodes",
    Purpose.REGROUP: "of suspects among themselves",
    Purpose.UPLINKS: "of uplinks",
    Purpose.REPEAT: "repeated",
    Purpose.CONTROL: "of good nodes as a yardstick",
}


@dataclass(frozen=True, slots=True)
class BurnInAccount:
    left_out: Mapping[str, str] = field(default_factory=dict)
    not_due: int = 0
    findings: Sequence[Finding] = ()
    planned: Sequence[Trial] = ()  # in a dry run
    tests: Sequence[Graded] = ()
    conclusion: BurnInConclusion = field(default_factory=BurnInConclusion)

    @property
    def rounds(self) -> int:
        return max((each.round for each in (*self.planned, *(test.outcome.trial for test in self.tests))), default=0)


def round_begins(trials: Sequence[Trial]) -> str:
    kinds = Counter(_PURPOSES.get(each.purpose, f"on {words.PLANES[each.plane]}") for each in trials)
    nodes = sum(len(each.nodes) for each in trials)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    if len(kinds) == 1:
        return f"Round {trials[0].round}: {counted(len(trials), 'test')} {next(iter(kinds))}, on {nodes} nodes."
    return f"Round {trials[0].round}: {len(trials)} tests on {nodes} nodes: {listed}."


def round_ended(graded: Sequence[Graded]) -> str:
    counts = Counter(each.grade for each in graded)
    said = {Grade.PASS: "passed", Grade.UNJUDGED: "with no like", Grade.NOT_RUN: "not run"}
    return f"  {', '.join(f'{counts[each]} {said.get(each, each)}' for each in Grade if counts[each])}."


def as_json(account: BurnInAccount) -> str:
    conclusion = account.conclusion
    data = {
        "rounds": account.rounds,
        "tests": [*map(_trial_data, account.planned), *map(_test_data, account.tests)],
        "nodes": {
            each.node: {"result": each.result, "reason": each.reason, "detail": each.detail, "passed_on": each.planes}
            for each in conclusion.nodes
        },
        "faults": list(map(_fault_data, _by_part(conclusion.faults))),
        "left_out": account.left_out,
        "findings": list(map(asdict, account.findings)),
    }
    return json.dumps(data, indent=2) + "\n"


def _trial_data(trial: Trial) -> dict[str, Any]:
    known = {"round": trial.round, "plane": trial.plane, "nodes": trial.nodes, "purpose": trial.purpose}
    return known | {"result": None, "bus_bandwidth": None}


def _test_data(test: Graded) -> dict[str, Any]:
    return _trial_data(test.outcome.trial) | {
        "result": _RESULTS.get(test.grade, test.grade),
        "bus_bandwidth": test.outcome.figures.get(BUS_BANDWIDTH),
        "figures": dict(test.outcome.figures),
        "ending": test.outcome.ending,
        "detail": words.what_went_wrong(test) if test.failed else test.outcome.cause,
    }


def _by_part(faults: Sequence[BurnInFault]) -> list[list[BurnInFault]]:
    """A tray that fails on both planes is one fault."""
    return list(grouped(faults, lambda fault: fault.part).values())


def _fault_data(own: Sequence[BurnInFault]) -> dict[str, Any]:
    data = own[0]._asdict() | {"planes": [each.plane for each in own], "evidence": "; ".join(it.evidence for it in own)}
    del data["time"], data["shown_by"]
    return data


def as_text(account: BurnInAccount) -> str:
    if account.planned:
        rows = [(each.plane, hostlist.brief(each.nodes, 200)) for each in account.planned]
        return f"{columns([('PLANE', 'NODES'), *rows])}{round_begins(account.planned)} None was started.\n"
    return "".join(f"{printable(line)}\n" for line in (*_faults(account), *_doubts(account), _summary(account)))


def _faults(account: BurnInAccount) -> Iterator[str]:
    for own in _by_part(account.conclusion.faults):
        yield f"Fault: {own[0].part} ({own[0].kind}, {own[0].reason})"
        yield from (f"  {each.evidence}." for each in own)
        yield f"  {own[0].action}"
        yield ""


def _doubts(account: BurnInAccount) -> Iterator[str]:
    doubtful = (each for each in account.conclusion.nodes if each.result is Result.INCONCLUSIVE)
    # One cause is told with other ranks, hosts and exit statuses in each test.
    for (reason, _), own in grouped(doubtful, lambda each: (each.reason, _gist(each))).items():
        yield f"Inconclusive: {hostlist.brief((each.node for each in own), 200)} ({reason})"
        yield f"  {own[0].detail}"
        yield ""


def _gist(result: NodeResult) -> str | None:
    return re.sub(r"\S*[0-9]\S* ?", "", result.detail or "") if result.reason == SET_UP_FAILED else result.detail


def _summary(account: BurnInAccount) -> str:
    results = Counter(each.result for each in account.conclusion.nodes)
    counts = {
        "passed": results[Result.PASS],
        "failed": results[Result.FAIL],
        "inconclusive": results[Result.INCONCLUSIVE],
        "left out": len(account.left_out),
        "not due": account.not_due,
    }
    listed = ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "none"
    done = (
        f"{counted(len(account.tests), 'test')} in {counted(account.rounds, 'round')}"
        if account.tests
        else "No test was run"
    )
    return f"{done}. Nodes: {listed}."
