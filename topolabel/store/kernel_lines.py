"""The kernel lines that an agent publishes on its node."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from topolabel.base.errors import InputError
from topolabel.store import migrations

# Outside `topolabel.io/`, so the controller neither keeps it nor wakes for it, and only an agent may write it.
ANNOTATION = "kernel.topolabel.io/lines"
MAX_BYTES = 32 * 1024
MIGRATIONS: list[migrations.Step] = []


class KernelLine(NamedTuple):
    time: float
    sequence: int
    text: str


class KernelLines(NamedTuple):
    boot: str = ""  # the kernel's boot id; sequence numbers start again with each
    sequence: int = -1  # of the last record that was considered
    lost: int = 0  # records of this boot that the kernel overwrote before they were read
    lines: Sequence[KernelLine] = ()


def text_on(node: Mapping[str, Any]) -> str | None:
    text: str | None = (node["metadata"].get("annotations") or {}).get(ANNOTATION)
    return text


def size_of(line: KernelLine) -> int:
    return len(json.dumps(line))


def dumps(kept: KernelLines) -> str:
    return json.dumps({"format": migrations.current_format(MIGRATIONS)} | kept._asdict(), separators=(",", ":"))


def loads(text: str, node_name: str) -> KernelLines:
    source = f"the kernel lines on {node_name}"
    try:
        data = migrations.upgraded(json.loads(text), MIGRATIONS, "kernel lines", source)
        lines = [KernelLine(time=float(at), sequence=int(number), text=str(said)) for at, number, said in data["lines"]]
        if len(text) > MAX_BYTES or not all(math.isfinite(line.time) and 0 < line.time < 2**35 for line in lines):
            raise ValueError
        return KernelLines(boot=str(data["boot"]), sequence=int(data["sequence"]), lost=int(data["lost"]), lines=lines)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError("they are damaged", source) from None
