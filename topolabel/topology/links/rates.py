"""A link's rate, such as 4xNDR: four lanes of NDR."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

_GIGABITS_PER_LANE = {
    "SDR": 2,
    "DDR": 4,
    "QDR": 8,
    "FDR10": 10,
    "FDR": 14,
    "EDR": 25,
    "HDR": 50,
    "NDR": 100,
    "XDR": 200,
}


@lru_cache(maxsize=256)
def gigabits(rate: str | None) -> int | None:
    found = re.fullmatch(r"([0-9]{1,2}) ?X ?(\w+)", (rate or "").upper())
    return int(found[1]) * _GIGABITS_PER_LANE[found[2]] if found and found[2] in _GIGABITS_PER_LANE else None


def is_slower(rate: str | None, other: str | None) -> bool:
    """False where either is unknown. Where a source gives only the width, as in 4x, that is compared."""
    measure = _lanes_alone if _is_a_width(rate) or _is_a_width(other) else gigabits
    return 0 < (measure(rate) or 0) < (measure(other) or 0)


def _is_a_width(rate: str | None) -> bool:
    return rate is not None and rate.endswith("x")


def _lanes_alone(rate: str | None) -> int | None:
    found = re.match(r"([0-9]{1,2}) ?[xX]", rate or "")
    return int(found[1]) if found else None


def usual_rate(rates: Iterable[str | None]) -> str | None:
    """The commonest; on a tie the faster, since links lose speed and never gain it."""
    counts = Counter(rate for rate in rates if gigabits(rate) or _is_a_width(rate))
    return max(counts, key=lambda rate: (counts[rate], gigabits(rate) or _lanes_alone(rate) or 0, rate), default=None)
