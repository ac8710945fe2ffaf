"""A test's outcome in words."""

from collections.abc import Mapping, Sequence

from topolabel.burn_in import thresholds
from topolabel.burn_in.grading import Grade, Graded
from topolabel.model.burn_in import Plane

PLANES = {Plane.NVLINK: "NVLink", Plane.NETWORK: "the network"}
_UNITS = {
    thresholds.BUS_BANDWIDTH: "GB/s",
    thresholds.ALGORITHM_BANDWIDTH: "GB/s",
    thresholds.STEP_TIME: "s a step",
    thresholds.TFLOPS: "TFLOP/s a GPU",
    thresholds.GOODPUT: "goodput",
}


def figure_of(test: Graded) -> str:
    return figure_in_words(test.outcome.figures)


def figure_in_words(figures: Mapping[str, float]) -> str:
    return next((f"{figures[key]:.4g} {unit}" for key, unit in _UNITS.items() if figures.get(key)), "no figure")


def what_went_wrong(test: Graded) -> str:
    figures = test.outcome.figures
    if test.grade is Grade.BROKEN:
        return test.outcome.cause or test.outcome.ending.value
    if test.missed:
        key, limit, _ = test.missed
        return f"{figures[key]:.4g} {_UNITS[key]}, against a threshold of {limit:g}" if key in figures else f"no {key}"
    assert test.yardstick and test.outcome.speed is not None
    like = "earlier runs" if test.yardstick.is_from_earlier_runs else "its like"
    return f"{figure_of(test)}, {1 - test.outcome.speed / test.yardstick.speed:.0%} slower than {like}"


def about_the_standard(test: Graded) -> str:
    """A further sentence, for where the fault may be the yardstick's."""
    if test.missed:
        return f" Check that the threshold is one for {len(test.nodes)} nodes, and not for a whole rack."
    is_by_earlier_runs = test.grade is Grade.SLOW and test.yardstick and test.yardstick.is_from_earlier_runs
    return " If the change was deliberate, run once with --new-baseline." if is_by_earlier_runs else ""


def reason_for(tests: Sequence[Graded]) -> str:
    """One of the words of NVIDIA's Cluster Readiness Engine."""
    if any(test.outcome.blame == "hardware" for test in tests):
        return "HardwareFailureDetected"
    return "WorkloadFailed" if any(test.grade is Grade.BROKEN for test in tests) else "ThresholdViolation"


def failed_tests(tests: Sequence[Graded]) -> str:
    return f"{len(tests)} tests on {PLANES[tests[0].like.plane]} failed, the last with {what_went_wrong(tests[-1])}"
