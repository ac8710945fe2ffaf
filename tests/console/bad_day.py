"""A cluster of any size with a few racks in trouble, and what its database holds."""

import random
import time

from playwright.sync_api import expect

from tests.burn_in.stand_in import StandIn
from tests.support import run, save, sources
from topolabel.demo import dumps, incidents
from topolabel.demo.cluster import Cluster

expect.set_options(timeout=60_000)
EVIL = '"><img src=x onerror=alert(1)></script>{{ 7 * 7 }} /?#%'


def troubled(racks):
    """Five racks, or all of four, need attention. Returns the cluster, and each one's tray with its mark."""
    cluster = Cluster(racks)
    dead, failed, off, pending, unread = (f"r{1 + racks * step // 5:03d}" for step in range(5))
    cluster.unplug(f"{dead}-c12 mlx5_0")
    cluster.hosts[f"{failed}-c03"].condition = "lost"
    cluster.power_off([cluster.hosts[f"{off}-c18"]])
    cluster.hosts[f"{pending}-c07"].condition = "pending"
    del cluster.hosts[f"{unread}-c09"]
    marks = {f"{dead}-c12": "cable down", f"{failed}-c03": "failed", f"{pending}-c07": "pending"}
    return cluster, marks | {f"{off}-c18": "no report", f"{unread}-c09": "no report"}


def fresh_sources(folder, cluster):
    """The demo's scan dates itself long ago."""
    given = sources(folder, cluster)
    save(folder, "ib.txt", (folder / "ib.txt").read_text().replace(dumps.SCANNED_AT, time.asctime(time.gmtime())))
    return given


def failed_jobs(folder, cluster, *origins, kind="link", first_id=4242):
    """The options for `attribute`: a job on each origin's rack, an hour apart, the last of which has just ended."""
    rows, lines = [], []
    for number, origin in enumerate(origins):
        nodes = [host.name for host in cluster.rack(cluster.hosts[origin].rack)]
        incident = incidents.inject(cluster, nodes, origin, kind, random.Random(number))
        delay = int(time.time() - incidents.END) - 3 * 3600 * (len(origins) - 1 - number) - 60
        header, row = incidents.sacct(incident, delay).splitlines()
        rows.append(row.replace("4242", str(first_id + number), 1))
        lines.append(incident.syslog(delay))
    jobs, log = save(folder, "sacct.txt", "\n".join([header, *rows, ""])), save(folder, "syslog", "".join(lines))
    return ["--sacct", jobs, "--logs", log]


def burn_in(folder, given, db, nodes, *faults):
    test = StandIn(folder)
    test.spoil(*faults)
    run("burn-in", *given, "--nodes", nodes, "--run", test.path, "--db", db, exit=None)


def marks(page):
    """Of each tray that is drawn as not well."""
    trays = page.locator(".elevation li:is(.bad, .warn):visible").all()
    return {tray.locator("a").inner_text(): tray.locator("b").inner_text() for tray in trays}


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
