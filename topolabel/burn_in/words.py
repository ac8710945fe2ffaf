"""A test's outcome in words."""

from collections.abc import Sequence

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


def what_went_wrong(test: Graded) -> str:
    figures = test.outcome.figures
    if test.grade is Grade.BROKEN:
        return test.outcome.cause or test.outcome.ending.value
    if test.missed:
        key, limit, _ = test.missed
        return f"{figures[key]:.4g} {_UNITS[key]}, against a threshold of {limit:g}" if key in figures else f"no {key}"
    assert test.yardstick and test.outcome.speed is not None
    figure = next((f"{figures[key]:.4g} {unit}, " for key, unit in _UNITS.items() if figures.get(key)), "")
    like = "earlier runs" if test.yardstick.is_from_earlier_runs else "its like"
    return f"{figure}{1 - test.outcome.speed / test.yardstick.speed:.0%} slower than {like}"


def reason_for(tests: Sequence[Graded]) -> str:
    """One of the words of NVIDIA's Cluster Readiness Engine."""
    if any(test.outcome.blame == "hardware" for test in tests):
        return "HardwareFailureDetected"
    return "WorkloadFailed" if any(test.grade is Grade.BROKEN for test in tests) else "ThresholdViolation"


def failed_tests(tests: Sequence[Graded]) -> str:
    return f"{len(tests)} tests on {PLANES[tests[0].like.plane]} failed, the last with {what_went_wrong(tests[-1])}"
