"""Each node's result, and the parts at fault. Where the tests allow two readings, the answer is inconclusive."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.burn_in import shared_faults, words
from topolabel.burn_in.grading import Grade, Graded, Standards
from topolabel.burn_in.knowledge import FAILURES_THAT_PROVE, Knowledge
from topolabel.burn_in.layout import ClusterLayout, Home
from topolabel.burn_in.shared_faults import RackName
from topolabel.model.burn_in import (
    NO_YARDSTICK,
    NOT_RETESTED,
    NOT_TESTED,
    SET_UP_FAILED,
    SHARED_FAULT,
    WITHOUT_A_FAILURE,
    BurnInFault,
    NodeResult,
    Plane,
    Result,
)


@dataclass(frozen=True, slots=True)
class BurnInConclusion:
    nodes: Sequence[NodeResult] = ()
    faults: Sequence[BurnInFault] = ()
    unrepeated: Sequence[Graded] = ()  # failures after which the same nodes all passed

    @property
    def found_something(self) -> bool:
        return any(each.reason not in (None, *WITHOUT_A_FAILURE) for each in self.nodes)


class _OnOnePlane(NamedTuple):
    result: Result
    reason: str | None = None
    detail: str | None = None


def conclude(
    layout: ClusterLayout, graded: Sequence[Graded], standards: Standards, rack_name: RackName
) -> BurnInConclusion:
    planes = {
        plane: _PlaneJudge(
            Knowledge(layout, plane, graded), rack_name, any(like.plane is plane for like in standards.earlier)
        )
        for plane in Plane
    }
    unexplained = Counter(
        name
        for judge in planes.values()
        for tests in judge.known.riddles
        for test in tests
        if test.failed
        for name in test.nodes
    )
    knowledge = [judge.known for judge in planes.values()]

    def odds_of_chance(name: str) -> float:
        return prod(known.odds_of(known.against(name)) for known in knowledge if known.is_isolated(name))

    found = {
        plane: {name: judge.of(name, unexplained[name], odds_of_chance(name)) for name in judge.known.homes}
        for plane, judge in planes.items()
    }
    for name, subject in layout.subjects.items():
        if subject.doubts_on(Plane.NVLINK) and not subject.partition:
            detail = "It failed on NVLink before, and has no partner there now. Put it back in a partition with others."
            found[Plane.NVLINK][name] = _OnOnePlane(result=Result.INCONCLUSIVE, reason=NOT_RETESTED, detail=detail)
    results = [_of_both_planes(name, found) for name in layout.subjects]
    passed = {each.node for each in results if each.result is Result.PASS}
    trays = [
        planes[plane].tray_fault(name)
        for plane, own in found.items()
        for name, each in own.items()
        if each.result is Result.FAIL
    ]
    return BurnInConclusion(
        nodes=results,
        faults=[*trays, *(fault for judge in planes.values() for fault in judge.shared)],
        unrepeated=[
            tests[0]
            for judge in planes.values()
            for tests in judge.known.riddles
            if not passed.isdisjoint(tests[0].nodes) and sum(test.failed for test in tests) == 1
        ],
    )


def _of_both_planes(name: str, found: Mapping[Plane, Mapping[str, _OnOnePlane]]) -> NodeResult:
    own = {plane: results[name] for plane, results in found.items() if name in results}
    gravest = min(
        own.values(),
        key=lambda each: (
            each.result is not Result.FAIL,
            each.reason is None,
            each.reason in WITHOUT_A_FAILURE,
        ),
    )
    return NodeResult(
        node=name,
        result=gravest.result,
        reason=gravest.reason,
        detail=gravest.detail,
        planes=tuple(plane for plane, each in own.items() if each.result is Result.PASS),
    )


class _PlaneJudge:
    def __init__(self, known: Knowledge, rack_name: RackName, has_earlier_runs: bool) -> None:
        self.known = known
        self.plane = words.PLANES[known.plane]
        self.shared = shared_faults.find(known, rack_name, has_earlier_runs)
        self.behind = {name: fault for fault in self.shared for name in fault.nodes}
        tested = [name for name in known.homes if known.tests_of[name] and name not in self.behind]
        bad = [name for name in tested if name not in known.good and any(test.failed for test in known.tests_of[name])]
        self.most_fail = 2 * len(bad) > len(tested) > 2 * known.layout.shape.size
        # Not a rack whose only tests towards others had a bad node in them.
        outwards = filter(known.uses_uplinks, known.failures_of_good_nodes)
        self.cut_off = {known.homes[name] for test in outwards for name in test.nodes} & known.closed_homes

    def of(self, name: str, unexplained_failures: int, odds_of_chance: float) -> _OnOnePlane:
        """Both figures are of both planes. Unexplained failures are those of tests whose nodes have all passed."""
        known = self.known
        if known.is_isolated(name) and not self.most_fail:
            tests = [test for test in known.against(name) if test.outcome.blame != "set-up"]
            if len(tests) >= FAILURES_THAT_PROVE and not known.could_be_chance(odds_of_chance):
                return _OnOnePlane(result=Result.FAIL, reason=words.reason_for(tests), detail=self._evidence(name))
        doubt = (
            self._doubt_of_a_good(name, unexplained_failures) if name in known.good else self._doubt_of_a_suspect(name)
        )
        if name in self.behind:
            doubt = SHARED_FAULT, f"It cannot be cleared while there is a fault of {self.behind[name].part}."
        if not doubt:
            return _OnOnePlane(Result.PASS)
        return _OnOnePlane(result=Result.INCONCLUSIVE, reason=doubt[0], detail=doubt[1])

    def _doubt_of_a_good(self, name: str, unexplained_failures: int) -> tuple[str, str] | None:
        known, subject = self.known, self.known.layout.subjects[name]
        if known.no_rack_is_open:
            return self._most_nodes_failed("between racks")
        failed_before = any(doubt.is_its_own for doubt in subject.doubts)
        if unexplained_failures + failed_before >= FAILURES_THAT_PROVE and (own := known.against(name)):
            again = "has failed again" if failed_before else "failed more than once"
            return "Intermittent", f"It passed on {self.plane}, but {again}, with {words.what_went_wrong(own[-1])}."
        if known.homes[name] in self.cut_off:
            return "Unresolved", "It passed within its rack, but that rack passed no test towards another."
        needed = {doubt.shown_by for doubt in subject.doubts_on(known.plane)}
        if "uplinks" in needed and known.homes[name] not in known.open_homes:
            return NOT_RETESTED, "Its rack's uplinks failed before, and no other rack was there to test them against."
        whole = (test for test in known.tests_of[name] if test not in known.small_tests_of(name))
        if "whole" in needed and not any(test.grade is Grade.PASS for test in whole):
            return NOT_RETESTED, "Its partition failed before when tested whole, and has not passed such a test."
        return None

    def _doubt_of_a_suspect(self, name: str) -> tuple[str, str]:
        known, tests = self.known, self.known.tests_of[name]
        failures = [test for test in tests if test.failed]
        if failures and failures[-1].outcome.blame == "set-up":
            return SET_UP_FAILED, f"The test could not start there: {failures[-1].outcome.cause}"
        if tests and self.most_fail:
            return self._most_nodes_failed(f"on {self.plane}")
        if not failures:
            if any(test.grade is Grade.UNJUDGED for test in tests):
                return NO_YARDSTICK, f"It ran well on {self.plane}, but had nothing like it to be held against."
            return NOT_TESTED, f"Its testing on {self.plane} was not completed, for want of free partners or of rounds."
        if all(map(known.is_marginal, failures)):
            how = f"It fell just short on {self.plane}, but is no slower than the others."
            return "Borderline", f"{how}{words.about_the_standard(failures[0])}"
        how = f"It failed on {self.plane} with {words.what_went_wrong(self._first_failures[known.homes[name]])},"
        if not known.against(name):
            return "NoGoodPartner", f"{how} but never where all else was known to be good."
        return "Unresolved", f"{how} but too seldom beside good nodes to rule chance out."

    def _most_nodes_failed(self, where: str) -> tuple[str, str]:
        how, advice = (words.what_went_wrong(self.known.failures[0]), words.about_the_standard(self.known.failures[0]))
        return "MostNodesFailed", f"Most nodes fail {where}, one with {how}. Look for a shared cause.{advice}"

    @cached_property
    def _first_failures(self) -> dict[Home, Graded]:
        """Of each rack's suspects, so that they are told of together."""
        known = self.known
        suspects = ((name, test) for test in reversed(known.failures) for name in test.nodes if name not in known.good)
        return {known.homes[name]: test for name, test in suspects}

    def _evidence(self, name: str) -> str:
        tests = self.known.against(name)
        partners = hostlist.brief(other for test in tests for other in test.nodes if other != name)
        return f"{words.failed_tests(tests)}; its partners {partners} passed without it"

    def tray_fault(self, name: str) -> BurnInFault:
        known, tests = self.known, self.known.against(name)
        if shared_faults.is_the_softwares(tests):
            check = "mend what its test's output names"
        elif known.plane is Plane.NVLINK:
            check = "check its GPUs and NVLinks with `nvidia-smi nvlink -s` and `-e`"
        else:
            check = "check its adapters and cables with `topolabel links`"
        return BurnInFault(
            kind="compute-tray",
            plane=known.plane,
            part=name,
            action=f"Take {name} out of service, and {check}. Then run the burn-in again.",
            evidence=self._evidence(name),
            nodes=[name],
            node=name,
            domain=known.layout.subjects[name].domain,
            reason=words.reason_for(tests),
        )
