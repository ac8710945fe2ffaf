"""Each node's result, and the parts at fault. Where the tests allow two readings, the answer is inconclusive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.burn_in import shared_faults, words
from topolabel.burn_in.grading import Grade, Graded, Standards
from topolabel.burn_in.knowledge import FAILURES_THAT_PROVE, Knowledge
from topolabel.burn_in.layout import ClusterLayout
from topolabel.burn_in.shared_faults import RackName
from topolabel.model.burn_in import BurnInFault, NodeResult, Plane, Result

SET_UP_FAILED = "SetUpFailed"
# The reasons for `inconclusive` that come with no failed test.
NOT_TESTED = "NotTested"
NO_YARDSTICK = "NoYardstick"


@dataclass(frozen=True, slots=True)
class BurnInConclusion:
    nodes: Sequence[NodeResult] = ()
    faults: Sequence[BurnInFault] = ()
    unrepeated: Sequence[Graded] = ()  # failures after which the same nodes all passed

    @property
    def found_something(self) -> bool:
        return any(each.reason not in (None, NOT_TESTED, NO_YARDSTICK) for each in self.nodes)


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
    found = {plane: {name: judge.of(name) for name in judge.known.homes} for plane, judge in planes.items()}
    trays = [
        planes[plane].tray_fault(name)
        for plane, own in found.items()
        for name, each in own.items()
        if each.result is Result.FAIL
    ]
    return BurnInConclusion(
        nodes=[_of_both_planes(name, found) for name in layout.subjects],
        faults=[*trays, *(fault for judge in planes.values() for fault in judge.shared)],
        unrepeated=[
            tests[0] for judge in planes.values() for tests in judge.known.riddles if judge.is_unrepeated(tests)
        ],
    )


def _of_both_planes(name: str, found: Mapping[Plane, Mapping[str, _OnOnePlane]]) -> NodeResult:
    own = {plane: results[name] for plane, results in found.items() if name in results}
    gravest = min(
        own.values(),
        key=lambda each: (
            each.result is not Result.FAIL,
            each.reason is None,
            each.reason in (NOT_TESTED, NO_YARDSTICK),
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
        self.most_fail = 2 * len(bad) > len(tested)
        # Not a rack whose only tests towards others had a bad node in them.
        outwards = filter(known.uses_uplinks, known.failures_of_good_nodes)
        self.cut_off = {known.homes[name] for test in outwards for name in test.nodes} & known.closed_homes
        self.riddles_of: dict[str, list[list[Graded]]] = {}
        for tests in known.riddles:
            for name in tests[0].nodes:
                self.riddles_of.setdefault(name, []).append(tests)

    def of(self, name: str) -> _OnOnePlane:
        known = self.known
        if known.is_isolated(name) and not self.most_fail:
            tests = known.against(name)
            if sum(test.outcome.blame != "set-up" for test in tests) >= FAILURES_THAT_PROVE:
                return _OnOnePlane(result=Result.FAIL, reason=words.reason_for(tests), detail=self._evidence(name))
        doubt = self._doubt_of_a_good(name) if name in known.good else self._doubt_of_a_suspect(name)
        if name in self.behind:
            doubt = "SharedFault", f"It cannot be cleared while there is a fault of {self.behind[name].part}."
        return (
            _OnOnePlane(result=Result.INCONCLUSIVE, reason=doubt[0], detail=doubt[1])
            if doubt
            else _OnOnePlane(Result.PASS)
        )

    def _doubt_of_a_good(self, name: str) -> tuple[str, str] | None:
        known = self.known
        if sum(test.failed for tests in self.riddles_of.get(name, ()) for test in tests) >= FAILURES_THAT_PROVE:
            return "Intermittent", f"It passed on {self.plane}, but also failed more than once beside good nodes."
        if known.homes[name] in self.cut_off:
            return "Unresolved", "It passed within its rack, but that rack passed no test towards another."
        return None

    def _doubt_of_a_suspect(self, name: str) -> tuple[str, str]:
        tests = self.known.tests_of[name]
        if not (failures := [test for test in tests if test.failed]):
            if any(test.grade is Grade.UNJUDGED for test in tests):
                return NO_YARDSTICK, f"It ran well on {self.plane}, but no test was like it. Give --threshold or --db."
            return NOT_TESTED, f"Its testing on {self.plane} was not completed, since it or its partners were not free."
        last = failures[-1]
        if last.outcome.blame == "set-up":
            return SET_UP_FAILED, f"The test could not start there: {last.outcome.cause}"
        if self.most_fail:
            example = words.what_went_wrong(self.known.failures[0])
            return "MostNodesFailed", f"Most nodes fail on {self.plane}, so look for a shared cause. One had {example}."
        if not self.known.against(name):
            return "NoGoodPartner", f"It failed on {self.plane}, but never where all else was known to be good."
        return "Unresolved", f"It failed on {self.plane} beside a good node, but that could not be confirmed."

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

    def is_unrepeated(self, tests: Sequence[Graded]) -> bool:
        return sum(test.failed for test in tests) == 1 and not any(name in self.behind for name in tests[0].nodes)
