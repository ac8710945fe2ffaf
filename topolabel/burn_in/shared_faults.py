"""The faults that are no one node's: a rack's switch trays, its leaves or uplinks, and the way between good nodes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.burn_in import words
from topolabel.burn_in.grading import Grade, Graded
from topolabel.burn_in.knowledge import FAILURES_THAT_PROVE, Knowledge
from topolabel.burn_in.layout import Home, shared_start
from topolabel.model.burn_in import BurnInFault, Plane, ShownBy

RackName = Callable[[str], str]

_FEWEST_FOR_A_RACK = 4  # fewer nodes that all fail may each be bad
_MOST_BAD_ELSEWHERE = 1 / 3  # above this share, bad trays alone can fill a rack
_AGAIN = "Then run the burn-in again."


def find(known: Knowledge, rack_name: RackName, has_earlier_runs: bool) -> list[BurnInFault]:
    finder = _SharedFaults(known, rack_name)
    of_racks = list(finder.switch_trays() if known.plane is Plane.NVLINK else finder.leaves_and_uplinks())
    return [*(of_racks if finder.stand_out(of_racks, has_earlier_runs) else ()), *finder.ways_between()]


def is_the_softwares(tests: Sequence[Graded]) -> bool:
    return 2 * sum(test.outcome.blame in ("set-up", "node") for test in tests) > len(tests)


class _SharedFaults:
    def __init__(self, known: Knowledge, rack_name: RackName) -> None:
        self.known = known
        self.subjects = known.layout.subjects
        self.rack_name = rack_name
        self.tested = [name for name in known.homes if known.tests_of[name]]

    def stand_out(self, faults: Sequence[BurnInFault], has_earlier_runs: bool) -> bool:
        """Against racks that are well. With none, or few, the cause is more likely one that all share."""
        affected = {name for fault in faults for name in fault.nodes}
        others = [name for name in self.tested if name not in affected]
        if not others:
            return len(faults) == 1 and has_earlier_runs and faults[0].reason == "ThresholdViolation"
        bad = sum(name not in self.known.good and self._failures_of([name]) != [] for name in others)
        racks = len({self.known.layout.homes[Plane.NETWORK][name] for name in others})
        return (
            bad <= _MOST_BAD_ELSEWHERE * len(others)
            and bool(self.known.passes)
            and (has_earlier_runs or len(faults) <= racks)
        )

    def _failures_of(self, nodes: Sequence[str]) -> list[Graded]:
        found = {test.outcome.trial: test for name in nodes for test in self.known.small_tests_of(name) if test.failed}
        return sorted(found.values(), key=lambda test: test.round)

    def _all_fail(self, nodes: Sequence[str]) -> bool:
        """Among themselves too, and in more than one pairing. An odd one may have had no partner the second time."""
        known = self.known

        def is_shown(name: str) -> bool:
            failures = self._failures_of([name])
            return len(failures) >= FAILURES_THAT_PROVE and not all(map(known.uses_uplinks, failures))

        if len(nodes) < _FEWEST_FOR_A_RACK or not known.good.isdisjoint(nodes):
            return False
        return 3 * sum(map(is_shown, nodes)) >= 2 * len(nodes) and not is_the_softwares(self._failures_of(nodes))

    def switch_trays(self) -> Iterator[BurnInFault]:
        """Every partition of a rack goes through the same ones."""
        for domain, nodes in grouped(self.tested, lambda name: self.subjects[name].domain).items():
            if domain and self._all_fail(nodes):
                yield self._switch_tray(domain, nodes, self._failures_of(nodes))

    def _switch_tray(self, domain: str, nodes: Sequence[str], tests: Sequence[Graded]) -> BurnInFault:
        rack = self.rack_name(domain)
        also = "" if all(test.grade is Grade.SLOW for test in tests) else ", and Fabric Manager and IMEX there"
        return BurnInFault(
            kind="switch-tray",
            plane=Plane.NVLINK,
            part=f"the NVLink switch trays of rack {rack}",
            action=f"Drain no tray. Check the switch trays and cable cartridges of rack {rack}{also}. {_AGAIN}",
            evidence=words.failed_tests(tests),
            nodes=nodes,
            domain=domain,
            reason=words.reason_for(tests),
        )

    def leaves_and_uplinks(self) -> Iterator[BurnInFault]:
        known = self.known
        homes = grouped(self.tested, known.homes.__getitem__)
        dead = [home for home, nodes in homes.items() if any(home) and self._all_fail(nodes)]
        cut_off = [
            home for home in homes if known.has_bad_uplinks(home) and not is_the_softwares(known.against_uplinks[home])
        ]
        for place, own in _gathered(dead, homes).items():
            nodes = [name for home in own for name in homes[home]]
            yield self._ib_switch("the leaf switches", place, nodes, self._failures_of(nodes))
        for place, own in _gathered(cut_off, homes).items():
            tests = sorted((test for home in own for test in known.against_uplinks[home]), key=lambda test: test.round)
            yield self._ib_switch("the uplinks", place, [name for home in own for name in homes[home]], tests)

    def _ib_switch(self, what: str, place: Home, nodes: Sequence[str], tests: Sequence[Graded]) -> BurnInFault:
        """`place` is a rack's home, or a switch group's with nothing for the rack."""
        part = f"{what} of {self._in_words(place)}"
        return BurnInFault(
            kind="ib-switch",
            plane=Plane.NETWORK,
            part=part,
            action=f"Drain no tray. Check {part}; `topolabel links` lists cables that are down or slow. {_AGAIN}",
            evidence=words.failed_tests(tests),
            nodes=nodes,
            domain=place[-1] or None,
            switch=place[-2] if len(place) > 1 else None,
            shown_by=self._shown_by(tests),
            reason=words.reason_for(tests),
        )

    def _shown_by(self, tests: Sequence[Graded]) -> ShownBy | None:
        return "uplinks" if all(map(self.known.uses_uplinks, tests)) else None

    def _in_words(self, place: Home) -> str:
        *switches, domain = place
        if not domain:
            return switches[-1] if switches else "the nodes with no known switch"
        return f"rack {self.rack_name(domain)}{f' ({switches[-1]})' if switches else ''}"

    def ways_between(self) -> Iterator[BurnInFault]:
        """Good nodes that fail together every time."""
        lasting = [
            tests
            for tests in self.known.riddles
            if self.known.lasts(tests)
            and not (is_the_softwares(tests) or self.known.could_be_chance(self.known.odds_of(tests)))
        ]
        if not self.known.no_rack_is_open:
            yield from self._on_uplinks([tests for tests in lasting if self.known.uses_uplinks(tests[0])])
        for tests in (tests for tests in lasting if not self.known.uses_uplinks(tests[0])):
            nodes = tests[0].nodes
            domain = self.subjects[nodes[0]].domain
            if self.known.plane is Plane.NVLINK and domain and len(nodes) >= 2 * self.known.layout.shape.size:
                yield self._switch_tray(domain, nodes, tests)._replace(shown_by="whole")
            else:
                yield self._between(hostlist.brief(nodes), tests)._replace(kind="link", domain=domain)

    def _on_uplinks(self, left: list[list[Graded]]) -> Iterator[BurnInFault]:
        """Each time, the rack or switch group whose uplinks the most of the remaining failures went over."""
        while left:
            crossing: dict[Home, list[list[Graded]]] = {}
            for tests in left:
                for place in self._crossed(tests[0]):
                    crossing.setdefault(place, []).append(tests)
            most = max(crossing.values(), key=len)
            tied = [place for place, own in crossing.items() if own == most]
            ends = [place for place in tied if not any(_lies_under(other, place) for other in tied)]
            tests = sorted((test for own in most for test in own), key=lambda test: test.round)
            if len(ends) == 1:
                yield self._ib_switch("the uplinks", ends[0], _nodes_of(tests), tests)
            else:
                yield self._between(" and ".join(sorted(map(self._in_words, ends))), tests)
            done = {own[0].outcome.trial for own in most}
            left = [own for own in left if own[0].outcome.trial not in done]

    def _crossed(self, test: Graded) -> list[Home]:
        homes = sorted({self.known.homes[name] for name in test.nodes})
        groups = [group for home in homes for group in _groups_above(home) if len(group) > shared_start(homes) + 1]
        return list(dict.fromkeys([*groups, *homes]))

    def _between(self, ends: str, tests: Sequence[Graded]) -> BurnInFault:
        part = f"the {'NVLink' if self.known.plane is Plane.NVLINK else 'network'} path between {ends}"
        return BurnInFault(
            kind="ib-switch",
            plane=self.known.plane,
            part=part,
            action=f"Drain no tray: each passed with other partners. Check {part}. {_AGAIN}",
            evidence=words.failed_tests(tests),
            nodes=_nodes_of(tests),
            shown_by=self._shown_by(tests),
            reason=words.reason_for(tests),
        )


def _gathered(faulty: Sequence[Home], tested: Collection[Home]) -> dict[Home, list[Home]]:
    """Where all racks under a switch group have the fault, it is that group's."""
    under_faulty, under_tested = (
        Counter(group for home in own for group in _groups_above(home)) for own in (faulty, tested)
    )

    def place(home: Home) -> Home:
        whole = (group for group in _groups_above(home) if 1 < under_faulty[group] == under_tested[group])
        return next(whole, home)

    return grouped(faulty, place)


def _groups_above(home: Home) -> list[Home]:
    """Widest first, and without a root, which has no uplinks."""
    return [(*home[: tier + 1], "") for tier in range(1, len(home) - 1)]


def _lies_under(place: Home, group: Home) -> bool:
    return place != group and not group[-1] and place[: len(group) - 1] == group[:-1]


def _nodes_of(tests: Sequence[Graded]) -> list[str]:
    return hostlist.ordered(name for test in tests for name in test.nodes)
