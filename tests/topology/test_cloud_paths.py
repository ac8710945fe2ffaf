"""Generated trees, with ids taken away at random."""

from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolabel.model.label_keys import legal_value
from topolabel.topology.clouds import paths


@st.composite
def clusters(draw):
    """Each node's true place, nearest first, and the tiers that its cloud hides. Every leaf has a whole node."""
    depth = draw(st.integers(2, 4))
    leaves = draw(st.lists(st.sampled_from(list(product("12", repeat=depth))), min_size=1, max_size=8, unique=True))
    nodes = [(leaf, set()) for leaf in leaves for _ in range(draw(st.integers(1, 2)))]
    nodes += draw(st.lists(st.tuples(st.sampled_from(leaves), st.sets(st.integers(0, depth - 1))), max_size=8))
    return {f"n{number}": node for number, node in enumerate(nodes)}


def unique_id(place, tier):
    return f"s{''.join(place[tier:])}"


def local_id(place, tier):
    return place[tier]


def resolved(cluster, name, **keywords):
    ids = {
        node: tuple(None if tier in hidden else name(place, tier) for tier in range(len(place)))
        for node, (place, hidden) in cluster.items()
    }
    return paths.resolve(ids, **keywords)


def share(result, one, other, tier):
    ours, theirs = (result.switches.get(node, ())[tier : tier + 1] for node in (one, other))
    return bool(ours) and ours == theirs


@pytest.mark.parametrize(("name", "local_tiers"), [(unique_id, ()), (local_id, ()), (local_id, range(4))])
@given(cluster=clusters())
def test_neighbours_are_together_and_strangers_never(name, local_tiers, cluster):
    result = resolved(cluster, name, local_tiers=local_tiers)
    for (one, (place, hidden)), (other, (other_place, other_hidden)) in combinations(cluster.items(), 2):
        for tier in range(len(place)):
            if name is unique_id:  # any nearer id tells this one
                certain = all(set(range(tier + 1)) - own for own in (hidden, other_hidden))
            else:
                certain = max(hidden | other_hidden, default=-1) < tier
            if place[tier:] != other_place[tier:]:
                assert not share(result, one, other, tier)
            elif certain:
                assert share(result, one, other, tier)
    reported = {node for finding in result.findings if finding.code == "tier-missing" for node in finding.nodes}
    assert reported == {node for node, (place, hidden) in cluster.items() if 0 < len(hidden) < len(place)}


@pytest.mark.parametrize("name", [unique_id, local_id])
@given(cluster=clusters())
def test_the_order_of_the_nodes_never_matters(name, cluster):
    assert resolved(cluster, name) == resolved(dict(reversed(cluster.items())), name)


@given(cluster=clusters())
def test_unique_ids_stay_as_they_come_whatever_other_nodes_lack(cluster):
    switches = resolved(cluster, unique_id).switches
    for node, (place, hidden) in cluster.items():
        assert hidden or switches[node] == tuple(unique_id(place, tier) for tier in range(len(place)))


@given(st.sets(st.tuples(*[st.sampled_from(["a", "b", "a.b", "b.a", "a.a.b", "x" * 63])] * 3), min_size=1))
def test_made_names_are_legal_and_distinct(places):
    switches = paths.resolve({f"n{number}": place for number, place in enumerate(sorted(places))}).switches
    for tier in range(3):
        names = {path[tier] for path in switches.values()}
        assert len(names) == len({place[tier:] for place in places})
        assert all(legal_value(name) == name for name in names)


@pytest.mark.parametrize(
    ("short", "expected"),
    [
        (("l1", "s1"), ("l1", "s1", "c1")),
        (("l1", "c1"), ("l1", "s1", "c1")),
        (("l2", "s1"), ("l2", "s1", "c1")),
        (("l2", None, "c1"), ("l2", "spine-of-l2", "c1")),
        (("s1",), ("s1", "c1")),
        (("l2", "s2"), ("l2", "s2")),
    ],
)
def test_a_short_path_is_lined_up_by_the_ids_that_it_shares(short, expected):
    assert paths.resolve({"whole": ("l1", "s1", "c1"), "short": short}).switches["short"] == expected


def test_a_block_in_no_known_zone_does_not_pass_for_the_zone_of_the_same_number():
    switches = paths.resolve({"a": ("1", "2", "7"), "b": ("5", "7", None)}).switches
    assert switches == {"a": ("1", "2", "7"), "b": ("5", "spine-7")}
