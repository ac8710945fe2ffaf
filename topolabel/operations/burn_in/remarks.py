"""What an operator should know of a burn-in beside its results."""

from collections.abc import Iterator, Mapping, Sequence

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.burn_in import words
from topolabel.burn_in.grading import Grade, Graded, Standards
from topolabel.burn_in.layout import ClusterLayout
from topolabel.model import finding_codes as codes
from topolabel.model.burn_in import Subject
from topolabel.model.findings import Finding, note, warning


def on_the_nodes(subjects: Sequence[Subject], left_out: Mapping[str, str], gpus_were_read: bool) -> Iterator[Finding]:
    for why, names in grouped(left_out, left_out.__getitem__).items():
        yield warning(codes.BURN_IN_LEFT_OUT, f"{brief(names)}: left out, as {why}.", names)
    if subjects and not gpus_were_read:
        message = "No source tells of partitions, so only the network is tested."
        yield warning(codes.BURN_IN_NETWORK_ONLY, message, [each.name for each in subjects])
    elif names := [each.name for each in subjects if each.domain and not each.partition]:
        message = f"{brief(names)}: in a partition that is too small for a test, so only the network is tested."
        yield note(codes.BURN_IN_NETWORK_ONLY, message, names)


def on_the_tests(graded: Sequence[Graded], unrepeated: Sequence[Graded]) -> Iterator[Finding]:
    not_run = (test for test in graded if test.grade is Grade.NOT_RUN)
    for why, tests in grouped(not_run, lambda test: test.outcome.cause).items():
        names = _nodes_of(tests)
        yield warning(codes.BURN_IN_TEST_NOT_RUN, f"{brief(names)}: a test was not run, since {why}.", names)
    for (number, plane), tests in grouped(unrepeated, lambda test: (test.round, test.like.plane)).items():
        names, how = _nodes_of(tests), words.what_went_wrong(tests[0])
        message = (
            f"{brief(names)}: failed on {words.PLANES[plane]} in round {number} ({how}), and passed when tested again."
        )
        yield warning(codes.BURN_IN_DID_NOT_REPEAT, message, names)
    for threshold, plane, size in {
        (each, test.like.plane, test.like.size): 0 for test in graded for each in test.set_aside
    }:
        message = f"No test of {size} nodes on {words.PLANES[plane]} reaches {threshold.key}={threshold.limit:g},"
        yield warning(codes.BURN_IN_THRESHOLD_UNFIT, f"{message} as others do, so they were held against their like.")
    if names := _nodes_of([test for test in graded if test.grade is Grade.PASS and test.lags_its_like]):
        message = f"{brief(names)}: a test met the threshold, but was much slower than its like."
        yield warning(codes.BURN_IN_THRESHOLD_UNFIT, message, names)


def on_the_uplinks(layout: ClusterLayout, graded: Sequence[Graded], standards: Standards) -> Iterator[Finding]:
    """Between only two racks, every test goes over the same uplinks."""
    across = [test for test in graded if test.grade is Grade.PASS and layout.uses_uplinks(test.like.plane, test.nodes)]
    for own in grouped(across, lambda test: test.like.kind).values():
        has_a_standard = any(test.like in standards.earlier for test in own) or standards.thresholds
        if len({layout.side(name) for name in _nodes_of(own)}) == 2 and not has_a_standard:
            message = (
                f"There are only two racks, so nothing tells whether {words.figure_of(own[0])} between them is right."
            )
            yield note(codes.BURN_IN_UPLINKS_UNJUDGED, f"{message} Check that figure once; later runs are held to it.")


def _nodes_of(tests: Sequence[Graded]) -> set[str]:
    return {name for test in tests for name in test.nodes}
