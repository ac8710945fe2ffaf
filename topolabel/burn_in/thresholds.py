"""Limits that the operator typed, under the keys of NVIDIA's Cluster Readiness Engine."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from topolabel.base.errors import InputError
from topolabel.model.burn_in import Plane

BUS_BANDWIDTH = "busBandwidthGBps"
ALGORITHM_BANDWIDTH = "algBandwidthGBps"
GOODPUT = "goodputRatio"
TFLOPS = "avgTFLOPsPerGPU"
STEP_TIME = "avgStepTimeSec"  # the only one of which less is better
KEYS = (BUS_BANDWIDTH, ALGORITHM_BANDWIDTH, GOODPUT, TFLOPS, STEP_TIME)

# 700, or as that engine writes it: value >= 700
_LIMIT = re.compile(r"(?:value)?\s*(?:(?P<sign>[<>])=?)?\s*(?P<number>[0-9]{0,12}\.?[0-9]{1,12})")


class Threshold(NamedTuple):
    key: str
    limit: float
    plane: Plane | None = None  # both, if none

    def is_met(self, figures: Mapping[str, float]) -> bool:
        """Never by a test that gave no such figure."""
        if self.key not in figures:
            return False
        return figures[self.key] <= self.limit if self.key == STEP_TIME else figures[self.key] >= self.limit


def parse(given: Mapping[str, str], source: str) -> list[Threshold]:
    """A key may begin with its plane, as in `network.busBandwidthGBps`."""
    keys = {key.lower(): key for key in KEYS}
    thresholds = []
    for name, value in given.items():
        plane, _, own = name.strip().lower().rpartition(".")
        if own not in keys or plane not in ("", *Plane):
            raise InputError(f"{source}: {name!r} is not one of {', '.join(KEYS)}, alone or after nvlink. or network.")
        key, limit = keys[own], _LIMIT.fullmatch(value.strip())
        sign, bound = ("<", "at most") if key == STEP_TIME else (">", "at least")
        if not limit or limit["sign"] not in (None, sign):
            raise InputError(f"{source}: {name} takes one number, which a test's figure must be {bound}")
        if key == GOODPUT and float(limit["number"]) > 1:
            raise InputError(f"{source}: {name} is a share, from 0 to 1")
        thresholds.append(Threshold(key=key, limit=float(limit["number"]), plane=Plane(plane) if plane else None))
    return thresholds


def for_plane(thresholds: list[Threshold], plane: Plane) -> list[Threshold]:
    """One that names the plane replaces one of its key that does not."""
    own = sorted((each for each in thresholds if each.plane in (None, plane)), key=lambda each: bool(each.plane))
    return list({each.key: each for each in own}.values())
