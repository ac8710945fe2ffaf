"""An sacct that knows a recorded torchrun job, and a Loki with the demo's kernel lines of all trays but one."""

import json
import shutil
from contextlib import ExitStack
from datetime import datetime

from tests.collectors.test_live import fake_loki
from tests.manual.inputs.attribution import RECORDED
from tests.manual.transcripts import Shell
from tests.support import save, script


def prepare(folder, request):
    case = json.loads((RECORDED / "cases.json").read_text())["exception"]
    shutil.copy(RECORDED / case["output"], folder / "slurm-4243.out")
    job = f"4243|FAILED|{case['start']}|{case['end']}|{','.join(case['nodes'])}|{folder}"
    script(request.getfixturevalue("tools") / "sacct", f"echo 'JobID|State|Start|End|NodeList|WorkDir\n{job}'")

    lines = (line.split(" ", 2) for line in (folder / "kern.log").read_text().splitlines())
    entries = [(int(datetime.fromisoformat(at).timestamp() * 1e9), host, text) for at, host, text in lines]
    stack = ExitStack()
    request.addfinalizer(stack.close)
    url = stack.enter_context(fake_loki([entry for entry in entries if entry[1] != "r002-c16"]))
    save(folder, "config.yaml", f"loki: {{url: '{url}'}}")
    shell = Shell()
    # The port and the folder differ in each run.
    return lambda command: shell(command).replace(url, "http://loki:3100").replace(str(folder), "/home/ann")
