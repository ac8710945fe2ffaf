"""Reads /dev/kmsg, or a file or a pipe in its format. An indented line holds keys of the record above it.

4,1520,130456250,-;NVRM: Xid (PCI:0009:01:00): 79, GPU has fallen off the bus.
 SUBSYSTEM=pci
"""

import os
import re
import select
import time
from collections.abc import Iterator
from typing import NamedTuple

from topolabel.base.errors import SourceError

_RECORD = re.compile(rb"([0-9]{1,4}),([0-9]{1,19}),([0-9]{1,19}),([^;,]*)[^;]*;(.*)", re.DOTALL)
_LONGEST_RECORD = 8192  # the kernel refuses a read that is too small for a record
_PAUSE_AT_THE_END = 0.1  # seconds; a file cannot be waited on


class KmsgRecord(NamedTuple):
    sequence: int
    time: float
    text: str
    is_the_kernels: bool  # a program that writes to the log cannot claim the kernel's facility
    lost_before: int  # records that were overwritten before they could be read


class Kmsg:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            is_refused = isinstance(error, PermissionError)
            advice = "; /dev/kmsg needs root, and in a container privileged mode" if is_refused else ""
            raise SourceError(f"cannot read the kernel log {path}: {error.strerror}{advice}") from None
        self._boot_time = time.time() - time.monotonic()
        self._has_waited = False
        self._rest = b""
        self._last: KmsgRecord | None = None

    def close(self) -> None:
        os.close(self._file)

    def records(self, follow: bool) -> Iterator[KmsgRecord]:
        """All that the log holds, and with `follow` all that comes."""
        while (data := self._read()) or follow:
            if data is None:
                select.select([self._file], [], [])
            elif not data:
                time.sleep(_PAUSE_AT_THE_END)
            if not data:
                self._has_waited = True
                continue
            *lines, rest = (self._rest + data).split(b"\n")
            self._rest = rest[:_LONGEST_RECORD]
            yield from filter(None, map(self._record, lines))

    def _read(self) -> bytes | None:
        while True:
            try:
                return os.read(self._file, _LONGEST_RECORD)
            except BlockingIOError:
                return None
            except BrokenPipeError:  # an overrun; the next read gives the oldest record that is left
                continue
            except OSError as error:
                raise SourceError(f"cannot read the kernel log {self.path}: {error.strerror}") from None

    def _record(self, line: bytes) -> KmsgRecord | None:
        if not (found := _RECORD.match(line)):
            return None
        priority, sequence, uptime = int(found[1]), int(found[2]), int(found[3]) / 1e6
        # The log's clock drifts from the real one by seconds a day. A record that was waited for is from just now.
        if self._has_waited:
            self._boot_time, self._has_waited = time.time() - uptime, False
        text = found[5].decode(errors="replace").replace("\\x0a", " ")
        last = self._last
        if found[4] == b"+" and last:  # the rest of a line that was printed in parts
            text = (last.text + text)[:_LONGEST_RECORD]
        self._last = KmsgRecord(
            sequence=sequence,
            time=min(self._boot_time + uptime, time.time()),
            text=text,
            is_the_kernels=priority >> 3 == 0,
            lost_before=max(0, sequence - last.sequence - 1) if last else 0,
        )
        return self._last
