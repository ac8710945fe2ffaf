"""Which kernel lines an agent keeps, and how few it keeps of a storm. It runs without the rule catalog."""

import re
from dataclasses import dataclass, field

from topolabel.collectors.logs import xid
from topolabel.store import kernel_lines
from topolabel.store.kernel_lines import KernelLine

# A test holds these against the catalog.
_WANTED = (
    *xid.TRIGGERS, "marked Degraded", "fallen off the bus", "GSP RPC timeout detected", "RmInitAdapter failed",
    "Memory Subsystem Error detected", "NVSwitch fatal", "NVSwitch non-fatal", "NVRM: GPU at PCI", "NVRM: loading",
    "nvidia-imex",
    "Link DOWN", "Link down", "Link ACTIVE", ": Link up", "health compromised", "Fatal error ",
    "PCI slot is unavailable", "High temperature on sensors",
    "(Fatal)", "(Non-Fatal)", "AER: device recovery failed", "AER: can't recover", "DPC: containment event",
    "hardware memory", "Memory failure: ", "machine check", "Machine Check Exception", "event severity: fatal",
    "Fatal hardware error", " UE ", "Uncorrected, software",
    "ard LOCKUP", "soft lockup - CPU", "Kernel panic - not syncing", "BUG: kernel NULL pointer",
    "BUG: unable to handle", "Unable to handle kernel", "detected stall", "blocked for more than", "Linux version",
    "ut of memory: Kill", "oom-kill:",
    "nfs: server", "client was evicted by", "was lost; in progress", "Connection restored to", "I/O error",
    "medium error, dev", "controller is down", "Device not ready; aborting", "Removing after probe failure",
)  # fmt: skip
_ANY_WANTED = re.compile("|".join(map(re.escape, _WANTED)))
_XID_CODE = re.compile(r"Xid \([^)]{0,80}\): ?([0-9]+)")
_NUMBER = re.compile(r"(?:0x)?[0-9a-f]*[0-9][0-9a-f]*")
# Process ids, channels and registers differ within a storm. PCI addresses and short numbers name the part.
_DETAIL = re.compile(r"([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2})|0x[0-9a-f]+|\b(?:pid|name)=\S+|\b[0-9a-f]{3,}\b")
_MAX_TEXT = 500  # the OOM killer's line with a pod's cgroup is the longest that matters
_BUDGET = kernel_lines.MAX_BYTES - 256  # the rest is for the keys around the lines
_QUIET = 60  # seconds without a line of one kind, after which the next begins a new burst
_RECENT = 3600
_LIFE = 86400


def is_wanted(text: str) -> bool:
    return bool(_ANY_WANTED.search(text))


@dataclass(slots=True)
class _Burst:
    """Lines of one kind, such as one Xid, with no long pause between them."""

    kind: str
    end: float
    firsts: dict[str, KernelLine] = field(default_factory=dict)  # one for each part that is named
    last_repeat: KernelLine | None = None

    def lines(self) -> list[KernelLine]:
        return [*self.firsts.values(), *filter(None, [self.last_repeat])]


class Excerpt:
    def __init__(self) -> None:
        self._bursts: list[_Burst] = []
        self._latest: dict[str, _Burst] = {}  # by kind
        self._size = 0

    def lines(self) -> list[KernelLine]:
        return sorted(line for burst in self._bursts for line in burst.lines())

    def add(self, line: KernelLine) -> bool:
        """Whether it says something new and was kept."""
        line = line._replace(text=line.text[:_MAX_TEXT])
        burst = self._burst_of(line)
        burst.end = max(burst.end, line.time)
        part = _DETAIL.sub(r"\1", line.text)
        self._size += kernel_lines.size_of(line)
        if is_new := part not in burst.firsts:
            burst.firsts[part] = line
        else:
            self._size -= kernel_lines.size_of(burst.last_repeat) if burst.last_repeat else 0
            burst.last_repeat = line
        while self._size > _BUDGET:
            self._make_room(line.time)
        return is_new and part in burst.firsts

    def expire(self, now: float) -> None:
        for burst in [burst for burst in self._bursts if burst.end < now - _LIFE]:
            self._drop(burst)

    def _burst_of(self, line: KernelLine) -> _Burst:
        code = _XID_CODE.search(line.text)
        kind = f"Xid {code[1]}" if code else _NUMBER.sub("", line.text)[:40]
        burst = self._latest.get(kind)
        if not burst or line.time > burst.end + _QUIET:
            burst = self._latest[kind] = _Burst(kind=kind, end=line.time)
            self._bursts.append(burst)
        return burst

    def _make_room(self, now: float) -> None:
        """Old bursts go first, and then the end of the longest, so that no storm pushes out a line of another kind."""
        oldest = min(self._bursts, key=lambda burst: burst.end)
        longest = max(self._bursts, key=lambda burst: len(burst.firsts))
        if oldest.end < now - _RECENT or len(longest.firsts) == 1:
            self._drop(oldest)
        else:
            self._size -= kernel_lines.size_of(longest.firsts.popitem()[1])

    def _drop(self, burst: _Burst) -> None:
        self._size -= sum(map(kernel_lines.size_of, burst.lines()))
        self._bursts = [other for other in self._bursts if other is not burst]
        if self._latest.get(burst.kind) is burst:
            del self._latest[burst.kind]
        burst.firsts.clear()
