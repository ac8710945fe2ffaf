"""Run by .ci/packaging with an installed topolabel's Python, beside the demo's files: the console must open."""

import re
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

sources = ["--from", "example/ibnetdiscover.txt", "--from", "example/nvidia-smi.txt"]
command = [sys.executable, "-m", "topolabel", "serve", *sources, "--db", "example/topolabel.db", "--listen=127.0.0.1:0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
    try:
        address = next(found[1] for line in server.stdout if (found := re.search(r"listening on (\S+)", line)))
        for route, text in {"/": "racks need attention", "/console/verdicts/4242": "ORIGIN", "/docs": "/v2"}.items():
            page = build_opener(ProxyHandler({})).open(address + route, timeout=60).read().decode()
            assert text in page and "addEventListener" in page and ".elevation" in page, route
    finally:
        server.terminate()
