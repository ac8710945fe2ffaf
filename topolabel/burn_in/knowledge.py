"""What the tests so far show of one plane. The planner and the conclusion both go by this."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod

from topolabel.base.grouping import grouped
from topolabel.burn_in.grading import Grade, Graded
from topolabel.burn_in.layout import ClusterLayout, Home
from topolabel.burn_in.thresholds import GOODPUT
from topolabel.model.burn_in import Plane, Purpose

FAILURES_THAT_PROVE = 2
_ENOUGH_ODD_TESTS = 6
_MOST_BLAMED_BY_CHANCE = 0.01  # nodes in a run


class Knowledge:
    def __init__(self, layout: ClusterLayout, plane: Plane, graded: Sequence[Graded]) -> None:
        self.layout = layout
        self.plane = plane
        self.homes = layout.homes[plane]
        void = _void_rounds(graded)
        self.tests = [
            each
            for each in graded
            if each.like.plane is plane and each.grade is not Grade.NOT_RUN and each.round not in void
        ]
        self.failures = [each for each in self.tests if each.failed]
        self.passes = list(self._trusted_passes())
        self.good = {name for each in self.passes for name in each.nodes}
        self.tests_of = _by_node(self.tests)
        self.not_run = _by_node([each for each in graded if each.like.plane is plane and each.grade is Grade.NOT_RUN])
        self._passed_likes = {each.like for each in self.passes}

    def _trusted_passes(self) -> Iterator[Graded]:
        """The few tests of three are held only against each other, and could all be slow where anything is."""
        size, counts = self.layout.shape.size, Counter(each.like for each in self.tests)
        troubled = {each.like.kind for each in self.failures}
        for each in self.tests:
            is_odd = size < len(each.nodes) < 2 * size and counts[each.like] < _ENOUGH_ODD_TESTS
            if each.grade is Grade.PASS and not (is_odd and each.like.kind in troubled):
                yield each

    def is_marginal(self, test: Graded) -> bool:
        """It fell short of a line that runs through the usual speed, so that others like it passed by luck."""
        if test.grade is not Grade.SLOW or (test.missed and test.missed.key == GOODPUT) or not test.yardstick:
            return False
        return test.like in self._passed_likes and test.yardstick.is_usual_in_this_run(test.outcome.speed or 0)

    def met(self, name: str) -> set[str]:
        return {other for test in (*self.small_tests_of(name), *self.not_run[name]) for other in test.nodes}

    def small_tests_of(self, name: str) -> list[Graded]:
        """A failure of a whole partition says little of any one node."""
        return [test for test in self.tests_of[name] if len(test.nodes) < 2 * self.layout.shape.size]

    def uses_uplinks(self, test: Graded) -> bool:
        return self.layout.uses_uplinks(self.plane, test.nodes)

    @cached_property
    def open_homes(self) -> set[Home]:
        """The racks that have passed a test towards another."""
        return {self.homes[name] for test in self.passes if self.uses_uplinks(test) for name in test.nodes}

    @cached_property
    def closed_homes(self) -> set[Home]:
        """Those that have only failed such tests."""
        failed = {self.homes[name] for test in self.failures if self.uses_uplinks(test) for name in test.nodes}
        return failed - self.open_homes

    def against(self, name: str) -> list[Graded]:
        """The failures that nothing but this node explains: its partners are good, and so is the way to them."""

        def others_are_clear(test: Graded) -> bool:
            if self.is_marginal(test) or not all(other in self.good for other in test.nodes if other != name):
                return False
            behind_uplinks = (each for each in test.nodes if each != name or self.layout.subjects[name].has_rack_mates)
            return not (
                self.uses_uplinks(test) and any(self.homes[each] in self.closed_homes for each in behind_uplinks)
            )

        return [test for test in self.tests_of[name] if test.failed and others_are_clear(test)]

    def is_isolated(self, name: str) -> bool:
        """Beside different partners, or it could be the way between the two."""
        return (
            name not in self.good and len({frozenset(test.nodes) for test in self.against(name)}) >= FAILURES_THAT_PROVE
        )

    @cached_property
    def failures_of_good_nodes(self) -> list[Graded]:
        return [test for test in self.failures if self.good.issuperset(test.nodes) and not self.is_marginal(test)]

    @cached_property
    def riddles(self) -> list[list[Graded]]:
        """For each group of good nodes that failed with no rack's uplinks to blame: its tests from that failure on."""
        unexplained = (test for test in self.failures_of_good_nodes if not self._is_a_racks(test))
        found = []
        for nodes, (first, *_) in grouped(unexplained, lambda test: frozenset(test.nodes)).items():
            same = (test for test in self.tests_of[first.nodes[0]] if frozenset(test.nodes) == nodes)
            found.append([test for test in same if test.round >= first.round])
        return found

    def odds_of(self, failures: Sequence[Graded]) -> float:
        """That these would all fail by chance, at the rate at which good nodes do here."""
        return prod(self._chance_rates[test.grade] for test in failures)

    def could_be_chance(self, odds: float) -> bool:
        """For some one of so many nodes."""
        return len(self.homes) * odds > _MOST_BLAMED_BY_CHANCE

    @cached_property
    def _chance_rates(self) -> defaultdict[Grade, float]:
        passing = (tests for tests in self.riddles if not self.lasts(tests))
        counts = Counter(test.grade for tests in passing for test in tests if test.failed)
        of_good_nodes = sum(self.good.issuperset(test.nodes) for test in self.tests)
        # One is an accident, and no rate.
        return defaultdict(float, {grade: (count - 1) / of_good_nodes for grade, count in counts.items()})

    def lasts(self, riddle: Sequence[Graded]) -> bool:
        clear = [test for test in riddle if test.failed and not self.is_marginal(test)]
        return len(riddle) == len(clear) >= FAILURES_THAT_PROVE

    @cached_property
    def no_rack_is_open(self) -> bool:
        """Of two racks that says where the fault is. Of more, it says nothing of any one."""
        sides = {
            self.layout.side(name)
            for test in self.failures_of_good_nodes
            if self.uses_uplinks(test)
            for name in test.nodes
        }
        return len(sides) > 2 and not self.open_homes

    def _is_a_racks(self, test: Graded) -> bool:
        """Where no rack at all has passed towards another, being closed marks none out."""
        is_closed = any(self.homes[name] in self.closed_homes for name in test.nodes)
        return bool(self.open_homes) and is_closed and self.uses_uplinks(test)

    @cached_property
    def against_uplinks(self) -> dict[Home, list[Graded]]:
        """For each closed rack, the failures of its good nodes towards good nodes of open racks."""
        found: dict[Home, list[Graded]] = {}
        for test in filter(self.uses_uplinks, self.failures_of_good_nodes):
            if len(closed := {self.homes[name] for name in test.nodes} & self.closed_homes) == 1:
                found.setdefault(closed.pop(), []).append(test)
        return found

    def has_bad_uplinks(self, home: Home) -> bool:
        """In two rounds, so that a passing disturbance is none."""
        return len({test.round for test in self.against_uplinks.get(home, ())}) >= FAILURES_THAT_PROVE


def _by_node(tests: Sequence[Graded]) -> defaultdict[str, list[Graded]]:
    found = defaultdict(list)
    for test in tests:
        for name in test.nodes:
            found[name].append(test)
    return found


def _void_rounds(graded: Sequence[Graded]) -> set[int]:
    """A round in which even the controls broke met with trouble that is none of the suspects'."""
    controlled = {each.round for each in graded if each.outcome.trial.purpose is Purpose.CONTROL and each.failed}
    return controlled - {each.round for each in graded if each.grade is Grade.PASS}
