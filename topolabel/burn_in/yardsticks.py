"""How fast a healthy test is, learnt from tests like it."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.burn_in.layout import ClusterLayout
from topolabel.model.burn_in import Plane, TrialOutcome

_ENOUGH_LIKES = 4
_ENOUGH_TO_TELL_THE_NOISE = 20
_WIDEST_TOLERANCE = 0.25
_DEVIATIONS = 4 * 1.48  # four standard deviations, from a median deviation


class Likeness(NamedTuple):
    """Healthy speed differs with each of these, so only tests that agree in all of them compare."""

    plane: Plane
    size: int
    distance: int
    kind: str  # of hardware
    profile: str


class Yardstick(NamedTuple):
    speed: float
    floor: float  # a test below it is slow
    is_from_earlier_runs: bool = False
    peers: "Yardstick | None" = None  # this run's own, where earlier runs' is higher

    def is_usual_in_this_run(self, speed: float) -> bool:
        """By a wide margin: it lies in the upper half of the tolerance."""
        own = self.peers if self.is_from_earlier_runs else self
        return own is not None and speed >= (own.speed + own.floor) / 2


def likeness(layout: ClusterLayout, outcome: TrialOutcome) -> Likeness:
    trial = outcome.trial
    return Likeness(
        plane=trial.plane,
        size=len(trial.nodes),
        distance=layout.distance(trial.plane, trial.nodes),
        kind=layout.kinds[trial.nodes[0]],
        profile=outcome.profile,
    )


class Yardsticks:
    def __init__(
        self, likes: Mapping[Likeness, Sequence[TrialOutcome]], earlier: Mapping[Likeness, float], tolerance: float
    ) -> None:
        """`likes` are this run's tests that gave a speed, and may set the standard."""
        self.likes = likes
        self.earlier = earlier
        self.tolerance = tolerance

    def for_round(self, like: Likeness, round: int) -> Yardstick | None:
        """The highest of those that apply. Nodes that are nearer each other have no reason to be slower."""
        applicable = [
            other
            for other in {*self.likes, *self.earlier}
            if other.distance >= like.distance and other._replace(distance=like.distance) == like
        ]
        found = (own for other in applicable if (own := self._of_this_run(other, round)))
        peers = max(found, key=lambda each: each.floor, default=None)
        before = max((self.earlier[other] for other in applicable if other in self.earlier), default=0)
        if not before or (peers and peers.speed >= before):
            return peers
        floor = before * (peers.floor / peers.speed if peers else 1 - self.tolerance)
        if peers and len(self.likes.get(like, ())) >= _ENOUGH_LIKES:
            # Tests that are alike stand or fall together. A line through their midst would pick some out by noise.
            if peers.speed >= floor:
                return peers
            floor = max(floor, 2 * peers.speed - peers.floor)
        return Yardstick(speed=before, floor=min(floor, before), is_from_earlier_runs=True, peers=peers)

    def _of_this_run(self, like: Likeness, round: int) -> Yardstick | None:
        """Later rounds have the fabric to themselves, so they count only if there is too little else."""
        groups = grouped(self.likes.get(like, ()), lambda outcome: frozenset(outcome.trial.nodes))
        so_far = [own for own in groups.values() if own[0].trial.round <= round]
        counted = so_far if len(so_far) >= _ENOUGH_LIKES else groups.values()
        # A speed that the same nodes did not reach again sets no standard.
        speeds = [min(each.speed or 0 for each in own) for own in counted]
        # One node that is in them all could slow them all.
        return _of_the_fastest(speeds, self.tolerance) if groups and not frozenset.intersection(*groups) else None


def _of_the_fastest(speeds: Sequence[float], tolerance: float) -> Yardstick:
    """The middle of the fastest cluster. The middle of all would pass the slow ones where they are the most."""
    middle, before = max(speeds), None
    while middle != before:
        before, middle = middle, median(each for each in speeds if each >= middle * (1 - tolerance))
    above = [each / middle - 1 for each in speeds if each > middle]  # faults only slow a test, so these are noise
    if 2 * len(above) >= _ENOUGH_TO_TELL_THE_NOISE:
        tolerance = max(tolerance, min(_WIDEST_TOLERANCE, _DEVIATIONS * median(above)))
    return Yardstick(speed=middle, floor=middle * (1 - tolerance))
