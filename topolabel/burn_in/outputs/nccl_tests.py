"""The table of NVIDIA's nccl-tests, or what its `-J` writes.

# nThread 1 nGpus 1 minBytes 536870912 maxBytes 8589934592 step: 2(factor) warmup iters: 5 iters: 20
#       size       count   type  redop  root   time   algbw   busbw #wrong   time   algbw   busbw #wrong
  8589934592  2147483648  float    sum    -1  19100  449.73  787.03      0  19050  450.92  789.10      0
# Out of bounds values : 0 OK
"""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from topolabel.burn_in.outputs.measurement import Measurement
from topolabel.burn_in.thresholds import ALGORITHM_BANDWIDTH, BUS_BANDWIDTH

# What srun --label, mpirun --tag-output, kubectl logs --prefix and pdsh put before each line.
_PREFIX = re.compile(r"^ *(?:\[[^\]\s]{1,200}\](?:<std(?:out|err)>:)?|[\w.-]{1,100}:(?= |$))", re.MULTILINE)
_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:.]{8,18}\s*$")
_LARGEST_SIZE = re.compile(r"\bmaxBytes ([0-9]{1,15})\b")
_COLLECTIVE = re.compile(r"Collective test starting: (\w+?)(?:_perf)?\b")
_OUT_OF_BOUNDS = re.compile(r"Out of bounds values *: *([0-9]+) FAILED")
_FAILURE = re.compile(r"Test (?:NCCL failure|CUDA failure|timeout|failure)\b.*")
_MOST_JSON_STARTS = 20


class _Row(NamedTuple):
    size: float | None
    bus: Sequence[float | None]  # out of place, and in place
    algorithm: Sequence[float | None]
    wrong: Sequence[float | None]


def read(output: str) -> Measurement | None:
    """The peak counts, since the average depends on the sizes that were tried."""
    text = _PREFIX.sub("", output)
    results = list(_json_results(text))
    rows = [*_table(text), *(row for each in results for row in _json_rows(each))]
    bus = max((value for row in rows for value in row.bus if value is not None), default=None)
    algorithm = max((value for row in rows for value in row.algorithm if value is not None), default=None)
    if bus is None:
        return None
    largest = _LARGEST_SIZE.search(text)
    size = int(largest[1]) if largest else int(max(row.size or 0 for row in rows))
    collective = _COLLECTIVE.search(text)
    return Measurement(
        figures={BUS_BANDWIDTH: bus} | ({} if algorithm is None else {ALGORITHM_BANDWIDTH: algorithm}),
        speed=bus,
        profile=f"{collective[1] if collective else 'all_reduce'} {size}",
        wrong=_wrong_sums(text, rows, results),
    )


def reported_failure(output: str) -> str | None:
    """A wrapper can lose the exit status."""
    return found[0][:200] if (found := _FAILURE.search(output)) else None


def _wrong_sums(text: str, rows: Sequence[_Row], results: Sequence[Mapping[str, Any]]) -> str | None:
    if count := sum(value or 0 for row in rows for value in row.wrong):
        return f"wrong sums ({count:g} values)"
    checks = (each.get("out_of_bounds") for each in results)
    denied = any(isinstance(check, dict) and str(check.get("okay")).lower() == "false" for check in checks)
    return "wrong sums" if denied or _OUT_OF_BOUNDS.search(text) else None


def _table(text: str) -> Iterator[_Row]:
    """Columns count from the right. Those on the left come and go, and NCCL's own lines can cut a row after them."""
    titles: list[str] = []
    for line in text.splitlines():
        cells = _TIMESTAMP.sub("", line[:1000]).split()
        if "algbw" in cells[1:] and "busbw" in cells:
            titles = [title for title in cells[cells.index("algbw") - 1 :] if title != "timestamp"]
        elif titles and len(cells) >= len(titles) and not cells[0].startswith("#"):
            own = cells[-len(titles) :]
            if all(_number(cell) is not None or cell.lower().lstrip("-") in ("n/a", "nan", "inf") for cell in own):
                yield _row(_number(cells[0]) if len(cells) > len(titles) else None, titles, own)


def _row(size: float | None, titles: Sequence[str], cells: Sequence[str]) -> _Row:
    def column(wanted: str) -> list[float | None]:
        return [_number(cell) for title, cell in zip(titles, cells, strict=True) if title == wanted]

    # An old build's `error` is the largest rounding error, and no count.
    return _Row(size=size, bus=column("busbw"), algorithm=column("algbw"), wrong=column("#wrong"))


def _json_results(text: str) -> Iterator[Mapping[str, Any]]:
    for start in islice(re.finditer(r"^ ?\{", text, re.MULTILINE), _MOST_JSON_STARTS):
        with suppress(ValueError, RecursionError):
            data, _ = json.JSONDecoder().raw_decode(text, start.end() - 1)
            if isinstance(data.get("results"), list):
                yield data


def _json_rows(data: Mapping[str, Any]) -> Iterator[_Row]:
    for result in (each for each in data["results"] if isinstance(each, dict)):
        places = [own for name in ("out_of_place", "in_place") if isinstance(own := result.get(name), dict)]
        yield _Row(
            size=_number(result.get("size")),
            bus=[_number(each.get("bus_bw")) for each in places],
            algorithm=[_number(each.get("alg_bw")) for each in places],
            wrong=[_number(each.get("nwrong")) for each in places],
        )


def _number(cell: object) -> float | None:
    try:
        value = float(str(cell).removesuffix("%"))
    except ValueError:
        return None
    return value if math.isfinite(value) and value >= 0 else None
