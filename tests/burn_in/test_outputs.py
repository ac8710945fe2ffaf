"""What tests print. The lines are made up, in the programs' formats."""

import json
import re

import pytest

from topolabel.burn_in.outputs import nccl_tests, training_log
from topolabel.model.burn_in import Plane, Trial
from topolabel.operations.burn_in.diagnosis import Diagnoser
from topolabel.operations.burn_in.launchers.contract import Remains
from topolabel.operations.burn_in.workload import BurnInWorkload

TABLE = """\
# Collective test starting: all_reduce_perf
# nThread 1 nGpus 1 minBytes 4294967296 maxBytes 8589934592 step: 2(factor) warmup iters: 5 iters: 20
#  Rank  0 Group  0 Pid   4100 on         n1 device  0 [0008:06:00] NVIDIA GB200
#                                                        out-of-place                       in-place
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
  4294967296    1073741824     float     sum      -1   9900.1  433.83  759.20      0   9890.0  434.27  759.97      0
  8589934592    2147483648     float     sum      -1    19100  449.73  787.03      0    19050  450.92  789.10      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 773.825
"""
OLD = """\
#       size         count    type   redop     time   algbw   busbw  error     time   algbw   busbw  error
  8589934592    2147483648   float     sum    19100  449.73  787.03  5e-07    19050  450.92  789.10  5e-07
"""
WIDE = """\
#  size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% time algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp
8589934592 2147483648 float sum -1 1.9e+04 449.73 787.03 N/A 18000 21000 20900 2.10 1.9e+04 450.92 7.891e+02 N/A 18000 21000 20900 1.90 2026-01-05 09:00:41
"""


def as_json(nwrong=0, okay="true"):
    place = {"time": 19050, "alg_bw": 450.92, "bus_bw": 789.1, "nwrong": nwrong}
    results = [
        {"size": 8, "in_place": {"bus_bw": "nan"}},
        {"size": 8589934592, "in_place": place, "out_of_place": None},
    ]
    return json.dumps({"version": 1, "results": results, "out_of_bounds": {"count": 0, "okay": okay}}, indent=1)


def prefixed(prefix, text=TABLE):
    return "".join(f"{prefix}{line}" for line in text.splitlines(keepends=True))


FORMS = {
    "table": TABLE,
    "old": OLD,
    "wide": WIDE,
    "crlf": TABLE.replace("\n", "\r\n"),
    "repeated": TABLE.replace("789.10", "700.00") + TABLE,
    "srun": prefixed(" 0: "),
    "mpirun": prefixed("[1,0]<stdout>:"),
    "kubectl": prefixed("[pod/test-0/main] "),
    "pdsh": prefixed("n1: "),
    "cut by a debug line": TABLE.replace("-1    19100", "-1n1:7:7 [0] NCCL INFO Connected all rings\n    19100"),
    "json": as_json(),
    "json after a banner": f"Welcome {{user}}\n{{not json\n{as_json(None, True)}\nbye\n",
    "labelled json": prefixed("0: ", as_json()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_peak_and_the_same_profile(form):
    assert nccl_tests.read(FORMS[form]) == (
        {"busBandwidthGBps": 789.1, "algBandwidthGBps": 450.92},
        789.1,
        "all_reduce 8589934592",
        None,
    )


def test_another_collective_or_size_is_another_profile():
    others = (TABLE, TABLE.replace("all_reduce", "alltoall"), TABLE.replace("8589934592", "9"))
    assert len({nccl_tests.read(text).profile for text in others}) == 3


def megatron(*steps, gaps=None, loss="9.1E+00"):
    """Each step is ten iterations of so many milliseconds."""
    lines, moment = [], 0
    for number, step in enumerate(steps, 1):
        moment += step // 100 + (gaps or {}).get(number, 0)
        lines.append(
            f" [2026-01-05 09:{moment // 60:02d}:{moment % 60:02d}] iteration {10 * number:8d}/     100 | consumed samples: 1 |"
            f" elapsed time per iteration (ms): {step}.0 | throughput per GPU (TFLOP/s/GPU): {1800000 / step:.1f} |"
            f" learning rate: 3.0E-05 | global batch size: 128 | lm loss: {loss} | number of nan iterations: 0 |\n"
        )
    return "".join(lines)


def test_a_training_log_leaves_out_its_start():
    measured = training_log.read(megatron(9000, 2000, 2000, 2000))
    assert (measured.figures, measured.speed) == ({"avgStepTimeSec": 2, "avgTFLOPsPerGPU": 900, "goodputRatio": 1}, 0.5)
    assert (
        training_log.read("".join(line * 3 for line in megatron(9000, 2000, 2000, 2000).splitlines(True))) == measured
    )


@pytest.mark.parametrize(
    "log",
    [
        megatron(2000, 2000, 2000, 2000, 2000, gaps={3: 80}),
        megatron(2000, 2000, 10000, 2000, 2000),
        re.sub(r"\[.*?\]", "", megatron(*[2000] * 4) * 2 + megatron(*[2000] * 5).splitlines(True)[-1]),
    ],
    ids=["a pause", "a stall", "a restart"],
)
def test_time_without_progress_costs_goodput_and_speed(log):
    measured = training_log.read(log)
    assert (measured.figures["goodputRatio"], measured.speed) == (0.5, 0.25)


def outcome(output, status=0, **workload):
    trial = Trial(round=1, number=1, plane=Plane.NVLINK, nodes=("n1", "n2"))
    return Diagnoser(BurnInWorkload(**workload), 600).outcome(trial, Remains(output=output, status=status))


def test_a_pattern_of_ones_own():
    found = outcome(
        "step took 9 s\nstep took 0.5 s\nstep took . s\nstep took 0.5 s\n", logPattern=r"took (?P<step_s>[0-9.]+) s"
    )
    assert (found.ending, found.figures["avgStepTimeSec"]) == ("finished", 0.5)


@pytest.mark.parametrize(
    ("output", "status", "ending", "blame", "said"),
    [
        (f"\x1b[32m{TABLE}\x1b[0m", 0, "finished", None, None),
        (TABLE.replace("789.10      0", "789.10  2e+03"), 0, "wrong-sums", None, "2000 values"),
        (TABLE.replace("0 OK", "4 FAILED"), 1, "wrong-sums", None, "wrong sums"),
        (as_json(3), 0, "wrong-sums", None, "3 values"),
        (as_json(okay="false"), 0, "wrong-sums", None, "wrong sums"),
        (megatron(2000, 2000, loss="NAN"), 0, "wrong-sums", None, "not a number"),
        (TABLE, 1, "crashed", None, "exit status 1"),
        (TABLE, None, "hung", None, "no end within 600 s"),
        ("", -9, "crashed", None, "signal 9"),
        ("all is well\n", 0, "no-figure", None, "no bandwidth"),
        (re.sub(r"7[0-9]{2}\.[0-9]{2} ", "0.00 ", TABLE), 0, "no-figure", None, "no bandwidth"),
        (
            TABLE + "n2: Test NCCL failure common.cu:10 'remote process exited'\n",
            0,
            "crashed",
            None,
            "Test NCCL failure",
        ),
        ("n2: Test timeout (300s) common.cu:10\n", 1, "crashed", None, "Test timeout"),
        (
            "n2: Test CUDA failure common.cu:9 'an illegal memory access was encountered'\n",
            1,
            "crashed",
            None,
            "illegal",
        ),
        (
            "n2: Test CUDA failure common.cu:9 'uncorrectable ECC error encountered'\n",
            1,
            "crashed",
            "hardware",
            "on n2",
        ),
        ("n2: Test CUDA failure common.cu:9 'system not yet initialized'\n", 1, "crashed", "node", "Fabric Manager"),
        ("slurmstepd: error: execve(): all_reduce_perf: No such file or directory\n", 2, "crashed", "set-up", "execve"),
        ("[2020-01-01T00:00:00.000] error: execve(): x: No such file or directory\n", 2, "crashed", "set-up", "execve"),
        ("bash: line 1: all_reduce_perf: command not found\n", 1, "crashed", "set-up", "command not found"),
        ("/bin/sh: 1: all_reduce_perf: not found\n", 1, "crashed", "set-up", "not found"),
        ("./t.sh: line 3: /opt/all_reduce_perf: No such file or directory\n", 1, "crashed", "set-up", "/opt/all"),
        ("mpirun was unable to find the specified executable file, and\n", 134, "crashed", "set-up", "executable"),
        ("x: error while loading shared libraries: libnccl.so.2: cannot open\n", 1, "crashed", "set-up", "libnccl"),
        ("slurmstepd: error: pyxis: failed to import docker image\n", 1, "crashed", "set-up", "import docker"),
        ("Error: ErrImagePull\n", 1, "crashed", "set-up", "ErrImagePull"),
        ("ModuleNotFoundError: No module named 'megatron'\n", 1, "crashed", "set-up", "megatron"),
        ("kein solcher Befehl\x07\n", 127, "crashed", "set-up", "Befehl\\x07"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_how_a_test_ended_and_whose_fault_that_is(output, status, ending, blame, said):
    found = outcome(output, status)
    assert (found.ending, found.blame) == (ending, blame)
    assert said in found.cause if said else found.cause is None
