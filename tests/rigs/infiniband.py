"""ibsim, a simulated fabric that the real ibnetdiscover can scan over abstract Unix sockets."""

import os
import re
import subprocess
from pathlib import Path

from tests.rigs import eventually, program
from tests.support import script
from topolabel.demo import dumps


class Ibsim:
    def __init__(self, cluster, folder, vantage):
        self.folder = folder
        self.socket = f"topolabel{os.getpid()}{os.urandom(3).hex()}"
        self.vantage = cluster.devices[vantage].id
        net = re.sub(r'^(\[\d+\])(?:\(\w+\) )?\t("\S+"\[\d+\]).*', r"\1\t\2", dumps.ibnetdiscover(cluster), flags=re.M)
        (folder / "fabric.net").write_text(re.sub(r" enhanced port.*|(?<=switchguid=0x.{16}).*", "", net))
        self.log = folder / "ibsim.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["stdbuf", "-oL", program("ibsim"), "-s", "fabric.net"],
                cwd=folder,
                env=os.environ | {"IBSIM_SOCKNAME": self.socket},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                text=True,
            )
        eventually(lambda: f"@{self.socket}:ctl" in Path("/proc/net/unix").read_text(), "ibsim's socket")

    def put_on_path(self, folder):
        for tool in ("ibnetdiscover", "ibstat", "iblinkinfo", "ibqueryerrors"):
            environment = f"IBSIM_SOCKNAME={self.socket} SIM_HOST={self.vantage}"
            script(folder / tool, f'cd {self.folder}\n{environment} exec {program("ibsim-run")} {program(tool)} "$@"')

    def assign_addresses(self):
        """One sweep of a subnet manager, without which no counter can be read."""
        places = {"OSM_CACHE_DIR": str(self.folder), "OSM_TMP_DIR": str(self.folder)}
        subprocess.run(
            [program("ibsim-run"), program("opensm"), "--once", "--log_file", self.folder / "opensm.log"],
            cwd=self.folder,
            env=os.environ | places | {"IBSIM_SOCKNAME": self.socket, "SIM_HOST": self.vantage},
            capture_output=True,
            check=True,
            timeout=60,
        )

    def command(self, line):
        """Commands run in order, so once the marker's complaint is logged this one has taken effect."""
        marker = f"S-marker{os.urandom(4).hex()}"
        self.process.stdin.write(f'{line}\nUnlink "{marker}"[1]\n')
        self.process.stdin.flush()
        eventually(lambda: marker in self.log.read_text(), "ibsim's answer")

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
