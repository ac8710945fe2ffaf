"""Stored verdicts and reports of them."""

import json
import time

from tests.support import run
from topolabel.model.faults import Fault, VerdictRow
from topolabel.store.database import Database
from topolabel.store.verdicts import VerdictStore, WholeVerdict

HOUR = 3600
NOW = time.time()
HOSTILE = """it's "$(touch pwned)" `touch pwned`; touch pwned \\\n<img src=x onerror=alert(1)> \x1b[2J 漢字"""


def fault(node, part=None, **changes):
    usual = {"kind": "gpu", "cause": "hardware", "confidence": "high", "rule": "gpu-lost", "action": "Replace it."}
    return usual | {"node": node, "part": part or f"a GPU on {node}"} | changes


def job(id, *faults, start=-3, end=-1, nodes=10, ending="fail", sub_domain=None):
    """Times are hours from now."""
    start, end = NOW + start * HOUR, NOW + end * HOUR
    key = f"{id}@{start}"
    sub_domain = sub_domain or (faults[0]["cause"] if faults else "unattributed")
    row = VerdictRow(key, id, "FAILED", None, start, end, nodes, ending, sub_domain, "")
    return WholeVerdict(row, [Fault(key=key, job=id, job_start=start, time=end - 5, **each) for each in faults], {})


def stored(folder, *jobs):
    VerdictStore(Database(str(folder / "t.db"))).add(jobs)
    return ["--db", folder / "t.db"]


def report(*arguments, exit=0):
    return json.loads(run("report", *arguments, "--json", exit=exit).stdout)


def advised(data, kind):
    return sorted(node for advice in data["to_do"] if advice["kind"] == kind for node in advice["nodes"])


def to_do(screen):
    return screen.partition("TO DO NOW\n")[2].partition("\n\n")[0] + "\n"
