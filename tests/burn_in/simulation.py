"""Clusters with planted faults, whose tests are computed. The benchmark uses this too."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from topolabel.burn_in.conclusion import conclude
from topolabel.burn_in.grading import Standards, grade
from topolabel.burn_in.layout import ClusterLayout, Shape
from topolabel.burn_in.planner import next_round
from topolabel.burn_in.thresholds import BUS_BANDWIDTH
from topolabel.model.burn_in import Ending, Plane, Subject, TrialOutcome

NVLINK, NETWORK = Plane


def racks(*partitions, pod_size=16):
    """Each argument is a rack: its number of trays, or the sizes of its partitions."""
    subjects = []
    for number, sizes in enumerate(partitions):
        rack, trays = f"r{number + 1:02d}", 0
        above = (f"spine-{number // pod_size}", *(["core"] if len(partitions) > pod_size else []))
        for clique, size in enumerate([sizes] if isinstance(sizes, int) else sizes):
            subjects += [
                Subject(
                    name=f"{rack}-c{trays + tray + 1:02d}",
                    partition=f"{rack}.{clique}" if size > 1 else None,
                    domain=rack,
                    switches=(f"leaf-{rack}", *above),
                )
                for tray in range(size)
            ]
            trays += size
    return subjects


def hosts(count, per_leaf=None):
    return [
        Subject(name=f"h{number:03d}", switches=(f"leaf-{number // per_leaf}", "spine") if per_leaf else ())
        for number in range(count)
    ]


@dataclass
class World:
    """Each fault maps to the share of the speed that it leaves; 0 is a crash."""

    subjects: list
    trays: dict = field(default_factory=dict)  # (node, plane)
    switch_trays: dict = field(default_factory=dict)  # rack
    uplinks: dict = field(default_factory=dict)  # leaf
    flakes: dict = field(default_factory=dict)  # (node, plane, which of its tests there, from 1)
    noise: float = 0.02  # a standard deviation
    seed: int = 0
    other = staticmethod(lambda trial: 1)

    def __post_init__(self):
        self.chance = Random(self.seed)
        self.by_name = {each.name: each for each in self.subjects}
        self.counts = {}

    def outcome(self, trial):
        own = [self.by_name[name] for name in trial.nodes]
        leaves = {each.switches[:1] for each in own}
        shares = [self.other(trial)]
        for each in own:
            count = self.counts[each.name, trial.plane] = self.counts.get((each.name, trial.plane), 0) + 1
            shares += [self.trays.get((each.name, trial.plane), 1), self.flakes.get((each.name, trial.plane, count), 1)]
            if trial.plane is NVLINK:
                shares.append(self.switch_trays.get(each.domain, 1))
            elif len(leaves) > 1:
                shares.append(self.uplinks.get(each.switches[0], 1))
        share = min(shares) if min(shares) < 1 else max(shares)
        if not share:
            return TrialOutcome(trial=trial, ending=Ending.CRASHED, cause="exit status 1")
        if trial.plane is NVLINK:
            healthy = 870 * (1 - 0.5 / len(own))
        else:
            healthy = (190 if len(leaves) > 1 else 230) * (1 + 1 / len(own))
        speed = healthy * share * self.chance.gauss(1, self.noise)
        return TrialOutcome(trial=trial, ending=Ending.FINISHED, figures={BUS_BANDWIDTH: speed}, speed=speed)


class Run:
    def __init__(self, world, shape=None, standards=None, unavailable=lambda round: ()):
        layout, standards = ClusterLayout(world.subjects, shape or Shape()), standards or Standards()
        self.world, outcomes, self.graded, self.rounds = world, [], [], 0
        while trials := next_round(layout, self.graded, unavailable(self.rounds + 1)):
            check_the_round(world, trials)
            self.rounds += 1
            outcomes += map(world.outcome, trials)
            self.graded = grade(layout, outcomes, standards)
        self.conclusion = conclude(layout, self.graded, standards, str)
        self.results = {each.node: each for each in self.conclusion.nodes}
        self.faults = {
            (each.kind, each.node or each.domain or each.switch, each.plane) for each in self.conclusion.faults
        }

    def nodes(self, result):
        return {name for name, each in self.results.items() if each.result == result}


def check_the_round(world, trials):
    nodes = [name for trial in trials for name in trial.nodes]
    assert len(nodes) == len(set(nodes))
    for trial in trials:
        partitions = {world.by_name[name].partition for name in trial.nodes}
        assert len(trial.nodes) > 1
        assert trial.plane is NETWORK or (len(partitions) == 1 and None not in partitions)


KINDS = ("NVLink tray", "network tray", "tray on both planes", "switch tray", "uplinks", "one-off failure")


def random_world(seed, subjects, count):
    """With `count` faults, and their kinds. A third go into the rack of the one before."""
    chance, world, planted = Random(seed), World(subjects, seed=seed), []
    rack = None
    while len(planted) < count:
        same = [each for each in subjects if each.domain == rack]
        subject = chance.choice(same if same and chance.random() < 1 / 3 else subjects)
        name, rack, kind = subject.name, subject.domain, chance.choice(KINDS)
        share = 0 if chance.random() < 0.2 else chance.uniform(0.5, 0.8)
        where = rack if kind in ("switch tray", "uplinks") else name
        if any(other == where and (where == name or known == kind) for known, other in planted):
            continue
        planted.append((kind, where))
        if kind == "switch tray":
            world.switch_trays[rack] = share
        elif kind == "uplinks":
            world.uplinks[subject.switches[0]] = share
        elif kind == "one-off failure":
            world.flakes[name, chance.choice(list(Plane)), 1] = share
        else:
            planes = {"NVLink tray": [NVLINK], "network tray": [NETWORK]}.get(kind, list(Plane))
            world.trays |= {(name, plane): share for plane in planes}
    return world, planted


def expected_faults(world):
    """All but a tray that is slow on NVLink and has no good partner there, which no test can show."""
    sizes = Counter(each.partition for each in world.subjects)

    def is_hidden(subject):
        return subject.domain in world.switch_trays or not subject.partition or sizes[subject.partition] < 3

    hidden = {(name, plane) for name, plane in world.trays if plane is NVLINK and is_hidden(world.by_name[name])}
    return {
        *(("compute-tray", name, plane) for name, plane in world.trays.keys() - hidden),
        *(("switch-tray", rack, NVLINK) for rack in world.switch_trays),
        *(("ib-switch", leaf.removeprefix("leaf-"), NETWORK) for leaf in world.uplinks),
    }
