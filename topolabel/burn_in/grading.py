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
    finished: dict[Likeness, list[TrialOutcome]] = {}
    for like, outcome in zip(likes, outcomes, strict=True):
        if outcome.ending is Ending.FINISHED:
            finished.setdefault(like, []).append(outcome)
    yardstick = cache(Yardsticks(finished, standards.earlier, standards.tolerance).for_round)
    unmeant = set(_unmeant(list(standards.thresholds), finished))
    typed = {plane: thresholds.for_plane(list(standards.thresholds), plane) for plane in Plane}

    def graded(outcome: TrialOutcome, like: Likeness) -> Graded:
        if outcome.ending is not Ending.FINISHED:
            return Graded(
                outcome=outcome, grade=Grade.NOT_RUN if outcome.ending is Ending.NOT_RUN else Grade.BROKEN, like=like
            )
        set_aside = [each for each in typed[like.plane] if (each, like.plane, like.size) in unmeant]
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
        if found.missed or (found.lags_its_like and not has_a_speed_limit):
            return found._replace(grade=Grade.SLOW)
        return found if own or found.yardstick else found._replace(grade=Grade.UNJUDGED)

    return list(map(graded, outcomes, likes))


def _unmeant(
    typed: list[Threshold], finished: Mapping[Likeness, Sequence[TrialOutcome]]
) -> Iterator[tuple[Threshold, Plane, int]]:
    """One number seldom fits every plane and size. It is for those where some test reaches it."""
    sorts = grouped(
        (each for own in finished.values() for each in own), lambda it: (it.trial.plane, len(it.trial.nodes))
    )
    for threshold in (each for each in typed if each.key != thresholds.GOODPUT):
        own = {sort: tests for sort, tests in sorts.items() if threshold in thresholds.for_plane(typed, sort[0])}
        reached = {
            sort: figures
            for sort, tests in own.items()
            if (figures := [each.figures[threshold.key] for each in tests if threshold.is_met(each.figures)])
        }
        is_for_nvlink = any(
            plane is Plane.NVLINK and threshold.limit > _NETWORKS_SHARE * median(figures)
            for (plane, _), figures in reached.items()
        )
        for plane, size in own.keys() - reached.keys():
            if any(plane is other for other, _ in reached) or (plane is Plane.NETWORK and is_for_nvlink):
                yield threshold, plane, size


def healthy_speeds(graded: Sequence[Graded]) -> dict[Likeness, list[float]]:
    """What later runs are held against."""
    well = (each for each in graded if each.grade in (Grade.PASS, Grade.UNJUDGED) and not each.lags_its_like)
    return {like: [each.outcome.speed or 0 for each in own] for like, own in grouped(well, lambda it: it.like).items()}
