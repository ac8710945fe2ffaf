"""Each node's first test on a plane."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from topolabel.base.grouping import grouped
from topolabel.burn_in.layout import ClusterLayout, Shape, shared_start
from topolabel.model.burn_in import Plane

_LIKES_WANTED = 3
_PAIRS_IN_TWO_TRIPLES = 3


def within_partitions(partitions: Sequence[Sequence[str]], layout: ClusterLayout) -> Iterator[Sequence[str]]:
    shape = layout.shape

    def is_tested_whole(nodes: Sequence[str]) -> bool:
        failed_so = any(doubt.shown_by == "whole" for name in nodes for doubt in layout.subjects[name].doubts)
        return len(nodes) >= shape.size and (shape.whole_partitions or (failed_so and not shape.is_fixed))

    yield from filter(is_tested_whole, partitions)
    others = [nodes for nodes in partitions if not is_tested_whole(nodes)]
    for nodes, sizes in zip(others, _sizes([len(nodes) for nodes in others], shape), strict=True):
        rest = iter(nodes)
        yield from (list(islice(rest, size)) for size in sizes)


def across_racks(nodes: Sequence[str], layout: ClusterLayout, chance: Random) -> list[Sequence[str]]:
    """Over the widest tier that there is, and with each rack meeting many others, so that a bad one stands out."""
    homes = layout.homes[Plane.NETWORK]
    groups = list(_far_apart(nodes, layout, chance))
    by_racks = grouped((each for each in groups if len(each) == 2), lambda pair: frozenset(map(homes.get, pair)))
    within = sum(len(pairs) for racks, pairs in by_racks.items() if len(racks) == 1)
    between = max(by_racks.values(), key=len, default=[])
    if within == 1 and len(between) > 2 and sum(map(len, by_racks.values())) > 4:
        # A pair that is left over in the largest rack would have no like. Two others, of which there are enough
        # to spare, trade partners.
        traded = sorted([*between[0], *between[1]], key=homes.__getitem__)
        return [*(each for each in groups if each not in between[:2]), traded[:2], traded[2:]]
    return groups


def _far_apart(nodes: Sequence[str], layout: ClusterLayout, chance: Random) -> Iterator[Sequence[str]]:
    homes = layout.homes[Plane.NETWORK]
    sizes = _sizes([len(nodes)], layout.shape)[0][::-1]
    left = chance.sample(nodes, len(nodes))
    while sizes:
        tier = shared_start({homes[name] for name in left})
        branches = grouped(left, lambda name: homes[name][tier : tier + 1]).values()  # noqa: B023 (used at once)
        largest_first = [(-len(branch), chance.random(), branch) for branch in branches]
        heapq.heapify(largest_first)
        while sizes and (len(largest_first) > 1 or len(branches) == 1):
            yield _one_of_each(largest_first, sizes.pop(), chance)
        left = [name for _, _, branch in largest_first for name in branch]


def _one_of_each(largest_first: list[tuple[int, float, list[str]]], size: int, chance: Random) -> list[str]:
    group: list[str] = []
    while len(group) < size:
        for _, _, branch in [heapq.heappop(largest_first) for _ in range(min(size - len(group), len(largest_first)))]:
            group.append(branch.pop())
            if branch:
                heapq.heappush(largest_first, (-len(branch), chance.random(), branch))
    return group


def _sizes(counts: Sequence[int], shape: Shape) -> list[list[int]]:
    """Of the tests for circles with so many nodes. A lone test of three would have no like, so it is given two."""
    if shape.is_fixed:
        return [[shape.size] * (count // shape.size) for count in counts]
    triples = [count % 2 if count > 1 else 0 for count in counts]
    pairs = [(count - 3 * own) // 2 for count, own in zip(counts, triples, strict=True)]
    leaves_pairs_their_likes = sum(pairs) - _PAIRS_IN_TWO_TRIPLES != 1
    if 0 < sum(triples) < _LIKES_WANTED and max(pairs) >= _PAIRS_IN_TWO_TRIPLES and leaves_pairs_their_likes:
        largest = pairs.index(max(pairs))
        triples[largest] += 2
        pairs[largest] -= _PAIRS_IN_TWO_TRIPLES
    return [[3] * of_three + [2] * of_two for of_three, of_two in zip(triples, pairs, strict=True)]
