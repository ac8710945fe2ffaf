"""Copies a node's telling kernel lines into an annotation of that node, where they outlive it."""

import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from topolabel.base.errors import InputError, TopolabelError
from topolabel.base.logs import log
from topolabel.clients import kubernetes
from topolabel.collectors.logs import kernel_excerpt
from topolabel.collectors.logs.kernel_excerpt import Excerpt
from topolabel.collectors.logs.kmsg import Kmsg, KmsgRecord
from topolabel.daemon import runtime
from topolabel.daemon.metrics import Metrics
from topolabel.store import kernel_lines
from topolabel.store.kernel_lines import KernelLine, KernelLines

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_GATHERING = 0.1  # seconds for the rest of a fault's lines to join its first
_WRITES_AT_ONCE = 5
_BETWEEN_WRITES = 15  # seconds, once those are used up
_BETWEEN_OPENINGS = 60


class WriteBudget:
    """A few writes at once, and from then on one in each period."""

    def __init__(self) -> None:
        self._paid_until = float("-inf")

    def take(self, now: float) -> float:
        """How long to wait before the write."""
        self._paid_until = max(self._paid_until, now) + _BETWEEN_WRITES
        return max(0, self._paid_until - now - _WRITES_AT_ONCE * _BETWEEN_WRITES)


class Forwarder:
    def __init__(
        self, client: kubernetes.Kubernetes, node: str, path: str, published: str | None, metrics: Metrics
    ) -> None:
        """It carries on from what is `published` on the node, which another thread may keep current."""
        self.client = client
        self.node = node
        self.path = path
        self.published = published
        self.metrics = metrics
        self._excerpt = Excerpt()
        self._lock = threading.Lock()
        self._news = threading.Event()
        self._place = KernelLines(boot=_boot_id())
        try:
            earlier = kernel_lines.loads(published, node) if published else KernelLines()
        except InputError as error:
            log.warning("%s; they are replaced", error)
            earlier = KernelLines()
        for line in earlier.lines:
            self._excerpt.add(line)
        if earlier.boot == self._place.boot:
            self._place = earlier._replace(lines=())
        self._is_reading = False

    def once(self) -> None:
        self._read(follow=False)
        self._write()

    def start(self) -> None:
        threading.Thread(target=runtime.repeat, args=(self._read, _BETWEEN_OPENINGS), daemon=True).start()
        threading.Thread(target=self._keep_writing, daemon=True).start()

    def _read(self, follow: bool = True) -> None:
        try:
            with closing(Kmsg(self.path)) as kmsg:
                self._is_reading = True
                if not self.published:
                    self._news.set()
                for record in kmsg.records(follow):
                    self._take(record)
        except TopolabelError:
            self.metrics.errors.labels("kernel-log").inc()
            raise

    def _take(self, record: KmsgRecord) -> None:
        is_wanted = record.is_the_kernels and kernel_excerpt.is_wanted(record.text)
        if record.sequence <= self._place.sequence or not (is_wanted or record.lost_before):
            return
        line = KernelLine(time=round(record.time, 3), sequence=record.sequence, text=record.text)
        with self._lock:
            self._place = self._place._replace(sequence=record.sequence, lost=self._place.lost + record.lost_before)
            if is_wanted and self._excerpt.add(line):
                self._news.set()

    def _keep_writing(self) -> None:
        """A new line is sent at once, since its tray may be about to die. Repeats wait for the next period."""
        budget = WriteBudget()
        while True:
            if self._news.wait(_BETWEEN_WRITES):
                time.sleep(_GATHERING)
            self._news.clear()
            # An annotation says that someone listens, so a log that cannot be opened gets none.
            if self._is_reading and self._text() != self.published:
                time.sleep(budget.take(time.monotonic()))
                if not runtime.attempt(self._write):
                    self.metrics.errors.labels("kernel-log").inc()
                    self._news.set()

    def _text(self) -> str:
        with self._lock:
            self._excerpt.expire(time.time())
            return kernel_lines.dumps(self._place._replace(lines=self._excerpt.lines()))

    def _write(self) -> None:
        if (text := self._text()) != self.published:
            patch = {"metadata": {"annotations": {kernel_lines.ANNOTATION: text}}}
            self.client.call("PATCH", kubernetes.path(kubernetes.NODES, self.node), patch, metadata=True, retries=1)
            self.published = text


def _boot_id() -> str:
    with suppress(OSError):
        return _BOOT_ID.read_text().strip()
    return f"{(time.time() - time.monotonic()) // 60:.0f}"  # the minute of the boot
