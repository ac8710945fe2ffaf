"""Dumps to topology.conf, whole process, against one pass of `line.split()` over the same files."""

import tempfile
from pathlib import Path

from measure import TOPOLABEL, against, timed

from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster

RACKS = (556, 2778)
READINGS = {"pairs": dumps.smi_pairs, "CSV with GPU ids": lambda host: f"{dumps.CSV_QUERY}\n{dumps.smi_csv(host)}"}


def split_every_line(files):
    for file in files:
        with file.open() as lines:
            for line in lines:
                line.split()


def main():
    print("| Hosts | Uplinks per leaf | nvidia-smi | Input MB | Pass s | topolabel s | Ratio | Peak MB |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        fabric, gpus, conf = (Path(scratch, name) for name in ("fabric.txt", "gpus.txt", "topology.conf"))
        for racks in RACKS:
            for uplinks in (18, 4):
                cluster = Cluster(racks, spines=uplinks)
                fabric.write_text(dumps.ibnetdiscover(cluster))
                for form, render in READINGS.items():
                    gpus.write_text(dumps.behind_pdsh((name, render(host)) for name, host in cluster.hosts.items()))
                    command = [TOPOLABEL, "generate", "slurm", "--from", str(fabric), "--from", str(gpus)]
                    baseline, cost = against(lambda: timed(lambda: split_every_line([fabric, gpus])), command, 5, conf)
                    assert conf.read_text().count(" Nodes=") == racks
                    ratio = cost.seconds / baseline
                    size = (fabric.stat().st_size + gpus.stat().st_size) / 1e6
                    print(
                        f"| {len(cluster.hosts):,} | {uplinks} | {form} | {size:.0f} | {baseline:.2f} | "
                        f"{cost.seconds:.2f} | {ratio:.1f} | {cost.megabytes:.0f} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
