"""How many rounds a burn-in takes and what it names, on simulated clusters; and how long planning takes."""

import time
from collections import Counter
from statistics import fmean

from tests.burn_in.simulation import NVLINK, Run, World, expected_faults, racks, random_world
from topolabel.burn_in.grading import Standards, grade
from topolabel.burn_in.layout import ClusterLayout, Shape
from topolabel.burn_in.planner import next_round

CLUSTERS = 1000
MOST_FAULTS = 5
LAYOUTS = {
    "13 racks of 18": racks(*[18] * 13),
    "14 uneven racks": racks(18, 17, (9, 9), (15, 3), 18, (17, 1), (16, 2), 18, 18, 18, 18, 18, 13, 6, pod_size=5),
}


def accuracy(title, subjects):
    print(f"\n{title}, {len(subjects)} nodes")
    print(
        "| Faults planted | Clusters | Rounds: mean, most | Named | Behind a slow switch tray: named once it is mended | Healthy parts blamed |"
    )
    for counts in ([0], [1], [2, 3], [4, 5]):
        seeds = [seed for seed in range(CLUSTERS) if seed % (MOST_FAULTS + 1) in counts]
        rounds, totals = [], Counter()
        for seed in seeds:
            world, _ = random_world(seed, subjects, seed % (MOST_FAULTS + 1))
            run, can_be_shown = Run(world), expected_faults(world)
            planted = len(world.trays) + len(world.switch_trays) + len(world.uplinks)
            rounds.append(run.rounds)
            totals.update(named=len(run.faults & can_be_shown), wrong=len(run.faults - can_be_shown))
            hidden = {
                (name, plane) for name, plane in world.trays if plane is NVLINK and name[:3] in world.switch_trays
            }
            if hidden:
                mended = Run(World(subjects, trays={key: world.trays[key] for key in hidden}, seed=seed))
                totals.update(hidden=len(hidden), named_later=len(mended.faults & expected_faults(mended.world)))
            totals.update(planted=planted - len(hidden))
        print(
            f"| {' or '.join(map(str, counts))} | {len(seeds)} | {fmean(rounds):.1f}, {max(rounds)} "
            f"| {totals['named']} of {totals['planted']} | {totals['named_later']} of {totals['hidden']} | {totals['wrong']} |"
        )


def planning(subjects, faults):
    """CPU seconds for each round: the layout, grading all tests so far, and the plan."""
    world, outcomes, costs = random_world(1, subjects, faults)[0], [], []
    while True:
        began = time.process_time()
        layout = ClusterLayout(subjects, Shape())
        trials = next_round(layout, grade(layout, outcomes, Standards()))
        costs.append(time.process_time() - began)
        if not trials:
            break
        outcomes += map(world.outcome, trials)
    print(f"{len(subjects)} nodes, {faults} faults: {', '.join(f'{cost:.2f}' for cost in costs)} s of CPU")


if __name__ == "__main__":
    for faults in (5, 200):
        planning(racks(*[18] * 556), faults)
    for title, subjects in LAYOUTS.items():
        accuracy(title, subjects)
