"""With 10,000 stored verdicts: what `attribute --db` costs beside the run without, and what `report` costs."""

import json
import random
import resource
import shutil
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from measure import TOPOLABEL, run

from tests.support import save
from topolabel.base import hostlist
from topolabel.demo import dumps, incidents
from topolabel.demo.cluster import PCI_IDS, Cluster
from topolabel.demo.incidents import InjectedLine

JOBS = 10_000
JOB_LENGTH = 600  # seconds
BETWEEN_JOBS = 8  # so that all end within a day


def failed_jobs(cluster, count, first_id, last_end):
    """Each on 16 trays of a rack. Every fourth dies of a link, with a victim's line from each other tray."""
    rng = random.Random(first_id)
    racks = sorted({host.rack for host in cluster.hosts.values()})
    trays = {rack: [host.name for host in cluster.rack(rack)][:16] for rack in racks}
    rows, lines = ["JobID|State|Start|End|NodeList"], []
    for number in range(count):
        nodes, end = trays[racks[number % len(racks)]], last_end - (count - 1 - number) * BETWEEN_JOBS
        times = (datetime.fromtimestamp(moment, UTC).isoformat() for moment in (end - JOB_LENGTH, end))
        rows.append("|".join([str(first_id + number), "FAILED", *times, hostlist.fold(nodes)]))
        if number % 4 == 0:
            origin = rng.choice(nodes)
            lines.append(InjectedLine(end - 30, origin, incidents.link_down(rng.randrange(18), 4, rng.choice(PCI_IDS))))
            lines += [InjectedLine(end - 29, node, incidents.packet_loss()) for node in nodes if node != origin]
    return "\n".join(rows) + "\n", "".join(f"{line}\n" for line in lines)


def attribute(folder, name, gpus, jobs):
    listing, log = save(folder, f"{name}.sacct", jobs[0]), save(folder, f"{name}.log", jobs[1])
    return [TOPOLABEL, "attribute", f"--from={gpus}", f"--sacct={listing}", f"--logs={log}", "--json"]


def cpu_seconds(command, stdout):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, stdout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def with_and_without(title, command, stored, repeats):
    """Each run has a fresh copy of the database."""
    copy, pairs = stored.with_name("copy.db"), []
    for _ in range(repeats):
        shutil.copy(stored, copy)
        pairs.append((run(command).seconds, run([*command, f"--db={copy}"]).seconds))
    without, with_db = map(min, zip(*pairs, strict=True))
    said = f"{with_db:.2f} s against {without:.2f} s: {with_db / without:.2f}"
    print(f"| {title} | {said} |")


def report(title, sources, stored):
    command, out = [TOPOLABEL, "report", *sources, f"--db={stored}", "--since=48h"], stored.with_name("out")
    run([*command, "--json"], out)
    failures = json.loads(out.read_text())["failures"]
    assert len(failures["jobs"]) == JOBS
    assert sum(len(part["jobs"]) for part in failures["parts"]) == JOBS // 4
    seconds = min(cpu_seconds(command, out) for _ in range(5))
    lines = len(out.read_text().splitlines())
    print(f"| {title} | {seconds:.2f} s of CPU, {lines} lines |")


def main():
    print("| Measure | Result |\n|---|---|")
    cluster, now = Cluster(139), int(time.time())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gpus, stored = save(folder, "smi", dumps.nvidia_smi(cluster)), folder / "stored.db"
        fill = attribute(folder, "old", gpus, failed_jobs(cluster, JOBS, 1, now - 3600))
        run([*fill, f"--db={stored}"])
        one = attribute(folder, "one", gpus, failed_jobs(cluster, 1, 2 * JOBS, now))
        with_and_without("`attribute --db`, one job, against the run without", one, stored, 7)
        many = attribute(folder, "many", gpus, failed_jobs(cluster, JOBS, 3 * JOBS, now - 3600 - JOBS * BETWEEN_JOBS))
        with_and_without("The same for 10,000 more jobs in one run", many, stored, 1)
        report("`report`", [f"--from={gpus}"], stored)
        fabric = save(folder, "ib", dumps.ibnetdiscover(cluster))
        report("`report`, with the fabric's cables too", [f"--from={gpus}", f"--from={fabric}"], stored)


if __name__ == "__main__":
    main()
