"""Start-up, and each command's time and memory on a cluster and on one ten times its size."""

import sys
import tempfile
from pathlib import Path

from measure import TOPOLABEL, against, run

from tests.support import save, sources
from topolabel.demo.cluster import Cluster

COMMANDS = [
    "discover",
    "show",
    "show --html -",
    "generate slurm --format yaml",
    "generate labels --json",
    "generate volcano",
    "audit --slurm-file {conf}",
]


def costs(folder, racks):
    given = [*map(str, sources(folder, Cluster(racks)))]
    conf, snapshot = save(folder, "topology.conf", ""), folder / "snapshot.json"
    run([TOPOLABEL, "generate", "slurm", *given], conf)
    run([TOPOLABEL, "discover", *given], snapshot)
    commands = [[*command.format(conf=conf).split(), *given] for command in COMMANDS] + [
        ["diff", str(snapshot), str(snapshot)]
    ]
    return [min(run([TOPOLABEL, *command]) for _ in range(2)) for command in commands]


def main():
    click, cost = against(lambda: run([sys.executable, "-c", "import click"]).seconds, [TOPOLABEL, "--help"], 20)
    print(f"`topolabel --help` takes {cost.seconds * 1000:.0f} ms, and importing click {click * 1000:.0f} ms.\n")
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (costs(Path(scratch), racks) for racks in (112, 1120))
    print("| Command | 2,016 hosts | 20,160 hosts |\n|---|---|---|")
    for name, one, ten in zip([*COMMANDS, "diff"], small, large, strict=True):
        cells = " | ".join(f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for cost in (one, ten))
        print(f"| `{name.removesuffix(' {conf}')}` | {cells} |")


if __name__ == "__main__":
    main()
