"""A training job's log. Megatron's lines are built in:

[2026-01-05 09:00:41] iteration  20/ 100 | consumed samples: 2560 | elapsed time per iteration (ms): 2050.3 |
throughput per GPU (TFLOP/s/GPU): 905.1 | learning rate: 3.0E-05 | lm loss: 9.1E+00 |
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from topolabel.base import clock
from topolabel.burn_in.outputs.measurement import Measurement
from topolabel.burn_in.thresholds import GOODPUT, STEP_TIME, TFLOPS

MEGATRON = re.compile(
    r"(?:\[(?P<time>[0-9]{4}-[0-9: .-]{14,21})\] +)?iteration +(?P<iteration>[0-9]+) */"
    r".{0,200}?elapsed time per iteration \(ms\): *(?P<step_ms>[0-9.]+)"
    r"(?:.{0,200}?\(TFLOP/s/GPU\): *(?P<tflops>[0-9.]+))?"
    r"(?:.{0,400}?lm loss: *(?P<loss>[^\s|]+))?"
)
GROUPS = ("step_ms", "step_s", "iteration", "time", "tflops", "loss")  # a pattern needs one of the first two

_STALL = 2  # times the usual step
_SHORTEST_TIMED = 30  # seconds; the log's times are whole seconds
_LONGEST_LINE = 2000


class _Entry(NamedTuple):
    iteration: float
    step: float  # seconds; the mean since the entry before
    time: float | None
    tflops: float | None
    is_lost: bool  # its loss is not a number


def read(output: str, pattern: re.Pattern[str] | None = None) -> Measurement | None:
    if not (entries := list(_entries(output, pattern or MEGATRON))):
        return None
    # The first entry holds the start-up, which differs from run to run.
    counted = entries[1:] or entries
    steps, usual = [each.step for each in counted], median(each.step for each in counted)
    figures = {STEP_TIME: fmean(steps)}
    if tflops := [each.tflops for each in counted if each.tflops is not None]:
        figures[TFLOPS] = fmean(tflops)
    speed = 1 / figures[STEP_TIME]
    if len(entries) > 1:
        iterations, productive, elapsed = _progress(entries, usual)
        figures[GOODPUT], speed = min(1, productive / elapsed), iterations / elapsed
    wrong = "a loss that is not a number" if any(each.is_lost for each in entries) else None
    return Measurement(figures=figures, speed=speed, profile="training", wrong=wrong)


def _progress(entries: Sequence[_Entry], usual: float) -> tuple[float, float, float]:
    """The iterations gained, the seconds that those needed, and the seconds that went by."""
    gained = productive = in_steps = 0.0
    furthest = entries[0].iteration
    interval = min(abs(entry.iteration - before.iteration) for before, entry in pairwise(entries))
    for before, entry in pairwise(entries):
        new = max(0, entry.iteration - furthest)  # none, while it redoes what a restart lost
        furthest += new
        gained += new
        productive += new * (usual if entry.step > _STALL * usual else entry.step)
        in_steps += (
            entry.iteration - before.iteration if entry.iteration > before.iteration else interval
        ) * entry.step
    first, last = entries[0].time, entries[-1].time
    by_the_clock = last - first if first and last else 0
    return gained, productive, max(in_steps, by_the_clock if by_the_clock >= _SHORTEST_TIMED else 0)


def _entries(output: str, pattern: re.Pattern[str]) -> Iterator[_Entry]:
    latest = None
    matches = filter(None, (pattern.search(line, 0, _LONGEST_LINE) for line in output.splitlines()))
    for number, match in enumerate(matches, 1):
        with suppress(ValueError):  # a line that another was written into
            entry = _entry({name: text for name, text in match.groupdict().items() if text}, number)
            if 0 < entry.step < math.inf and math.isfinite(entry.iteration) and entry.iteration != latest:
                latest = entry.iteration  # several ranks may log the same
                yield entry


def _entry(fields: dict[str, str], number: int) -> _Entry:
    tflops = float(fields.get("tflops", "nan"))
    return _Entry(
        iteration=float(fields.get("iteration", number)),
        step=float(fields["step_s"]) if "step_s" in fields else float(fields.get("step_ms", 0)) / 1000,
        time=clock.parse(fields["time"], UTC) if "time" in fields else None,
        tflops=tflops if math.isfinite(tflops) else None,
        is_lost=not math.isfinite(float(fields.get("loss", 0))),
    )
