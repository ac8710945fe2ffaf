"""Whole burn-ins of simulated clusters."""

from random import Random

import pytest

from tests.burn_in.simulation import NETWORK, NVLINK, Run, World, expected_faults, hosts, racks, random_world
from topolabel.burn_in.grading import Standards, healthy_speeds
from topolabel.burn_in.layout import ClusterLayout, Shape
from topolabel.burn_in.planner import next_round
from topolabel.burn_in.thresholds import parse
from topolabel.model.burn_in import Doubt, Ending, Purpose, TrialOutcome

FOUR = racks(18, 18, 18, 18)
UNEVEN = racks(18, 17, (9, 9), (15, 3), 18, (17, 1), (16, 2), 18, 18, 18, 18, 18, 18, pod_size=5)


def earlier(subjects):
    return Standards(
        earlier={like: own[0] for like, own in healthy_speeds(Run(World(subjects, noise=0)).graded).items()}
    )


def reasons(run):
    return {each.reason for each in run.results.values()} - {None}


def typed(**limits):
    return Standards(thresholds=parse({key.replace("_", "."): str(value) for key, value in limits.items()}, "test"))


@pytest.mark.parametrize(
    "subjects",
    [
        racks(18),
        racks(17),
        racks(4),
        racks(18, 17),
        racks(18, 3),
        racks(18, 18, 1),
        racks(2, 2, 2),
        racks(*[3] * 7),
        UNEVEN,
    ],
    ids=len,
)
def test_a_healthy_cluster_takes_two_rounds(subjects):
    run = Run(World(subjects))
    assert (run.rounds, len(run.nodes("pass")), run.faults) == (2, len(subjects), set())
    assert all(len(run.results[each.name].planes) == 1 + bool(each.partition) for each in subjects)


def test_each_rack_meets_many_others_and_over_the_widest_tier():
    tests = [test.nodes for test in Run(World(racks(*[18] * 12, pod_size=6))).graded if test.round == 2]
    assert all((first < "r07") != (second < "r07") for first, second in tests)
    assert len({max(nodes)[:3] for nodes in tests if min(nodes).startswith("r01")}) >= 4


@pytest.mark.parametrize("subjects", [racks(*[18] * 13), UNEVEN], ids=["even", "uneven"])
def test_random_faults_are_named_within_five_rounds_and_nothing_else_is(subjects):
    for seed in range(30):
        world, planted = random_world(seed, subjects, 1 + seed % 5)
        run = Run(world)
        assert (run.faults, run.rounds <= 5) == (expected_faults(world), True), planted
        assert run.nodes("fail") == {node for kind, node, _ in run.faults if kind == "compute-tray"}


@pytest.mark.parametrize("plane", [NVLINK, NETWORK])
@pytest.mark.parametrize("share", [0, 0.8])
@pytest.mark.parametrize("size", range(3, 13))
def test_a_bad_tray_is_found_wherever_it_is_in_a_small_rack_beside_others(size, share, plane):
    for position in range(1, size + 1):
        bad = f"r01-c{position:02d}"
        run = Run(World(racks(size, 6, 6), trays={(bad, plane): share}))
        assert (run.faults, reasons(run)) == (
            {("compute-tray", bad, plane)},
            {"ThresholdViolation" if share else "WorkloadFailed"},
        )


@pytest.mark.parametrize("plane", [NVLINK, NETWORK])
@pytest.mark.parametrize("size", [3, 4, 5, 6, 7, 9, 11, 17])
def test_a_bad_tray_is_found_in_a_rack_that_is_alone(size, plane):
    for bad in (each.name for each in racks(size)):
        run = Run(World(racks(size), trays={(bad, plane): 0.7}))
        assert (run.nodes("fail"), len(run.nodes("pass"))) == ({bad}, size - 1)


def test_a_bad_tray_in_every_first_pair_is_no_switch_tray():
    bad = {f"r02-c{number:02d}" for number in range(1, 19, 2)}
    run = Run(World(FOUR, trays={(name, NVLINK): 0.7 for name in bad}))
    assert {kind for kind, _, _ in run.faults} == {"compute-tray"}
    assert run.nodes("fail") <= bad <= run.nodes("fail") | run.nodes("inconclusive")


@pytest.mark.parametrize("rack", [17, (9, 9), (15, 3), (16, 1, 1)], ids=str)
def test_a_slow_rack_is_one_fault_however_it_is_partitioned(rack):
    run = Run(World(racks(rack, 16, 16), switch_trays={"r01": 0.7}))
    assert (run.faults, run.nodes("fail")) == ({("switch-tray", "r01", NVLINK)}, set())
    assert all(each.result == "pass" for name, each in run.results.items() if not name.startswith("r01"))


def test_one_slow_partition_of_a_split_rack_blames_no_part():
    world = World(racks((9, 9), 18, 18))
    world.other = lambda trial: 0.7 if trial.plane is NVLINK and trial.nodes[0] <= "r01-c09" else 1
    run = Run(world)
    assert (run.faults, reasons(run), len(run.nodes("inconclusive"))) == (set(), {"NoGoodPartner"}, 9)


def test_of_two_in_a_partition_neither_is_blamed():
    run = Run(World(racks((16, 2), 18), trays={("r01-c18", NVLINK): 0.5}))
    assert (run.faults, run.nodes("inconclusive")) == (set(), {"r01-c17", "r01-c18"})


def test_leaves_that_are_slow_within_the_rack_too_are_one_fault():
    run = Run(World(FOUR, trays={(each.name, NETWORK): 0.6 for each in FOUR if each.domain == "r03"}))
    (fault,) = run.conclusion.faults
    assert (fault.kind, fault.node, fault.part) == ("ib-switch", None, "the leaf switches of rack r03 (leaf-r03)")


def test_racks_that_share_a_leaf_share_its_fault():
    subjects = [each._replace(switches=(f"leaf-{int(each.domain[1:]) // 2}", "spine")) for each in racks(*[8] * 9)]
    (fault,) = Run(World(subjects, uplinks={"leaf-1": 0.6})).conclusion.faults
    assert (fault.part, fault.domain, len(fault.nodes)) == ("the uplinks of leaf-1", None, 16)


def test_of_two_racks_it_cannot_be_told_whose_uplinks_are_slow():
    subjects = racks(18, 18)
    (fault,) = Run(World(subjects, uplinks={"leaf-r01": 0.6}), standards=earlier(subjects)).conclusion.faults
    assert (fault.kind, fault.domain) == ("ib-switch", None)
    assert fault.part == "the network path between rack r01 (leaf-r01) and rack r02 (leaf-r02)"


def test_small_racks_that_met_only_the_bad_one_are_cleared():
    run = Run(World(racks(18, 2, 2), uplinks={"leaf-r01": 0}))
    assert (run.faults, len(run.nodes("pass"))) == ({("ib-switch", "r01", NETWORK)}, 4)


def test_a_pod_that_is_cut_off_is_one_fault():
    world = World(racks(*[6] * 12, pod_size=3))
    world.other = lambda trial: 0.5 if len({name < "r04" for name in trial.nodes}) > 1 else 1
    assert [fault.part for fault in Run(world).conclusion.faults] == ["the uplinks of spine-0"]


def test_uplinks_that_slow_only_some_routes_fail_no_tray():
    world, unlucky = World(racks(*[18] * 6)), {f"r02-c{number:02d}" for number in range(1, 7)}
    world.other = lambda trial: 0.6 if unlucky & set(trial.nodes) and len({name[:3] for name in trial.nodes}) > 1 else 1
    run = Run(world)
    assert (run.faults, run.nodes("fail")) == ({("ib-switch", "r02", NETWORK)}, set())


def test_two_good_nodes_that_always_fail_together_are_a_link():
    world = World(FOUR)
    world.other = lambda trial: 0.5 if set(trial.nodes) == {"r01-c01", "r01-c02"} else 1
    run = Run(world)
    assert (run.faults, run.nodes("fail")) == ({("link", "r01", NVLINK)}, set())


@pytest.mark.parametrize("round", [1, 2])
@pytest.mark.parametrize("where", ["r02-c05", "r02"])
def test_what_fails_in_one_round_only_is_no_fault(round, where):
    world = World(FOUR)
    world.other = lambda trial: 0 if trial.round == round and any(name.startswith(where) for name in trial.nodes) else 1
    run = Run(world)
    assert (run.faults, reasons(run)) == (set(), set())
    assert run.conclusion.unrepeated


def test_a_bad_trays_partner_is_not_blamed_for_a_chance_failure_of_its_own():
    run = Run(World(FOUR, trays={("r01-c01", NVLINK): 0.7}, flakes={("r01-c02", NVLINK, 2): 0}))
    assert (run.nodes("fail"), run.nodes("inconclusive")) == ({"r01-c01"}, set())


def test_tests_that_often_fail_by_chance_fail_no_node():
    for seed in range(20):
        world, chance = World(FOUR, seed=seed), Random(seed)
        world.other = lambda trial, chance=chance: int(chance.random() > 0.03)
        assert Run(world).faults == set()


def test_an_outage_after_the_first_rounds_fails_no_suspect():
    world = World(FOUR, trays={("r01-c01", NVLINK): 0.7})
    world.other = lambda trial: int(trial.round < 3)
    run = Run(world)
    assert (run.faults, run.nodes("inconclusive")) == (set(), {"r01-c01", "r01-c02"})


def test_a_fabric_that_is_faster_when_nearly_empty_slows_no_earlier_test():
    world = World(FOUR, trays={("r01-c01", NETWORK): 0.5}, flakes={("r03-c03", NETWORK, 1): 0})
    world.other = lambda trial: 1.6 if trial.round > 2 else 1
    assert Run(world).faults == {("compute-tray", "r01-c01", NETWORK)}


def test_one_freak_figure_condemns_nothing():
    run = Run(World(FOUR, flakes={("r01-c01", NVLINK, 1): 1.3}))
    assert (run.faults, reasons(run)) == (set(), set())


def test_a_noisy_cluster_widens_the_tolerance():
    run = Run(World(racks(*[18] * 13), trays={("r01-c01", NVLINK): 0.5}, noise=0.05))
    assert (run.nodes("fail"), len(run.nodes("pass"))) == ({"r01-c01"}, 233)


@pytest.mark.parametrize("share", [0, 0.7])
@pytest.mark.parametrize("plane", [NVLINK, NETWORK])
def test_where_most_nodes_are_bad_the_answer_is_inconclusive(plane, share):
    for seed in range(5):
        bad = {each.name for each in Random(seed).sample(FOUR, 48)}
        run = Run(World(FOUR, trays={(name, plane): share for name in bad}, seed=seed))
        assert (run.faults, run.rounds <= 5) == (set(), True)
        assert bad <= run.nodes("inconclusive")


def test_most_racks_being_slow_names_none():
    run = Run(World(FOUR, switch_trays=dict.fromkeys(["r01", "r02", "r03"], 0.7)))
    assert (run.faults, reasons(run)) == (set(), {"MostNodesFailed"})


def test_earlier_runs_show_what_this_one_cannot():
    slow = dict.fromkeys(["r01", "r02", "r03", "r04"], 0.7)
    assert Run(World(racks(18), switch_trays=slow)).faults == set()
    assert Run(World(racks(18), switch_trays=slow), standards=earlier(FOUR)).faults == {("switch-tray", "r01", NVLINK)}
    run = Run(World(FOUR, switch_trays=slow), standards=earlier(FOUR))
    assert (run.faults, reasons(run)) == (set(), {"MostNodesFailed"})


def test_two_nodes_need_a_threshold_or_an_earlier_run():
    run = Run(World(racks(2)))
    assert (run.rounds, reasons(run), run.conclusion.found_something) == (2, {"NoYardstick"}, False)
    assert reasons(Run(World(racks(2)), standards=typed(busBandwidthGBps=100))) == set()
    assert reasons(Run(World(racks(2)), standards=earlier(racks(2)))) == set()


def test_a_threshold_replaces_the_like_where_it_fits():
    trays = {("r01-c01", NVLINK): 0.7, ("r02-c02", NETWORK): 0.7}
    assert Run(World(FOUR, trays=trays), standards=typed(busBandwidthGBps=100)).faults == set()
    assert len(Run(World(FOUR, trays=trays), standards=typed(busBandwidthGBps=550)).faults) == 2
    assert Run(World(FOUR, trays=trays), standards=typed(nvlink_busBandwidthGBps=100)).nodes("fail") == {"r02-c02"}


@pytest.mark.parametrize("limits", [{"busBandwidthGBps": 2000}, {"network_busBandwidthGBps": 550}], ids=str)
def test_a_threshold_that_nothing_reaches_fails_no_node_and_passes_none(limits):
    run = Run(World(FOUR), standards=typed(**limits))
    assert (run.faults, len(run.nodes("inconclusive"))) == (set(), 72)


@pytest.mark.parametrize("subjects", [hosts(33), hosts(64, per_leaf=16)], ids=["flat", "leaves"])
def test_hgx_hosts_are_tested_on_the_network(subjects):
    assert Run(World(subjects)).rounds == 1
    run = Run(World(subjects, trays={("h007", NETWORK): 0.7}))
    assert (run.rounds, run.nodes("fail"), len(run.nodes("pass"))) == (3, {"h007"}, len(subjects) - 1)


def test_an_hgx_leaf_with_bad_uplinks():
    assert Run(World(hosts(64, per_leaf=16), uplinks={"leaf-2": 0.5})).faults == {("ib-switch", "leaf-2", NETWORK)}


def test_other_hardware_and_other_fabrics_are_kept_apart():
    apart = [each._replace(name=f"x{each.name}", switches=("leaf-x", "spine-x")) for each in hosts(6)]
    layout = ClusterLayout([*racks(6), *hosts(6, per_leaf=3), *apart], Shape(), has_separate_fabrics=True)
    assert sorted({name[0] for name in circle}.pop() for circle in layout.circles[NETWORK]) == ["h", "r", "x"]
    world = World([*FOUR, *hosts(8)])
    world.other = lambda trial: 2 if trial.nodes[0].startswith("h") else 1
    assert reasons(Run(world)) == set()


def test_a_tray_with_odd_cables_stays_with_its_rack():
    subjects = [FOUR[0]._replace(switches=()), FOUR[1]._replace(switches=("odd", "spine-0")), *FOUR[2:]]
    assert len(set(ClusterLayout(subjects, Shape()).homes[NETWORK].values())) == 4


def test_a_node_without_its_rack_mates_may_be_behind_bad_uplinks():
    alone = racks(18, 18, 1)
    assert Run(World(alone, uplinks={"leaf-r03": 0.5})).nodes("inconclusive") == {"r03-c01"}
    alone[-1] = alone[-1]._replace(has_rack_mates=False)
    assert Run(World(alone, trays={("r03-c01", NETWORK): 0.5})).nodes("fail") == {"r03-c01"}


def test_a_node_that_is_busy_for_a_round_is_tested_later_or_not_passed():
    run = Run(World(FOUR), unavailable=lambda round: {"r01-c01"} if round == 1 else ())
    assert reasons(run) == set()
    run = Run(World(FOUR), unavailable=lambda round: {"r01-c01"} if round > 1 else ())
    assert (run.nodes("inconclusive"), reasons(run)) == ({"r01-c01"}, {"NotTested"})


@pytest.mark.parametrize("shape", [Shape(size=4, is_fixed=True), Shape(whole_partitions=True)], ids=["four", "whole"])
def test_other_shapes_name_the_same_faults(shape):
    for seed in range(15):
        world, planted = random_world(seed, racks(*[18] * 7, 17), seed % 3)
        run = Run(world, shape)
        assert (run.faults, reasons(run) - {"ThresholdViolation", "WorkloadFailed", "SharedFault"}) == (
            expected_faults(world),
            set(),
        ), planted
        assert not shape.is_fixed or {len(test.nodes) for test in run.graded} == {4}


def test_a_rack_that_is_slow_only_when_whole_is_a_switch_tray():
    world = World(FOUR)
    world.other = lambda trial: 0.7 if len(trial.nodes) > 3 and trial.nodes[0].startswith("r02") else 1
    assert Run(world, Shape(whole_partitions=True)).faults == {("switch-tray", "r02", NVLINK)}


def test_a_plan_can_be_made_again():
    layout, graded = ClusterLayout(UNEVEN, Shape()), Run(random_world(3, UNEVEN, 5)[0]).graded
    third = next_round(layout, [test for test in graded if test.round < 3])
    assert third == next_round(layout, [test for test in graded if test.round < 3])
    assert Purpose.CONTROL in {trial.purpose for trial in third}


@pytest.mark.parametrize("share", [0.88, 0.89, 0.9, 0.91, 0.92])
def test_a_cluster_that_slows_by_about_the_tolerance_fails_no_node(share):
    for seed in range(5):
        world = World(FOUR, seed=seed)
        world.other = lambda trial: share
        run = Run(world, standards=earlier(FOUR))
        assert (run.faults, reasons(run) <= {"MostNodesFailed", "Borderline"}) == (set(), True)


def test_a_threshold_at_the_usual_speed_fails_only_what_is_slower_than_the_rest():
    for seed in range(10):
        world = World(FOUR, trays={("r01-c01", NVLINK): 0.7}, seed=seed)
        assert Run(world, standards=typed(nvlink_busBandwidthGBps=650)).faults <= expected_faults(world)


def test_a_threshold_that_only_other_hardware_reaches_blames_no_switch():
    world = World([*FOUR, *hosts(8)])
    world.other = lambda trial: 2 if trial.nodes[0].startswith("h") else 1
    assert reasons(Run(world, standards=typed(network_busBandwidthGBps=400))) == set()


def test_a_threshold_that_only_the_tests_of_three_reach_is_not_dropped():
    run = Run(World(racks(17, 18), noise=0), standards=typed(nvlink_busBandwidthGBps=700))
    assert (run.faults, reasons(run)) == (set(), {"MostNodesFailed"})


def test_crashes_all_over_the_cluster_seldom_blame_anything():
    def blames(seed):
        world, chance = World(FOUR, seed=seed), Random(seed)
        world.other = lambda trial: int(chance.random() > 0.25)
        return bool(Run(world).faults)

    assert sum(map(blames, range(80))) <= 12


def test_failing_once_on_each_plane_is_intermittent():
    run = Run(World(FOUR, flakes={("r02-c07", plane, 1): 0 for plane in (NVLINK, NETWORK)}))
    assert (run.nodes("inconclusive"), reasons(run)) == ({"r02-c07"}, {"Intermittent"})


def doubted(subjects, start, plane, is_its_own=False, shown_by=None):
    doubt = Doubt(plane=plane, was_slow=True, is_its_own=is_its_own, shown_by=shown_by)
    return [each._replace(doubts=(doubt,)) if each.name.startswith(start) else each for each in subjects]


def test_a_node_that_failed_before_must_pass_cleanly():
    subjects, key = doubted(FOUR, "r02-c07", NVLINK, is_its_own=True), ("r02-c07", NVLINK)
    assert reasons(Run(World(subjects))) == set()
    assert Run(World(subjects, flakes={(*key, 1): 0})).nodes("inconclusive") == {"r02-c07"}
    assert Run(World(subjects, trays={key: 0.4}), standards=typed(busBandwidthGBps=100)).nodes("fail") == {"r02-c07"}
    assert Run(World(doubted(racks(18, 18, (17, 1)), "r03-c18", NVLINK))).results["r03-c18"].reason == "NotRetested"


def test_nodes_that_were_slow_are_not_their_own_yardstick():
    assert reasons(Run(World(doubted(racks(18), "r01", NVLINK), switch_trays={"r01": 0.4}))) == {"NoYardstick"}


def test_a_fault_is_cleared_only_by_the_sort_of_test_that_showed_it():
    assert reasons(Run(World(doubted(racks(18), "r01", NETWORK, shown_by="uplinks")), standards=earlier(FOUR))) == {
        "NotRetested"
    }
    assert reasons(Run(World(doubted(FOUR, "r01", NETWORK, shown_by="uplinks")))) == set()
    whole = healthy_speeds(Run(World(FOUR, noise=0), Shape(whole_partitions=True)).graded)
    world, standards = (
        World(doubted(FOUR, "r01", NVLINK, shown_by="whole")),
        Standards(earlier={k: v[0] for k, v in whole.items()}),
    )
    assert reasons(Run(world, standards=standards)) == set()
    world.other = lambda trial: 0.6 if len(trial.nodes) > 3 else 1
    assert Run(world, standards=standards).faults == {("switch-tray", "r01", NVLINK)}


def test_a_node_that_the_scheduler_refuses_keeps_no_other_untested():
    class Refusing(World):
        def outcome(self, trial):
            return (
                TrialOutcome(trial=trial, ending=Ending.NOT_RUN) if "r02-c07" in trial.nodes else super().outcome(trial)
            )

    run = Run(Refusing(FOUR))
    assert (run.nodes("inconclusive"), run.rounds) == ({"r02-c07"}, 3)
