"""A long-running topolabel as a real process."""

import contextlib
import os
import re
import subprocess

import urllib3

from tests.rigs import eventually
from tests.rigs.kubernetes import free_port
from tests.support import TOPOLABEL


class Daemon:
    def __init__(self, log, arguments, environment, program=TOPOLABEL):
        self.log = log
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*program, *map(str, arguments), f"--listen=127.0.0.1:{self.port}"],
                env=os.environ | {key: str(value) for key, value in environment.items()},
                stdout=output,
                stderr=output,
            )

    def get(self, route):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", self.url + route, retries=False, timeout=30)

    def status(self, route):
        response = self.get(route)
        return response.status if response else None

    def metric(self, series):
        response = self.get("/metrics")
        found = response and re.search(rf"^{re.escape(series)} (\S+)", response.data.decode(), re.M)
        return float(found[1]) if found else 0

    def passes(self, count=2):
        """Waits for that many more. The second began after this call did."""
        goal = self.metric("topolabel_passes_total") + count
        eventually(lambda: self.metric("topolabel_passes_total") >= goal, "more passes")

    def megabytes(self, field="VmHWM"):
        with open(f"/proc/{self.process.pid}/status") as status:  # noqa: PTH123
            return int(re.search(rf"{field}:\s+(\d+)", status.read())[1]) / 1024

    def terminate(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()
