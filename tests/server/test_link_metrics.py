"""The count of bad links, from the timer's textfile and from the server."""

import subprocess

from tests import link_forms
from tests.rigs import program
from tests.server.client import Client
from tests.support import froms, run, save, sources
from topolabel.demo.cluster import Cluster


def series(text):
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True, timeout=60)
    return dict(line.split() for line in text.splitlines() if line.startswith("topolabel_bad_links"))


def test_both_count_what_links_lists_and_nothing_that_was_not_read(daemon, tmp_path):
    def from_the_timer(*files):
        run("generate", "slurm", *files, "--textfile", tmp_path / "t.prom")
        return series((tmp_path / "t.prom").read_text())

    cluster = Cluster(2)
    cluster.unplug("r001-c03 mlx5_0")
    files = sources(tmp_path, cluster)
    assert (len(from_the_timer(*files)), from_the_timer(*files[2:])) == (4, {})
    files += froms(
        save(tmp_path, "r001-c01.txt", link_forms.nvlink_states({(0, 1): "25 GB/s", (0, 2): "25 GB/s"})),
        save(tmp_path, "r001-c02-mlx5_1.json", link_forms.mlxlink({"Symbol BER": "1E-9"})),
    )
    counted = from_the_timer(*files)
    assert {name.removeprefix("topolabel_bad_links"): value for name, value in counted.items() if float(value)} == {
        '{health="down",kind="cable"}': "1.0",
        '{health="errors",kind="cable"}': "1.0",
        '{health="degraded",kind="nvlink"}': "2.0",
    }
    call = Client(daemon("serve", *files, "--db", tmp_path / "db"))
    call("GET", "/")
    assert series(call("GET", "/metrics")) == counted
