"""What one test's output says."""

from collections.abc import Mapping
from typing import NamedTuple


class Measurement(NamedTuple):
    figures: Mapping[str, float]  # by the keys of thresholds
    speed: float  # more is better
    profile: str
    wrong: str | None = None  # in words, if its sums were
