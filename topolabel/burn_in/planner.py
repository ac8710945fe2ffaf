"""The next round. Each step below takes the free nodes that it needs, and the most needed steps come first."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from random import Random

from topolabel.base.grouping import grouped
from topolabel.burn_in import screening
from topolabel.burn_in.grading import Grade, Graded
from topolabel.burn_in.knowledge import FAILURES_THAT_PROVE, Knowledge
from topolabel.burn_in.layout import USUAL_ROUNDS, ClusterLayout, Home
from topolabel.model.burn_in import Plane, Purpose, Trial

_Place = tuple[int, Home]  # a home, within one circle

_CONTROLS = 2
_PROBES = 2
_MOST_REFUSALS = 3  # tests of one node that the scheduler did not run
# In a rack of this many, two pairings nearly always find two good nodes if half are good.
_LARGE_HOME = 8
_LOOK_AHEAD = 64  # candidates


def next_round(layout: ClusterLayout, graded: Sequence[Graded], unavailable: Collection[str] = ()) -> list[Trial]:
    """None, when more tests would tell nothing."""
    number = 1 + max((each.round for each in graded), default=0)
    if number > layout.most_rounds:
        return []
    refusals = Counter(name for each in graded if each.grade is Grade.NOT_RUN for name in each.nodes)
    given_up = {name for name, count in refusals.items() if count >= _MOST_REFUSALS}
    draft = _Round(number, layout, layout.subjects.keys() - unavailable - given_up)
    planes = [_PlanePlanner(draft, Knowledge(layout, plane, graded)) for plane in Plane]
    draft.wanted = {name for plane in planes for own in plane.suspects.values() for name in own}
    for step in _STEPS:
        for plane in planes:
            step(plane)
    return draft.trials


class _Round:
    def __init__(self, number: int, layout: ClusterLayout, free: set[str]) -> None:
        self.number = number
        self.size = layout.shape.size
        self.free = free
        self.wanted: set[str] = set()  # suspects, which serve as partners on the other plane only if need be
        self.trials: list[Trial] = []
        self.chance = Random(number)  # seeded, so a plan can be made again

    def add(self, plane: Plane, nodes: Sequence[str], purpose: Purpose) -> None:
        if self.free.issuperset(nodes):
            self.free.difference_update(nodes)
            number = len(self.trials) + 1
            self.trials.append(
                Trial(round=self.number, number=number, plane=plane, nodes=tuple(nodes), purpose=purpose)
            )

    def pool(self, names: Sequence[str]) -> list[str]:
        """The free ones, with the first choice last."""
        free = [name for name in names if name in self.free]
        self.chance.shuffle(free)
        return sorted(free, key=lambda name: name not in self.wanted)

    def group_for(self, name: str, pool: list[str], is_unfit: Callable[[str], bool]) -> list[str]:
        """It and enough free partners, unfit ones only if need be; or nothing, if too few are left."""
        while pool and pool[-1] not in self.free:
            pool.pop()
        candidates = (other for other in reversed(pool) if other in self.free and other != name)
        partners = sorted(islice(candidates, _LOOK_AHEAD + self.size), key=is_unfit)[: self.size - 1]
        return [name, *partners] if name in self.free and len(partners) == self.size - 1 else []


class _PlanePlanner:
    def __init__(self, draft: _Round, known: Knowledge) -> None:
        self.draft = draft
        self.known = known
        self.layout = known.layout
        self.circles = self.layout.circles[known.plane]
        self.circle_of = {name: number for number, circle in enumerate(self.circles) for name in circle}
        self.members = grouped(known.homes, self._place)
        self.good = grouped((name for name in known.homes if name in known.good), self._place)
        not_good = [name for name in known.homes if name not in known.good]
        self.isolated = list(filter(known.is_isolated, not_good))
        most_tested_first = sorted(
            set(not_good).difference(self.isolated), key=lambda it: (-len(known.tests_of[it]), it)
        )
        self.suspects = grouped(most_tested_first, self._place)

    def _place(self, name: str) -> _Place:
        return self.circle_of[name], self.known.homes[name]

    def _add(self, nodes: Sequence[str], purpose: Purpose) -> None:
        if nodes:
            self.draft.add(self.known.plane, nodes, purpose)

    def _add_with_new_partners(self, name: str, pool: list[str], purpose: Purpose) -> None:
        self._add(self.draft.group_for(name, pool, self.known.met(name).__contains__), purpose)

    def screen(self) -> None:
        draft = self.draft
        for_later = set() if draft.number > 1 else {name for trial in draft.trials for name in trial.nodes}
        # A circle takes the network all at once, after NVLink, so that its tests have the most like them.
        circles = filter(for_later.isdisjoint, self.circles)
        untested = [[name for name in own if name in draft.free and self._awaits_screening(name)] for own in circles]
        if self.known.plane is Plane.NVLINK:
            groups = list(screening.within_partitions(untested, self.layout))
        else:
            groups = [group for own in untested for group in screening.across_racks(own, self.layout, draft.chance)]
        for group in groups:
            self._add(group, Purpose.SCREEN)

    def _awaits_screening(self, name: str) -> bool:
        """If its test was not run, that may be its partner's doing, so it goes beside a good node where one is."""
        return not self.known.tests_of[name] and not (self.known.not_run[name] and self._place(name) in self.good)

    def check_a_lone_pass(self) -> None:
        """One test that is faster than all the others is what makes them slow, so it must show that again."""
        passes = self.known.passes
        slower = [test for test in self.known.failures if test.grade is Grade.SLOW and not test.missed]
        if len(passes) == 1 and len(slower) > 2:
            self._add(passes[0].nodes, Purpose.REPEAT)

    def pair_with_good_neighbours(self) -> None:
        """From its own rack, so that no uplink is in the test."""
        for place, suspects in self.suspects.items():
            pool = self.draft.pool(self.good.get(place, ()))
            for name in suspects:
                self._add_with_new_partners(name, pool, Purpose.PARTNER)

    def regroup(self) -> None:
        """In new pairings, which find the good ones among the suspects, or show that there are none."""
        for suspects in self.suspects.values():
            pool = self.draft.pool(list(filter(self._is_worth_regrouping, suspects)))
            for name in sorted(pool, key=lambda name: len(self.known.tests_of[name])):
                self._add_with_new_partners(name, pool, Purpose.REGROUP)

    def _is_worth_regrouping(self, name: str) -> bool:
        place, tests = self._place(name), self.known.small_tests_of(name)
        if place in self.good or all(map(self.known.uses_uplinks, tests)):
            return True
        if (count := len(self.members[place])) == self.draft.size:  # there is only one pairing
            return len(tests) < FAILURES_THAT_PROVE and any(test.failed for test in tests)
        return len(tests) < FAILURES_THAT_PROVE + (count < _LARGE_HOME)

    def pair_with_good_strangers(self) -> None:
        """For a node with too few neighbours to find a good one among."""
        few = max(_LARGE_HOME, self.draft.size + 1)
        names = [name for place, own in self.suspects.items() if len(self.members[place]) < few for name in own]
        for name, pool in self._with_pools(names, self._is_good_and_open):
            partners = [set(test.nodes) - {name} for test in self.known.tests_of[name]]
            if sum(map(self.known.good.issuperset, partners)) < FAILURES_THAT_PROVE:
                self._add_with_new_partners(name, pool, Purpose.PARTNER)

    def _is_good_and_open(self, name: str) -> bool:
        return name in self.known.good and self.known.homes[name] not in self.known.closed_homes

    def _with_pools(self, names: Sequence[str], is_fit: Callable[[str], bool]) -> Iterator[tuple[str, list[str]]]:
        """Each with the fit nodes of its circle."""
        for number, own in grouped(names, self.circle_of.__getitem__).items():
            pool = self.draft.pool(list(filter(is_fit, self.circles[number])))
            yield from ((name, pool) for name in own)

    def probe_uplinks(self) -> None:
        """Towards an open rack. If there is none, towards one that it has not met, which may open both."""
        known = self.known
        probes = [
            name
            for (_, home), good in self.good.items()
            if home in known.closed_homes and not known.has_bad_uplinks(home)
            for name in self.draft.pool(good)[-_PROBES:]
        ]
        is_fit = self._is_good_and_open if known.open_homes else known.good.__contains__
        for name, pool in self._with_pools(probes, is_fit):
            self._probe(name, pool)

    def _probe(self, name: str, pool: list[str]) -> None:
        side = self.layout.side
        met = () if self.known.open_homes else self.members[self._place(name)]
        unfit = {side(name), *(side(other) for neighbour in met for other in self.known.met(neighbour))}
        group = self.draft.group_for(name, pool, lambda other: side(other) in unfit)
        if group and side(group[1]) not in unfit:
            self._add(group, Purpose.UPLINKS)

    def repeat(self) -> None:
        """Good nodes that failed together: by chance, or by the way between them?"""
        for tests in self.known.riddles:
            if all(test.failed for test in tests) and len(tests) <= FAILURES_THAT_PROVE:
                self._add(tests[0].nodes, Purpose.REPEAT)

    def make_sure(self) -> None:
        """Two failures can be two chances, so a node gets a third test if a round is left for it."""
        twice = (name for name in self.isolated if len(self.known.against(name)) == FAILURES_THAT_PROVE)
        for place, names in grouped(twice if self.draft.number <= USUAL_ROUNDS else (), self._place).items():
            pool = self.draft.pool(self.good.get(place, ()))
            for name in names:
                self._add_with_new_partners(name, pool, Purpose.PARTNER)

    def add_controls(self) -> None:
        own = (each for each in self.draft.trials if each.plane is self.known.plane)
        for kind in dict.fromkeys(self.layout.kinds[each.nodes[0]] for each in own if each.purpose != Purpose.SCREEN):
            places = [place for place, names in self.good.items() if self.layout.kinds[names[0]] == kind]
            places.sort(key=lambda place: place in self.suspects)
            groups = (self.draft.pool(self.good[place])[-self.draft.size :] for place in places * _CONTROLS)
            for group in islice((each for each in groups if len(each) == self.draft.size), _CONTROLS):
                self._add(group, Purpose.CONTROL)


_STEPS = (
    _PlanePlanner.screen,
    _PlanePlanner.check_a_lone_pass,
    _PlanePlanner.pair_with_good_neighbours,
    _PlanePlanner.regroup,
    _PlanePlanner.pair_with_good_strangers,
    _PlanePlanner.probe_uplinks,
    _PlanePlanner.repeat,
    _PlanePlanner.make_sure,
    _PlanePlanner.add_controls,
)
