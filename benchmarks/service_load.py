"""The service's memory and health checks under load, and whether it keeps what it acknowledges.

Each load gets a new server with the default limits. Give parts of the loads' titles to run only those.
"""

import json
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measure import timed

from tests.rigs import eventually, loopback
from tests.rigs.daemon import Daemon
from tests.server.client import Client, observation
from tests.support import save
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.demo.incidents import FAULT, START, InjectedLine, xid

CLUSTER = Cluster(139)
NODES = list(CLUSTER.hosts)[:2500]
BODY_BYTES = 50 * 10**6
QUIET = "systemd[1]: Started session-{}.scope of User alice."
NCCL = "[Rank {}] NCCL error: remote process exited"


def fault(number):
    """Each observation ends with a fault of its own node, so a verdict shows whether all of it was kept."""
    return InjectedLine(FAULT - 1, NODES[18 * number], xid(79, "GPU has fallen off the bus."))


def as_entries(text, number, size):
    def body(count):
        lines = (InjectedLine(FAULT + 9, NODES[n % len(NODES)], text.format(n // len(NODES))) for n in range(count))
        return json.dumps(observation([*lines, fault(number)])).encode()

    return body(size * 1000 // len(body(1000)))


def as_raw_log(text, number, size):
    lines = "".join(f"{node}: {text.format(0)}\n" for node in NODES)
    last = f"{fault(number).host}: {fault(number).text}"
    body = lines * (size // len(json.dumps(lines, ensure_ascii=False).encode())) + last
    return json.dumps({"context": {"source": "applog", "format": "raw_log"}, "body": body}, ensure_ascii=False).encode()


class Bench:
    def __init__(self, folder, *options):
        kept = ["--db", folder / "db", "--history", folder / "history"]  # as in the chart
        arguments = ["serve", "--from", save(folder, "smi", dumps.nvidia_smi(CLUSTER)), *kept, *options]
        self.start = partial(Daemon, folder / "log", arguments, {})
        self.server = self.start()
        self.call = Client(self.server)
        eventually(lambda: self.server.status("/readyz") != 503)
        self.session = self.call.open(NODES)
        self.statuses, self.waits, self.acknowledged = Counter(), [], {}

    def insist(self, method, route, body=None):
        """As a caller should: it waits as long as Retry-After says, and tries again."""
        while True:
            answer = self.call.pool.request(method, self.server.url + self.session + route, body=body, timeout=900)
            self.statuses[answer.status] += 1
            if answer.status not in (429, 503):
                assert answer.status < 300, answer.data
                return answer.json()
            time.sleep(int(answer.headers["Retry-After"]))

    def observe(self, number, body):
        self.acknowledged[self.insist("POST", "/observation", body)["observation_id"]] = fault(number).host

    def verdict(self):
        return self.insist("GET", "/attribution")

    @contextmanager
    def probed(self):
        """/healthz on a new connection every 50 ms, as the kubelet would ask."""
        is_over = threading.Event()

        def probe():
            while not is_over.wait(0.05):
                ask = partial(
                    self.call.pool.request, "GET", f"{self.server.url}/healthz", headers={"Connection": "close"}
                )
                self.waits.append(timed(ask))

        with ThreadPoolExecutor(1) as pool:
            probing = pool.submit(probe)
            try:
                yield
            finally:
                is_over.set()
            probing.result()

    def kept_after_a_kill(self):
        self.server.kill()
        self.server = self.start()
        self.call = Client(self.server)
        answer = self.verdict()
        blamed = {origin["node"] for origin in answer["topolabel"]["origins"]}
        return sum(n in answer["observation_context"] and node in blamed for n, node in self.acknowledged.items())


def at_once(jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        for done in [pool.submit(job) for job in jobs]:
            done.result()


def five_observations(form, text, bench):
    return [partial(bench.observe, number, form(text, number, BODY_BYTES)) for number in range(5)]


def verdicts(size, count, bench):
    bench.observe(0, as_entries(NCCL, 0, size))
    return [bench.verdict] * count


def both(bench):
    uploads = five_observations(as_entries, QUIET, bench)
    bench.observe(5, as_entries(NCCL, 5, 10**6))
    return uploads + [bench.verdict] * 45


def slow_loki():
    """It holds its answers for 8 s from the first question on."""
    first = []

    def answer(request):
        first.append(time.monotonic())
        time.sleep(max(0, first[0] + 8 - time.monotonic()))
        return 200, {"data": {"result": []}}

    return loopback.serving(answer)


LOADS = {
    "Five 50 MB observations that no rule matches": partial(five_observations, as_entries, QUIET),
    "Five in which every line matches": partial(five_observations, as_entries, NCCL),
    "Five as `raw_log`, with an emoji in each line": partial(
        five_observations, as_raw_log, "\N{ROCKET} Reading shard {} of the data set"
    ),
    "45 verdicts on 1 MB of matching lines": partial(verdicts, 10**6, 45),
    "45 verdicts while Loki stalls for 8 s": partial(verdicts, 10**4, 45),
    "Four verdicts on 50 MB of matching lines": partial(verdicts, BODY_BYTES, 4),
    "The first and the fourth load together": both,
}


def row(title, load):
    with tempfile.TemporaryDirectory() as scratch, slow_loki() as loki:
        bench = Bench(Path(scratch), *(["--loki", loki] if "Loki" in title else []))
        try:
            jobs = load(bench)
            with bench.probed():
                seconds = timed(lambda: at_once(jobs))
            peak, refused = bench.server.megabytes(), bench.statuses[429] + bench.statuses[503]
            kept = f"{bench.kept_after_a_kill()} of {len(bench.acknowledged)}"
        finally:
            bench.server.kill()
    health = f"{statistics.median(bench.waits):.3f}, {max(bench.waits):.2f}"
    return f"| {title} | {seconds:.0f} | {peak:.0f} | {health} | {refused} | {kept} |"


def growth():
    """The server's processor time, which other work on the machine disturbs less than it does the clock."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        try:
            spent = []
            for thousand in range(10):
                before = bench.server.metric("process_cpu_seconds_total")
                for n in range(1000):
                    bench.insist(
                        "POST",
                        "/observation",
                        json.dumps(observation([fault(0)._replace(time=START + thousand + n / 1000)])),
                    )
                spent.append(bench.server.metric("process_cpu_seconds_total") - before)
        finally:
            bench.server.kill()
    return f"An observation of one line: {spent[0]:.1f} ms of CPU in a session's first thousand, {spent[-1]:.1f} ms in its tenth."


def main():
    def is_chosen(title):
        return any(part in title for part in sys.argv[1:] or [""])

    print("| Load | Seconds | Peak MB | `/healthz` s: median, slowest | 429 or 503 | Kept after `kill -9` |")
    print("|---|---|---|---|---|---|")
    for title in filter(is_chosen, LOADS):
        print(row(title, LOADS[title]), flush=True)
    if is_chosen("growth"):
        print(f"\n{growth()}")


if __name__ == "__main__":
    main()
