"""Attribution: accuracy on injected incidents, a gigabyte of syslog against grep, and a storm of Xids."""

import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from measure import TOPOLABEL, against, run

from tests.attribution.injection import judge
from tests.support import save
from topolabel.demo import dumps, incidents
from topolabel.demo.cluster import PCI_IDS, Cluster
from topolabel.demo.incidents import FAULT, START, InjectedLine

ROUTINE = [
    "audit: type=1400 audit({n}.123:77): apparmor=ALLOWED operation=open profile=slurmd name=/proc/{n}/status",
    "systemd[1]: Started session-{n}.scope - Session {n} of User alice.",
    "sshd[{n}]: Connection closed by 192.0.2.7 port 51234 [preauth]",
    "LustreError: {n}:0:(client.c:1237:ptlrpc_import_delay_req()) IMP_CLOSED req@ffff9b{n} x17/t0(0)",
    "nvidia-persistenced[{n}]: device 0009:01:00.0 - NUMA memory onlined, Link up",
]


# What an operator might give to grep. The catalog looks for many more.
GREP_STRINGS = [
    "NVRM: Xid", "SXid (", "fallen off the bus", "marked Degraded", "Link DOWN", "Linux version ", "oom-kill:",
    "ut of memory: Kill", "nvidia-imex", "Connection lost to node", "nfs: server", "client was evicted by",
    "I/O error, dev", "Uncorrected (Fatal)", "soft lockup", "ard LOCKUP", "Machine Check", "Watchdog caught",
    "Got completion from peer", "uncorrectable NVLink", "uncorrectable ECC", "CUDA out of memory", "Node failure on",
    "CANCELLED AT",
]  # fmt: skip


def accuracy():
    judged = [judge(seed) for seed in range(1000)]
    wrong = Counter(problem.partition(":")[0] for _, problems in judged for problem in problems)
    print(f"| 1,000 injected incidents | {dict(wrong) or 'all found; none blamed without its lines'} |")


def gigabyte(folder, command, incident):
    rng = random.Random(0)
    lines = (
        InjectedLine(START + n / 30, rng.choice(incident.nodes), rng.choice(ROUTINE).format(n=rng.randrange(10**6)))
        for n in range(80_000)
    )
    filler = "".join(f"{line}\n" for line in lines)
    with (folder / "syslog").open("w") as log:
        for _ in range(10**9 // len(filler) + 1):
            log.write(filler)
        log.write(incident.syslog())
    triggers = save(folder, "triggers", "\n".join(GREP_STRINGS))
    grep = [shutil.which("grep"), "-F", "-f", str(triggers), str(folder / "syslog")]
    # Into a file: with /dev/null for output, grep stops at the first match.
    seconds, cost = against(lambda: run(grep, folder / "hits").seconds, command, 3, folder / "out")
    assert json.loads((folder / "out").read_text())[0]["origins"][0]["node"] == incident.node
    said = (
        f"{cost.seconds:.1f} s and {cost.megabytes:.0f} MB; `grep -F` for {len(GREP_STRINGS)} strings, {seconds:.1f} s"
    )
    print(f"| A 10,000-GPU job, 1 GB of syslog | {said} |")


def storm(folder, command, incident):
    rng = random.Random(0)
    costs = []
    for count in (100_000, 1_000_000):
        with (folder / "syslog").open("w") as log:
            log.write(incident.syslog())
            for n in range(count):
                text = incidents.packet_loss(rng.randrange(18), rng.choice(PCI_IDS))
                log.write(f"{InjectedLine(FAULT + 50 * n / count, rng.choice(incident.nodes), text)}\n")
        costs.append(run(command))
    said = "; ".join(f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in costs)
    print(f"| A storm of 100,000 and of 1,000,000 Xid lines | {said} |")


def main():
    print("| Measure | Result |\n|---|---|")
    accuracy()
    cluster = Cluster(139)
    incident = incidents.inject(cluster, list(cluster.hosts)[:2500], "r077-c07", "link", random.Random(0))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gpus, jobs = save(folder, "smi", dumps.nvidia_smi(cluster)), save(folder, "sacct", incidents.sacct(incident))
        command = [TOPOLABEL, "attribute", f"--from={gpus}", f"--sacct={jobs}", f"--logs={folder / 'syslog'}", "--json"]
        gigabyte(folder, command, incident)
        storm(folder, command, incident)


if __name__ == "__main__":
    main()
