"""Whether each test passed. All are graded anew after each round, since later tests can be the first like them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from statistics import median
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.burn_in import thresholds
from topolabel.burn_in.layout import ClusterLayout
from topolabel.burn_in.thresholds import Threshold
from topolabel.burn_in.yardsticks import Likeness, Yardstick, Yardsticks, likeness
from topolabel.model.burn_in import Ending, Plane, TrialOutcome

DEFAULT_TOLERANCE = 0.1
_NETWORKS_SHARE = 1 / 3  # of NVLink's bandwidth; a threshold above it was hardly meant for the network


class Grade(StrEnum):
    PASS = "pass"
    SLOW = "slow"
    BROKEN = "broken"
    UNJUDGED = "unjudged"  # it ran well, but there is nothing to hold its speed against
    NOT_RUN = "not-run"


@dataclass(frozen=True, slots=True)
class Standards:
    thresholds: Sequence[Threshold] = ()
    earlier: Mapping[Likeness, float] = field(default_factory=dict)  # healthy speeds in earlier runs
    tolerance: float = DEFAULT_TOLERANCE


class Graded(NamedTuple):
    outcome: TrialOutcome
    grade: Grade
    like: Likeness
    yardstick: Yardstick | None = None
    missed: Threshold | None = None
    set_aside: Sequence[Threshold] = ()  # as not meant for tests like it

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.outcome.trial.nodes

    @property
    def round(self) -> int:
        return self.outcome.trial.round

    @property
    def failed(self) -> bool:
        return self.grade in (Grade.SLOW, Grade.BROKEN)

    @property
    def lags_its_like(self) -> bool:
        return bool(self.yardstick and self.outcome.speed and self.outcome.speed < self.yardstick.floor)


def grade(layout: ClusterLayout, outcomes: Sequence[TrialOutcome], standards: Standards) -> list[Graded]:
    likes = [likeness(layout, outcome) for outcome in outcomes]
    finished = [(like, each) for like, each in zip(likes, outcomes, strict=True) if each.ending is Ending.FINISHED]
    # These set no standard, and must be as fast as their like, whatever a threshold allows.
    slow_before = {
        (name, doubt.plane) for name, subject in layout.subjects.items() for doubt in subject.doubts if doubt.was_slow
    }

    def was_slow(outcome: TrialOutcome) -> bool:
        return bool(slow_before) and any((name, outcome.trial.plane) in slow_before for name in outcome.trial.nodes)

    standard: dict[Likeness, list[TrialOutcome]] = {}
    for like, outcome in finished:
        standard.setdefault(like, []).extend([] if was_slow(outcome) else [outcome])
    yardstick = cache(Yardsticks(standard, standards.earlier, standards.tolerance).for_round)
    unmeant = set(_unmeant(list(standards.thresholds), finished, layout.shape.size))
    typed = {plane: thresholds.for_plane(list(standards.thresholds), plane) for plane in Plane}

    def graded(outcome: TrialOutcome, like: Likeness) -> Graded:
        if outcome.ending is not Ending.FINISHED:
            return Graded(
                outcome=outcome, grade=Grade.NOT_RUN if outcome.ending is Ending.NOT_RUN else Grade.BROKEN, like=like
            )
        set_aside = [each for each in typed[like.plane] if (each, _sort_of(like)) in unmeant]
        own = [each for each in typed[like.plane] if each not in set_aside]
        found = Graded(
            outcome=outcome,
            grade=Grade.PASS,
            like=like,
            yardstick=yardstick(like, outcome.trial.round),
            missed=next((each for each in own if not each.is_met(outcome.figures)), None),
            set_aside=set_aside,
        )
        has_a_speed_limit = any(each.key != thresholds.GOODPUT for each in own)
        if found.missed or (found.lags_its_like and (was_slow(outcome) or not has_a_speed_limit)):
            return found._replace(grade=Grade.SLOW)
        return found if own or found.yardstick else found._replace(grade=Grade.UNJUDGED)

    return list(map(graded, outcomes, likes))


def _sort_of(like: Likeness) -> Likeness:
    return Likeness(plane=like.plane, size=like.size, distance=0, kind=like.kind, profile="")


def _unmeant(
    typed: list[Threshold], finished: Sequence[tuple[Likeness, TrialOutcome]], usual_size: int
) -> Iterator[tuple[Threshold, Likeness]]:
    """One number seldom fits every plane, size and product. It is for those where some test reaches it."""
    sorts = grouped(finished if typed else (), lambda pair: _sort_of(pair[0]))
    for threshold in (each for each in typed if each.key != thresholds.GOODPUT):
        own = [sort for sort in sorts if threshold in thresholds.for_plane(typed, sort.plane)]
        reached = {
            sort: [each.figures[threshold.key] for _, each in sorts[sort] if threshold.is_met(each.figures)]
            for sort in own
        }
        # That a few tests of three reach it does not excuse all the pairs.
        telling = [sort for sort in own if reached[sort] and not usual_size < sort.size < 2 * usual_size]
        is_for_nvlink = any(
            sort.plane is Plane.NVLINK and threshold.limit > _NETWORKS_SHARE * median(reached[sort]) for sort in telling
        )
        for sort in (each for each in own if not reached[each]):
            if any(sort.plane is other.plane for other in telling) or (sort.plane is Plane.NETWORK and is_for_nvlink):
                yield threshold, sort


def healthy_speeds(graded: Sequence[Graded]) -> dict[Likeness, list[float]]:
    """What later runs are held against."""
    well = (each for each in graded if each.grade in (Grade.PASS, Grade.UNJUDGED) and not each.lags_its_like)
    return {like: [each.outcome.speed or 0 for each in own] for like, own in grouped(well, lambda it: it.like).items()}
