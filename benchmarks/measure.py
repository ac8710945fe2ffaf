"""Timing of whole processes, shared by the benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

TOPOLABEL = str(Path(sys.executable).with_name("topolabel"))
# A child inherits its parent's peak memory, so the command is started from a small process.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:], stdout=open(sys.argv[1], "wb"), stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu: float = 0


def run(command: list[str], stdout: Path | str = os.devnull) -> Cost:
    launched = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, str(stdout), *command], capture_output=True, check=True
    )
    seconds, megabytes, cpu, status = launched.stdout.split()
    if int(status):
        sys.exit(f"{' '.join(command)} exited with {int(status)}")
    return Cost(float(seconds), float(megabytes), float(cpu))


def timed(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def against(baseline, command: list[str], repeats: int = 9, stdout: Path | str = os.devnull) -> tuple[float, Cost]:
    """The best of each, taken in turns so that a noisy spell on the machine hits both."""
    pairs = [(baseline(), run(command, stdout)) for _ in range(repeats)]
    return min(seconds for seconds, _ in pairs), min(cost for _, cost in pairs)
