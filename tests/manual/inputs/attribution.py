"""The recorded torchrun job that hung, with its flight recorder dumps."""

import json
import shutil

from tests.support import ROOT, save

RECORDED = ROOT / "tests/attribution/torchrun"


def prepare(folder, request):
    case = json.loads((RECORDED / "cases.json").read_text())["hang"]
    shutil.copytree(RECORDED / case["dumps"], folder / "hang")
    shutil.copy(RECORDED / case["output"], folder / "hang/slurm-4243.out")
    job = f"4243|FAILED|{case['start']}|{case['end']}|{','.join(case['nodes'])}"
    save(folder, "hang-sacct.txt", f"JobID|State|Start|End|NodeList\n{job}\n")
